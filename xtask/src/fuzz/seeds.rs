//! First inputs for the fuzzers: written out in `fuzz/seeds`, or made by real servers.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use redkite_harness::transcript::split_words;
use redkite_harness::{
    Client, Peer, Profile, Server, encode, redkite_server, show_command, workspace_root,
};

use crate::compat::sample_sequences;

type Seeds = Vec<Vec<u8>>;

const RDB_CHECKSUM: usize = 8;
const DUMP_TRAILER: usize = 10;
const MANIFEST: &[u8] = b"file appendonly.aof.1.base.aof seq 1 type b\n\
                          file appendonly.aof.1.incr.aof seq 1 type i\n\0";

/// Adds the seeds to a target's corpus. Returns the corpus, and a dictionary of the seeds' words.
pub fn plant(fuzz: &Path, target: &str) -> Result<(PathBuf, PathBuf)> {
    let corpus = fuzz.join("corpus").join(target);
    fs::create_dir_all(&corpus)?;
    let seeds = [written(&fuzz.join(format!("seeds/{target}.txt")))?, made(target)?].concat();
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed)?;
    }
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || b"-_.@".contains(byte);
    let words = seeds.iter().flat_map(|seed| seed.split(|byte| !is_letter(byte)));
    let words = words.filter(|word| (2..40).contains(&word.len()));
    let extremes = ["9223372036854775807", "-9223372036854775808", "4294967296", "2147483648"];
    let words: BTreeSet<_> = words.chain(extremes.map(str::as_bytes)).collect();
    let dictionary = corpus.with_extension("dict");
    let entries = words.iter().map(|word| format!("\"{}\"\n", word.escape_ascii()));
    fs::write(&dictionary, entries.collect::<String>())?;
    Ok((corpus, dictionary))
}

/// One seed a line, quoted as in a transcript.
fn written(file: &Path) -> Result<Seeds> {
    let text = if file.exists() { fs::read_to_string(file)? } else { String::new() };
    text.lines().map(|line| Ok(split_words(line)?.concat())).collect()
}

fn made(target: &str) -> Result<Seeds> {
    let ours = || redkite_server(Profile::Debug);
    let rdb = |server: &Server, client: &mut Client| {
        let mut file = saved(server, client)?;
        file.truncate(file.len() - RDB_CHECKSUM);
        Ok(vec![file])
    };
    Ok(match target {
        "commands" => [
            transcript_cases()?,
            sequences(|command| format!("> {}\n", show_command(command)).into())?,
        ]
        .concat(),
        "config" => settings(&ours()?)?,
        "log" => sequences(|command| {
            let mut bytes = Vec::new();
            encode(&mut bytes, command);
            bytes
        })?
        .iter()
        .map(|commands| [MANIFEST, commands].concat())
        .collect(),
        "rdb" => {
            [harvest(&Peer::Redis.server()?, rdb)?, harvest(&Peer::Valkey.server()?, rdb)?].concat()
        }
        "restore" => [harvest(&Peer::Redis.server()?, dumps)?, harvest(&ours()?, dumps)?].concat(),
        "types" => harvest(&ours()?, dumps)?,
        "snapshot" => harvest(&ours()?, |server, client| Ok(vec![saved(server, client)?]))?,
        _ => Vec::new(),
    })
}

fn sequences(write: impl Fn(&[Vec<u8>]) -> Vec<u8>) -> Result<Seeds> {
    let written =
        |sequence: &Vec<Vec<_>>| sequence.iter().flat_map(|command| write(command)).collect();
    Ok(sample_sequences()?.iter().map(written).collect())
}

/// Every case of every transcript, without its replies.
fn transcript_cases() -> Result<Seeds> {
    let mut seeds = Seeds::new();
    for entry in fs::read_dir(workspace_root()?.join("crates/engine/tests/transcripts"))? {
        for case in fs::read_to_string(entry?.path())?.split("\n==").skip(1) {
            let lines = case.split_inclusive('\n');
            let steps = lines.filter(|line| line.starts_with('@') || line.contains("> "));
            seeds.push(steps.collect::<String>().into());
        }
    }
    Ok(seeds)
}

/// A line for each setting, with its default.
fn settings(program: &Path) -> Result<Seeds> {
    let settings = Server::start(program, &[])?.connect()?.ok(["CONFIG", "GET", "*"])?;
    let words: Vec<_> = settings.items().iter().map(|word| word.bytes()).collect::<Result<_>>()?;
    Ok(words.chunks(2).map(|setting| show_command(setting).into()).collect())
}

/// Fills a server by each sample sequence in turn, and lets `take` make seeds of what it holds.
fn harvest(program: &Path, take: impl Fn(&Server, &mut Client) -> Result<Seeds>) -> Result<Seeds> {
    let server = Server::start(program, &["--dbfilename", "dump"])?;
    let mut seeds = Seeds::new();
    for (number, sequence) in sample_sequences()?.iter().enumerate() {
        let mut client = server.connect()?;
        client.ok(["FLUSHALL"])?;
        if number % 2 == 1 {
            // The peers have no Bloom filters, and refuse this.
            client.call(["BF.INSERT", "seen", "CAPACITY", "2", "ITEMS", "a", "b", "c"])?;
        }
        for (name, big) in redkite_harness::BIG_ENCODINGS {
            client.ok(["CONFIG", "SET", name, if number % 3 == 0 { big } else { "128" }])?;
        }
        client.pipeline(sequence)?;
        seeds.extend(take(&server, &mut client)?);
    }
    Ok(seeds)
}

fn saved(server: &Server, client: &mut Client) -> Result<Vec<u8>> {
    client.ok(["SAVE"])?;
    fs::read(server.dir().join("dump")).context("the server saved nothing")
}

fn dumps(_server: &Server, client: &mut Client) -> Result<Seeds> {
    let keys = client.ok(["KEYS", "*"])?;
    let dump = |key: &redkite_harness::Value| {
        let payload = client.ok([b"DUMP", key.bytes()?])?;
        Ok(payload.bytes()?[..payload.bytes()?.len() - DUMP_TRAILER].to_vec())
    };
    keys.items().iter().map(dump).collect()
}
