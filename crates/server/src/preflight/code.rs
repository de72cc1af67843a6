//! What runs on the server: its clients' commands, its modules, and its Lua.

use anyhow::Result;
use redkite_engine::config::Config;
use redkite_engine::{Engine, Peer, SystemClock, command_names};
use redkite_node::NodeHost;
use redkite_protocol::{Frame, OwnedRequest};

use super::report::Report;
use super::source::{Source, bytes, items, part};

/// Modules whose work may be built in, each with a command that shows whether it is.
const BUILT_IN: [(&str, &str); 8] = [
    ("ReJSON", "json.get"),
    ("bf", "bf.add"),
    ("json", "json.get"),
    ("lua", "eval"),
    ("redis-cell", "cl.throttle"),
    ("search", "ft.search"),
    ("timeseries", "ts.add"),
    ("vectorset", "vadd"),
];

pub(super) fn commands(source: &Source, report: &mut Report) -> Result<()> {
    let (ours, mut in_use) = (command_names::<NodeHost>()?, 0);
    for (field, line) in source.fields() {
        let Some(name) = field.strip_prefix("cmdstat_") else { continue };
        let calls = part(line, "calls")?;
        if ours.iter().any(|our| our.eq_ignore_ascii_case(name)) {
            in_use += 1;
        } else if calls != "0" {
            report.obstacle(format_args!("{name} does not exist in Redkite (calls: {calls})"));
        }
    }
    let since = "since the server started or its statistics were reset";
    report.line(format_args!("Commands called {since} that Redkite has: {in_use}"));
    Ok(())
}

/// `is_whole` says whether every key's type was seen.
pub(super) fn modules(source: &Source, is_whole: bool, report: &mut Report) -> Result<()> {
    let ours = command_names::<NodeHost>()?;
    let lines: Vec<_> = source.fields().filter(|&(field, _)| field == "module").collect();
    if lines.is_empty() {
        report.line("None is loaded.");
    }
    for (_, line) in lines {
        let name = part(line, "name")?;
        if BUILT_IN.iter().any(|(module, command)| *module == name && ours.contains(command)) {
            report.line(format_args!("{name} is built into Redkite."));
        } else if is_whole {
            report.line(format_args!("{name} is not in Redkite. Any use of it is marked above."));
        } else {
            report.obstacle(format_args!(
                "{name} is not in Redkite, and may own keys that were not seen"
            ));
        }
    }
    Ok(())
}

pub(super) fn scripts(source: &mut Source, report: &mut Report) -> Result<()> {
    match source.field("number_of_cached_scripts").unwrap_or("0") {
        "0" => report.line("Cached scripts: 0"),
        count => report.line(format_args!(
            "Cached scripts: {count}. They do not move, so clients must load them again on NOSCRIPT."
        )),
    }
    if source.major_version() < 7 {
        return Ok(());
    }
    let mut engine = Engine::new(Config::default(), SystemClock::default(), 0)?;
    let client = engine.core.connect(Peer::default());
    for library in items(source.call(&["FUNCTION", "LIST", "WITHCODE"])?)? {
        let library = items(library)?;
        let field = |name: &str| {
            let mut pairs = library.chunks_exact(2);
            let pair = pairs.find(|pair| pair[0] == Frame::Bulk(name.into()));
            bytes(pair.map_or(Frame::Null, |pair| pair[1].clone()))
        };
        let (name, code) = (field("library_name")?, field("library_code")?);
        let request = OwnedRequest::from_iter([&b"FUNCTION"[..], b"LOAD", &code]);
        engine.call(client, request.as_request());
        let name = name.escape_ascii();
        match &engine.core.output(client).take_bytes()[..] {
            [b'-', error @ ..] => {
                let error = String::from_utf8_lossy(error.trim_ascii());
                report.obstacle(format_args!("the function library {name} does not load: {error}"));
            }
            _ => report
                .line(format_args!("The function library {name} loads, and moves with the data.")),
        }
    }
    Ok(())
}
