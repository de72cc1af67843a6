//! Every way in which the topology changes. Each is one transaction in etcd.

mod failover;
mod membership;
mod refusal;
mod slots;
#[cfg(test)]
mod tests;

use crate::{Address, InSync, Member, NodeId, Topology};
pub use refusal::Refusal;

/// A change that one node asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// Records the node's address. A new node starts as a cluster of its own.
    Join(Address),
    /// Merges the node's cluster with that of the node at an address.
    Meet(String, u16),
    /// Puts another node out of the cluster.
    Forget(NodeId),
    /// Leaves the cluster and gives up all slots.
    Reset,
    /// As [`Reset`](Self::Reset), and removes the node's record for good.
    Retire,
    /// Becomes a replica of a node.
    Replicate(NodeId),
    /// Takes slots that have no owner.
    AddSlots(Vec<u16>),
    /// Leaves slots with no owner.
    DeleteSlots(Vec<u16>),
    /// Leaves all the node's slots with no owner.
    FlushSlots,
    /// One step in moving a slot.
    SetSlot(u16, SlotState),
    /// Sets the epoch of a node that has met no other.
    SetEpoch(u64),
    /// Makes the node's epoch the highest, unless it is.
    BumpEpoch,
    /// Asks the node's primary to hand over. If forced, the node need not catch up first, and a
    /// primary whose lease has ended is replaced at once.
    Failover {
        /// Whether it is forced.
        is_forced: bool,
    },
    /// Says how much of its lapsed primary's stream the node has, or that it will not take over.
    Bid(Option<u64>),
    /// Takes a bid back, since the primary has returned.
    WithdrawBid,
    /// Says that the node has stopped writing for a handover, and where its stream ends.
    Offer(u64),
    /// Ends a handover that has taken too long.
    CancelHandover,
    /// Takes over from a primary whose lease has ended, or that has made an offer.
    Promote {
        /// The primary.
        from: NodeId,
        /// How much of its stream the node has.
        offset: u64,
    },
    /// Records which process the node is, and takes back what an earlier one said.
    Declare {
        /// The number of its [`Process`](crate::Process).
        run: u64,
        /// Whether it takes over only when it is told to.
        declines: bool,
    },
    /// Records the primary's in-sync set, or that it waits for no replica.
    Enlist(Option<InSync>),
    /// Has a primary copy a server outside the cluster, or stop doing so.
    Follow(Option<Address>),
}

/// What CLUSTER SETSLOT says of a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotState {
    /// Its keys are going to that node.
    Migrating(NodeId),
    /// Its keys are coming from that node.
    Importing(NodeId),
    /// Neither.
    Stable,
    /// That node owns it.
    Node(NodeId),
}

type Outcome = Result<(), Refusal>;

impl Change {
    /// Makes the change on behalf of `me`. A refusal leaves `topology` as it was.
    pub fn apply(&self, topology: &mut Topology, me: NodeId) -> Outcome {
        if topology.get(me).is_none() && !matches!(self, Self::Join(_)) {
            return Err(Refusal::NotRegistered);
        }
        match *self {
            Self::Join(ref address) => topology.join(me, address),
            Self::Meet(ref host, port) => topology.meet(me, host, port)?,
            Self::Forget(other) => topology.forget(me, other)?,
            Self::Reset => {
                topology.expel(me);
                topology.edit(me).primary = None;
            }
            Self::Retire => topology.remove(me),
            Self::Replicate(primary) => topology.replicate(me, primary)?,
            Self::AddSlots(ref slots) => topology.add_slots(me, slots)?,
            Self::DeleteSlots(ref slots) => topology.delete_slots(me, slots)?,
            Self::FlushSlots => topology.edit(me).slots = Default::default(),
            Self::SetSlot(slot, state) => topology.set_slot(me, slot, state)?,
            Self::SetEpoch(epoch) => topology.set_epoch(me, epoch)?,
            Self::BumpEpoch => topology.bump_epoch(me),
            Self::Failover { is_forced } => topology.ask_for_handover(me, is_forced)?,
            Self::Bid(offset) => topology.bid(me, offset)?,
            Self::WithdrawBid => topology.edit(me).bid = None,
            Self::Offer(offset) => {
                topology.edit(me).handover.as_mut().ok_or(Refusal::Outdated)?.offset = Some(offset);
            }
            Self::CancelHandover => topology.edit(me).handover = None,
            Self::Promote { from, offset } => topology.promote(me, from, offset)?,
            Self::Declare { run, declines } => {
                let member = topology.edit(me);
                (member.run, member.declines) = (run, declines);
                (member.bid, member.recovered) = (None, None);
            }
            Self::Enlist(ref set) => topology.enlist(me, set.as_ref())?,
            Self::Follow(ref source) => topology.follow(me, source.as_ref())?,
        }
        Ok(())
    }

    /// Whether the step that comes before this one in a reshard does not show in `topology`. Another
    /// node has most likely just made it, and the watch is about to bring it.
    pub(crate) fn is_ahead_of(&self, topology: &Topology, me: NodeId) -> bool {
        let Self::SetSlot(slot, state) = *self else { return false };
        let lacks = |id, has: &dyn Fn(&Member) -> bool| !topology.get(id).is_none_or(has);
        match state {
            SlotState::Migrating(target) => lacks(target, &|it| it.importing.contains_key(&slot)),
            SlotState::Node(heir) if heir == me => {
                let source = topology.get(me).and_then(|it| it.importing.get(&slot));
                source.is_some_and(|&id| lacks(id, &|it| it.migrating.contains_key(&slot)))
            }
            SlotState::Node(heir) => lacks(heir, &|it| it.slots.contains(slot)),
            _ => false,
        }
    }

    /// Whether it only tells `me` of a slot's move that `topology` already shows. Tools send that to
    /// every primary once the slot's new owner has taken it, and it needs no transaction.
    pub fn is_old_news(&self, topology: &Topology, me: NodeId) -> bool {
        let Self::SetSlot(slot, SlotState::Node(heir)) = *self else { return false };
        let is_primary = topology.get(me).is_some_and(|member| member.primary.is_none());
        is_primary
            && heir != me
            && topology.peer(me, heir).is_some_and(|it| it.slots.contains(slot))
    }

    /// The node, other than `me`, on whose being alive or not the change depends.
    pub(crate) fn depends_on(&self, topology: &Topology, me: NodeId) -> Option<NodeId> {
        match *self {
            Self::Forget(other) => Some(other),
            Self::Failover { .. } | Self::Promote { .. } | Self::Bid(_) => {
                topology.get(me)?.primary
            }
            _ => None,
        }
    }
}
