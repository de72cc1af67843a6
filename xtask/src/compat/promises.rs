//! `compat promises`: what worked with the last release still does, and its files still open.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use pico_args::Arguments;
use redkite_harness::{
    Client, Contents, RELEASE, Server, Value, cache_dir, cargo, released_server,
    run as run_program, workspace_root,
};

use super::Subject;
use super::persistence::data::{self, Features};
use crate::Tally;

/// Settings whose value is not compared. `activedefrag` said `no` while compaction was always on.
const VARYING: [&str; 3] = ["port", "dir", "activedefrag"];

/// Re-exports from another crate, which `cargo-semver-checks` takes for removals. The engine's
/// tests use them by these paths.
const MOVED: [&str; 3] =
    ["redkite_commands::glob", "redkite_engine::config", "redkite_keyspace::Limits"];
/// Its exit status when it has compared everything, and has findings.
const BREAKS_FOUND: i32 = 100;

/// Names, each with what must stay the same about it.
type Listing = BTreeMap<String, String>;

pub(super) fn run(subject: &Subject, mut args: Arguments) -> Result<()> {
    let (old, new, mut tally) = (&*released_server()?, &*subject.program, Tally::default());
    type List = fn(&mut Client) -> Result<Listing>;
    let lists: [(_, List); 3] =
        [("commands", commands), ("settings", settings), ("INFO fields", info_fields)];
    for (name, list) in lists {
        tally.add(name, nothing_is_lost(old, new, list));
    }
    for (name, settings) in [
        ("a .snap file", ["--dbfilename", "dump.snap"]),
        ("an RDB file", ["--dbfilename", "dump.rdb"]),
        ("a log", ["--appendonly", "yes"]),
    ] {
        tally.add(name, files_open(old, new, &settings));
    }
    if !args.contains("--quick") {
        tally.add("the crates' public items", public_items());
    }
    tally.finish()
}

fn nothing_is_lost(old: &Path, new: &Path, list: fn(&mut Client) -> Result<Listing>) -> Result<()> {
    let of = |program| list(&mut Server::start(program, &["--appendonly", "yes"])?.connect()?);
    let (old, new) = (of(old)?, of(new)?);
    let changed = old.iter().filter(|&(name, was)| new.get(name) != Some(was));
    let changed: Vec<_> =
        changed.map(|(name, was)| format!("{name}: {was:?}, now {:?}", new.get(name))).collect();
    ensure!(old.len() > 50, "only {} were listed", old.len());
    ensure!(changed.is_empty(), "\n  {}", changed.join("\n  "));
    Ok(())
}

/// Each command and subcommand, with the fewest arguments that it takes and where its keys are.
fn commands(client: &mut Client) -> Result<Listing> {
    let (mut listing, all) = (Listing::new(), client.ok(["COMMAND"])?);
    let mut pending: Vec<&Value> = all.items().iter().collect();
    while let Some(command) = pending.pop() {
        let [name, arity, _flags, first, last, step, .., subcommands] = command.items() else {
            anyhow::bail!("COMMAND gave {command}");
        };
        listing.insert(name.text()?, format!("{} {first} {last} {step}", arity.integer()?.abs()));
        pending.extend(subcommands.items());
    }
    Ok(listing)
}

/// Each setting, with its default.
fn settings(client: &mut Client) -> Result<Listing> {
    let all = client.ok(["CONFIG", "GET", "*"])?;
    let entry = |pair: &[Value]| {
        let name = pair[0].text()?;
        let value = if VARYING.contains(&&*name) { String::new() } else { pair[1].text()? };
        Ok((name, value))
    };
    all.items().chunks(2).map(entry).collect()
}

fn info_fields(client: &mut Client) -> Result<Listing> {
    let info = client.ok(["INFO", "default"])?.text()?;
    Ok(info
        .lines()
        .filter_map(|line| Some((line.split_once(':')?.0.into(), String::new())))
        .collect())
}

fn files_open(old: &Path, new: &Path, settings: &[&str]) -> Result<()> {
    let mut server = Server::start(old, settings)?;
    let mut client = server.connect()?;
    data::fill(&mut client, Features::RedisStreams)?;
    let expected = Contents::read(&mut client)?;
    add_bloom_filter(&server)?;
    client.ok(["SAVE"])?;
    server.terminate()?;
    server.restart_as(new)?;
    take_bloom_filter(&server)?;
    let difference = Contents::read(&mut server.connect()?)?.first_difference(&expected);
    ensure!(difference.is_none(), "the data has changed: {difference:?}");
    Ok(())
}

/// A Bloom filter is compared apart from other contents, since BF.INFO gives its size in memory.
pub(super) fn add_bloom_filter(server: &Server) -> Result<()> {
    server.connect()?.ok(["BF.MADD", "visitors", "a", "b"]).map(drop)
}

/// Checks the filter's members and all that BF.INFO says but its size, and deletes it.
pub(super) fn take_bloom_filter(server: &Server) -> Result<()> {
    let mut client = server.connect()?;
    let members = client.ok(["BF.MEXISTS", "visitors", "a", "b", "c"])?;
    ensure!(members.items() == [1, 1, 0].map(Value::Integer), "the Bloom filter gives {members}");
    for (field, expected) in [("CAPACITY", 100), ("FILTERS", 1), ("ITEMS", 2), ("EXPANSION", 2)] {
        let info = client.ok(["BF.INFO", "visitors", field])?;
        ensure!(info.items() == [Value::Integer(expected)], "the Bloom filter's {field} is {info}");
    }
    client.ok(["DEL", "visitors"]).map(drop)
}

fn public_items() -> Result<()> {
    let tools = cache_dir()?.join("tools");
    let checker = tools.join("bin/cargo-semver-checks");
    if !checker.exists() {
        run_program(
            cargo()?
                .args(["install", "--locked", "--debug", "cargo-semver-checks", "--root"])
                .arg(&tools),
        )?;
    }
    let mut check = Command::new(checker);
    check.current_dir(workspace_root()?);
    check.args(["semver-checks", "--baseline-rev", RELEASE, "--release-type", "minor"]);
    for name in released_libraries()? {
        check.args(["--package", &name]);
    }
    let output = check.args(["--color", "never"]).stderr(Stdio::inherit()).output()?;
    let report = String::from_utf8_lossy(&output.stdout);
    let lists = report.split("Failed in:\n").skip(1);
    let findings = lists.flat_map(|list| list.lines().take_while(|line| line.starts_with("  ")));
    let (moved, broken): (Vec<_>, Vec<_>) =
        findings.partition(|line| MOVED.iter().any(|path| line.contains(path)));
    ensure!(broken.is_empty(), "\n{}", broken.join("\n"));
    // Any other failure means that some crate was not compared.
    ensure!(
        output.status.success() || output.status.code() == Some(BREAKS_FOUND) && !moved.is_empty(),
        "cargo-semver-checks failed"
    );
    Ok(())
}

/// Newer crates have nothing to be compared with.
fn released_libraries() -> Result<Vec<String>> {
    let mut list = Command::new("git");
    list.args(["ls-tree", "-r", "--name-only", RELEASE]).current_dir(workspace_root()?);
    let files = redkite_harness::output(&mut list)?;
    let folders =
        files.lines().filter_map(|it| it.strip_prefix("crates/")?.strip_suffix("/src/lib.rs"));
    Ok(folders.map(|folder| format!("redkite-{folder}")).collect())
}
