//! A small cluster for tests.

use std::time::Duration;

use crate::{Address, Change, Moment, NodeId, Process, Topology};

pub const A: NodeId = NodeId::from_bytes([0xaa; 20]);
pub const A1: NodeId = NodeId::from_bytes([0xa1; 20]);
pub const A2: NodeId = NodeId::from_bytes([0xa2; 20]);
pub const B: NodeId = NodeId::from_bytes([0xbb; 20]);

pub fn at(ms: u64) -> Moment {
    Moment::default() + Duration::from_millis(ms)
}

/// The run that each node has declared.
pub fn process(id: NodeId) -> Process {
    Process::new(id, 7)
}

/// Live nodes on ports 7000 and up, which have not met.
pub fn strangers() -> Topology {
    let mut topology = Topology::default();
    for (id, port) in [A, B, A1, A2].into_iter().zip(7000..) {
        Change::Join(Address::new("10.0.0.1", port)).apply(&mut topology, id).unwrap();
        topology.alive.insert(id);
        topology.edit(id).run = process(id).run;
    }
    topology
}

/// `A` has the slots below 8192 and two replicas. `B` has the other slots.
pub fn cluster() -> Topology {
    let mut topology = strangers();
    let meet = || Change::Meet("10.0.0.1".into(), 7000);
    for (id, change) in [
        (A, Change::AddSlots((0..8192).collect())),
        (B, Change::AddSlots((8192..16_384).collect())),
        (B, meet()),
        (A1, meet()),
        (A2, meet()),
        (A1, Change::Replicate(A)),
        (A2, Change::Replicate(A)),
    ] {
        change.apply(&mut topology, id).unwrap();
    }
    topology
}
