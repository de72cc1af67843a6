//! After random commands, every copy of the data equals the data: the log, both kinds of snapshot,
//! DUMP and a replica.
//!
//! `copies.txt` has the commands. `{a|b}` is a choice, and a letter in braces is drawn from a pool
//! of keys or of awkward values. `REDKITE_SEEDS=N` runs more seeds, and a failure names its seed.

use std::collections::BTreeMap;

use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{Rng, SeedableRng};
use redkite_engine::{Peer, Role};
use redkite_persistence::dump;
use redkite_persistence::fs::SimulatedDisk;
use redkite_persistence::log::CommandReader;

use crate::rig::{ALWAYS, INCREMENT, Rig, START, config};
use crate::state::{State, items, state_of};

const COMMANDS: &str = include_str!("copies.txt");
const INTEGERS: &str = "0|1|-1|2|7|9223372036854775807|-9223372036854775808|4294967296";
const FLOATS: &str = "0|-0|1.5|0.1|inf|-inf|1e308|-1e308|5e-324|9007199254740993";
const TIMES: &str = "0|1|3|20|-1|1800000000010|4102444800|281474976710655|9223372036854775807";
const IDS: &str = "1-1|2-0|3-*|1900000000000-1|18446744073709551615-18446744073709551615";
const SMALL_ENCODINGS: &[(&str, &str)] = &[
    ("hash-max-listpack-entries", "1"),
    ("set-max-intset-entries", "1"),
    ("set-max-listpack-entries", "1"),
    ("zset-max-listpack-entries", "1"),
    ("list-max-listpack-size", "1"),
    ("stream-node-max-entries", "2"),
];

struct Run {
    rig: Rig,
    rng: SmallRng,
    /// What DUMP gave earlier, so that its deadlines may have passed since.
    payloads: Vec<Vec<u8>>,
}

#[test]
fn every_copy_of_the_data_equals_the_data() {
    let seeds = std::env::var("REDKITE_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let rig = limited(SimulatedDisk::new(seed), seed % 2 == 0, ALWAYS, START);
        let mut run = Run { rig, rng: SmallRng::seed_from_u64(seed), payloads: vec![Vec::new()] };
        for _ in 0..3 {
            (0..150).for_each(|_| run.step());
            run.compare_copies();
        }
    }
}

/// A node whose limits are lower than the settings allow, so that short values pass them.
fn limited(disk: SimulatedDisk, is_small: bool, settings: &[(&str, &str)], now: i64) -> Rig {
    let mut config = config(&[if is_small { SMALL_ENCODINGS } else { &[] }, settings].concat());
    (config.max_reply_size, config.proto_max_bulk_len) = (1500, 100_000);
    Rig::open(disk, config, now).unwrap()
}

impl Run {
    fn step(&mut self) {
        match self.rng.random_range(0..20) {
            0 => self.rig.now.set(self.rig.now.get() + self.rng.random_range(1..15)),
            1 => {
                let item = items(&self.rig).choose(&mut self.rng);
                self.payloads.extend(item.map(|(_, item)| dump::serialize(item.value(), true)));
            }
            2 | 3 => {
                self.rig.call("MULTI");
                for _ in 0..4 {
                    let command = self.command();
                    self.call(&command);
                }
                self.rig.call("EXEC");
            }
            4 => {
                let script = ["EVAL", "return redis.pcall(unpack(ARGV))", "0"].map(Vec::from);
                let command = [script.to_vec(), self.command()].concat();
                self.call(&command);
            }
            _ => self.run_alone(),
        }
    }

    fn run_alone(&mut self) {
        // What has expired goes first, so that any change is the command's.
        self.rig.pass(0);
        let encodings = |rig: &Rig| items(rig).map(|(name, it)| (name, it.encoding())).collect();
        let before: (_, BTreeMap<_, _>) = (state_of(&self.rig), encodings(&self.rig));
        let command = self.command();
        let reply = self.call(&command);
        // A reply that is too long is withheld, but its command has run.
        if reply.starts_with('-') && !reply.contains("exceeds maximum allowed size") {
            assert_same(&self.rig, &before.0, "a node that refused a command");
            assert_eq!(encodings(&self.rig), before.1);
        }
    }

