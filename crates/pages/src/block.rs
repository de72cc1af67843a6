//! A page in one allocation behind one pointer, which the standard library cannot express.
//!
//! ```text
//! references | byte count | word count | header: H | bytes | padding to 4 | words: AtomicU32
//! ```
//! Invariant: the counts never change, every byte and word is initialised, and the header and
//! bytes are written only through the sole reference.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering, fence};
use std::{fmt, slice};

use crate::{Page, ShouldMove, allocated, prefetch};

/// Above 2 KB, `memcpy` may use a string instruction that is five times slower on some processors
/// when its target is uncached and not aligned like its source.
const COPY_STEP: usize = 1024;

#[repr(C)]
struct Prefix<H> {
    references: AtomicUsize,
    bytes: u32,
    words: u32,
    header: H,
}

/// A shared, copy-on-write header and byte array, with optional atomic words beside them.
///
/// The words hold what may change without a copy, such as access times.
pub struct Block<H = ()> {
    prefix: NonNull<Prefix<H>>,
    owns: PhantomData<H>,
}

// SAFETY: as for `Arc`, a clone on another thread may read or drop the header.
unsafe impl<H: Send + Sync> Send for Block<H> {}
// SAFETY: as above, since a shared reference can be cloned.
unsafe impl<H: Send + Sync> Sync for Block<H> {}

impl Block {
    /// A block that holds a copy of `bytes`.
    ///
    /// # Panics
    /// If there are 4 GiB or more.
    pub fn copy_of(bytes: &[u8]) -> Self {
        Self::with_bytes((), bytes, bytes.len(), 0)
    }
}

impl<H> Block<H> {
    /// The bytes that a block takes before its byte array.
    pub const OVERHEAD: usize = size_of::<Prefix<H>>();

    /// A block of `len` bytes, which are `start` and then zeroes, and of `words` zero words.
    ///
    /// # Panics
    /// If `start` is longer than `len`, or a count does not fit 32 bits.
    pub fn with_bytes(header: H, start: &[u8], len: usize, words: usize) -> Self {
        assert!(start.len() <= len);
        let count = |n: usize| u32::try_from(n).expect("a block is smaller than 4 GiB");
        let references = AtomicUsize::new(1);
        let value = Prefix { references, bytes: count(len), words: count(words), header };
        let layout = Self::layout(len, words);
        // SAFETY: the layout is never empty, since it starts with the prefix.
        let base = NonNull::new(unsafe { alloc::alloc(layout) })
            .unwrap_or_else(|| alloc::handle_alloc_error(layout));
        let filled = Self::OVERHEAD + start.len();
        // SAFETY: the writes cover the fresh allocation exactly, and it is aligned for the prefix.
        unsafe {
            base.cast().write(value);
            for (part, at) in start.chunks(COPY_STEP).zip((Self::OVERHEAD..).step_by(COPY_STEP)) {
                base.add(at).as_ptr().copy_from_nonoverlapping(part.as_ptr(), part.len());
            }
            base.add(filled).write_bytes(0, layout.size() - filled);
        }
        Self { prefix: base.cast(), owns: PhantomData }
    }

    /// The header.
    #[inline]
    pub fn header(&self) -> &H {
        &self.prefix().header
    }

