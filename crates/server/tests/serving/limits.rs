//! After each kind of excess, other clients are still answered and memory stays bounded.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use redkite_harness::{Client, Server, wait_until};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tempfile::TempDir;

use crate::support::{PATIENCE, ask, check, program, read_until_closed, serve, wait_for_info};

const FULL: &str = "-ERR max number of clients reached\r\n";

fn assert_healthy(client: &mut Client, megabytes: usize) -> Result<()> {
    let allocated: usize = client.info("allocator_allocated")?.parse()?;
    assert!((1..megabytes << 20).contains(&allocated), "{allocated} bytes are allocated");
    check(client, &[("SET k v", "+OK")])
}

/// Sends `bytes`, of which the server may not wait for the end, and returns what it says.
fn overwhelm(server: &Server, bytes: &[u8]) -> Result<String> {
    let client = server.connect()?;
    let _closed_early = client.socket().write_all(bytes);
    read_until_closed(client.socket())
}

#[test]
fn ten_thousand_connections_with_unfinished_requests_cost_little() -> Result<()> {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    let descriptors = maximum.unwrap_or(u64::MAX).min(11_000);
    setrlimit(Resource::Nofile, Rlimit { current: Some(descriptors), maximum })?;
    let count = descriptors.saturating_sub(1000) as usize;
    serve(&["--maxclients", "10100", "--maxmemory", "64mb"], |server| {
        let (client, mut sockets) = (&mut server.connect()?, Vec::new());
        for index in 1..=count {
            let mut socket = server.connect()?.socket().try_clone()?;
            socket.write_all(b"*2147483647\r\n$536870912\r\nabc")?;
            sockets.push(socket);
            // Stays within the listen backlog.
            if index % 100 == 0 {
                wait_for_info(client, "connected_clients", index + 1)?;
            }
        }
        assert_healthy(client, 32)?;
        drop(sockets);
        wait_for_info(client, "connected_clients", 1)
    })
}

#[test]
fn a_subscriber_that_never_reads_is_dropped() -> Result<()> {
    serve(&["--client-output-buffer-limit", "pubsub 1mb 0 0"], |server| {
        let (mut deaf, client) = (server.connect()?, &mut server.connect()?);
        deaf.ok(["SUBSCRIBE", "news"])?;
        let publish = format!("PUBLISH news {}", "x".repeat(50_000));
        wait_until("it is dropped", PATIENCE, || Ok(ask(client, &publish)? == "0"))?;
        wait_for_info(client, "connected_clients", 1)?;
        assert_healthy(client, 16)
    })
}

#[test]
fn too_much_input_closes_the_connection() -> Result<()> {
    serve(&["--client-query-buffer-limit", "1mb"], |server| {
        let filler = "x".repeat(3 << 20);
        for start in ["*1\r\n$5000000\r\n", "BLPOP none 0\r\n"] {
            assert_eq!(overwhelm(server, format!("{start}{filler}").as_bytes())?, "");
        }
        let endless_line = overwhelm(server, filler.as_bytes())?;
        assert_eq!(endless_line, "-ERR Protocol error: too big inline request\r\n");
        let client = &mut server.connect()?;
        assert_eq!(client.info("client_query_buffer_limit_disconnections")?, "2");
        assert_healthy(client, 16)
    })
}

#[test]
fn a_fast_pipeline_is_not_taken_for_too_much_input() -> Result<()> {
    serve(&["--client-query-buffer-limit", "1mb"], |server| {
        let (mut client, value) = (server.connect()?, "x".repeat(4000));
        client.socket().write_all(format!("SET k {value}\r\n").repeat(2000).as_bytes())?;
        (0..2000).try_for_each(|_| client.read().map(|reply| assert_eq!(reply.to_string(), "+OK")))
    })
}

#[test]
fn output_that_a_client_does_not_read_is_listed_and_limited() -> Result<()> {
    serve(&[], |server| {
        let (mut deaf, client) = (server.connect()?, &mut server.connect()?);
        let id = ask(&mut deaf, "CLIENT ID")?;
        client.ok(["SET", "k", &"x".repeat(1 << 20)])?;
        deaf.socket().write_all(&b"GET k\r\n".repeat(64))?;
        wait_until("it is listed", PATIENCE, || {
            let line = ask(client, &format!("CLIENT LIST ID {id}"))?;
            let unsent = line.split(' ').find_map(|field| field.strip_prefix("omem="));
            Ok(unsent.unwrap_or("0").parse::<usize>()? > 40 << 20)
        })?;
        assert_healthy(client, 16)?;
        client.ok(["CONFIG", "SET", "client-output-buffer-limit", "normal 32mb 0 0"])?;
        wait_for_info(client, "client_output_buffer_limit_disconnections", 1)?;
        wait_for_info(client, "connected_clients", 1)
    })
}

