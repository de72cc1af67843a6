//! The stream value: a log of entries, its consumer groups and its idempotent producers.
//!
//! Every part is a copy-on-write tree, so a clone copies no entry and no pending list.

mod group;
mod groups;
mod producers;
mod progress;
#[cfg(test)]
mod tests;

pub use group::{Consumer, Group, Pending};
pub use groups::Groups;
pub use producers::{Producer, Producers, Retention};
pub use redkite_encodings::stream::{
    AppendError, Entries, Entry, Field, Fields, Id, Keep, Log, RunSize, Trim, Trimmed,
};
use redkite_pages::{Arc, ShouldMove, allocated};

use crate::Limits;

/// The name of a group, a consumer or a producer, which is cheap to clone.
pub type Name = Arc<[u8]>;

fn name_bytes(name: &[u8]) -> usize {
    allocated(size_of::<usize>() + name.len())
}

/// A stream. Unlike other collections, it stays when it is empty.
#[derive(Clone, Debug, Default)]
pub struct Stream {
    /// The entries.
    pub log: Log,
    /// Who has read what.
    pub groups: Groups,
    /// What was lately added under an idempotent id.
    pub producers: Producers,
}

/// What removing an entry does about the consumer groups that still refer to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum References {
    /// Removes the entry and leaves it on their pending lists.
    #[default]
    Keep,
    /// Removes it from their pending lists too.
    Delete,
    /// Removes it only once every group has read and acknowledged it.
    Respect,
}

/// The outcome of [`Stream::delete`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    /// The entry is gone.
    Deleted,
    /// There was no such entry.
    Absent,
    /// There was no such entry, but its id was taken off a pending list.
    Forgotten,
    /// A group has yet to read or acknowledge it.
    Referenced,
}

impl Stream {
    /// An empty stream that remembers idempotent appends as `limits` say.
    pub fn new(limits: &Limits) -> Self {
        let mut stream = Self::default();
        stream.producers.retention =
            Retention { seconds: limits.stream_idmp_seconds, entries: limits.stream_idmp_entries };
        stream
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.log.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.log.is_empty()
    }

    /// The memory that the stream occupies.
    pub fn heap_bytes(&self) -> usize {
        self.log.heap_bytes() + self.groups.heap_bytes() + self.producers.heap_bytes()
    }

    /// The cursor is an id's two halves.
    pub(crate) fn compact(&mut self, cursor: u128, should_move: ShouldMove<'_>) -> Option<u128> {
        let from = Id { ms: (cursor >> 64) as u64, seq: cursor as u64 };
        let next = self.log.compact(from, should_move)?;
        Some(u128::from(next.ms) << 64 | u128::from(next.seq))
    }

    /// Redis's name for the encoding.
    pub fn encoding(&self) -> &'static str {
        "stream"
    }

    /// Adds an entry at the end.
    ///
    /// # Errors
    /// If `id` is not after the last id, or the entry is too large.
    pub fn append<'a>(
        &mut self,
        id: Id,
        fields: impl Iterator<Item = Field<'a>> + Clone,
        limits: &Limits,
    ) -> Result<(), AppendError> {
        let size = RunSize { entries: limits.stream_node_entries, bytes: limits.stream_node_bytes };
        self.log.append(id, fields, size)
    }

    /// Removes one entry.
    pub fn delete(&mut self, id: Id, references: References) -> Deletion {
        if references == References::Respect && self.groups.refer_to(id) {
            return Deletion::Referenced;
        }
        let was_pending = references == References::Delete && self.groups.forget(id);
        match self.log.remove(id) {
            true => Deletion::Deleted,
            false if was_pending => Deletion::Forgotten,
            false => Deletion::Absent,
        }
    }

    /// Removes the oldest entries. Only [`References::Keep`] can settle for whole runs.
    pub fn trim(&mut self, trim: Trim, references: References) -> Trimmed {
        let Self { log, groups, .. } = self;
        let exact = Trim { whole_runs: false, ..trim };
        match references {
            References::Keep => log.trim(trim, None),
            References::Delete => {
                let mut forget = |id| {
                    groups.forget(id);
                    true
                };
                log.trim(exact, Some(&mut forget))
            }
            References::Respect => {
                // Stopping at the slowest group spares each XADD a walk over the whole backlog.
                let slowest = groups.iter().map(|(_, group)| group.last_delivered).min();
                let exact = Trim { through: slowest.unwrap_or(Id::MAX), ..exact };
                log.trim(exact, Some(&mut |id| !groups.refer_to(id)))
            }
        }
    }
}
