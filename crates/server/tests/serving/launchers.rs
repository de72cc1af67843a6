//! What launchers, init systems and log collectors expect of the process.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use redkite_harness::{Server, output, wait_until};
use tempfile::TempDir;

use crate::support::{PATIENCE, program};

#[test]
fn a_link_named_redis_server_gives_the_version_in_its_form() -> Result<()> {
    let dir = TempDir::new()?;
    let link = dir.path().join("redis-server");
    symlink(program(), &link)?;
    let version = |program: &Path| output(Command::new(program).arg("--version"));
    assert!(version(&link)?.starts_with("Redis server v=8.8.0 sha="));
    assert!(version(&program())?.starts_with("redkite-server 0."));
    Ok(())
}

#[test]
fn each_line_of_the_log_is_in_the_format_that_holds() -> Result<()> {
    let server = Server::start(&program(), &["--log-format", "json", "--logfile", "log"])?;
    let mut client = server.connect()?;
    for format in ["json", "logfmt", "plain"] {
        client.ok(["CONFIG", "SET", "log-format", format])?;
        client.ok(["EVAL", r#"redis.log(redis.LOG_WARNING, 'a "b"')"#, "0"])?;
    }
    let log = fs::read_to_string(server.dir().join("log"))?;
    for line_end in [
        r#""level":"INFO","message":"Ready to accept connections tcp"}"#,
        r#""level":"WARN","message":"a \"b\""}"#,
        r#"Z level=warning message="a \"b\"""#,
        r#"Z warning a "b""#,
    ] {
        assert!(log.lines().any(|line| line.ends_with(line_end)), "no {line_end} in\n{log}");
    }
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn under_upstart_the_server_stops_itself_once_it_is_ready() -> Result<()> {
    let dir = TempDir::new()?;
    let mut child = Command::new(program())
        .args("--port 0 --unixsocket socket --logfile log --supervised upstart".split(' '))
        .env("UPSTART_JOB", "redis")
        .current_dir(dir.path())
        .spawn()?;
    let status = format!("/proc/{}/status", child.id());
    let stopped =
        wait_until("it stops", PATIENCE, || Ok(fs::read_to_string(&status)?.contains("State:\tT")));
    child.kill()?;
    child.wait()?;
    stopped?;
    let log = fs::read_to_string(dir.path().join("log"))?;
    assert!(log.contains("Ready to accept connections unix"), "{log}");
    Ok(())
}

#[test]
fn info_has_the_fields_that_agents_read_by_name() -> Result<()> {
    let server = Server::start(&program(), &["--supervised", "upstart"])?;
    let mut client = server.connect()?;
    for field in "latest_fork_usec total_forks active_defrag_running active_defrag_hits \
        redis_git_sha1 redis_git_dirty lru_clock expired_stale_perc allocator_frag_ratio \
        rss_overhead_ratio total_eviction_exceeded_time used_cpu_sys_main_thread"
        .split(' ')
    {
        assert!(client.info(field)?.parse::<f64>().is_ok(), "{field}");
    }
    assert!(client.info("used_cpu_user")?.parse::<f64>()? > 0.0);
    Ok(())
}
