//! The samples of slow events.

use std::collections::{BTreeMap, VecDeque};

#[derive(Default)]
pub(crate) struct Series {
    /// The Unix second and its worst milliseconds, oldest first.
    pub samples: VecDeque<(i64, i64)>,
    pub worst: i64,
}

#[derive(Default)]
pub(crate) struct Latency(pub BTreeMap<&'static str, Series>);

impl Latency {
    pub fn series(&self, event: &[u8]) -> Option<&Series> {
        self.0.get(str::from_utf8(event).ok()?)
    }
}
