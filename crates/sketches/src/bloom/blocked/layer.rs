//! One fixed-size Bloom filter.
//!
//! All the bits of an item lie in one page. So an operation follows one pointer, its cache misses
//! overlap, and a write under a snapshot copies one page.

use std::f64::consts::LN_2;

use redkite_pages::{Block, PagedVec};

use crate::murmur;

/// With a block's header, this fills an 8 KiB allocation.
const MAX_PAGE_BYTES: u32 = 8192 - 64;
const MIN_PAGE_BYTES: u32 = 32;
/// Enough for a rate of 2^-64, which is as far as a fingerprint can tell items apart.
const MAX_PROBES: u32 = 64;

/// An item's hashes, which serve every layer.
#[derive(Clone, Copy)]
pub(super) struct Fingerprint {
    page: u64,
    bits: u64,
}

impl Fingerprint {
    pub fn of(item: &[u8]) -> Self {
        Self {
            page: murmur::hash(item, 0x9e37_79b9_7f4a_7c15),
            bits: murmur::hash(item, 0x6a09_e667_f3bc_c908),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub pages: u32,
    pub page_bytes: u32,
    /// The bits that an item sets.
    pub probes: u32,
}

impl Shape {
    /// The smallest shape that errs at no more than `rate` when it holds `capacity` items.
    pub fn for_items(capacity: u64, rate: f64) -> Self {
        let rate = rate.clamp(0.5_f64.powi(MAX_PROBES as i32), 0.25);
        let probes = (-rate.log2()).round();
        let bits_per_item = |rate: f64| -probes / (1.0 - rate.powf(1.0 / probes)).ln();
        // Items spread unevenly over pages, and a crowded page errs more than a quiet one saves.
        let items_per_page = f64::from(MAX_PAGE_BYTES * 8) / bits_per_item(rate);
        let crowding = ((probes * LN_2).powi(2) / (2.0 * items_per_page)).exp();
        let bytes = (capacity as f64 * bits_per_item(rate / crowding) / 8.0).ceil();
        Self {
            pages: (bytes / f64::from(MAX_PAGE_BYTES)).ceil() as u32,
            page_bytes: (bytes as u32).clamp(MIN_PAGE_BYTES, MAX_PAGE_BYTES).next_multiple_of(16),
            probes: probes as u32,
        }
    }

    pub fn is_valid(self) -> bool {
        self.pages > 0
            && (MIN_PAGE_BYTES..=MAX_PAGE_BYTES).contains(&self.page_bytes)
            && (self.pages == 1 || self.page_bytes == MAX_PAGE_BYTES)
            && (1..=MAX_PROBES).contains(&self.probes)
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.pages) * u64::from(self.page_bytes)
    }

    fn page_of(self, fingerprint: Fingerprint) -> usize {
        ((u128::from(fingerprint.page) * u128::from(self.pages)) >> 64) as usize
    }

    /// The byte and mask of each of an item's bits within its page.
    fn bits_of(self, fingerprint: Fingerprint) -> impl Iterator<Item = (usize, u8)> {
        let mut state = fingerprint.bits;
        (0..self.probes).map(move |_| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let bit = ((state >> 32) * u64::from(self.page_bytes * 8)) >> 32;
            (bit as usize / 8, 1 << (bit % 8))
        })
    }
}

#[derive(Clone, Debug)]
pub(super) struct Layer {
    pub shape: Shape,
    pub capacity: u64,
    pub items: u64,
    /// An absent page is all zeroes.
    pub pages: PagedVec<Block>,
    page_heap_bytes: usize,
}

impl Layer {
    pub fn new(shape: Shape, capacity: u64, items: u64) -> Self {
        Self { shape, capacity, items, pages: PagedVec::new(), page_heap_bytes: 0 }
    }

    pub fn contains(&self, fingerprint: Fingerprint) -> bool {
        self.pages.get(self.shape.page_of(fingerprint)).is_some_and(|page| {
            self.shape.bits_of(fingerprint).all(|(at, mask)| page.bytes()[at] & mask != 0)
        })
    }

    pub fn insert(&mut self, fingerprint: Fingerprint) {
        let shape = self.shape;
        let page = self.page_mut(shape.page_of(fingerprint));
        shape.bits_of(fingerprint).for_each(|(at, mask)| page[at] |= mask);
        self.items += 1;
    }

    pub fn page_mut(&mut self, index: usize) -> &mut [u8] {
        if self.pages.get(index).is_none() {
            let page = Block::with_bytes((), &[], self.shape.page_bytes as usize, 0);
            self.page_heap_bytes += page.heap_bytes();
            self.pages.set(index, page);
        }
        self.pages[index].make_mut().1
    }

    pub fn heap_bytes(&self) -> usize {
        self.pages.heap_bytes() + self.page_heap_bytes
    }
}
