//! Changing roles in replication, at once or by FAILOVER.

use redkite_engine::Core;
use redkite_engine::config::Primary;
use redkite_replication::Positions;

use crate::NodeHost;
use crate::replication::link::Link;
use crate::replication::new_id;
use crate::replication::replicas::Replica;

impl NodeHost {
    /// Starts to follow `primary`, or with none becomes a primary. The data stays as it is.
    pub(crate) fn follow(&mut self, core: &mut Core, primary: Option<Primary>) {
        if primary == core.config().replicaof {
            return;
        }
        self.pass_on_effects(core);
        let replication = &mut self.replication;
        if let Some(mut link) = replication.link.take() {
            link.hang_up(replication, core);
        }
        // The writes of an open transaction are in the data, and will now miss the stream.
        if replication.is_listening() && core.store.effects.pending_len() > 0 {
            replication.forget_history(core);
        }
        if let Some(Primary { host, port }) = &primary {
            tracing::info!("Following the primary at {}:{port}", host.escape_debug());
            replication.link = Some(Link::default());
            replication.replicas.drop_all(core);
            self.waits.abort(core);
        } else {
            replication.branch(core, new_id());
            tracing::info!("This is now a primary, at offset {}", replication.offset());
            core.store.effects.reselect();
        }
        (replication.is_replica, replication.positions) = (primary.is_some(), Positions::default());
        replication.is_restored = false;
        core.update_config(|config| config.replicaof = primary);
        self.publish_status(core);
        (self.replication.waker)();
    }

    /// Hands over once a replica has everything.
    pub(crate) fn advance_failover(&mut self, core: &mut Core) {
        let replication = &self.replication;
        let (Some(plan), false) = (&replication.failover, replication.is_replica) else { return };
        let mut ready = (replication.replicas.all.iter())
            .filter(|replica| replica.follower.applied() == Some(replication.offset()))
            .map(Replica::address);
        let heir =
            ready.find(|address| plan.target.as_ref().is_none_or(|target| target == address));
        let is_late = plan.deadline.is_some_and(|deadline| deadline <= core.now());
        match heir.or_else(|| plan.target.clone().filter(|_| is_late && plan.is_forced)) {
            Some(heir) => self.follow(core, Some(heir)),
            None if is_late => self.abort_failover(core, "no replica caught up in time"),
            None => {}
        }
    }

    /// Acts on the heir's answer to PSYNC.
    pub(super) fn settle_handover(&mut self, core: &mut Core, is_accepted: bool) {
        match self.replication.is_handing_over() {
            true if is_accepted => self.end_failover(core),
            true => self.abort_failover(core, "the replica did not take over"),
            false => {}
        }
    }

    pub(crate) fn abort_failover(&mut self, core: &mut Core, reason: &str) {
        tracing::warn!("Giving up the failover: {reason}");
        self.follow(core, None);
        self.end_failover(core);
    }

    fn end_failover(&mut self, core: &mut Core) {
        self.replication.failover = None;
        self.update_hold_on_writes(core);
    }
}
