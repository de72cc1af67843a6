//! A small set of integers, sorted in one allocation.
//!
//! ```text
//!             width: u8 | members, ascending, each in `width` bytes, little-endian
//! {-1, 300} = 02        | ff ff  2c 01
//! ```
//! The width is the fewest bytes, from 1 to 8, that hold every member ever added.
//!
//! ```
//! let mut ids = redkite_encodings::intset::Intset::new();
//! assert!(ids.insert(300) && ids.insert(-1) && !ids.insert(300));
//! assert!(ids.iter().eq([-1, 300]));
//! ```

use std::cmp::Ordering;

use redkite_pages::allocated;

use crate::packed::Packed;

/// A sorted set of `i64`. A lookup is a binary search, and an edit moves the members after it.
#[derive(Clone, Debug, Default)]
pub struct Intset {
    /// Empty until the first insert.
    bytes: Packed,
}

impl Intset {
    /// An empty set, which allocates nothing.
    pub const fn new() -> Self {
        Self { bytes: Packed::EMPTY }
    }

    /// A copy of the set that [`as_bytes`](Self::as_bytes) gave `bytes` for.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec().into() }
    }

    /// The packed members.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The number of members.
    #[inline]
    pub fn len(&self) -> usize {
        self.members().len() / self.width()
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.members().is_empty()
    }

    /// The memory that the members occupy.
    pub fn heap_bytes(&self) -> usize {
        allocated(self.bytes.len())
    }

    /// The members, ascending.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = i64> + ExactSizeIterator + Clone {
        self.members().chunks_exact(self.width()).map(read_integer)
    }

    /// The member that has `index` smaller ones.
    pub fn get(&self, index: usize) -> Option<i64> {
        self.members().chunks_exact(self.width()).nth(index).map(read_integer)
    }

    /// Whether `member` is present.
    pub fn contains(&self, member: i64) -> bool {
        self.search(member).is_ok()
    }

    /// Adds `member`, and says whether it is new.
    pub fn insert(&mut self, member: i64) -> bool {
        let Err(index) = self.search(member) else { return false };
        if self.bytes.is_empty() || width_of(member) > self.width() {
            self.widen(width_of(member));
        }
        let width = self.width();
        let at = 1 + index * width;
        self.bytes.resize_span(at..at, width).copy_from_slice(&member.to_le_bytes()[..width]);
        true
    }

    /// Removes `member`, and says whether it was present.
    pub fn remove(&mut self, member: i64) -> bool {
        let Ok(index) = self.search(member) else { return false };
        let width = self.width();
        self.bytes.resize_span(1 + index * width..1 + (index + 1) * width, 0);
        true
    }

    fn search(&self, member: i64) -> Result<usize, usize> {
        let (members, width) = (self.members(), self.width());
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            match read_integer(&members[middle * width..][..width]).cmp(&member) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return Ok(middle),
                Ordering::Greater => high = middle,
            }
        }
        Err(low)
    }

    fn widen(&mut self, width: usize) {
        let mut bytes = Vec::with_capacity(1 + self.len() * width);
        bytes.push(width as u8);
        self.iter().for_each(|member| bytes.extend_from_slice(&member.to_le_bytes()[..width]));
        self.bytes = bytes.into();
    }

    #[inline]
    fn width(&self) -> usize {
        self.bytes.first().map_or(1, |&width| usize::from(width).clamp(1, 8))
    }

    #[inline]
    fn members(&self) -> &[u8] {
        self.bytes.get(1..).unwrap_or_default()
    }
}

/// The fewest bytes that hold `integer` with its sign.
#[inline]
pub(crate) fn width_of(integer: i64) -> usize {
    let magnitude = integer ^ (integer >> 63);
    (64 - magnitude.leading_zeros() as usize) / 8 + 1
}

/// The little-endian two's complement integer in one to eight `bytes`.
#[inline]
pub(crate) fn read_integer(bytes: &[u8]) -> i64 {
    let Some((&top, rest)) = bytes.split_last() else { return 0 };
    rest.iter().rfold(top.cast_signed().into(), |sum, &byte| sum << 8 | i64::from(byte))
}

#[test]
fn matches_a_tree_set_as_it_widens() {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    let mut rng = SmallRng::seed_from_u64(1);
    let (mut set, mut model) = (Intset::new(), std::collections::BTreeSet::new());
    for step in 0..2560 {
        let member = (rng.random::<i64>() >> 60 << 60) >> (63 - step / 40);
        if rng.random() {
            assert_eq!(set.insert(member), model.insert(member));
        } else {
            assert_eq!(set.remove(member), model.remove(&member));
        }
        assert_eq!(set.contains(member / 2), model.contains(&(member / 2)));
        assert_eq!(set.get(step % 50), model.iter().nth(step % 50).copied());
        assert!(Intset::from_bytes(set.as_bytes()).iter().eq(model.iter().copied()));
    }
}
