//! A Bloom filter that grows by adding layers.
//!
//! New items go to the last layer, and a lookup asks every layer. Layer `n`, counted from 1, is
//! sized for `1 / (n * (n + 1))` of the error rate. Those shares sum to less than 1, so the
//! promised rate holds however far the filter grows.

mod dump;
mod layer;

use redkite_pages::allocated;

use layer::{Fingerprint, Layer};

const MAX_LAYERS: usize = 1024;
const MAX_BYTES: u64 = 64 << 30;

/// Why a Bloom filter refused a request. The filter is unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BloomError {
    /// The error rate is not between 0 and 1, or the capacity is 0.
    #[error("the error rate must be between 0 and 1, and the capacity at least 1")]
    InvalidSettings,
    /// The filter does not scale, and holds as many items as it was made for.
    #[error("the filter is full and does not scale")]
    Full,
    /// The filter would pass 64 GiB or 1,024 layers.
    #[error("the filter would pass {} GiB or {MAX_LAYERS} layers", MAX_BYTES >> 30)]
    TooLarge,
    /// The bytes are not a header that this version can read.
    #[error("not a Bloom filter header")]
    InvalidHeader,
    /// The bytes are not whole pages of this filter.
    #[error("the chunk does not fit the filter")]
    InvalidChunk,
}

/// What a [`BloomFilter`] promises. The default is 1% for 100 items, doubling from there.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BloomSettings {
    /// The highest share of absent items that may be reported present.
    pub error_rate: f64,
    /// The items that the first layer holds.
    pub capacity: u64,
    /// How many times larger each new layer is, or 0 for a filter that never grows.
    pub expansion: u32,
}

impl Default for BloomSettings {
    fn default() -> Self {
        Self { error_rate: 0.01, capacity: 100, expansion: 2 }
    }
}

/// A set that may claim an item it never saw, but never denies one that it did.
///
/// Pages are allocated when first written. A clone shares them until either side writes.
#[derive(Clone, Debug)]
pub struct BloomFilter {
    error_rate: f64,
    expansion: u32,
    /// Never empty.
    layers: Vec<Layer>,
}

impl redkite_pages::Structure for BloomFilter {
    const NAME: &'static str = "MBbloom--";

    fn heap_bytes(&self) -> usize {
        self.heap_bytes()
    }

    fn length(&self) -> usize {
        self.len() as usize
    }
}

impl BloomFilter {
    /// An empty filter.
    ///
    /// # Errors
    /// [`BloomError::InvalidSettings`] or [`BloomError::TooLarge`].
    pub fn new(settings: BloomSettings) -> Result<Self, BloomError> {
        let BloomSettings { error_rate, capacity, expansion } = settings;
        if !(error_rate > 0.0 && error_rate < 1.0) || capacity == 0 {
            return Err(BloomError::InvalidSettings);
        }
        let mut filter = Self { error_rate, expansion, layers: Vec::new() };
        filter.add_layer(capacity)?;
        Ok(filter)
    }

    /// Whether `item` may have been inserted.
    pub fn contains(&self, item: &[u8]) -> bool {
        self.has(Fingerprint::of(item))
    }

    /// Adds `item`, and returns whether the filter did not already claim it.
    ///
    /// # Errors
    /// [`BloomError::Full`] or [`BloomError::TooLarge`], if there is no room for a new item.
    pub fn insert(&mut self, item: &[u8]) -> Result<bool, BloomError> {
        let fingerprint = Fingerprint::of(item);
        if self.has(fingerprint) {
            return Ok(false);
        }
        let Layer { items, capacity, .. } = self.layers[self.layers.len() - 1];
        if items == capacity {
            if self.expansion == 0 {
                return Err(BloomError::Full);
            }
            self.add_layer(capacity.saturating_mul(self.expansion.into()))?;
        }
        let last = self.layers.len() - 1;
        self.layers[last].insert(fingerprint);
        Ok(true)
    }

    /// How many insertions found their item new.
    pub fn len(&self) -> u64 {
        self.layers.iter().map(|layer| layer.items).sum()
    }

    /// Whether nothing has been inserted.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The items that the present layers hold when full.
    pub fn capacity(&self) -> u64 {
        self.layers.iter().map(|layer| layer.capacity).sum()
    }

    /// The number of layers.
    pub fn layers(&self) -> usize {
        self.layers.len()
    }

    /// How many times larger each new layer is, if the filter grows.
    pub fn expansion(&self) -> Option<u32> {
        Some(self.expansion).filter(|&expansion| expansion > 0)
    }

    /// The size of the layers' bits, allocated yet or not.
    pub fn reserved_bytes(&self) -> u64 {
        self.layers.iter().map(|layer| layer.shape.bytes()).sum()
    }

    /// The memory that the filter owns now. A shared page counts in full.
    pub fn heap_bytes(&self) -> usize {
        let pages: usize = self.layers.iter().map(Layer::heap_bytes).sum();
        allocated(size_of_val(&*self.layers)) + pages
    }

    fn has(&self, fingerprint: Fingerprint) -> bool {
        // The newest layers hold most of the items.
        self.layers.iter().rev().any(|layer| layer.contains(fingerprint))
    }

    fn add_layer(&mut self, capacity: u64) -> Result<(), BloomError> {
        let number = self.layers.len() as f64 + 1.0;
        // A lone layer keeps a tenth back, for a filter that chance fills more than the average.
        let share = if self.expansion == 0 { 0.9 } else { 1.0 / (number * (number + 1.0)) };
        let shape = layer::Shape::for_items(capacity, self.error_rate * share);
        self.push(Layer::new(shape, capacity, 0))
    }

    fn push(&mut self, layer: Layer) -> Result<(), BloomError> {
        if self.layers.len() == MAX_LAYERS
            || self.reserved_bytes() + layer.shape.bytes() > MAX_BYTES
        {
            return Err(BloomError::TooLarge);
        }
        self.layers.reserve_exact(1);
        self.layers.push(layer);
        Ok(())
    }
}
