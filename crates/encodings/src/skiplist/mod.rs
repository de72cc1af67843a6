//! A big sorted set: distinct members ordered by score and then by bytes, with ranks.
//!
//! ```text
//! lanes   [ 90 | 75 ]                     spans count the members under each link
//!         [ 40 | 50 ] [ 33 | 42 ]
//! runs    [ (score, member) ... ] ...     up to 40 members in one page, in order
//! index   hash of a member -> its run
//! ```
//! The skiplist is deterministic: a lane node splits when it is full instead of on a coin toss,
//! which gives it the shape and the worst case of a counted B+ tree. A member's bytes are stored
//! once, in its run, so ranges read memory in order and equal scores cost no extra cache miss.
//! A rank needs no comparison at all: the index names the run, and the spans are summed upwards.
//!
//! Every part is in copy-on-write pages, so a clone is a cheap snapshot.
//!
//! ```
//! use redkite_encodings::skiplist::Skiplist;
//!
//! let mut board = Skiplist::new(7);
//! board.insert(b"red", 30.0);
//! board.insert(b"green", 10.0);
//! let before = board.clone();
//! board.insert(b"green", 50.0);
//! assert_eq!(board.rank(b"green"), Some((1, 50.0)));
//! assert_eq!(before.rank(b"green"), Some((0, 10.0)));
//! ```

mod build;
mod index;
mod iter;
mod lanes;
mod node;
mod run;
mod slab;
#[cfg(test)]
mod tests;

use std::fmt;
use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

pub use build::DuplicateMember;
use foldhash::quality::FixedState;
use index::Index;
pub use iter::Iter;
use lanes::Lanes;
use node::{Link, Separator};
use redkite_pages::ShouldMove;
use run::Run;
use slab::Id;

/// A member and its score.
pub type Entry<'a> = (&'a [u8], f64);

/// Whether `left` sorts before `right`. Zero and negative zero are the same score.
#[inline]
pub fn precedes(left: Entry<'_>, right: Entry<'_>) -> bool {
    left.1 < right.1 || (left.1 == right.1 && left.0 < right.0)
}

/// A sorted set of fewer than 2^32 members, each shorter than 4 GiB. No score may be NaN.
#[derive(Clone)]
pub struct Skiplist {
    lanes: Lanes,
    index: Index,
    seed: u64,
}

/// Where an entry is.
#[derive(Clone, Copy)]
struct Place {
    run: Id,
    position: usize,
}

impl Skiplist {
    /// An empty set. Use a secret `seed` if others choose the members.
    pub fn new(seed: u64) -> Self {
        Self { lanes: Lanes::new(), index: Index::new(), seed }
    }

