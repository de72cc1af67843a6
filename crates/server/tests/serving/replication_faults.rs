//! Replication with a stand-in at the other end, which misbehaves.

use std::io::{BufReader, Write};
use std::net::{TcpListener, TcpStream};

use anyhow::Result;
use redkite_harness::{Server, Value, encode};

use crate::replication::{follow, replica_of, wait_for_reply};
use crate::support::{PATIENCE, check, program, wait_for_info};

const ID: &str = "0123456789012345678901234567890123456789";

/// Plays a primary up to PSYNC, and returns that request.
fn accept(listener: &TcpListener) -> Result<(TcpStream, String)> {
    let (mut socket, _) = listener.accept()?;
    socket.set_read_timeout(Some(PATIENCE))?;
    let mut requests = BufReader::new(socket.try_clone()?);
    loop {
        let request = Value::read(&mut requests)?.to_string();
        if request.contains("PSYNC") {
            return Ok((socket, request));
        }
        socket.write_all(b"+OK\r\n")?;
    }
}

fn full_sync(snapshot: &[u8]) -> Vec<u8> {
    [format!("+FULLRESYNC {ID} 100\r\n${}\r\n", snapshot.len()).as_bytes(), snapshot].concat()
}

fn stream(commands: &[&str]) -> Vec<u8> {
    let mut bytes = Vec::new();
    commands.iter().for_each(|command| encode(&mut bytes, command.split(' ')));
    bytes
}

fn snapshot(file: &str) -> Result<Vec<u8>> {
    let source = Server::start(&program(), &["--dbfilename", file])?;
    check(&mut source.connect()?, &[("SET new value", "+OK"), ("SAVE", "+OK")])?;
    Ok(std::fs::read(source.dir().join(file))?)
}

#[test]
fn a_broken_or_corrupt_full_sync_leaves_the_earlier_data() -> Result<()> {
    for file in ["dump.snap", "dump.rdb"] {
        let (listener, snapshot) = (TcpListener::bind("127.0.0.1:0")?, snapshot(file)?);
        let replica = Server::start(&program(), &[])?;
        let mut client = replica.connect()?;
        client.ok(["SET", "old", "value"])?;
        follow(&mut client, listener.local_addr()?.port())?;

        let (whole, mut corrupt) = (full_sync(&snapshot), snapshot.clone());
        corrupt[snapshot.len() - 12] ^= 1;
        let wrong_mark = format!("+FULLRESYNC {ID} 0\r\n$EOF:{ID}\r\n").into_bytes();
        let wrong_mark = [&wrong_mark[..], &snapshot, &[b'x'; 40]].concat();
        for sent in [&whole[..whole.len() - 1], &full_sync(&corrupt), &wrong_mark] {
            accept(&listener)?.0.write_all(sent)?;
        }
        let (mut socket, _) = accept(&listener)?;
        assert!(client.info("master_link_last_error")?.starts_with("full sync failed"));
        check(&mut client, &[("KEYS *", r#"["old"]"#)])?;
        socket.write_all(&whole)?;
        wait_for_reply(&mut client, "KEYS *", r#"["new"]"#)?;
    }
    Ok(())
}

#[test]
fn half_a_transaction_is_resumed_and_a_failed_command_is_not() -> Result<()> {
    let (listener, snapshot) = (TcpListener::bind("127.0.0.1:0")?, snapshot("dump.rdb")?);
    let replica = Server::start(&program(), &[])?;
    let mut client = replica.connect()?;
    follow(&mut client, listener.local_addr()?.port())?;
    let (done, open) = (stream(&["INCR n"]), stream(&["MULTI", "INCR n"]));
    accept(&listener)?.0.write_all(&[&full_sync(&snapshot)[..], &done, &open].concat())?;

    let (mut socket, request) = accept(&listener)?;
    assert_eq!(request, format!(r#"["PSYNC", "{ID}", "{}"]"#, 101 + done.len()));
    check(&mut client, &[("GET n", "\"1\"")])?;
    let rest = stream(&["EXEC", "GRAPH.QUERY roads RETURN", "INCR n"]);
    socket.write_all(&[b"+CONTINUE\r\n", &open[..], &rest].concat())?;

    let (_socket, request) = accept(&listener)?;
    assert_eq!(request, r#"["PSYNC", "?", "-1"]"#);
    let error = client.info("master_link_last_error")?;
    assert!(
        error.starts_with("cannot apply GRAPH.QUERY roads from the primary: ERR unknown"),
        "{error}"
    );
    check(&mut client, &[("GET n", "\"2\"")])
}

#[test]
fn a_replica_that_stops_reading_is_dropped_and_holds_up_nobody() -> Result<()> {
    let limit = ["--client-output-buffer-limit", "replica 8mb 0 0"];
    let primary = Server::start(&program(), &limit)?;
    let (mut writer, (_replica, mut reader)) = (primary.connect()?, replica_of(&primary, &[])?);
    let mut stuck = primary.connect()?;
    stuck.send(["PSYNC", "?", "-1"])?;
    wait_for_info(&mut writer, "connected_slaves", 2)?;
    let value = "x".repeat(1 << 20);
    for _ in 0..40 {
        writer.ok(["SET", "k", &value])?;
        check(&mut writer, &[("WAIT 1 0", "1")])?;
    }
    assert_eq!(writer.info("connected_slaves")?, "1");
    assert!(writer.info("replica_last_error")?.contains("client-output-buffer-limit"));
    assert!(writer.info("mem_total_replication_buffers")?.parse::<usize>()? < 2 << 20);
    assert_eq!(reader.info("master_total_sync_attempts")?, "1");
    Ok(())
}
