//! A query's limits of time and memory.

use std::cell::Cell;
use std::time::Duration;

use crate::error::refuse;
use crate::{Error, Result, Surroundings};

/// Roughly what a step takes: one posting, or one comparison.
const STEP_NANOS: u64 = 10;
const STEPS_BETWEEN_CHECKS: usize = 4096;
/// The steps of reading one document.
pub(crate) const LOAD_STEPS: usize = 50;

pub(crate) struct Budget<'a> {
    elapsed: &'a dyn Fn() -> Duration,
    patience: Option<Duration>,
    timeout: Option<Duration>,
    unchecked_steps: Cell<usize>,
    max_bytes: usize,
    bytes: Cell<usize>,
}

impl<'a> Budget<'a> {
    pub fn new(around: &Surroundings<'a>, timeout_ms: u64) -> Self {
        Self {
            elapsed: around.elapsed,
            patience: around.patience,
            timeout: (timeout_ms > 0).then(|| Duration::from_millis(timeout_ms)),
            unchecked_steps: Cell::new(0),
            max_bytes: around.settings.max_bytes,
            bytes: Cell::new(0),
        }
    }

    pub fn unlimited() -> Self {
        let (unchecked_steps, bytes) = Default::default();
        let (elapsed, max_bytes) = (&|| Duration::ZERO, usize::MAX);
        Self { elapsed, patience: None, timeout: None, unchecked_steps, max_bytes, bytes }
    }

    /// Call it before work of about that many steps.
    #[inline]
    pub fn spend(&self, steps: usize) -> Result {
        self.unchecked_steps.set(self.unchecked_steps.get().saturating_add(steps));
        if self.unchecked_steps.get() < STEPS_BETWEEN_CHECKS { Ok(()) } else { self.foresee(steps) }
    }

    /// Checks the clock, and that this thread has the patience for the steps to come.
    #[cold]
    fn foresee(&self, steps: usize) -> Result {
        self.unchecked_steps.set(0);
        let elapsed = (self.elapsed)();
        let coming = Duration::from_nanos((steps as u64).saturating_mul(STEP_NANOS));
        if self.patience.is_some_and(|patience| elapsed + coming > patience) {
            return Err(Error::TooLong);
        }
        match self.timeout {
            Some(timeout) if elapsed > timeout => Err(Error::TimedOut),
            _ => Ok(()),
        }
    }

    /// Call it before keeping that many more bytes to the end of the query.
    pub fn hold(&self, bytes: usize) -> Result {
        self.bytes.set(self.bytes.get().saturating_add(bytes));
        if self.bytes.get() > self.max_bytes {
            refuse!("The query would hold more than {} bytes of results", self.max_bytes);
        }
        Ok(())
    }

    /// Undoes [`hold`](Self::hold).
    pub fn release(&self, bytes: usize) {
        self.bytes.set(self.bytes.get().saturating_sub(bytes));
    }
}
