//! Two JVMs contend for Redisson's lock while the shard fails over again and again.
//!
//! They are steered, and watch each other, through files; see `LockTest.java`.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use redkite_harness::{Etcd, wait_until};
use tempfile::TempDir;

use super::super::clients::run_programs;
use super::nemesis::Fault;
use super::shard::Shard;
use super::{ONE_ACK, SHORTEST_LEASE, Subject};

/// Maven may have to fetch and compile first.
const PATIENCE: Duration = Duration::from_secs(300);

pub fn lock_is_exclusive(subject: &Subject, failovers: usize, seed: u64) -> Result<()> {
    contend(subject, false, failovers, seed)
}

/// With the setting off the same JVMs must overlap, or their not doing so would mean nothing.
pub fn not_without_acks(subject: &Subject) -> Result<()> {
    contend(subject, true, 30, 1)
}

fn contend(subject: &Subject, is_lossy: bool, failovers: usize, seed: u64) -> Result<()> {
    let folder = TempDir::with_prefix("redkite-lock-")?;
    let (acks, faults): (_, &[_]) = if is_lossy {
        (&[][..], &[Fault::CutAndKillPrimary])
    } else {
        (ONE_ACK, &Fault::FAILOVERS)
    };
    Shard::start(subject, Etcd::start(1)?, 2, &[SHORTEST_LEASE, acks].concat())?.check(|shard| {
        let ports: Vec<_> = shard.announced_ports().map(|port| port.to_string()).collect();
        let path = folder.path().display().to_string();
        let mut environment = vec![("TEST_CLUSTER_PORTS", ports.join(",")), ("TEST_FOLDER", path)];
        environment.extend(is_lossy.then(|| ("TEST_IS_LOSSY", String::new())));
        thread::scope(|scope| {
            let jvms = scope.spawn(|| run_programs("java", "failover", environment));
            let contest = Contest { folder: folder.path(), has_ended: &|| jvms.is_finished() };
            let outcome = contest.fail_over(shard, faults, failovers, &mut Rng::with_seed(seed));
            fs::write(folder.path().join("stop"), "")?;
            jvms.join().ok().context("the JVMs' thread panicked")??;
            if folder.path().join("overlap").exists() { Ok(()) } else { outcome }
        })
    })
}

struct Contest<'a> {
    folder: &'a Path,
    has_ended: &'a dyn Fn() -> bool,
}

impl Contest<'_> {
    fn fail_over(
        &self,
        shard: &mut Shard,
        faults: &[Fault],
        failovers: usize,
        rng: &mut Rng,
    ) -> Result<()> {
        let (hold, mut done) = (self.folder.join("hold"), 0);
        while done < failovers {
            self.await_turns()?;
            let (before, fault) = (shard.settle()?, faults[rng.usize(..faults.len())]);
            // The holder keeps the lock across the failover, from some moment early in the fault.
            let delay = Duration::from_millis(rng.u64(..300));
            thread::scope(|scope| {
                scope.spawn(|| {
                    thread::sleep(delay);
                    fs::write(&hold, "")
                });
                fault.strike(shard, rng).with_context(|| format!("failover {done}, {fault:?}"))
            })?;
            done += usize::from(shard.settle()? != before);
            // Time for the other JVM to find the new primary, and try the lock there.
            thread::sleep(Duration::from_secs(1));
            fs::remove_file(&hold)?;
        }
        self.await_turns()
    }

    /// Waits until each JVM has had the lock again.
    fn await_turns(&self) -> Result<()> {
        let turns = |name| fs::metadata(self.folder.join(name)).map_or(0, |file| file.len());
        let before = ["first", "second"].map(|name| (name, turns(name)));
        wait_until("each JVM has had the lock", PATIENCE, || {
            ensure!(!(self.has_ended)(), "the JVMs ended early");
            Ok(before.iter().all(|&(name, count)| turns(name) > count))
        })
    }
}
