//! An etcd that is there, but unwell: with no quorum, a hung member, a full disk or old tokens.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use redkite_harness::cluster::wait_for;
use redkite_harness::{Etcd, Signal};

use super::coordination::{LOGIN, allow_login};
use super::data::{await_log, expect};
use super::shard::Shard;
use super::{SHORT_LEASE, SHORTEST_LEASE, Subject};

/// A leader goes on answering keep-alives for a second or two after it has lost its followers.
pub fn no_quorum(subject: &Subject) -> Result<()> {
    let etcd = Etcd::start(3)?;
    let leader = etcd.leader()?;
    let only_leader = etcd.ports().nth(leader).context("no leader")?;
    Shard::start(subject, etcd, 0, SHORTEST_LEASE)?.check(|shard| {
        (0..3).for_each(|member| shard.uplink_to(0, member).aim(only_leader));
        shard.uplink_to(0, 0).hang_up();
        thread::sleep(Duration::from_secs(1));
        wait_for("a write", || expect(shard.port(0), "SET k 1", "+OK"))?;
        let followers = || (0..3).filter(|&member| member != leader);
        followers().try_for_each(|member| shard.etcd().signal(member, Signal::STOP))?;
        // Writes stop at 85% of the two seconds.
        thread::sleep(Duration::from_millis(1750));
        expect(shard.port(0), "SET k 2", "(error) CLUSTERDOWN ")?;
        followers().try_for_each(|member| shard.etcd().signal(member, Signal::CONT))?;
        wait_for("writes to resume", || expect(shard.port(0), "SET k 3", "+OK"))
    })
}

/// The replica's watch is on a member that hangs, and is not due to be reopened for a minute.
pub fn hung_member(subject: &Subject) -> Result<()> {
    let settings = ["--cluster-node-timeout", "60000"];
    Shard::start(subject, Etcd::start(3)?, 1, &settings)?.check(|shard| {
        shard.uplink_to(1, 0).cut();
        shard.node(0).terminate()?;
        let start = Instant::now();
        shard.await_successor(0)?;
        ensure!(start.elapsed() < Duration::from_secs(5), "it took {:?}", start.elapsed());
        Ok(())
    })
}

/// Nothing can take over then, so the log must say why. The takeover follows the repair.
pub fn no_space(subject: &Subject) -> Result<()> {
    let etcd = Etcd::start_with(1, &["--quota-backend-bytes=1000000"])?;
    Shard::start(subject, etcd, 1, SHORT_LEASE)?.check(|shard| {
        let filler = format!("put filler {}", "x".repeat(100_000));
        let is_full = (0..100).any(|_| shard.etcd().control(&filler).is_err());
        ensure!(is_full, "etcd did not run out of space");
        shard.node(0).kill()?;
        await_log(shard.node(1), "etcdctl alarm disarm")?;
        let etcd = shard.etcd();
        etcd.control("del filler")?;
        etcd.control(&format!("compaction --physical {}", etcd.revision()?))?;
        etcd.control("defrag")?;
        etcd.control("alarm disarm")?;
        shard.await_successor(0).map(drop)
    })
}

/// Unlike etcd's simple tokens, a JWT expires however often it is used.
pub fn expired_token(subject: &Subject) -> Result<()> {
    let secret = tempfile::NamedTempFile::new()?;
    std::fs::write(&secret, "guards nothing")?;
    let tokens = format!("jwt,sign-method=HS256,ttl=3s,priv-key={}", secret.path().display());
    let etcd = Etcd::start_with(1, &["--auth-token", &tokens])?;
    allow_login(&etcd)?;
    let settings = [&["--cluster-node-timeout", "4000"], LOGIN].concat();
    Shard::start(subject, etcd, 1, &settings)?.check(|shard| {
        thread::sleep(Duration::from_secs(9));
        shard.node(0).kill()?;
        shard.await_successor(0).map(drop)
    })
}

/// A watch that is reopened starts after what other users of etcd have written meanwhile.
pub fn busy_neighbour(subject: &Subject) -> Result<()> {
    Shard::start(subject, Etcd::start(1)?, 0, SHORTEST_LEASE)?.check(|shard| {
        (0..5).try_for_each(|n| shard.etcd().control(&format!("put neighbour {n}")).map(drop))?;
        let start = format!(r#""start_revision":"{}""#, shard.etcd().revision()? + 1);
        let mut sent = String::new();
        wait_for("a watch that skips the neighbour's writes", || {
            sent += &shard.uplink_to(0, 0).take_recording();
            ensure!(sent.contains(&start), "no request had {start}");
            Ok(())
        })
    })
}
