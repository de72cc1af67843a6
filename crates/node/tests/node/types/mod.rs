//! What every type of value must do. A new type adds a row to `samples.rs`.

mod redis_file;
mod samples;

use redkite_engine::{Peer, Role};
use redkite_persistence::dump;
use redkite_protocol::{Batch, Parser, ParserLimits, split_words};

use crate::rig::Rig;
use samples::{SAMPLES, Sample};

const HUGE_BYTES: usize = 512 << 10;

impl Sample {
    fn build(&self, rig: &mut Rig) {
        rig.run(self.create);
        for number in 1..100_000 {
            rig.run(&[&self.grow.replace("{}", &number.to_string())]);
            // A t-digest stays small, however much it is given.
            let is_full = self.type_name == "TDIS-TYPE" && number > 2000;
            if is_full || number > 100 && counted_bytes(rig) > HUGE_BYTES {
                return rig.check("TYPE k", &format!("+{}", self.type_name));
            }
        }
        panic!("a {} does not grow", self.type_name);
    }

    fn contents(&self, rig: &mut Rig) -> Vec<String> {
        let replies: Vec<_> = self.read.iter().map(|command| rig.call(command)).collect();
        assert!(!replies.iter().any(|it| it.starts_with('-')), "{}: {replies:?}", self.type_name);
        replies
    }

    #[track_caller]
    fn expect(&self, rig: &mut Rig, contents: &[String], after: &str) {
        assert!(self.contents(rig) == contents, "a {} differs after {after}", self.type_name);
    }
}

fn counted_bytes(rig: &Rig) -> usize {
    rig.node.engine.core.store.keyspace.heap_bytes()
}

fn restored(payload: &[u8]) -> Rig {
    let mut rig = Rig::new(&[]);
    let reply = rig.node.call(rig.client, [&b"RESTORE"[..], b"k", b"0", payload]).unwrap();
    assert_eq!(String::from_utf8_lossy(&reply), "+OK\r\n");
    rig
}

#[test]
fn every_type_has_a_sample() {
    let core = redkite_keyspace::Kind::ALL.iter().map(|kind| kind.name());
    for name in core.chain(redkite_persistence::extension_types()) {
        assert!(SAMPLES.iter().any(|sample| sample.type_name == name), "{name}");
    }
}

#[test]
fn a_write_leaves_a_frozen_view_alone_and_copies_only_pages() {
    for sample in SAMPLES {
        let (mut rig, name) = (Rig::new(&[]), sample.type_name);
        sample.build(&mut rig);
        let (before, frozen) =
            (sample.contents(&mut rig), rig.node.engine.core.store.keyspace.freeze());

        let copied = allocation_counter::measure(|| rig.run(&[sample.edit])).bytes_current;
        assert!(copied < HUGE_BYTES as i64 / 4, "a write to a {name} copied {copied} bytes");
        assert!(sample.contents(&mut rig) != before, "the edit of a {name} shows in no reply");

        let item = frozen.databases()[0].iter().next().unwrap();
        sample.expect(&mut restored(&dump::serialize(item.value(), false)), &before, "a freeze");
    }
}

#[test]
fn counted_bytes_are_those_allocated() {
    for sample in SAMPLES {
        let mut rig = Rig::new(&[]);
        sample.build(&mut rig);
        let counted = counted_bytes(&rig) as f64;
        let keyspace = &mut rig.node.engine.core.store.keyspace;
        let freed = allocation_counter::measure(|| {
            keyspace.flush(0);
            drop(keyspace.take_garbage());
        });
        // The count includes the allocator's rounding, which the measure does not.
        let ratio = counted / -freed.bytes_current as f64;
        assert!((0.97..1.25).contains(&ratio), "a {} counts {ratio} times", sample.type_name);
    }
}

#[test]
fn a_copy_a_dump_a_snapshot_and_the_log_give_the_same_data() {
    for sample in SAMPLES {
        let mut rig = Rig::new(&[("appendonly", "yes")]);
        sample.build(&mut rig);
        let before = sample.contents(&mut rig);
        rig.run(&["COPY k k DB 1", sample.edit]);
        rig.pass(2000);
        let contents = sample.contents(&mut rig);
        sample.expect(&mut rig.after_power_cut(), &contents, "a replay of the log");

        let item = rig.node.engine.core.store.keyspace[0].get(b"k").unwrap();
        sample.expect(&mut restored(&dump::serialize(item.value(), true)), &contents, "DUMP");

        for file in ["dump.snap", "dump.rdb"] {
            let mut saver = Rig::new(&[("dbfilename", file)]);
            std::mem::swap(&mut saver.node.engine.core.store.keyspace, keyspace(&mut rig));
            saver.run(&["SAVE"]);
            std::mem::swap(&mut saver.node.engine.core.store.keyspace, keyspace(&mut rig));
            let mut loaded = saver.after_power_cut();
            sample.expect(&mut loaded, &contents, file);
            loaded.run(&["SELECT 1"]);
            sample.expect(&mut loaded, &before, "COPY");
        }
    }
}

fn keyspace(rig: &mut Rig) -> &mut redkite_keyspace::Keyspace {
    &mut rig.node.engine.core.store.keyspace
}

#[test]
fn a_replica_that_has_a_snapshot_and_the_effects_has_the_same_data() {
    for sample in SAMPLES {
        let mut primary = Rig::new(&[]);
        sample.build(&mut primary);
        let item = keyspace(&mut primary)[0].get(b"k").unwrap();
        let mut replica = restored(&dump::serialize(item.value(), false));

        let engine = &mut primary.node.engine;
        engine.core.store.effects.enable(true);
        assert!(
            engine.call(primary.client, split_words(sample.edit.as_bytes()).unwrap().as_request())
        );
        let effects = engine.core.store.effects.finished().to_vec();
        engine.core.output(primary.client).clear();

        let (link, mut batch) =
            (replica.node.engine.core.connect(Peer::new(Role::Primary)), Batch::default());
        Parser::default().parse(&effects, ParserLimits::NONE, &mut batch).unwrap();
        batch.requests(&effects).for_each(|it| replica.node.engine.apply(link, it).unwrap());
        sample.expect(&mut replica, &sample.contents(&mut primary), "replication");
    }
}
