//! `preflight`, against a Redkite. `cargo xtask compat preflight` runs it against Redis and Valkey.

use std::fs;

use anyhow::Result;
use redkite_harness::Server;
use tempfile::TempDir;

use crate::startup::run;
use crate::support::{check, program};

#[test]
fn the_report_hides_secrets_and_its_files_start_a_matching_server() -> Result<()> {
    let (old, dir) = (Server::start(&program(), &["--maxmemory", "64mb"])?, TempDir::new()?);
    let mut client = old.connect()?;
    for request in [
        "SET a 1",
        "SELECT 2",
        "HSET h f v",
        "SCRIPT LOAD return(1)",
        "ACL SETUSER app on >pear ~app:* +get (+set ~tmp:*)",
        "CONFIG SET requirepass apple",
    ] {
        client.ok(request.split(' '))?;
    }
    let preflight = |options: &str| {
        let line = format!("preflight 127.0.0.1:{} {options}", old.port());
        run(dir.path(), &line.split_whitespace().collect::<Vec<_>>())
    };
    assert!(preflight("").unwrap_err().contains("NOAUTH"));
    assert!(preflight("--password plum").unwrap_err().contains("WRONGPASS"));

    let options = "--password apple --write-config new.conf --write-acl new.acl";
    let report = preflight(options).unwrap();
    for line in [
        "  hash: 1 keys",
        "  Cached scripts: 1.",
        "  maxmemory \"67108864\"\n",
        "  requirepass (hidden)\n",
        "  user app on sanitize-payload #(hidden) ~app:*",
        "The move is safe.",
    ] {
        assert!(report.contains(line), "no {line} in\n{report}");
    }
    assert!(preflight(options).unwrap_err().contains("File exists"));

    preflight("--password apple --write-config alone.conf").unwrap();
    for file in ["new.conf", "alone.conf"] {
        let home = TempDir::new()?;
        fs::copy(dir.path().join(file), home.path().join(file))?;
        let new = Server::start_in(home, &program(), &[file, "--dir", "."])?;
        let steps = [
            ("AUTH apple", "+OK"),
            ("CONFIG GET maxmemory", r#"["maxmemory", "67108864"]"#),
            ("AUTH app pear", "+OK"),
            ("SET tmp:1 v", "+OK"),
        ];
        check(&mut new.connect()?, &steps)?;
    }
    Ok(())
}

#[test]
fn what_cannot_be_read_makes_the_move_unsafe() -> Result<()> {
    let old = Server::start(&program(), &["--rename-command", "CONFIG", ""])?;
    let output = std::process::Command::new(program())
        .args(["preflight", &format!("127.0.0.1:{}", old.port())])
        .output()?;
    let report = String::from_utf8(output.stdout)?;
    assert_eq!(output.status.code(), Some(2), "{report}");
    assert!(report.contains("Settings\n  UNSAFE: could not be checked: CONFIG gave"), "{report}");
    Ok(())
}
