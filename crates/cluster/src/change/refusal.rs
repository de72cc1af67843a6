//! Why a change was not made.

use crate::NodeId;

/// The reason for refusing a [`Change`](crate::Change). Where Redis has the same rule, the text
/// is that of its error reply, less the leading `ERR`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum Refusal {
    #[error("Unknown node {0}")]
    UnknownNode(NodeId),
    #[error("I don't know about node {0}")]
    UnknownSlotPeer(NodeId),
    #[error("No live node announces {0}:{1} under this cluster-etcd-prefix")]
    NobodyAt(String, u16),
    #[error("Slot {0} has an owner in both clusters")]
    SlotInBoth(u16),
    #[error("Slot {0} is already busy")]
    SlotBusy(u16),
    #[error("Slot {0} is already unassigned")]
    SlotUnassigned(u16),
    #[error("I'm not the owner of hash slot {0}")]
    NotOwner(u16),
    #[error("I'm already the owner of hash slot {0}")]
    AlreadyOwner(u16),
    #[error("Please use SETSLOT only with masters.")]
    SetSlotOnReplica,
    #[error("A replica cannot own slots")]
    SlotsOnReplica,
    #[error("Target node is not a master")]
    TargetIsReplica,
    #[error("Can't replicate myself")]
    ReplicateSelf,
    #[error("I can only replicate a master, not a replica.")]
    ReplicateReplica,
    #[error("To set a master the node must be empty and without assigned slots.")]
    NotEmpty,
    #[error("I tried hard but I can't forget myself...")]
    ForgetSelf,
    #[error("Can't forget my master!")]
    ForgetPrimary,
    #[error("Node {0} is alive and owns slots; move them first")]
    StillServing(NodeId),
    #[error("The user can assign a config epoch only when the node does not know any other node.")]
    EpochAfterMeeting,
    #[error("Node config epoch is already non-zero")]
    EpochAlreadySet,
    #[error("You should send CLUSTER FAILOVER to a replica")]
    NotReplica,
    #[error("Master is down or failed, please use CLUSTER FAILOVER FORCE")]
    PrimaryDown,
    #[error("The primary holds its lease, and has not handed over")]
    PrimaryAlive,
    #[error("This node may lack writes that were acknowledged")]
    NotElected,
    #[error("Only a primary with no slots can start to follow a server outside the cluster")]
    NotFresh,
    #[error("The cluster has changed since this was decided")]
    Outdated,
    #[error("This node is not registered in etcd yet")]
    NotRegistered,
    #[error("The change may not have been made: {0}")]
    Etcd(String),
}
