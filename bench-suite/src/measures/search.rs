//! Search over WordNet's 117,000 glosses, from Debian's `wordnet-base`, and over Fashion-MNIST.
//! Redis takes part if it has its module.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use redkite_harness::{Client, Value, wait_until};

use crate::case::{Case, Cases, Running};
use crate::fashion::{self, Data, Point};
use crate::load::{Pipeline, load, milliseconds, scatter, stream, timed};
use crate::process::{Cores, cpu_time, resident};
use crate::report::Metric;
use crate::workload::{SET, Workload};

const CREATE_WORDS: &str =
    "FT.CREATE words PREFIX 1 word: SCHEMA gloss TEXT class TAG place NUMERIC SORTABLE";

pub fn cases(cases: &mut Cases) {
    cases.add("wordnet", |case| each(case, wordnet));
    cases.add("fashion-mnist", |case| each(case, fashion_mnist));
    cases.add("uncovered-set", |case| each(case, uncovered_set));
}

fn each(case: &mut Case<'_>, body: fn(&mut Case<'_>, &mut Running) -> Result<()>) -> Result<()> {
    case.start_with_module("search", Cores::All, &[])?.iter_mut().try_for_each(|it| body(case, it))
}

/// The server's CPU seconds for `work`.
fn cpu(running: &mut Running, work: impl FnOnce(&mut Client) -> Result<()>) -> Result<f64> {
    let before = cpu_time(running.server.pid())?;
    work(&mut running.client)?;
    Ok((cpu_time(running.server.pid())? - before).as_secs_f64())
}

fn is_indexing(client: &mut Client, index: &str) -> Result<bool> {
    let info = client.ok(["FT.INFO", index])?;
    let flag = info.items().chunks(2).find(|pair| pair[0].text().is_ok_and(|it| it == "indexing"));
    Ok(flag.context("FT.INFO does not say `indexing`")?[1].integer()? == 1)
}

/// The 99th percentile of the waits for a GET every millisecond, until `is_done`.
fn get_p99(client: &mut Client, mut is_done: impl FnMut(usize) -> Result<bool>) -> Result<f64> {
    let mut waits = Vec::new();
    while waits.is_empty() || !is_done(waits.len())? {
        waits.push(timed(|| client.ok(["GET", "absent"]))?.1);
        std::thread::sleep(Duration::from_millis(1));
    }
    waits.sort_unstable();
    Ok(milliseconds(waits[waits.len() * 99 / 100]))
}

/// Builds an index of the keys that are there, and records what that costs.
fn build(case: &mut Case<'_>, running: &mut Running, create: &str) -> Result<()> {
    let (before, mut p99) = (resident(running.server.pid())?, 0.0);
    let (mut watcher, name) =
        (running.server.connect()?, create.split(' ').nth(1).unwrap_or_default());
    let seconds = cpu(running, |client| {
        client.ok(create.split(' '))?;
        p99 = get_p99(client, |gets| Ok(gets % 20 == 0 && !is_indexing(&mut watcher, name)?))?;
        Ok(())
    })?;
    let megabytes = (resident(running.server.pid())? - before) / 1e6;
    case.record(&running.name, Metric::lower("building, CPU", "s").times(1.0), seconds);
    case.record(&running.name, Metric::lower("the index", "MB").times(1.0), megabytes);
    case.record(&running.name, Metric::lower("GET p99 while building", "ms").at_most(2.0), p99);
    Ok(())
}

/// Each gloss, with the number of its lexical class.
fn glosses() -> Result<Vec<(String, String)>> {
    let mut glosses = Vec::new();
    for part in ["noun", "verb", "adj", "adv"] {
        let text = fs::read_to_string(format!("/usr/share/wordnet/data.{part}"));
        let text = text.context("this measure needs Debian's wordnet-base")?;
        let entries = text.lines().filter_map(|line| line.split_once(" | "));
        glosses.extend(
            entries.map(|(head, gloss)| (gloss.trim().into(), format!("c{}", &head[9..11]))),
        );
    }
    Ok(glosses)
}

