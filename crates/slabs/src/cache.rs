//! A few free blocks of each class, so that most calls take no class's lock.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use redkite_pages::SIZE_CLASSES;

use crate::block::{FreeBlock, FreeList};
use crate::class::Size;

pub(crate) const CACHES: usize = 32;

/// What a shelf takes from its class or gives back at a time. It holds at most two such batches.
const BATCH_BYTES: usize = 8 << 10;
const MAX_BATCH: usize = 32;

pub(crate) type Cache = [Shelf; SIZE_CLASSES.len()];

pub(crate) struct Shelf {
    blocks: FreeList,
    len: u32,
    /// Whether a block has come or gone since this was last cleared.
    pub is_busy: bool,
}

impl Shelf {
    pub const fn new() -> Self {
        Self { blocks: FreeList::new(), len: 0, is_busy: false }
    }

    pub fn batch(size: Size) -> usize {
        (BATCH_BYTES / size.bytes()).clamp(1, MAX_BATCH)
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline]
    pub fn is_full(&self, size: Size) -> bool {
        self.len() >= 2 * MAX_BATCH || self.len() * size.bytes() >= 2 * BATCH_BYTES
    }

    #[inline]
    pub fn push(&mut self, block: FreeBlock) {
        self.blocks.push(block);
        (self.len, self.is_busy) = (self.len + 1, true);
    }

    #[inline]
    pub fn pop(&mut self) -> Option<FreeBlock> {
        let block = self.blocks.pop()?;
        (self.len, self.is_busy) = (self.len - 1, true);
        Some(block)
    }
}

/// The index of this thread's cache. Caches outlive threads, so nothing has to run as one ends.
/// The first thread has its cache to itself, and the others take the rest in turn.
#[inline]
pub(crate) fn own_index() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static INDEX: Cell<Option<u8>> = const { Cell::new(None) });

    let index = INDEX.get().unwrap_or_else(|| {
        let later = THREADS.fetch_add(1, Relaxed).checked_sub(1);
        let index = later.map_or(0, |later| 1 + later % (CACHES - 1)) as u8;
        INDEX.set(Some(index));
        index
    });
    usize::from(index) % CACHES
}
