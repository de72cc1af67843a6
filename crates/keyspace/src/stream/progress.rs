//! How far behind a group is.
//!
//! Ids are not consecutive, so the lag is the entries ever added less those that the group has
//! read. A deletion among the unread entries leaves that unknown until the group has passed it.

use std::cmp::Ordering;

use super::{Group, Id, Log};

impl Group {
    /// Records that `id`, the next entry of `log`, has been delivered.
    pub fn advance(&mut self, id: Id, log: &Log) {
        let missed_none = self.last_delivered >= log.first_id() && !self.has_gaps_ahead(log);
        self.entries_read = match self.entries_read {
            Some(read) if missed_none => Some(read.saturating_add(1).min(i64::MAX as u64)),
            _ => entries_added_through(id, log),
        };
        self.last_delivered = id;
    }

    /// Works out `entries_read` from `log` where it can, for a file too old to hold the count.
    pub fn estimate_entries_read(&mut self, log: &Log) {
        let is_drained = log.is_empty() && self.last_delivered <= log.last_id();
        self.entries_read = is_drained
            .then_some(log.entries_added)
            .or_else(|| entries_added_through(self.last_delivered, log));
    }

    /// How many entries of `log` the group has yet to be given, where that can be told.
    pub fn lag(&self, log: &Log) -> Option<i64> {
        if log.is_empty() || self.last_delivered.max(log.max_deleted_id) < log.first_id() {
            return Some(log.len() as i64);
        }
        let counted = self.entries_read.filter(|_| !self.has_gaps_ahead(log));
        let read = counted.or_else(|| entries_added_through(self.last_delivered, log))?;
        Some(log.entries_added.wrapping_sub(read) as i64)
    }

    fn has_gaps_ahead(&self, log: &Log) -> bool {
        log.max_deleted_id != Id::MIN && log.max_deleted_id >= self.last_delivered
    }
}

/// How many entries had been added once `id` was, which only the two ends of a log reveal.
fn entries_added_through(id: Id, log: &Log) -> Option<u64> {
    if id != Id::MIN && id < log.max_deleted_id {
        return None;
    }
    if id == log.last_id() {
        return Some(log.entries_added);
    }
    let first = log.first_id();
    let gone = log.entries_added.saturating_sub(log.len() as u64);
    match id.cmp(&first) {
        _ if log.max_deleted_id >= first => None,
        Ordering::Less => Some(gone),
        Ordering::Equal => Some(gone + 1),
        Ordering::Greater => None,
    }
}
