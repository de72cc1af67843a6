//! Each limit refuses quickly, and leaves other clients served.

use redkite_engine::ClientState;
use redkite_engine::config::{Config, RenamedCommand};

use crate::rig::{Rig, START_MS};

#[test]
fn a_subscriber_that_never_reads_is_dropped_at_the_hard_limit() {
    let mut rig = Rig::new(&[("client-output-buffer-limit", "pubsub 10000 0 0")]);
    let (subscriber, publisher) = (rig.connect(), rig.connect());
    rig.ask(subscriber, "SUBSCRIBE news");
    let publish = format!("PUBLISH news {}", "x".repeat(7000));
    let replies: Vec<_> = (0..5).map(|_| rig.ask(publisher, &publish)).collect();
    assert_eq!(replies, [":1", ":1", ":1", ":1", ":0"]);
    assert_eq!(rig.engine.core.state(subscriber), ClientState::Killed);
    assert_eq!(rig.engine.core.next_ready(), Some(subscriber));
    assert_eq!(rig.info("client_output_buffer_limit_disconnections"), "1");
}

#[test]
fn the_soft_limit_must_be_passed_for_its_whole_time() {
    let mut rig = Rig::new(&[("client-output-buffer-limit", "normal 0 100 2")]);
    let (slow, stuck) = (rig.connect(), rig.connect());
    let echo = format!("ECHO {}", "x".repeat(20_000));
    rig.send(slow, &echo);
    rig.send(stuck, &echo);
    rig.pass(2000);
    rig.read(slow);
    rig.pass(2000);
    assert_eq!(rig.engine.core.state(slow), ClientState::Runnable);
    assert_eq!(rig.engine.core.state(stuck), ClientState::Killed);
}

#[test]
fn a_reply_that_is_too_large_becomes_an_error_in_its_own_place() {
    let mut rig = Rig::new(&[("max-reply-size", "1mb")]);
    let client = rig.connect();
    rig.ask(client, "SADD s member");
    let (huge, error) = ("SRANDMEMBER s -1000000000000", "-ERR reply exceeds maximum allowed size");
    assert_eq!(rig.ask(client, huge), error);
    for line in ["MULTI", "INCR n", huge, "INCR n"] {
        rig.ask(client, line);
    }
    assert_eq!(rig.ask(client, "EXEC"), format!("*3 :1 {error} :2"));
}

#[test]
fn maxmemory_clients_takes_the_largest_client_that_is_not_exempt() {
    let mut rig = Rig::new(&[("maxmemory-clients", "1mb")]);
    let [small, exempt, large] = [(); 3].map(|()| rig.connect());
    rig.ask(exempt, "CLIENT NO-EVICT ON");
    rig.engine.core.note_input(exempt, 1, 1, 700_000);
    rig.engine.core.note_input(large, 1, 1, 400_000);
    let states = [small, exempt, large].map(|id| rig.engine.core.state(id));
    assert_eq!(states, [ClientState::Runnable, ClientState::Runnable, ClientState::Killed]);
    assert_eq!(rig.info("evicted_clients"), "1");
}

#[test]
fn a_transaction_cannot_grow_past_the_query_buffer_limit() {
    let mut rig = Rig::new(&[("client-query-buffer-limit", "1mb")]);
    let client = rig.connect();
    rig.ask(client, "MULTI");
    let set = format!("SET k {}", "x".repeat(100_000));
    assert_eq!((0..20).take_while(|_| rig.send(client, &set)).count(), 11);
    assert_eq!(rig.engine.core.state(client), ClientState::Killed);
}

#[test]
fn the_timeout_spares_clients_that_are_waiting() {
    let mut rig = Rig::new(&[("timeout", "5")]);
    let [idle, blocked, subscriber] = [(); 3].map(|()| rig.connect());
    rig.ask(blocked, "BLPOP q 0");
    rig.ask(subscriber, "SUBSCRIBE news");
    rig.pass(5000);
    assert_eq!(rig.engine.core.state(idle), ClientState::Runnable);
    rig.pass(100);
    let states = [idle, blocked, subscriber].map(|id| rig.engine.core.state(id));
    assert_eq!(states, [ClientState::Killed, ClientState::Waiting, ClientState::Runnable]);
}

