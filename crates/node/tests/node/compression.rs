//! Compressed values, which no client may be able to tell from plain ones.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::rig::Rig;

const COMPRESSOR: usize = 3;

/// About `len` bytes that share most of their text with every other record.
fn record(rng: &mut SmallRng, len: usize) -> String {
    let field =
        |n| format!("attribute_{:x}={},", 0x9e37_79b9_u64 * (n + 7), rng.random_range(0..99));
    (0..len as u64 / 24).map(field).collect()
}

impl Rig {
    fn memory(&mut self, field: &str) -> usize {
        self.info(field).parse().unwrap()
    }

    fn fill(&mut self, keys: std::ops::Range<usize>) {
        for key in keys {
            let value = record(&mut SmallRng::seed_from_u64(key as u64), 1000);
            self.run(&[&format!("SET page:{key} {value} EX 9999")]);
        }
    }

    fn check_page(&mut self, key: usize) {
        let value = record(&mut SmallRng::seed_from_u64(key as u64), 1000);
        self.check(&format!("GET page:{key}"), &format!("${} {value}", value.len()));
    }

    /// Lets seconds pass, in which the compressor keeps up.
    fn idle(&mut self, seconds: usize) {
        for _ in 0..10 * seconds {
            self.pass(100);
            self.node.run_background_job(COMPRESSOR);
        }
    }
}

#[test]
fn idle_values_shrink_hot_ones_come_back_and_the_setting_undoes_it_all() {
    let mut rig = Rig::new(&[]);
    rig.fill(0..400);
    let plain = rig.memory("used_memory_dataset");
    rig.run(&["WATCH page:1"]);
    let changes = rig.info("rdb_changes_since_last_save");
    rig.idle(15);
    assert_eq!(rig.memory("compressed_values"), 0);
    rig.idle(15);
    assert_eq!(rig.memory("compressed_values"), 400);
    assert!(rig.memory("used_memory_dataset") < plain / 3);
    assert_eq!(rig.info("rdb_changes_since_last_save"), changes);
    rig.check("OBJECT IDLETIME page:1", ":30");
    rig.run(&["MULTI"]);
    rig.check("EXEC", "*0");

    (0..400).chain([7; 10]).for_each(|key| rig.check_page(key));
    rig.idle(2);
    assert_eq!([rig.memory("compressed_values"), rig.memory("compressed_bytes_opened")], [399, 0]);

    rig.run(&["CONFIG SET value-compression no"]);
    rig.idle(2);
    assert_eq!(
        [rig.memory("used_memory_dataset"), rig.memory("compression_dictionaries")],
        [plain, 0]
    );
    (0..400).for_each(|key| rig.check_page(key));
}

#[test]
fn a_full_cache_compresses_before_it_evicts_and_loads_within_its_limit() {
    let mut rig = Rig::new(&[("maxmemory", "1mb"), ("maxmemory-policy", "allkeys-lru")]);
    rig.fill(0..2000);
    rig.check("DBSIZE", ":2000");
    rig.run(&["SAVE"]);
    let had = rig.memory("used_memory_dataset");

    for limit in ["1mb", "0"] {
        rig.run(&[&format!("CONFIG SET maxmemory {limit}")]);
        let mut restarted = rig.after_power_cut();
        assert!(restarted.memory("used_memory_dataset") < had + had / 50);
        restarted.check("DBSIZE", ":2000");
        (0..2000).step_by(97).for_each(|key| restarted.check_page(key));
    }
}

