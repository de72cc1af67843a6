//! Older servers as our replicas: each gets all that it can hold, and is dropped before the rest.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use redkite_harness::{Server, wait_until};

use super::{PATIENCE, compare_contents, follow, start};
use crate::compat::persistence::data::{self, Features};
use crate::compat::random::random_commands;

const STEPS: usize = 3000;
/// Random commands with one of these words are left out, as their effects may be too new.
const NEWER_WORDS: &str = "HEXPIRE HPEXPIRE HEXPIREAT HPEXPIREAT HGETEX HSETEX XNACK XCFGSET \
    XIDMPRECORD XACKDEL XDELEX IDMP IDMPAUTO DELREF ACKED ENTRIESREAD ENTRIESADDED MAXDELETEDID \
    LASTID DIFF DIFF1 ANDOR ONE AGGREGATE";
/// So are those with one of these, which Valkey or Redis 6.2 does not read.
const SPELLINGS: [&[u8]; 5] = [b"0x10", b"M", b"KM", b"FT", b"MI"];
/// And those with a word that starts so, which make vector sets or arrays.
const NEWER_TYPES: [&[u8]; 5] = [b"VADD", b"ARSET", b"ARMSET", b"ARINSERT", b"ARRING"];
/// New commands whose effects any release can apply.
const NEW_COMMANDS: [&str; 9] = [
    "HINCRBYFLOAT hash price 1.5",
    "HSETEX hash KEEPTTL FIELDS 1 kept 2",
    "HGETDEL hash FIELDS 1 field1",
    "MSETEX 2 one 1 two 2 EX 100000",
    "SET one 3 IFEQ 1",
    "DELEX two IFEQ 2",
    "LMPOP 1 list LEFT COUNT 2",
    "XREADGROUP GROUP workers other COUNT 1 STREAMS stream >",
    "CL.THROTTLE limited 5 1 100000",
];
/// Writes with the first release that can apply them.
const NEWER_WRITES: [(&str, &str); 3] = [
    ("XGROUP SETID stream workers 0 ENTRIESREAD 1", "7.0"),
    ("HEXPIRE hash 100000 FIELDS 1 price", "7.4"),
    ("BITOP DIFF bits bitmap long", "8.2"),
];

/// `release` is that of the Redis whose commands `program` knows.
pub fn run(ours: &Path, program: &Path, release: &str, seed: u64) -> Result<()> {
    let (primary, replica, model) = (start(ours, &[])?, start(program, &[])?, start(program, &[])?);
    for server in [&primary, &model] {
        data::fill_keys(&mut server.connect()?, Features::Common)?;
    }
    let mut writer = primary.connect()?;
    if release >= "7.0" {
        writer.ok(["FUNCTION", "LOAD", data::LIBRARY])?;
    }
    follow(&replica, primary.port())?;
    await_writes(&primary, &replica)?;
    compare_contents(&mut model.connect()?, &mut replica.connect()?).context("the full sync")?;

    NEW_COMMANDS.iter().try_for_each(|command| writer.ok(command.split(' ')).map(drop))?;
    let payload = writer.ok(["DUMP", "hash"])?;
    writer.ok([&b"RESTORE"[..], b"restored", b"0", payload.bytes()?])?;
    let is_newer =
        |word: &[u8]| NEWER_WORDS.split(' ').any(|it| it.as_bytes().eq_ignore_ascii_case(word));
    let mut commands = random_commands(seed, STEPS)?;
    commands.retain(|command| {
        let is_of_newer_type = |word: &Vec<u8>| {
            NEWER_TYPES.iter().any(|start| word.to_ascii_uppercase().starts_with(start))
        };
        !command.iter().any(|word| is_newer(word) || SPELLINGS.contains(&&word[..]))
            && !command.iter().any(is_of_newer_type)
    });
    let mut random = primary.connect()?;
    random.ok(["SELECT", "7"])?;
    commands.chunks(20).try_for_each(|chunk| random.pipeline(chunk).map(drop))?;
    await_writes(&primary, &replica)?;
    ensure!(writer.info("sync_full")? == "1", "it was dropped:\n{}", primary.log_tail());
    // The model gets by a snapshot what the replica got by commands.
    follow(&model, primary.port())?;
    await_writes(&primary, &model)?;
    compare_contents(&mut model.connect()?, &mut replica.connect()?).context("the stream")?;
    drop(model);

    for (command, first_release) in NEWER_WRITES {
        let before = writer.info("replica_last_error").ok();
        writer.ok(command.split(' '))?;
        if release < first_release {
            wait_until(&format!("{command} has the replica dropped"), PATIENCE, || {
                Ok(writer.info("replica_last_error").ok() != before)
            })?;
            // It can take a full sync again once nothing is left that it cannot hold.
            writer.ok(["HPERSIST", "hash", "FIELDS", "1", "price"])?;
        }
        await_writes(&primary, &replica).context(command)?;
    }
    Ok(())
}

/// Waits until `replica` has been through the whole stream, and fails if it skipped any of it.
fn await_writes(primary: &Server, replica: &Server) -> Result<()> {
    let (mut leader, mut follower) = (primary.connect()?, replica.connect()?);
    wait_until("the replica has caught up", PATIENCE, || {
        let is_up = follower.info("master_link_status")? == "up";
        Ok(is_up && leader.info("master_repl_offset")? == follower.info("master_repl_offset")?)
    })
    .with_context(|| format!("{}\n\n{}\n", primary.log_tail(), replica.log_tail()))?;
    let errors = follower.info("unexpected_error_replies")?;
    ensure!(errors == "0", "it could not apply {errors} commands:\n{}", replica.log_tail());
    Ok(())
}