    /// The number of members.
    #[inline]
    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory that the set occupies.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.lanes.heap_bytes() + self.index.heap_bytes()
    }

    /// The score of `member`.
    pub fn score(&self, member: &[u8]) -> Option<f64> {
        self.find(member, hash(self.seed, member)).map(|(_, score)| score)
    }

    /// How many members precede `member`, and its score.
    pub fn rank(&self, member: &[u8]) -> Option<(usize, f64)> {
        let (place, score) = self.find(member, hash(self.seed, member))?;
        Some((self.lanes.rank_of(place.run) + place.position, score))
    }

    /// The number of leading entries that satisfy `is_before`.
    ///
    /// It must hold up to some point in the order and not after. It is also asked about bounds
    /// that lie between two entries.
    pub fn partition_point(&self, is_before: impl Fn(Entry<'_>) -> bool) -> usize {
        let run = self.lanes.search(&is_before);
        self.lanes.rank_of(run) + self.lanes.run(run).partition_point(is_before)
    }

    /// The entries with these ranks. Ranks past the end are left out.
    pub fn range(&self, ranks: Range<usize>) -> Iter<'_> {
        Iter::new(&self.lanes, ranks.start..ranks.end.min(self.len()))
    }

    /// Every entry, in order.
    pub fn iter(&self) -> Iter<'_> {
        self.range(0..self.len())
    }

    /// Adds `member` or changes its score, and returns the score that it had.
    pub fn insert(&mut self, member: &[u8], score: f64) -> Option<f64> {
        self.insert_if(member, score, |_| true)
    }

    /// As [`insert`](Self::insert), if `allow` agrees when shown the member's present score.
    pub fn insert_if(
        &mut self,
        member: &[u8],
        score: f64,
        allow: impl FnOnce(Option<f64>) -> bool,
    ) -> Option<f64> {
        // The index and the lanes are searched side by side, so that their cache misses overlap.
        let hash = hash(self.seed, member);
        self.index.prefetch(hash);
        let target = self.lanes.run_for((member, score));
        let (place, old) = self.find(member, hash).unzip();
        if allow(old) && old != Some(score) {
            self.relocate(place, target, (member, score), hash);
        }
        old
    }

    /// Gives `member` the score that `choose` makes of its present one, and returns the old score.
    /// Nothing changes if `choose` returns `None`.
    pub fn update(
        &mut self,
        member: &[u8],
        choose: impl FnOnce(Option<f64>) -> Option<f64>,
    ) -> Option<f64> {
        let hash = hash(self.seed, member);
        let (place, old) = self.find(member, hash).unzip();
        if let Some(score) = choose(old).filter(|&score| old != Some(score)) {
            self.relocate(place, self.lanes.run_for((member, score)), (member, score), hash);
        }
        old
    }

    /// Removes `member` and returns its score.
    pub fn remove(&mut self, member: &[u8]) -> Option<f64> {
        let hash = hash(self.seed, member);
        let (Place { run, position }, score) = self.find(member, hash)?;
        self.lanes.edit(run, |run| run.remove(position..position + 1));
        self.index.remove(hash, run);
        self.settle(run);
        Some(score)
    }

    /// Removes the entries with these ranks. Ranks past the end are left out.
    pub fn remove_range(&mut self, ranks: Range<usize>) {
        let mut left = ranks.end.min(self.len()).saturating_sub(ranks.start);
        if left == self.len() {
            *self = Self::new(self.seed);
            return;
        }
        while left > 0 {
            let Place { run, position } = self.lanes.seek(ranks.start);
            let positions = position..self.lanes.run(run).len().min(position + left);
            left -= positions.len();
            self.reindex(run, positions.clone(), |index, hash| index.remove(hash, run));
            self.lanes.edit(run, |run| run.remove(positions));
            self.settle(run);
        }
    }

    /// Visits about `count` entries and returns the cursor to go on from, or 0 at the end.
    ///
    /// A walk from cursor 0 meets exactly once each member that is present throughout, however the
    /// set changes between calls. Cursors are below 2^31.
    pub fn scan<'a>(&'a self, cursor: u64, count: usize, mut visit: impl FnMut(Entry<'a>)) -> u64 {
        // Half of a hash fits the `int` in which some clients keep a cursor.
        let Ok(from) = i32::try_from(cursor) else { return 0 };
        let from = (from as u32) << 1;
        let next = self.index.scan(from, count, |wanted, run| {
            let candidates = self.lanes.run(run).tagged(wanted).map(|(_, entry)| entry);
            candidates.filter(|entry| hash(self.seed, entry.0) == wanted).for_each(&mut visit);
        });
        (next >> 1).into()
    }

    /// Reallocates the pages that `should_move` the address of, among a hundred or so from
    /// `cursor` on, unless a clone shares them. Returns the next cursor, or `None` after the last.
    pub fn compact(&mut self, cursor: usize, should_move: ShouldMove<'_>) -> Option<usize> {
        let next = self.lanes.compact(cursor, should_move);
        self.index.compact(cursor, should_move).into_iter().chain(next).min()
    }

    /// Visits every entry, a run at a time in no set order, and releases each page once passed.
    ///
    /// Pages that no clone shares go first, so saving a snapshot holds little extra memory.
    pub fn drain(self, mut visit: impl FnMut(Entry<'_>)) {
        drop(self.index);
        for run in self.lanes.into_runs() {
            run.entries().for_each(&mut visit);
        }
    }

    #[inline]
    fn find(&self, member: &[u8], hash: u32) -> Option<(Place, f64)> {
        self.index.runs(hash).find_map(|run| {
            self.lanes.prefetch(run);
            let mut candidates = self.lanes.run(run).tagged(hash);
            let (position, (_, score)) = candidates.find(|(_, entry)| entry.0 == member)?;
            Some((Place { run, position }, score))
        })
    }

    /// Moves a member from its `old` place, if it has one, to the run `target`.
    fn relocate(&mut self, old: Option<Place>, target: Id, entry: Entry<'_>, hash: u32) {
        debug_assert!(!entry.1.is_nan());
        let Some(Place { run, position }) = old else {
            let run = self.place(target, entry, hash);
            return self.index.insert(hash, run);
        };
        self.lanes.edit(run, |run| run.remove(position..position + 1));
        let new = self.place(target, entry, hash);
        if new != run {
            self.index.repoint(hash, run, new);
            self.settle(run);
        }
    }

    /// Puts `entry` in `run` or in a part split from it, and returns which.
    fn place(&mut self, mut run: Id, entry: Entry<'_>, hash: u32) -> Id {
        while !self.lanes.run(run).has_room_for(entry.0) {
            self.split(run, entry);
            run = self.lanes.run_for(entry);
        }
        self.lanes.edit(run, |run| run.insert(entry, hash));
        run
    }

    /// Halves a full run. A lone long member stays put, and gets an empty neighbour for `incoming`.
    fn split(&mut self, id: Id, incoming: Entry<'_>) {
        let run = self.lanes.run(id);
        if run.len() == 1 {
            let (lone, kept) = (run.get(0), Link::new(id, 1));
            let goes_first = precedes(incoming, lone);
            let (low, high) = if goes_first { (incoming, lone) } else { (lone, incoming) };
            let separator = Separator::between(low, high);
            let empty = Link::new(self.lanes.add_run(Run::default()), 0);
            let (left, right) = if goes_first { (empty, kept) } else { (kept, empty) };
            return self.lanes.split(id, left, separator, right);
        }
        let half = run.len() / 2;
        let moved = half..run.len();
        let separator = Separator::between(run.get(half - 1), run.get(half));
        let (left, right) = (Run::join(&[(run, 0..half)]), Run::join(&[(run, moved.clone())]));
        let new = self.lanes.add_run(right);
        self.reindex(id, moved.clone(), |index, hash| index.repoint(hash, id, new));
        self.lanes.replace_run(id, left);
        self.lanes.split(id, Link::new(id, half), separator, Link::new(new, moved.len()));
    }

    /// Drops a run that has emptied, or merges a sparse one into a neighbour.
    fn settle(&mut self, id: Id) {
        let run = self.lanes.run(id);
        if run.len() == 0 {
            return self.lanes.unlink(id);
        }
        if !run.is_sparse() {
            return;
        }
        let [before, after] = self.lanes.neighbours(id);
        let fits = |&other: &Id| run.can_merge_with(self.lanes.run(other));
        let Some(into) = before.filter(fits).or(after.filter(fits)) else { return };
        let mut parts = [self.lanes.run(into), run].map(|run| (run, 0..run.len()));
        if Some(into) == after {
            parts.reverse();
        }
        let merged = Run::join(&parts);
        self.reindex(id, 0..run.len(), |index, hash| index.repoint(hash, id, into));
        self.lanes.merge(id, into, merged);
    }

    /// Applies `change` to the index for some members of a run, overlapping the cache misses.
    fn reindex(&mut self, run: Id, positions: Range<usize>, change: impl Fn(&mut Index, u32)) {
        let run = self.lanes.run(run);
        let mut hashes = [0; run::MAX_ENTRIES];
        for position in positions.clone() {
            hashes[position] = hash(self.seed, run.get(position).0);
            self.index.prefetch(hashes[position]);
        }
        for &hash in &hashes[positions] {
            change(&mut self.index, hash);
        }
    }
}

#[inline]
fn hash(seed: u64, member: &[u8]) -> u32 {
    let mut hasher = FixedState::with_seed(seed).build_hasher();
    hasher.write(member);
    hasher.finish() as u32
}

impl fmt::Debug for Skiplist {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.iter().map(|(member, score)| (String::from_utf8_lossy(member), score));
        formatter.debug_map().entries(entries).finish()
    }
}
