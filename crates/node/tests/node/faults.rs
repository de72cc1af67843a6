//! Damaged files, full disks and second servers.

use std::path::Path;

use redkite_persistence::fs::{FileSystem, SimulatedDisk};

use crate::rig::{ALWAYS, INCREMENT, Rig, START, config};

fn refusal(disk: &SimulatedDisk, settings: &[(&str, &str)]) -> String {
    Rig::open(disk.clone(), config(settings), START).err().expect("it started").to_string()
}

#[test]
fn a_tear_inside_a_transaction_does_not_swallow_later_writes() {
    let mut rig = Rig::new(ALWAYS);
    rig.run(&["INCR n"]);
    let whole = rig.disk.get(INCREMENT).unwrap().len();
    rig.run(&["MULTI", "INCR n", "INCR n", "EXEC"]);
    let log = rig.disk.get(INCREMENT).unwrap();
    for cut in whole + 1..log.len() - "#SUM:12345678\r\n".len() {
        let disk = rig.disk.after_power_cut();
        disk.put(INCREMENT, &[&log[..cut], &vec![0; cut % 2 * 50]].concat());
        let strict = refusal(&disk, &[ALWAYS, &[("aof-load-truncated", "no")]].concat());
        assert!(strict.starts_with(&format!("{INCREMENT}: torn at offset {whole}")));
        let mut rig = Rig::open(disk, config(ALWAYS), START).unwrap();
        rig.check("INCRBY n 10", ":11");
        rig.after_power_cut().check("GET n", "$2 11");
    }
}

#[test]
fn damage_stops_the_start_and_is_left_as_it_is() {
    let mut rig = Rig::new(ALWAYS);
    rig.run(&["SET a 1", "SET b 2", "SAVE"]);
    let log = String::from_utf8(rig.disk.get(INCREMENT).unwrap()).unwrap();
    let snapshot = rig.disk.get("data/dump.snap").unwrap();
    for (path, bytes, settings, expected) in [
        (INCREMENT, log.replacen("*3", "?3", 1).as_bytes(), ALWAYS, "damaged at offset 23"),
        (
            INCREMENT,
            log.replacen("SET", "XYZ", 1).as_bytes(),
            ALWAYS,
            "cannot replay the command at offset 23",
        ),
        ("data/appendonlydir/appendonly.aof.manifest", b"", ALWAYS, "line 1"),
        ("data/dump.snap", &snapshot[..snapshot.len() - 1], &[], "damaged at offset"),
        ("data/dump.snap", b"", &[], "damaged at offset 0"),
    ] {
        let disk = rig.disk.after_power_cut();
        disk.put(path, bytes);
        let refusal = refusal(&disk, settings);
        assert!(refusal.starts_with(&format!("{path}: {expected}")), "{refusal}");
        assert_eq!(disk.get(path).unwrap(), bytes);
    }
}

#[test]
fn a_log_with_a_file_missing_is_not_taken_for_no_log() {
    let mut rig = Rig::new(ALWAYS);
    rig.pass(0);
    rig.run(&["SET k v"]);
    for name in rig.files("data/appendonlydir") {
        rig.disk.sync_folder(Path::new("data/appendonlydir")).unwrap();
        let disk = rig.disk.after_power_cut();
        disk.remove(&Path::new("data/appendonlydir").join(&name)).unwrap();
        assert!(refusal(&disk, ALWAYS).contains(&name));
    }
}

#[test]
fn a_second_server_is_refused() {
    for settings in [ALWAYS, &[("save", "1 1")]] {
        let rig = Rig::new(settings);
        assert!(refusal(&rig.disk, settings).contains("another server"));
        let mut cache = Rig::open(rig.disk.clone(), config(&[]), START).unwrap();
        let command = if settings == ALWAYS { "CONFIG SET appendonly yes" } else { "SAVE" };
        assert!(cache.call(command).contains("another server"));
    }
}

#[test]
fn a_write_that_is_not_durable_is_not_acknowledged_and_writes_resume() {
    // The first operation is the write, and the second the sync.
    for working_operations in [0, 1] {
        let mut rig = Rig::new(ALWAYS);
        rig.run(&["SET a 1"]);
        rig.disk.fail(working_operations, u64::MAX);
        rig.check("SET b 2", "");
        rig.reconnect();
        rig.pass(10_000);
        let refusal = rig.call("SET c 3");
        assert!(refusal.starts_with("-MISCONF") && refusal.contains("No space left"), "{refusal}");
        rig.check("GET a", "$1 1");
        assert_eq!(rig.info("aof_last_write_status"), "err");
        rig.check("SHUTDOWN", "-ERR Errors trying to SHUTDOWN. Check logs.");
        rig.after_power_cut().check("GET a", "$1 1");

        rig.disk.heal();
        rig.pass(5000);
        rig.run(&["SET d 4"]);
        rig.after_power_cut().check("MGET a b c d", "*4 $1 1 $1 2 $-1 $1 4");
    }
}

#[test]
fn a_failed_snapshot_stops_writes_until_one_succeeds() {
    let mut rig = Rig::new(&[("save", "3600 1")]);
    rig.run(&["SET k old", "SAVE", "SET k new", "BGSAVE"]);
    rig.disk.fail(2, u64::MAX);
    rig.pass(0);
    let refusal = rig.call("SET k newer");
    assert!(refusal.starts_with("-MISCONF") && refusal.contains("No space left"), "{refusal}");
    rig.after_power_cut().check("GET k", "$3 old");
    rig.check("SHUTDOWN", "-ERR Errors trying to SHUTDOWN. Check logs.");
    rig.disk.heal();
    rig.pass(5000);
    rig.run(&["SET k newest"]);
    rig.after_power_cut().check("GET k", "$3 new");
}
