//! Clocks for a [`Host`] to give, and the engine's reading of them.

use std::time::{Duration, SystemTime};

use crate::Host;
use crate::state::time::Time;

/// The real time. As a [`Host`], it is all that an in-memory engine needs.
#[derive(Debug)]
pub struct SystemClock {
    /// The processor's counter where that is reliable, which costs a third of a system clock.
    counter: quanta::Clock,
    origin: u64,
}

impl Default for SystemClock {
    fn default() -> Self {
        let counter = quanta::Clock::new();
        Self { origin: counter.raw(), counter }
    }
}

impl Host for SystemClock {
    fn now_micros(&self) -> i64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as i64)
    }

    #[inline]
    fn nanos(&self) -> u64 {
        self.counter.delta_as_nanos(self.origin, self.counter.raw())
    }
}

/// A [`Host`] whose time moves only when it is told to, for tests and simulations.
#[derive(Clone, Debug)]
pub struct ManualClock {
    micros: i64,
}

impl ManualClock {
    /// A clock that stands at a Unix time in milliseconds.
    pub fn new(unix_ms: i64) -> Self {
        Self { micros: unix_ms * 1000 }
    }

    /// Moves the time forward.
    pub fn advance(&mut self, by: Duration) {
        self.micros += by.as_micros() as i64;
    }
}

impl Host for ManualClock {
    fn now_micros(&self) -> i64 {
        self.micros
    }

    fn sleep(&mut self, duration: Duration) {
        self.advance(duration);
    }
}

impl Time {
    const STALE_NANOS: u64 = 50_000;

    pub fn sync(&mut self, host: &(impl Host + ?Sized)) {
        self.nanos = host.nanos();
        self.synced_at = self.nanos;
        self.micros = host.now_micros();
        self.millis = self.micros / 1000;
    }

    #[inline]
    pub fn sync_if_stale(&mut self, host: &(impl Host + ?Sized)) {
        if self.nanos.wrapping_sub(self.synced_at) > Self::STALE_NANOS {
            self.sync(host);
        }
    }
}
