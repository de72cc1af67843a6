//! The way in from Valkey's own files, and the way back from a log that Redis cannot read.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use redkite_harness::{Peer, Server, older_redis, output};
use tempfile::TempDir;

use super::data::{self, Features};
use super::interchange::{LOG, copy_folder, rewrite};
use crate::compat::replication::compare_contents;

/// Valkey's own commands and options, whatever it makes of them in its log.
const VALKEY_WRITES: [&str; 8] = [
    "MSET lock token other 1",
    "DELIFEQ lock token",
    "SET other 2 IFEQ 1 EX 100000",
    "MSETEX 2 one 1 two 2 NX EX 100000",
    "HSETEX h NX FNX EX 100000 FIELDS 2 a 1 b 2",
    "HINCRBYFLOAT h a 0.5",
    "HEXPIRE h 200000 GT FIELDS 1 a",
    "HGETEX h PERSIST FIELDS 1 b",
];

/// Valkey writes out every setting that it has, and we start on that file and on its log.
pub fn from_valkey(ours: &Path) -> Result<()> {
    let (folder, copy) = (TempDir::new()?, TempDir::new()?);
    fs::write(folder.path().join("valkey.conf"), "appendonly yes\nenable-debug-command yes\n")?;
    let valkey = Server::start_in(folder, &Peer::Valkey.server()?, &["valkey.conf"])?;
    let mut client = valkey.connect()?;
    VALKEY_WRITES.iter().try_for_each(|command| client.ok(command.split(' ')).map(drop))?;
    client.ok(["CONFIG", "SET", "slowlog-max-len", "7"])?;
    client.ok(["DEBUG", "CONFIG-REWRITE-FORCE-ALL"])?;
    copy_folder(valkey.dir(), copy.path())?;
    let server = Server::start_in(copy, ours, &["valkey.conf", "--dir", "."])?;
    let setting = server.connect()?.ok(["CONFIG", "GET", "slowlog-max-len"])?;
    ensure!(setting.items()[1].bytes()? == b"7", "a setting under Valkey's name has no effect");
    compare_contents(&mut client, &mut server.connect()?)?;
    println!("Valkey's rewritten config and its log load");
    Ok(())
}

/// Follows "Going back" in `docs/moving-from-redis.md`.
pub fn back_from_a_rewritten_log(ours: &Path) -> Result<()> {
    let mut source = Server::start(ours, &LOG)?;
    let mut client = source.connect()?;
    data::fill_keys(&mut client, Features::Common)?;
    // Its consumers' times would need the RDB of Redis 7.2.
    let finish = [
        &["SELECT", "5"][..],
        &["DEL", "stream", "empty"],
        &["SELECT", "0"],
        &["DEL", "stream", "empty"],
    ];
    rewrite(&mut client, "yes")?;
    client.pipeline(finish)?;
    source.terminate()?;
    output(
        Command::new(ours).args(["convert", "appendonlydir", "dump.rdb"]).current_dir(source.dir()),
    )?;
    for redis in [Peer::Redis.server()?, older_redis("6.2")?] {
        let (folder, model) = (TempDir::new()?, Server::start(&redis, &[])?);
        fs::copy(source.dir().join("dump.rdb"), folder.path().join("appendonly.aof"))?;
        let (target, mut expected) = (Server::start_in(folder, &redis, &LOG)?, model.connect()?);
        data::fill_keys(&mut expected, Features::Common)?;
        expected.pipeline(finish)?;
        compare_contents(&mut expected, &mut target.connect()?)?;
    }
    println!("a rewritten log converts for Redis 8.8 and 6.2");
    Ok(())
}
