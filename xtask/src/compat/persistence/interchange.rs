//! Moving data between us and each peer, by every route and in both directions.
//!
//! What arrives must equal what the receiving program holds after running the commands itself.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use redkite_harness::{Client, Contents, Peer, Server, Value, wait_until};
use tempfile::TempDir;

use super::data::{self, Features};

const RDB: [&str; 2] = ["--dbfilename", "dump.rdb"];
const STAMPED: [&str; 2] = ["--aof-timestamp-enabled", "yes"];
pub const LOG: [&str; 2] = ["--appendonly", "yes"];

#[derive(Clone, Copy, Debug)]
enum Route {
    Snapshot,
    /// A log that has never been rewritten.
    LoggedCommands,
    /// A log with a snapshot as its base.
    RewrittenLog,
    /// A log whose base is commands, which only the peers write.
    LogRewrittenAsCommands,
    DumpAndRestore,
}

pub fn run(ours: &Path) -> Result<()> {
    let (redis, valkey) = (Peer::Redis.server()?, Peer::Valkey.server()?);
    for (name, from, to, features) in [
        ("Redis to us", &*redis, ours, Features::RedisStreams),
        ("us to Redis", ours, &redis, Features::RedisStreams),
        ("Valkey to us", &valkey, ours, Features::FieldDeadlines),
        ("us to Valkey", ours, &valkey, Features::Common),
        ("us to us", ours, ours, Features::RedisStreams),
    ] {
        let model = Server::start(to, &[])?;
        data::fill(&mut model.connect()?, features)?;
        let expected = Contents::read(&mut model.connect()?)?;
        for route in [
            Route::Snapshot,
            Route::LoggedCommands,
            Route::RewrittenLog,
            Route::LogRewrittenAsCommands,
            Route::DumpAndRestore,
        ] {
            // A peer reads only RDB from us.
            let settings = if to == ours { &[][..] } else { &RDB };
            let mut source = Server::start(from, &[settings, &LOG, &STAMPED].concat())?;
            let target = carry(&mut source, to, route, features);
            let checked = target.and_then(|target| compare(&target, &expected));
            checked.with_context(|| format!("{name}, by {route:?}"))?;
        }
        println!("{name}: {} keys arrive equal by snapshot, log and DUMP", expected.len());
    }
    Ok(())
}

fn carry(source: &mut Server, to: &Path, route: Route, features: Features) -> Result<Server> {
    let client = &mut source.connect()?;
    data::fill(client, features)?;
    match route {
        Route::DumpAndRestore => return restore_all(client, to),
        Route::Snapshot => drop(client.ok(["SAVE"])?),
        Route::LoggedCommands => {}
        Route::RewrittenLog => rewrite(client, "yes")?,
        Route::LogRewrittenAsCommands => rewrite(client, "no")?,
    }
    ensure!(source.terminate()?.success(), "the source did not shut down cleanly");
    let folder = TempDir::new()?;
    copy_folder(source.dir(), folder.path())?;
    Server::start_in(folder, to, if matches!(route, Route::Snapshot) { &[] } else { &LOG })
}

pub fn rewrite(client: &mut Client, as_snapshot: &str) -> Result<()> {
    client.ok(["CONFIG", "SET", "aof-use-rdb-preamble", as_snapshot])?;
    client.ok(["BGREWRITEAOF"])?;
    wait_until("the log is rewritten", Duration::from_secs(60), || {
        Ok(client.info("aof_rewrite_in_progress")? == "0")
    })?;
    ensure!(client.info("aof_last_bgrewrite_status")? == "ok", "the rewrite failed");
    Ok(())
}

fn restore_all(source: &mut Client, to: &Path) -> Result<Server> {
    let server = Server::start(to, &[])?;
    let mut target = server.connect()?;
    target.ok([b"FUNCTION", &b"RESTORE"[..], source.ok(["FUNCTION", "DUMP"])?.bytes()?])?;
    for db in (0..16).map(|db: u32| db.to_string()) {
        source.ok(["SELECT", &db])?;
        target.ok(["SELECT", &db])?;
        for key in source.ok(["KEYS", "*"])?.items() {
            let key = key.bytes()?;
            let deadline = source.ok([b"PEXPIRETIME", key])?.integer()?.max(0).to_string();
            let payload = source.ok([b"DUMP", key])?;
            target.ok([b"RESTORE", key, deadline.as_bytes(), payload.bytes()?, b"ABSTTL"])?;
        }
    }
    Ok(server)
}

fn compare(target: &Server, expected: &Contents) -> Result<()> {
    let mut client = target.connect()?;
    ensure!(client.call(["FCALL", "f", "0"])? == Value::Integer(7), "the function is lost");
    if let Some((key, found, expected)) = Contents::read(&mut client)?.first_difference(expected) {
        bail!(
            "{key} is\n{:.2000}\nand should be\n{:.2000}",
            found.to_string(),
            expected.to_string()
        );
    }
    Ok(())
}

pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy_folder(&from, &to)?;
        } else {
            fs::copy(from, to)?;
        }
    }
    Ok(())
}
