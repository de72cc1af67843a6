//! `redkite-server move-cluster`, from a cluster of each peer.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use redkite_harness::cluster::{Cluster, Router, View, wait_for};
use redkite_harness::{Etcd, Peer, output};

use super::Subject;
use super::data::{SLOT_OF_B, Strings, expect, finish_migration, open_migration, primaries};

/// One in each shard.
const COUNTERS: [&str; 3] = ["{a}", "{b}", "{c}"];

struct Pair {
    old: Cluster,
    new: Cluster,
    mover: std::path::PathBuf,
}

impl Pair {
    /// Each side has three shards, with `replicas_each` replicas.
    fn start(subject: &Subject, peer: Peer, replicas_each: usize) -> Result<Self> {
        let mut old = Cluster::new(&peer.server()?, None, &[]);
        old.create(3, replicas_each)?;
        let mut new = Cluster::new(&subject.program, Some(Etcd::start(1)?), &[]);
        for _ in 0..old.nodes.len() {
            new.start_node(&[])?;
        }
        for node in &new.nodes {
            wait_for("a lease", || expect(node.port(), "CLUSTER SETSLOT 0 STABLE", "+OK"))?;
        }
        Ok(Self { old, new, mover: subject.program.clone() })
    }

    fn command(&self, options: &[&str]) -> Command {
        let ports = [self.old.admin().port].into_iter().chain(self.new.ports());
        let mut command = Command::new(&self.mover);
        command.arg("move-cluster").args(ports.map(|port| format!("127.0.0.1:{port}")));
        command.args(options);
        command
    }

    fn refuses(&self, words: &str) -> Result<()> {
        let error = output(&mut self.command(&["--cut-over"])).err().context("it went ahead")?;
        ensure!(error.to_string().contains(words), "it did not say {words:?}: {error}");
        Ok(())
    }
}

pub fn from_redis(subject: &Subject) -> Result<()> {
    let pair = Pair::start(subject, Peer::Redis, 1)?;
    move_under_writes(&pair, |pair| {
        let view = View::of(pair.old.admin().port)?;
        let heir = view.replica_of(view.owner(SLOT_OF_B)?)?.port;
        expect(heir, "CLUSTER FAILOVER", "+OK")?;
        wait_for("the old cluster's failover", || expect(heir, "ROLE", "[\"master\""))?;
        pair.old.settle()
    })
    .with_context(|| pair.new.logs())
}

/// The new nodes have been made a cluster already, as one would to try them out.
pub fn from_valkey(subject: &Subject) -> Result<()> {
    let mut pair = Pair::start(subject, Peer::Valkey, 0)?;
    pair.new.create(3, 0)?;
    move_under_writes(&pair, |_| Ok(())).with_context(|| pair.new.logs())
}

/// Interrupts the move, lets `meanwhile` happen, and finishes it. The old cluster is offered
/// writes throughout, and the new one must end up with exactly those that were acknowledged.
fn move_under_writes(pair: &Pair, meanwhile: impl FnOnce(&Pair) -> Result<()>) -> Result<()> {
    let (old, new) = (pair.old.admin(), pair.new.admin());
    let view = View::of(old.port)?;
    old.reshard(view.owner(0)?, view.owner(16_383)?, 7)?;
    pair.old.settle()?;
    let strings = Strings::write(old.port, "key:", 5000, 0)?;
    let is_over = &AtomicBool::new(false);
    let counts = thread::scope(|scope| {
        let writers = COUNTERS.map(|key| (key, pair.old.router()));
        let writers = writers.map(|(key, router)| scope.spawn(move || count(key, router, is_over)));
        let moved = (|| {
            for delay in [30, 150] {
                let mut interrupted = pair.command(&[]).stdout(Stdio::null()).spawn()?;
                thread::sleep(Duration::from_millis(delay));
                interrupted.kill().and_then(|()| interrupted.wait())?;
            }
            let progress = output(&mut pair.command(&[]))?;
            ensure!(progress.contains("bytes behind"), "it showed no lag: {progress}");
            ensure!(pair.new.router().ok(&["SET", "early", "1"]).is_err(), "it took a write");
            meanwhile(pair)?;
            output(&mut pair.command(&["--cut-over"]))?;
            // Long enough for a write that was paused to get its answer.
            thread::sleep(Duration::from_millis(200));
            Ok(())
        })();
        is_over.store(true, SeqCst);
        let counts = writers.map(|writer| writer.join().map_err(|_| anyhow!("a writer panicked")));
        moved.and_then(|()| counts.into_iter().collect::<Result<Vec<_>>>())
    })?;

    pair.new.settle()?;
    new.run("check", "")?;
    strings.verify(new.port)?;
    let slots = |port| {
        let mut slots: Vec<_> = primaries(port)?.into_iter().map(|it| it.slots).collect();
        slots.sort_by_key(|runs| *runs[0].start());
        anyhow::Ok(slots)
    };
    ensure!(slots(old.port)? == slots(new.port)?, "the slot maps differ");
    for (key, count) in COUNTERS.into_iter().zip(counts) {
        ensure!(pair.old.router().ok(&["INCR", key]).is_err(), "the old cluster takes writes");
        let next = pair.new.router().ok(&["INCR", key])?.integer()?;
        ensure!(count > 0 && next == count + 1, "{key} reached {count}, and went on at {next}");
    }
    let again = output(&mut pair.command(&["--cut-over"]))?;
    ensure!(again.contains("moved already"), "a further run said: {again}");
    pair.new.router().ok(&["SET", "late", "1"]).map(drop)
}

/// Returns the last value of the counter that was acknowledged.
fn count(key: &str, mut router: Router, is_over: &AtomicBool) -> i64 {
    let mut last = 0;
    while !is_over.load(SeqCst) {
        last = router.ok(&["INCR", key]).and_then(|reply| reply.integer()).unwrap_or(last);
        thread::sleep(Duration::from_millis(1));
    }
    last
}

/// It erases no data, stops when slots move, and can then be started afresh.
pub fn refusals(subject: &Subject) -> Result<()> {
    let pair = Pair::start(subject, Peer::Redis, 0)?;
    let (old, first) = (pair.old.admin(), pair.new.admin().port);
    let strings = Strings::write(old.port, "key:", 1000, 0)?;
    expect(first, "CLUSTER ADDSLOTSRANGE 0 16383", "+OK")?;
    expect(first, "SET precious 1", "+OK")?;
    pair.refuses("is not empty")?;
    expect(first, "DEL precious", "1")?;
    output(&mut pair.command(&[]))?;

    let view = View::of(old.port)?;
    let (source, target) = (view.owner(SLOT_OF_B)?, view.owner(16_383)?);
    let tagged = Strings::write(old.port, "{b}", 2, 0)?;
    open_migration(source, target, &tagged.0[..1])?;
    pair.refuses("slots are moving")?;
    finish_migration(source, target)?;
    pair.old.settle()?;
    pair.refuses("slots have moved")?;
    pair.old.router().ok(&["SET", "{b}", "2"])?;

    pair.new.ports().into_iter().try_for_each(|port| expect(port, "CLUSTER RESET", "+OK"))?;
    output(&mut pair.command(&["--cut-over"]))?;
    pair.new.settle()?;
    strings.verify(first).and_then(|()| tagged.verify(first))
}
