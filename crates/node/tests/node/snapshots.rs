//! Saving and loading snapshots, and DUMP and RESTORE.

use redkite_engine::config::ShutdownFlags;
use redkite_persistence::fs::SimulatedDisk;

use crate::rig::{Rig, START, config};

const LIBRARY: &str =
    r##"FUNCTION LOAD "#!lua name=lib\nredis.register_function('f', function() return 7 end)""##;

#[test]
fn a_snapshot_is_the_moment_of_its_command() {
    for name in ["dump.snap", "dump.rdb"] {
        let mut rig = Rig::new(&[("dbfilename", name)]);
        let fill = "EVAL \"for n = 1, 3000 do redis.call('ZADD', 'big', n, 'm' .. n) end\" 0";
        rig.run(&[fill, LIBRARY, "SET k before PX 5000", "SELECT 3", "SET other 3"]);
        rig.check("BGSAVE", "+Background saving started");
        rig.check("BGSAVE", "-ERR Background save already in progress");
        rig.run(&["SWAPDB 0 3", "ZREMRANGEBYRANK big 0 1500", "SET k after", "FLUSHALL"]);
        rig.run(&["FUNCTION FLUSH"]);
        assert_eq!(rig.info("rdb_bgsave_in_progress"), "1");
        rig.pass(2000);
        rig.check("LASTSAVE", &format!(":{}", START / 1000 + 2));
        assert_ne!(rig.info("rdb_changes_since_last_save"), "0");

        let mut rig = rig.after_power_cut();
        rig.check("ZCARD big", ":3000");
        rig.check("GET k", "$6 before");
        rig.check("PTTL k", ":3000");
        rig.check("FCALL f 0", ":7");
        rig.run(&["SELECT 3"]);
        rig.check("GET other", "$1 3");
    }
}

#[test]
fn a_save_asked_for_inside_a_transaction_waits_for_its_end() {
    let mut rig = Rig::new(&[]);
    rig.run(&["MULTI", "INCR n", "BGSAVE", "INCR n"]);
    rig.check("EXEC", "*3 :1 +Background saving scheduled :2");
    rig.pass(0);
    rig.after_power_cut().check("GET n", "$1 2");
}

#[test]
fn a_save_rule_needs_both_its_time_and_its_changes() {
    let mut rig = Rig::new(&[("save", "10 2")]);
    rig.run(&["INCR n"]);
    rig.pass(11_000);
    assert_eq!(rig.info("rdb_saves"), "0");
    rig.run(&["INCR n"]);
    rig.pass(0);
    rig.run(&["INCR n", "INCR n"]);
    rig.pass(9000);
    rig.after_power_cut().check("GET n", "$1 2");
    rig.pass(1000);
    rig.after_power_cut().check("GET n", "$1 4");
}

#[test]
fn shutting_down_saves_as_the_rules_and_flags_say() {
    let cases =
        [("1000 1", "", ":1"), ("1000 1", "NOSAVE", ":0"), ("", "", ":0"), ("", "SAVE", ":1")];
    for (rules, flags, exists) in cases {
        let mut rig = Rig::new(&[("save", rules)]);
        rig.run(&["BGSAVE", "SET k v"]);
        rig.check(&format!("SHUTDOWN {flags}"), "");
        assert!(rig.node.is_shut_down());
        rig.reconnect();
        rig.check("SET late 1", "-ERR The server is shutting down");
        rig.after_power_cut().check("EXISTS k", exists);
    }
}

#[test]
fn an_earlier_snapshot_undoes_a_flush() {
    let mut rig = Rig::new(&[("snapshot-keep", "2")]);
    rig.run(&["SET k v", "SAVE", "FLUSHALL"]);
    rig.pass(1000);
    rig.run(&["SAVE"]);
    let earlier = "dump-20270115T080000.000Z.snap";
    assert_eq!(rig.files("data"), [earlier, "dump.snap"]);
    Rig::open(rig.disk.clone(), config(&[("dbfilename", earlier)]), START)
        .unwrap()
        .check("GET k", "$1 v");
}

