//! A Bloom filter of 10M items at 1% error, beside GET. Redis takes part if it has its module.

use std::ops::Range;

use anyhow::{Result, ensure};
use redkite_harness::{Client, Value};

use crate::case::{Case, Cases, Running};
use crate::process::Cores;
use crate::report::Metric;
use crate::workload::{GET, VALUE, Workload, load_strings};

pub fn cases(cases: &mut Cases) {
    cases.add("10m-items", ten_million_items);
}

/// Sends `command` for the items a thousand at a time, and counts the answers that are yes.
fn count_yes(client: &mut Client, command: &str, items: Range<usize>) -> Result<usize> {
    let count = |start: usize| {
        let items = (start..items.end.min(start + 1000)).map(|n| format!("item:{n:012}"));
        let reply = client.ok([command.into(), "seen".into()].into_iter().chain(items))?;
        Ok(reply.items().iter().filter(|&answer| *answer == Value::Integer(1)).count())
    };
    items.clone().step_by(1000).map(count).sum()
}

fn ten_million_items(case: &mut Case<'_>) -> Result<()> {
    let mut servers = case.start_with_module("bf", Cores::Server, &[])?;
    servers.iter_mut().try_for_each(|running| measure(case, running))
}

fn measure(case: &mut Case<'_>, running: &mut Running) -> Result<()> {
    let (items, keys) = (case.scaled(10_000_000), case.scaled(1_000_000));
    load_strings(&mut running.client, 0..keys, VALUE)?;
    let trials = [
        ("BF.ADD seen item:__rand_int__", items),
        ("BF.EXISTS seen item:__rand_int__", items),
        (GET, keys),
    ];
    for _ in 0..case.rounds(3) {
        running.client.ok(["DEL", "seen"])?;
        running.client.ok(["BF.RESERVE", "seen", "0.01", &items.to_string()])?;
        for (command, keys) in trials {
            let workload =
                Workload { keys, requests: case.scaled(1_280_000), ..Workload::new(command) };
            let name = command.split(' ').next().unwrap_or_default();
            case.record(
                &running.name,
                Metric::lower(format!("{name} CPU"), "us"),
                workload.run(running, Cores::Client)?.cpu,
            );
        }
    }

    let client = &mut running.client;
    count_yes(client, "BF.MADD", 0..items)?;
    ensure!(count_yes(client, "BF.MEXISTS", 0..keys)? == keys, "the filter denied an item");
    let errors = count_yes(client, "BF.MEXISTS", items..items + keys)? as f64;
    let bytes = client.ok(["MEMORY", "USAGE", "seen"])?.integer()? as f64;
    case.record(
        &running.name,
        Metric::lower("memory per item", "bits").at_most(12.0),
        bytes * 8.0 / items as f64,
    );
    case.record(
        &running.name,
        Metric::lower("false positives", "%").at_most(1.0),
        errors * 100.0 / keys as f64,
    );
    Ok(())
}
