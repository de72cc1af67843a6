//! This node's part in failovers: what it tells the [`Succession`], and what it then asks of etcd.

use std::time::Duration;

use redkite_cluster::{
    Change, Coordinator, Moment, Process, Refusal, Standing, Succession, Ticket,
};
use redkite_engine::Core;
use redkite_engine::config::Config;
use redkite_replication::StreamId;
use tracing::debug;

use super::Cluster;
use crate::NodeHost;

/// The pause before a step that etcd has failed is tried again.
const RETRY: Duration = Duration::from_millis(100);

/// A change that this node has asked for of its own accord. There is one at a time.
#[derive(Default)]
pub(super) struct Proposal {
    ticket: Option<Ticket>,
    not_before: Moment,
}

impl Proposal {
    /// Call it before taking a view, so that the view shows the outcome.
    pub fn take_outcome(&mut self, now: Moment) -> Option<Result<(), Refusal>> {
        let outcome = self.ticket.as_ref()?.poll()?;
        self.ticket = None;
        if let Err(refusal) = &outcome {
            debug!("A step of a failover failed: {refusal}");
        }
        if matches!(outcome, Err(Refusal::Etcd(_))) {
            self.not_before = now + RETRY;
        }
        Some(outcome)
    }

    pub fn make(&mut self, coordinator: &Coordinator, change: Option<Change>, now: Moment) {
        if self.ticket.is_none() && self.not_before <= now {
            self.ticket = change.map(|change| coordinator.submit(change));
        }
    }
}

#[derive(Default)]
pub(super) struct Failover {
    pub succession: Succession,
    pub proposal: Proposal,
    stands_still: bool,
    has_announced_data: bool,
}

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
