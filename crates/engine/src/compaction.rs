//! Gives back the memory that scattered survivors would pin.
//!
//! When the sizes of values drift, or most keys go, the allocator is left with slabs that hold a
//! block or two each. Once the process holds clearly more than it uses, a sweep moves such blocks
//! elsewhere, in slices. Sweeps go on while they find enough to move.

use redkite_keyspace::CompactionCursor;

use crate::Core;

const CHECK_INTERVAL_MS: i64 = 20;
/// About what an empty process holds beyond its allocations.
const IDLE_WASTE: usize = 16 << 20;
/// A slice's work, where a page visited and a block moved are one step each. Each write since the
/// last slice adds steps, so that the sweep keeps up with the holes that eviction leaves.
const STEPS: usize = 200;
const STEPS_PER_WRITE: usize = 8;
const MAX_STEPS: usize = 2000;

#[derive(Default)]
pub(crate) struct Compaction {
    sweep: Option<Sweep>,
    last_check: i64,
    /// The waste, beyond an empty process's, that the last sweep could do nothing about.
    settled_waste: usize,
}

#[derive(Default)]
struct Sweep {
    database: usize,
    cursor: CompactionCursor,
    pages: usize,
    moved: usize,
}

impl Compaction {
    pub fn is_running(&self) -> bool {
        self.sweep.is_some()
    }
}

impl Core {
    /// Does a slice, if one is called for. Returns whether there is more to do.
    pub(crate) fn compact(&mut self, writes: usize) -> bool {
        let Some(is_sparse) = self.process.is_sparse else { return false };
        let Some(mut sweep) = self.compaction.sweep.take().or_else(|| self.sweep_if_wasteful())
        else {
            return false;
        };
        let end = sweep.pages + sweep.moved + (STEPS + writes * STEPS_PER_WRITE).min(MAX_STEPS);
        while sweep.pages + sweep.moved < end {
            if sweep.database == self.store.keyspace.databases().len() {
                if sweep.moved < sweep.pages / 8 + 16 {
                    self.compaction.settled_waste = self.waste();
                }
                return false;
            }
            let should_move = |address| {
                let moves = is_sparse(address);
                sweep.moved += usize::from(moves);
                self.stats.blocks_moved += u64::from(moves);
                self.stats.blocks_left += u64::from(!moves);
                moves
            };
            let has_more =
                self.store.keyspace[sweep.database].compact(&mut sweep.cursor, should_move);
            sweep.database += usize::from(!has_more);
            sweep.pages += 1;
        }
        self.compaction.sweep = Some(sweep);
        true
    }

    fn sweep_if_wasteful(&mut self) -> Option<Sweep> {
        if self.status.loading
            || (0..CHECK_INTERVAL_MS).contains(&(self.time.millis - self.compaction.last_check))
        {
            return None;
        }
        let (waste, tolerated) = (self.waste(), (self.used_memory() / 64).max(4 << 20));
        self.compaction.last_check = self.time.millis;
        self.compaction.settled_waste = self.compaction.settled_waste.min(waste);
        (waste > self.compaction.settled_waste + tolerated).then(Sweep::default)
    }

    fn waste(&self) -> usize {
        let usage = self.process.usage();
        usage.resident.saturating_sub(usage.allocated + IDLE_WASTE)
    }
}
