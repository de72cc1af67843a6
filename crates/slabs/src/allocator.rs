//! The allocator's door: which blocks go to slabs, and the calls that look after them.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{iter, mem, ptr};

use redkite_pages::{SIZE_CLASSES, SLAB_BYTES, allocated, size_class};

use crate::block::FreeBlock;
use crate::cache::{self, CACHES, Cache, Shelf};
use crate::class::{Class, Size};
use crate::lock::Lock;
use crate::pool::Pool;

/// Every class is a multiple of this.
const ALIGNMENT: usize = 16;

/// The allocator. `Large` serves the blocks that slabs do not. Keep it in a `static`: it is half a
/// megabyte of zeroes, and never unmaps its address space.
pub struct Slabs<Large> {
    caches: [Lock<Cache>; CACHES],
    classes: [Lock<Class>; SIZE_CLASSES.len()],
    pool: Pool,
    large: Large,
    large_bytes: AtomicUsize,
}

#[inline]
fn size_of(layout: Layout) -> Option<Size> {
    size_class(layout.size()).filter(|_| layout.align() <= ALIGNMENT).map(Size)
}

fn sizes() -> impl Iterator<Item = Size> {
    (0..SIZE_CLASSES.len()).map(Size)
}

impl<Large> Slabs<Large> {
    /// An allocator that has mapped nothing yet.
    pub const fn new(large: Large) -> Self {
        Self {
            caches: [const { Lock::new([const { Shelf::new() }; _]) }; _],
            classes: [const { Lock::new(Class::new()) }; _],
            pool: Pool::new(),
            large,
            large_bytes: AtomicUsize::new(0),
        }
    }

    /// The bytes handed out, with their rounding. The free blocks in the caches of other threads
    /// count too, until [`release`](Self::release) finds them idle.
    pub fn allocated_bytes(&self) -> usize {
        let cache = self.caches[cache::own_index()].try_lock();
        let in_class = |size: Size| {
            let cached = cache.as_ref().map_or(0, |cache| cache[size.0].len());
            (self.classes[size.0].lock().used() - cached) * size.bytes()
        };
        sizes().map(in_class).sum::<usize>() + self.large_bytes()
    }

    /// The share of [`allocated_bytes`](Self::allocated_bytes) that is not in slabs.
    pub fn large_bytes(&self) -> usize {
        self.large_bytes.load(Relaxed)
    }

    /// The memory that moving every [sparse](Self::is_sparse) block would give back.
    pub fn reclaimable_bytes(&self) -> usize {
        sizes().map(|size| self.classes[size.0].lock().spare_slabs(size) * SLAB_BYTES).sum()
    }

    /// Whether moving the block at `address` would help to empty a slab, or `None` if the address
    /// is in no slab. Move it inside [`relocating`](Self::relocating).
    pub fn is_sparse(&self, address: *const u8) -> Option<bool> {
        let slab = self.pool.slab_at(address)?;
        Some(slab.class().is_some_and(|index| {
            let class = self.classes[index].lock();
            slab.class() == Some(index) && class.is_sparse(Size(index), slab)
        }))
    }

    /// Runs `work` with this thread's cache out of use. Otherwise each block that it moved would
    /// take the place that the one before had just left.
    pub fn relocating<R>(&self, work: impl FnOnce() -> R) -> R {
        let _cache = self.caches[cache::own_index()].try_lock();
        work()
    }

    /// Gives the system the memory that has been idle since the last call. Call it a few times a
    /// second, on a thread that nobody waits for.
    pub fn release(&self) {
        self.empty_shelves(|shelf| !mem::take(&mut shelf.is_busy));
        self.pool.release(false);
    }

    /// Gives the system every empty slab.
    pub fn release_all(&self) {
        self.empty_shelves(|_| true);
        self.pool.release(true);
    }

    fn empty_shelves(&self, mut should_empty: impl FnMut(&mut Shelf) -> bool) {
        for mut cache in self.caches.iter().filter_map(Lock::try_lock) {
            for (shelf, size) in cache.iter_mut().zip(sizes()) {
                if shelf.len() > 0 && should_empty(shelf) {
                    self.unshelve(shelf, size, usize::MAX);
                }
            }
        }
    }

