//! JSON on real documents. Redis takes part if it has its module.
//!
//! Redis shares equal strings between documents, so no document is stored twice.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use redkite_harness::wait_until;
use redkite_json::{Document, Path};

use crate::case::{Case, Cases, Running};
use crate::load::{Pipeline, load, scatter};
use crate::process::{self, Cores};
use crate::report::Metric;
use crate::vega;

/// Documents, with the paths of a string and of an integer that each has.
struct Corpus {
    documents: Vec<String>,
    string: &'static str,
    integer: &'static str,
}

pub fn cases(cases: &mut Cases) {
    cases.add("400-bytes", |case| {
        let documents = records("movies.json", "$[*]")?;
        measure(case, Corpus { documents, string: "$.Title", integer: "$['Production Budget']" })
    });
    cases.add("1400-bytes", |case| {
        let pair = |two: &[String]| format!(r#"{{"features":[{}]}}"#, two.join(","));
        let features = records("earthquakes.json", "$.features[*]")?;
        measure(case, earthquakes(features.chunks(2).map(pair).collect()))
    });
    cases.add("1-megabyte", |case| {
        measure(case, earthquakes(vec![vega::read("earthquakes.json")?]))
    });
    cases.add("one-edit", one_edit);
}

/// The text of each value at `path` in a data set.
fn records(file: &str, path: &str) -> Result<Vec<String>> {
    let document = Document::parse(vega::read(file)?.as_bytes())?;
    Ok(Path::parse(path)?.select(document.root())?.iter().map(ToString::to_string).collect())
}

fn earthquakes(documents: Vec<String>) -> Corpus {
    let (string, integer) = ("$.features[0].properties.place", "$.features[0].properties.sig");
    Corpus { documents, string, integer }
}

/// The main thread's CPU time for each of `count` commands, in microseconds.
fn cost(
    running: &mut Running,
    count: usize,
    push: impl FnMut(&mut Pipeline, usize),
) -> Result<f64> {
    let pid = running.server.pid();
    let before = process::thread_cpu_time(pid, pid)?;
    load(&mut running.client, 0..count, push)?;
    Ok((process::thread_cpu_time(pid, pid)? - before).as_secs_f64() * 1e6 / count as f64)
}

fn measure(case: &mut Case<'_>, corpus: Corpus) -> Result<()> {
    let Corpus { documents, string, integer } = corpus;
    let keys: Vec<_> = (0..documents.len()).map(|n| format!("document:{n}")).collect();
    let set = |out: &mut Pipeline, n: usize| {
        out.push_bytes(&[b"JSON.SET", keys[n].as_bytes(), b"$", documents[n].as_bytes()]);
    };
    let mut servers = case.start_with_module("ReJSON", Cores::Server, &["--io-threads", "1"])?;
    for running in &mut servers {
        // What the first command allocates once, and the loader's buffers, are left out.
        running.client.ok(["JSON.SET", "first", "$", "1"])?;
        let before: f64 = running.client.info("used_memory")?.parse()?;
        load(&mut running.server.connect()?, 0..keys.len(), set)?;
        thread::sleep(Duration::from_millis(300));
        let used = running.client.info("used_memory")?.parse::<f64>()? - before;
        let metric = Metric::lower("memory per document", "B").times(3.0);
        case.record(&running.name, metric, used / keys.len() as f64);
    }

    let (wholes, parts) = (case.scaled(40_000_000 / documents[0].len()), case.scaled(100_000));
    let pick = |n| scatter(n) % keys.len();
    case.alternate(&mut servers, 3, |case, running| {
        let mut record = |name: &str, running: &Running, cost| {
            case.record(&running.name, Metric::lower(format!("{name} CPU"), "us").times(2.0), cost);
        };
        let cpu = cost(running, wholes, |out, n| set(out, pick(n)))?;
        record("SET whole", running, cpu);
        for (name, count, words) in [
            ("GET whole", wholes, &["JSON.GET"][..]),
            ("GET path", parts, &["JSON.GET", string]),
            ("SET path", parts, &["JSON.SET", string, r#""a new value""#]),
            ("NUMINCRBY", parts, &["JSON.NUMINCRBY", integer, "1"]),
        ] {
            let mut words: Vec<_> = words.iter().map(|word| word.as_bytes()).collect();
            words.insert(1, b"");
            let cpu = cost(running, count, |out, n| {
                words[1] = keys[pick(n)].as_bytes();
                out.push_bytes(&words);
            })?;
            record(name, running, cpu);
        }
        Ok(())
    })?;
    for running in &mut servers {
        case.agree_on(running, &["JSON.GET", &keys[0], string])?;
        case.agree_on(running, &["JSON.GET", &keys[0], integer])?;
    }
    Ok(())
}

/// The same edits in 2,000 and in 200,000 rows of flights, which are 100 KB and 10 MB.
fn one_edit(case: &mut Case<'_>) -> Result<()> {
    let rows = records("flights-200k.json", "$[*]")?;
    let mut servers = case.start_with_module("ReJSON", Cores::Server, &["--io-threads", "1"])?;
    case.alternate(&mut servers, 3, |case, running| {
        for (size, len) in [("100 KB", rows.len() / 100), ("10 MB", rows.len())] {
            running.client.ok(["JSON.SET", "d", "$", &format!("[{}]", rows[..len].join(","))])?;
            let edit = |out: &mut Pipeline, n| {
                out.push(format_args!("JSON.NUMINCRBY d $[{}].delay 1", scatter(n) % len));
            };
            let cpu = cost(running, case.scaled(50_000), edit)?;
            case.record(&running.name, Metric::lower(format!("{size}: CPU"), "us"), cpu);
            // These are the edits that find their pages shared, so they are few.
            running.client.ok(["BGSAVE"])?;
            let cpu = cost(running, 200, edit)?;
            case.record(&running.name, Metric::lower(format!("{size} in a save: CPU"), "us"), cpu);
            wait_until("the save ends", Duration::from_secs(60), || {
                Ok(running.client.info("rdb_bgsave_in_progress")? == "0")
            })?;
        }
        case.agree_on(running, &["JSON.GET", "d", "$[:500].delay"])
    })
}
