//! An append-only log of entries with ascending ids, each a list of fields and values.
//!
//! Entries are packed into runs of about a page, which a copy-on-write [`Tree`] finds by their
//! first id. So a clone is a cheap snapshot, and trimming drops whole runs.
//!
//! ```
//! use redkite_encodings::stream::{Id, Log, RunSize};
//!
//! let mut readings = Log::default();
//! for (ms, value) in [(10, b"19"), (20, b"21"), (30, b"20")] {
//!     let fields = [(&b"celsius"[..], &value[..])];
//!     readings.append(Id::new(ms, 0), fields.into_iter(), RunSize::default())?;
//! }
//! let since = readings.range(Id::new(15, 0), Id::MAX);
//! assert!(since.map(|entry| entry.id.ms).eq([20, 30]));
//! # Ok::<(), redkite_encodings::stream::AppendError>(())
//! ```

mod id;
mod run;
#[cfg(test)]
mod tests;
mod tree;
mod trim;

use std::iter::successors;
use std::ops::Bound;

pub use id::Id;
use redkite_pages::ShouldMove;
use run::Run;
pub use run::{Entries, Entry, Field, Fields};
pub use tree::Tree;
pub use trim::{Keep, Trim, Trimmed};

/// The most bytes of names and values in one entry.
const MAX_ENTRY_BYTES: usize = 1 << 30;
/// Bounds the cost of a search or a copy within a run, whatever size is asked for.
const MAX_RUN_BYTES: usize = 64 << 10;

/// When to start a new run. Zero leaves a measure unlimited, though no run grows past 64 KB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunSize {
    /// The entries ever appended to one run.
    pub entries: usize,
    /// Its bytes.
    pub bytes: usize,
}

impl Default for RunSize {
    fn default() -> Self {
        Self { entries: 100, bytes: 4096 }
    }
}

/// Why an entry was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AppendError {
    /// Ids must ascend.
    #[error("the id is not after the stream's last id")]
    NotAscending,
    /// An entry may hold at most 1 GiB.
    #[error("the entry is larger than 1 GiB")]
    TooLarge,
}

/// The entries of a stream, and what it remembers of those that are gone.
#[derive(Clone, Debug, Default)]
pub struct Log {
    /// Each run under the first id appended to it. None is empty.
    runs: Tree<Id, Run>,
    len: usize,
    run_bytes: usize,
    last_id: Id,
    /// How many entries were ever appended.
    pub entries_added: u64,
    /// The highest id that [`remove`](Self::remove) has removed, or [`Id::MIN`].
    pub max_deleted_id: Id,
}

impl Log {
    /// Reallocates the runs that `should_move` the address of, among a few from `cursor` on,
    /// unless a clone shares them. Returns the next cursor, or `None` after the last.
    pub fn compact(&mut self, cursor: Id, should_move: ShouldMove<'_>) -> Option<Id> {
        let mut runs = self.runs.iter_from(Bound::Included(&cursor));
        let sparse = runs.by_ref().take(16).filter(|(_, run)| should_move(run.address()));
        let moving: Vec<_> = sparse.map(|(&id, _)| id).collect();
        let next = runs.next().map(|(&id, _)| id);
        drop(runs);
        self.runs.relocate_path(&cursor, should_move);
        for id in moving {
            self.runs.get_mut(&id)?.relocate(&mut |_| true);
        }
        next
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of runs that hold the entries.
    pub fn run_count(&self) -> usize {
        self.runs.len()
    }

    /// The memory that the entries occupy.
    pub fn heap_bytes(&self) -> usize {
        self.runs.heap_bytes() + self.run_bytes
    }

    /// The id of the first entry, or [`Id::MIN`] if there is none.
    pub fn first_id(&self) -> Id {
        self.runs().flatten().next().map_or(Id::MIN, |entry| entry.id)
    }

    /// The id that new entries must be after. Its own entry may be gone.
    pub fn last_id(&self) -> Id {
        self.last_id
    }

    /// Sets the id that new entries must be after.
    ///
    /// # Errors
    /// If an entry has a later one.
    pub fn set_last_id(&mut self, id: Id) -> Result<(), AppendError> {
        if self.last().is_some_and(|last| last.id > id) {
            return Err(AppendError::NotAscending);
        }
        if let Some((_, run)) = self.runs.last_mut() {
            run.last = run.last.min(id);
        }
        self.last_id = id;
        Ok(())
    }

    /// Adds an entry at the end.
    ///
    /// # Errors
    /// If `id` is not after [`last_id`](Self::last_id), or the entry is too large.
    pub fn append<'a>(
        &mut self,
        id: Id,
        fields: impl Iterator<Item = Field<'a>> + Clone,
        size: RunSize,
    ) -> Result<(), AppendError> {
        if id <= self.last_id {
            return Err(AppendError::NotAscending);
        }
        let bytes: usize = fields.clone().map(|(name, value)| name.len() + value.len() + 2).sum();
        if bytes > MAX_ENTRY_BYTES {
            return Err(AppendError::TooLarge);
        }
        let max_bytes = if size.bytes == 0 { MAX_RUN_BYTES } else { size.bytes.min(MAX_RUN_BYTES) };
        let has_room = |run: &Run| {
            run.used() + bytes < max_bytes && (size.entries == 0 || run.appended() < size.entries)
        };
        match self.runs.last_mut() {
            Some((_, run)) if has_room(run) => {
                counting(&mut self.run_bytes, run, |run| run.push(id, fields));
            }
            full => {
                // The next run will probably need as much room as the last did.
                let room = full.map_or(0, |(_, run)| {
                    counting(&mut self.run_bytes, run, Run::shrink);
                    run.used().min(max_bytes)
                });
                let mut run = Run::new(id, fields.clone().map(|(name, _)| name), room);
                run.push(id, fields);
                self.run_bytes += run.heap_bytes();
                self.runs.insert(id, run);
            }
        }
        self.len += 1;
        self.last_id = id;
        self.entries_added = self.entries_added.saturating_add(1).min(i64::MAX as u64);
        Ok(())
    }

