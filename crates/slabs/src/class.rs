//! The slabs of one size class.
//!
//! Blocks come from one slab until it is full, and then from the fullest that has room. So the
//! emptiest slabs only lose blocks, until they can go back to the pool.
//!
//! Invariant: a slab of the class is `current`, or full and in no list, or in the bin for its
//! count. None is empty.

#![allow(unsafe_code)]

use std::ptr;

use redkite_pages::{SIZE_CLASSES, SLAB_BYTES};

use crate::block::FreeBlock;
use crate::pool::Pool;
use crate::slab::{Slab, SlabList};

const BINS: usize = 16;

pub(crate) struct Class {
    current: Option<&'static Slab>,
    bins: [SlabList; BINS],
    slabs: usize,
    /// The blocks that are out of their slabs, also those in caches.
    used: usize,
}

/// Which class, by its index. It is not kept in the class, so that a new allocator is all zeroes.
#[derive(Clone, Copy)]
pub(crate) struct Size(pub usize);

impl Size {
    #[inline]
    pub fn bytes(self) -> usize {
        SIZE_CLASSES[self.0].into()
    }

    #[inline]
    fn per_slab(self) -> usize {
        (SLAB_BYTES as u32 / self.bytes() as u32) as usize
    }

    /// The bin of a slab with `used` blocks in use, unless that is full.
    #[inline]
    fn bin(self, used: usize) -> Option<usize> {
        let bytes = used * self.bytes();
        (bytes + self.bytes() <= SLAB_BYTES).then_some(bytes / (SLAB_BYTES / BINS))
    }
}

impl Class {
    pub const fn new() -> Self {
        Self { current: None, bins: [const { SlabList::new() }; BINS], slabs: 0, used: 0 }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    /// # Safety
    /// `size` is this class's.
    #[inline]
    pub unsafe fn take(&mut self, size: Size, pool: &Pool) -> Option<FreeBlock> {
        let slab = self.current.or_else(|| self.next_slab(size, pool))?;
        // SAFETY: the class holds the slab, and a full one is never current.
        let block = unsafe { slab.take(size.bytes()) };
        self.current = size.bin(slab.used()).map(|_| slab);
        self.used += 1;
        Some(block)
    }

    /// # Safety
    /// `size` is this class's, and `block` was taken from it.
    #[inline]
    pub unsafe fn put(&mut self, size: Size, block: FreeBlock, pool: &Pool) {
        let slab = Slab::of(&block);
        let (is_current, used) = (self.is_current(slab), slab.used() - 1);
        let (old_bin, new_bin) = (size.bin(used + 1), size.bin(used).filter(|_| used > 0));
        if !is_current && old_bin != new_bin {
            old_bin.inspect(|&bin| self.bins[bin].remove(slab));
            new_bin.inspect(|&bin| self.bins[bin].push(slab));
        }
        self.used -= 1;
        // SAFETY: the class holds the slab of every block taken from it.
        unsafe { slab.put(block) };
        if used == 0 {
            self.current = self.current.filter(|_| !is_current);
            self.slabs -= 1;
            slab.set_class(None);
            // SAFETY: as above, and the slab is now empty and in no list.
            unsafe { pool.put(slab) };
        }
    }

    /// Whether `slab`, of this class, is among the emptiest few whose blocks the others could take.
    pub fn is_sparse(&self, size: Size, slab: &Slab) -> bool {
        let Some(bin) = size.bin(slab.used()).filter(|_| !self.is_current(slab)) else {
            return false;
        };
        self.bins[..bin].iter().map(SlabList::len).sum::<usize>() < self.spare_slabs(size)
    }

    /// How many fewer slabs could hold the blocks in use.
    pub fn spare_slabs(&self, size: Size) -> usize {
        self.slabs - self.used.div_ceil(size.per_slab())
    }

    #[inline]
    fn is_current(&self, slab: &Slab) -> bool {
        self.current.is_some_and(|current| ptr::eq(current, slab))
    }

    fn next_slab(&mut self, size: Size, pool: &Pool) -> Option<&'static Slab> {
        self.bins.iter_mut().rev().find_map(SlabList::pop).or_else(|| {
            let slab = pool.take()?;
            slab.set_class(Some(size.0));
            self.slabs += 1;
            Some(slab)
        })
    }
}
