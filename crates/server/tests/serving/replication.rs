//! Replication between our own servers. `cargo xtask compat replication` mixes in the peers.

use anyhow::Result;
use redkite_harness::{Client, Contents, Server, Signal, wait_until};

use crate::support::{PATIENCE, ask, check, program, serve, wait_for_info};

pub fn follow(client: &mut Client, port: u16) -> Result<()> {
    client.ok(["REPLICAOF", "127.0.0.1", &port.to_string()]).map(drop)
}

/// A replica that has synced, and a connection to it.
pub fn replica_of(primary: &Server, args: &[&str]) -> Result<(Server, Client)> {
    let port = primary.port().to_string();
    let server = Server::start(&program(), &[&["--replicaof", "127.0.0.1", &port], args].concat())?;
    let mut client = server.connect()?;
    wait_for_info(&mut client, "master_link_status", "up")?;
    Ok((server, client))
}

pub fn wait_for_reply(client: &mut Client, command: &str, expected: &str) -> Result<()> {
    let condition = format!("{command} gives {expected}");
    wait_until(&condition, PATIENCE, || Ok(ask(client, command)?.contains(expected)))
}

#[test]
fn a_chain_carries_data_scripts_and_messages() -> Result<()> {
    serve(&[], |primary| {
        let mut writer = primary.connect()?;
        writer.ok(["SET", "large", &"0123456789".repeat(400_000)])?;
        check(&mut writer, &[("BF.ADD seen a", "1"), ("SELECT 3", "+OK")])?;
        let (middle, mut relay) = replica_of(primary, &[])?;
        check(&mut writer, &[("RPUSH list a", "1"), ("WAIT 1 0", "1")])?;
        // This one joins a stream that will not select database 3 again.
        let (last, mut subscriber) = replica_of(&middle, &[])?;
        subscriber.ok(["SUBSCRIBE", "news"])?;
        writer.ok(["EVAL", "redis.call('INCR', 'n') return redis.call('LPOP', 'list')", "0"])?;
        writer.ok(["APPEND", "larger", &"x".repeat(5_000_000)])?;
        writer.ok(["PUBLISH", "news", "hello"])?;
        assert_eq!(subscriber.read()?.to_string(), r#"["message", "news", "hello"]"#);

        let [expected, found] = [primary, &last].map(|it| Contents::read(&mut it.connect()?));
        assert_eq!(expected?.first_difference(&found?), None);
        assert_eq!(last.connect()?.info("master_replid")?, writer.info("master_replid")?);
        let refusal = "(error) READONLY You can't write against a read only replica.";
        check(&mut relay, &[("SET k v", refusal), ("PUBLISH news local", "0")])
    })
}

#[test]
fn a_replica_hides_an_expired_key_until_the_primary_deletes_it() -> Result<()> {
    let primary = Server::start(&program(), &["--enable-debug-command", "yes"])?;
    let (mut writer, (_replica, mut reader)) = (primary.connect()?, replica_of(&primary, &[])?);
    let steps = [("DEBUG SET-ACTIVE-EXPIRE 0", "+OK"), ("SET k v PX 20", "+OK"), ("WAIT 1 0", "1")];
    check(&mut writer, &steps)?;
    wait_for_reply(&mut reader, "GET k", "(nil)")?;
    check(&mut reader, &[("DBSIZE", "1")])?;
    check(&mut writer, &[("GET k", "(nil)")])?;
    wait_for_reply(&mut reader, "DBSIZE", "0")
}

#[test]
fn links_resume_after_a_kill_and_after_a_promotion() -> Result<()> {
    let primary = Server::start(&program(), &[])?;
    let mut writer = primary.connect()?;
    let ((heir, mut first), (_other, mut second)) =
        (replica_of(&primary, &[])?, replica_of(&primary, &[])?);
    check(&mut writer, &[("SELECT 2", "+OK"), ("INCR n", "1"), ("WAIT 2 0", "2")])?;
    check(&mut first, &[("CLIENT KILL TYPE master", "1")])?;
    check(&mut writer, &[("INCR n", "2"), ("WAIT 2 0", "2"), ("CLIENT KILL TYPE replica", "2")])?;
    check(&mut writer, &[("INCR n", "3"), ("WAIT 2 0", "2")])?;
    assert_eq!(writer.info("sync_full")?, "2");

    check(&mut writer, &[("FAILOVER ABORT", "(error) ERR No failover in progress.")])?;
    writer.ok(["FAILOVER", "TO", "127.0.0.1", &heir.port().to_string()])?;
    let refusal = "(error) READONLY You can't write against a read only replica.";
    check(&mut writer, &[("INCR n", refusal)])?;
    wait_for_info(&mut first, "role", "master")?;
    follow(&mut second, heir.port())?;
    check(&mut first, &[("SELECT 2", "+OK"), ("INCR n", "4"), ("WAIT 2 0", "2")])?;
    check(&mut writer, &[("GET n", "\"4\"")])?;
    assert_eq!(first.info("sync_full")?, "0");
    Ok(())
}

#[test]
fn waits_count_only_replicas_that_have_the_write() -> Result<()> {
    let primary = Server::start(&program(), &[])?;
    let mut writer = primary.connect()?;
    let (mut logging, _) = replica_of(&primary, &["--appendonly", "yes"])?;
    let (plain, _) = replica_of(&primary, &[])?;
    check(&mut writer, &[("SET k 1", "+OK"), ("WAIT 2 0", "2"), ("WAITAOF 0 1 0", "[0, 1]")])?;
    plain.signal(Signal::STOP)?;
    check(&mut writer, &[("WAIT 2 0", "2"), ("SET k 2", "+OK"), ("WAITAOF 0 1 0", "[0, 1]")])?;
    check(&mut writer, &[("WAIT 2 50", "1")])?;

    // A failover to the stopped replica runs out of time, and the held write then goes through.
    writer.ok(["FAILOVER", "TO", "127.0.0.1", &plain.port().to_string(), "TIMEOUT", "50"])?;
    check(&mut writer, &[("SET k 3", "+OK"), ("WAITAOF 0 1 0", "[0, 1]")])?;

    let mut stopper = primary.connect()?;
    stopper.send(["SHUTDOWN"])?;
    wait_for_reply(&mut writer, "SHUTDOWN ABORT", "+OK")?;
    assert!(stopper.read()?.to_string().contains("Errors trying to SHUTDOWN"));

    drop(primary);
    logging.restart()?;
    check(&mut logging.connect()?, &[("GET k", "\"3\"")])
}

#[test]
fn a_shutdown_waits_for_a_replica_that_is_behind() -> Result<()> {
    let mut primary = Server::start(&program(), &["--shutdown-timeout", "600"])?;
    let (mut writer, (replica, mut reader)) = (primary.connect()?, replica_of(&primary, &[])?);
    check(&mut writer, &[("WAIT 1 0", "1")])?;
    replica.signal(Signal::STOP)?;
    writer.ok(["SET", "k", &"x".repeat(30_000_000)])?;
    writer.send(["SHUTDOWN"])?;
    wait_for_info(&mut primary.connect()?, "blocked_clients", 1)?;
    replica.signal(Signal::CONT)?;
    wait_until("the primary ends", PATIENCE, || Ok(!primary.is_running()))?;
    check(&mut reader, &[("STRLEN k", "30000000")])
}

#[test]
fn settings_guard_both_ends() -> Result<()> {
    let primary = Server::start(&program(), &["--min-replicas-to-write", "1"])?;
    let mut writer = primary.connect()?;
    check(&mut writer, &[("SET k v", "(error) NOREPLICAS Not enough good replicas to write.")])?;
    writer.ok("ACL SETUSER copier on >secret +psync +replconf +ping".split(' '))?;
    writer.ok(["CONFIG", "SET", "requirepass", "other"])?;

    let settings = "--masteruser copier --masterauth wrong --replica-serve-stale-data no \
        --replica-announce-ip replica.test --replica-announce-port 7";
    let replica = Server::start(&program(), &settings.split(' ').collect::<Vec<_>>())?;
    let mut reader = replica.connect()?;
    follow(&mut reader, primary.port())?;
    wait_for_reply(&mut reader, "INFO replication", "the primary refused AUTH: WRONGPASS")?;
    assert!(ask(&mut reader, "GET k")?.starts_with("(error) MASTERDOWN"));
    reader.ok(["CONFIG", "SET", "masterauth", "secret"])?;
    wait_for_reply(&mut writer, "SET k v", "+OK")?;
    wait_for_reply(&mut reader, "GET k", "\"v\"")?;
    assert!(writer.info("slave0")?.starts_with("ip=replica.test,port=7,state=online"));

    let invalid = "(error) ERR Invalid host name or address";
    check(&mut writer, &[("REPLCONF ip-address a,port=1", invalid), ("REPLICAOF a\nb 1", invalid)])
}
