//! The worst wait that a client sees while a server grows, and while it frees a lot at once.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::case::{Case, Cases, Running};
use crate::load::{Pipeline, load, load_sorted_set, milliseconds, timed, unix_time, worst_wait};
use crate::measures::growth::load_hash;
use crate::process::Cores;
use crate::report::Metric;
use crate::workload::VALUE;

/// Small enough that a batch's own work is far below any stall of interest.
const BATCH: usize = 200;

pub fn cases(cases: &mut Cases) {
    cases.add("10m-keys", |case| case.each_fresh(Cores::All, &[], 1, grow_then_flush));
    cases.add("del-sorted-set", |case| {
        case.each_fresh(Cores::All, &[], 3, |case, running| {
            load_sorted_set(&mut running.client, "z", 0..case.scaled(2_000_000))?;
            case.agree_on(running, &["ZCARD", "z"])?;
            wait_around(case, running, &["DEL", "z"])
        })
    });
    cases
        .add("lapsing-fields", |case| case.each_fresh(Cores::All, &[], 1, read_while_fields_lapse));
}

/// Reads the one lasting field of a hash while all the others expire together.
fn read_while_fields_lapse(case: &mut Case<'_>, running: &mut Running) -> Result<()> {
    let (fields, client) = (case.scaled(400_000), &mut running.client);
    let ((), loading) = timed(|| load_hash(client, fields + 1))?;
    let lead = 3 * loading + Duration::from_millis(300);
    let (deadline, end) = ((unix_time() + lead).as_millis(), Instant::now() + lead);
    load(client, 0..fields, |out, n| {
        out.push(format_args!("HPEXPIREAT h {deadline} FIELDS 1 field:{n}"));
    })?;
    ensure!(Instant::now() < end, "the fields lapsed before they all had their deadline");
    let (read, end) = (["HGET", "h", &format!("field:{fields}")], end + Duration::from_secs(1));
    let worst = worst_wait(client, &read, |_| Instant::now() > end)?;
    let metric = Metric::lower("worst wait for HGET", "ms").times(1.0);
    case.record(&running.name, metric, milliseconds(worst));
    case.agree_on(running, &["HGETALL", "h"])
}

fn grow_then_flush(case: &mut Case<'_>, running: &mut Running) -> Result<()> {
    let (mut pipeline, mut worst) = (Pipeline::default(), Duration::ZERO);
    for start in (0..case.scaled(10_000_000)).step_by(BATCH) {
        (start..start + BATCH).for_each(|n| pipeline.push(format_args!("SET key:{n:012} {VALUE}")));
        worst = worst.max(pipeline.round_trip(&mut running.client)?);
    }
    case.record(
        &running.name,
        Metric::lower("worst wait while growing", "ms").times(1.0),
        milliseconds(worst),
    );
    case.agree_on(running, &["DBSIZE"])?;
    wait_around(case, running, &["FLUSHALL"])
}

/// Times `command`, and the pings that follow while its memory is freed.
fn wait_around(case: &mut Case<'_>, running: &mut Running, command: &[&str]) -> Result<()> {
    let (_, own_wait) = timed(|| running.client.ok(command))?;
    let end = Instant::now() + case.shortened(Duration::from_secs(2));
    let worst = own_wait.max(worst_wait(&mut running.client, &["PING"], |_| Instant::now() > end)?);
    let metric = Metric::lower(format!("worst wait around {}", command[0]), "ms").times(1.0);
    case.record(&running.name, metric, milliseconds(worst));
    case.agree(&running.name, "keys left", running.client.ok(["DBSIZE"])?)
}
