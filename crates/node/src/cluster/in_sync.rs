//! What a primary keeps to maintain its in-sync set.

use redkite_cluster::{Moment, Roster};

use super::failover::Proposal;

#[derive(Default)]
pub(crate) struct Upkeep {
    /// How many replicas the gate is counting, if it waits for any.
    pub connected_members: Option<usize>,
    pub roster: Roster,
    pub proposal: Proposal,
}

impl Upkeep {
    /// Call it before taking a view.
    pub fn take_outcome(&mut self, now: Moment) {
        self.proposal.take_outcome(now).inspect(|outcome| self.roster.settle(outcome));
    }
}
