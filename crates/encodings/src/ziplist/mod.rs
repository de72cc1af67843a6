//! A short sequence of byte strings in one allocation, at two bytes of overhead each.
//!
//! ```
//! use redkite_encodings::ziplist::Ziplist;
//!
//! let mut fields: Ziplist = [b"size", b"tall", b"hair", b"grey"].into_iter().collect();
//! let size = fields.groups::<2>().find(|pair| pair.entries[0] == b"size").unwrap().span;
//! fields.splice(size, &[b"size", b"short"]);
//! assert_eq!(fields.get(1), Some(&b"short"[..]));
//! assert_eq!(fields.iter().next_back(), Some(&b"grey"[..]));
//! ```
//!
//! The bytes are the entries back to back, with no header. They never reach a file, so the layout
//! is free to change.

mod element;
pub(crate) mod entry;

use std::ops::Range;

pub use element::{Element, parse_integer};
pub use entry::{Entries, Group, Groups};
use redkite_pages::allocated;

use crate::packed::Packed;

/// A packed sequence of byte strings. Finding and editing take time in proportion to its size.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ziplist {
    bytes: Packed,
    len: usize,
}

impl Ziplist {
    /// An empty ziplist, which allocates nothing.
    pub const fn new() -> Self {
        Self { bytes: Packed::EMPTY, len: 0 }
    }

    /// A copy of the ziplist that [`as_bytes`](Self::as_bytes) gave `bytes` for.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec().into(), len: Entries::new(bytes, 0..bytes.len()).count() }
    }

    /// The packed entries.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no entries.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The memory that the entries occupy.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        allocated(self.bytes.len())
    }

    /// The entries, from either end.
    #[inline]
    pub fn iter(&self) -> Entries<'_> {
        Entries::new(&self.bytes, 0..self.bytes.len())
    }

    /// The entries `N` at a time with their byte offsets, from either end.
    #[inline]
    pub fn groups<const N: usize>(&self) -> Groups<'_, N> {
        Groups(self.iter())
    }

    /// The entries whose indexes are in `range`, reached from the nearer end.
    pub fn range(&self, range: Range<usize>) -> Entries<'_> {
        self.iter().narrow(self.len, range)
    }

    /// The entry at `index`.
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        self.range(index..self.len).next()
    }

    /// Appends `entry`.
    pub fn push(&mut self, entry: &[u8]) {
        self.splice(self.bytes.len()..self.bytes.len(), &[entry]);
    }

    /// Replaces the entries at the byte offsets `span` with `entries`. An empty span inserts, and
    /// no entries removes. Offsets come from [`Entries::span`] or [`Group::span`].
    ///
    /// # Panics
    /// If `span` is out of bounds.
    pub fn splice(&mut self, span: Range<usize>, entries: &[&[u8]]) {
        self.len = self.len + entries.len() - Entries::new(&self.bytes, span.clone()).count();
        let added: usize = entries.iter().map(|entry| entry::size(entry.len())).sum();
        let mut room = self.bytes.resize_span(span, added);
        for entry in entries {
            let (this, rest) = room.split_at_mut(entry::size(entry.len()));
            entry::write(this, entry);
            room = rest;
        }
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for Ziplist {
    fn from_iter<I: IntoIterator<Item = T>>(entries: I) -> Self {
        let mut ziplist = Self::new();
        entries.into_iter().for_each(|entry| ziplist.push(entry.as_ref()));
        ziplist
    }
}

#[test]
fn matches_a_vector_at_every_entry_width() {
    use rand::{Rng, SeedableRng, rngs::SmallRng, seq::IndexedRandom};

    let mut rng = SmallRng::seed_from_u64(1);
    let (mut ziplist, mut model) = (Ziplist::new(), Vec::<Vec<u8>>::new());
    for _ in 0..2000 {
        let start = rng.random_range(0..=model.len());
        let range = start..rng.random_range(start..=model.len().min(start + 3));
        let lens = [0, 1, 5, 253, 254, 255, 65_535, 65_536];
        let added: Vec<_> = (0..rng.random_range(0..3))
            .map(|_| vec![rng.random_range(0xfd..=0xff); *lens.choose(&mut rng).unwrap()])
            .collect();
        assert!(ziplist.range(range.clone()).eq(&model[range.clone()]));
        let span = ziplist.range(range.clone()).span();
        ziplist.splice(span, &added.iter().map(Vec::as_slice).collect::<Vec<_>>());
        model.splice(range, added);
        assert!(ziplist.iter().rev().eq(model.iter().rev()));
        assert_eq!(ziplist.len(), model.len());
        assert_eq!(Ziplist::from_bytes(ziplist.as_bytes()), ziplist);
    }
}