    /// The byte array.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: that many initialised bytes follow the prefix, and `&self` rules out a writer.
        unsafe { slice::from_raw_parts(self.at(Self::OVERHEAD), self.prefix().bytes as usize) }
    }

    /// The words, which every clone of this block shares.
    #[inline]
    pub fn words(&self) -> &[AtomicU32] {
        let Prefix { bytes, words, .. } = *self.prefix();
        let start = self.at(Self::words_offset(bytes as usize));
        // SAFETY: that many initialised, aligned words end the allocation, apart from the bytes.
        unsafe { slice::from_raw_parts(start.cast(), words as usize) }
    }

    /// The header and bytes for writing, copied first if another reference shares them.
    #[inline]
    pub fn make_mut(&mut self) -> (&mut H, &mut [u8])
    where
        H: Clone,
    {
        if !self.is_unique() {
            self.unshare();
        }
        let len = self.prefix().bytes as usize;
        // SAFETY: this is the only reference, it is borrowed mutably, and the parts are disjoint.
        unsafe {
            let bytes = slice::from_raw_parts_mut(self.at(Self::OVERHEAD), len);
            (&mut (*self.prefix.as_ptr()).header, bytes)
        }
    }

    /// The memory that the block occupies, apart from what its header owns.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        let Prefix { bytes, words, .. } = *self.prefix();
        allocated(Self::words_offset(bytes as usize) + words as usize * 4)
    }

    /// Where the allocation starts, found without reading it.
    pub fn address(&self) -> *const u8 {
        self.at(0)
    }

    /// Reallocates the block if `should_move` its address. A shared one is left, since a copy
    /// would only add to the memory.
    pub fn relocate(&mut self, should_move: ShouldMove<'_>)
    where
        H: Clone,
    {
        if should_move(self.address()) && self.is_unique() {
            self.unshare();
        }
    }

    /// Starts loading the header into the cache, without waiting for any of it.
    #[inline]
    pub fn prefetch_header(&self) {
        for offset in (0..Self::OVERHEAD).step_by(64) {
            prefetch(self.at(offset));
        }
    }

    #[cold]
    fn unshare(&mut self)
    where
        H: Clone,
    {
        let (bytes, words) = (self.bytes(), self.words());
        let copy = Self::with_bytes(self.header().clone(), bytes, bytes.len(), words.len());
        for (to, from) in copy.words().iter().zip(words) {
            to.store(from.load(Ordering::Relaxed), Ordering::Relaxed);
        }
        *self = copy;
    }

    #[inline]
    fn prefix(&self) -> &Prefix<H> {
        // SAFETY: the allocation lives as long as any reference to it.
        unsafe { self.prefix.as_ref() }
    }

    #[inline]
    fn at(&self, offset: usize) -> *mut u8 {
        self.prefix.as_ptr().cast::<u8>().wrapping_add(offset)
    }

    const fn words_offset(bytes: usize) -> usize {
        (Self::OVERHEAD + bytes + 3) & !3
    }

    fn layout(bytes: usize, words: usize) -> Layout {
        Layout::from_size_align(Self::words_offset(bytes) + words * 4, align_of::<Prefix<H>>())
            .expect("a block fits the address space")
    }
}

impl<H> Page for Block<H> {
    #[inline]
    fn is_unique(&self) -> bool {
        // Acquire orders our writes after the reads of whoever dropped the last other reference.
        self.prefix().references.load(Ordering::Acquire) == 1
    }
}

impl<H> Clone for Block<H> {
    #[inline]
    fn clone(&self) -> Self {
        if self.prefix().references.fetch_add(1, Ordering::Relaxed) > isize::MAX as usize {
            std::process::abort();
        }
        Self { prefix: self.prefix, owns: PhantomData }
    }
}

impl<H> Drop for Block<H> {
    #[inline]
    fn drop(&mut self) {
        if !self.is_unique() && self.prefix().references.fetch_sub(1, Ordering::Release) != 1 {
            return;
        }
        fence(Ordering::Acquire);
        let layout = Self::layout(self.prefix().bytes as usize, self.prefix().words as usize);
        // SAFETY: this was the last reference, and the layout is the one it was allocated with.
        unsafe {
            self.prefix.drop_in_place();
            alloc::dealloc(self.at(0), layout);
        }
    }
}

impl<H> AsRef<[u8]> for Block<H> {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

impl<H> fmt::Debug for Block<H> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Block({} bytes)", self.bytes().len())
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::*;

    #[test]
    fn a_copy_is_whole_at_any_length() {
        let bytes: Vec<u8> = (0..3 * COPY_STEP).map(|at| (at % 251) as u8).collect();
        for len in 0..=bytes.len() {
            assert_eq!(Block::copy_of(&bytes[..len]).bytes(), &bytes[..len]);
        }
    }

    #[test]
    fn clones_behave_like_separate_vectors() {
        let mut rng = SmallRng::seed_from_u64(1);
        let header = std::sync::Arc::new(());
        for len in 1..40 {
            let block = Block::with_bytes(header.clone(), &[9], len, len % 3);
            block.words().iter().for_each(|word| word.store(u32::MAX, Ordering::Relaxed));
            let mut model = vec![0; len];
            model[0] = 9;
            let mut copies = vec![(block, model)];
            for _ in 0..60 {
                let which = rng.random_range(0..copies.len());
                if rng.random() {
                    copies.push(copies[which].clone());
                } else {
                    let (at, byte) = (rng.random_range(0..len), rng.random());
                    copies[which].0.make_mut().1[at] = byte;
                    copies[which].1[at] = byte;
                }
            }
            for (block, model) in &copies {
                assert_eq!(block.bytes(), model);
                let words: Vec<_> =
                    block.words().iter().map(|w| w.load(Ordering::Relaxed)).collect();
                assert_eq!(words, vec![u32::MAX; len % 3]);
            }
        }
        assert_eq!(std::sync::Arc::strong_count(&header), 1, "every header was dropped once");
    }
}
