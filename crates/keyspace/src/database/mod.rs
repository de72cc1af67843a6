//! One database: finding keys, and the counts that describe them.

mod compact;
mod compress;
mod edit;
mod evict;
mod expire;
mod slots;
mod terms;
#[cfg(test)]
mod tests;
mod view;
mod walk;
mod write;

use std::cell::Cell;

use redkite_encodings::table::{self, Position, Table, Vacancy};

use crate::backlog::{Backlog, Waiting};
use crate::stored::Object;
use crate::{Item, Stamp, Tracker};
pub use compact::CompactionCursor;
pub use compress::SurveyCursor;
pub use edit::Edit;
use evict::Queues;
pub use slots::SlotOf;
use slots::Slots;
use terms::Terms;
pub use view::DatabaseView;
pub use write::{Copied, Expiry};

/// A map from keys to values, with their deadlines and access history.
///
/// It removes nothing unasked: an expired key stays until the caller, who may have to announce
/// that, takes it from [`sweep`](Self::sweep) or meets it in a lookup.
pub struct Database {
    /// One table, or in cluster mode one for each small run of slots.
    tables: Vec<Table<Object>>,
    slots: Option<Box<Slots>>,
    terms: Terms,
    seed: u64,
    len: usize,
    /// The bytes of the tables and of every object.
    bytes: usize,
    expiring: usize,
    deadline_sum: i128,
    hashes_with_timed_fields: usize,
    tracker: Tracker,
    queues: Option<Box<Queues>>,
    /// The state of a cheap generator for LFU's coin tosses.
    toss: Cell<u64>,
    /// Large values that were removed and are not yet freed.
    pub(crate) discarded: Vec<(Object, Waiting)>,
    backlog: Backlog,
}

/// Where a key is, until the database next changes.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    table: u16,
    position: Position,
}

/// Where a key is or would go, until the database next changes.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    table: u16,
    found: Result<Position, Vacancy>,
}

impl Location {
    /// The key's place, if it exists.
    #[inline]
    pub fn place(self) -> Option<Place> {
        Some(Place { table: self.table, position: self.found.ok()? })
    }
}

impl From<Place> for Location {
    #[inline]
    fn from(place: Place) -> Self {
        Self { table: place.table, found: Ok(place.position) }
    }
}

/// Carries a key from [`Database::prefetch_page`] to [`Database::prefetch_entry`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Hint {
    table: u16,
    hash: u64,
}

impl Database {
    pub(crate) fn new(seed: u64, slot_of: Option<SlotOf>, tracker: Tracker) -> Self {
        let count = if slot_of.is_some() { slots::TABLES } else { 1 };
        let mut database = Self {
            tables: vec![Table::with_stamps(seed); count],
            slots: slot_of.map(|slot_of| Box::new(Slots::new(slot_of))),
            terms: Terms::default(),
            seed,
            len: 0,
            bytes: 0,
            expiring: 0,
            deadline_sum: 0,
            hashes_with_timed_fields: 0,
            tracker: Tracker::default(),
            queues: None,
            toss: Cell::new(seed),
            discarded: Vec::new(),
            backlog: Backlog::default(),
        };
        database.set_tracker(tracker);
        database
    }

    /// Prepares an empty database for `keys` keys. Given the [`seed`](crate::FrozenDatabase::seed)
    /// of a frozen one, that one's keys arrive a page at a time, which loads much faster.
    pub fn reserve(&mut self, keys: usize, seed: Option<u64>) {
        if self.is_empty() {
            self.seed = seed.unwrap_or(self.seed);
            let mut table = Table::with_stamps(self.seed);
            table.reserve(keys / self.tables.len());
            self.bytes = table.heap_bytes() * self.tables.len();
            self.tables.fill(table);
        }
    }

    /// The number of keys, with any that have expired but are not yet removed.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no keys.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The memory of the keys, the values and the eviction queues.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.bytes + self.eviction_bytes() + self.terms.heap_bytes()
    }

    /// Finds `key`, for a change.
    #[inline]
    pub fn locate(&self, key: &[u8]) -> Location {
        self.search(key).0
    }

    /// Finds `key` for a change, and gives its item too.
    #[inline(always)]
    pub fn search(&self, key: &[u8]) -> (Location, Option<Item<'_>>) {
        let table = self.table_of(key);
        let found = self.tables[usize::from(table)].search(key);
        (Location { table, found: found.map(|entry| entry.position()) }, found.ok().map(Item))
    }

    /// The item of `key`, expired or not.
    #[inline(always)]
    pub fn get(&self, key: &[u8]) -> Option<Item<'_>> {
        self.tables[usize::from(self.table_of(key))].get(key).map(Item)
    }

    /// The item at `place`.
    #[inline(always)]
    pub fn item(&self, place: Place) -> Item<'_> {
        Item(self.tables[usize::from(place.table)].entry(place.position))
    }

    /// Notes a read of `item`, for eviction.
    #[inline(always)]
    pub fn note_read(&self, item: Item<'_>, now: i64) {
        item.0.update_stamp(|stamp| self.tracker.read(Stamp(stamp), now, || self.toss()).0);
    }

    #[inline(always)]
    fn note_write(&self, item: Item<'_>, now: i64) {
        item.0.update_stamp(|stamp| self.tracker.written(Stamp(stamp), now, || self.toss()).0);
    }

    /// Starts loading a batch of keys into the cache, so that their misses overlap.
    #[inline]
    pub fn prefetch<'a>(&'a self, keys: impl Iterator<Item = &'a [u8]>) {
        table::prefetch(keys.map(|key| (&self.tables[usize::from(self.table_of(key))], key)));
    }

    /// For a stream of keys: starts loading the page of one that is still some way ahead.
    #[inline]
    pub fn prefetch_page(&self, key: &[u8]) -> Hint {
        let index = self.table_of(key);
        let table = &self.tables[usize::from(index)];
        let hash = table.hash(key);
        table.prefetch_page(hash);
        Hint { table: index, hash }
    }

    /// Starts loading a key's entry into the cache.
    #[inline]
    pub fn prefetch_entry(&self, hint: Hint) {
        if let Some(table) = self.tables.get(usize::from(hint.table)) {
            table.prefetch_entry(hint.hash);
        }
    }

    pub(crate) fn tables(&self) -> &[Table<Object>] {
        &self.tables
    }

    pub(crate) fn seed(&self) -> u64 {
        self.seed
    }

    #[inline]
    fn table_of(&self, key: &[u8]) -> u16 {
        self.slots.as_ref().map_or(0, |slots| slots.table_of(key))
    }

    /// Changes one table, keeping the counts that summarise it true.
    #[inline]
    fn change<R>(&mut self, index: u16, change: impl FnOnce(&mut Table<Object>) -> R) -> R {
        let table = &mut self.tables[usize::from(index)];
        let before = table.heap_bytes();
        let result = change(table);
        self.bytes = self.bytes + table.heap_bytes() - before;
        if let Some(slots) = &mut self.slots {
            slots.summarise(index, table);
        }
        result
    }

    fn toss(&self) -> u32 {
        self.toss.set(self.toss.get().wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1));
        (self.toss.get() >> 32) as u32
    }
}
