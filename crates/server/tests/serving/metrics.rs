//! The HTTP port.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::process::{Command, Stdio};

use anyhow::Result;
use redkite_harness::{Client, Server, encode, free_port, wait_until};
use tempfile::TempDir;

use crate::support::{PATIENCE, program, read_until_closed, wait_for_info};

/// The status and the body.
fn get(port: u16, path: &str) -> Result<String> {
    let http = Client::connect(port)?;
    http.socket()
        .write_all(format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes())?;
    let response = read_until_closed(http.socket())?;
    let (head, body) = response.split_once("\r\n\r\n").unwrap_or_default();
    Ok(format!("{} {body}", head.split(' ').nth(1).unwrap_or_default()))
}

#[test]
fn metrics_and_health_are_served_while_another_request_stalls() -> Result<()> {
    let port = free_port()?;
    let server = Server::start(&program(), &["--metrics-port", &port.to_string()])?;
    server.connect()?.ok(["SET", "k", "v"])?;
    let _silent = Client::connect(port)?;

    assert_eq!([get(port, "/healthz")?, get(port, "/readyz")?], ["200 ok\n"; 2]);
    assert!(get(port, "/other")?.starts_with("404 "));
    let metrics = get(port, "/metrics?x=1")?;
    for sample in [
        r#"redkite_db_keys{db="0"} 1"#,
        r#"redkite_command_calls_total{command="set"} 1"#,
        r#"redkite_command_duration_seconds_bucket{command="set",le="+Inf"} 1"#,
        "# TYPE redkite_eventloop_cycles counter",
        "# TYPE redkite_event_duration_seconds histogram",
    ] {
        assert!(metrics.lines().any(|line| line == sample), "no {sample} in\n{metrics}");
    }
    Ok(())
}

#[test]
fn a_replica_is_ready_from_its_first_sync_on() -> Result<()> {
    let (port, silent) = (free_port()?, TcpListener::bind("127.0.0.1:0")?);
    let args =
        format!("--metrics-port {port} --replicaof 127.0.0.1 {}", silent.local_addr()?.port());
    let replica = Server::start(&program(), &args.split(' ').collect::<Vec<_>>())?;
    assert_eq!(get(port, "/readyz")?, "503 waiting for the first sync\n");
    assert_eq!(get(port, "/healthz")?, "200 ok\n");

    let (primary, mut client) = (Server::start(&program(), &[])?, replica.connect()?);
    client.ok(["REPLICAOF", "127.0.0.1", &primary.port().to_string()])?;
    wait_for_info(&mut client, "master_link_status", "up")?;
    drop(primary);
    wait_for_info(&mut client, "master_link_status", "down")?;
    assert_eq!(get(port, "/readyz")?, "200 ok\n");
    Ok(())
}

#[test]
fn a_cluster_node_is_not_ready_without_a_lease() -> Result<()> {
    let (port, silent) = (free_port()?, TcpListener::bind("127.0.0.1:0")?);
    let etcd = format!("http://{}", silent.local_addr()?);
    let args = format!("--metrics-port {port} --cluster-enabled yes --cluster-etcd {etcd}");
    let _node = Server::start(&program(), &args.split(' ').collect::<Vec<_>>())?;
    assert_eq!([get(port, "/readyz")?, get(port, "/healthz")?], ["503 no lease\n", "200 ok\n"]);
    Ok(())
}

#[test]
fn the_port_answers_during_a_load() -> Result<()> {
    // A few megabytes of log that would take minutes to replay.
    let (dir, port, mut log) = (TempDir::new()?, free_port()?, Vec::new());
    let numbers = (0..20_000).map(|number| number.to_string());
    encode(&mut log, ["RPUSH".into(), "list".into()].into_iter().chain(numbers));
    (0..50_000).for_each(|_| encode(&mut log, ["LREM", "list", "0", "absent"]));
    fs::write(dir.path().join("appendonly.aof"), log)?;
    let args = format!("--port 0 --unixsocket socket --appendonly yes --metrics-port {port}");
    let mut server = Command::new(program())
        .args(args.split(' ').chain(["--bind", "127.0.0.1"]))
        .current_dir(dir.path())
        .stdout(Stdio::null())
        .spawn()?;
    let answers = [
        ("/readyz", "503 loading"),
        ("/healthz", "503 loading"),
        ("/metrics", "\nredkite_loading 1"),
    ];
    let outcome = answers.into_iter().try_for_each(|(path, expected)| {
        wait_until(path, PATIENCE, || Ok(get(port, path).is_ok_and(|text| text.contains(expected))))
    });
    server.kill()?;
    server.wait()?;
    outcome
}
