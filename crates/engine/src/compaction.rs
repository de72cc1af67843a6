//! Gives back the memory that scattered survivors would pin.
//!
//! When the sizes of values drift, or most keys go, the allocator is left with slabs that hold a
//! block or two each. Once the process holds clearly more than it uses, a sweep moves such blocks
//! elsewhere, in slices. Sweeps go on while they find enough to move.

use std::mem;

use redkite_keyspace::{CompactionCursor, Keyspace};

use crate::Core;

const CHECK_INTERVAL_MS: i64 = 20;
/// More than an empty process holds beyond its allocations.
const IDLE_WASTE: usize = 32 << 20;
/// A slice's work, in blocks looked at: this much each millisecond, and more for each write since
/// the last slice. That share rises with the waste, so that the sweep keeps up with the holes that
/// eviction leaves, and costs little while they are few.
const WORK: usize = 2000;
const MAX_WORK_PER_WRITE: usize = 400;
const MAX_WORK: usize = 20_000;
const WORK_OF_A_MOVE: usize = 8;

#[derive(Default)]
pub(crate) struct Compaction {
    sweep: Option<Sweep>,
    last_check: i64,
    writes_since_check: usize,
    last_slice: i64,
    /// The waste that the last sweep could do nothing about.
    settled_waste: usize,
    /// Over all sweeps.
    pub total: Tally,
}

/// The blocks that were moved, and those that were left where they were.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub moved: usize,
    pub left: usize,
}

impl Tally {
    fn work(self) -> usize {
        self.moved * WORK_OF_A_MOVE + self.left
    }

    fn count(&mut self, moves: bool) {
        *if moves { &mut self.moved } else { &mut self.left } += 1;
    }
}

#[derive(Default)]
struct Sweep {
    database: usize,
    cursor: CompactionCursor,
    tally: Tally,
    work_per_write: usize,
}

impl Sweep {
    fn advance(
        &mut self,
        keyspace: &mut Keyspace,
        work: usize,
        is_sparse: fn(*const u8) -> bool,
        total: &mut Tally,
    ) {
        let (end, mut steps) = (self.tally.work() + work, 0);
        while self.tally.work() + steps < end && self.database < keyspace.databases().len() {
            let should_move = |address| {
                let moves = is_sparse(address);
                self.tally.count(moves);
                total.count(moves);
                moves
            };
            let has_more = !keyspace.databases()[self.database].is_empty()
                && keyspace[self.database].compact(&mut self.cursor, should_move);
            if !has_more {
                (self.database, self.cursor) = (self.database + 1, CompactionCursor::default());
            }
            steps += 1;
        }
    }
}

impl Compaction {
    pub fn is_running(&self) -> bool {
        self.sweep.is_some()
    }
}

impl Core {
    /// Does a slice, if one is called for. Returns whether there is more to do.
    pub(crate) fn compact(&mut self, writes: usize) -> bool {
        let sweep = self.compaction.sweep.take();
        self.compaction.writes_since_check += writes;
        // What a snapshot shares cannot move, and the pages that it gives up leave ever more holes.
        let is_of_use = self.config.activedefrag && !self.store.keyspace.is_shared();
        let Some(is_sparse) = self.process.is_sparse.filter(|_| is_of_use) else {
            return false;
        };
        let Some(mut sweep) = sweep.or_else(|| self.sweep_if_wasteful()) else { return false };
        let now = self.time.millis;
        let paced =
            if mem::replace(&mut self.compaction.last_slice, now) == now { 0 } else { WORK };
        let work = writes.saturating_mul(sweep.work_per_write).saturating_add(paced).min(MAX_WORK);
        let (keyspace, total) = (&mut self.store.keyspace, &mut self.compaction.total);
        let relocate = self.process.relocate.unwrap_or(|slice| slice());
        relocate(&mut || sweep.advance(keyspace, work, is_sparse, total));

        if sweep.database < self.store.keyspace.databases().len() {
            self.compaction.sweep = Some(sweep);
        } else if sweep.tally.moved < sweep.tally.left / 256 + 16 {
            self.compaction.settled_waste = self.waste();
        }
        self.compaction.sweep.is_some()
    }

    fn sweep_if_wasteful(&mut self) -> Option<Sweep> {
        if self.status.loading
            || (0..CHECK_INTERVAL_MS).contains(&(self.time.millis - self.compaction.last_check))
        {
            return None;
        }
        // Writes fill holes by themselves, and would pay for the sweep.
        let is_idle = mem::take(&mut self.compaction.writes_since_check) == 0;
        let (waste, used) = (self.waste(), self.used_memory().max(32 << 20));
        let tolerated = used / if is_idle { 200 } else { 25 };
        self.compaction.last_check = self.time.millis;
        self.compaction.settled_waste = self.compaction.settled_waste.min(waste);
        (waste > self.compaction.settled_waste + tolerated).then(|| Sweep {
            work_per_write: (waste * 100 / used).saturating_pow(2).min(MAX_WORK_PER_WRITE),
            ..Sweep::default()
        })
    }

    /// The allocator may not know of all of it, so the resident size has a say too.
    fn waste(&self) -> usize {
        let usage = self.process.usage();
        usage.reclaimable.max(usage.resident.saturating_sub(usage.allocated + IDLE_WASTE))
    }
}
