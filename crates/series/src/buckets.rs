//! Time, cut into equal parts.

use std::ops::RangeInclusive;

/// Buckets of one duration, end to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buckets {
    duration: u64,
    origin: u64,
}

impl Buckets {
    /// Buckets of which one starts at `origin`. A duration of 0 is taken as 1.
    pub fn new(duration: u64, origin: u64) -> Self {
        Self { duration: duration.max(1), origin }
    }

    /// The length of each.
    pub fn duration(self) -> u64 {
        self.duration
    }

    /// A time at which one starts.
    pub fn origin(self) -> u64 {
        self.origin
    }

    /// The times of the bucket that holds `time`. The first bucket is cut short at 0.
    pub fn around(self, time: u64) -> RangeInclusive<u64> {
        let gone = match time.checked_sub(self.origin) {
            Some(since) => since % self.duration,
            None => self.duration - 1 - (self.origin - time - 1) % self.duration,
        };
        time.saturating_sub(gone)..=time.saturating_add(self.duration - 1 - gone)
    }
}
