//! Scored strings that are found by their first letters, in any letter case.
//!
//! A table leads from a string to its score and payload. A skiplist, in which every score is 0,
//! keeps each string behind its lower-case form, so that a prefix is one run of it.
//!
//! ```text
//! member = lower-case string | 0xff | string
//! ```

use std::fmt;

use redkite_pages::{Arc, Structure, allocated};

use crate::skiplist::Skiplist;
use crate::table::Table;

/// No UTF-8 has it.
const DIVIDER: u8 = 0xff;

/// One string of a [`Suggestions`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Suggestion<'a> {
    /// The string.
    pub text: &'a str,
    /// Its score.
    pub score: f32,
    /// What is kept with it, which may be nothing.
    pub payload: &'a [u8],
}

/// The strings. A clone shares their pages.
#[derive(Clone)]
pub struct Suggestions {
    table: Table<Arc<[u8]>>,
    order: Skiplist,
    payload_bytes: usize,
}

fn member(text: &str) -> Vec<u8> {
    [text.to_lowercase().as_bytes(), &[DIVIDER], text.as_bytes()].concat()
}

fn bytes_of(payload: &[u8]) -> usize {
    if payload.is_empty() { 0 } else { allocated(size_of::<usize>() + payload.len()) }
}

impl Suggestions {
    /// None yet. Keep `seed` secret from whoever chooses the strings.
    pub fn new(seed: u64) -> Self {
        Self { table: Table::new(seed), order: Skiplist::new(seed), payload_bytes: 0 }
    }

    /// The entry of exactly `text`.
    pub fn get(&self, text: &str) -> Option<Suggestion<'_>> {
        let entry = self.table.get(text.as_bytes())?;
        Some(Suggestion {
            text: str::from_utf8(entry.key()).ok()?,
            score: f32::from_le_bytes(entry.value().try_into().ok()?),
            payload: entry.attachment().map_or(&[], |payload| payload),
        })
    }

    /// Adds `text`, or replaces its score and payload.
    pub fn insert(&mut self, text: &str, score: f32, payload: &[u8]) {
        match self.get(text) {
            Some(old) => self.payload_bytes -= bytes_of(old.payload),
            None => _ = self.order.insert(&member(text), 0.0),
        }
        self.payload_bytes += bytes_of(payload);
        let payload = (!payload.is_empty()).then(|| payload.into());
        self.table.insert(text.as_bytes(), &score.to_le_bytes(), payload);
    }

    /// Returns whether `text` was there.
    pub fn remove(&mut self, text: &str) -> bool {
        let Some(payload) = self.table.remove(text.as_bytes()) else { return false };
        self.payload_bytes -= payload.map_or(0, |payload| bytes_of(&payload));
        self.order.remove(&member(text));
        true
    }

    /// The entries whose lower-case form starts with `prefix`, each after that form, in its order.
    pub fn starting_with<'a>(
        &'a self,
        prefix: &'a str,
    ) -> impl Iterator<Item = (&'a str, Suggestion<'a>)> {
        let first = self.order.partition_point(|(member, _)| member < prefix.as_bytes());
        let members = self.order.range(first..self.order.len()).map(|(member, _)| member);
        members.take_while(|member| member.starts_with(prefix.as_bytes())).filter_map(|member| {
            let mut parts = member.split(|&byte| byte == DIVIDER).map(|it| str::from_utf8(it).ok());
            Some((parts.next()??, self.get(parts.next()??)?))
        })
    }
}

impl Structure for Suggestions {
    const NAME: &'static str = "trietype0";

    fn heap_bytes(&self) -> usize {
        self.table.heap_bytes() + self.order.heap_bytes() + self.payload_bytes
    }

    fn length(&self) -> usize {
        self.table.len()
    }

    fn is_void(&self) -> bool {
        self.table.is_empty()
    }
}

impl fmt::Debug for Suggestions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.starting_with("").map(|(_, it)| it)).finish()
    }
}
