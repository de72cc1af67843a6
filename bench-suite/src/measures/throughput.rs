//! Server CPU time per command, with the server on one core and the client on another.

use std::io::Read;
use std::thread;

use anyhow::{Result, anyhow, ensure};
use redkite_harness::Client;

use crate::case::{Case, Cases, Running};
use crate::load::{load, load_sorted_set};
use crate::process::{Cores, on_cores};
use crate::report::Metric;
use crate::workload::{Cost, GET, SET, VALUE, Workload, load_strings};

const UNLOCK: &str = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) else return 0 end";
const SOME_KEY: &[&str] = &["GET", "key:000000000007"];

/// What a server holds when a round starts.
#[derive(Clone, Copy)]
enum Data {
    Nothing,
    /// Loaded once, since the workload leaves it as large as it was.
    Kept(fn(&mut Client, &Workload<'_>) -> Result<()>),
    Reloaded(fn(&mut Client, &Workload<'_>) -> Result<()>),
}

#[derive(Clone, Copy)]
struct Trial {
    workload: Workload<'static>,
    settings: &'static [&'static str],
    data: Data,
    /// Commands whose replies must be the same on every server afterwards.
    checks: &'static [&'static [&'static str]],
    target: f64,
}

impl Trial {
    fn new(command: &'static str, target: f64) -> Self {
        Self {
            workload: Workload::new(command),
            settings: &[],
            data: Data::Nothing,
            checks: &[&["DBSIZE"]],
            target,
        }
    }

    fn on_strings(command: &'static str, target: f64) -> Self {
        Self {
            data: Data::Kept(strings),
            checks: &[&["DBSIZE"], SOME_KEY],
            ..Self::new(command, target)
        }
    }

    fn checking(self, checks: &'static [&'static [&'static str]]) -> Self {
        Self { checks, ..self }
    }

    fn sized(self, keys: usize, requests: usize, pipeline: usize) -> Self {
        Self { workload: Workload { keys, requests, pipeline, ..self.workload }, ..self }
    }

    fn with_payload(self, payload: usize) -> Self {
        Self { workload: Workload { payload, ..self.workload }, ..self }
    }
}

fn strings(client: &mut Client, workload: &Workload<'_>) -> Result<()> {
    match workload.payload {
        0 => load_strings(client, 0..workload.keys, VALUE),
        len => load_strings(client, 0..workload.keys, &"x".repeat(len)),
    }
}

pub fn cases(cases: &mut Cases) {
    for (name, trial) in string_trials().into_iter().chain(collection_trials()) {
        cases.add(name, move |case| run(case, trial));
    }
    cases.add("publish", publish);
}

fn string_trials() -> Vec<(&'static str, Trial)> {
    let unpipelined = |command, clients| {
        let trial = Trial::on_strings(command, 1.25).sized(1_000_000, 120_000, 1);
        Trial { workload: Workload { clients, ..trial.workload }, ..trial }
    };
    let logged =
        |settings| Trial { settings, ..Trial::on_strings(SET, 1.0).sized(1_000_000, 640_000, 32) };
    let large = |command, payload, keys, requests, pipeline| {
        let trial = Trial::on_strings(command, 1.0).sized(keys, requests, pipeline);
        trial.with_payload(payload).checking(&[&["DBSIZE"], &["BITCOUNT", "key:000000000000"]])
    };
    vec![
        ("get", Trial::on_strings(GET, 2.0)),
        ("set", Trial::on_strings(SET, 2.0)),
        ("set-new", Trial::new(SET, 2.0)),
        ("incr", Trial::new("INCR key:__rand_int__", 2.0).checking(&[&["DBSIZE"], SOME_KEY])),
        (
            "set-ex",
            Trial::on_strings("SET key:__rand_int__ 0123456789abcdefghijklmnopqrstuv EX 3600", 2.0),
        ),
        ("setbit", Trial::new("SETBIT sign:__rand_int__ 364 1", 1.5)),
        (
            "evalsha",
            Trial {
                data: Data::Reloaded(strings),
                ..Trial::new(
                    "EVALSHA {unlock} 1 key:__rand_int__ 0123456789abcdefghijklmnopqrstuv",
                    1.2,
                )
                .sized(500_000, 480_000, 32)
            },
        ),
        ("get-unpipelined", unpipelined(GET, 50)),
        ("set-unpipelined", unpipelined(SET, 50)),
        ("get-unpipelined-500", unpipelined(GET, 500)),
        ("set-unpipelined-500", unpipelined(SET, 500)),
        (
            "set-everysec",
            logged(&[
                "--appendonly",
                "yes",
                "--appendfsync",
                "everysec",
                "--auto-aof-rewrite-percentage",
                "0",
            ]),
        ),
        (
            "set-always",
            logged(&[
                "--appendonly",
                "yes",
                "--appendfsync",
                "always",
                "--auto-aof-rewrite-percentage",
                "0",
            ]),
        ),
        (
            "set-evicting",
            Trial {
                settings: &["--maxmemory", "24mb", "--maxmemory-policy", "allkeys-lru"],
                ..Trial::on_strings(SET, 1.0).sized(1_000_000, 640_000, 32).checking(&[])
            },
        ),
        ("get-4kb", large(GET, 4096, 50_000, 160_000, 32)),
        ("set-4kb", large("SET key:__rand_int__", 4096, 50_000, 160_000, 32)),
        ("get-1mb", large(GET, 1 << 20, 200, 1000, 1)),
        ("set-1mb", large("SET key:__rand_int__", 1 << 20, 200, 1000, 1)),
    ]
}

fn collection_trials() -> Vec<(&'static str, Trial)> {
    let ranks = Trial {
        data: Data::Kept(|client, workload| load_sorted_set(client, "z", 0..workload.keys)),
        ..Trial::new("ZREVRANK z mem:__rand_int__", 2.0).sized(600_000, 640_000, 32)
    };
    let ranges = Trial {
        data: Data::Kept(|client, _| {
            load(client, 0..1000, |out, n| out.push(format_args!("RPUSH l {n:x>32}")))
        }),
        ..Trial::new("LRANGE l 0 99", 1.5).sized(1, 64_000, 32)
    };
    let additions =
        Trial::new("ZADD z __rand_int__ mem:__rand_int__", 2.0).sized(1_000_000, 960_000, 32);
    vec![
        ("zadd", additions.checking(&[&["ZCARD", "z"]])),
        ("zrevrank", ranks.checking(&[&["ZREVRANK", "z", "mem:000000000007"]])),
        (
            "hset",
            Trial::new("HSET h field:__rand_int__ 0123456789abcdefghijklmnopqrstuv", 1.5)
                .checking(&[&["HLEN", "h"]]),
        ),
        ("sadd", Trial::new("SADD s mem:__rand_int__", 1.5).checking(&[&["SCARD", "s"]])),
        (
            "lpush",
            Trial::new("LPUSH l 0123456789abcdefghijklmnopqrstuv", 1.5).checking(&[&["LLEN", "l"]]),
        ),
        ("lrange", ranges.checking(&[&["LRANGE", "l", "0", "99"]])),
        (
            "xadd",
            Trial::new("XADD x * field 0123456789abcdefghijklmnopqrstuv", 1.0)
                .sized(1, 640_000, 32)
                .checking(&[&["XLEN", "x"]]),
        ),
    ]
}

fn run(case: &mut Case<'_>, trial: Trial) -> Result<()> {
    let Workload { keys, requests, .. } = trial.workload;
    let workload =
        Workload { keys: case.scaled(keys), requests: case.scaled(requests), ..trial.workload };
    let mut servers = case.start_all(Cores::Server, trial.settings)?;
    if let Data::Kept(fill) = trial.data {
        servers.iter_mut().try_for_each(|running| fill(&mut running.client, &workload))?;
    }
    case.alternate(&mut servers, 3, |case, running| {
        if !matches!(trial.data, Data::Kept(_)) {
            running.client.ok(["FLUSHALL", "SYNC"])?;
        }
        if let Data::Reloaded(fill) = trial.data {
            fill(&mut running.client, &workload)?;
        }
        let command = with_script_loaded(running, workload.command)?;
        // For a GET, the payload is the size of what is stored.
        let payload = if command == GET { 0 } else { workload.payload };
        let cost =
            Workload { command: &command, payload, ..workload }.run(running, Cores::Client)?;
        record(case, running, &cost, trial);
        trial.checks.iter().try_for_each(|check| case.agree_on(running, check))
    })
}

fn with_script_loaded(running: &mut Running, command: &str) -> Result<String> {
    Ok(match command.split_once("{unlock}") {
        Some((before, after)) => {
            format!("{before}{}{after}", running.client.ok(["SCRIPT", "LOAD", UNLOCK])?.text()?)
        }
        None => command.into(),
    })
}

fn record(case: &mut Case<'_>, running: &Running, cost: &Cost, trial: Trial) {
    let is_unpipelined = trial.workload.pipeline == 1 && trial.workload.payload == 0;
    case.record(&running.name, Metric::lower("server CPU", "us").times(trial.target), cost.cpu);
    case.record(&running.name, Metric::higher("throughput", "k/s").detail(), cost.per_second / 1e3);
    for (name, latency) in ["p50", "p99", "p99.9"].into_iter().zip(cost.latencies) {
        let metric = Metric::lower(name, "ms");
        let metric =
            if is_unpipelined && name == "p99" { metric.times(1.0) } else { metric.detail() };
        case.record(&running.name, metric, latency);
    }
}

/// PUBLISH to 100 subscribers, each of which must get every message.
fn publish(case: &mut Case<'_>) -> Result<()> {
    let mut trial = Trial::new("PUBLISH news 0123456789abcdefghijklmnopqrstuv", 1.0);
    trial.workload.requests = case.scaled(64_000);
    let pipeline = format!("*3\r\n$7\r\nmessage\r\n$4\r\nnews\r\n$32\r\n{VALUE}\r\n").repeat(32);
    let mut servers = case.start_all(Cores::Server, &[])?;
    case.alternate(&mut servers, 3, |case, running| {
        let subscribe = |_| {
            let mut client = running.server.connect()?;
            client.ok(["SUBSCRIBE", "news"]).map(|_| client)
        };
        let subscribers = (0..100).map(subscribe).collect::<Result<Vec<_>>>()?;
        let receive = || {
            let mut received = vec![0; pipeline.len()];
            for subscriber in subscribers.iter().cycle().take(100 * trial.workload.requests / 32) {
                subscriber.socket().read_exact(&mut received)?;
                ensure!(received == pipeline.as_bytes(), "a subscriber got a wrong message");
            }
            Ok(())
        };
        let cost = thread::scope(|scope| {
            let receiver = scope.spawn(|| on_cores(Cores::Client, receive));
            let cost = trial.workload.run(running, Cores::Client);
            receiver.join().map_err(|_| anyhow!("the subscribers' thread panicked"))?.and(cost)
        })?;
        record(case, running, &cost, trial);
        Ok(())
    })
}
