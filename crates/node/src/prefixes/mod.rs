//! Where the memory is: the keys summed by prefix, with their ids folded.

mod segments;
pub(crate) mod surveys;
mod tree;

use std::cmp::Reverse;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use redkite_keyspace::Frozen;
use redkite_protocol::glob;

use self::tree::{Sum, Tree};

/// Which keys [`Prefixes`] counts, and how it groups them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PrefixOptions {
    /// The most rows to give.
    pub count: usize,
    /// How many segments of a key are told apart.
    pub depth: usize,
    /// The bytes that end a segment.
    pub delimiters: Vec<u8>,
    /// Only the keys that match this glob pattern.
    pub pattern: Option<Vec<u8>>,
    /// Only the keys of this database.
    pub database: Option<usize>,
}

impl Default for PrefixOptions {
    fn default() -> Self {
        Self { count: 50, depth: 3, delimiters: b":/|#{}".into(), pattern: None, database: None }
    }
}

/// The largest prefixes, largest first. It displays as a table.
pub struct Prefixes(Vec<(Vec<u8>, Sum)>);

impl Prefixes {
    /// Walks all of `frozen`, releasing its pages on the way.
    pub fn of(frozen: Frozen, options: &PrefixOptions) -> Self {
        Self::until_cancelled(frozen, options, &AtomicBool::new(false))
    }

    fn until_cancelled(frozen: Frozen, options: &PrefixOptions, is_cancelled: &AtomicBool) -> Self {
        let mut tree = Tree::new(options.depth, &options.delimiters);
        let mut databases = frozen.into_databases();
        databases.retain(|database| options.database.is_none_or(|only| only == database.index));
        // A cancelled walk's rows go to no one.
        _ = databases.into_iter().try_for_each(|database| {
            database.inspect(|item| {
                if options.pattern.as_ref().is_none_or(|it| glob::matches(it, item.key())) {
                    let bytes = item.heap_bytes() as u64;
                    tree.add(item.key(), item.type_name(), bytes, item.deadline().is_some());
                }
                if is_cancelled.load(Ordering::Relaxed) { Err(()) } else { Ok(()) }
            })
        });
        let mut rows = tree.into_sums();
        rows.sort_by_key(|(_, sum)| Reverse(sum.bytes));
        rows.truncate(options.count);
        Self(rows)
    }
}

impl Sum {
    fn ttl_share(&self) -> f64 {
        self.expiring as f64 / self.keys as f64
    }
}

impl fmt::Display for Prefixes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |prefix: &[u8]| String::from_utf8_lossy(prefix).escape_debug().to_string();
        let width = self.0.iter().map(|(prefix, _)| shown(prefix).len()).fold(6, usize::max);
        write!(out, "{:width$}  {:>10}  {:>13}  {:>4}  types", "prefix", "keys", "bytes", "ttl")?;
        self.0.iter().try_for_each(|(prefix, sum @ Sum { keys, bytes, .. })| {
            let (prefix, share) = (shown(prefix), 100.0 * sum.ttl_share());
            let types = Vec::from_iter(sum.kinds.iter().copied()).join(", ");
            write!(out, "\n{prefix:width$}  {keys:>10}  {bytes:>13}  {share:>3.0}%  {types}")
        })
    }
}
