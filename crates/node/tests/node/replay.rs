//! What was acknowledged can be loaded again.

use redkite_persistence::dump;
use redkite_persistence::fs::SimulatedDisk;

use crate::rig::{ALWAYS, INCREMENT, Rig, START, config};

fn refusal(disk: SimulatedDisk, settings: &[(&str, &str)]) -> String {
    Rig::open(disk, config(&[ALWAYS, settings].concat()), START).err().unwrap().to_string()
}

#[test]
fn a_restored_hash_is_logged_before_its_lapsed_field_is_removed() {
    let mut rig = Rig::new(ALWAYS);
    rig.run(&["HSET h kept 1 lapsed 2", "HPEXPIRE h 10 FIELDS 1 lapsed", "SET k string"]);
    let hash = rig.node.engine.core.store.keyspace[0].get(b"h").unwrap();
    let payload = dump::serialize(hash.value(), true);
    rig.pass(20);
    rig.node.call(rig.client, [&b"RESTORE"[..], b"k", b"0", &payload, b"REPLACE"]).unwrap();
    rig.after_power_cut().check("HKEYS k", "*1 $4 kept");
}

#[test]
fn the_limit_on_a_reply_does_not_apply_to_a_replay() {
    let mut rig = Rig::new(&[ALWAYS, &[("max-reply-size", "1mb")]].concat());
    rig.node.call(rig.client, ["RPUSH", "q", &"x".repeat(2 << 20), "last"]).unwrap();
    rig.run(&["MULTI", "LPOP q", "INCR n", "EXEC"]);
    rig.after_power_cut().check("LRANGE q 0 -1", "*1 $4 last");
}

#[test]
fn a_streams_count_of_entries_stops_at_the_highest_integer() {
    let mut rig = Rig::new(&[]);
    rig.run(&["XADD s 1-1 f v", "XSETID s 1-1 ENTRIESADDED 9223372036854775807"]);
    rig.run(&["XADD s 2-1 f v", "SAVE"]);
    for mut rig in [rig.after_power_cut(), rig] {
        assert!(rig.call("XINFO STREAM s").contains("entries-added :9223372036854775807"));
    }
}

#[test]
fn a_refused_pfadd_leaves_an_integer_an_integer() {
    let mut rig = Rig::new(&[]);
    rig.run(&["SET n 12"]);
    for command in ["PFADD n a", "PFMERGE n", "PFDEBUG TODENSE n", "PFDEBUG GETREG n"] {
        assert!(rig.call(command).starts_with("-WRONGTYPE"));
        assert_eq!(rig.call("OBJECT ENCODING n"), "$3 int", "{command}");
    }
}

#[test]
fn a_changed_digit_stops_the_start_and_names_the_offset() {
    let mut rig = Rig::new(ALWAYS);
    rig.run(&["SET a 1"]);
    let offset = rig.disk.get(INCREMENT).unwrap().len();
    rig.run(&["SET price 7020", "SET b 2"]);
    let (disk, log) = (rig.disk.after_power_cut(), rig.disk.get(INCREMENT).unwrap());
    disk.put(INCREMENT, String::from_utf8(log).unwrap().replace("\n7020", "\n9020").as_bytes());
    let cause = "the commands from here on do not match their checksum";
    assert_eq!(refusal(disk, &[]), format!("{INCREMENT}: damaged at offset {offset}: {cause}"));
}

#[test]
fn under_everysec_a_full_disk_refuses_the_writes_after_the_first_as_redis_does() {
    let mut rig = Rig::new(&[("appendonly", "yes")]);
    rig.disk.fail(0, u64::MAX);
    rig.check("SET first 1", "+OK");
    assert!(rig.call("SET second 2").starts_with("-MISCONF"));
    rig.check("WAITAOF 0 0 0", "*2 :0 :0");
    rig.disk.heal();
    rig.pass(1000);
    rig.after_power_cut().check("MGET first second", "*2 $1 1 $-1");
}

#[test]
fn an_error_can_keep_a_commands_arguments_out_of_the_log() {
    let disk = SimulatedDisk::new(0);
    disk.put("data/appendonly.aof", b"*2\r\n$5\r\nBOGUS\r\n$6\r\nsecret\r\n");
    assert!(refusal(disk.clone(), &[]).contains("secret"));
    assert!(refusal(disk, &[("hide-user-data-from-log", "yes")]).ends_with("command *redacted*"));
}

#[test]
fn a_writable_replica_frees_what_its_own_clients_gave_a_deadline() {
    let mut rig = Rig::new(&[("replicaof", "127.0.0.1 1"), ("replica-read-only", "no")]);
    rig.run(&[
        "SET own 1 PX 10",
        "SET theirs 1 PX 10",
        "SET renewed 1 PX 10",
        "PEXPIRE renewed 99",
    ]);
    rig.run(&["HSETEX h PX 10 FIELDS 1 a 1", "HSETEX h PX 30 FIELDS 1 b 1"]);
    let engine = &mut rig.node.engine;
    let primary = engine.core.connect(redkite_engine::Peer::new(redkite_engine::Role::Primary));
    let append = redkite_protocol::OwnedRequest::from_iter(["APPEND", "theirs", "1"]);
    engine.apply(primary, append.as_request()).unwrap();
    for (millis, held) in [(10, 4), (1, 3), (20, 2), (100, 1)] {
        rig.pass(millis);
        assert_eq!(rig.node.engine.core.store.keyspace[0].len(), held);
    }
}

/// Release 0b97a83 wrote it: with no checksums, and with a count of entries past the highest.
#[test]
fn the_first_releases_log_loads_and_can_be_continued() {
    let disk = SimulatedDisk::new(0);
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/node/fixtures/first-log");
    for file in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let path = format!("data/appendonlydir/{}", file.file_name().display());
        disk.put(&path, &std::fs::read(file.path()).unwrap());
    }
    let mut rig = Rig::open(disk, config(ALWAYS), START).unwrap();
    rig.run(&["SELECT 2", "INCR n"]);
    let mut rig = rig.after_power_cut();
    rig.check("HGET h f", "$3 1.5");
    rig.check("BF.EXISTS seen a", ":1");
    rig.check("XPENDING s g", "*4 :1 $3 1-1 $3 1-1 *1 *2 $1 c $1 1");
    rig.run(&["SELECT 2"]);
    rig.check("GET n", "$1 3");
}

#[test]
fn a_bloom_filter_is_replayed_on_the_layout_that_it_was_made_with() {
    for base in ["dump.snap", "dump.rdb"] {
        let mut rig = Rig::new(&[ALWAYS, &[("dbfilename", base)]].concat());
        rig.disk.put(crate::rig::INCREMENT, b"*3\r\n$6\r\nBF.ADD\r\n$3\r\nold\r\n$1\r\na\r\n");
        rig = rig.after_power_cut();
        rig.run(&["BF.ADD new a"]);
        let mut rig = rig.after_power_cut();
        assert!(rig.call("BF.SCANDUMP old 0").contains("RKBF"), "{base}");
        assert!(!rig.call("BF.SCANDUMP new 0").contains("RKBF"), "{base}");
    }

    let mut rig = Rig::new(ALWAYS);
    rig.run(&["BF.ADD first a"]);
    assert!(!rig.after_power_cut().call("BF.SCANDUMP first 0").contains("RKBF"));
}
