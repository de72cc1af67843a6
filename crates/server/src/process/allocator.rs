//! The process's allocator: slabs for small blocks, mimalloc for large ones, and a thread that
//! gives freed memory back.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::{c_long, c_void};
use std::time::Duration;
use std::{io, thread};

use libmimalloc_sys as mi;
use redkite_slabs::Slabs;

const RELEASE_PERIOD: Duration = Duration::from_millis(100);
const GAP_PERIOD_MS: u64 = 250;
/// A smaller fall in use is left to mimalloc's own delay, as the memory is likely to be reused.
const WORTH_RELEASING: usize = 32 << 20;
const STEADY_RUNS: u32 = 4;
const FEW_LARGE_BYTES: usize = 64 << 20;

/// `mi_option_purge_delay`, which the bindings do not name.
const PURGE_DELAY_OPTION: mi::mi_option_t = 15;
/// At mimalloc's own 10 ms, the buffer of each large SET is faulted in anew, which doubles its cost.
const PURGE_DELAY_MS: c_long = 500;

#[global_allocator]
static ALLOCATOR: Slabs<Mimalloc> = Slabs::new(Mimalloc);

struct Mimalloc;

// SAFETY: every block comes from mimalloc with the layout's size and alignment, and returns to it.
unsafe impl GlobalAlloc for Mimalloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: any size is allowed, and a layout's alignment is a power of two.
        unsafe { mi::mi_malloc_aligned(layout.size(), layout.align()) }.cast()
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        unsafe { mi::mi_zalloc_aligned(layout.size(), layout.align()) }.cast()
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe { mi::mi_free(block.cast()) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller passes a live block of this allocator, and its alignment.
        unsafe { mi::mi_realloc_aligned(block.cast(), size, layout.align()) }.cast()
    }
}

unsafe extern "C" {
    fn mi_unsafe_heap_page_is_under_utilized(
        heap: *mut c_void,
        block: *const c_void,
        percent: usize,
    ) -> bool;
}

/// The bytes that the allocator has handed out, with its rounding.
pub fn allocated_bytes() -> usize {
    ALLOCATOR.allocated_bytes()
}

/// The bytes of the slabs that compaction could empty.
pub fn reclaimable_bytes() -> usize {
    ALLOCATOR.reclaimable_bytes()
}

/// Whether moving the block at `address` would help to empty a slab, or a page of mimalloc's.
pub fn is_sparse(address: *const u8) -> bool {
    // SAFETY: the first call takes any address, and vouches that the second may read the page's
    // counts. Those are only a hint, so it does not matter if another thread is changing them.
    ALLOCATOR.is_sparse(address).unwrap_or_else(|| unsafe {
        mi::mi_is_in_heap_region(address.cast())
            && mi_unsafe_heap_page_is_under_utilized(std::ptr::null_mut(), address.cast(), 75)
    })
}

/// Runs `work`, which moves the blocks that are [sparse](is_sparse).
pub fn relocate(work: &mut dyn FnMut()) {
    ALLOCATOR.relocating(work);
}

/// Gives free memory to the system: all of it `at_once`, or else what has been free for a while.
pub fn release_free_memory(at_once: bool) {
    if at_once {
        ALLOCATOR.release_all()
    } else {
        ALLOCATOR.release()
    }
    collect_large_blocks(at_once);
}

fn collect_large_blocks(at_once: bool) {
    // SAFETY: both calls are allowed on any thread at any time.
    unsafe {
        mi::mi_thread_init();
        mi::mi_collect(at_once);
    }
}

/// Releases memory from a thread of its own, so that no client waits for the kernel to take it.
pub fn start_releasing_memory() -> io::Result<()> {
    // SAFETY: an option is a word that mimalloc reads afresh whenever it needs it.
    unsafe { mi::mi_option_set_default(PURGE_DELAY_OPTION, PURGE_DELAY_MS) };
    #[cfg(target_env = "gnu")]
    glibc::map_large_blocks();
    let release = || {
        let mut peak = 0;
        loop {
            thread::sleep(RELEASE_PERIOD);
            release_free_memory(false);
            let in_use = ALLOCATOR.large_bytes();
            let has_fallen = in_use + WORTH_RELEASING < peak;
            if has_fallen {
                collect_large_blocks(true);
            }
            peak = if has_fallen { in_use } else { peak.max(in_use) };
        }
    };
    thread::Builder::new().name("release".into()).spawn(release).map(drop)
}

