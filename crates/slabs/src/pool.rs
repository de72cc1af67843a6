//! The empty slabs, and their way back to the system.

#![allow(unsafe_code)]

use redkite_pages::SLAB_BYTES;

use crate::chunks::{self, Chunks};
use crate::lock::Lock;
use crate::slab::{SLABS_PER_CHUNK, Slab, SlabList};

/// The slabs released at a time. The kernel holds up other threads' page faults for that long.
const RELEASE_BATCH: usize = 32;

pub(crate) struct Pool {
    chunks: Chunks,
    empty: Lock<Empty>,
}

struct Empty {
    /// Slabs that are still resident, and so are reused first.
    warm: SlabList,
    /// Slabs that were released, or never used.
    cold: SlabList,
    /// The fewest warm slabs that there have been since the last release.
    unneeded: usize,
}

impl Pool {
    pub const fn new() -> Self {
        let empty = Empty { warm: SlabList::new(), cold: SlabList::new(), unneeded: 0 };
        Self { chunks: Chunks::new(), empty: Lock::new(empty) }
    }

    /// The slab that `address` lies in, if it is one of this pool's.
    pub fn slab_at(&self, address: *const u8) -> Option<&'static Slab> {
        // SAFETY: the address is in a chunk.
        self.chunks.contains(address).then(|| unsafe { Slab::at(address) })
    }

    /// An empty slab, unless the system has no more memory.
    pub fn take(&self) -> Option<&'static Slab> {
        let empty = &mut *self.empty.lock();
        if let Some(slab) = empty.warm.pop() {
            empty.unneeded = empty.unneeded.min(empty.warm.len());
            return Some(slab);
        }
        if empty.cold.len() == 0 {
            let chunk = self.chunks.map()?.as_ptr();
            for number in (1..SLABS_PER_CHUNK).rev() {
                empty.cold.push(self.slab_at(chunk.wrapping_add(number * SLAB_BYTES))?);
            }
        }
        empty.cold.pop()
    }

    /// # Safety
    /// The caller holds the slab, and none of its blocks is in use.
    pub unsafe fn put(&self, slab: &'static Slab) {
        // SAFETY: the caller holds the slab.
        unsafe { slab.clear() };
        self.empty.lock().warm.push(slab);
    }

    /// Releases `all` the warm slabs, or as many as nothing has needed since the last call.
    pub fn release(&self, all: bool) {
        let mut left = {
            let empty = self.empty.lock();
            if all { empty.warm.len() } else { empty.unneeded }
        };
        while left > 0 {
            let mut batch = [None; RELEASE_BATCH];
            let batch = &mut batch[..left.min(RELEASE_BATCH)];
            left -= batch.len();
            let mut empty = self.empty.lock();
            batch.fill_with(|| empty.warm.pop());
            drop(empty);

            batch.sort_unstable_by_key(|slab| slab.map(Slab::start));
            let are_neighbours = |low: &Option<&Slab>, high: &Option<&Slab>| {
                low.map(|low| low.start().wrapping_add(SLAB_BYTES)) == high.map(Slab::start)
            };
            for run in batch.chunk_by(are_neighbours) {
                if let Some(first) = run[0] {
                    // SAFETY: the slabs are empty, and out of every list.
                    unsafe { chunks::discard(first.start(), run.len()) };
                }
            }
            let mut empty = self.empty.lock();
            batch.iter().rev().flatten().for_each(|slab| empty.cold.push(slab));
        }
        let mut empty = self.empty.lock();
        empty.unneeded = empty.warm.len();
    }
}
