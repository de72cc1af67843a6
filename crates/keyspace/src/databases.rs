//! The numbered databases together.

use std::mem;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use rand::{Rng, SeedableRng, rngs::SmallRng};

use crate::backlog::Backlog;
use crate::totals::{Total, Totals};
use crate::{Database, Frozen, Garbage, SlotOf, Tally, Tracker};

/// Every database of a server. Index it to reach one.
pub struct Keyspace {
    databases: Vec<Database>,
    /// The database that was last lent for changes. Only it may have discarded anything.
    open: usize,
    /// The sums over all the others, which cannot have changed since they were open.
    others: Totals,
    slot_of: Option<SlotOf>,
    tracker: Tracker,
    seeds: SmallRng,
    garbage: Garbage,
    flushes: Backlog,
    compression: Tally,
    /// Each frozen database holds a reference.
    views: Arc<()>,
}

impl Keyspace {
    /// That many empty databases. Keep `seed` secret from whoever chooses the keys.
    pub fn new(databases: usize, seed: u64) -> Self {
        Self::build(databases, seed, None, Tracker::default())
    }

    /// One database that knows which keys are in each hash slot.
    pub fn with_slots(slot_of: SlotOf, seed: u64) -> Self {
        Self::build(1, seed, Some(slot_of), Tracker::default())
    }

    /// An empty keyspace of the same shape and policy, to load into and then put in this one's place.
    pub fn empty_like(&mut self) -> Self {
        let empty =
            Self::build(self.databases.len(), self.seeds.random(), self.slot_of, self.tracker);
        Self { compression: self.compression.clone(), ..empty }
    }

    fn build(count: usize, seed: u64, slot_of: Option<SlotOf>, tracker: Tracker) -> Self {
        let mut seeds = SmallRng::seed_from_u64(seed);
        let databases =
            (0..count).map(|_| Database::new(seeds.random(), slot_of, tracker)).collect();
        let (others, garbage, flushes) =
            (Totals::new(count), Garbage::default(), Backlog::default());
        Self {
            databases,
            open: 0,
            others,
            slot_of,
            tracker,
            seeds,
            garbage,
            flushes,
            compression: Tally::default(),
            views: Arc::default(),
        }
    }

    /// The databases, by number.
    #[inline]
    pub fn databases(&self) -> &[Database] {
        &self.databases
    }

    /// Whether keys are grouped by hash slot.
    pub fn has_slots(&self) -> bool {
        self.slot_of.is_some()
    }

    /// The memory of all live data, with allocator rounding. What only a frozen view or the
    /// garbage still holds is not counted.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.others.all().bytes + self.databases.get(self.open).map_or(0, Database::heap_bytes)
    }

    /// What to make its [`Compressor`](crate::Compressor)s with. The plain copies that this counts
    /// are not in [`heap_bytes`](Self::heap_bytes).
    #[inline]
    pub fn compression(&self) -> &Tally {
        &self.compression
    }

    /// The eviction policy and its tuning.
    pub fn tracker(&self) -> Tracker {
        self.tracker
    }

    /// Changes the eviction policy or its tuning.
    pub fn set_tracker(&mut self, tracker: Tracker) {
        if mem::replace(&mut self.tracker, tracker) != tracker {
            (0..self.databases.len()).for_each(|index| self[index].set_tracker(tracker));
        }
    }

    /// A time before which no key or field expires, if any has a deadline.
    pub fn next_expiry(&self) -> Option<i64> {
        let in_open = self.databases.get(self.open)?.next_expiry();
        self.others.all().next_expiry.into_iter().chain(in_open).min()
    }

    /// The numbers of the databases whose [next expiry](Database::next_expiry) has come by `now`.
    pub fn databases_due(&self, now: i64) -> Vec<usize> {
        let in_open = self.databases.get(self.open).and_then(Database::next_expiry);
        let mut due = self.others.due(now);
        due.extend(in_open.filter(|&expiry| expiry <= now).map(|_| self.open));
        due.sort_unstable();
        due
    }

    /// The number of a database to evict from, with odds in proportion to its evictable keys.
    pub fn database_to_evict_from(&self, rng: &mut impl Rng) -> Option<usize> {
        let in_others = self.others.all().evictable;
        let total = in_others + self.databases.get(self.open)?.evictable();
        let rank = (total > 0).then(|| rng.random_range(0..total))?;
        Some(if rank < in_others { self.others.holder_of(rank) } else { self.open })
    }

    /// Empties database `index` at once. Its data becomes garbage.
    pub fn flush(&mut self, index: usize) {
        if !self.databases[index].is_empty() {
            let empty = Database::new(self.seeds.random(), self.slot_of, self.tracker);
            self.exchange(index, empty);
        }
    }

    /// Exchanges the contents of two databases.
    pub fn swap(&mut self, first: usize, second: usize) {
        self.open(first);
        self.databases.swap(first, second);
        if first != second {
            self.close(second);
        }
    }

    /// Takes over the data of `other`, which has the same shape. The old data becomes garbage.
    pub fn replace(&mut self, other: Self) {
        for (index, mut database) in other.databases.into_iter().enumerate() {
            database.set_tracker(self.tracker);
            self.exchange(index, database);
        }
    }

    /// A view of this moment, at the cost of one reference count for about 10,000 keys.
    pub fn freeze(&self) -> Frozen {
        Frozen::of(&self.databases, &self.views)
    }

    /// Whether a view from [`freeze`](Self::freeze) still shares any of the data.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.views) > 1
    }

    /// The large values removed since the last call. Until then they stay in memory.
    #[inline]
    pub fn take_garbage(&mut self) -> Option<Garbage> {
        let discarded = &mut self.databases.get_mut(self.open)?.discarded;
        if self.garbage.is_empty() && discarded.is_empty() {
            return None;
        }
        self.garbage.objects.append(discarded);
        Some(mem::take(&mut self.garbage))
    }

    /// Puts `database` at `index`, and makes garbage of the one that was there.
    fn exchange(&mut self, index: usize, database: Database) {
        let live = self.heap_bytes();
        let mut old = mem::replace(&mut self[index], database);
        self.garbage.objects.append(&mut old.discarded);
        if !old.is_empty()
            && let Some(waiting) = self.flushes.admit(old.heap_bytes(), live - old.heap_bytes())
        {
            self.garbage.databases.push((old, waiting));
        }
    }

    #[inline]
    fn open(&mut self, index: usize) {
        if index != self.open {
            self.switch_to(index);
        }
    }

    #[inline(never)]
    fn switch_to(&mut self, index: usize) {
        assert!(index < self.databases.len(), "no database has this number");
        self.close(self.open);
        self.others.set(index, Total::NONE);
        self.open = index;
    }

    fn close(&mut self, index: usize) {
        let database = &mut self.databases[index];
        self.garbage.objects.append(&mut database.discarded);
        self.others.set(index, Total::of(database));
    }
}

impl Index<usize> for Keyspace {
    type Output = Database;

    #[inline]
    fn index(&self, index: usize) -> &Database {
        &self.databases[index]
    }
}

impl IndexMut<usize> for Keyspace {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut Database {
        self.open(index);
        &mut self.databases[index]
    }
}
