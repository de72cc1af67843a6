//! Which values a survey would have compressed, and which plain.

use redkite_compression::Compressed;
use redkite_eviction::Stamp;

/// What [`Database::survey`](crate::Database::survey) looks for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Aim {
    /// A value that has not been used for this long is a candidate.
    pub idle_seconds: u32,
    /// A compressed value that has been read this often since the last survey is hot.
    pub hot_reads: u32,
    /// Whether even values that look random are candidates.
    pub is_forced: bool,
    /// The time, in Unix milliseconds.
    pub now: i64,
}

impl Aim {
    /// Makes every value plain.
    pub const EXPAND: Self =
        Self { idle_seconds: u32::MAX, hot_reads: 0, is_forced: false, now: 0 };

    /// Compresses what has been idle for `seconds` by `now`.
    pub fn idle_for(seconds: u32, now: i64) -> Self {
        Self { idle_seconds: seconds, hot_reads: 4, is_forced: false, now }
    }

    pub(crate) fn expands(self) -> bool {
        self.hot_reads == 0
    }

    pub(crate) fn is_idle(self, stamp: Stamp) -> bool {
        !self.expands() && stamp.idle_seconds(self.now) >= self.idle_seconds
    }

    /// Whether `value` should become plain or only be closed, if it needs either.
    pub(crate) fn verdict_on(self, value: &Compressed) -> Option<bool> {
        if self.expands() { Some(true) } else { Some(value.take_reads()? >= self.hot_reads) }
    }
}
