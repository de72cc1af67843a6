//! The record of a slab, and lists of them.
//!
//! ```text
//! chunk:  records: 1,024 x Slab | slab 1 | slab 2 | ... | slab 1,023
//! ```
//! A slab has one holder at a time: its class, the pool, or a thread that moves it between them.
//! Only the holder changes the record, so its atomics need no ordering of their own.

#![allow(unsafe_code)]

use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU16, AtomicU32};

use redkite_pages::SLAB_BYTES;

use crate::block::{FreeBlock, FreeList};
use crate::chunks::CHUNK_BYTES;

pub(crate) const SLABS_PER_CHUNK: usize = CHUNK_BYTES / SLAB_BYTES;
const _: () = assert!(SLABS_PER_CHUNK * size_of::<Slab>() <= SLAB_BYTES);

/// All zeroes is the record of a slab that is in no class and no list.
pub(crate) struct Slab {
    freed: FreeList,
    previous: Link,
    next: Link,
    /// The offset from which no block has been handed out, so that its pages are not touched.
    untouched: AtomicU32,
    used: AtomicU16,
    /// One more than the index of its class. It changes only under that class's lock.
    class: AtomicU8,
}

impl Slab {
    /// The record of the slab that `address` lies in.
    ///
    /// # Safety
    /// `address` is in a chunk.
    #[inline]
    pub unsafe fn at(address: *const u8) -> &'static Self {
        let offset = address.addr() % CHUNK_BYTES;
        let records = ptr::with_exposed_provenance::<Self>(address.addr() - offset);
        // SAFETY: a chunk starts with a record for each slab, and is never unmapped.
        unsafe { &*records.add(offset / SLAB_BYTES) }
    }

    #[inline]
    pub fn of(block: &FreeBlock) -> &'static Self {
        // SAFETY: every block is in a chunk.
        unsafe { Self::at(block.start()) }
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        let record = ptr::from_ref(self).addr();
        let offset = record % CHUNK_BYTES;
        ptr::with_exposed_provenance_mut(record - offset + offset / size_of::<Self>() * SLAB_BYTES)
    }

    #[inline]
    pub fn used(&self) -> usize {
        self.used.load(Relaxed).into()
    }

    pub fn class(&self) -> Option<usize> {
        usize::from(self.class.load(Relaxed)).checked_sub(1)
    }

    pub fn set_class(&self, class: Option<usize>) {
        self.class.store(class.map_or(0, |class| class as u8 + 1), Relaxed);
    }

    /// Forgets how the slab was cut, once all of its blocks are back.
    ///
    /// # Safety
    /// The caller holds the slab.
    pub unsafe fn clear(&self) {
        // SAFETY: only the holder uses the list.
        unsafe { self.freed.edit(|freed| *freed = FreeList::new()) };
        self.untouched.store(0, Relaxed);
    }

    /// # Safety
    /// The caller holds the slab, whose blocks are `size` long and not all in use.
    #[inline]
    pub unsafe fn take(&self, size: usize) -> FreeBlock {
        self.used.store(self.used.load(Relaxed) + 1, Relaxed);
        // SAFETY: only the holder uses the list. If that is empty, every block before `untouched`
        // is in use, and so the one there is free and within the slab.
        unsafe {
            self.freed.edit(FreeList::pop).unwrap_or_else(|| {
                let offset = self.untouched.load(Relaxed);
                self.untouched.store(offset + size as u32, Relaxed);
                FreeBlock::new(self.start().add(offset as usize))
            })
        }
    }

    /// # Safety
    /// The caller holds the slab, and `block` was taken from it.
    #[inline]
    pub unsafe fn put(&self, block: FreeBlock) {
        self.used.store(self.used.load(Relaxed) - 1, Relaxed);
        // SAFETY: only the holder uses the list.
        unsafe { self.freed.edit(|freed| freed.push(block)) };
    }
}

struct Link(AtomicPtr<Slab>);

impl Link {
    #[inline]
    fn get(&self) -> Option<&'static Slab> {
        // SAFETY: `set` stores only references that last for ever.
        NonNull::new(self.0.load(Relaxed)).map(|slab| unsafe { slab.as_ref() })
    }

    #[inline]
    fn set(&self, slab: Option<&'static Slab>) {
        self.0.store(slab.map_or(ptr::null_mut(), |slab| ptr::from_ref(slab).cast_mut()), Relaxed);
    }
}

/// A stack of slabs, from which any can be removed.
pub(crate) struct SlabList {
    top: Option<&'static Slab>,
    len: usize,
}

impl SlabList {
    pub const fn new() -> Self {
        Self { top: None, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Adds a slab that is in no list.
    #[inline]
    pub fn push(&mut self, slab: &'static Slab) {
        slab.previous.set(None);
        slab.next.set(self.top);
        self.top.inspect(|top| top.previous.set(Some(slab)));
        (self.top, self.len) = (Some(slab), self.len + 1);
    }

    /// Removes a slab that is in this list.
    #[inline]
    pub fn remove(&mut self, slab: &'static Slab) {
        let (previous, next) = (slab.previous.get(), slab.next.get());
        next.inspect(|next| next.previous.set(previous));
        match previous {
            Some(previous) => previous.next.set(next),
            None => self.top = next,
        }
        self.len -= 1;
    }

    #[inline]
    pub fn pop(&mut self) -> Option<&'static Slab> {
        self.top.inspect(|top| self.remove(top))
    }
}
