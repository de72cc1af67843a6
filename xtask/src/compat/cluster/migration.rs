//! MIGRATE to and from Redis and Valkey, and over TLS.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use redkite_harness::cluster::View;
use redkite_harness::{Peer, Server, Signal, free_port, make_certificates};
use tempfile::TempDir;

use super::data::{SLOT_OF_B, Strings, expect, open_migration};
use super::{Subject, with_logs};

const FILL: [&str; 6] = [
    "SET string hello",
    "RPUSH list a b c",
    "HSET hash name kite",
    "SADD set 1 2 3",
    "ZADD board 1.5 a 2 b",
    "XADD log 1-1 a b",
];

const READ: [&str; 6] = [
    "GET string",
    "LRANGE list 0 -1",
    "HGETALL hash",
    "SORT set",
    "ZRANGE board 0 -1 WITHSCORES",
    "XRANGE log - +",
];

/// Keys of each type go to a peer and come back.
pub fn with_peers(subject: &Subject) -> Result<()> {
    // Redis and Valkey do not take each other's payloads.
    let peers =
        Peer::ALL.into_iter().filter(|peer| subject.is_ours() || peer.name() == subject.name);
    for peer in peers {
        let here = Server::start(&subject.program, &[])?;
        let there = Server::start(&peer.server()?, &[])?;
        here.connect()?.pipeline(FILL.map(|line| line.split(' ')))?;
        expect(here.port(), "DBSIZE", "6")?;
        let read = |server: &Server| server.connect()?.pipeline(READ.map(|line| line.split(' ')));
        let original = read(&here)?;
        for (from, to) in [(&here, &there), (&there, &here)] {
            let keys = "string list hash set board log";
            let command = format!("MIGRATE 127.0.0.1 {}  0 30000 KEYS {keys}", to.port());
            expect(from.port(), &command, "+OK")?;
            expect(from.port(), "DBSIZE", "0")?;
            ensure!(read(to)? == original, "a value changed on its way to or from {}", peer.name());
        }
    }
    Ok(())
}

pub fn over_tls(subject: &Subject) -> Result<()> {
    let certificates = TempDir::with_prefix("redkite-")?;
    make_certificates(certificates.path())?;
    let start = || {
        let (file, port) =
            (|name| certificates.path().join(name).display().to_string(), free_port()?);
        let settings = [
            ["--tls-cluster", "yes"],
            ["--tls-port", &port.to_string()],
            ["--tls-ca-cert-file", &file("ca.crt")],
            ["--tls-cert-file", &file("server.crt")],
            ["--tls-key-file", &file("server.key")],
        ];
        anyhow::Ok((Server::start(&subject.program, settings.as_flattened())?, port))
    };
    let ((source, _), (target, tls_port)) = (start()?, start()?);
    expect(source.port(), "SETRANGE large 500000 x", "500001")?;
    expect(source.port(), "CONFIG SET rdbcompression no", "+OK")?;
    expect(source.port(), &format!("MIGRATE 127.0.0.1 {tls_port} large 0 30000"), "+OK")?;
    expect(target.port(), "STRLEN large", "500001")
}

/// A key stays until the target's replica has it, and is not written to until the source's replica
/// knows that it has gone.
pub fn awaits_replicas(subject: &Subject) -> Result<()> {
    with_logs(subject.cluster(1, &[])?, |cluster| {
        let view = View::of(cluster.admin().port)?;
        let (source, target) = (view.owner(SLOT_OF_B)?, view.owner(16_383)?);
        let keys = Strings::write(source.port, "{b}", 1, 1)?.0;

        let replica = cluster.node(view.replica_of(target)?.port)?;
        replica.signal(Signal::STOP)?;
        let refusal = open_migration(source, target, &keys).err().map(|error| error.to_string());
        ensure!(refusal.as_ref().is_some_and(|text| text.contains("IOERR")), "it gave {refusal:?}");
        expect(source.port, "GET {b}0", r#""{b}0""#)?;
        replica.signal(Signal::CONT)?;

        let mut writer = cluster.node(source.port)?.connect()?;
        let replica = cluster.node(view.replica_of(source)?.port)?;
        replica.signal(Signal::STOP)?;
        open_migration(source, target, &keys)?;
        let start = Instant::now();
        writer.ok(["SET", "{bar}", "in another slot"])?;
        ensure!(start.elapsed() < Duration::from_secs(1), "a write that needs no ASK waited");
        writer.send(["SET", "{b}0", "new"])?;
        thread::sleep(Duration::from_millis(200));
        ensure!(!writer.is_readable()?, "a write was answered with {}", writer.read()?);
        replica.signal(Signal::CONT)?;
        let reply = writer.read()?.to_string();
        ensure!(reply.starts_with("(error) ASK "), "the write gave {reply}");
        Ok(())
    })
}
