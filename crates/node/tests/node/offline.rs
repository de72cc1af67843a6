//! `check`, `convert` and `restore`.

use std::path::Path;

use redkite_node::offline::{Offline, Restored};
use redkite_persistence::Progress;
use redkite_persistence::fs::SimulatedDisk;

use crate::rig::{ALWAYS, INCREMENT, Rig, START, config};

const STAMPED: &[(&str, &str)] =
    &[("appendonly", "yes"), ("aof-timestamp-enabled", "yes"), ("snapshot-keep", "5")];
const LOG: &str = "data/appendonlydir";

fn check(disk: &SimulatedDisk, path: &str, settings: &[(&str, &str)]) -> Result<String, String> {
    let checked =
        Offline::new(disk.clone(), config(settings), &Progress::default()).check(Path::new(path));
    checked.map(|checked| checked.to_string()).map_err(|error| error.to_string())
}

/// Restores into a folder of its own, and starts a node there.
fn restore(rig: &Rig, until: i64) -> Result<(Restored, Rig), String> {
    let (to, progress) = (format!("restored-{until}"), Progress::default());
    let offline = Offline::new(rig.disk.clone(), config(&[]), &progress);
    let restored = offline.restore(Path::new("data"), Path::new(&to), until);
    let restored = restored.map_err(|error| error.to_string())?;
    let settings = config(&[("appendonly", "yes"), ("dir", &to)]);
    Ok((restored, Rig::open(rig.disk.clone(), settings, rig.now.get()).unwrap()))
}

#[test]
fn check_counts_the_keys_that_a_log_ends_with() {
    let mut rig = Rig::new(ALWAYS);
    rig.run(&["MSET a 1 b 2", "BGREWRITEAOF"]);
    rig.pass(0);
    rig.run(&["DEL a", "RPUSH l x", "SADD s x", "PEXPIRE s 5000"]);
    let counts = "keys: 3\n  string: 1\n  list: 1\n  set: 1\nkeys with a deadline: 1\n";
    let report = check(&rig.disk, LOG, &[]).unwrap();
    assert!(report.starts_with(counts), "{report}");
}

#[test]
fn check_refuses_what_a_start_would() {
    let rdb = |body: &[u8]| [&b"REDIS0011"[..], body, b"\xff", &[0; 8]].concat();
    let set = b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1\r\nv\r\n";
    let settings = [("appendonly", "yes"), ("aof-load-truncated", "no")];
    for (path, bytes, cause) in [
        ("data/dump.rdb", rdb(b"\xf5\x13#!lua name=l\nif if;"), "cannot load a function library"),
        ("data/dump.rdb", rdb(b"\0\x01k\x01a\0\x01k\x01b"), "a key comes twice"),
        ("data/dump.rdb", rdb(b"\xfe\x14\0\x01k\x01a"), "database 20"),
        (
            "data/appendonly.aof",
            [set, &b"*2\r\n$4\r\nINCR\r\n$1\r\nk\r\n"[..]].concat(),
            "cannot replay",
        ),
        ("data/appendonly.aof", set[..20].to_vec(), "aof-load-truncated is no"),
    ] {
        let disk = SimulatedDisk::new(0);
        disk.put(path, &bytes);
        let refusal = check(&disk, path, &settings).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
        assert_eq!(Rig::open(disk, config(&settings), START).err().unwrap().to_string(), refusal);
    }
}

#[test]
fn convert_takes_a_log_whose_base_is_ours() {
    let mut rig = Rig::new(ALWAYS);
    rig.run(&["INCR n", "BGREWRITEAOF"]);
    rig.pass(0);
    rig.run(&["INCR n", "RPUSH l x"]);
    let progress = Progress::default();
    let offline = Offline::new(rig.disk.clone(), config(&[]), &progress);
    assert_eq!(offline.convert(Path::new(LOG), Path::new("data/dump.rdb")).unwrap(), 2);
    assert!(rig.disk.get("data/dump.rdb").unwrap().starts_with(b"REDIS0009"));
    Rig::open(rig.disk.clone(), config(&[]), START).unwrap().check("GET n", "$1 2");
}

#[test]
fn a_flush_is_undone_at_the_time_that_check_shows() {
    let mut rig = Rig::new(STAMPED);
    for command in ["INCR n", "INCR n", "FLUSHALL", "SET later 1"] {
        rig.pass(10);
        rig.run(&[command]);
    }
    let (log, files) = (rig.disk.get(INCREMENT).unwrap(), rig.files(LOG));
    assert!(check(&rig.disk, LOG, &[]).unwrap().ends_with("FLUSHALL at 2027-01-15T08:00:00.030Z"));
    for (millis, expected) in [(1, "$-1 $-1"), (20, "$1 1 $-1"), (30, "$1 2 $-1"), (31, "$-1 $-1")]
    {
        let (restored, mut copy) = restore(&rig, START + millis).unwrap();
        assert_eq!(restored.only_until, None);
        copy.check("MGET n later", &format!("*2 {expected}"));
    }
    assert_eq!((rig.disk.get(INCREMENT).unwrap(), rig.files(LOG)), (log, files));
    assert!(restore(&rig, START + 30).err().unwrap().ends_with("the folder is not empty"));
    assert!(restore(&rig, START).err().unwrap().contains("no snapshot or log is from before"));
}

#[test]
fn a_moment_before_the_last_rewrite_comes_from_a_kept_snapshot() {
    let mut rig = Rig::new(STAMPED);
    for command in
        ["INCR n", "SAVE", "INCR n", "SAVE", "INCR n", "FLUSHALL", "SAVE", "BGREWRITEAOF"]
    {
        rig.pass(1000);
        rig.run(&[command]);
    }
    rig.pass(0);
    let (restored, mut copy) = restore(&rig, START + 6000).unwrap();
    assert_eq!(restored.only_until, Some(START + 4000));
    copy.check("GET n", "$1 2");
}

#[test]
fn a_write_with_no_timestamp_is_restored_only_if_a_later_one_is_early_enough() {
    let mut rig = Rig::new(STAMPED);
    let switch = |value| format!("CONFIG SET aof-timestamp-enabled {value}");
    for command in ["INCR n", &switch("no"), "INCR n", &switch("yes"), "INCR n"] {
        rig.pass(1000);
        rig.run(&[command]);
    }
    for (millis, as_of, n) in [(4000, 1000, "$1 1"), (6000, 5000, "$1 3")] {
        let (restored, mut copy) = restore(&rig, START + millis).unwrap();
        assert_eq!(restored.only_until, Some(START + as_of));
        copy.check("GET n", n);
    }
}
