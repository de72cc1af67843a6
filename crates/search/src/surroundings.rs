//! What the program around an index supplies: the documents, the clock and the settings.

use std::borrow::Cow;
use std::time::Duration;

/// The fields of a hash.
pub trait Fields {
    /// The value of one.
    fn get(&self, name: &[u8]) -> Option<Cow<'_, [u8]>>;

    /// Visits each name and value.
    fn for_each(&self, visit: &mut dyn FnMut(&[u8], &[u8]));
}

/// What a document holds.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Content<'a> {
    /// A hash.
    Hash(&'a dyn Fields),
    /// The root of a JSON document.
    Json(redkite_json::Value<'a>),
}

/// The documents, by key. An index keeps only what it searches by, and reads the rest from here.
pub trait Documents {
    /// If `key` is a document, visits its content and its deadline in Unix milliseconds.
    fn visit(&self, key: &[u8], visit: &mut dyn FnMut(Content<'_>, Option<i64>));
}

/// The limits and defaults of queries.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The dialect of a query that names none.
    pub dialect: u8,
    /// The milliseconds after which a query that names no timeout fails, or 0 for never.
    pub timeout: u64,
    /// The fewest characters of a prefix, suffix or infix that match anything.
    pub min_prefix: usize,
    /// The most terms that one pattern stands for.
    pub max_expansions: usize,
    /// The furthest that the LIMIT of a search may reach.
    pub max_search_results: usize,
    /// The furthest that the LIMIT of an aggregation may reach.
    pub max_aggregate_results: usize,
    /// The most milliseconds that a cursor may lie unread.
    pub cursor_max_idle: u64,
    /// The most bytes that a query may compute and hold, besides lists of matches.
    pub max_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            dialect: 1,
            timeout: 5000,
            min_prefix: 2,
            max_expansions: 200,
            max_search_results: 1_000_000,
            max_aggregate_results: i32::MAX as usize,
            cursor_max_idle: 300_000,
            max_bytes: 1 << 30,
        }
    }
}

/// Says whether a key passes.
pub type KeyTest<'a> = &'a dyn Fn(&[u8]) -> bool;

/// The circumstances of one query.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Surroundings<'a> {
    /// The documents, as the index last saw them.
    pub documents: &'a dyn Documents,
    /// Unix time in milliseconds. Documents that have expired by then do not match.
    pub now: i64,
    /// How long the query has run.
    pub elapsed: &'a dyn Fn() -> Duration,
    /// How long the query may hold this thread, before it ends with
    /// [`Error::TooLong`](crate::Error::TooLong) so as to be run on another.
    pub patience: Option<Duration>,
    /// The keys that the user may read, unless that is all of them.
    pub may_read: Option<KeyTest<'a>>,
    /// The settings.
    pub settings: Settings,
}

impl<'a> Surroundings<'a> {
    /// With the default settings, and a clock that stands still.
    pub fn new(documents: &'a dyn Documents, now: i64) -> Self {
        let (elapsed, settings) = (&|| Duration::ZERO, Settings::default());
        Self { documents, now, elapsed, patience: None, may_read: None, settings }
    }
}