fn random_command(rng: &mut SmallRng) -> String {
    let (key, other) = (rng.random_range(0..12), rng.random_range(0..12));
    let len = *[100, 300, 300, 1000, 1000, 9000, 20_000].choose(rng).unwrap();
    let (value, field, at) = (record(rng, len), rng.random_range(0..6), rng.random_range(0..400));
    match rng.random_range(0..30) {
        0..4 => format!("SET s:{key} {value}"),
        4 => format!("SET s:{key} {value} PX {}", 1 + 100 * at),
        5 => format!("APPEND s:{key} tail"),
        6 => format!("SETRANGE s:{key} {at} middle"),
        7 => format!("SETBIT s:{key} {at} 1"),
        8 => format!("BITCOUNT s:{key}"),
        9 => format!("BITOP XOR s:{key} s:{key} s:{other}"),
        10 => format!("GETRANGE s:{key} {at} 999"),
        11 => format!("MGET s:{key} s:{other} h:{key}"),
        12 => format!("STRLEN s:{key}"),
        13 => format!("OBJECT ENCODING s:{key}"),
        14 => format!("COPY s:{key} s:{} REPLACE", (key + 1) % 12),
        15 => format!("RENAME h:{key} h:{other}"),
        16 => format!("DEL s:{key} h:{other}"),
        17 => format!("EVAL \"return redis.sha1hex(redis.call('GET', KEYS[1]) or '')\" 1 s:{key}"),
        18..23 => format!("HSET h:{key} f{field} {value}"),
        23 => format!("HDEL h:{key} f{field}"),
        24 => format!("HPEXPIRE h:{key} {} FIELDS 1 f{field}", 1 + 100 * at),
        25 => format!("OBJECT ENCODING h:{key}"),
        26 => format!("HSTRLEN h:{key} f{field}"),
        27 => format!("SORT h:{key} BY nosort"),
        _ => format!("HMGET h:{key} f0 f1 f2 f3 f4 f5"),
    }
}

/// Jobs and saves stay unfinished across many commands, so their results come back to changed keys.
#[test]
fn writes_expiry_and_snapshots_race_the_compressor_and_nothing_shows() {
    for (seed, setting) in [(1, "yes"), (2, "forced")] {
        let mut rng = SmallRng::seed_from_u64(seed);
        let mut plain = Rig::new(&[("value-compression", "no")]);
        let mut rig = Rig::new(&[("value-compression", setting)]);
        // Enough to train on, for the strings and for a big hash's values.
        for n in 0..20 {
            let value = record(&mut rng, 16_000);
            for rig in [&mut plain, &mut rig] {
                rig.run(&[&format!("SET s:x{n} {value}"), &format!("HSET h:x {n} {value}")]);
            }
        }
        let mut most_compressed = 0;
        for step in 0..1200 {
            let command = random_command(&mut rng);
            assert!(rig.call(&command) == plain.call(&command), "step {step}: {command:.40}");
            let millis = rng.random_range(0..3000);
            [&plain, &rig].iter().for_each(|rig| rig.now.set(rig.now.get() + millis));
            match rng.random_range(0..40) {
                0..8 => drop(rig.node.run_background_job(COMPRESSOR)),
                8 => drop(rig.call("BGSAVE")),
                9 => drop(rig.node.run_background_job(0)),
                _ => {}
            }
            most_compressed = most_compressed.max(rig.memory("compressed_values"));
        }
        assert!(most_compressed > 45, "{setting}: only {most_compressed} were compressed");

        rig.pass(0);
        rig.run(&["SAVE"]);
        let mut restarted = rig.after_power_cut();
        for key in (0..12).map(|key| key.to_string()).chain(["x".into(), "x1".into()]) {
            for command in [format!("GET s:{key}"), format!("HMGET h:{key} 1 f0 f1 f2 f3 f4 f5")] {
                assert!(restarted.call(&command) == plain.call(&command), "{command}");
            }
        }
    }
}

#[test]
fn a_key_that_is_evicted_while_it_is_being_compressed_stays_gone() {
    let mut rig = Rig::new(&[("maxmemory-policy", "allkeys-random")]);
    rig.fill(0..400);
    rig.idle(30);
    rig.fill(400..600);
    (0..25).for_each(|_| rig.pass(1000));
    rig.run(&["CONFIG SET maxmemory 60kb"]);
    rig.pass(0);
    let keys = rig.call("DBSIZE");
    assert!(rig.node.run_background_job(COMPRESSOR));
    rig.idle(1);
    assert_eq!(rig.call("DBSIZE"), keys);
    assert!(rig.memory("used_memory") <= 60 << 10);
    rig.run(&["FLUSHALL"]);
    rig.idle(2);
    assert_eq!([rig.memory("compressed_values"), rig.memory("compression_dictionaries")], [0, 0]);
}
