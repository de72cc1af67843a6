//! Gives back the memory that scattered survivors would pin.
//!
//! When the sizes of values drift, or most keys go, the allocator is left with slabs that hold a
//! block or two each. Once the process holds clearly more than it uses, a sweep moves such blocks
//! elsewhere, in slices. Sweeps go on while they find enough to move.

use std::mem;

use crate::Core;
use crate::state::compaction::Sweep;

const CHECK_INTERVAL_MS: i64 = 20;
/// More than an empty process holds beyond its allocations.
const IDLE_WASTE: usize = 32 << 20;
/// A slice's work, in blocks looked at: this much each millisecond, and more for each write since
/// the last slice. That share rises with the waste, so that the sweep keeps up with the holes that
/// eviction leaves, and costs little while they are few.
const WORK: usize = 2000;
const MAX_WORK_PER_WRITE: usize = 400;
const MAX_WORK: usize = 20_000;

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
        let Some(mut sweep) = self.start_or_pace(sweep) else { return false };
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

    /// Now and then, starts a sweep if one is due, or adapts the pace of the one that is `running`.
    fn start_or_pace(&mut self, running: Option<Sweep>) -> Option<Sweep> {
        if self.status.loading
            || (0..CHECK_INTERVAL_MS).contains(&(self.time.millis - self.compaction.last_check))
        {
            return running;
        }
        // Writes fill holes by themselves, and would pay for the sweep.
        let is_idle = mem::take(&mut self.compaction.writes_since_check) == 0;
        let (waste, used) = (self.waste(), self.used_memory().max(32 << 20));
        let tolerated = used / if is_idle { 200 } else { 25 };
        self.compaction.last_check = self.time.millis;
        self.compaction.settled_waste = self.compaction.settled_waste.min(waste);
        let is_due = waste > self.compaction.settled_waste + tolerated;
        let sweep = running.or_else(|| is_due.then(Sweep::default))?;
        let work_per_write = (waste * 100 / used).saturating_pow(2).min(MAX_WORK_PER_WRITE);
        Some(Sweep { work_per_write, ..sweep })
    }

    /// The allocator may not know of all of it, so the resident size has a say too.
    fn waste(&self) -> usize {
        let usage = self.process.usage();
        usage.reclaimable.max(usage.resident.saturating_sub(usage.allocated + IDLE_WASTE))
    }
}
