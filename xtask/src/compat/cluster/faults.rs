//! Faults under recorded writes. Each shard has one replica, so `WAIT 1` covers all of them.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use redkite_harness::cluster::{Cluster, Member, View, wait_for};
use redkite_harness::{Etcd, Signal};

use super::data::{SLOT_OF_B, Strings, expect, finish_migration, open_migration};
use super::proxy::Proxy;
use super::writers::{KEYS, REPLY_LIMIT, Writers, under_writes};
use super::{SHORT_LEASE, Subject, etcd_of, first_port, with_logs};

/// A primary and its replica.
struct Shard {
    primary: Member,
    replica: Member,
}

impl Shard {
    fn of(cluster: &Cluster, slot: u16) -> Result<Self> {
        let view = View::of(cluster.admin().port)?;
        let primary = view.owner(slot)?;
        Ok(Self { primary: primary.clone(), replica: view.replica_of(primary)?.clone() })
    }

    /// Waits until the old primary is back, under its old identity, as its replica's replica.
    fn await_swap(&self, cluster: &Cluster) -> Result<()> {
        wait_for("the old primary to return as a replica", || {
            let view = View::of(self.primary.port)?;
            let returned = view.at(self.primary.port)?;
            let follows_heir = returned.follows.as_ref() == Some(&self.replica.id);
            ensure!(returned.id == self.primary.id && follows_heir, "it is {returned:?}");
            Ok(())
        })?;
        cluster.settle()
    }
}

/// Aims `fault` at the shard of the first key, whose replica must end up as its primary.
fn fail_over(
    cluster: Cluster,
    fault: impl FnOnce(&mut Cluster, &Writers, &Shard) -> Result<()>,
) -> Result<()> {
    with_logs(cluster, |cluster| {
        let shard = Shard::of(cluster, SLOT_OF_B)?;
        let strings = Strings::write(shard.primary.port, "key:", 2000, 1)?;
        under_writes(cluster, |cluster, writers| {
            fault(cluster, writers, &shard)?;
            shard.await_swap(cluster)
        })?;
        strings.verify(shard.replica.port)
    })
}

pub fn kill_primary(subject: &Subject) -> Result<()> {
    fail_over(subject.cluster(1, SHORT_LEASE)?, |cluster, writers, shard| {
        let primary = cluster.node(shard.primary.port)?;
        primary.kill()?;
        writers.await_acknowledgement(shard.replica.port)?;
        primary.restart()
    })
}

/// It comes back empty before its lease has ended, and must not make its replica empty too.
pub fn restart_primary(subject: &Subject) -> Result<()> {
    fail_over(subject.cluster(1, SHORT_LEASE)?, |cluster, _, shard| {
        cluster.node(shard.primary.port)?.restart()
    })
}

pub fn pause_primary(subject: &Subject) -> Result<()> {
    fail_over(subject.cluster(1, SHORT_LEASE)?, |cluster, writers, shard| {
        let primary = cluster.node(shard.primary.port)?;
        primary.signal(Signal::STOP)?;
        writers.await_acknowledgement(shard.replica.port)?;
        // By then a write that is newer than the failover waits in the paused node's socket.
        thread::sleep(REPLY_LIMIT + Duration::from_millis(500));
        primary.signal(Signal::CONT)
    })
}

/// The primary still reaches its clients and its replica, but not etcd.
pub fn cut_off_primary(subject: &Subject) -> Result<()> {
    let etcd = Etcd::start(1)?;
    let proxy = Proxy::start(first_port(&etcd)?)?;
    let mut cluster = Cluster::new(&subject.program, Some(etcd), SHORT_LEASE);
    cluster.start_node(&["--cluster-etcd", &proxy.url()])?;
    cluster.create(3, 1)?;
    fail_over(cluster, |_, writers, shard| {
        proxy.cut();
        writers.await_acknowledgement(shard.replica.port)?;
        expect(shard.primary.port, "SET {b} 1", "(error) CLUSTERDOWN ")?;
        proxy.mend();
        Ok(())
    })
}

/// The other two members carry on, well enough to run a failover.
pub fn kill_etcd_leader(subject: &Subject) -> Result<()> {
    let mut cluster = Cluster::new(&subject.program, Some(Etcd::start(3)?), SHORT_LEASE);
    cluster.create(3, 1)?;
    with_logs(cluster, |cluster| {
        let history = under_writes(cluster, |cluster, writers| {
            let etcd = etcd_of(cluster)?;
            etcd.kill(etcd.leader()?)?;
            // Past every lease that the old leader renewed.
            thread::sleep(Duration::from_secs(7));
            writers.await_confirmations()?;
            cluster.settle()?;

            let shard = Shard::of(cluster, SLOT_OF_B)?;
            let primary = cluster.node(shard.primary.port)?;
            primary.kill()?;
            writers.await_acknowledgement(shard.replica.port)?;
            primary.restart()?;
            shard.await_swap(cluster)
        });
        history.map(drop)
    })
}

pub fn kill_migration_source(subject: &Subject) -> Result<()> {
    kill_in_migration(subject, SLOT_OF_B)
}

pub fn kill_migration_target(subject: &Subject) -> Result<()> {
    kill_in_migration(subject, 16_383)
}

/// Kills the primary of `victims_slot` when half of a slot's keys have moved. One of the written
/// keys is on each side.
fn kill_in_migration(subject: &Subject, victims_slot: u16) -> Result<()> {
    with_logs(subject.cluster(1, SHORT_LEASE)?, |cluster| {
        let (source, target) = (Shard::of(cluster, SLOT_OF_B)?, Shard::of(cluster, 16_383)?);
        let (victim, admin) = (Shard::of(cluster, victims_slot)?, cluster.admin());
        let strings = Strings::write(admin.port, "{b}", 400, 1)?;
        under_writes(cluster, |cluster, writers| {
            open_migration(&source.primary, &target.primary, &[KEYS[0].into()])?;
            writers.await_confirmations()?;
            open_migration(&source.primary, &target.primary, &strings.0[..200])?;
            cluster.node(victim.primary.port)?.kill()?;
            wait_for("the failover", || {
                let owner = View::of(victim.replica.port)?.owner(victims_slot)?.port;
                ensure!(owner == victim.replica.port, "the slot is on port {owner}");
                Ok(())
            })?;
            cluster.node(victim.primary.port)?.restart()?;
            victim.await_swap(cluster)?;
            writers.await_confirmations()?;
            // `redis-cli --cluster fix` would hand the slot over before its keys, which is not safe
            // while clients write.
            let view = View::of(admin.port)?;
            finish_migration(view.owner(SLOT_OF_B)?, view.owner(16_383)?)?;
            cluster.settle()?;
            admin.run("check", "").map(drop)
        })?;
        strings.verify(admin.port)
    })
}
