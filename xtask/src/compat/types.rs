//! `compat types`: swaps sketches, time series and arrays with Redis, by file, by DUMP and in
//! chunks. Each then takes more writes on both servers, which must go on agreeing.
//!
//! A family is left out unless `REDKITE_MODULES` has its module.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use redkite_harness::{Client, Peer, Server, Value, module_settings};
use tempfile::TempDir;

use super::Subject;

struct Family {
    module: Option<&'static str>,
    create: &'static [&'static str],
    /// `{n}` counts up, `{time}` rises unevenly, and `{x}` is a random number.
    write: &'static [&'static str],
    read: &'static [&'static str],
}

const FAMILIES: &[Family] = &[
    Family {
        module: Some("bf"),
        create: &[
            "BF.RESERVE bf 0.001 50",
            "BF.RESERVE bf-large 0.01 2000000",
            "CF.RESERVE cf 500 EXPANSION 2",
            "CF.RESERVE cf-large 100000 BUCKETSIZE 7",
            "CMS.INITBYDIM cms 3000 4",
            "TOPK.RESERVE top 9 40 3 1",
            "TOPK.RESERVE idle 3",
            "TDIGEST.CREATE td",
            "TDIGEST.CREATE none",
        ],
        write: &[
            "BF.ADD bf {n}",
            "BF.ADD bf-large {n}",
            "CF.ADD cf {n}",
            "CF.ADD cf-large {n}",
            "CMS.INCRBY cms {n} 3",
            "TOPK.INCRBY top {n} {n}",
            "TDIGEST.ADD td {x}{n}",
        ],
        read: &[
            "BF.INFO bf",
            "BF.MEXISTS bf 1 2 2999 x",
            "BF.MEXISTS bf-large 1 2 2999 x",
            "CF.INFO cf",
            "CF.MEXISTS cf 1 2 2999 x",
            "CF.MEXISTS cf-large 1 2 2999 x",
            "CMS.QUERY cms 1 2 x",
            "TOPK.LIST top WITHCOUNT",
            "TOPK.LIST idle",
            "TDIGEST.QUANTILE td 0 0.3 0.99",
            "TDIGEST.MAX none",
        ],
    },
    Family {
        module: Some("timeseries"),
        create: &[
            "TS.CREATE ts LABELS room hall",
            "TS.CREATE plain ENCODING UNCOMPRESSED RETENTION 9000000",
            "TS.CREATE empty CHUNK_SIZE 128 LABELS room hall",
            "TS.CREATE plain-empty UNCOMPRESSED",
            "TS.CREATE ts:avg",
            "TS.CREATE ts:max",
            "TS.CREATE ts:first",
            "TS.CREATE ts:twa",
            "TS.CREATERULE ts ts:avg AGGREGATION avg 70000 13",
            "TS.CREATERULE ts ts:max AGGREGATION max 90000",
            "TS.CREATERULE ts ts:first AGGREGATION first 90000",
            "TS.CREATERULE ts ts:twa AGGREGATION twa 90000",
        ],
        write: &["TS.MADD ts {time} {x} plain {time} {n}"],
        read: &[
            "TS.RANGE ts - +",
            "TS.RANGE plain - +",
            "TS.RANGE ts:avg - + LATEST",
            "TS.RANGE ts:max - + LATEST",
            "TS.RANGE ts:first - + LATEST",
            "TS.RANGE ts:twa - + LATEST",
            "TS.MGET WITHLABELS FILTER room=hall",
            "TS.INCRBY empty 1 TIMESTAMP 5",
            "TS.INCRBY plain-empty 1 TIMESTAMP 5",
        ],
    },
    Family {
        module: None,
        create: &["ARSET ar 99999999999 far 1.0 -0.0 1e3 007 -576460752303423489 0.000125 1.5e-7"],
        write: &["ARMSET ar {time} {x} {n} word-{n}", "ARRING ring 70 {n}"],
        read: &["ARSCAN ar 0 999999999999", "AROP ar 0 99999 USED", "ARLASTITEMS ring 99"],
    },
];

