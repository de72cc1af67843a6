//! Keeping the node in step with its cluster.

use std::mem;

use redkite_cluster::{Change, Moment, Process};
use redkite_commands::CommandError;
use redkite_engine::Core;
use tracing::{info, warn};

use crate::NodeHost;
use crate::cluster::changes::{Pending, Verdict};
use crate::cluster::{Cluster, DISABLED, IN_TOUCH_SECONDS};

impl NodeHost {
    pub(crate) fn cluster(&mut self) -> Result<&mut Cluster, CommandError> {
        self.cluster.as_deref_mut().ok_or(DISABLED)
    }

    /// Acts on the latest view. The effects must have been passed on.
    pub(crate) fn tick_cluster(&mut self, core: &mut Core) {
        let Some(mut cluster) = self.cluster.take() else { return };
        let held_writes = cluster.holds_writes;
        self.advance_cluster(&mut cluster, core);
        let holds_writes = cluster.holds_writes;
        self.cluster = Some(cluster);
        if holds_writes != held_writes {
            self.replication.is_quiet = holds_writes;
            self.update_hold_on_writes(core);
        }
    }

    fn advance_cluster(&mut self, cluster: &mut Cluster, core: &mut Core) {
        cluster.relay.flush();
        // The outcomes first, so that the view shows them.
        let outcomes = cluster.take_outcomes();
        let Some(coordinator) = &cluster.coordinator else { return };
        let now = Moment::now();
        cluster.failover.proposal.take_outcome(now);
        cluster.upkeep.take_outcome(now);
        let view = coordinator.view(now);
        cluster.gate.follow_lease(view.lease, now);
        cluster.adopt(view.topology, core);
        self.keep_in_sync_set(cluster, core, now);
        cluster.gate.serves_reads = !cluster.gate.is_up() && self.is_data_current(cluster, core);
        cluster.settle(core, now);
        if mem::replace(&mut cluster.was_up, cluster.gate.is_up()) != cluster.gate.is_up() {
            cluster.redirect_waits(core);
            match cluster.gate.refusal() {
                Some(reason) => warn!("The cluster is down for this node: {reason}"),
                None => info!("The cluster is up"),
            }
        }

        self.replication.membership.process = Some(Process::new(cluster.map.me(), cluster.run));
        if self.load.is_none() {
            self.follow(core, cluster.primary(core.config()));
        }
        for (pending, outcome) in outcomes {
            self.finish_change(cluster, core, pending, outcome);
        }
        cluster.holds_writes = cluster.map.myself().is_handing_over() && cluster.gate.has_lease();
        self.take_part_in_failover(cluster, core, now);
    }

    /// Whether, lease or no lease, nobody has taken over: a replica that had would have hung up.
    fn is_data_current(&self, cluster: &Cluster, core: &Core) -> bool {
        let map = &cluster.map;
        let is_attached = match map.myself().primary {
            Some(_) => self.replication.is_link_up(),
            None => {
                let in_touch = self.replication.replicas_within(IN_TOUCH_SECONDS, core.now());
                in_touch >= map.topology().heirs_of(map.me()).count()
            }
        };
        cluster.gate.has_served() && cluster.gate.is_covered() && is_attached
    }

    pub(super) fn finish_change(
        &mut self,
        cluster: &mut Cluster,
        core: &mut Core,
        pending: Pending,
        verdict: Verdict,
    ) {
        let mut failure = None;
        if verdict.is_ok() && matches!(pending.change, Change::Reset | Change::Retire) {
            if pending.was_replica {
                self.follow(core, None);
                let empty = core.store.keyspace.empty_like();
                core.replace_keyspace(empty);
                core.store.add_dirty(1);
                self.storage.restart_log(core.config().appendonly);
            }
            if pending.change == Change::Retire {
                failure = cluster.start_anew(core).err();
            }
        }
        let Some(client) = pending.client else { return };
        core.unpark(client, |out| match failure {
            Some(error) => out.error(CommandError::formatted(format_args!("ERR {error}"))),
            None => cluster.reply(&pending, verdict, out).unwrap_or_else(|error| out.error(error)),
        });
    }
}
