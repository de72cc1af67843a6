//! A replica's PSYNC after its primary has restarted.

use redkite_engine::Peer;
use redkite_protocol::OwnedRequest;

use crate::rig::{ALWAYS, Rig};

const SNAPSHOTS: [&[(&str, &str)]; 2] =
    [&[("save", "3600 1")], &[("save", "3600 1"), ("dbfilename", "dump.rdb")]];

/// What a new replica is sent at once.
fn psync(rig: &mut Rig, (id, offset): &(String, u64)) -> String {
    let engine = &mut rig.node.engine;
    let replica = engine.core.connect(Peer::default());
    let request = OwnedRequest::from_iter(["PSYNC", id, &(offset + 1).to_string()]);
    engine.call(replica, request.as_request());
    rig.pass(0);
    let sent = rig.node.engine.core.output(replica).take_bytes();
    rig.node.engine.disconnect(replica);
    String::from_utf8_lossy(&sent).replace("\r\n", " ")
}

fn place(rig: &mut Rig) -> (String, u64) {
    (rig.info("master_replid"), rig.info("master_repl_offset").parse().unwrap())
}

/// A primary that has had a replica, and so keeps a backlog.
fn primary(settings: &[(&str, &str)]) -> Rig {
    let mut rig = Rig::new(settings);
    assert!(psync(&mut rig, &("?".to_owned(), 0)).starts_with("+FULLRESYNC"));
    rig.run(&["SELECT 3", "INCR n"]);
    rig
}

#[test]
fn a_replica_resumes_after_any_number_of_clean_restarts() {
    for settings in [ALWAYS].into_iter().chain(SNAPSHOTS) {
        let mut rig = primary(settings);
        let before = place(&mut rig);
        for _ in 0..2 {
            rig.call("SHUTDOWN");
            rig = rig.after_power_cut();
            rig.pass(5000);
        }
        rig.run(&["INCR m"]);
        let missed = "*2 $6 SELECT $1 0 *2 $4 INCR $1 m ";
        assert_eq!(psync(&mut rig, &before), format!("+CONTINUE {missed}"));
        assert_eq!(rig.info("sync_full"), "0");
    }
}

#[test]
fn a_primary_that_lost_writes_never_resumes_a_replica_that_has_them() {
    let mut rig = primary(SNAPSHOTS[0]);
    rig.run(&["SAVE"]);
    let saved = place(&mut rig);
    rig.run(&["INCR n"]);
    let ahead = place(&mut rig);
    let mut rig = rig.after_power_cut();
    // Its stream grows past the replica's offset again, with other writes.
    rig.run(&["SET other 1", "SET other 2"]);
    assert!(psync(&mut rig, &ahead).starts_with("+FULLRESYNC"));
    assert!(psync(&mut rig, &saved).starts_with("+CONTINUE"));
}

#[test]
fn the_log_has_the_place_of_its_last_write_and_a_new_base_keeps_it() {
    let mut rig = primary(ALWAYS);
    let before = place(&mut rig);
    assert_eq!(place(&mut rig.after_power_cut()), before);
    rig.run(&["BGREWRITEAOF"]);
    rig.pass(0);
    assert_eq!(place(&mut rig.after_power_cut()), before);

    // Once the backlog has been freed, writes are part of no stream.
    rig.pass(3_700_000);
    rig.run(&["INCR n"]);
    assert!(psync(&mut rig.after_power_cut(), &before).starts_with("+FULLRESYNC"));
}

#[test]
fn a_save_has_the_place_of_the_writes_just_before_it() {
    let mut rig = primary(SNAPSHOTS[0]);
    for command in [&["INCR", "n"][..], &["BGSAVE"]] {
        rig.node.engine.call(rig.client, OwnedRequest::from_iter(command).as_request());
    }
    rig.pass(0);
    assert_eq!(place(&mut rig.after_power_cut()), place(&mut rig));
}

#[test]
fn keys_that_expired_while_a_primary_was_down_are_deleted_on_its_replicas() {
    for settings in [ALWAYS].into_iter().chain(SNAPSHOTS) {
        let mut rig = primary(settings);
        rig.run(&["SET brief 1 PX 100"]);
        let before = place(&mut rig);
        rig.call("SHUTDOWN");
        rig.now.set(rig.now.get() + 1000);
        let sent = psync(&mut rig.after_power_cut(), &before);
        assert!(sent.starts_with("+CONTINUE *2 $6 SELECT $1 3 *2 $3 DEL $5 brief "), "{sent}");
    }
}
