//! An operator's change, from its command to its reply. The client waits; the node does not.

use redkite_cluster::{Change, Moment, Refusal, Ticket};
use redkite_commands::{CommandError, Outcome};
use redkite_engine::{ClientId, Core};
use redkite_protocol::Reply;

use super::gate::Gate;
use super::{Cluster, first_map, settings};
use crate::NodeError;

pub(crate) struct Pending {
    /// Unless it has stopped waiting.
    pub client: Option<ClientId>,
    pub change: Change,
    ticket: Ticket,
    epoch_before: u64,
    pub was_replica: bool,
}

pub(crate) type Verdict = Result<(), Refusal>;

impl Cluster {
    pub fn request(&mut self, core: &mut Core, change: Change, out: &mut Reply) -> Outcome {
        let coordinator = self.coordinator.as_ref().ok_or(CommandError::new(
            "ERR This node has no cluster-etcd, so it stays alone and owns every slot",
        ))?;
        let pending = Pending {
            client: Some(core.caller()),
            ticket: coordinator.submit(change.clone()),
            change,
            epoch_before: self.map.myself().epoch,
            was_replica: self.primary(core.config()).is_some(),
        };
        if core.may_block() {
            self.pending.push(pending);
            core.park(None);
            return Ok(());
        }
        // A transaction cannot be put aside, and `redis-cli --cluster fix` sends one.
        let verdict = pending.ticket.wait();
        self.adopt(coordinator.view(Moment::now()).topology, core);
        self.reply(&pending, verdict, out)
    }

    pub fn reply(&self, pending: &Pending, verdict: Verdict, out: &mut Reply) -> Outcome {
        let epoch = self.map.myself().epoch;
        match (&pending.change, verdict) {
            (Change::BumpEpoch, Ok(())) if epoch == pending.epoch_before => {
                out.simple(&format!("STILL {epoch}"));
            }
            (Change::BumpEpoch, Ok(())) => out.simple(&format!("BUMPED {epoch}")),
            (Change::Forget(id), Err(Refusal::UnknownNode(_)))
                if self.departed.contains_key(id) =>
            {
                out.ok();
            }
            (_, Ok(())) => out.ok(),
            (_, Err(refusal)) => {
                return Err(CommandError::formatted(format_args!("ERR {refusal}")));
            }
        }
        Ok(())
    }

    pub fn take_outcomes(&mut self) -> Vec<(Pending, Verdict)> {
        let mut outcomes = Vec::new();
        while let Some(verdict) = self.pending.first().and_then(|first| first.ticket.poll()) {
            outcomes.push((self.pending.remove(0), verdict));
        }
        outcomes
    }

    /// Returns whether `client` was waiting for a change, which may still be made.
    pub(crate) fn give_up(&mut self, client: ClientId, out: &mut Reply) -> bool {
        let found = self.pending.iter_mut().find_map(|it| it.client.take_if(|id| *id == client));
        found.inspect(|_| out.error("ERR The change may not have been made: unblocked")).is_some()
    }

    pub fn start_anew(&mut self, core: &Core) -> Result<(), NodeError> {
        self.coordinator = None;
        (self.failover, self.upkeep) = Default::default();
        // If the file cannot be replaced, the node starts anew under its old id.
        let replaced = self.identity.replace();
        let me = self.identity.id();
        (self.map, self.gate) = (first_map(core.config(), me, false), Gate::new(false));
        self.coordinator = settings::coordinator(core.config(), me, &self.waker)?;
        tracing::info!("This is now cluster node {me}");
        replaced
    }
}
