//! `compat preflight`: the verdicts on real peers, and that looking changes nothing.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use redkite_harness::{Peer, Server};
use tempfile::TempDir;

use super::Subject;
use crate::Tally;

pub fn run(subject: &Subject) -> Result<()> {
    let mut tally = Tally::default();
    for (peer, lacking) in
        [(Peer::Redis, "MODULE UNLOAD none"), (Peer::Valkey, "COMMANDLOG LEN slow")]
    {
        tally.add(peer.name(), check(subject, peer, lacking));
    }
    tally.finish()
}

/// `lacking` is a request that the peer runs and Redkite does not.
fn check(subject: &Subject, peer: Peer, lacking: &str) -> Result<()> {
    let settings = ["--enable-module-command", "yes", "--maxmemory", "1gb"];
    let (old, dir) = (Server::start(&peer.server()?, &settings)?, TempDir::new()?);
    let mut client = old.connect()?;
    let requests: Vec<_> = (0..20_000)
        .flat_map(|n| {
            [
                format!("SET page:{n} {} EX 9999", "x".repeat(n % 400 + 1)),
                format!("HSET cart:{n} item:{n} 1 paid no"),
            ]
        })
        .collect();
    let words = || requests.iter().map(|request| request.split(' '));
    client.pipeline(words())?;
    client.ok([
        "FUNCTION",
        "LOAD",
        "#!lua name=lib\nredis.register_function('f', function() end)",
    ])?;
    client.ok("ACL SETUSER app on >pear ~* +@all -module|load".split(' '))?;
    let changes = client.info("rdb_changes_since_last_save")?;

    let preflight = |options: &[&str]| -> Result<_> {
        let output = Command::new(&subject.program)
            .args(["preflight", &format!("127.0.0.1:{}", old.port())])
            .args(options)
            .current_dir(&dir)
            .output()?;
        Ok((output.status.code(), String::from_utf8([output.stdout, output.stderr].concat())?))
    };
    let (status, report) = preflight(&["--write-config", "new.conf", "--write-acl", "new.acl"])?;
    ensure!(status == Some(0) && report.contains("hash: 20000 keys"), "a safe move gave\n{report}");
    ensure!(report.contains("library lib loads"), "no library in\n{report}");
    ensure!(client.info("rdb_changes_since_last_save")? == changes, "it changed the data");

    client.call(lacking.split(' '))?;
    let (status, refusal) = preflight(&[])?;
    let name = lacking.to_lowercase().split(' ').take(2).collect::<Vec<_>>().join("|");
    ensure!(
        status == Some(2) && refusal.contains(&format!("UNSAFE: {name}")),
        "{lacking} gave\n{refusal}"
    );

    let new = Server::start_in(dir, &subject.program, &["new.conf", "--dir", "."])?;
    let mut client = new.connect()?;
    client.ok(["AUTH", "app", "pear"])?;
    ensure!(client.info("maxmemory")? == "1073741824", "maxmemory did not carry over");
    client.pipeline(words())?;
    let estimate = report.split_once("in Redkite: ").and_then(|(_, rest)| rest.split_once(" MB"));
    let estimate = estimate.context("there is no estimate")?.0.parse::<f64>()? * f64::from(1 << 20);
    let ratio = estimate / client.info("used_memory_dataset")?.parse::<f64>()?;
    ensure!((0.8..1.25).contains(&ratio), "the estimate is {ratio:.2} times the memory in use");
    Ok(())
}
