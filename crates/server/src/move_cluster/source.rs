//! The cluster that is being left: what it looks like now, and whether it has been closed.

use anyhow::{Result, ensure};
use redkite_cluster::SlotSet;

use super::connection::Connections;
use super::layout::{self, Address, Line, describe};

/// The `min-replicas-to-write` that closes a node for writes, and marks it as moved.
pub const CLOSED: &str = "1000000";

#[derive(Debug, PartialEq, Eq)]
pub struct Shard {
    pub primary: Address,
    pub slots: SlotSet,
}

pub struct Source {
    /// In the order of their first slots.
    pub shards: Vec<Shard>,
    /// Every node that has not failed.
    pub nodes: Vec<Address>,
}

impl Source {
    /// Fails if any slot is moving.
    pub fn survey(connections: &mut Connections, entry: &Address) -> Result<Self> {
        let lines = layout::parse(&connections.call(entry, "CLUSTER NODES")?, entry)?;
        let mut shards = Vec::new();
        for line in lines.iter().filter(|line| !line.slots.is_empty()) {
            let (address, slots) = (&line.address, describe(&line.slots));
            ensure!(!line.has_failed, "{address}, which has slots {slots}, has failed");
            // Gossip takes a while, and only the owner knows of a move that is under way.
            let own = own_line(connections, address)?;
            ensure!(
                own.slots == line.slots && !own.has_open_slot,
                "slots are moving at {address}; finish that, and run this again"
            );
            shards.push(Shard { primary: line.address.clone(), slots: own.slots });
        }
        ensure!(!shards.is_empty(), "the cluster at {entry} has no slots");
        shards.sort_by_key(|shard| shard.slots.iter().next());
        let nodes = lines.into_iter().filter(|line| !line.has_failed).map(|line| line.address);
        Ok(Self { shards, nodes: nodes.collect() })
    }
}

impl Shard {
    pub fn is_closed(&self, connections: &mut Connections) -> Result<bool> {
        Ok(connections.setting(&self.primary, "min-replicas-to-write")? == CLOSED)
    }
}

/// What a node says of itself.
pub fn own_line(connections: &mut Connections, node: &Address) -> Result<Line> {
    let lines = layout::parse(&connections.call(node, "CLUSTER NODES")?, node)?;
    let own = lines.into_iter().find(|line| line.is_myself);
    own.ok_or_else(|| anyhow::anyhow!("{node} does not list itself"))
}
