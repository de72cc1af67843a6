//! `compat documents`: swaps JSON documents and vector sets with Redis, by file and by DUMP.
//!
//! JSON is left out unless `REDKITE_MODULES` has its module.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use redkite_harness::{Client, Peer, Server, Value, module_settings};
use tempfile::TempDir;

use super::Subject;

const ELEMENTS: usize = 1500;
/// Each set's key, and the options of VADD before and after the vector.
const SETS: [(&str, &[&str], &[&str]); 4] = [
    ("q8", &[], &[]),
    ("f32", &[], &["NOQUANT", "M", "6"]),
    ("bin", &[], &["BIN"]),
    ("reduced", &["REDUCE", "24"], &[]),
];
const DOCUMENTS: [&[&str]; 5] = [
    &[
        r#"{"a":[1,-200,70000],"b":[0.1,2.5],"c":"é\n","d":[null,true,{}],"e":18446744073709551615}"#,
    ],
    &["[[0.1,0.2],[3],\"x\"]", "FPHA", "FP16"],
    &["[0.1,1000.7]", "FPHA", "BF16"],
    &["{\"v\":[0.123456789,-1e20]}", "FPHA", "FP32"],
    &["[[200],[-1],[40000],[3000000000],[-5000000000],[18446744073709551615]]"],
];

pub fn run(subject: &Subject) -> Result<()> {
    let redis = Peer::Redis.server()?;
    let has_json = start(&redis, TempDir::new()?)?.connect()?.has_module("ReJSON")?;
    for (name, from, to) in
        [("Redis to us", &redis, &subject.program), ("us to Redis", &subject.program, &redis)]
    {
        swap(from, to, has_json).context(name)?;
        let json = if has_json { " and JSON documents" } else { "" };
        println!("{name}: vector sets{json} arrive equal by file and by DUMP");
    }
    Ok(())
}

fn start(program: &Path, folder: TempDir) -> Result<Server> {
    let modules = if program == Peer::Redis.server()? { module_settings()? } else { Vec::new() };
    let settings = ["--dbfilename", "dump.rdb"].into_iter().chain(modules.iter().map(|s| &s[..]));
    Server::start_in(folder, program, &settings.collect::<Vec<_>>())
}

fn swap(from: &Path, to: &Path, has_json: bool) -> Result<()> {
    let source = start(from, TempDir::new()?)?;
    let client = &mut source.connect()?;
    let questions = fill(client, has_json)?;
    let expected = ask(client, &questions)?;

    client.ok(["SAVE"])?;
    let folder = TempDir::new()?;
    fs::copy(source.dir().join("dump.rdb"), folder.path().join("dump.rdb"))?;
    let target = start(to, folder)?;
    let loaded = &mut target.connect()?;
    check(loaded, &questions, &expected).context("by file")?;

    for key in client.ok(["KEYS", "*"])?.items() {
        let payload = client.ok([b"DUMP", key.bytes()?])?;
        loaded.ok([b"RESTORE", key.bytes()?, b"0", payload.bytes()?, b"REPLACE"])?;
    }
    check(loaded, &questions, &expected).context("by DUMP")
}

fn words(parts: &[&[&str]]) -> Vec<String> {
    parts.concat().into_iter().map(String::from).collect()
}

/// Writes the data, and returns commands that read all of it.
fn fill(client: &mut Client, has_json: bool) -> Result<Vec<Vec<String>>> {
    let (mut rng, mut writes, mut questions) = (Rng::with_seed(1), Vec::new(), Vec::new());
    for (key, before, after) in SETS {
        for n in 0..ELEMENTS {
            let numbers: Vec<_> = (0..70).map(|_| rng.i32(-99..100).to_string()).collect();
            let numbers: Vec<_> = numbers.iter().map(String::as_str).collect();
            let (name, attributes) = (&format!("e{n}")[..], format!(r#"{{"n":{n}}}"#));
            let start = [&["VADD", key], before, &["VALUES", "70"], &numbers, &[name], after];
            writes.push(words(&[&start.concat(), &["EF", "40", "SETATTR", &attributes]]));
            questions.push(words(&[&["VEMB", key, name, "RAW"]]));
            questions.push(words(&[&["VGETATTR", key, name]]));
        }
        writes.extend((1..ELEMENTS).step_by(5).map(|n| words(&[&["VREM", key, &format!("e{n}")]])));
    }
    for (n, document) in DOCUMENTS.iter().enumerate().filter(|_| has_json) {
        let key = &format!("document:{n}")[..];
        writes.push(words(&[&["JSON.SET", key, "$"], document]));
        questions.push(words(&[&["JSON.GET", key, "$..*"]]));
    }
    let refusal = client.pipeline(&writes)?.into_iter().find(|it| matches!(it, Value::Error(_)));
    ensure!(refusal.is_none(), "a write gave {refusal:?}");
    Ok(questions)
}

/// Redis now and then prints a digit more than a float needs, so floats are printed afresh.
fn ask(client: &mut Client, questions: &[Vec<String>]) -> Result<Vec<Value>> {
    let mut replies = client.pipeline(questions)?;
    for part in replies.iter_mut().flat_map(Value::items_mut) {
        if let Some(number) = part.text().ok().and_then(|text| text.parse::<f64>().ok()) {
            *part = Value::Double(number.to_string());
        }
    }
    Ok(replies)
}

fn check(client: &mut Client, questions: &[Vec<String>], expected: &[Value]) -> Result<()> {
    for ((question, found), expected) in questions.iter().zip(ask(client, questions)?).zip(expected)
    {
        ensure!(found == *expected, "{question:?} gave {found}, and should give {expected}");
    }
    // The graph must work too, also once more of it is removed.
    for (key, ..) in SETS {
        for n in (2..ELEMENTS).step_by(50) {
            client.ok(["VREM", key, &format!("e{n}")])?;
        }
        let mut found = 0;
        for name in (0..ELEMENTS).step_by(15).map(|n| format!("e{n}")) {
            let nearest = client.ok(["VSIM", key, "ELE", &name, "COUNT", "1"])?;
            found += usize::from(nearest.items() == [Value::Bulk(name.into())]);
        }
        ensure!(found >= 95, "only {found} of 100 elements of {key} find themselves");
    }
    Ok(())
}
