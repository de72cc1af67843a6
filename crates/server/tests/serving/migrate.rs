//! MIGRATE between two servers.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::{fs, thread};

use anyhow::Result;
use redkite_harness::{Client, Contents, Server, free_port};

use crate::support::{ask, check, program};

struct Pair {
    source: Server,
    target: Server,
    here: Client,
    there: Client,
}

impl Pair {
    fn start(source_settings: &[&str]) -> Result<Self> {
        let source = Server::start(&program(), source_settings)?;
        let target = Server::start(&program(), &[])?;
        Ok(Self { here: source.connect()?, there: target.connect()?, source, target })
    }

    #[track_caller]
    fn migrate(&mut self, rest: &str, expected: &str) {
        let command = format!("MIGRATE 127.0.0.1 {} {rest}", self.target.port());
        let reply = ask(&mut self.here, &command).unwrap();
        assert!(reply.starts_with(expected), "{command} gave {reply}");
    }
}

const REFUSED: &str = "(error) ERR Target instance replied with error: ";

#[test]
fn a_key_moves_with_its_deadline() -> Result<()> {
    let mut pair = Pair::start(&[])?;
    pair.migrate("k 2 60000", "+NOKEY");
    pair.here.ok(["SET", "k", "1", "EX", "1000"])?;
    pair.migrate("k 2 60000 COPY", "+OK");
    pair.here.ok(["INCR", "k"])?;
    pair.migrate("k 2 60000", &format!("{REFUSED}BUSYKEY"));
    pair.migrate("k 99 60000", &format!("{REFUSED}ERR DB index is out of range"));
    pair.migrate("k 2 60000 replace", "+OK");
    check(&mut pair.here, &[("EXISTS k", "0")])?;
    check(&mut pair.there, &[("DBSIZE", "0"), ("SELECT 2", "+OK"), ("INCR k", "3")])?;
    assert!((800..=1000).contains(&pair.there.ok(["TTL", "k"])?.integer()?));
    assert_eq!(pair.here.info("migrate_cached_sockets")?, "1");
    Ok(())
}

#[test]
fn only_the_keys_that_arrive_are_deleted_and_logged() -> Result<()> {
    let mut pair = Pair::start(&["--appendonly", "yes", "--appendfsync", "always"])?;
    pair.here.ok(["MSET", "a", "1", "b", "2", "c", "3"])?;
    pair.there.ok(["SET", "b", "20"])?;
    pair.migrate(" 0 60000 KEYS a b missing c", &format!("{REFUSED}BUSYKEY"));
    check(&mut pair.here, &[("KEYS *", r#"["b"]"#)])?;
    check(&mut pair.there, &[("MGET a b c", r#"["1", "20", "3"]"#)])?;
    let log = fs::read(pair.source.dir().join("appendonlydir/appendonly.aof.1.incr.aof"))?;
    let commands = &log[..log.len() - "#SUM:12345678\r\n".len()];
    assert!(
        commands.ends_with(b"*3\r\n$3\r\nDEL\r\n$1\r\na\r\n$1\r\nc\r\n"),
        "{}",
        log.escape_ascii()
    );
    Ok(())
}

#[test]
fn many_keys_and_large_ones_move_in_one_call() -> Result<()> {
    let mut pair = Pair::start(&["--rdbcompression", "no"])?;
    let keys: Vec<_> = (0..2500).map(|n| format!("key:{n}")).collect();
    pair.here.pipeline(keys.iter().map(|key| ["RPUSH", key, key]))?;
    pair.here.ok(["SET", "large", &"x".repeat(3 << 20)])?;
    let before = Contents::read(&mut pair.here)?;
    pair.migrate(&format!(" 0 60000 KEYS large {}", keys.join(" ")), "+OK");
    check(&mut pair.here, &[("DBSIZE", "0")])?;
    assert!(Contents::read(&mut pair.there)? == before);
    Ok(())
}

#[test]
fn it_logs_in_and_outlives_a_closed_connection() -> Result<()> {
    let mut pair = Pair::start(&[])?;
    pair.here.ok(["MSET", "a", "1", "b", "2"])?;
    pair.there.ok("ACL SETUSER mover on >KEYS ~* +@all".split(' '))?;
    pair.there.ok("CONFIG SET requirepass secret".split(' '))?;
    pair.migrate("a 0 60000", &format!("{REFUSED}NOAUTH"));
    pair.migrate("a 0 60000 AUTH wrong", &format!("{REFUSED}WRONGPASS"));
    pair.migrate("a 0 60000 AUTH secret", "+OK");
    check(&mut pair.there, &[("CLIENT KILL TYPE normal", "1")])?;
    pair.migrate(" 0 60000 AUTH2 mover KEYS KEYS b", "+OK");
    check(&mut pair.there, &[("MGET a b", r#"["1", "2"]"#)])
}

#[test]
fn bad_arguments_and_bad_targets_lose_nothing() -> Result<()> {
    let mut pair = Pair::start(&[])?;
    pair.here.ok(["SET", "k", "1"])?;
    pair.migrate("k 0 1 AUTH", "(error) ERR syntax error");
    pair.migrate("k x 1 AUTH2 user", "(error) ERR syntax error");
    pair.migrate("k x 1", "(error) ERR value is not an integer");
    pair.migrate("k 0 1 KEYS k", "(error) ERR When using MIGRATE KEYS option");

    let mut to = |port: u16| ask(&mut pair.here, &format!("MIGRATE 127.0.0.1 {port} k 0 200"));
    assert!(to(free_port()?)?.starts_with("(error) IOERR"));
    let silent = TcpListener::bind("127.0.0.1:0")?;
    let timed_out = "(error) IOERR error or timeout reading to target instance";
    assert_eq!(to(silent.local_addr()?.port())?, timed_out);
    let web = TcpListener::bind("127.0.0.1:0")?;
    let port = web.local_addr()?.port();
    let answer = thread::spawn(move || {
        let (mut socket, _) = web.accept()?;
        _ = socket.read(&mut [0; 1024])?;
        socket.write_all(b"HTTP/1.1 400 Bad Request\r\n")
    });
    assert!(to(port)?.starts_with("(error) IOERR"));
    answer.join().unwrap()?;

    check(
        &mut pair.here,
        &[
            ("EXISTS k", "1"),
            ("COMMAND GETKEYS MIGRATE h 1 k 0 0 AUTH KEYS", r#"["k"]"#),
            ("COMMAND GETKEYS MIGRATE h 1  0 0 AUTH2 KEYS x KEYS KEYS b", r#"["KEYS", "b"]"#),
        ],
    )
}
