//! Who the nodes are, what each serves, and which of them hold a lease.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{InSync, NodeId, SlotSet};

/// Where clients and other nodes reach a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Address {
    /// Its IP address.
    pub ip: String,
    /// Its host name, or nothing.
    pub hostname: String,
    /// Its plain port, or 0.
    pub port: u16,
    /// Its TLS port, or 0.
    pub tls_port: u16,
}

impl Address {
    /// An address with no host name and no TLS port.
    pub fn new(ip: impl Into<String>, port: u16) -> Self {
        Self { ip: ip.into(), port, ..Self::default() }
    }

    /// Whether a connection meant for `other` would arrive here.
    pub fn overlaps(&self, other: &Self) -> bool {
        let shares = |ours, theirs| ours != 0 && ours == theirs;
        self.ip == other.ip
            && (shares(self.port, other.port) || shares(self.tls_port, other.tls_port))
    }

    /// The port of the wanted kind, or the other if that is the only one.
    pub fn port_for(&self, tls: bool) -> u16 {
        if self.port == 0 || tls && self.tls_port != 0 { self.tls_port } else { self.port }
    }
}

/// A replica's answer to the end of its primary's lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Bid {
    /// It would take over, and has the stream up to here.
    Offset(u64),
    Abstain,
}

/// A manual failover that is under way. The primary takes no writes while it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Handover {
    pub to: NodeId,
    /// Whether the replica need not catch up first.
    pub is_forced: bool,
    /// Where the primary's stream ends, once it has stopped writing.
    pub offset: Option<u64>,
}

/// How recent the data is that a restarted primary found on its disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Recovered {
    pub stream: u64,
    pub offset: u64,
}

/// What etcd records of one node.
///
/// The first release ignores the fields after `handover`, and drops them from a record that it
/// rewrites. So their absence must be safe, and a node puts back what is missing from its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Member {
    /// Nodes that have met share a group. A new node is alone in its own.
    pub(crate) group: u64,
    /// Where it listens.
    pub address: Address,
    /// The node that it replicates.
    pub primary: Option<NodeId>,
    /// Rises whenever it takes over slots.
    pub epoch: u64,
    /// The slots that it owns. No other node of its group has any of them.
    pub slots: SlotSet,
    /// The slots that it is giving away, and to whom.
    pub migrating: BTreeMap<u16, NodeId>,
    /// The slots that it is taking, and from whom.
    pub importing: BTreeMap<u16, NodeId>,
    /// The first primary of its shard, if this one took over from another.
    pub(crate) founder: Option<NodeId>,
    pub(crate) bid: Option<Bid>,
    pub(crate) handover: Option<Handover>,
    /// Tells the node's present [`Process`](crate::Process) from its earlier ones.
    pub(crate) run: u64,
    /// Whether it has `cluster-replica-no-failover`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) declines: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) in_sync: Option<InSync>,
    /// Present from when a restarted primary has loaded its data until it has a lease.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) recovered: Option<Recovered>,
    /// The server outside the cluster that this primary copies, while a cluster is being moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Address>,
}

impl Member {
    /// The replicas whose acknowledgement counts, if it is a primary that waits for any.
    pub fn in_sync(&self) -> Option<&InSync> {
        self.in_sync.as_ref()
    }

    /// Whether a manual failover requires it to hold back writes.
    pub fn is_handing_over(&self) -> bool {
        self.handover.is_some()
    }
}

/// Every node under one prefix in etcd, at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topology {
    pub(crate) members: BTreeMap<NodeId, Arc<Member>>,
    pub(crate) alive: BTreeSet<NodeId>,
}

impl Topology {
    /// One live node, which has met no other.
    pub fn alone(id: NodeId, address: Address, slots: SlotSet) -> Self {
        let member = Arc::new(Member { address, slots, ..Member::default() });
        Self { members: [(id, member)].into(), alive: [id].into() }
    }

    /// A node's record.
    pub fn get(&self, id: NodeId) -> Option<&Member> {
        self.members.get(&id).map(|member| &**member)
    }

    /// Whether a node holds a lease.
    pub fn is_alive(&self, id: NodeId) -> bool {
        self.alive.contains(&id)
    }

    /// Every node under the prefix, whomever it has met.
    pub fn all(&self) -> impl Iterator<Item = (NodeId, &Member)> {
        self.members.iter().map(|(&id, member)| (id, &**member))
    }

    /// The id that `id` shares with the rest of its shard: that of the shard's first primary.
    pub fn shard_id(&self, id: NodeId) -> NodeId {
        let primary = self.get(id).and_then(|member| member.primary).unwrap_or(id);
        self.get(primary).and_then(|member| member.founder).unwrap_or(primary)
    }

    /// The nodes that `id` has met, itself included.
    pub fn known_to(&self, id: NodeId) -> impl Iterator<Item = (NodeId, &Member)> {
        let group = self.get(id).map(|member| member.group);
        self.all().filter(move |(_, member)| Some(member.group) == group)
    }

    /// The replicas of `primary`, live or not.
    pub fn replicas_of(&self, primary: NodeId) -> impl Iterator<Item = (NodeId, &Member)> {
        self.known_to(primary).filter(move |(_, member)| member.primary == Some(primary))
    }

    /// The live replicas of `primary` that have not declined to take over from it.
    pub fn heirs_of(&self, primary: NodeId) -> impl Iterator<Item = (NodeId, &Member)> {
        let replicas = self.replicas_of(primary);
        replicas.filter(|&(id, member)| self.is_alive(id) && member.bid != Some(Bid::Abstain))
    }

    /// The highest epoch among the nodes that `id` has met.
    pub fn current_epoch(&self, id: NodeId) -> u64 {
        self.known_to(id).map(|(_, member)| member.epoch).max().unwrap_or(0)
    }

    /// The record of `other`, if `me` has met it.
    pub fn peer(&self, me: NodeId, other: NodeId) -> Option<&Member> {
        self.get(other).filter(|other| self.get(me).is_some_and(|me| me.group == other.group))
    }

    /// The primary that `me` could succeed.
    pub(crate) fn primary_of(&self, me: NodeId) -> Option<(NodeId, &Member)> {
        let id = self.get(me)?.primary?;
        Some((id, self.peer(me, id)?))
    }

    pub(crate) fn edit(&mut self, id: NodeId) -> &mut Member {
        Arc::make_mut(self.members.entry(id).or_default())
    }
}
