//! One node's view of the slots, and where it sends a request.

use std::sync::Arc;

use crate::{Member, NodeId, SLOTS, SlotSet, Topology};

/// Who owns each slot, as one node sees it.
#[derive(Clone, Debug)]
pub struct SlotMap {
    topology: Arc<Topology>,
    me: NodeId,
    myself: Arc<Member>,
    primaries: Vec<NodeId>,
    /// For each slot, its owner's place in `primaries`, or a place past the end.
    owners: Vec<u16>,
    settled: SlotSet,
    assigned: usize,
    failed: usize,
}

/// What matters of a request whose keys share a slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Query {
    /// The slot.
    pub slot: u16,
    /// Whether it may change data.
    pub is_write: bool,
    /// Whether ASKING covers it.
    pub is_asking: bool,
    /// Whether a replica may answer it, if it is no write.
    pub accepts_replica: bool,
    /// Whether it names more than one key.
    pub has_many_keys: bool,
    /// Whether any of its keys is here. Needed only if the slot [is open](SlotMap::is_open).
    pub has_present_key: bool,
    /// Whether any of its keys is not here. Needed only then, too.
    pub has_missing_key: bool,
}

impl Query {
    /// A plain read of one key in `slot`.
    pub fn new(slot: u16) -> Self {
        Self { slot, ..Self::default() }
    }
}

/// Where a request belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// On this node.
    Here,
    /// On that node, from now on.
    Moved(NodeId),
    /// On that node, this once.
    Ask(NodeId),
    /// Its keys are on two nodes for the moment.
    TryAgain,
    /// The slot has no owner.
    Unserved,
}

impl SlotMap {
    /// The view of `me`.
    pub fn new(topology: Arc<Topology>, me: NodeId) -> Self {
        let myself = topology.members.get(&me).cloned().unwrap_or_default();
        let mut settled = myself.slots.clone();
        myself.migrating.keys().for_each(|&slot| settled.set(slot, false));

        let (mut primaries, mut owners) = (Vec::new(), vec![u16::MAX; SLOTS.into()]);
        let (mut assigned, mut failed) = (0, 0);
        for (id, member) in topology.known_to(me).filter(|(_, it)| !it.slots.is_empty()) {
            for (first, last) in member.slots.ranges().map(|run| run.into_inner()) {
                owners[first.into()..=last.into()].fill(primaries.len() as u16);
            }
            primaries.push(id);
            assigned += member.slots.len();
            // A takeover takes milliseconds, which is no reason to stop the other shards.
            if !topology.is_alive(id) && !topology.has_successor(id) {
                failed += member.slots.len();
            }
        }
        Self { topology, me, myself, primaries, owners, settled, assigned, failed }
    }

    /// What it was made from.
    pub fn topology(&self) -> &Arc<Topology> {
        &self.topology
    }

    /// Whose view it is.
    pub fn me(&self) -> NodeId {
        self.me
    }

    /// That node's record.
    pub fn myself(&self) -> &Member {
        &self.myself
    }

    /// Whether this node owns `slot` and is not giving it away, so that any request for it belongs
    /// here.
    #[inline]
    pub fn is_settled_here(&self, slot: u16) -> bool {
        self.settled.contains(slot)
    }

    /// Whether keys of `slot` are moving to or from this node.
    pub fn is_open(&self, slot: u16) -> bool {
        self.myself.migrating.contains_key(&slot) || self.myself.importing.contains_key(&slot)
    }

    /// The primary that owns `slot`.
    pub fn owner(&self, slot: u16) -> Option<NodeId> {
        self.primaries.get(usize::from(*self.owners.get(usize::from(slot))?)).copied()
    }

    /// Whether this node, or its primary, owns `slot`.
    pub fn is_in_my_shard(&self, slot: u16) -> bool {
        self.owner(slot) == Some(self.myself.primary.unwrap_or(self.me))
    }

    /// How many slots have an owner.
    pub fn assigned_slots(&self) -> usize {
        self.assigned
    }

    /// How many slots have an owner with no lease, and no replica about to take over.
    pub fn failed_slots(&self) -> usize {
        self.failed
    }

    /// How many primaries own slots.
    pub fn shards(&self) -> usize {
        self.primaries.len()
    }

    /// Whether every slot is served.
    pub fn is_covered(&self) -> bool {
        self.assigned == usize::from(SLOTS) && self.failed == 0
    }

    /// Where a request belongs.
    pub fn route(&self, query: Query) -> Route {
        let Some(owner) = self.owner(query.slot) else { return Route::Unserved };
        if owner == self.me {
            match self.myself.migrating.get(&query.slot).filter(|_| query.has_missing_key) {
                Some(_) if query.has_present_key => Route::TryAgain,
                Some(&target) => Route::Ask(target),
                None => Route::Here,
            }
        } else if query.is_asking && self.myself.importing.contains_key(&query.slot) {
            if query.has_many_keys && query.has_missing_key { Route::TryAgain } else { Route::Here }
        } else if query.accepts_replica && !query.is_write && self.myself.primary == Some(owner) {
            Route::Here
        } else {
            Route::Moved(owner)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{A, A1, A2, B, cluster};
    use crate::{Change, SlotState};

    #[test]
    fn requests_follow_their_keys_through_a_migration() {
        let mut topology = cluster();
        Change::SetSlot(7, SlotState::Importing(A)).apply(&mut topology, B).unwrap();
        Change::SetSlot(7, SlotState::Migrating(B)).apply(&mut topology, A).unwrap();
        let topology = Arc::new(topology);
        let present = Query { slot: 7, has_present_key: true, ..Query::default() };
        let missing = Query { slot: 7, has_missing_key: true, ..Query::default() };
        let split = Query { has_many_keys: true, has_missing_key: true, ..present };
        let reading = Query { accepts_replica: true, ..present };
        for (me, query, route) in [
            (A, present, Route::Here),
            (A, missing, Route::Ask(B)),
            (A, split, Route::TryAgain),
            (B, missing, Route::Moved(A)),
            (B, Query { is_asking: true, ..missing }, Route::Here),
            (B, Query { is_asking: true, ..split }, Route::TryAgain),
            (B, Query { is_asking: true, slot: 8, ..missing }, Route::Moved(A)),
            (A1, present, Route::Moved(A)),
            (A1, reading, Route::Here),
            (A1, Query { is_write: true, ..reading }, Route::Moved(A)),
            (A1, Query { slot: 9000, ..reading }, Route::Moved(B)),
        ] {
            assert_eq!(SlotMap::new(topology.clone(), me).route(query), route, "{query:?}");
        }
        let map = SlotMap::new(topology, A);
        assert_eq!([6, 7, 9000].map(|slot| map.is_settled_here(slot)), [true, false, false]);
    }

    #[test]
    fn slots_fail_only_when_nobody_can_take_them_over() {
        let mut topology = cluster();
        for (id, failed) in [(A, 0), (A1, 0), (A2, 8192)] {
            topology.alive.remove(&id);
            assert_eq!(SlotMap::new(Arc::new(topology.clone()), B).failed_slots(), failed);
        }
    }
}
