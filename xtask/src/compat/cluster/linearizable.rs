//! Histories of reads, writes and a lock under faults, judged by Porcupine.

use std::fs;

use anyhow::{Context, Result};
use fastrand::Rng;
use redkite_harness::Etcd;
use tempfile::TempDir;

use super::super::clients::run_programs;
use super::nemesis::Fault;
use super::recorder::record;
use super::shard::Shard;
use super::{ONE_ACK, SHORTEST_LEASE, Subject};

/// The two faults that lose writes whenever replication is asynchronous.
const WORST: [Fault; 2] = [Fault::CutAndKillPrimary, Fault::IsolateAndRevoke];

pub fn briefly(subject: &Subject) -> Result<()> {
    let faults = [&WORST[..], &[Fault::LagAndKillPrimary, Fault::StopAndRevoke]].concat();
    judge(subject, 2, ONE_ACK, &faults, 1, "Ok")
}

/// With the setting off the same check must find a loss, or its passing would mean nothing.
pub fn not_without_acks(subject: &Subject) -> Result<()> {
    judge(subject, 1, &[], &WORST[..1], 1, "Illegal")
}

/// Half of the faults strike a shard with one replica, and half a shard with two.
pub fn at_length(subject: &Subject, faults: usize, seed: u64) -> Result<()> {
    std::thread::scope(|scope| {
        let runs = [1, 2].map(|replicas| {
            let seed = 2 * seed + replicas as u64;
            let faults = Fault::sequence(faults.div_ceil(2), &mut Rng::with_seed(seed));
            scope.spawn(move || judge(subject, replicas, ONE_ACK, &faults, seed, "Ok"))
        });
        runs.into_iter().try_for_each(|run| run.join().ok().context("a run panicked")?)
    })
}

fn judge(
    subject: &Subject,
    replicas: usize,
    settings: &[&str],
    faults: &[Fault],
    seed: u64,
    verdict: &str,
) -> Result<()> {
    let members = if faults.contains(&Fault::StopEtcdMember) { 3 } else { 1 };
    let settings = [SHORTEST_LEASE, settings].concat();
    let mut rng = Rng::with_seed(seed);
    let history =
        Shard::start(subject, Etcd::start(members)?, replicas, &settings)?.check(|shard| {
            record(&shard.cluster.ports(), seed, |recorder| {
                faults.iter().enumerate().try_for_each(|(round, fault)| {
                    (recorder.await_writes())
                        .and_then(|()| fault.strike(shard, &mut rng))
                        .and_then(|()| recorder.await_writes())
                        .map(|()| recorder.next_round())
                        .with_context(|| format!("in round {round}, {fault:?}"))
                })
            })
        })?;
    let folder = TempDir::with_prefix("redkite-history-")?;
    let file = folder.path().join("history.json");
    fs::write(&file, serde_json::to_vec(&history)?)?;
    println!("        {} operations through {} faults", history.len(), faults.len());
    let environment =
        [("TEST_HISTORY", file.display().to_string()), ("TEST_VERDICT", verdict.into())];
    run_programs("go", "history", environment).with_context(|| {
        format!("the history is in {}; the rounds were {faults:?}", folder.keep().display())
    })
}
