//! Seeded faults for a shard, one at a time, as `min-replicas-to-ack 1` promises to survive them.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use redkite_harness::Signal;

use super::shard::Shard;

/// Long enough for a primary that has been cut off to take writes that no replica has.
const UNREPLICATED: Duration = Duration::from_millis(300);
/// Long enough for a new primary to take writes that the old one has not seen.
const OVERLAP: Duration = Duration::from_millis(400);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The primary's last writes reach no replica, and then it dies.
    CutAndKillPrimary,
    /// The primary reaches only its clients, and does not learn that its lease has been revoked.
    IsolateAndRevoke,
    KillPrimary,
    StopPrimary,
    /// The primary wakes up believing in a lease that has been revoked.
    StopAndRevoke,
    /// One replica falls behind, and is back just as the primary dies.
    LagAndKillPrimary,
    CutPrimaryFromEtcd,
    Handover,
    RestartAnyNode,
    StopAnyNode,
    CutAnyNode,
    RevokeAnyLease,
    StopEtcdMember,
}

impl Fault {
    /// Each of these ends with another primary.
    pub const FAILOVERS: [Self; 8] = [
        Self::CutAndKillPrimary,
        Self::IsolateAndRevoke,
        Self::KillPrimary,
        Self::StopPrimary,
        Self::StopAndRevoke,
        Self::LagAndKillPrimary,
        Self::CutPrimaryFromEtcd,
        Self::Handover,
    ];
    const OTHERS: [Self; 5] = [
        Self::RestartAnyNode,
        Self::StopAnyNode,
        Self::CutAnyNode,
        Self::RevokeAnyLease,
        Self::StopEtcdMember,
    ];

    /// Every kind once in each round, in random order.
    pub fn sequence(count: usize, rng: &mut Rng) -> Vec<Self> {
        let mut round = [&Self::FAILOVERS[..], &Self::OTHERS].concat();
        let rounds = std::iter::repeat_with(|| {
            rng.shuffle(&mut round);
            round.clone()
        });
        rounds.flatten().take(count).collect()
    }

    /// Causes the fault, repairs it, and waits until the shard could survive another.
    pub fn strike(self, shard: &mut Shard, rng: &mut Rng) -> Result<()> {
        let primary = shard.settle()?;
        let (id, any) = (shard.id(primary)?, rng.usize(..shard.len()));
        let replica = (primary + rng.usize(1..shard.len())) % shard.len();
        // From well within a lease to well past one.
        let a_while = Duration::from_millis(rng.u64(100..3000));
        match self {
            Self::CutAndKillPrimary => {
                shard.cut_from_peers(primary);
                thread::sleep(UNREPLICATED);
                kill(shard, primary)?;
            }
            Self::IsolateAndRevoke => {
                shard.cut_from_etcd(primary);
                shard.cut_from_peers(primary);
                shard.revoke_lease(&id)?;
                outlive(shard, primary)?;
            }
            Self::KillPrimary => kill(shard, primary)?,
            Self::StopPrimary | Self::StopAndRevoke => {
                shard.node(primary).signal(Signal::STOP)?;
                if self == Self::StopAndRevoke {
                    shard.revoke_lease(&id)?;
                }
                outlive(shard, primary)?;
                shard.node(primary).signal(Signal::CONT)?;
            }
            Self::LagAndKillPrimary => {
                shard.cut_from_peers(replica);
                thread::sleep(a_while / 2);
                shard.node(primary).kill()?;
                shard.mend();
                kill(shard, primary)?;
            }
            Self::CutPrimaryFromEtcd => {
                shard.cut_from_etcd(primary);
                outlive(shard, primary)?;
            }
            Self::Handover => {
                // A busy etcd may refuse it, which makes this a milder fault.
                shard.connect(replica)?.call(["CLUSTER", "FAILOVER"])?;
                thread::sleep(OVERLAP);
            }
            Self::RestartAnyNode => shard.node(any).restart()?,
            Self::StopAnyNode => {
                shard.node(any).signal(Signal::STOP)?;
                thread::sleep(a_while);
                shard.node(any).signal(Signal::CONT)?;
            }
            Self::CutAnyNode => {
                shard.cut_from_peers(any);
                thread::sleep(a_while);
            }
            Self::RevokeAnyLease => shard.revoke_lease(&shard.id(any)?)?,
            Self::StopEtcdMember => {
                let member = rng.usize(..shard.etcd().ports().count());
                shard.etcd().signal(member, Signal::STOP)?;
                thread::sleep(a_while);
                shard.etcd().signal(member, Signal::CONT)?;
            }
        }
        shard.mend();
        shard.settle().map(drop)
    }
}

fn outlive(shard: &Shard, primary: usize) -> Result<()> {
    shard.await_successor(primary).map(|_| thread::sleep(OVERLAP))
}

/// The node comes back with no data.
fn kill(shard: &mut Shard, primary: usize) -> Result<()> {
    shard.node(primary).kill()?;
    outlive(shard, primary)?;
    shard.node(primary).restart()
}
