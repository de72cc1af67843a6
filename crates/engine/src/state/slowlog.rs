//! The latest slow commands.

use std::collections::VecDeque;

use redkite_protocol::OwnedRequest;

pub(crate) struct Slow {
    pub id: i64,
    pub time: i64,
    pub micros: i64,
    pub arguments: OwnedRequest,
    pub addr: String,
    pub client_name: String,
}

#[derive(Default)]
pub(crate) struct Slowlog {
    /// Newest first.
    pub entries: VecDeque<Slow>,
    pub next_id: i64,
}

impl Slowlog {
    pub fn trim(&mut self, len: usize) {
        self.entries.truncate(len);
    }
}
