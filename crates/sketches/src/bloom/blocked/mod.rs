//! The layout in which all the bits of an item lie in one page of each layer.
//!
//! Layer `n`, counted from 1, is sized for `1 / (n * (n + 1))` of the error rate. Those shares sum
//! to less than 1, so the promised rate holds however far the filter grows.

mod dump;
mod layer;

use redkite_pages::allocated;

use super::settings::{BloomError, BloomSettings, MAX_BYTES, MAX_LAYERS};
use layer::{Fingerprint, Layer};

#[derive(Clone, Debug)]
pub(super) struct Blocked {
    error_rate: f64,
    expansion: u32,
    /// Never empty.
    layers: Vec<Layer>,
}

impl Blocked {
    pub fn new(settings: BloomSettings) -> Result<Self, BloomError> {
        let BloomSettings { error_rate, capacity, expansion } = settings.validate()?;
        let mut filter = Self { error_rate, expansion, layers: Vec::new() };
        filter.add_layer(capacity)?;
        Ok(filter)
    }

    pub fn contains(&self, item: &[u8]) -> bool {
        self.has(Fingerprint::of(item))
    }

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

    pub fn len(&self) -> u64 {
        self.layers.iter().map(|layer| layer.items).sum()
    }

    pub fn capacity(&self) -> u64 {
        self.layers.iter().map(|layer| layer.capacity).sum()
    }

    pub fn layers(&self) -> usize {
        self.layers.len()
    }

    pub fn expansion(&self) -> Option<u32> {
        Some(self.expansion).filter(|&expansion| expansion > 0)
    }

    pub fn reserved_bytes(&self) -> u64 {
        self.layers.iter().map(|layer| layer.shape.bytes()).sum()
    }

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
