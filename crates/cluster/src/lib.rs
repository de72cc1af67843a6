//! Redis Cluster as clients see it, with agreement left to etcd.
//!
//! ```text
//!  etcd <-> Coordinator (two threads) -> Topology, Lease -> SlotMap -> serve, MOVED, ASK, ...
//!                ^                            |
//!                '-- Change <-- Succession <--'   (and the Roster, and CLUSTER commands)
//! ```
//!
//! Only the [`Coordinator`] does I/O. Every decision is a function of a [`Topology`] and a time:
//!
//! ```
//! use std::sync::Arc;
//!
//! use redkite_cluster::{Address, Change, NodeId, SlotMap, Topology, key_slot};
//!
//! let me = NodeId::from_bytes([7; 20]);
//! let mut topology = Topology::default();
//! Change::Join(Address::new("10.0.0.1", 6379)).apply(&mut topology, me)?;
//! Change::AddSlots((0..=8191).collect()).apply(&mut topology, me)?;
//!
//! let map = SlotMap::new(Arc::new(topology), me);
//! assert!(map.is_settled_here(key_slot(b"{user1000}.following")));
//! assert!(!map.is_settled_here(key_slot(b"foo")));
//! # Ok::<(), redkite_cluster::Refusal>(())
//! ```

#![forbid(unsafe_code)]

mod change;
mod coordinator;
mod describe;
mod election;
mod etcd;
mod in_sync;
mod lease;
mod map;
mod node_id;
mod roster;
mod slot;
mod succession;
#[cfg(test)]
mod testing;
mod topology;

pub use change::{Change, Refusal, SlotState};
pub use coordinator::{Coordinator, Ticket, View};
pub use describe::{Endpoint, Naming};
pub use etcd::{EtcdError, EtcdSettings};
pub use in_sync::{InSync, Process};
pub use lease::{Lease, Moment};
pub use map::{Query, Route, SlotMap};
pub use node_id::{InvalidNodeId, NodeId};
pub use roster::{Orders, Report, Roster};
pub use slot::{SLOTS, SlotSet, key_slot};
pub use succession::{Standing, Succession};
pub use topology::{Address, Member, Topology};
