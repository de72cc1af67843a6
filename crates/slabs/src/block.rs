//! Free blocks, and lists threaded through their first words.

#![allow(unsafe_code)]

use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

/// The sole right to a block in a slab that nobody is using.
pub(crate) struct FreeBlock(NonNull<u8>);

impl FreeBlock {
    /// # Safety
    /// `start` is that of a block in a slab, and nothing else will use the block.
    #[inline]
    pub unsafe fn new(start: *mut u8) -> Self {
        // SAFETY: no slab is at address zero.
        Self(unsafe { NonNull::new_unchecked(start) })
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.0.as_ptr()
    }
}

/// A stack of free blocks, each of which holds the address of the next.
pub(crate) struct FreeList(AtomicPtr<u8>);

impl FreeList {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline]
    pub fn push(&mut self, block: FreeBlock) {
        let top = self.0.get_mut();
        // SAFETY: the block is ours, and every class has the size and alignment for a pointer.
        unsafe { block.0.cast().write(*top) };
        *top = block.start();
    }

    #[inline]
    pub fn pop(&mut self) -> Option<FreeBlock> {
        let top = self.0.get_mut();
        let block = NonNull::new(*top)?;
        // SAFETY: `push` wrote this word, and the block has been ours since.
        *top = unsafe { block.cast().read() };
        Some(FreeBlock(block))
    }

    /// Edits a list that is reached through a shared reference, under a lock that is elsewhere.
    ///
    /// # Safety
    /// No other thread uses the list meanwhile.
    #[inline]
    pub unsafe fn edit<R>(&self, edit: impl FnOnce(&mut Self) -> R) -> R {
        let mut list = Self(AtomicPtr::new(self.0.load(Relaxed)));
        let result = edit(&mut list);
        self.0.store(list.0.into_inner(), Relaxed);
        result
    }
}
