//! A replica that has missed writes does not erase them from a primary that restarts with its log.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use redkite_harness::Etcd;
use redkite_harness::cluster::wait_for;

use super::data::expect;
use super::shard::Shard;
use super::{SHORT_LEASE, Subject};

const WRITES: usize = 1000;

/// The primary stays away until its replica has had every chance to take over.
pub fn out_of_touch(subject: &Subject) -> Result<()> {
    let rule = ["--cluster-replica-validity-factor", "1", "--repl-ping-replica-period", "1"];
    restart_with_unreplicated_writes(subject, &rule, |shard| {
        // The limit is the ping period and two node timeouts.
        thread::sleep(Duration::from_secs(6));
        shard.node(0).kill()?;
        wait_for("the replica to stand aside", || {
            let info = shard.connect(1)?.ok(["CLUSTER", "INFO"])?.text()?;
            ensure!(info.contains("cluster_slots_fail:16384"), "{info}");
            Ok(())
        })
    })
}

/// The replica is fit to take over, but the primary is back in time to say that it has more.
pub fn more_on_disk(subject: &Subject) -> Result<()> {
    restart_with_unreplicated_writes(subject, &["--cluster-node-timeout", "6000"], |_| Ok(()))
}

fn restart_with_unreplicated_writes(
    subject: &Subject,
    settings: &[&str],
    before_restart: impl FnOnce(&mut Shard) -> Result<()>,
) -> Result<()> {
    let settings = [SHORT_LEASE, &["--appendonly", "yes"], settings].concat();
    Shard::start(subject, Etcd::start(1)?, 1, &settings)?.check(|shard| {
        shard.cut_from_peers(1);
        shard.connect(0)?.pipeline((0..WRITES).map(|_| ["INCR", "count"]))?;
        before_restart(shard)?;
        shard.node(0).restart()?;
        shard.mend();
        let primary = shard.settle()?;
        expect(shard.port(primary), "GET count", &format!("\"{WRITES}\""))
    })
}
