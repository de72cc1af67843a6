//! Time series beside RedisTimeSeries: appending, aggregating, and the bytes of real readings.

use anyhow::{Context, Result, ensure};
use redkite_harness::Client;

use crate::case::{Case, Cases, Running};
use crate::load::load;
use crate::process::{self, Cores};
use crate::report::Metric;
use crate::vega;

const START: usize = 1_700_000_000_000;
const SERIES: usize = 1000;

pub fn cases(cases: &mut Cases) {
    cases.add("add", add);
    cases.add("range", range);
    cases.add("memory", memory);
}

fn start(case: &Case<'_>) -> Result<Vec<Running>> {
    case.start_with_module("timeseries", Cores::Server, &[])
}

/// Seattle's hourly pressure, temperature and wind, each for a year.
fn readings() -> Result<Vec<String>> {
    let table = vega::read("seattle-weather-hourly-normals.csv")?;
    let column =
        |at| table.lines().skip(1).map(move |row| Some(row.split(',').nth(at)?.to_owned()));
    (1..=3).flat_map(column).collect::<Option<_>>().context("a row of readings is short")
}

/// The server's CPU time for `work`, in seconds.
fn cpu_of(running: &mut Running, work: impl FnOnce(&mut Client) -> Result<()>) -> Result<f64> {
    let before = process::cpu_time(running.server.pid())?;
    work(&mut running.client)?;
    Ok(process::cpu_time(running.server.pid())?.saturating_sub(before).as_secs_f64())
}

fn add(case: &mut Case<'_>) -> Result<()> {
    let (values, samples) = (readings()?, case.scaled(1_000_000));
    let sample = |n: usize| {
        let (series, turn) = (n % SERIES, n / SERIES);
        format!(
            "s:{series} {} {}",
            START + turn * 10_000,
            values[(series * 17 + turn) % values.len()]
        )
    };
    case.alternate(&mut start(case)?, 3, |case, running| {
        for (name, batch) in [("TS.ADD", 1), ("TS.MADD", 20)] {
            running.client.ok(["FLUSHALL"])?;
            load(&mut running.client, 0..SERIES, |out, n| {
                out.push(format_args!("TS.CREATE s:{n} LABELS n {n}"))
            })?;
            let cpu = cpu_of(running, |client| {
                load(client, 0..samples / batch, |out, n| {
                    let samples: Vec<_> = (n * batch..(n + 1) * batch).map(sample).collect();
                    out.push(format_args!("{name} {}", samples.join(" ")));
                })
            })?;
            let metric = Metric::lower(format!("{name} CPU a sample"), "us").times(1.5);
            case.record(&running.name, metric, cpu * 1e6 / samples as f64);
            case.agree_on(running, &["TS.RANGE", "s:7", "-", "+"])?;
        }
        Ok(())
    })
}

/// Gives `key` a sample for each of `count` steps of about ten seconds.
fn fill(client: &mut Client, key: &str, values: &[String], count: usize) -> Result<()> {
    client.ok(["TS.CREATE", key])?;
    load(client, 0..count, |out, n| {
        let lateness = if n % 10 == 0 { n % 7 } else { 0 };
        out.push(format_args!(
            "TS.ADD {key} {} {}",
            START + n * 10_000 + lateness,
            values[n % values.len()]
        ));
    })
}

fn range(case: &mut Case<'_>) -> Result<()> {
    let (values, mut servers) = (readings()?, start(case)?);
    for running in &mut servers {
        fill(&mut running.client, "s", &values, case.scaled(1_000_000))?;
    }
    case.alternate(&mut servers, 3, |case, running| {
        for aggregator in ["avg", "max"] {
            let query = ["TS.RANGE", "s", "-", "+", "AGGREGATION", aggregator, "3600000"];
            case.agree_on(running, &query)?;
            let cpu =
                cpu_of(running, |client| (0..20).try_for_each(|_| client.ok(query).map(drop)))?;
            let metric =
                Metric::lower(format!("hourly {aggregator} of 1M samples"), "ms").times(2.0);
            case.record(&running.name, metric, cpu * 1e3 / 20.0);
        }
        Ok(())
    })
}

fn memory(case: &mut Case<'_>) -> Result<()> {
    let values = readings()?;
    for (name, keys, samples) in [("long series", 40, values.len()), ("series of 100", 5000, 100)] {
        for mut running in start(case)? {
            let (client, keys) = (&mut running.client, case.scaled(keys));
            let used =
                |client: &mut Client| anyhow::Ok(client.info("used_memory")?.parse::<f64>()?);
            let before = used(client)?;
            for key in 0..keys {
                fill(client, &format!("s:{key}"), &values[key..], samples)?;
            }
            // A new connection, so that the loader's buffers are not counted.
            *client = running.server.connect()?;
            ensure!(client.ok(["DBSIZE"])?.integer()? == keys as i64, "a series is missing");
            let bytes = (used(client)? - before) / (keys * samples) as f64;
            case.record(
                &running.name,
                Metric::lower(format!("a sample, {name}"), "bytes").times(1.0),
                bytes,
            );
        }
    }
    Ok(())
}
