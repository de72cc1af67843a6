//! When a snapshot was taken.

use std::path::Path;
use std::time::SystemTime;

use redkite_protocol::parse_i64;

use crate::fs::{FileSystem, Stat};
use crate::snapshot::{CREATED_MS, CREATED_SECONDS};
use crate::{Record, Refusal, Sink, container};

/// Copying a file changes when it was modified, so that counts last. Times are in Unix milliseconds.
pub(crate) struct Age {
    seconds: Option<i64>,
    millis: Option<i64>,
    modified_ms: i64,
}

impl Age {
    pub fn of(fs: &dyn FileSystem, path: &Path, stat: Stat) -> Self {
        let modified = stat.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let mut age =
            Self { seconds: None, millis: None, modified_ms: modified.as_millis() as i64 };
        // A file that does not say when it was taken is judged by when it was written.
        let _ = container::read_attributes(fs, path, &mut age);
        age
    }

    /// Whether Redkite wrote the file, since nobody else gives milliseconds.
    pub fn is_ours(&self) -> bool {
        self.millis.is_some()
    }

    /// As [`millis`](Self::millis), or the end of the second if only that is known.
    pub fn latest(&self) -> i64 {
        let is_coarse = self.millis.is_none() && self.seconds.is_some();
        self.millis().saturating_add(if is_coarse { 999 } else { 0 })
    }

    pub fn millis(&self) -> i64 {
        let from_seconds = self.seconds.map(|seconds| seconds.saturating_mul(1000));
        self.millis.or(from_seconds).unwrap_or(self.modified_ms)
    }

    pub fn is_after(&self, other: &Self) -> bool {
        match (self.millis, other.millis) {
            (Some(this), Some(that)) => this > that,
            _ => {
                (self.millis() / 1000, self.modified_ms)
                    > (other.millis() / 1000, other.modified_ms)
            }
        }
    }
}

impl Sink for Age {
    fn record(&mut self, _: Record<'_>) -> Result<(), Refusal> {
        Ok(())
    }

    fn attribute(&mut self, name: &[u8], value: &[u8]) {
        if name == CREATED_SECONDS.as_bytes() {
            self.seconds = parse_i64(value);
        } else if name == CREATED_MS.as_bytes() {
            self.millis = parse_i64(value);
        }
    }
}