/// The allocator of the C libraries.
#[cfg(target_env = "gnu")]
mod glibc {
    use std::ffi::c_int;

    const M_MMAP_THRESHOLD: c_int = -3;

    unsafe extern "C" {
        safe fn mallopt(option: c_int, value: c_int) -> c_int;
    }

    /// Left to itself glibc raises this threshold, and then keeps the megabytes that zstd takes to
    /// train a dictionary.
    pub fn map_large_blocks() {
        mallopt(M_MMAP_THRESHOLD, 128 << 10);
    }
}

/// Releases what only the owner thread can: the gaps between the large blocks that it still holds.
#[derive(Default)]
pub struct GapRelease {
    last_run: i64,
    last_taken_back: i64,
    peak: usize,
    last_in_use: usize,
    /// How many runs in a row have found the same amount in use.
    steady_runs: u32,
}

impl GapRelease {
    /// Call this often, with the time in milliseconds. Returns how soon to call it again.
    ///
    /// Large blocks that another thread frees wait for this one to take them back. While that thread
    /// `is_freeing`, they are taken a millisecond's worth at a time, and not in one long stall.
    #[inline]
    pub fn tick(&mut self, now: i64, is_freeing: bool) -> Duration {
        let is_taking_back = is_freeing && self.peak > WORTH_RELEASING;
        if now.abs_diff(self.last_run) >= GAP_PERIOD_MS {
            self.last_run = now;
            self.run();
        } else if is_taking_back && std::mem::replace(&mut self.last_taken_back, now) != now {
            collect_large_blocks(false);
        }
        if is_taking_back { Duration::from_millis(1) } else { Duration::MAX }
    }

    /// Closing gaps visits every page, so it waits until a large fall has ended. By then the other
    /// thread has released the whole segments, which are most of the work.
    #[cold]
    fn run(&mut self) {
        let in_use = ALLOCATOR.large_bytes();
        let has_fallen_from = |level| in_use + WORTH_RELEASING.max(in_use / 8) < level;
        self.steady_runs =
            if in_use == self.last_in_use { self.steady_runs.saturating_add(1) } else { 0 };
        // What a burst leaves behind matters beside few large blocks, and those are quick to visit.
        let has_settled = self.steady_runs == STEADY_RUNS && in_use < FEW_LARGE_BYTES;
        let is_due =
            has_settled || has_fallen_from(self.peak) && !has_fallen_from(self.last_in_use);
        collect_large_blocks(false);
        if is_due {
            collect_large_blocks(true);
        }
        self.peak = if is_due { in_use } else { self.peak.max(in_use) };
        self.last_in_use = in_use;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn survivors_are_sparse_and_other_memory_is_not() {
        let mut blocks: Vec<_> = (0..10_000).map(|_| vec![1_u8; 700]).collect();
        let sparse = |blocks: &[Vec<u8>]| blocks.iter().filter(|it| is_sparse(it.as_ptr())).count();
        assert!(sparse(&blocks) < 500);
        blocks = blocks.into_iter().step_by(10).collect();
        assert!(sparse(&blocks) > 800);
        assert!(!is_sparse(b"static".as_ptr()));
    }

    #[test]
    fn the_option_numbers_around_the_purge_delay_are_as_assumed() {
        let neighbours = [mi::mi_option_eager_commit_delay, mi::mi_option_use_numa_nodes];
        assert_eq!(neighbours, [PURGE_DELAY_OPTION - 1, PURGE_DELAY_OPTION + 1]);
    }

    #[test]
    fn blocks_are_aligned_and_keep_their_bytes_as_they_resize() {
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(align(64))]
        struct Wide(u8);

        let mut wide = Vec::new();
        for index in 0..=255 {
            wide.push(Wide(index));
            wide.shrink_to_fit();
            assert!(wide.as_ptr().is_aligned());
        }
        wide.truncate(200);
        wide.shrink_to_fit();
        assert!(wide.into_iter().eq((0..200).map(Wide)));
        assert!(vec![0_u8; 100_000].iter().all(|byte| *byte == 0));
    }

    #[test]
    fn the_count_follows_a_block_across_threads() {
        const SIZE: usize = 256 << 20;
        let block = Vec::<u8>::with_capacity(SIZE);
        assert!(allocated_bytes() >= SIZE);
        thread::spawn(|| drop(block)).join().unwrap();
        assert!(allocated_bytes() < SIZE);
    }
}
