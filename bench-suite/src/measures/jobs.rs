//! The jobs that are one command here, beside the usual recipe for each on the peers: a delay
//! queue that is polled by a script, and a cache miss guarded by a lock and a sleep.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use redkite_harness::{Client, Value};

use crate::case::{Case, Cases, Running};
use crate::load::{load, milliseconds, timed, unix_time, worst_wait};
use crate::process::{self, Cores};
use crate::report::{Metric, OURS};
use crate::workload::{VALUE, load_strings};

const CLIENTS: usize = 1000;
/// How long a worker that found no job, or a client that found the lock taken, sleeps.
const POLL: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_millis(20);
/// How long workers go on for, if they have fallen behind.
const GRACE: Duration = Duration::from_secs(10);
/// How long the backing store takes.
const FETCH: Duration = Duration::from_millis(50);

const CLAIM: &str = "local job = redis.call('ZRANGE', KEYS[1], '-inf', ARGV[1], 'BYSCORE', \
    'LIMIT', 0, 1) if job[1] then redis.call('ZADD', KEYS[1], ARGV[1] + 30000, job[1]) end \
    return job";

pub fn cases(cases: &mut Cases) {
    cases.add("delay-queue", |case| case.each_fresh(Cores::Server, &[], 1, delay_queue));
    cases.add("stampede", |case| case.each_fresh(Cores::Server, &[], 3, stampede));
    cases.add("prefixes", prefixes);
}

/// Runs `each` on a thread and a connection for every client, and `lead` beside them.
fn with_clients<T: Send, L>(
    running: &Running,
    count: usize,
    each: impl Fn(usize, &mut Client) -> Result<T> + Sync,
    lead: impl FnOnce() -> Result<L>,
) -> Result<(Vec<T>, L)> {
    let mut clients: Vec<_> =
        (0..count).map(|_| running.server.connect()).collect::<Result<_>>()?;
    let (each, start) = (&each, &Barrier::new(count + 1));
    process::on_cores(Cores::Client, || {
        thread::scope(|scope| {
            let spawn = |(index, client)| {
                scope.spawn(move || {
                    start.wait();
                    each(index, client)
                })
            };
            let threads: Vec<_> = clients.iter_mut().enumerate().map(spawn).collect();
            start.wait();
            let led = lead();
            let results =
                threads.into_iter().map(|it| it.join().map_err(|_| anyhow!("a panic"))?);
            Ok((results.collect::<Result<_>>()?, led?))
        })
    })
}

/// A million jobs wait. After an idle spell, one falls due each millisecond.
fn delay_queue(case: &mut Case<'_>, running: &mut Running) -> Result<()> {
    let (workers, is_ours) = (case.scaled(CLIENTS), running.name == OURS);
    let (idle, busy) =
        (case.shortened(Duration::from_secs(3)), case.shortened(Duration::from_secs(5)));
    let far = unix_time().as_millis() as usize + 86_400_000;
    load(&mut running.client, 0..case.scaled(1_000_000), |out, n| {
        out.push(format_args!("ZADD jobs {} later:{n}", far + n));
    })?;
    let sha = running.client.ok(["SCRIPT", "LOAD", CLAIM])?.text()?;
    let first = unix_time() + idle + Duration::from_secs(2);
    let (due, end) =
        (first.as_millis() as usize..(first + busy).as_millis() as usize, first + busy + 3 * POLL);
    // Each job's name is the millisecond at which it is due.
    load(&mut running.client, due.clone(), |out, at| {
        out.push(format_args!("ZADD jobs {at} {at}"))
    })?;

    let delivered = AtomicUsize::new(0);
    let work = |index: usize, client: &mut Client| {
        let mut delays = Vec::new();
        sleep(POLL * index as u32 / workers as u32);
        while delivered.load(Ordering::Relaxed) < due.len() && unix_time() < end + GRACE {
            let reply = if is_ours {
                let left = end.saturating_sub(unix_time()).max(POLL);
                let timeout = format!("{:.3}", left.as_secs_f64());
                client.ok(["BZCLAIM", "jobs", &timeout, "LEASE", "30000"])?
            } else {
                client.ok(["EVALSHA", &sha, "1", "jobs", &unix_time().as_millis().to_string()])?
            };
            let Some(job) = reply.items().first().map(Value::text).transpose()? else {
                sleep(POLL);
                continue;
            };
            let delay = unix_time().checked_sub(Duration::from_millis(job.parse()?));
            delays.push(delay.context("a job came early")?);
            client.ok(["ZREM", "jobs", &job])?;
            delivered.fetch_add(1, Ordering::Relaxed);
        }
        Ok(delays)
    };
    let cpu_until = |moment: Duration| -> Result<f64> {
        let before = process::cpu_time(running.server.pid())?;
        let span = moment.saturating_sub(unix_time()).max(Duration::from_millis(1));
        sleep(span);
        Ok(100.0 * (process::cpu_time(running.server.pid())? - before).div_duration_f64(span))
    };
    let watch = || Ok([cpu_until(first - idle)?, cpu_until(first)?, cpu_until(first + busy)?]);
    let (delays, [_, idle_cpu, busy_cpu]) = with_clients(running, workers, work, watch)?;

    let mut delays = delays.concat();
    ensure!(delays.len() == due.len(), "{} of {} jobs were delivered", delays.len(), due.len());
    delays.sort();
    for (metric, value) in [
        (
            Metric::lower("p99 lateness", "ms").at_most(5.0),
            milliseconds(delays[delays.len() * 99 / 100]),
        ),
        (Metric::lower("CPU with no job due", "%").at_most(0.5), idle_cpu),
        (Metric::lower("CPU at 1,000 jobs a second", "%").times(1.0), busy_cpu),
    ] {
        case.record(&running.name, metric, value);
    }
    case.agree_on(running, &["ZCARD", "jobs"])
}

