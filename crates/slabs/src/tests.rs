#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::{slice, thread};

use rand::{Rng, SeedableRng, rngs::SmallRng};
use redkite_pages::{SLAB_BYTES, allocated};

use super::Slabs;

/// A block filled with one byte, which it checks as it goes.
struct Filled {
    slabs: &'static Slabs<System>,
    start: *mut u8,
    layout: Layout,
    byte: u8,
}

// SAFETY: it owns its block.
unsafe impl Send for Filled {}

impl Filled {
    fn new(slabs: &'static Slabs<System>, size: usize, alignment: usize, byte: u8) -> Self {
        let layout = Layout::from_size_align(size, alignment).unwrap();
        // SAFETY: no test asks for an empty block.
        let mut block = Self { slabs, start: unsafe { slabs.alloc_zeroed(layout) }, layout, byte };
        assert!(block.start.addr().is_multiple_of(alignment));
        assert_eq!(block.bytes(), vec![0; size]);
        block.bytes().fill(byte);
        block
    }

    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the block is live, and that long.
        unsafe { slice::from_raw_parts_mut(self.start, self.layout.size()) }
    }

    fn resize(&mut self, size: usize) {
        let kept = size.min(self.layout.size());
        // SAFETY: the block is live, and the write is within the new one.
        unsafe {
            self.start = self.slabs.realloc(self.start, self.layout, size);
            self.start.add(kept).write_bytes(self.byte, size - kept);
        }
        self.layout = Layout::from_size_align(size, self.layout.align()).unwrap();
    }
}

impl Drop for Filled {
    fn drop(&mut self) {
        let expected = vec![self.byte; self.layout.size()];
        assert!(self.bytes() == expected, "another block overlapped this one");
        // SAFETY: the block is live, and has this layout.
        unsafe { self.slabs.dealloc(self.start, self.layout) };
    }
}

fn slabs_under(blocks: &[Filled]) -> BTreeSet<usize> {
    blocks.iter().map(|block| block.start.addr() / SLAB_BYTES).collect()
}

#[test]
fn blocks_keep_their_bytes_while_threads_trade_resize_and_release_them() {
    static SLABS: Slabs<System> = Slabs::new(System);
    let places: Vec<Mutex<Option<Filled>>> = (0..3000).map(|_| Mutex::default()).collect();
    let work = |seed| {
        let mut rng = SmallRng::seed_from_u64(seed);
        for _ in 0..20_000 {
            let bits = rng.random_range(4..16);
            let size = rng.random_range(1..1 << bits);
            let mut place = places[rng.random_range(0..places.len())].lock().unwrap();
            match (rng.random_range(0..1000), &mut *place) {
                (0, _) => SLABS.release_all(),
                (1..4, _) => SLABS.release(),
                (4..200, Some(block)) => SLABS.relocating(|| block.resize(size)),
                (200..400, Some(block)) => block.resize(block.layout.size() + size % 40),
                (400..600, _) => *place = None,
                _ => {
                    let alignment = 1 << rng.random_range(0..6);
                    *place = Some(Filled::new(&SLABS, size, alignment, rng.random()));
                }
            }
        }
    };
    thread::scope(|scope| (0..4).for_each(|seed| _ = scope.spawn(move || work(seed))));

    SLABS.release_all();
    let blocks: Vec<_> = places.into_iter().filter_map(|it| it.into_inner().unwrap()).collect();
    let expected: usize = blocks.iter().map(|block| allocated(block.layout.size())).sum();
    assert_eq!(SLABS.allocated_bytes(), expected);
    drop(blocks);
    assert_eq!(SLABS.allocated_bytes(), 0);
}

#[test]
fn what_one_thread_allocated_another_reuses_in_any_class() {
    static SLABS: Slabs<System> = Slabs::new(System);
    let fill = |count, size| (0..count).map(|_| Filled::new(&SLABS, size, 8, 1)).collect();
    let loaded: Vec<_> = thread::spawn(move || fill(6400, 1024)).join().unwrap();
    let before = slabs_under(&loaded);
    drop(loaded);
    let rewritten: Vec<_> = fill(12_000, 512);
    assert!(slabs_under(&rewritten).is_subset(&before));
}

#[test]
fn moving_the_sparse_blocks_packs_the_survivors() {
    static SLABS: Slabs<System> = Slabs::new(System);
    let (mut rng, block) = (SmallRng::seed_from_u64(1), || Filled::new(&SLABS, 700, 8, 1));
    let mut blocks: Vec<_> = (0..20_000).map(|_| block()).collect();
    let is_sparse = |block: &Filled| SLABS.is_sparse(block.start).unwrap();
    assert!(!blocks.iter().any(is_sparse));

    blocks.retain(|_| rng.random_ratio(1, 3));
    blocks.sort_by_cached_key(|_| rng.random::<u32>());
    SLABS.release_all();
    assert!(SLABS.reclaimable_bytes() > 12_000 * 700);
    for _ in 0..4 {
        SLABS.relocating(|| {
            blocks.iter_mut().filter(|it| is_sparse(it)).for_each(|it| *it = block());
        });
    }
    let fewest = blocks.len().div_ceil(SLAB_BYTES / allocated(700));
    assert!(slabs_under(&blocks).len() <= fewest + 2, "{}", slabs_under(&blocks).len());
    assert!(SLABS.reclaimable_bytes() <= 2 * SLAB_BYTES);
    assert_eq!(SLABS.is_sparse(b"static".as_ptr()), None);
}

#[test]
fn addresses_fit_47_bits_in_every_chunk() {
    static SLABS: Slabs<System> = Slabs::new(System);
    let layout = Layout::new::<[u8; 16 << 10]>();
    // SAFETY: the layout is not empty. The blocks are never touched, and never freed.
    let mut addresses = (0..10_000).map(|_| unsafe { SLABS.alloc(layout) }.addr() as u64);
    assert!(addresses.all(|address| (1..1 << 47).contains(&address)));
}

#[cfg(target_os = "linux")]
#[test]
fn memory_goes_back_once_it_has_been_idle_for_a_whole_period() {
    static SLABS: Slabs<System> = Slabs::new(System);
    let blocks: Vec<_> = (0..400).map(|_| Filled::new(&SLABS, 4096, 8, 9)).collect();
    let middle = blocks[200].start.wrapping_add(100);
    // SAFETY: chunks stay mapped, and no other thread uses this allocator.
    let is_released = || unsafe { middle.read_volatile() == 0 };
    drop(blocks);
    SLABS.release();
    assert!(!is_released());
    SLABS.release();
    assert!(is_released());
}
