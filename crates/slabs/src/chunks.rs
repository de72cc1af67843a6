//! Memory from the system. A chunk is aligned to its size, and is never unmapped.

#![allow(unsafe_code)]

use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use redkite_pages::SLAB_BYTES;
use rustix::mm::{self, Advice, MapFlags, ProtFlags};

pub(crate) const CHUNK_BYTES: usize = 64 << 20;

/// The kernel gives no higher address unless it is asked for one.
const ADDRESS_BITS: u32 = 48;
/// Chunks are asked for from here up. LuaJIT needs addresses of 47 bits, which the kernel's own
/// choice exceeds on aarch64, and some boards have only 39.
const FIRST_HINT: u64 = 1 << 36;
const HINT_SPREAD: usize = 2048;

/// The chunks that one allocator has mapped.
pub(crate) struct Chunks {
    /// A bit for each place where a chunk could be. Only the words in use become resident.
    is_mapped: [AtomicU64; ((1 << ADDRESS_BITS) / CHUNK_BYTES as u64 / 64) as usize],
    next_hint: AtomicUsize,
}

impl Chunks {
    pub const fn new() -> Self {
        Self { is_mapped: [const { AtomicU64::new(0) }; _], next_hint: AtomicUsize::new(0) }
    }

    pub fn contains(&self, address: *const u8) -> bool {
        let number = address.addr() / CHUNK_BYTES;
        let word = self.is_mapped.get(number / 64);
        word.is_some_and(|word| word.load(Acquire) >> (number % 64) & 1 == 1)
    }

    /// A new chunk, all zeroes.
    pub fn map(&self) -> Option<NonNull<u8>> {
        let hint = match self.next_hint.load(Relaxed) {
            // Our own address is random, and lends that to the chunks.
            0 => {
                FIRST_HINT as usize + ptr::from_ref(self).addr() / 4096 % HINT_SPREAD * CHUNK_BYTES
            }
            next => next,
        };
        let (hint, access) =
            (ptr::without_provenance_mut(hint), ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: without `FIXED`, a new mapping replaces nothing.
        let mapped =
            unsafe { mm::mmap_anonymous(hint, 2 * CHUNK_BYTES, access, MapFlags::PRIVATE) };
        let mapped = mapped.ok()?.cast::<u8>();
        let before = mapped.addr().next_multiple_of(CHUNK_BYTES) - mapped.addr();
        // SAFETY: the chunk and both margins lie in the new mapping, which nothing else knows of.
        // A failure only leaves a margin mapped, or the pages small.
        let chunk = unsafe {
            let chunk = mapped.add(before);
            _ = mm::munmap(mapped.cast(), before);
            _ = mm::munmap(chunk.add(CHUNK_BYTES).cast(), CHUNK_BYTES - before);
            // A huge page would be much of a small process's memory, so the first chunk has none.
            #[cfg(target_os = "linux")]
            let _ = match self.next_hint.load(Relaxed) {
                0 => mm::madvise(chunk.cast(), CHUNK_BYTES, Advice::LinuxNoHugepage),
                _ => mm::madvise(chunk.cast(), CHUNK_BYTES, Advice::LinuxHugepage),
            };
            chunk
        };
        let number = chunk.expose_provenance() / CHUNK_BYTES;
        self.is_mapped.get(number / 64)?.fetch_or(1 << (number % 64), Release);
        self.next_hint.store(chunk.addr().wrapping_add(CHUNK_BYTES), Relaxed);
        NonNull::new(chunk)
    }
}

/// Lets the system take back the pages of `count` neighbouring slabs.
///
/// # Safety
/// The slabs are in a chunk, and nothing uses them.
pub(crate) unsafe fn discard(first: *mut u8, count: usize) {
    #[cfg(target_os = "linux")]
    let advice = Advice::LinuxDontNeed;
    #[cfg(not(target_os = "linux"))]
    let advice = Advice::DontNeed;
    // A larger page would take a neighbour with it.
    if rustix::param::page_size() <= SLAB_BYTES {
        // SAFETY: the caller vouches for the range. A failure only leaves it resident.
        _ = unsafe { mm::madvise(first.cast(), count * SLAB_BYTES, advice) };
    }
}
