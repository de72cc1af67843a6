//! Clients that send one request at a time: over TLS, in their thousands, and behind a slow disk.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use redkite_harness::{free_port, make_certificates};
use tempfile::TempDir;

use crate::case::{Case, Cases, Running};
use crate::options::Contender;
use crate::process::{self, Cores};
use crate::report::Metric;
use crate::workload::{GET, SET, VALUE, Workload, load_strings};

/// Makes each sync take 2 ms and do nothing. It stops a server at no other call, and works for one
/// that is linked statically.
const SLOW_DISK: &str = "strace -D -f --seccomp-bpf -qq -o /dev/null -e trace=fsync,fdatasync \
    -e inject=fsync,fdatasync:retval=0:delay_exit=2000";
const SYNCS_A_SECOND: f64 = 500.0;

pub fn cases(cases: &mut Cases) {
    cases.add("get-tls", over_tls);
    cases.add("many", many);
    cases.add("idle", idle);
    cases.add("always-slow-disk", behind_a_slow_disk);
}

fn unpipelined<'a>(case: &Case<'_>, command: &'a str, requests: usize) -> Workload<'a> {
    let (keys, requests) = (case.scaled(1_000_000), case.scaled(requests));
    Workload { keys, requests, pipeline: 1, ..Workload::new(command) }
}

fn fill(case: &Case<'_>, servers: &mut [Running]) -> Result<()> {
    let keys = case.scaled(1_000_000);
    servers.iter_mut().try_for_each(|running| load_strings(&mut running.client, 0..keys, VALUE))
}

fn over_tls(case: &mut Case<'_>) -> Result<()> {
    let dir = TempDir::new()?;
    make_certificates(dir.path())?;
    let [authority, chain, key] =
        ["ca.crt", "server.crt", "server.key"].map(|it| dir.path().join(it).display().to_string());
    let files = ["--tls-cert-file", &chain, "--tls-key-file", &key, "--tls-auth-clients", "no"];
    let start = |contender: &Contender| {
        contender.start(
            Cores::Server,
            &[&["--tls-port", &free_port()?.to_string()], &files[..]].concat(),
        )
    };
    let mut servers: Vec<_> = case.contenders.iter().map(start).collect::<Result<_>>()?;
    fill(case, &mut servers)?;
    case.alternate(&mut servers, 3, |case, running| {
        let setting = running.client.ok(["CONFIG", "GET", "tls-port"])?;
        let port = setting.items().last().context("no tls-port")?.text()?;
        let options = &["-p", &port, "--tls", "--cacert", &authority];
        let cost =
            Workload { options, ..unpipelined(case, GET, 100_000) }.run(running, Cores::Client)?;
        case.record(&running.name, Metric::lower("server CPU", "us").times(1.0), cost.cpu);
        case.record(&running.name, Metric::lower("p99", "ms").detail(), cost.latencies[1]);
        case.agree_on(running, &["GET", "key:000000000007"])
    })
}

/// What a request costs at 5,000 connections, and how much more that is than at 50.
fn many(case: &mut Case<'_>) -> Result<()> {
    let mut servers = case.start_all(Cores::Server, &["--tcp-backlog", "8192"])?;
    fill(case, &mut servers)?;
    case.alternate(&mut servers, 3, |case, running| {
        let few = unpipelined(case, GET, 60_000).run(running, Cores::Client)?.cpu;
        let clients = case.scaled(5000).max(200);
        let many = Workload { clients, ..unpipelined(case, GET, 200_000) }
            .run(running, Cores::Client)?
            .cpu;
        case.record(&running.name, Metric::lower("CPU, 5,000 connections", "us").times(1.0), many);
        case.record(&running.name, Metric::lower("growth from 50", "times").times(1.0), many / few);
        case.record(&running.name, Metric::lower("added CPU", "us").detail(), many - few);
        case.agree_on(running, &["DBSIZE"])
    })
}

/// The resident memory of a connection that has been answered and then left alone.
fn idle(case: &mut Case<'_>) -> Result<()> {
    let count = case.scaled(5000).max(200);
    case.each_fresh(Cores::Server, &[], 1, |case, running| {
        let open = |_| {
            let mut client = running.server.connect()?;
            client.ok(["SET", "k", VALUE]).map(|_| client)
        };
        let first: Vec<_> = (0..50).map(open).collect::<Result<_>>()?;
        let before = process::resident(running.server.pid())?;
        let others: Vec<_> = (0..count).map(open).collect::<Result<_>>()?;
        // The peers shrink an idle client's buffers after two seconds.
        std::thread::sleep(case.shortened(std::time::Duration::from_secs(6)));
        let added = process::resident(running.server.pid())? - before;
        case.record(&running.name, Metric::lower("resident", "B").times(1.0), added / count as f64);
        let clients = running.client.info("connected_clients")?;
        drop((first, others));
        case.agree(&running.name, "connected clients", clients)
    })
}

/// `appendfsync always`. No client can do more than one write for each sync, and a server that
/// stands still during a sync splits its clients into groups that take turns.
fn behind_a_slow_disk(case: &mut Case<'_>) -> Result<()> {
    let dir = TempDir::new()?;
    let settings =
        ["--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0"];
    let start = |contender| with_slow_disk(contender, dir.path())?.start(Cores::Server, &settings);
    let mut servers: Vec<_> = case.contenders.iter().map(start).collect::<Result<_>>()?;
    case.alternate(&mut servers, 3, |case, running| {
        let workload = unpipelined(case, SET, 50_000);
        let cost = workload.run(running, Cores::Client)?;
        let bound = workload.clients as f64 * SYNCS_A_SECOND;
        ensure!(cost.per_second <= bound, "it answers faster than the disk allows");
        let rate = Metric::higher("throughput", "k/s").times(1.5);
        case.record(&running.name, rate, cost.per_second / 1e3);
        let share = Metric::higher("share of the disk's bound", "%").detail();
        case.record(&running.name, share, cost.per_second / bound * 100.0);
        case.record(&running.name, Metric::lower("p99", "ms"), cost.latencies[1]);
        case.agree_on(running, &["DBSIZE"])
    })
}

/// A contender that is started by a script in `dir`.
fn with_slow_disk(contender: &Contender, dir: &Path) -> Result<Contender> {
    let (script, program) = (dir.join(&contender.name), &contender.program);
    fs::write(&script, format!("#!/bin/sh\nexec {SLOW_DISK} {program:?} \"$@\"\n"))?;
    fs::set_permissions(&script, Permissions::from_mode(0o755))?;
    Ok(Contender { name: contender.name.clone(), program: script })
}
