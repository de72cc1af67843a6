//! The in-sync set: the replicas whose acknowledgement counts, as their primary's record has them.
//!
//! Invariant: every acknowledged write is on `acks` of the `members`. So among any
//! `members - acks + 1` of them that have stopped following, the most advanced has every such write.
//! The primary's [`Roster`](crate::Roster) keeps the invariant, and a takeover rests on it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::topology::Bid;
use crate::{Member, NodeId, Topology};

const NAME_PREFIX: &str = "redkite-process-";

/// One run of a node. After a restart it may have lost what it acknowledged, so it is another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Process {
    pub(crate) node: NodeId,
    pub(crate) run: u64,
}

impl Process {
    /// A run of `node`. The number should be random.
    pub fn new(node: NodeId, run: u64) -> Self {
        Self { node, run }
    }

    /// Reads what [`Display`](fmt::Display) wrote: the word by which a replica names itself.
    pub fn parse(word: &[u8]) -> Option<Self> {
        let (node, run) = str::from_utf8(word).ok()?.strip_prefix(NAME_PREFIX)?.split_once('-')?;
        Some(Self { node: node.parse().ok()?, run: run.parse().ok()? })
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{NAME_PREFIX}{}-{}", self.node, self.run)
    }
}

/// What a primary with `min-replicas-to-ack` has promised.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct InSync {
    /// How many members have each acknowledged write.
    pub(crate) acks: usize,
    /// The run of each member. There are `acks` or more, or else none.
    pub(crate) members: BTreeMap<NodeId, u64>,
    /// For how long the primary goes on serving reads once `acks` members have fallen silent, and
    /// so how long a member waits before it bids. Zero where no successor could take a write.
    pub(crate) grace_ms: u64,
    /// A primary that was replaced without that wait, and may still be serving reads.
    pub(crate) predecessor: Option<NodeId>,
}

impl InSync {
    /// The nodes in it.
    pub fn members(&self) -> impl ExactSizeIterator<Item = NodeId> {
        self.members.keys().copied()
    }

    pub(crate) fn contains(&self, process: Process) -> bool {
        self.members.get(&process.node) == Some(&process.run)
    }

    pub(crate) fn grace(&self) -> Duration {
        Duration::from_millis(self.grace_ms)
    }

    /// Whether one of any `count` members has every acknowledged write.
    fn is_quorum(&self, count: usize) -> bool {
        count > 0 && count + self.acks > self.members.len()
    }
}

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
