//! What a Bloom filter promises, and why it refuses.

pub(super) const MAX_LAYERS: usize = 1024;
pub(super) const MAX_BYTES: u64 = 64 << 30;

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

/// What a Bloom filter promises. The default is 1% for 100 items, doubling from there.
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

impl BloomSettings {
    pub(super) fn validate(self) -> Result<Self, BloomError> {
        let is_valid = self.error_rate > 0.0 && self.error_rate < 1.0 && self.capacity > 0;
        is_valid.then_some(self).ok_or(BloomError::InvalidSettings)
    }
}