pub fn run(subject: &Subject) -> Result<()> {
    let redis = Peer::Redis.server()?;
    for family in FAMILIES {
        let name = family.module.unwrap_or("arrays");
        if family.module.is_some()
            && !start(&redis, TempDir::new()?)?.connect()?.has_module(name)?
        {
            println!("{name}: skipped, as REDKITE_MODULES has no such module");
            continue;
        }
        for way in [Way::File, Way::Dump, Way::Chunks] {
            swap(family, way, &redis, &subject.program)
                .with_context(|| format!("{name} from Redis, by {way:?}"))?;
            swap(family, way, &subject.program, &redis)
                .with_context(|| format!("{name} to Redis, by {way:?}"))?;
        }
        println!("{name}: arrives equal both ways, and goes on alike");
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    File,
    Dump,
    /// As a file, and then the filters again by SCANDUMP and LOADCHUNK.
    Chunks,
}

fn start(program: &Path, folder: TempDir) -> Result<Server> {
    let modules = if program == Peer::Redis.server()? { module_settings()? } else { Vec::new() };
    let settings =
        ["--dbfilename", "dump.rdb"].into_iter().chain(modules.iter().map(String::as_str));
    Server::start_in(folder, program, &settings.collect::<Vec<_>>())
}

fn send(client: &mut Client, lines: &[impl AsRef<str>]) -> Result<Vec<Value>> {
    let replies = client.pipeline(lines.iter().map(|line| line.as_ref().split(' ')))?;
    let refusal = replies.iter().find(|reply| matches!(reply, Value::Error(_)));
    ensure!(refusal.is_none(), "a command gave {refusal:?}");
    Ok(replies)
}

fn writes(family: &Family, numbers: std::ops::Range<u64>) -> Vec<String> {
    let mut rng = Rng::with_seed(numbers.start);
    let fill = |(n, line): (u64, &&str)| {
        let (time, x) = (n * 10_000 + rng.u64(..4).pow(6), f64::from(rng.i32(-400..400)) / 8.0);
        line.replace("{n}", &n.to_string())
            .replace("{time}", &time.to_string())
            .replace("{x}", &x.to_string())
    };
    numbers.flat_map(|n| family.write.iter().map(move |line| (n, line))).map(fill).collect()
}

fn swap(family: &Family, way: Way, from: &Path, to: &Path) -> Result<()> {
    let source = start(from, TempDir::new()?)?;
    let client = &mut source.connect()?;
    send(client, family.create)?;
    send(client, &writes(family, 1..3000))?;
    send(client, family.read)?;
    client.ok(["SAVE"])?;
    let folder = TempDir::new()?;
    fs::copy(source.dir().join("dump.rdb"), folder.path().join("dump.rdb"))?;
    let target = start(to, folder)?;
    let loaded = &mut target.connect()?;

    for key in client.ok(["KEYS", "*"])?.items() {
        let key = key.text()?;
        // Redis leaves a series' rules out of DUMP.
        if way == Way::Dump && !key.starts_with("ts") {
            let payload = client.ok(["DUMP", &key])?;
            loaded.ok([b"RESTORE", key.as_bytes(), b"0", payload.bytes()?, b"REPLACE"])?;
        } else if way == Way::Chunks && (key.starts_with("bf") || key.starts_with("cf")) {
            copy_chunks(client, loaded, &key)?;
        }
    }
    let more = writes(family, 3000..3500);
    let lines = family.read.iter().copied().chain(more.iter().map(String::as_str));
    let lines: Vec<_> = lines.chain(family.read.iter().copied()).collect();
    for ((line, expected), found) in
        lines.iter().zip(send(client, &lines)?).zip(send(loaded, &lines)?)
    {
        ensure!(
            found == expected,
            "{line} gave {:.300}, and should give {:.300}",
            found.to_string(),
            expected.to_string()
        );
    }
    Ok(())
}

fn copy_chunks(from: &mut Client, to: &mut Client, key: &str) -> Result<()> {
    let (scan, load) = (format!("{}.SCANDUMP", &key[..2]), format!("{}.LOADCHUNK", &key[..2]));
    to.ok(["DEL", key])?;
    let mut iterator = "0".to_owned();
    while let [Value::Integer(next @ 1..), chunk] = from.ok([&scan, key, &iterator])?.items() {
        iterator = next.to_string();
        to.ok([load.as_bytes(), key.as_bytes(), iterator.as_bytes(), chunk.bytes()?])?;
    }
    Ok(())
}
