//! Small summaries of large sets.
//!
//! | Sketch | Tells |
//! |---|---|
//! | [`BloomFilter`] | whether it has seen an item, and is wrong only in saying yes |
//! | [`CuckooFilter`] | the same, and can forget an item |
//! | [`HyperLogLog`] | how many distinct items it has seen, within 0.81%, in at most 12 KB |
//! | [`CountMin`] | how often it has seen an item, and is wrong only in counting too many |
//! | [`TopK`] | which items it has seen most |
//! | [`TDigest`] | the quantiles of the numbers that it has seen |
//!
//! Their hashes and stored forms are those of Redis and RedisBloom. A clone shares large arrays
//! page by page.
//!
//! ```
//! use redkite_sketches::{BloomFilter, BloomSettings, HyperLogLog};
//!
//! let mut seen = BloomFilter::new(BloomSettings::default())?;
//! let mut visitors = HyperLogLog::new();
//! for visitor in ["a", "b", "a", "c"] {
//!     seen.insert(visitor.as_bytes())?;
//!     visitors.insert(visitor.as_bytes())?;
//! }
//! assert!(seen.contains(b"b") && !seen.contains(b"z"));
//! assert_eq!(visitors.count()?, 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod bloom;
mod cells;
mod count_min;
mod cuckoo;
mod error;
mod hyperloglog;
mod murmur;
mod stored;
mod t_digest;
mod top_k;

pub use bloom::{BloomError, BloomFilter, BloomSettings};
pub use count_min::CountMin;
pub use cuckoo::{CuckooFilter, CuckooSettings};
pub use error::SketchError;
pub use hyperloglog::{HyperLogLog, HyperLogLogError, Registers, Run};
pub use redkite_pages::{FieldReader, FieldWriter};
pub use t_digest::{Distribution, TDigest};
pub use top_k::{TopK, TopKSettings};
