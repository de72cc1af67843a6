//! The tag that tells the types of value apart.

use crate::{BloomFilter, Structure};

/// A type of value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Kind {
    /// [`Str`](crate::Str)
    String,
    /// [`List`](crate::List)
    List,
    /// [`Set`](crate::Set)
    Set,
    /// [`SortedSet`](crate::SortedSet)
    SortedSet,
    /// [`Hash`](crate::Hash)
    Hash,
    /// [`Stream`](crate::Stream)
    Stream,
    /// [`BloomFilter`]
    Bloom,
    /// Any other [`Structure`]. [`Item::type_name`](crate::Item::type_name) says which.
    Extension,
}

impl Kind {
    /// Every kind that stands for one type.
    pub const ALL: &[Self] = &[
        Self::String,
        Self::List,
        Self::Set,
        Self::SortedSet,
        Self::Hash,
        Self::Stream,
        Self::Bloom,
    ];

    /// The name that TYPE gives.
    pub const fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::List => "list",
            Self::Set => "set",
            Self::SortedSet => "zset",
            Self::Hash => "hash",
            Self::Stream => "stream",
            Self::Bloom => BloomFilter::NAME,
            Self::Extension => "extension",
        }
    }

    /// Bloom filters were released with a kind of their own, and keep it.
    pub(crate) const fn of_extension(name: &str) -> Self {
        if matches!(name.as_bytes(), b"MBbloom--") { Self::Bloom } else { Self::Extension }
    }
}