fn wordnet(case: &mut Case<'_>, running: &mut Running) -> Result<()> {
    let mut glosses = glosses()?;
    glosses.truncate(case.scaled(glosses.len()));
    load(&mut running.client, 0..glosses.len(), |out, n| {
        let (key, place, (gloss, class)) = (format!("word:{n}"), n.to_string(), &glosses[n]);
        out.push_bytes(
            &["HSET", &key, "gloss", gloss, "class", class, "place", &place].map(str::as_bytes),
        );
    })?;
    build(case, running, CREATE_WORDS)?;

    // Words are drawn from the text, so common ones are asked for more often.
    let is_plain =
        |word: &&str| word.len() > 5 && word.bytes().all(|byte| byte.is_ascii_lowercase());
    let words = glosses.iter().flat_map(|(gloss, _)| gloss.split(' ')).collect::<Vec<_>>();
    let pairs = Vec::from_iter(words.windows(2).filter(|pair| pair.iter().all(is_plain)));
    let pair = |n| pairs[scatter(n) % pairs.len()];
    let (class, place) =
        (|n| &glosses[scatter(n) % glosses.len()].1, |n| scatter(n) % glosses.len());
    let kinds: [(&str, &dyn Fn(usize) -> String); 6] = [
        ("a word", &|n| pair(n)[0].into()),
        ("two words", &|n| pair(n).join(" ")),
        ("a phrase", &|n| format!("\"{}\"", pair(n).join(" "))),
        ("a prefix", &|n| format!("{}*", &pair(n)[0][..5])),
        ("a tag", &|n| format!("@class:{{{}}}", class(n))),
        ("a range", &|n| format!("@place:[{} {}]", place(n), place(n) + 1000)),
    ];
    for (kind, query) in kinds {
        let (queries, mut matches) = (case.scaled(5000), 0);
        let seconds = cpu(running, |client| {
            let ask = |out: &mut crate::load::Pipeline, n| {
                out.push_bytes(
                    &["FT.SEARCH", "words", &query(n), "SCORER", "BM25STD"].map(str::as_bytes),
                );
            };
            stream(client, 0..queries, ask, |reply| total(&reply).map(|found| matches += found))
        })?;
        case.agree(&running.name, kind, matches)?;
        let metric = Metric::lower(format!("{kind}, CPU"), "us").times(1.5);
        case.record(&running.name, metric, seconds * 1e6 / queries as f64);
    }
    beside_heavy_queries(case, running)
}

fn total(reply: &Value) -> Result<i64> {
    reply.items().first().with_context(|| format!("a query gave {reply}"))?.integer()
}

fn beside_heavy_queries(case: &mut Case<'_>, running: &mut Running) -> Result<()> {
    let heavy =
        "FT.AGGREGATE words * LOAD 1 @gloss APPLY strlen(@gloss) AS n GROUPBY 1 @n REDUCE COUNT 0";
    let (mut asker, is_done, gets) =
        (running.server.connect()?, AtomicBool::new(false), case.scaled(2000));
    let p99 = std::thread::scope(|scope| {
        let asking = scope.spawn(|| -> Result<()> {
            while !is_done.load(Relaxed) {
                ensure!(total(&asker.ok(heavy.split(' '))?)? > 0, "the aggregation is empty");
            }
            Ok(())
        });
        let p99 = get_p99(&mut running.client, |done| Ok(done >= gets));
        is_done.store(true, Relaxed);
        asking.join().expect("the thread does not panic").and(p99)
    })?;
    case.record(
        &running.name,
        Metric::lower("GET p99 beside heavy queries", "ms").at_most(2.0),
        p99,
    );
    Ok(())
}

