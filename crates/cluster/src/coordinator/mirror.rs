//! The cluster's keys in etcd, and a local copy of them.
//!
//! ```text
//! PREFIX/version     the format's number; rewritten by every change of a record
//! PREFIX/nodes/ID    a node's record, as JSON
//! PREFIX/alive/ID    names the process that has the node's lease, and ends with that lease
//! ```
//!
//! A change is computed on the copy, and goes ahead only if `version` has not been written since.
//! So all changes form one sequence, and each saw the result of the one before.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::etcd::{Condition, Entry, Listing, Operation};
use crate::{EtcdError, NodeId, Topology};

const FORMAT: &str = "1";

#[derive(Default)]
pub(super) struct Mirror {
    /// Ends with a slash.
    pub prefix: String,
    pub topology: Arc<Topology>,
    /// The process that holds each lease.
    holders: BTreeMap<NodeId, String>,
    /// The revision of the last full read.
    pub listed_at: i64,
    /// The revision up to which it has seen every change.
    pub watched_to: i64,
    /// The revision at which `version` was written.
    version: i64,
    /// The revision of this node's last change. The watch may bring older ones after it.
    written_at: i64,
}

impl Mirror {
    pub fn new(prefix: &str) -> Self {
        Self { prefix: format!("{}/", prefix.trim_end_matches('/')), ..Self::default() }
    }

    pub fn alive_key(&self, id: NodeId) -> String {
        format!("{}alive/{id}", self.prefix)
    }

    fn record_key(&self, id: NodeId) -> String {
        format!("{}nodes/{id}", self.prefix)
    }

    fn version_key(&self) -> String {
        format!("{}version", self.prefix)
    }

    pub fn holder(&self, id: NodeId) -> Option<&str> {
        self.holders.get(&id).map(String::as_str)
    }

    /// Replaces the copy, unless the listing cannot be read.
    pub fn load(&mut self, listing: Listing) -> Result<(), EtcdError> {
        let mut fresh = Self { prefix: self.prefix.clone(), ..Self::default() };
        fresh.update(listing.entries)?;
        *self = Self { listed_at: listing.revision, watched_to: listing.revision, ..fresh };
        Ok(())
    }

    pub fn update(&mut self, entries: Vec<Entry>) -> Result<(), EtcdError> {
        for Entry { key, value, revision } in entries {
            self.watched_to = self.watched_to.max(revision);
            let Some(name) = key.strip_prefix(&self.prefix) else { continue };
            let (kind, id) = name.split_once('/').unwrap_or((name, ""));
            let unreadable = |reason: &dyn std::fmt::Display| {
                EtcdError::Settings(format!("cannot read the key {key} in etcd: {reason}"))
            };
            match (kind, id.parse::<NodeId>(), value) {
                _ if revision <= self.listed_at => {}
                ("alive", Ok(id), holder) => self.set_holder(id, holder),
                _ if revision <= self.written_at => {}
                ("nodes", Ok(id), Some(record)) => {
                    let member = serde_json::from_str(&record).map_err(|it| unreadable(&it))?;
                    Arc::make_mut(&mut self.topology).members.insert(id, Arc::new(member));
                }
                ("nodes", Ok(id), None) => {
                    Arc::make_mut(&mut self.topology).members.remove(&id);
                }
                (_, _, Some(format)) if name == "version" && format != FORMAT => {
                    return Err(unreadable(&format_args!("format {format} is not {FORMAT}")));
                }
                (_, _, format) if name == "version" => {
                    self.version = format.map_or(0, |_| revision);
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn set_holder(&mut self, id: NodeId, holder: Option<String>) {
        let alive = &mut Arc::make_mut(&mut self.topology).alive;
        match holder {
            Some(holder) => (alive.insert(id), self.holders.insert(id, holder)),
            None => (alive.remove(&id), self.holders.remove(&id)),
        };
    }

    /// Holds if no record differs from the copy.
    pub fn is_current(&self) -> Condition {
        Condition::WrittenAt(self.version_key(), self.version)
    }

    /// Holds if one record has not been written since it was copied.
    pub fn record_is_current(&self, id: NodeId) -> [Condition; 2] {
        let known = self.version.max(self.listed_at);
        let key = self.record_key(id);
        [Condition::Exists(key.clone()), Condition::NotWrittenAfter(key, known)]
    }

    /// Holds if a node's lease is with the process that the copy names, or with none if none.
    pub fn lease_is_current(&self, id: NodeId) -> Condition {
        match self.holder(id) {
            Some(holder) => Condition::Holds(self.alive_key(id), holder.into()),
            None => Condition::WrittenAt(self.alive_key(id), 0),
        }
    }

    /// What turns the records of the copy into those of `new`.
    pub fn operations(&self, new: &Topology) -> Vec<Operation> {
        let old = &self.topology.members;
        let put = |key, value| Operation::Put { key, value, lease: 0 };
        let changed = new.members.iter().filter(|&(id, member)| old.get(id) != Some(member));
        let puts = changed.map(|(&id, member)| {
            let record = serde_json::to_string(&**member).expect("a record is plain data");
            put(self.record_key(id), record)
        });
        let removed = old.keys().filter(|id| !new.members.contains_key(id));
        let mut operations: Vec<_> =
            puts.chain(removed.map(|&id| Operation::Delete(self.record_key(id)))).collect();
        if !operations.is_empty() {
            operations.push(self.next_version());
        }
        operations
    }

    /// Makes every change fail that was computed before it.
    pub fn next_version(&self) -> Operation {
        Operation::Put { key: self.version_key(), value: FORMAT.into(), lease: 0 }
    }

    /// Adopts records that this node has written.
    pub fn commit(&mut self, new: Topology, revision: i64) {
        (self.topology, self.version, self.written_at) = (Arc::new(new), revision, revision);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{A, B, cluster};

    fn entry(key: String, value: Option<&str>, revision: i64) -> Entry {
        Entry { key, value: value.map(Into::into), revision }
    }

    #[test]
    fn records_of_format_1_are_read() {
        let mut mirror = Mirror::new("/p");
        let record = include_str!("../../fixtures/record-1.json");
        mirror.update(vec![entry(format!("/p/nodes/{A}"), Some(record), 2)]).unwrap();
        let member = mirror.topology.get(A).unwrap();
        assert_eq!((member.address.port, member.epoch, member.slots.len()), (7000, 4, 5462));
        assert_eq!(member.migrating, [(7, B)].into());
        assert!(member.is_handing_over());
        assert!(mirror.update(vec![entry("/p/version".into(), Some("2"), 3)]).is_err());
    }

    #[test]
    fn a_late_watch_cannot_undo_a_change_but_still_ends_a_lease() {
        let mut mirror = Mirror::new("/p/");
        mirror.commit(cluster(), 10);
        let late = ["nodes", "alive"].map(|kind| entry(format!("/p/{kind}/{A}"), None, 9));
        mirror.update(late.into()).unwrap();
        assert!(mirror.topology.get(A).is_some() && !mirror.topology.is_alive(A));
    }

    #[test]
    fn only_changed_records_are_written() {
        let mut mirror = Mirror::new("/p");
        mirror.commit(cluster(), 1);
        let mut new = cluster();
        assert_eq!(mirror.operations(&new), []);
        new.edit(B).epoch += 1;
        assert_eq!(mirror.operations(&new).len(), 2);
    }
}