    #[inline]
    fn take(&self, size: Size) -> Option<FreeBlock> {
        let mut cache = self.caches[cache::own_index()].try_lock();
        let mut shelf = cache.as_mut().map(|cache| &mut cache[size.0]);
        shelf.as_mut().and_then(|shelf| shelf.pop()).or_else(|| self.take_from_class(size, shelf))
    }

    /// Also puts the rest of a batch on the `shelf`.
    #[inline(never)]
    fn take_from_class(&self, size: Size, shelf: Option<&mut Shelf>) -> Option<FreeBlock> {
        let mut class = self.classes[size.0].lock();
        // SAFETY: the class is that of `size`.
        let mut blocks = iter::from_fn(|| unsafe { class.take(size, &self.pool) });
        if let Some(shelf) = shelf {
            blocks.by_ref().take(Shelf::batch(size) - 1).for_each(|block| shelf.push(block));
        }
        blocks.next()
    }

    /// # Safety
    /// `block` was taken with this `size`.
    #[inline]
    unsafe fn put(&self, size: Size, block: FreeBlock) {
        let Some(mut cache) = self.caches[cache::own_index()].try_lock() else {
            // SAFETY: the caller vouches for the class.
            return unsafe { self.put_in_class(size, iter::once(block)) };
        };
        let shelf = &mut cache[size.0];
        if shelf.is_full(size) {
            self.unshelve(shelf, size, Shelf::batch(size));
        }
        shelf.push(block);
    }

    /// Gives up to `count` blocks back from the `shelf` for `size`.
    fn unshelve(&self, shelf: &mut Shelf, size: Size, count: usize) {
        // SAFETY: a shelf holds only blocks of its own size.
        unsafe { self.put_in_class(size, iter::from_fn(|| shelf.pop()).take(count)) };
    }

    /// # Safety
    /// The `blocks` were taken with this `size`.
    #[inline(never)]
    unsafe fn put_in_class(&self, size: Size, blocks: impl Iterator<Item = FreeBlock>) {
        let mut class = self.classes[size.0].lock();
        // SAFETY: the class is that of `size`, and so the one that the blocks came from.
        blocks.for_each(|block| unsafe { class.put(size, block, &self.pool) });
    }

    #[inline]
    fn count_large(&self, block: *mut u8, layout: Layout) -> *mut u8 {
        if !block.is_null() {
            self.large_bytes.fetch_add(allocated(layout.size()), Relaxed);
        }
        block
    }
}

// SAFETY: a layout alone decides where its block comes from, so the block returns there. A block
// in a slab is at least as long as its layout, aligned to 16, and handed out once until it is freed.
unsafe impl<Large: GlobalAlloc> GlobalAlloc for Slabs<Large> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match size_of(layout) {
            Some(size) => self.take(size).map_or(ptr::null_mut(), |block| block.start()),
            // SAFETY: the caller's promises are passed on.
            None => self.count_large(unsafe { self.large.alloc(layout) }, layout),
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, and the zeroes go into the new block.
        unsafe {
            if size_of(layout).is_none() {
                return self.count_large(self.large.alloc_zeroed(layout), layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller gives up a live block of this allocator, with its layout.
        unsafe {
            if let Some(size) = size_of(layout) {
                return self.put(size, FreeBlock::new(block));
            }
            self.large_bytes.fetch_sub(allocated(layout.size()), Relaxed);
            self.large.dealloc(block, layout);
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller passes a live block, and a `size` that makes a valid layout with its
        // alignment. The copy fits both blocks, and the old one is freed only once the new exists.
        unsafe {
            if allocated(size) == allocated(layout.size()) {
                let is_large = size_of(layout).is_none();
                return if is_large { self.large.realloc(block, layout, size) } else { block };
            }
            // Moved by hand: another allocator may keep a block that shrinks, unseen by any count.
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
