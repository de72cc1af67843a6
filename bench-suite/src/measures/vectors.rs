//! The ten nearest neighbours by cosine in Fashion-MNIST, with M 16 and a build EF of 200.
//!
//! Speed is queries for each second of CPU time, which for a server includes its sockets. Recall is
//! judged against an exact search of the images. The speed at a recall is interpolated.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use redkite_harness::{Value, cache_dir, output, wait_until, workspace_root};
use serde::Deserialize;

use crate::case::{Case, Cases, Running};
use crate::fashion::{COUNT, Data, FOLDER, Point, SHARES, blob, speed_at};
use crate::load::{load, stream, timed};
use crate::process::{self, Cores};
use crate::report::{Metric, OURS, RECALL_AT, SPEED_AT};

const EFS: [usize; 8] = [10, 14, 20, 30, 50, 80, 130, 220];

pub fn cases(cases: &mut Cases) {
    // Eight bits cannot reach a recall of 0.99.
    cases.add("q8", |case| servers(case, "Q8", &[0.95]));
    cases.add("f32", |case| servers(case, "NOQUANT", &[0.95, 0.99]));
    cases.add("libraries", libraries);
}

/// Adds the images, and returns the CPU seconds that it took.
fn build(running: &mut Running, data: &Data, quantization: &str) -> Result<f64> {
    let before = process::cpu_time(running.server.pid())?;
    load(&mut running.client, 0..data.images.len(), |out, n| {
        let (name, attributes) = (n.to_string(), format!(r#"{{"lot":{}}}"#, n % 100));
        let options = [&name, quantization, "SETATTR", &attributes].map(str::as_bytes);
        out.push_bytes(&[[b"VADD", &b"v"[..], b"FP32", &blob(&data.images[n])], options].concat());
    })?;
    Ok((process::cpu_time(running.server.pid())? - before).as_secs_f64())
}

/// Runs every query. NOTHREAD is Redis's cheapest way.
fn search(running: &mut Running, data: &Data, ef: usize, share: usize) -> Result<Point> {
    let (ef, filter) = (ef.to_string(), format!(".lot < {}", SHARES[share]));
    let options = ["NOTHREAD", "EF", &ef, "FILTER", &filter].map(str::as_bytes);
    let options = &options[..if share == 0 { 3 } else { 5 }];
    let (before, mut found) = (process::cpu_time(running.server.pid())?, Vec::new());
    stream(
        &mut running.client,
        0..data.queries.len(),
        |out, n| {
            out.push_bytes(
                &[&[b"VSIM", &b"v"[..], b"FP32", &blob(&data.queries[n])], options].concat(),
            )
        },
        |reply| {
            let number = |name: &Value| Ok(name.text()?.parse()?);
            found.push(reply.items().iter().map(number).collect::<Result<_>>()?);
            Ok(())
        },
    )?;
    let seconds = (process::cpu_time(running.server.pid())? - before).as_secs_f64();
    Ok(data.point(&found, share, seconds))
}

fn sweep(running: &mut Running, data: &Data) -> Result<Vec<Point>> {
    EFS.iter().map(|&ef| search(running, data, ef, 0)).collect()
}

fn record_curve(case: &mut Case<'_>, name: &str, curve: &[Point], recalls: &[f64]) {
    for &recall in recalls {
        if let Some(speed) = speed_at(curve, recall) {
            case.record(
                name,
                Metric::higher(format!("at recall {recall}"), "/s").times(1.5),
                speed,
            );
        }
    }
    for (ef, point) in EFS.iter().zip(curve) {
        case.record(name, Metric::higher(format!("{RECALL_AT}{ef}"), "").detail(), point.recall);
        case.record(name, Metric::higher(format!("{SPEED_AT}{ef}"), "/s").detail(), point.speed);
    }
}

fn servers(case: &mut Case<'_>, quantization: &str, recalls: &[f64]) -> Result<()> {
    let data = Data::load(case)?;
    let mut servers = case.start_with_module("vectorset", Cores::Server, &[])?;
    for running in &mut servers {
        let (name, empty) = (running.name.clone(), process::resident(running.server.pid())?);
        let seconds = build(running, &data, quantization)?;
        let bytes = (process::resident(running.server.pid())? - empty) / data.images.len() as f64;
        case.record(&name, Metric::lower("build CPU", "s").times(1.0), seconds);
        case.record(&name, Metric::lower("memory per vector", "B").times(1.0), bytes);
    }
    case.alternate(&mut servers, 1, |case, running| {
        let curve = sweep(running, &data)?;
        record_curve(case, &running.name, &curve, recalls);
        for share in [1, 2] {
            let Point { recall, speed } = search(running, &data, 100, share)?;
            let filter = format!("filter of {}%", SHARES[share]);
            let missed = Metric::lower(format!("{filter}: missed"), "%").at_most(5.0);
            case.record(&running.name, missed, 100.0 * (1.0 - recall));
            case.record(&running.name, Metric::higher(format!("{filter}: speed"), "/s"), speed);
        }
        Ok(())
    })?;
    for running in &mut servers {
        running.client.ok(["SAVE"])?;
        running.server.kill()?;
        let ((), time) = timed(|| {
            running.server.restart()?;
            running.client = running.server.connect()?;
            wait_until("the set is loaded", Duration::from_secs(120), || {
                Ok(running.client.call(["VCARD", "v"])? == Value::Integer(data.images.len() as i64))
            })
        })?;
        case.record(&running.name, Metric::lower("restart", "s"), time.as_secs_f64());
    }
    Ok(())
}

/// What `libraries/search.py` prints for each library.
#[derive(Deserialize)]
struct Library {
    name: String,
    /// For each EF: the CPU seconds, and the images found for each query.
    runs: Vec<(f64, Vec<Vec<usize>>)>,
}

/// Our server beside hnswlib, usearch and faiss, which run in process and so have no sockets.
fn libraries(case: &mut Case<'_>) -> Result<()> {
    const RECALLS: [f64; 2] = [0.95, 0.99];
    let (folder, venv) =
        (workspace_root()?.join("bench-suite/libraries"), cache_dir()?.join("vector-libraries"));
    let python = || Command::new(venv.join("bin/python"));
    output(Command::new("python3").args(["-m", "venv"]).arg(&venv))?;
    output(
        python()
            .args(["-m", "pip", "install", "--requirement"])
            .arg(folder.join("requirements.txt")),
    )?;

    let data = Data::load(case)?;
    let ours =
        case.contenders.iter().find(|it| it.name == OURS).context("we are not a contender")?;
    let mut running = ours.start(Cores::Server, &[])?;
    build(&mut running, &data, "NOQUANT")?;
    let ours = sweep(&mut running, &data)?;
    record_curve(case, OURS, &ours, &RECALLS);

    let sizes = [data.images.len(), data.queries.len(), COUNT].into_iter().chain(EFS);
    let mut script = python();
    script.arg(folder.join("search.py")).arg(FOLDER).args(sizes.map(|n| n.to_string()));
    let mut curves = Vec::new();
    for line in process::on_cores(Cores::Server, || output(&mut script))?.lines() {
        let Library { name, runs } = serde_json::from_str(line)?;
        let curve: Vec<_> = runs.iter().map(|(time, found)| data.point(found, 0, *time)).collect();
        record_curve(case, &name, &curve, &RECALLS);
        curves.push(curve);
    }
    for recall in RECALLS {
        let best = curves.iter().filter_map(|curve| speed_at(curve, recall)).fold(0.0, f64::max);
        let ours = speed_at(&ours, recall).with_context(|| format!("we never reach {recall}"))?;
        let metric = Metric::lower(format!("best library over us at {recall}"), "x").at_most(1.25);
        case.record(OURS, metric, best / ours);
    }
    Ok(())
}
