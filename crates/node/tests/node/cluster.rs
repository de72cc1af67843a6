//! Cluster mode on a node with no etcd. The replies are those of a one-node Redis Cluster.

use redkite_node::{Node, Options};
use redkite_persistence::fs::SimulatedDisk;
use tempfile::TempDir;

use crate::rig::{Rig, START, config};

const CROSS_SLOT: &str = "-CROSSSLOT Keys in request don't hash to the same slot";

fn lone(dir: &TempDir) -> Rig {
    let file = dir.path().join("nodes.conf");
    Rig::new(&[("cluster-enabled", "yes"), ("cluster-config-file", file.to_str().unwrap())])
}

#[test]
fn a_lone_node_owns_every_slot_and_keeps_requests_to_one() {
    let mut rig = lone(&TempDir::new().unwrap());
    assert!(rig.call("CLUSTER INFO").contains("cluster_state:ok cluster_slots_assigned:16384"));
    let line = " 127.0.0.1:6379@16379 myself,master - 0 0 0 connected 0-16383";
    assert!(rig.call("CLUSTER NODES").ends_with(line));
    for (command, reply) in [
        ("MSET a 1 b 2", CROSS_SLOT),
        ("MSET {foo}a 1 {foo}b 2", "+OK"),
        ("CLUSTER KEYSLOT {foo}a", ":12182"),
        ("CLUSTER COUNTKEYSINSLOT 12182", ":2"),
        ("DEL {foo}a", ":1"),
        ("CLUSTER GETKEYSINSLOT 12182 9", "*1 $6 {foo}b"),
        ("CLUSTER GETKEYSINSLOT 16384 9", "-ERR Invalid slot or number of keys"),
        ("CLUSTER ADDSLOTS 1 1", "-ERR Slot 1 specified multiple times"),
        ("CLUSTER ADDSLOTSRANGE 2 1", "-ERR start slot number 2 is greater than end slot number 1"),
        ("SSUBSCRIBE a b", CROSS_SLOT),
        ("EVAL 'return 1' 2 a b", CROSS_SLOT),
        ("MULTI", "+OK"),
        ("SET a 1", "+QUEUED"),
        ("SET b 1", "+QUEUED"),
        ("EXEC", CROSS_SLOT),
        ("DBSIZE", ":1"),
    ] {
        rig.check(command, reply);
    }
    let script = r##"EVAL "#!lua\nredis.call('GET','a') redis.call('GET','b')" 0"##;
    assert!(rig.call(script).contains("keys that do not hash to the same slot"));
}

#[test]
fn announced_names_reach_clients_and_cannot_add_fields() {
    let mut rig = lone(&TempDir::new().unwrap());
    rig.run(&["CONFIG SET cluster-announce-ip 10.1.2.3 cluster-announce-hostname a.example"]);
    assert!(rig.call("CONFIG SET cluster-announce-ip 'a master'").starts_with("-ERR"));
    assert!(rig.call("CLUSTER NODES").contains(" 10.1.2.3:6379@16379,a.example myself,master "));
}

#[test]
fn slots_are_known_again_after_a_reload() {
    let mut rig = lone(&TempDir::new().unwrap());
    rig.run(&["SET foo 1", "DEBUG RELOAD"]);
    rig.check("CLUSTER COUNTKEYSINSLOT 12182", ":1");
}

#[test]
fn an_identity_outlives_its_process_and_is_never_shared() {
    let dir = TempDir::new().unwrap();
    let mut rig = lone(&dir);
    let id = rig.call("CLUSTER MYID");
    let twin = Rig::open(SimulatedDisk::new(0), rig.node.engine.core.config().clone(), START);
    assert!(twin.err().unwrap().to_string().contains("another node is using this file"));
    drop(rig);
    lone(&dir).check("CLUSTER MYID", &id);
}

#[test]
fn settings_that_cannot_work_stop_the_start() {
    let dir = TempDir::new().unwrap();
    let usual = [("cluster-enabled", "yes"), ("dir", dir.path().to_str().unwrap())];
    for (setting, complaint) in [
        (("cluster-etcd", "ftp://127.0.0.1"), "is not an http or https URL"),
        (("replicaof", "127.0.0.1 1"), "replicaof is not allowed"),
    ] {
        let started = Node::start(config(&[usual[0], usual[1], setting]), Options::default());
        assert!(started.err().unwrap().to_string().contains(complaint), "{complaint}");
    }
}

#[test]
fn a_standalone_node_refuses_cluster_commands() {
    let mut rig = Rig::new(&[]);
    for command in ["CLUSTER INFO", "CLUSTER KEYSLOT a", "CLUSTER RESET", "ASKING", "READONLY"] {
        rig.check(command, "-ERR This instance has cluster support disabled");
    }
}

#[test]
fn one_node_of_a_redis_cluster_does_not_claim_every_slot() {
    let line =
        |id: &str, rest| format!("{} 127.0.0.1:7000@17000,,tls-port=0 {rest}\r\n", id.repeat(40));
    let myself = |slots| line("a", format!("myself,master - 0 0 1 connected {slots}"));
    let other = line("b", format!("slave {} 0 0 1 connected", "a".repeat(40)));
    for (nodes, may_start) in [
        (myself("0-5460"), false),
        (myself("0-16383") + &other, false),
        (myself("0-16383"), true),
        (myself(""), true),
    ] {
        let dir = TempDir::new().unwrap();
        let text = nodes + "vars currentEpoch 1 lastVoteEpoch 0\n";
        std::fs::write(dir.path().join("nodes.conf"), &text).unwrap();
        let settings = [("cluster-enabled", "yes"), ("dir", dir.path().to_str().unwrap())];
        let refusal = Node::start(config(&settings), Options::default()).err();
        assert_eq!(refusal.is_none(), may_start, "{text}");
        assert!(refusal.is_none_or(|error| error.to_string().contains("move-cluster")));
    }
}

#[test]
fn a_pattern_with_a_tag_is_looked_for_in_that_slot_alone() {
    let mut rig = lone(&TempDir::new().unwrap());
    for n in 0..2000 {
        rig.run(&[&format!("SET filler{n} 1")]);
    }
    rig.run(&["SET {a}1 1", "SET {b}{a}2 1", "SET {}{a}3 1", "SET {c}4 1"]);
    for (pattern, key) in [
        ("{a}*", "{a}1"),
        ("*{a}2", "{b}{a}2"),
        ("{}{a}*", "{}{a}3"),
        ("{?}4", "{c}4"),
        ("{[c]}*", "{c}4"),
        (r"'{\c}*'", "{c}4"),
    ] {
        rig.check(&format!("KEYS {pattern}"), &format!("*1 ${} {key}", key.len()));
    }
    rig.check("SCAN 0 MATCH {a}* COUNT 100", "*2 $1 0 *1 $4 {a}1");
}