fn uncovered_set(case: &mut Case<'_>, running: &mut Running) -> Result<()> {
    let (keys, requests) = (case.scaled(100_000), case.scaled(1_280_000));
    let workload = Workload { keys, requests, ..Workload::new(SET) };
    for _ in 0..case.rounds(3) {
        let without = workload.run(running, Cores::Client)?.cpu;
        running.client.ok(CREATE_WORDS.replace("SCHEMA", "SKIPINITIALSCAN SCHEMA").split(' '))?;
        let with = workload.run(running, Cores::Client)?.cpu;
        running.client.ok(["FT.DROPINDEX", "words"])?;
        let metric = Metric::lower("SET with an index of other keys, over none", "x").at_most(1.05);
        case.record(&running.name, metric, with / without);
    }
    Ok(())
}

const CREATE_IMAGES: &str = "FT.CREATE images PREFIX 1 image: SCHEMA lot NUMERIC \
    pixels VECTOR HNSW 6 TYPE FLOAT32 DIM 784 DISTANCE_METRIC COSINE";

fn fashion_mnist(case: &mut Case<'_>, running: &mut Running) -> Result<()> {
    let data = Data::load(case)?;
    load(&mut running.client, 0..data.images.len(), |out, n| {
        let (key, lot) = (format!("image:{n}"), (n % 100).to_string());
        let pixels = fashion::blob(&data.images[n]);
        out.push_bytes(&[b"HSET", key.as_bytes(), b"lot", lot.as_bytes(), b"pixels", &pixels]);
    })?;
    build(case, running, CREATE_IMAGES)?;

    let curve = [10, 16, 32, 64, 128, 256].map(|ef| nearest(running, &data, 0, ef));
    let curve = curve.into_iter().collect::<Result<Vec<_>>>()?;
    for recall in [0.95, 0.99] {
        let metric = Metric::higher(format!("at recall {recall}, a core"), "queries/s").times(1.5);
        case.record(&running.name, metric, fashion::speed_at(&curve, recall).unwrap_or(0.0));
    }
    for share in [1, 2] {
        let (point, passing) = (nearest(running, &data, share, 10)?, fashion::SHARES[share]);
        let metric = Metric::lower(format!("missed when {passing}% pass"), "%").at_most(5.0);
        case.record(&running.name, metric, 100.0 * (1.0 - point.recall));
        let metric = Metric::higher(format!("when {passing}% pass, a core"), "queries/s").detail();
        case.record(&running.name, metric, point.speed);
    }

    running.client.ok(["SAVE"])?;
    running.server.kill()?;
    let (client, restarting) = timed(|| {
        running.server.restart()?;
        let mut client = running.server.connect()?;
        let is_whole = || Ok(!is_indexing(&mut client, "images").unwrap_or(true));
        wait_until("the index is whole", Duration::from_secs(600), is_whole).map(|()| client)
    })?;
    running.client = client;
    ensure!(nearest(running, &data, 0, 64)?.recall >= curve[3].recall - 0.01, "recall has fallen");
    case.record(&running.name, Metric::lower("restart", "s").times(5.0), restarting.as_secs_f64());
    Ok(())
}

/// Asks every query, among the images of `SHARES[share]`.
fn nearest(running: &mut Running, data: &Data, share: usize, ef: usize) -> Result<Point> {
    let filter =
        if share == 0 { "*".into() } else { format!("@lot:[0 ({}]", fashion::SHARES[share]) };
    let query = format!("{filter}=>[KNN {} @pixels $q EF_RUNTIME {ef}]", fashion::COUNT);
    let words = ["FT.SEARCH", "images", &query, "NOCONTENT", "DIALECT", "2", "PARAMS", "2", "q"];
    let ask = |out: &mut Pipeline, n: usize| {
        out.push_bytes(
            &[&words.map(str::as_bytes)[..], &[&fashion::blob(&data.queries[n])]].concat(),
        );
    };
    let mut found = Vec::new();
    let seconds = cpu(running, |client| {
        stream(client, 0..data.queries.len(), ask, |reply| {
            let image = |key: &Value| Ok(key.text()?.trim_start_matches("image:").parse()?);
            total(&reply)?;
            found.push(reply.items()[1..].iter().map(image).collect::<Result<_>>()?);
            Ok(())
        })
    })?;
    Ok(data.point(&found, share, seconds))
}
