//! The in-sync set: the replicas whose acknowledgement counts, as their primary's record has them.
//!
//! Invariant: every acknowledged write is on `acks` of the `members`. So among any
//! `members - acks + 1` of them that have stopped following, the most advanced has every such write.
//! The primary's [`Roster`](crate::Roster) keeps the invariant, and a takeover rests on it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::NodeId;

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
    pub(crate) fn is_quorum(&self, count: usize) -> bool {
        count > 0 && count + self.acks > self.members.len()
    }
}