#[test]
fn rediss_file_is_kept_current_until_dbfilename_is_set() {
    let (disk, file) = (SimulatedDisk::new(0), b"REDIS0004\xfe\x00\x00\x01k\x01v\xff");
    disk.put("data/dump.rdb", file);
    let backup = |rig: &Rig| {
        let disk = SimulatedDisk::new(0);
        disk.put("data/dump.rdb", &rig.disk.get("data/dump.rdb").unwrap());
        Rig::open(disk, config(&[]), START).unwrap()
    };
    let mut rig = Rig::open(disk, config(&[("enable-protected-configs", "yes")]), START).unwrap();
    rig.run(&["APPEND k w", "SAVE"]);
    backup(&rig).check("GET k", "$2 vw");

    let mut rig = rig.after_power_cut();
    rig.run(&["APPEND k x", "BGSAVE"]);
    rig.pass(1000);
    rig.run(&["CONFIG SET dbfilename dump.snap", "APPEND k y", "SAVE"]);
    backup(&rig).check("GET k", "$3 vwx");
    rig.after_power_cut().check("GET k", "$4 vwxy");
}

#[test]
fn clients_are_told_of_a_load_and_a_shutdown_during_it_saves_nothing() {
    let value = vec![b'x'; 5 << 20];
    let file = [&b"REDIS0004\x00\x01k\x80\x00\x50\x00\x00"[..], &value, b"\xff"].concat();
    let disk = SimulatedDisk::new(0);
    disk.put("data/dump.rdb", &file);
    let open = || Rig::open(disk.clone(), config(&[("save", "1 1")]), START).unwrap();
    let mut rig = open();
    assert!(rig.call("STRLEN k").starts_with("-LOADING"));
    assert_eq!(rig.info("loading_total_bytes"), file.len().to_string());
    rig.node.shutdown(ShutdownFlags::default()).unwrap();
    assert_eq!(rig.files("data"), ["dump.rdb"]);
    drop(rig);

    let mut rig = open();
    rig.node.finish_loading().unwrap();
    rig.check("STRLEN k", ":5242880");
}

#[test]
fn debug_reload_keeps_the_data_and_the_log() {
    let mut rig = Rig::new(crate::rig::ALWAYS);
    rig.run(&["BF.ADD seen a", "HSET h f v", "HPEXPIRE h 900 FIELDS 1 f", "DEBUG RELOAD"]);
    rig.run(&["SELECT 1", "INCR n", "DEBUG LOADAOF", "INCR n"]);
    let mut rig = rig.after_power_cut();
    rig.check("BF.EXISTS seen a", ":1");
    rig.check("HPTTL h FIELDS 1 f", "*1 :900");
    rig.run(&["SELECT 1"]);
    rig.check("GET n", "$1 2");
}

#[test]
fn large_values_are_freed_off_the_owners_thread() {
    let mut rig = Rig::new(&[]);
    rig.run(&["EVAL \"for n = 1, 20000 do redis.call('SADD', 's', 'm' .. n) end\" 0", "DEL s"]);
    assert_eq!(rig.info("lazyfree_pending_objects"), "1");
    rig.pass(0);
    assert_eq!([rig.info("lazyfree_pending_objects"), rig.info("lazyfreed_objects")], ["0", "1"]);
}

#[test]
fn restore_checks_its_arguments_as_redis_does() {
    let mut rig = Rig::new(crate::rig::ALWAYS);
    let payload = r#""\x00\x01y\x0e\x00\xee\xe3\x1e\xee\xc7\x8aNU""#;
    for (arguments, expected) in [
        ("k -1 P", "-ERR Invalid TTL value, must be >= 0"),
        ("k 0 P FREQ 256", "-ERR Invalid FREQ value, must be >= 0 and <= 255"),
        ("k 0 P IDLETIME 1 FREQ 1", "-ERR syntax error"),
        ("k 0 nonsense", "-ERR DUMP payload version or checksum are wrong"),
        ("k 5000 P IDLETIME 100", "+OK"),
        ("k x nonsense", "-BUSYKEY Target key name already exists."),
        ("gone 0 P", "+OK"),
        ("gone 1 P ABSTTL REPLACE", "+OK"),
    ] {
        rig.check(
            &format!("RESTORE {}", arguments.replace(" P", &format!(" {payload}"))),
            expected,
        );
    }
    rig.check("OBJECT IDLETIME k", ":100");
    rig.pass(1000);
    let mut rig = rig.after_power_cut();
    rig.check("MGET k gone", "*2 $1 y $-1");
    rig.check("PTTL k", ":4000");
}