    /// The entry with this id.
    pub fn get(&self, id: Id) -> Option<Entry<'_>> {
        let (_, run) = self.runs.last_where(|&base| base <= id)?;
        run.entries().find(|entry| entry.id >= id).filter(|entry| entry.id == id)
    }

    /// The last entry.
    pub fn last(&self) -> Option<Entry<'_>> {
        self.runs.last()?.1.entries().last()
    }

    /// The entries from `start` to `end`, both included.
    pub fn range(&self, start: Id, end: Id) -> impl Iterator<Item = Entry<'_>> {
        let first = self.runs.last_where(|&base| base <= start).map(|(base, _)| base);
        let runs = self.runs.iter_from(first.map_or(Bound::Unbounded, Bound::Included));
        runs.filter(move |(_, run)| run.last >= start)
            .flat_map(|(_, run)| run.entries())
            .skip_while(move |entry| entry.id < start)
            .take_while(move |entry| entry.id <= end)
    }

    /// The entries from `end` back to `start`, both included.
    pub fn range_back(&self, start: Id, end: Id) -> impl Iterator<Item = Entry<'_>> {
        let last = self.runs.last_where(|&base| base <= end);
        successors(last, |&(later, _)| self.runs.last_where(|base| base < later))
            .flat_map(move |(_, run)| {
                let mut entries = Vec::with_capacity(run.len());
                entries.extend(run.entries().take_while(|entry| entry.id <= end));
                entries.into_iter().rev()
            })
            .take_while(move |entry| entry.id >= start)
    }

    /// The entries a run at a time, in order. No run is empty.
    pub fn runs(&self) -> impl Iterator<Item = Entries<'_>> {
        self.runs.iter().map(|(_, run)| run.entries())
    }

    /// As [`runs`](Self::runs), releasing each run once visited.
    pub fn drain(self, mut visit: impl FnMut(Entries<'_>)) {
        self.runs.drain(|_, run| visit(run.entries()));
    }

    /// Removes the entry with this id, and says whether there was one.
    pub fn remove(&mut self, id: Id) -> bool {
        let Some((&base, _)) = self.runs.last_where(|&base| base <= id) else { return false };
        let found = self.remove_in_run(base, |other| (other <= id).then_some(other == id)) > 0;
        if found {
            self.max_deleted_id = self.max_deleted_id.max(id);
        }
        found
    }

    /// Applies [`Run::remove_while`], and returns how many entries went.
    fn remove_in_run(&mut self, base: Id, doomed: impl FnMut(Id) -> Option<bool>) -> usize {
        let Some(run) = self.runs.get_mut(&base) else { return 0 };
        let before = run.len();
        counting(&mut self.run_bytes, run, |run| run.remove_while(doomed));
        let removed = before - run.len();
        self.len -= removed;
        if removed == before {
            self.remove_run(base);
        }
        removed
    }

    fn remove_run(&mut self, base: Id) {
        if let Some(run) = self.runs.remove(&base) {
            self.len -= run.len();
            self.run_bytes -= run.heap_bytes();
        }
    }
}

/// Changes a run, and keeps a total of bytes true.
#[inline]
fn counting(bytes: &mut usize, run: &mut Run, change: impl FnOnce(&mut Run)) {
    *bytes -= run.heap_bytes();
    change(run);
    *bytes += run.heap_bytes();
}
