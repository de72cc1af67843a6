//! Nodes of the last release and of this build in one cluster, when things go wrong.

use anyhow::{Result, ensure};
use redkite_harness::cluster::{Cluster, View, wait_for};
use redkite_harness::{Etcd, released_server};

use super::data::{SLOT_OF_B, Strings, expect};
use super::{SHORT_LEASE, Subject, with_logs};

/// Each version takes over from the other, and each rewrites the other's record in a reshard.
pub fn side_by_side(subject: &Subject) -> Result<()> {
    let mut cluster = Cluster::new(&released_server()?, Some(Etcd::start(1)?), SHORT_LEASE);
    cluster.create(3, 1)?;
    with_logs(cluster, |cluster| {
        let view = View::of(cluster.admin().port)?;
        let (old, neighbour) = (view.owner(SLOT_OF_B)?, view.owner(16_383)?);
        let new = view.replica_of(old)?;
        let strings = Strings::write(old.port, "key:", 2000, 1)?;
        cluster.node(new.port)?.restart_as(&subject.program)?;
        for (victim, heir) in [(old, new), (new, old)] {
            cluster.settle()?;
            cluster.node(victim.port)?.kill()?;
            wait_for("the takeover", || expect(heir.port, "SET {b} 1", "+OK"))?;
            cluster.node(victim.port)?.restart()?;
            cluster.settle()?;
            let owner = View::of(victim.port)?.owner(SLOT_OF_B)?.port;
            ensure!(owner == heir.port, "the shard went back to port {owner}");
            for (from, to) in [(heir, neighbour), (neighbour, heir)] {
                cluster.admin().reshard(from, to, 3)?;
                cluster.settle()?;
            }
            strings.verify(heir.port)?;
        }
        Ok(())
    })
}
