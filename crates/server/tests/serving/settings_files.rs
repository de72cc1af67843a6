//! `check` of a configuration or ACL file.

use std::fs;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::support::program;

/// Whether the first file passes, and the report.
fn check(files: &[(&str, &str)]) -> Result<(bool, String)> {
    let dir = TempDir::new()?;
    files.iter().try_for_each(|(name, text)| fs::write(dir.path().join(name), text))?;
    let output = Command::new(program()).args(["check", files[0].0]).current_dir(&dir).output()?;
    Ok((output.status.success(), String::from_utf8(output.stdout)?))
}

#[test]
fn every_problem_is_listed_with_its_place() -> Result<()> {
    let config = "maxmemroy 1gb\nport 99999\ninclude more\nrename-command nosuch x\n\
        aclfile users.acl\nlogfile absent/log\ntls-port 6380\nrequirepass 'open\n";
    let users = "user app on +gte -flushal >secret\nuser app\nresu x\nuser db on s3cret\n";
    let (passes, report) =
        check(&[("a.conf", config), ("more", "hz x\nsave y"), ("users.acl", users)])?;
    let expected = [
        "a.conf, line 1: unknown directive 'maxmemroy'",
        "a.conf, line 2: port:",
        "more, line 1: hz:",
        "more, line 2: save:",
        "a.conf, line 8:",
        "a.conf: logfile: there is no folder absent",
        "a.conf: TLS needs tls-cert-file",
        "a.conf, line 4: rename-command: there is no command named 'nosuch'",
        "users.acl:1: Error in rule 2, '+gte'",
        "users.acl:1: Error in rule 3, '-flushal'",
        "users.acl:2: Duplicate user 'app'",
        "users.acl:3 should start with user",
        "users.acl:4: Error in rule 2: Syntax error",
    ];
    assert!(!passes && report.lines().count() == expected.len(), "{report}");
    assert!(report.lines().zip(expected).all(|(line, start)| line.starts_with(start)), "{report}");
    Ok(())
}

#[test]
fn a_file_is_known_by_its_name_or_its_lines() -> Result<()> {
    for (name, text, passes) in [
        ("empty.conf", "", true),
        ("redis.cnf", "\u{feff}# Cache\r\n\r\n\tMaxMemory 1gb\r\nuser app on\r\n", true),
        ("users", "user app on +@all -module|load\n", true),
        ("users", "user app on +nosuch\n", false),
        ("users.acl", "port 6379\n", false),
    ] {
        let (passed, report) = check(&[(name, text)])?;
        assert!(passed == passes && report.starts_with(name), "{text}: {report}");
    }
    Ok(())
}
