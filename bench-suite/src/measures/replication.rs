//! Each server with a replica of its own kind: a full sync of 8M keys, and the cost of a SET.

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use redkite_harness::{Server, wait_until};

use crate::case::{Case, Cases, Running};
use crate::load::{load, timed};
use crate::measures::snapshots::set_user;
use crate::process::{self, Cores};
use crate::report::Metric;
use crate::workload::{SET, VALUE, Workload, load_strings};

/// The peers' quickest way to sync: no wait for more replicas, and no file at either end. Their
/// limit on a replica's output would end the link whenever the replica falls behind the load.
pub const SETTINGS: &[&str] = &[
    "--repl-diskless-sync-delay",
    "0",
    "--repl-diskless-load",
    "swapdb",
    "--client-output-buffer-limit",
    "replica 0 0 0",
];
const PATIENCE: Duration = Duration::from_secs(600);

pub fn cases(cases: &mut Cases) {
    cases.add("full-sync", |case| case.each_fresh(Cores::All, SETTINGS, 1, full_sync));
    for (name, requests, pipeline) in [("set", 1_280_000, 32), ("set-unpipelined", 120_000, 1)] {
        cases.add(name, move |case| {
            let (keys, requests) = (case.scaled(1_000_000), case.scaled(requests));
            let workload = Workload { keys, requests, pipeline, ..Workload::new(SET) };
            case.each_fresh(Cores::Server, SETTINGS, 3, |case, running| {
                set(case, running, &workload)
            })
        });
    }
}

pub fn start_replica(primary: &Running, cores: Cores) -> Result<Running> {
    let server = process::on_cores(cores, || Server::start(primary.server.program(), SETTINGS))?;
    Ok(Running { name: primary.name.clone(), client: server.connect()?, server })
}

pub fn sync(primary: &Running, replica: &mut Running) -> Result<()> {
    replica.client.ok(["REPLICAOF", "127.0.0.1", &primary.server.port().to_string()])?;
    wait_until("the replica has synced", PATIENCE, || {
        thread::sleep(Duration::from_millis(10));
        let role = replica.client.ok(["ROLE"])?;
        Ok(role.items().get(3).context("ROLE has no state")?.bytes()? == b"connected")
    })
}

fn full_sync(case: &mut Case<'_>, primary: &mut Running) -> Result<()> {
    let keys = case.scaled(8_000_000);
    load(&mut primary.client, 0..keys, |out, n| set_user(out, n, 0))?;
    let mut replica = start_replica(primary, Cores::All)?;
    let ((), time) = timed(|| sync(primary, &mut replica))?;
    case.record(&primary.name, Metric::lower("time to sync", "s").times(2.0), time.as_secs_f64());
    for check in [&["DBSIZE"][..], &["GET", &format!("user:{:08}", keys - 1)]] {
        case.agree_on(primary, check)?;
        case.agree_on(&mut replica, check)?;
    }
    Ok(())
}

/// The replica shares the client's core, so that the primary has its own.
fn set(case: &mut Case<'_>, primary: &mut Running, workload: &Workload<'_>) -> Result<()> {
    load_strings(&mut primary.client, 0..workload.keys, VALUE)?;
    let mut replica = start_replica(primary, Cores::Client)?;
    sync(primary, &mut replica)?;
    let confirm = |primary: &mut Running| {
        primary.client.ok(["INCR", "marker"])?;
        let confirmed = primary.client.ok(["WAIT", "1", "100000"])?.integer()?;
        ensure!(confirmed == 1 && primary.client.info("sync_full")? == "1", "the link has broken");
        Ok(())
    };
    confirm(primary)?;
    let cost = workload.run(primary, Cores::Client)?;
    confirm(primary)?;
    case.record(&primary.name, Metric::lower("primary's CPU", "us").times(1.0), cost.cpu);
    case.agree_on(&mut replica, &["DBSIZE"])
}
