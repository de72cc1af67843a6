//! A cuckoo filter (Fan and others, 2014) that grows by adding layers.
//!
//! An item leaves a one-byte mark in one of two buckets, and either bucket follows from the other
//! and the mark. So a mark can be moved, to make room or to empty a layer, without its item.

mod layer;
mod stored;

use redkite_pages::{Structure, allocated};

use self::layer::{Fingerprint, Layer};
use crate::SketchError;
use crate::cells::MAX_NEW_BYTES;

const MAX_LAYERS: usize = u16::MAX as usize;
const MAX_BYTES: u64 = 64 << 30;

/// The shape of a [`CuckooFilter`]. The default has room for 1,024 items in buckets of 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CuckooSettings {
    /// The marks in the first layer, before its buckets are rounded up to a power of two.
    pub capacity: u64,
    /// The marks in a bucket. Larger buckets fill further, and err more.
    pub bucket_size: u8,
    /// How many marks an insertion may move before the filter counts as full.
    pub max_moves: u16,
    /// How many times larger each new layer is, rounded up to a power of two, or 0 for no growth.
    pub expansion: u16,
}

impl Default for CuckooSettings {
    fn default() -> Self {
        Self { capacity: 1024, bucket_size: 2, max_moves: 20, expansion: 1 }
    }
}

/// A multiset that may claim an item it never saw, and from which items can be removed.
#[derive(Clone, Debug)]
pub struct CuckooFilter {
    max_moves: u16,
    expansion: u16,
    items: u64,
    removals: u64,
    /// Never empty. Each layer's buckets are a multiple of those before it.
    layers: Vec<Layer>,
}

impl CuckooFilter {
    /// An empty filter.
    ///
    /// # Errors
    /// [`SketchError::OutOfRange`], or [`SketchError::TooLarge`] if it would start over 4 GiB.
    pub fn new(settings: CuckooSettings) -> Result<Self, SketchError> {
        let CuckooSettings { capacity, bucket_size, max_moves, expansion } = settings;
        if bucket_size == 0 || max_moves == 0 || expansion > 1 << 15 {
            return Err(SketchError::OutOfRange);
        }
        if capacity > MAX_NEW_BYTES {
            return Err(SketchError::TooLarge);
        }
        let expansion = if expansion == 0 { 0 } else { expansion.next_power_of_two() };
        let buckets = (capacity / u64::from(bucket_size)).next_power_of_two();
        let layers = vec![Layer::new(buckets, bucket_size)];
        Ok(Self { max_moves, expansion, items: 0, removals: 0, layers })
    }

    /// Whether `item` may be present.
    pub fn contains(&self, item: &[u8]) -> bool {
        let fingerprint = Fingerprint::of(item);
        self.layers.iter().any(|layer| layer.find(fingerprint, fingerprint.mark).is_some())
    }

    /// At least as many as the copies of `item` that are present.
    pub fn count(&self, item: &[u8]) -> u64 {
        let fingerprint = Fingerprint::of(item);
        self.layers.iter().map(|layer| layer.count(fingerprint)).sum()
    }

    /// Adds a copy of `item`.
    ///
    /// # Errors
    /// [`SketchError::Full`] or [`SketchError::TooLarge`].
    pub fn insert(&mut self, item: &[u8]) -> Result<(), SketchError> {
        let fingerprint = Fingerprint::of(item);
        let last = self.layers.len() - 1;
        if !self.layers.iter_mut().rev().any(|layer| layer.place(fingerprint))
            && !self.layers[last].displace(fingerprint, self.max_moves)
        {
            self.grow()?.place(fingerprint);
        }
        self.items += 1;
        Ok(())
    }

    /// Removes a copy of `item`, and says whether there was one. Removing an item that was never
    /// added may remove another.
    pub fn remove(&mut self, item: &[u8]) -> bool {
        let fingerprint = Fingerprint::of(item);
        if !self.layers.iter_mut().rev().any(|layer| layer.remove(fingerprint)) {
            return false;
        }
        self.items = self.items.saturating_sub(1);
        self.removals += 1;
        if self.layers.len() > 1 && self.removals > self.items / 10 {
            self.settle(true);
        }
        true
    }

    /// Moves marks into the room that removals have left in older layers, and drops the layers
    /// that this empties.
    pub fn compact(&mut self) {
        self.settle(false);
    }

    fn settle(&mut self, stops_early: bool) {
        for index in (1..self.layers.len()).rev() {
            let (older, newer) = self.layers.split_at_mut(index);
            let is_emptied = newer[0].move_into(older);
            if is_emptied && newer.len() == 1 {
                self.layers.pop();
            } else if !is_emptied && stops_early {
                break;
            }
        }
        self.layers.shrink_to_fit();
        self.removals = 0;
    }

    /// The items that are present.
    pub fn len(&self) -> u64 {
        self.items
    }

    /// Whether no item is present.
    pub fn is_empty(&self) -> bool {
        self.items == 0
    }

    /// The removals since it was last compacted.
    pub fn removals(&self) -> u64 {
        self.removals
    }

    /// The number of layers.
    pub fn layers(&self) -> usize {
        self.layers.len()
    }

    /// Its settings, as they were rounded.
    pub fn settings(&self) -> CuckooSettings {
        let (first, Self { max_moves, expansion, .. }) = (&self.layers[0], self);
        CuckooSettings {
            capacity: first.cells.len(),
            bucket_size: first.bucket_size,
            max_moves: *max_moves,
            expansion: *expansion,
        }
    }

    /// The size of the layers' buckets, allocated yet or not.
    pub fn reserved_bytes(&self) -> u64 {
        self.layers.iter().map(|layer| layer.cells.len()).sum()
    }

    fn grow(&mut self) -> Result<&mut Layer, SketchError> {
        let count = self.layers.len();
        let last = &self.layers[count - 1];
        let bytes = last.cells.len() * u64::from(self.expansion);
        if bytes == 0 {
            return Err(SketchError::Full);
        }
        // Two items with one fingerprint can force growth, so it must not reserve without bound.
        let limit = MAX_NEW_BYTES.max(self.items.saturating_mul(16)).min(MAX_BYTES);
        if count == MAX_LAYERS || self.reserved_bytes() + bytes > limit {
            return Err(SketchError::TooLarge);
        }
        let layer = Layer::new(last.buckets * u64::from(self.expansion), last.bucket_size);
        self.layers.reserve_exact(1);
        self.layers.push(layer);
        Ok(&mut self.layers[count])
    }
}

impl Structure for CuckooFilter {
    const NAME: &'static str = "MBbloomCF";

    fn heap_bytes(&self) -> usize {
        let cells: usize = self.layers.iter().map(|layer| layer.cells.heap_bytes()).sum();
        allocated(size_of_val(&*self.layers)) + cells
    }

    fn length(&self) -> usize {
        self.items as usize
    }
}
