//! The peak of memory, and whether eviction has run out.

#[derive(Default)]
pub(crate) struct Memory {
    pub peak: usize,
    pub peak_time: i64,
    /// Over `maxmemory`, with nothing left to evict, as of the latest attempt.
    pub is_exhausted: bool,
    /// `Store::dirty` when an attempt last left nothing to do.
    pub settled_at: Option<u64>,
    /// The size of the data after the latest attempt.
    pub data_after_eviction: Option<usize>,
}

impl Memory {
    pub fn note_peak(&mut self, used: usize, now: i64) {
        if used > self.peak {
            (self.peak, self.peak_time) = (used, now);
        }
    }
}
