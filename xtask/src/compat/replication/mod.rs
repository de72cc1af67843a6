//! `compat replication`: pairs of us and the peers, backups, Sentinel, and the manual's steps.

mod manual;
mod older;
mod pairs;
mod proxy;
mod restarts;
mod sentinel;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use pico_args::Arguments;
use redkite_harness::{Client, Contents, Peer, Server, Value, older_redis, wait_until};

use super::Subject;
use super::persistence::data::Features;
use crate::Tally;

const GROUPS: [&str; 6] = ["pairs", "edges", "restarts", "older", "manual", "sentinel"];
const PATIENCE: Duration = Duration::from_secs(60);
/// The peers otherwise wait five seconds for more replicas.
const PROMPT: [&str; 2] = ["--repl-diskless-sync-delay", "0"];

pub(super) fn run(subject: &Subject, mut args: Arguments) -> Result<()> {
    let rounds = args.opt_value_from_str("--rounds")?.unwrap_or(6);
    let seed = args.opt_value_from_str("--seed")?.unwrap_or(1);
    let named = crate::operands(args)?;
    for name in &named {
        ensure!(GROUPS.contains(&name.as_str()), "there is no `{name}`; choose from {GROUPS:?}");
    }
    let is_chosen = |group| named.is_empty() || named.iter().any(|name| name == group);
    let (ours, redis, valkey) = (&*subject.program, Peer::Redis.server()?, Peer::Valkey.server()?);

    let mut tally = Tally::default();
    if is_chosen("pairs") {
        for (name, primary, replica, features) in [
            ("we follow ourselves", ours, ours, Features::RedisStreams),
            ("we follow Redis", &redis, ours, Features::RedisStreams),
            ("we follow Valkey", &valkey, ours, Features::FieldDeadlines),
            ("Redis follows us", ours, &redis, Features::RedisStreams),
        ] {
            tally.add(name, pairs::under_load(primary, replica, features, rounds, seed));
        }
    }
    if is_chosen("edges") {
        tally.add("a full sync from Redis's disk", pairs::from_disk(&redis, ours));
        tally.add("redis-cli --rdb", pairs::backup(ours, &redis));
        tally.add("TLS from Redis", pairs::over_tls(&redis, ours));
        tally.add("TLS to Redis", pairs::over_tls(ours, &redis));
        tally.add("a Bloom filter is refused by name", pairs::bloom_filter(ours, &redis));
    }
    if is_chosen("restarts") {
        for (name, primary, replica) in [
            ("restarts of our own pair", ours, ours),
            ("restarts under Redis", &redis, ours),
            ("restarts under Valkey", &valkey, ours),
            ("restarts over Redis", ours, &redis),
            ("restarts over Valkey", ours, &valkey),
        ] {
            tally.add(name, restarts::run(primary, replica, ours));
        }
    }
    if is_chosen("older") {
        for release in ["6.2", "7.0", "7.2", "7.4"] {
            let outcome = older::run(ours, &older_redis(release)?, release, seed);
            tally.add(&format!("Redis {release} follows us"), outcome);
        }
        tally.add("Valkey follows us", older::run(ours, &valkey, "7.4", seed));
    }
    if is_chosen("manual") {
        tally.add("moving from Redis and back", manual::run(&redis, ours));
    }
    if is_chosen("sentinel") {
        for language in ["python", "java"] {
            tally.add(&format!("Sentinel with {language}"), sentinel::run(ours, language));
        }
    }
    tally.finish()
}

fn start(program: &Path, settings: &[&str]) -> Result<Server> {
    Server::start(program, &[&PROMPT, settings].concat())
}

fn follow(replica: &Server, port: u16) -> Result<()> {
    replica.connect()?.ok(["REPLICAOF", "127.0.0.1", &port.to_string()]).map(drop)
}

/// Waits until `replica` has every write so far, and then compares all that the two hold.
fn compare(primary: &Server, replica: &Server) -> Result<()> {
    let (mut leader, mut follower) = (primary.connect()?, replica.connect()?);
    let place = |client: &mut Client| {
        anyhow::Ok((client.info("master_replid")?, client.info("master_repl_offset")?))
    };
    wait_until("the replica has caught up", PATIENCE, || {
        let is_up = follower.info("master_link_status")? == "up";
        Ok(is_up && place(&mut leader)? == place(&mut follower)?)
    })
    .with_context(|| format!("{}\n\n{}\n", primary.log_tail(), replica.log_tail()))?;
    compare_contents(&mut leader, &mut follower)
}

pub(super) fn compare_contents(original: &mut Client, copy: &mut Client) -> Result<()> {
    let (mut expected, mut found) = (Contents::read(original)?, Contents::read(copy)?);
    let is_from_peer =
        original.info("redkite_version").is_err() || copy.info("valkey_version").is_ok();
    for contents in [&mut expected, &mut found] {
        contents.visit(&mut |value| match value {
            // Whether Redis keeps the sign of a zero score depends on how the set is encoded.
            Value::Bulk(score) if score == b"-0" => *score = b"0".to_vec(),
            Value::Array(fields) if is_from_peer => forget_what_peers_omit(fields),
            _ => {}
        });
    }
    if let Some((place, expected, found)) = expected.first_difference(&found) {
        let [expected, found] = [expected, found].map(|value| value.to_string());
        bail!("{place} differs:\noriginal: {expected:.2000}\n    copy: {found:.2000}");
    }
    Ok(())
}

/// Valkey's XINFO lacks some fields, and counts a group's progress differently. Neither peer tells
/// its replicas of a consumer that an XCLAIM made in vain, or that a pending entry was read again.
fn forget_what_peers_omit(fields: &mut Vec<Value>) {
    let is_extra = |name: &[u8]| {
        ["idmp-", "pids-", "iids-", "nacked-", "entries-read", "lag"]
            .iter()
            .any(|it| name.starts_with(it.as_bytes()))
    };
    while let Some(at) = fields.iter().position(|name| name.bytes().is_ok_and(is_extra)) {
        fields.drain(at..fields.len().min(at + 2));
    }
    let has_pending = |consumer: &Value| consumer.items().last() != Some(&Value::Array(Vec::new()));
    for pair in fields.as_chunks_mut().0 {
        let [Value::Bulk(name), Value::Array(items)] = pair else { continue };
        match &name[..] {
            b"consumers" => items.retain(has_pending),
            b"pending" => (items.iter_mut().filter_map(|entry| entry.items_mut().last_mut()))
                .for_each(|deliveries| *deliveries = Value::Nil),
            _ => {}
        }
    }
}
