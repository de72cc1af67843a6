//! What a series keeps, and what it makes of a second sample at one time.

use crate::Error;

/// What becomes of a sample whose time has one already. The numbers are those that are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Duplicates {
    /// It is refused.
    #[default]
    Block = 1,
    /// It replaces the old one.
    Last,
    /// It is dropped.
    First,
    /// The lesser is kept.
    Min,
    /// The greater is kept.
    Max,
    /// The two are added.
    Sum,
}

impl Duplicates {
    /// Every policy.
    pub const ALL: &[Self] =
        &[Self::Block, Self::Last, Self::First, Self::Min, Self::Max, Self::Sum];

    /// Its name, in lower case.
    pub fn name(self) -> &'static str {
        ["block", "last", "first", "min", "max", "sum"][self as usize - 1]
    }

    /// The policy of this name, in any letter case.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| name.eq_ignore_ascii_case(it.name().as_bytes()))
    }

    /// A number is kept before a NaN, and the two cannot be compared or added.
    pub(crate) fn resolve(self, old: f64, new: f64) -> Result<f64, Error> {
        Ok(match self {
            Self::Last if new.is_nan() => old,
            Self::First if !old.is_nan() => old,
            Self::Last | Self::First => new,
            Self::Block => return Err(Error::Duplicate),
            _ if old.is_nan() != new.is_nan() => return Err(Error::Duplicate),
            Self::Min if old < new => old,
            Self::Max if old > new => old,
            Self::Min | Self::Max => new,
            Self::Sum => old + new,
        })
    }
}

/// How a series behaves. By default it keeps everything, and refuses a second sample at one time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// How far before the last sample others are kept, or 0 for no limit.
    pub retention: u64,
    /// The bytes of a chunk. In memory a chunk may grow to this, held between 256 and 4,096.
    pub chunk_bytes: u32,
    /// Whether the stored form is compressed. In memory samples always are.
    pub stores_compressed: bool,
    /// What becomes of a sample whose time has one already.
    pub duplicates: Duplicates,
    /// Under [`Duplicates::Last`], a new last sample is dropped if it is at most this much later
    /// than the one before, and within `ignored_change` of it.
    pub ignored_time: u64,
    /// See `ignored_time`.
    pub ignored_change: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            retention: 0,
            chunk_bytes: 4096,
            stores_compressed: true,
            duplicates: Duplicates::Block,
            ignored_time: 0,
            ignored_change: 0.0,
        }
    }
}