    fn call(&mut self, command: &[Vec<u8>]) -> String {
        let reply = self.rig.node.call(self.rig.client, command).unwrap();
        let shown = |bytes: &[u8]| format!("{:.60}", bytes.escape_ascii().to_string());
        let words: Vec<_> = command.iter().map(|word| shown(word)).collect();
        println!("{} -> {}", words.join(" "), shown(&reply));
        String::from_utf8_lossy(&reply).into_owned()
    }

    fn command(&mut self) -> Vec<Vec<u8>> {
        let mut line = COMMANDS.lines().choose(&mut self.rng).unwrap().replace("{p}", "PAYLOAD");
        while let Some((before, rest)) = line.split_once('{') {
            let (choice, after) = rest.split_once('}').unwrap();
            line = format!("{before}{}{after}", self.draw(choice));
        }
        let payload = self.payloads.choose(&mut self.rng).unwrap();
        line.split(' ')
            .map(|it| if it == "PAYLOAD" { payload.clone() } else { it.into() })
            .collect()
    }

    fn draw(&mut self, choice: &str) -> String {
        let pool = match choice {
            "n" => INTEGERS,
            "f" => FLOATS,
            "t" => TIMES,
            "i" => IDS,
            "m" => "a|b|7",
            "v" if self.rng.random_ratio(1, 6) => return "long".repeat(400),
            "v" => "|a|7|007|HYLL|9223372036854775807|1.5",
            "k" => "s0|l0|e0|z0|h0|h1|x0|b0",
            _ if choice.len() == 1 && self.rng.random_ratio(1, 20) => "s0|h0",
            _ if choice.len() == 1 => return format!("{choice}{}", self.rng.random_range(0..2)),
            _ => choice,
        };
        pool.split('|').choose(&mut self.rng).unwrap().to_owned()
    }

    fn compare_copies(&mut self) {
        let (now, expected) = (self.rig.now.get(), state_of(&self.rig));
        let is_small = self.rng.random();
        let open = |disk, settings| limited(disk, is_small, settings, now);
        assert_same(&open(self.rig.disk.after_power_cut(), ALWAYS), &expected, "the log");

        let mut replica = open(SimulatedDisk::new(0), &[]);
        // A replica's clock may be anywhere.
        replica.now.set(now + 1_000_000);
        let primary = replica.node.engine.core.connect(Peer::new(Role::Primary));
        let stream = self.rig.disk.get(INCREMENT).unwrap();
        let mut reader = CommandReader::new(&stream[..], 0);
        while reader.advance().unwrap() {
            reader
                .current()
                .requests()
                .for_each(|it| replica.node.engine.apply(primary, it).unwrap());
        }
        replica.now.set(now);
        assert_same(&replica, &expected, "a replica");

        let mut restored = open(SimulatedDisk::new(0), &[]);
        for ((db, key), item) in items(&self.rig).filter(|(_, item)| !item.is_expired(now)) {
            let deadline = item.deadline().unwrap_or(0).to_string();
            let payload = dump::serialize(item.value(), true);
            // RESTORE takes a deadline of this very moment for one that has passed.
            restored.now.set(now - 1);
            restored.run(&[&format!("SELECT {db}")]);
            let restore = [b"RESTORE", key.as_bytes(), deadline.as_bytes(), &payload, b"ABSTTL"];
            assert_eq!(restored.node.call(restored.client, restore).unwrap(), b"+OK\r\n", "{key}");
        }
        restored.now.set(now);
        assert_same(&restored, &expected, "DUMP");

        for settings in [&[("dbfilename", "dump.snap")], &[("dbfilename", "dump.rdb")]] {
            let mut saver = open(SimulatedDisk::new(0), settings);
            let mut swap = |saver: &mut Rig| {
                let [ours, theirs] =
                    [&mut self.rig, saver].map(|it| &mut it.node.engine.core.store);
                std::mem::swap(&mut ours.keyspace, &mut theirs.keyspace);
            };
            swap(&mut saver);
            // With no tick, which would remove expired keys behind the log's back.
            let save = redkite_protocol::OwnedRequest::from_iter(["SAVE"]);
            saver.node.engine.call(saver.client, save.as_request());
            swap(&mut saver);
            assert_same(&saver.after_power_cut(), &expected, settings[0].1);
        }
    }
}

#[track_caller]
fn assert_same(copy: &Rig, expected: &State, name: &str) {
    let found = state_of(copy);
    for key in expected.keys().chain(found.keys()) {
        assert_eq!(found.get(key), expected.get(key), "{key:?} in {name}");
    }
}
