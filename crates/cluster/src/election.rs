//! Who may take over from a primary that has an [in-sync set](InSync).

use crate::topology::Bid;
use crate::{InSync, Member, NodeId, Process, Topology};

impl Topology {
    /// The set of `primary`, and its members that have not restarted, left or declined since.
    fn electors(&self, primary: NodeId) -> Option<(&InSync, Vec<(NodeId, &Member)>)> {
        let set = self.get(primary)?.in_sync.as_ref()?;
        let is_intact = |&(id, member): &(NodeId, &Member)| {
            set.contains(Process::new(id, member.run)) && member.bid != Some(Bid::Abstain)
        };
        Some((set, self.replicas_of(primary).filter(is_intact).collect()))
    }

    /// Whether enough of the in-sync set is left, alive or not, to find every acknowledged write.
    pub(crate) fn can_elect(&self, primary: NodeId) -> bool {
        self.electors(primary).is_some_and(|(set, electors)| set.is_quorum(electors.len()))
    }

    /// Whether `me`, standing still at `offset`, certainly has every acknowledged write.
    pub(crate) fn is_elected(&self, primary: NodeId, me: NodeId, offset: u64) -> bool {
        let Some((set, electors)) = self.electors(primary) else { return false };
        let is_not_ahead = |&&(id, member): &&(NodeId, &Member)| {
            id == me || matches!(member.bid, Some(Bid::Offset(bid)) if bid <= offset)
        };
        electors.iter().any(|&(id, _)| id == me)
            && set.is_quorum(electors.iter().filter(is_not_ahead).count())
    }

    /// Whether a replica may take over from `primary` only if it [is elected](Self::is_elected).
    ///
    /// Once the primary has restarted and too few members are left, nobody is sure to have every
    /// write, and waiting longer cannot change that. Then the most recent data wins.
    pub(crate) fn needs_election(&self, primary: NodeId) -> bool {
        self.get(primary).is_some_and(|member| {
            member.in_sync.is_some() && (member.recovered.is_none() || self.can_elect(primary))
        })
    }

    /// Whether a takeover from `primary` would be under way as soon as it had no lease.
    pub(crate) fn has_successor(&self, primary: NodeId) -> bool {
        match self.electors(primary).filter(|_| self.needs_election(primary)) {
            Some((set, electors)) => {
                set.is_quorum(electors.iter().filter(|&&(id, _)| self.is_alive(id)).count())
            }
            None => self.heirs_of(primary).next().is_some(),
        }
    }

    /// Whether `me` must stop following its primary. A bid says that the replica will acknowledge
    /// nothing further, which binds even a primary that believes it still has its lease.
    pub fn must_stand_still(&self, me: Process) -> bool {
        self.primary_of(me.node).is_some_and(|(id, primary)| {
            primary.in_sync.as_ref().is_some_and(|set| set.contains(me))
                && (!self.is_alive(id) || self.get(me.node).is_some_and(|it| it.bid.is_some()))
        })
    }
}