#[test]
fn clients_that_vanish_leave_nothing_behind() {
    let mut rig = Rig::new(&[]);
    for script in [
        &["BLPOP a b 100"][..],
        &["WATCH a", "MULTI", "SET a 1"],
        &["SUBSCRIBE a", "PSUBSCRIBE *", "SSUBSCRIBE a"],
        &["CLIENT TRACKING ON BCAST PREFIX a", "MONITOR"],
    ] {
        let client = rig.connect();
        script.iter().for_each(|line| assert!(rig.send(client, line)));
        rig.engine.disconnect(client);
    }
    for field in [
        "connected_clients",
        "blocked_clients",
        "clients_in_timeout_table",
        "total_blocking_keys",
        "total_watched_keys",
        "pubsub_channels",
        "pubsub_patterns",
        "pubsubshard_channels",
        "tracking_clients",
        "tracking_total_prefixes",
        "mem_clients_normal",
    ] {
        assert_eq!(rig.info(field), "0", "{field}");
    }
}

#[test]
fn an_http_request_runs_no_command() {
    for first_word in ["POST / HTTP/1.1", "host: example.test"] {
        let mut rig = Rig::new(&[]);
        let client = rig.connect();
        assert_eq!(rig.ask(client, first_word), "");
        assert!(!rig.send(client, "SET k v"));
        assert_eq!(rig.engine.core.state(client), ClientState::Killed);
    }
}

#[test]
fn eviction_keeps_up_with_large_writes_among_small_keys() {
    let mut rig = Rig::new(&[("maxmemory", "300kb"), ("maxmemory-policy", "allkeys-random")]);
    let client = rig.connect();
    for key in 0..10_000 {
        rig.ask(client, &format!("SET small:{key} value"));
    }
    for key in 0..5 {
        assert_eq!(
            rig.ask(client, &format!("SETRANGE large:{key} 0 {}", "x".repeat(100_000))),
            ":100000"
        );
        rig.ask(client, "PING");
        assert!(rig.engine.core.used_memory() <= 301 << 10);
    }
}

#[test]
fn a_mass_expiry_goes_in_slices_and_tick_sleeps_until_the_deadline() {
    let mut rig = Rig::new(&[]);
    let client = rig.connect();
    for key in 0..3000 {
        rig.ask(client, &format!("SET {key} v PX 40"));
    }
    assert!((30..=41).contains(&rig.engine.tick().as_millis()));
    rig.pass(40);
    assert_eq!(rig.ask(client, "DBSIZE"), ":3000");
    rig.engine.host.advance(std::time::Duration::from_millis(1));
    assert!(rig.engine.tick().is_zero());
    assert_ne!(rig.ask(client, "DBSIZE"), ":0");
    rig.pass(0);
    assert_eq!(rig.info("expired_keys"), "3000");
}

#[test]
fn the_tracking_table_is_bounded_by_invalidating_early() {
    let mut rig = Rig::new(&[("tracking-table-max-keys", "2")]);
    let client = rig.connect();
    rig.ask(client, "HELLO 3");
    rig.ask(client, "CLIENT TRACKING ON");
    assert_eq!(rig.ask(client, "EXISTS a b c"), ":0 >2 $10 invalidate *1 $1 a");
    assert_eq!(rig.info("tracking_total_keys"), "2");
}

#[test]
fn a_renamed_command_answers_only_to_its_new_name() {
    let rename = |from: &str, to: &str| RenamedCommand {
        from: from.into(),
        to: to.into(),
        origin: String::new(),
    };
    let mut config = Config::default();
    config.renamed_commands = vec![rename("FLUSHALL", ""), rename("ping", "Knock")];
    let mut rig = Rig::hosted(config, redkite_engine::ManualClock::new(START_MS));
    let client = rig.connect();
    assert_eq!(rig.ask(client, "FLUSHALL"), "-ERR unknown command 'FLUSHALL'");
    assert_eq!(rig.ask(client, "PING"), "-ERR unknown command 'PING'");
    assert_eq!(rig.ask(client, "KNOCK"), "+PONG");
    assert!(!rig.ask(client, "COMMAND LIST").contains("Knock"));
}

#[test]
fn a_read_evicts_first_and_the_invalidation_comes_before_its_reply() {
    let mut rig = Rig::new(&[
        ("maxmemory", "100kb"),
        ("maxmemory-policy", "volatile-random"),
        ("value-compression", "no"),
    ]);
    let client = rig.connect();
    let large = format!("SET large {}", "x".repeat(200_000));
    for line in ["HELLO 3", "CLIENT TRACKING ON", "SET k v EX 100", "GET k", &large] {
        rig.ask(client, line);
    }
    assert_eq!(rig.ask(client, "STRLEN large"), ">2 $10 invalidate *1 $1 k :200000");
}
