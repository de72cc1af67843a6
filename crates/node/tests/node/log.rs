//! The append-only log, when the disk works.

use redkite_engine::Peer;
use redkite_persistence::fs::SimulatedDisk;
use redkite_protocol::OwnedRequest;

use crate::rig::{ALWAYS, Rig, START, config};

#[test]
fn popped_elements_stay_gone() {
    let mut rig = Rig::new(ALWAYS);
    let waiter = rig.node.engine.core.connect(Peer::default());
    rig.run(&["RPUSH q a b c", "LPOP q", "BLPOP q 0"]);
    rig.node.engine.call(waiter, OwnedRequest::from_iter(["BLPOP", "later", "0"]).as_request());
    rig.run(&["RPUSH later x y"]);
    let mut rig = rig.after_power_cut();
    rig.check("LRANGE q 0 -1", "*1 $1 c");
    rig.check("LRANGE later 0 -1", "*1 $1 y");
}

#[test]
fn a_deadline_that_was_lifted_in_time_does_not_strike_during_replay() {
    let mut rig = Rig::new(ALWAYS);
    rig.run(&["SET kept 1 PX 100", "SET lost 1 PX 100", "BGREWRITEAOF"]);
    rig.pass(0);
    rig.run(&["INCR kept", "INCR lost", "PERSIST kept"]);
    rig.now.set(START + 5000);
    rig.after_power_cut().check("MGET kept lost", "*2 $1 2 $-1");
}

#[test]
fn a_rewrite_keeps_the_writes_made_during_it_and_removes_the_old_files() {
    let mut rig = Rig::new(ALWAYS);
    rig.run(&["SELECT 2", "INCR n", "BGREWRITEAOF", "INCR n"]);
    assert!(rig.call("BGSAVE").starts_with("-ERR Another child process"));
    rig.check("BGSAVE SCHEDULE", "+Background saving scheduled");
    rig.pass(0);
    rig.run(&["INCR n"]);
    let names =
        ["2.base.snap", "2.incr.aof", "manifest"].map(|end| format!("appendonly.aof.{end}"));
    assert_eq!(rig.files("data/appendonlydir"), names);
    assert_eq!(rig.files("data"), ["dump.snap"]);
    let mut rig = rig.after_power_cut();
    rig.run(&["SELECT 2"]);
    rig.check("GET n", "$1 3");
}

#[test]
fn a_log_that_has_doubled_is_rewritten() {
    let mut rig = Rig::new(&[("appendonly", "yes"), ("auto-aof-rewrite-min-size", "2000")]);
    for _ in 0..500 {
        rig.run(&["INCR n"]);
        rig.pass(0);
        assert!(rig.info("aof_current_size").parse::<u64>().unwrap() <= 2000);
    }
    assert!(rig.info("aof_rewrites").parse::<u64>().unwrap() < 15);
}

#[test]
fn switching_the_log_on_takes_the_data_along() {
    let mut rig = Rig::new(&[]);
    rig.run(&["SET saved 1", "SAVE", "SET unsaved 1"]);
    Rig::open(rig.disk.after_power_cut(), config(ALWAYS), START)
        .unwrap()
        .after_power_cut()
        .check("DBSIZE", ":1");

    assert!(rig.call("WAITAOF 1 0 0").starts_with("-ERR WAITAOF cannot be used when numlocal"));
    rig.run(&["MULTI", "INCR n", "CONFIG SET appendonly yes", "INCR n", "EXEC", "INCR n"]);
    rig.check("WAITAOF 0 0 0", "*2 :0 :0");
    rig.check("WAITAOF 1 0 0", "*2 :1 :0");
    rig.after_power_cut().check("MGET unsaved n", "*2 $1 1 $1 3");
}

#[test]
fn everysec_syncs_within_a_second_and_no_only_when_asked() {
    for (policy, after_a_second) in [("everysec", "*2 :1 :0"), ("no", "*2 :0 :0")] {
        let mut rig = Rig::new(&[("appendonly", "yes"), ("appendfsync", policy)]);
        rig.run(&["INCR n"]);
        rig.check("WAITAOF 0 0 0", "*2 :0 :0");
        rig.pass(1000);
        rig.check("WAITAOF 0 0 0", after_a_second);
        rig.check("WAITAOF 1 0 0", "*2 :1 :0");
        rig.after_power_cut().check("GET n", "$1 1");
    }
}

#[test]
fn a_wait_for_absent_replicas_times_out() {
    let mut rig = Rig::new(&[]);
    rig.check("WAIT 0 0", ":0");
    rig.node.engine.call(rig.client, OwnedRequest::from_iter(["WAIT", "1", "50"]).as_request());
    for (millis, reply) in [(49, ""), (2, ":0\r\n")] {
        rig.pass(millis);
        assert_eq!(rig.node.engine.core.output(rig.client).take_bytes(), reply.as_bytes());
    }
}

#[test]
fn a_single_file_log_becomes_a_folder_and_is_left_untouched() {
    let file = b"REDIS0004\x00\x01n\x011\xff*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n*2\r\n$4\r\nIN";
    let disk = SimulatedDisk::new(0);
    disk.put("data/appendonly.aof", file);
    let mut rig = Rig::open(disk, config(ALWAYS), START).unwrap();
    rig.check("INCR n", ":3");
    assert_eq!(rig.disk.get("data/appendonly.aof").unwrap(), file);
    rig.after_power_cut().check("GET n", "$1 3");
}
