//! No command does work that grows with data it did not ask about.

use crate::rig::{Rig, status};

const FIELDS: usize = 3000;

/// A hash `h` whose fields `f0`, `f1` and so on have all just lapsed, with no tick since.
fn lapsed_hash(lasting: &str) -> (Rig, redkite_engine::ClientId) {
    let mut rig = Rig::new(&[("enable-debug-command", "yes")]);
    let client = rig.connect();
    let pairs: String = (0..FIELDS).map(|n| format!(" f{n} {n}")).collect();
    rig.ask(client, &format!("HSETEX h PX 10 FIELDS {FIELDS}{pairs}"));
    rig.ask(client, lasting);
    rig.ask(client, "DEBUG SET-ACTIVE-EXPIRE 0");
    rig.pass(20);
    (rig, client)
}

fn removed_fields(rig: &mut Rig) -> usize {
    rig.info("expired_subkeys").parse().unwrap()
}

#[test]
fn commands_look_past_lapsed_fields_and_remove_only_a_few() {
    let (mut rig, client) = lapsed_hash("HSET h kept 1");
    for (command, reply) in [
        ("HMGET h f7 kept", "*2 $-1 $1 1"),
        ("HGETALL h", "*2 $4 kept $1 1"),
        ("HRANDFIELD h -2", "*2 $4 kept $4 kept"),
        ("HSCAN h 0 COUNT 10000 NOVALUES", "*2 $1 0 *1 $4 kept"),
        ("HTTL h FIELDS 1 f8", "*1 :-2"),
        ("HINCRBY h f1000 1", ":1"),
        ("HSETNX h f2000 new", ":1"),
        ("HDEL h f2500 f1000", ":1"),
        ("HPERSIST h FIELDS 1 f2999", "*1 :-2"),
        ("RENAME h g", "+OK"),
        ("HEXISTS g f2998", ":0"),
    ] {
        assert_eq!(rig.ask(client, command), reply, "{command}");
    }
    assert!(removed_fields(&mut rig) < FIELDS / 3);

    rig.ask(client, "DEBUG SET-ACTIVE-EXPIRE 1");
    rig.engine.tick();
    assert!(removed_fields(&mut rig) < FIELDS * 2 / 3, "one tick is one slice");
    rig.pass(1);
    assert!(removed_fields(&mut rig) >= FIELDS);
    assert_eq!(rig.ask(client, "HLEN g"), ":2");
}

#[test]
fn a_hash_with_no_live_field_is_absent_and_goes_whole() {
    let (mut rig, client) = lapsed_hash("EXPIRE h 1000");
    assert_eq!(rig.ask(client, "HSET h f1 new"), ":1");
    assert_eq!([rig.ask(client, "HLEN h"), rig.ask(client, "TTL h")], [":1", ":-1"]);
    assert_eq!(removed_fields(&mut rig), FIELDS);
}

#[test]
fn a_replica_hides_lapsed_fields_and_keeps_them() {
    let (mut rig, client) = lapsed_hash("HSET h kept 1");
    rig.engine.core.set_status(status(|status| status.replica = true));
    assert_eq!(rig.ask(client, "HMGET h f7 kept"), "*2 $-1 $1 1");
    assert_eq!(rig.ask(client, "HKEYS h"), "*1 $4 kept");
    assert_eq!(removed_fields(&mut rig), 0);
}

#[test]
fn an_entry_wakes_one_reader_of_each_group_and_few_others() {
    let mut rig = Rig::new(&[]);
    let writer = rig.connect();
    let readers: Vec<_> = (0..100).map(|_| rig.connect()).collect();
    for (n, &reader) in readers.iter().enumerate() {
        rig.ask(writer, &format!("XGROUP CREATE s g{} $ MKSTREAM", n % 2));
        rig.send(reader, &format!("XREADGROUP GROUP g{} c{n} COUNT 1 BLOCK 0 STREAMS s >", n % 2));
    }
    rig.ask(writer, "CONFIG RESETSTAT");
    for line in ["MULTI", "XADD s 1-1 f v", "XADD s 1-2 f v", "EXEC"] {
        rig.ask(writer, line);
    }
    let served = (0..100).filter(|&n| !rig.read(readers[n]).is_empty());
    assert!(served.eq(0..4));
    assert!(rig.info("keyspace_hits").parse::<usize>().unwrap() < 10);

    rig.ask(writer, "XGROUP DESTROY s g1");
    let failed = (0..100).filter(|&n| rig.read(readers[n]).starts_with("-NOGROUP"));
    assert!(failed.eq((5..100).step_by(2)));
}

#[test]
fn a_change_to_lfu_starts_every_key_with_a_new_ones_count() {
    let mut rig = Rig::new(&[]);
    let client = rig.connect();
    rig.pass(900);
    rig.ask(client, "SET k v");
    rig.ask(client, "CONFIG SET maxmemory-policy allkeys-lfu");
    assert_eq!(rig.ask(client, "OBJECT FREQ k"), ":5");
    rig.ask(client, "GET k");
    rig.pass(2000);
    assert_eq!(rig.ask(client, "OBJECT FREQ k"), ":6");
}
