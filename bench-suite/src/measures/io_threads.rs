//! What is left for the thread that owns the data when other threads do the I/O.
//!
//! The servers get half of the machine's cores, and the client the rest, so a large machine shows
//! the scaling itself. A small one can only measure its parts: the owner's CPU time for a request
//! sets a ceiling, and each reactor adds its own rate up to that.

use std::process::Command;

use anyhow::{Context, Result};
use redkite_harness::output;

use crate::case::{Case, Cases};
use crate::process::{self, Cores};
use crate::report::{Metric, OURS};
use crate::workload::{Cost, GET, SET, VALUE, Workload, load_strings};

pub fn cases(cases: &mut Cases) {
    let trials = [
        ("get", GET, 1_280_000, 32),
        ("set", SET, 1_280_000, 32),
        ("get-unpipelined", GET, 200_000, 1),
        ("set-unpipelined", SET, 200_000, 1),
    ];
    for (name, command, requests, pipeline) in trials {
        cases.add(name, move |case| compare(case, command, requests, pipeline));
    }
    cases.add("ceiling", ceiling);
}

fn compare(case: &mut Case<'_>, command: &str, requests: usize, pipeline: usize) -> Result<()> {
    let threads = (process::cores()? / 2).max(2).to_string();
    // One at a time, since a peer's I/O threads spin while they wait.
    case.each_fresh(Cores::All, &["--io-threads", &threads], 3, |case, running| {
        load_strings(&mut running.client, 0..case.scaled(1_000_000), VALUE)?;
        let cost = run_on_all_cores(case, running, command, requests, pipeline)?;
        let owner = Metric::lower("owner thread's CPU", "us").times(1.5);
        case.record(&running.name, owner, cost.main_thread_cpu);
        case.record(&running.name, Metric::lower("all threads' CPU", "us"), cost.cpu);
        case.record(&running.name, Metric::higher("throughput", "k/s"), cost.per_second / 1e3);
        case.agree_on(running, &["DBSIZE"])
    })
}

fn run_on_all_cores(
    case: &Case<'_>,
    running: &crate::case::Running,
    command: &str,
    requests: usize,
    pipeline: usize,
) -> Result<Cost> {
    let share = (process::cores()? / 2).max(1);
    let threads = ["--threads", &share.to_string()];
    let workload = Workload {
        keys: case.scaled(1_000_000),
        requests: case.scaled(requests) * share,
        clients: 200,
        pipeline,
        options: if share > 1 { &threads } else { &[] },
        ..Workload::new(command)
    };
    workload.run(running, Cores::All)
}

/// The owner fed from memory, a reactor on real sockets, and what the two give on more cores.
fn ceiling(case: &mut Case<'_>) -> Result<()> {
    let Some(ours) = case.contenders.iter().find(|it| it.name == OURS) else { return Ok(()) };
    let keys = case.scaled(1_000_000);
    let mut running = ours.start(Cores::All, &["--io-threads", "2"])?;
    load_strings(&mut running.client, 0..keys, VALUE)?;
    for _ in 0..case.rounds(3) {
        let table = output(Command::new(&ours.program).args(["ceiling", &keys.to_string()]))?;
        for command in [GET, SET] {
            let name = &command[..3];
            let row = table.lines().find_map(|line| line.strip_prefix(name));
            let owner = row.and_then(|row| row.split_whitespace().next());
            let owner: f64 = owner.context("cannot read the table of the ceiling")?.parse()?;
            let cost = run_on_all_cores(case, &running, command, 120_000, 1)?;
            let reactor = cost.cpu - cost.main_thread_cpu;
            case.record(
                OURS,
                Metric::lower(format!("{name}, owner's CPU"), "us").at_most(0.5),
                owner,
            );
            case.record(OURS, Metric::lower(format!("{name}, reactor's CPU"), "us"), reactor);
            case.record(OURS, Metric::higher(format!("{name}, ceiling"), "M/s"), 1.0 / owner);
            for cores in [4, 8, 16] {
                // `io-threads auto` leaves one core free, and the owner takes another.
                let rate = (f64::from(cores - 2) / reactor).min(1.0 / owner);
                let metric = Metric::higher(format!("{name}, projected on {cores} cores"), "M/s");
                case.record(OURS, metric, rate);
            }
        }
    }
    Ok(())
}