fn stampede(case: &mut Case<'_>, running: &mut Running) -> Result<()> {
    let (reads, is_ours) = (AtomicUsize::new(0), running.name == OURS);
    let fetch = || {
        reads.fetch_add(1, Ordering::Relaxed);
        sleep(FETCH);
        VALUE
    };
    let get = |_, client: &mut Client| {
        let value =
            if is_ours { get_by_lease(client, fetch)? } else { get_by_lock(client, fetch)? };
        ensure!(value == VALUE, "a client got {value}");
        Ok(Instant::now())
    };
    let (ends, start) = with_clients(running, case.scaled(CLIENTS), get, || Ok(Instant::now()))?;
    let took = ends.into_iter().max().unwrap_or(start).saturating_duration_since(start);
    let calls = running.client.info("total_commands_processed")?.parse::<f64>()?;
    for (metric, value) in [
        (Metric::lower("backing store", "reads").at_most(1.0), reads.into_inner() as f64),
        (Metric::lower("until all have the value", "ms"), milliseconds(took)),
        (
            Metric::lower("sent by each client", "commands").times(1.0),
            calls / case.scaled(CLIENTS) as f64,
        ),
    ] {
        case.record(&running.name, metric, value);
    }
    case.agree_on(running, &["GET", "page"])
}

fn get_by_lease(client: &mut Client, fetch: impl Fn() -> &'static str) -> Result<String> {
    let reply = client.ok(["GETLEASE", "page", "30000", "WAIT", "30000"])?;
    let [verdict, detail] = reply.items() else { return Err(anyhow!("GETLEASE gave {reply}")) };
    if verdict.text()? == "hit" {
        return detail.text();
    }
    let value = fetch();
    client.ok(["SETLEASE", "page", &detail.text()?, value]).map(|_| value.into())
}

fn get_by_lock(client: &mut Client, fetch: impl Fn() -> &'static str) -> Result<String> {
    loop {
        if let found @ Value::Bulk(_) = client.ok(["GET", "page"])? {
            return found.text();
        }
        if client.ok(["SET", "page:lock", "1", "NX", "PX", "30000"])? != Value::Nil {
            let value = fetch();
            return client.ok(["SET", "page", value]).map(|_| value.into());
        }
        sleep(RETRY);
    }
}

/// The peers have no such command.
fn prefixes(case: &mut Case<'_>) -> Result<()> {
    let keys = case.scaled(10_000_000);
    for contender in case.contenders.iter().filter(|contender| contender.name == OURS) {
        let mut running = contender.start(Cores::All, &[])?;
        load_strings(&mut running.client, 0..keys, VALUE)?;
        let mut asker = running.server.connect()?;
        let (worst, took) = timed(|| {
            asker.send(["MEMORY", "PREFIXES"])?;
            worst_wait(&mut running.client, &["PING"], |_| asker.is_readable().unwrap_or(true))
        })?;
        let rows = asker.read()?.to_string();
        ensure!(rows.contains(&format!("\"key:*\", \"keys\", {keys},")), "it gave {rows}");
        case.record(OURS, Metric::lower("time for 10M keys", "s"), took.as_secs_f64());
        case.record(
            OURS,
            Metric::lower("worst wait meanwhile", "ms").at_most(10.0),
            milliseconds(worst),
        );
    }
    Ok(())
}
