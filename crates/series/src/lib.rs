//! Time series: floats at millisecond times, compressed to a few bytes each.
//!
//! A [`Series`] keeps its samples in chunks that a clone shares. A [`Query`] reads a range of them,
//! filtered and in buckets, and a [`Rule`] follows a series to downsample it into another. The
//! stored form is that of RedisTimeSeries.
//!
//! ```
//! use redkite_series::{Aggregation, Aggregator, Buckets, Query, Sample, Series};
//!
//! let mut heat = Series::default();
//! for (time, value) in [(1000, 20.0), (2000, 22.0), (61_000, 25.0)] {
//!     heat.add(Sample { time, value }, None)?;
//! }
//! let mut query = Query::between(0, u64::MAX);
//! query.aggregation = Some(Aggregation::new(vec![Aggregator::Avg], Buckets::new(60_000, 0)));
//! let rows = query.run(&heat, None)?;
//! assert!(rows.iter().eq([(0, &[21.0][..]), (60_000, &[25.0][..])]));
//! # Ok::<(), redkite_series::Error>(())
//! ```

#![forbid(unsafe_code)]

mod aggregate;
mod bits;
mod buckets;
mod chunk;
mod error;
mod labels;
mod query;
mod rows;
mod rule;
mod sample;
mod samples;
mod series;
mod settings;
mod stored;

pub use aggregate::Aggregator;
pub use buckets::Buckets;
pub use error::Error;
pub use labels::{Labels, Matcher};
pub use query::{Aggregation, BucketTime, Query};
pub use rows::Rows;
pub use rule::{Rule, Update};
pub use sample::Sample;
pub use samples::ChunkInfo;
pub use series::{Added, Series};
pub use settings::{Duplicates, Settings};
