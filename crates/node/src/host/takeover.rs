//! This node's part in a cluster's failovers: what it tells the succession, and what it then asks
//! of etcd.

use std::time::Duration;

use redkite_cluster::{Moment, Process, Standing};
use redkite_engine::Core;
use redkite_engine::config::Config;
use redkite_replication::StreamId;

use crate::NodeHost;
use crate::cluster::Cluster;

impl NodeHost {
    pub(super) fn take_part_in_failover(
        &mut self,
        cluster: &mut Cluster,
        core: &mut Core,
        now: Moment,
    ) {
        let Cluster { coordinator: Some(coordinator), failover, map, run, .. } = cluster else {
            return;
        };
        if self.load.is_none() && !std::mem::replace(&mut failover.has_announced_data, true) {
            let present = (self.replication.stream_id(), self.replication.offset());
            let (stream, offset) = self.replication.loaded_position().unwrap_or(present);
            coordinator.announce_data(digest(stream), offset);
        }
        // A bid that is on its way to etcd binds as much as one that has arrived.
        failover.stands_still = map.topology().must_stand_still(Process::new(map.me(), *run))
            || failover.stands_still && failover.proposal.ticket.is_some();
        self.replication.stand_still(core, failover.stands_still);

        let mut standing = Standing::default();
        standing.run = *run;
        standing.stream = digest(self.replication.stream_id());
        standing.offset = self.replication.offset();
        standing.has_synced = self.replication.has_synced() && !core.status().loading;
        standing.is_willing = !core.config().cluster_replica_no_failover;
        standing.longest_silence = longest_silence(core.config());
        let step = failover.succession.next(map.topology(), map.me(), standing, now);
        failover.proposal.make(coordinator, step, now);
    }
}

fn digest(stream: StreamId) -> u64 {
    let words = stream.as_bytes().as_chunks().0.iter();
    words.fold(0, |digest: u64, word| digest.rotate_left(13) ^ u64::from_le_bytes(*word))
}

/// Redis's rule. One more node timeout is for the time that it takes to notice the failure.
fn longest_silence(config: &Config) -> Option<Duration> {
    let factor = config.cluster_replica_validity_factor;
    let timeouts = Duration::from_millis(config.cluster_node_timeout.saturating_mul(factor + 1));
    let ping = Duration::from_secs(config.repl_ping_replica_period);
    (factor > 0).then(|| timeouts.saturating_add(ping))
}
