//! The policy of `min-replicas-to-ack`: a reply waits until enough replicas have the write.

use std::collections::VecDeque;

use redkite_engine::{ClientId, Core};

use super::unconfirmed::Unconfirmed;
use crate::replication::Replication;

/// The replicas whose acknowledgements count, where not all do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Voters {
    pub needed: usize,
    pub clients: Vec<ClientId>,
}

#[derive(Default)]
pub(super) struct Quorum {
    pub voters: Option<Voters>,
    /// Where each round of writes that is not confirmed yet ends, and when it did.
    rounds: VecDeque<(u64, i64)>,
    /// Where the round before those ends.
    confirmed: u64,
    /// Whether a write may have been admitted under the policy since output was last stamped.
    /// Other effects, such as expiry's while no replica is there, are promised to nobody.
    was_open: bool,
    is_request_due: bool,
    /// Present from a timeout until the replicas catch up.
    pub overdue: Option<Unconfirmed>,
    pub timeouts: u64,
}

impl Quorum {
    pub fn needed(&self, core: &Core) -> usize {
        self.voters.as_ref().map_or(core.config().min_replicas_to_ack, |voters| voters.needed)
    }

    pub fn is_idle(&self) -> bool {
        self.rounds.is_empty()
    }

    /// Whether writes may be admitted. Ask whenever the answer may have changed.
    pub fn admits_writes(&mut self, core: &Core, replication: &Replication) -> bool {
        let needed = self.needed(core);
        if needed == 0 || replication.is_replica() {
            return true;
        }
        let is_open =
            self.overdue.is_none() && replication.voters_at(None, self.clients()) >= needed;
        self.was_open |= is_open;
        is_open
    }

    fn clients(&self) -> Option<&[ClientId]> {
        self.voters.as_ref().map(|voters| &voters.clients[..])
    }

    /// The feed has gone from `start` to `end`.
    #[inline]
    pub fn note_effects(&mut self, start: u64, end: u64, now: i64) {
        if self.was_open {
            if self.rounds.is_empty() {
                self.confirmed = start;
            }
            self.rounds.push_back((end, now));
            self.is_request_due = true;
        }
    }

    /// Takes in acknowledgements, and asks for more.
    pub fn follow(&mut self, core: &Core, replication: &mut Replication) {
        let needed = self.needed(core);
        while let Some(&(end, _)) = self.rounds.front()
            && replication.voters_at(Some(end), self.clients()) >= needed
        {
            self.confirmed = end;
            self.rounds.pop_front();
        }
        if self.rounds.is_empty() && self.overdue.take().is_some() {
            tracing::info!("The replicas have every write again");
        }
        if std::mem::take(&mut self.is_request_due) {
            replication.ask_for_acknowledgement();
        }
    }

    /// The position up to which replies may go.
    pub fn safe(&self) -> u64 {
        // Once the wait is given up, no command that could see those writes is let in.
        if self.rounds.is_empty() || self.overdue.is_some() { u64::MAX } else { self.confirmed }
    }

    /// Gives up on writes that are overdue, or that a new primary will decide on. The output so far
    /// must have been stamped, and what is safe released.
    pub fn review(&mut self, core: &mut Core, replication: &Replication) {
        self.was_open = false;
        let Some(&(_, since)) = self.rounds.front() else { return };
        if replication.is_replica() {
            let closed = core.kill_held(|_| true);
            tracing::warn!("Closing {closed} clients whose writes no replica confirmed in time");
            (self.rounds, self.overdue) = (VecDeque::new(), None);
        } else if self.overdue.is_none()
            && core.now().abs_diff(since) >= core.config().replica_ack_timeout
        {
            let closed = core.kill_held(|_| true);
            tracing::warn!(
                "Too few replicas answered within replica-ack-timeout: closing {closed} clients, \
                 and refusing writes until the replicas catch up"
            );
            self.overdue = Some(Unconfirmed::in_stream(replication.stream_since(self.confirmed)));
            self.timeouts += 1;
        }
    }
}