#[test]
fn an_idle_connection_is_held_to_the_limits_of_now() -> Result<()> {
    serve(&["--requirepass", "secret"], |server| {
        let (mut early, mut late, mut admin) =
            (server.connect()?, server.connect()?, server.connect()?);
        assert!(ask(&mut early, "PING")?.contains("NOAUTH"));
        admin.ok(["AUTH", "secret"])?;
        admin.ok(["CONFIG", "SET", "requirepass", ""])?;
        let big = "x".repeat(100_000);
        assert!(early.ok(["ECHO", &big])?.text()? == big);

        check(&mut late, &[("PING", "+PONG")])?;
        admin.ok(["CONFIG", "SET", "proto-max-bulk-len", "1mb"])?;
        late.socket().write_all(b"*2\r\n$4\r\nECHO\r\n$2000000\r\n")?;
        assert_eq!(
            read_until_closed(late.socket())?,
            "-ERR Protocol error: invalid bulk length\r\n"
        );
        Ok(())
    })
}

#[test]
fn only_small_requests_are_read_before_authentication() -> Result<()> {
    serve(&["--requirepass", "secret"], |server| {
        let refusal = overwhelm(server, b"*1\r\n$16385\r\n")?;
        assert_eq!(refusal, "-ERR Protocol error: unauthenticated bulk length\r\n");
        let big = "x".repeat(100_000);
        let replies = server.connect()?.pipeline([["AUTH", "secret"], ["ECHO", &big]])?;
        assert!(replies[1].text()? == big);
        Ok(())
    })
}

#[test]
fn a_reply_that_would_be_huge_is_an_error() -> Result<()> {
    serve(&["--max-reply-size", "1mb"], |server| {
        let client = &mut server.connect()?;
        client.ok(["SADD", "set", "member"])?;
        assert!(ask(client, "SRANDMEMBER set -1000000000000")?.starts_with("(error) ERR "));
        assert_healthy(client, 16)
    })
}

#[test]
fn clients_that_hold_too_much_memory_are_dropped() -> Result<()> {
    serve(&["--maxmemory-clients", "2mb"], |server| {
        let request = format!("*1\r\n$50000000\r\n{}", "x".repeat(8 << 20));
        assert_eq!(overwhelm(server, request.as_bytes())?, "");
        let client = &mut server.connect()?;
        assert_eq!(client.info("evicted_clients")?, "1");
        assert_healthy(client, 16)
    })
}

#[test]
#[cfg(target_os = "linux")]
fn memory_goes_back_to_the_system_after_a_flush() -> Result<()> {
    serve(&[], |server| {
        let (client, value) = (&mut server.connect()?, "x".repeat(10_000));
        let resident = |client: &mut Client| anyhow::Ok(client.info("used_memory_rss")?.parse()?);
        let before: usize = resident(client)?;
        client.pipeline((0..20_000).map(|key| ["SET".into(), key.to_string(), value.clone()]))?;
        assert!(resident(client)? > before + (150 << 20));
        client.ok(["FLUSHALL", "ASYNC"])?;
        wait_until("it is back", PATIENCE, || Ok(resident(client)? < before + (20 << 20)))
    })
}

#[test]
fn maxclients_turns_the_next_client_away() -> Result<()> {
    serve(&[], |server| {
        let client = &mut server.connect()?;
        wait_for_info(client, "connected_clients", 1)?;
        check(client, &[("CONFIG SET maxclients 1", "+OK")])?;
        assert_eq!(overwhelm(server, b"")?, FULL);
        assert_eq!(client.info("rejected_connections")?, "1");
        Ok(())
    })
}

#[test]
fn an_idle_client_times_out() -> Result<()> {
    serve(&["--timeout", "1"], |server| {
        assert_eq!(overwhelm(server, b"PING\r\n")?, "+PONG\r\n");
        Ok(())
    })
}

#[test]
fn without_file_descriptors_clients_are_told_so() -> Result<()> {
    // With 25 of them taken behind its back, the server runs out before it reaches maxclients.
    let dir = TempDir::new()?;
    let script = format!(
        "ulimit -n 64; for n in $(seq 10 34); do eval \"exec $n</dev/null\"; done; exec {:?} \"$@\"",
        program()
    );
    std::fs::write(dir.path().join("start.sh"), script)?;
    let server = Server::start_in(dir, Path::new("bash"), &["start.sh", "--io-threads", "1"])?;
    let client = &mut server.connect()?;
    check(client, &[("CONFIG GET maxclients", r#"["maxclients", "32"]"#)])?;

    let crowd: Vec<_> = (0..40).map(|_| server.connect()).collect::<Result<_>>()?;
    assert_eq!(read_until_closed(crowd[39].socket())?, FULL);
    assert!(client.info("connected_clients")?.parse::<u32>()? < 32);
    drop(crowd);
    wait_for_info(client, "connected_clients", 1)?;
    check(&mut server.connect()?, &[("PING", "+PONG")])
}
