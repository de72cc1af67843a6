//! The engine's reading of the clock.

/// The time as commands see it. One monotonic reading ends a command and starts the next, and the
/// wall clock is read again only once it is stale.
#[derive(Clone, Copy, Default)]
pub(crate) struct Time {
    /// Unix time. It stands still during a command, a transaction or a script.
    pub micros: i64,
    pub millis: i64,
    /// The latest monotonic reading.
    pub nanos: u64,
    /// The monotonic reading that `micros` goes with.
    pub synced_at: u64,
}

impl Time {
    pub fn seconds(&self) -> i64 {
        self.millis / 1000
    }
}
