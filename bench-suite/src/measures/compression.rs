//! Compressed values: memory on real data, and what that costs readers and the processor.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use redkite_harness::Value;

use crate::case::{Case, Cases, Running};
use crate::corpus::{self, Corpus};
use crate::footprint::Noise;
use crate::load::{Pipeline, load, milliseconds, scatter, stream, timed};
use crate::process::{self, Cores};
use crate::report::Metric;
use crate::traces::zipf;

/// How long after the last write the memory is measured.
const IDLE: Duration = Duration::from_secs(45);

pub fn cases(cases: &mut Cases) {
    cases.add("json-records", |case| idle_values(case, &corpus::records()?, 2.5));
    cases.add("json-pages", |case| idle_values(case, &corpus::pages()?, 4.0));
    cases.add("html", |case| idle_values(case, &corpus::html()?, 4.0));
    cases.add("random", random_values);
    cases.add("skewed-cache", skewed_cache);
}

fn set(out: &mut Pipeline, key: &str, value: &[u8]) {
    out.push_bytes(&[b"SET", key.as_bytes(), value, b"EX", b"86400"]);
}

/// The servers idle side by side, and are asked in turn, so that all meet the same noise.
fn idle_values(case: &mut Case<'_>, corpus: &Corpus, target: f64) -> Result<()> {
    let corpus = &corpus[..case.scaled(corpus.len())];
    let length = corpus.iter().map(|(_, value)| value.len()).sum::<usize>() / corpus.len();
    eprintln!("    {} values of {length} bytes on average", corpus.len());
    let (mut servers, mut empty) = (case.start_all(Cores::All, &[])?, Vec::new());
    for running in &mut servers {
        empty.push(process::resident(running.server.pid())?);
        load(&mut running.client, 0..corpus.len(), |out, n| {
            set(out, &corpus[n].0, corpus[n].1.as_bytes())
        })?;
    }
    let (mut waits, started) = (vec![Vec::new(); servers.len()], Instant::now());
    while started.elapsed() < case.shortened(IDLE) {
        for (running, waits) in servers.iter_mut().zip(&mut waits) {
            waits.push(timed(|| running.client.ok(["PING"]))?.1);
        }
        thread::sleep(Duration::from_millis(1));
    }
    for ((running, mut waits), empty) in servers.iter_mut().zip(waits).zip(empty) {
        let each = (process::resident(running.server.pid())? - empty) / corpus.len() as f64;
        case.record(&running.name, Metric::lower("memory", "bytes a key").times(target), each);
        waits.sort();
        let wait = milliseconds(waits[waits.len() * 999 / 1000]);
        case.record(&running.name, Metric::lower("p99.9 wait meanwhile", "ms").detail(), wait);

        let cold = read(running, corpus, |n| n)?;
        case.record(&running.name, Metric::lower("GET of an idle key", "us").detail(), cold);
        let hot = read(running, corpus, |n| n % 100)?;
        case.record(&running.name, Metric::lower("GET of a hot key", "us").detail(), hot);
    }
    Ok(())
}

/// Reads and checks the values that `pick` chooses, and returns the server's CPU time for each.
fn read(
    running: &mut Running,
    corpus: &[(String, String)],
    pick: fn(usize) -> usize,
) -> Result<f64> {
    let (before, mut checked) = (process::cpu_time(running.server.pid())?, 0);
    let get =
        |out: &mut Pipeline, n| out.push(format_args!("GET {}", corpus[pick(n) % corpus.len()].0));
    stream(&mut running.client, 0..corpus.len(), get, |reply| {
        let (key, value) = &corpus[pick(checked) % corpus.len()];
        checked += 1;
        ensure!(reply.bytes()? == value.as_bytes(), "{key} has changed");
        Ok(())
    })?;
    Ok((process::cpu_time(running.server.pid())? - before).as_secs_f64() * 1e6
        / corpus.len() as f64)
}

fn random_values(case: &mut Case<'_>) -> Result<()> {
    let (keys, idle) = (case.scaled(190_000), case.shortened(IDLE));
    let (mut servers, mut before) = (case.start_all(Cores::All, &[])?, Vec::new());
    for running in &mut servers {
        let (pid, mut noise) = (running.server.pid(), Noise::new());
        let empty = process::resident(pid)?;
        load(&mut running.client, 0..keys, |out, n| {
            set(out, &format!("blob:{n}"), &noise.about(860))
        })?;
        before.push((empty, process::cpu_time(pid)?));
    }
    thread::sleep(idle);
    for (running, (empty, cpu)) in servers.iter().zip(before) {
        let pid = running.server.pid();
        let each = (process::resident(pid)? - empty) / keys as f64;
        case.record(&running.name, Metric::lower("memory", "bytes a key").times(1.0), each);
        let share = 100.0 * (process::cpu_time(pid)? - cpu).as_secs_f64() / idle.as_secs_f64();
        case.record(&running.name, Metric::lower("CPU while idle", "%").at_most(1.0), share);
    }
    Ok(())
}

/// A read-through cache under a Zipf trace, with room for about a quarter of the plain values.
fn skewed_cache(case: &mut Case<'_>) -> Result<()> {
    const BATCH: usize = 100;
    let corpus = corpus::records()?;
    let (keys, requests) = (case.scaled(corpus.len()), case.scaled(1_500_000));
    let bytes: usize = corpus[..keys].iter().map(|(_, value)| value.len()).sum();
    let limit = (bytes / 4 + (2 << 20)).to_string();
    let settings = ["--maxmemory", &limit, "--maxmemory-policy", "allkeys-lru"];
    case.each_fresh(Cores::All, &settings, 1, |case, running| {
        let (mut rank, mut misses) = (zipf(keys), 0);
        let (mut reads, mut fills) = (Pipeline::default(), Pipeline::default());
        let (empty, cpu) =
            (process::resident(running.server.pid())?, process::cpu_time(running.server.pid())?);
        for batch in 0..requests / BATCH {
            let wanted: Vec<_> = (0..BATCH).map(|_| &corpus[scatter(rank()) % keys]).collect();
            wanted.iter().for_each(|(key, _)| reads.push(format_args!("GET {key}")));
            for ((key, value), reply) in wanted.iter().zip(reads.exchange(&mut running.client)?) {
                if reply == Value::Nil {
                    set(&mut fills, key, value.as_bytes());
                    misses += usize::from(batch >= requests / BATCH / 2);
                } else {
                    ensure!(reply.bytes()? == value.as_bytes(), "{key} has changed");
                }
            }
            fills.exchange(&mut running.client)?;
        }
        let (name, pid) = (&running.name, running.server.pid());
        let share = 100.0 * misses as f64 / (requests / 2) as f64;
        case.record(name, Metric::lower("misses once warm", "%").times(1.5), share);
        let each = (process::cpu_time(pid)? - cpu).as_secs_f64() * 1e6 / requests as f64;
        case.record(name, Metric::lower("CPU a request", "us").detail(), each);
        case.record(
            name,
            Metric::lower("resident", "MB").detail(),
            (process::resident(pid)? - empty) / 1e6,
        );
        Ok(())
    })
}
