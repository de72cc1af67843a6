//! Compares the Lua libraries with Redis's, by generated calls.
//!
//! Results must be equal, and a call that fails in Redis must fail here, in whatever words. The
//! exceptions are those of `docs/differences.md`.

mod calls;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use pico_args::Arguments;
use redkite_harness::{Peer, Server, Value};

use self::calls::Call;
use super::Subject;

const SHOWN_PER_FUNCTION: usize = 4;

/// Defines `results`, which spells out all that `pcall` returned. A NaN's sign is left out.
const PRELUDE: &str = "
local function show(v)
  if type(v) == 'number' then return v ~= v and 'nan' or string.format('%.17g', v) end
  if type(v) == 'string' then return '<' .. v:gsub('%-nan', 'nan') .. '>' end
  if type(v) ~= 'table' then return type(v) == 'boolean' and tostring(v) or type(v) end
  local parts = {}
  for key, item in pairs(v) do parts[#parts + 1] = show(key) .. '=' .. show(item) end
  table.sort(parts)
  return '{' .. table.concat(parts, ',') .. '}'
end
local function results(ok, ...)
  local parts = {ok and 'ok' or 'error'}
  for i = 1, ok and select('#', ...) or 0 do parts[i + 1] = show((select(i, ...))) end
  return table.concat(parts, ' ')
end";

pub fn run(subject: &Subject, mut args: Arguments) -> Result<()> {
    let count = args.opt_value_from_str("--calls")?.unwrap_or(30_000);
    let mut rng = fastrand::Rng::with_seed(args.opt_value_from_str("--seed")?.unwrap_or(1));
    ensure!(args.finish().is_empty(), "compat lua takes --calls and --seed");
    let calls: Vec<_> = (0..count).map(|_| Call::random(&mut rng)).collect();
    let [expected, actual] =
        [&Peer::Redis.server()?, &subject.program].map(|program| -> Result<Vec<Value>> {
            let script = |call: &Call| {
                format!("{PRELUDE} return results(pcall(function() {} end))", call.code)
            };
            let requests = calls.iter().map(|call| ["EVAL".into(), script(call), "0".into()]);
            Server::start(program, &[])?.connect()?.pipeline(requests)
        });

    let mut differences: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for ((call, expected), actual) in calls.iter().zip(expected?).zip(actual?) {
        ensure!(!matches!(expected, Value::Error(_)), "{} gave Redis {expected}", call.code);
        let is_extension = call.may_accept_more && expected == Value::Bulk(b"error".into());
        if expected != actual && !is_extension {
            let (code, name) = (&call.code, subject.name);
            let report = format!("{code}\n    redis: {expected}\n    {name}: {actual}");
            differences.entry(call.template).or_default().push(report);
        }
    }
    for (template, reports) in &mut differences {
        println!("== {template}: {} differ", reports.len());
        reports.sort_by_key(String::len);
        reports.dedup();
        reports.iter().take(SHOWN_PER_FUNCTION).for_each(|report| println!("  {report}"));
    }
    ensure!(differences.is_empty(), "{} kinds of call differ", differences.len());
    println!("ok      {count} calls give what Redis gives");
    Ok(())
}
