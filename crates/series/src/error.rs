//! Why a request is refused.

/// Why a series refused a request. It is unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The time is before the retention period.
    #[error("the time is before the retention period")]
    TooOld,
    /// There is a sample at that time, and the policy does not let the two be combined.
    #[error("there is a sample at that time already")]
    Duplicate,
    /// A query would make more empty buckets than it allows.
    #[error("the range has too many empty buckets")]
    TooManyBuckets,
}
