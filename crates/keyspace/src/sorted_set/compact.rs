//! A small sorted set: a ziplist of member, score, member, score, in order.
//!
//! A whole score that fits 56 bits takes only the bytes that it needs, zigzag encoded. Any other
//! takes the eight of its `f64`. Negative zero becomes zero, as it does in Redis's small sets,
//! unless this set is oversize.

use std::ops::Range;

use redkite_encodings::skiplist::precedes;
use redkite_encodings::ziplist::{Entries, Ziplist};

use super::{DuplicateMember, Entry};

#[derive(Clone, Debug, Default)]
pub(super) struct Compact {
    pairs: Ziplist,
    /// Whether it has held a member that is too long for Redis to pack.
    pub is_oversize: bool,
}

impl Compact {
    pub fn from_sorted<'a>(
        entries: impl Iterator<Item = Entry<'a>> + Clone,
        is_oversize: bool,
    ) -> Result<Self, DuplicateMember> {
        let mut members: Vec<_> = entries.clone().map(|(member, _)| member).collect();
        members.sort_unstable();
        if members.windows(2).any(|two| two[0] == two[1]) {
            return Err(DuplicateMember);
        }
        let mut set = Self { is_oversize, ..Self::default() };
        entries.for_each(|entry| set.insert_at(set.as_bytes().len(), entry));
        Ok(set)
    }

    pub fn from_bytes(bytes: &[u8], is_oversize: bool) -> Self {
        Self { pairs: Ziplist::from_bytes(bytes), is_oversize }
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.pairs.as_bytes()
    }

    pub fn len(&self) -> usize {
        self.pairs.len() / 2
    }

    pub fn heap_bytes(&self) -> usize {
        self.pairs.heap_bytes()
    }

    /// The bytes that `member` and its score take, and the score.
    pub fn find(&self, member: &[u8]) -> Option<(Range<usize>, f64)> {
        let pair = self.pairs.groups::<2>().find(|pair| pair.entries[0] == member)?;
        Some((pair.span, decode(pair.entries[1])))
    }

    pub fn score(&self, member: &[u8]) -> Option<f64> {
        self.find(member).map(|(_, score)| score)
    }

    pub fn rank(&self, member: &[u8]) -> Option<(usize, f64)> {
        let mut pairs = self.pairs.groups::<2>().enumerate();
        let (rank, pair) = pairs.find(|(_, pair)| pair.entries[0] == member)?;
        Some((rank, decode(pair.entries[1])))
    }

    pub fn partition_point(&self, is_before: impl Fn(Entry<'_>) -> bool) -> usize {
        self.iter().take_while(|&entry| is_before(entry)).count()
    }

    pub fn range(&self, ranks: Range<usize>) -> Iter<'_> {
        Iter { entries: self.pairs.range(2 * ranks.start..2 * ranks.end), len: ranks.len() }
    }

    pub fn iter(&self) -> Iter<'_> {
        Iter { entries: self.pairs.iter(), len: self.len() }
    }

    /// Puts `entry` in its place, having removed the `old` bytes that [`Compact::find`] gave.
    pub fn put(&mut self, old: Option<Range<usize>>, entry: Entry<'_>) {
        if let Some(span) = old {
            self.pairs.splice(span, &[]);
        }
        // From the end, since scores are often times and so ascend.
        let mut pairs = self.pairs.groups::<2>().rev();
        let before = pairs.find(|pair| precedes((pair.entries[0], decode(pair.entries[1])), entry));
        self.insert_at(before.map_or(0, |pair| pair.span.end), entry);
    }

    pub fn remove(&mut self, member: &[u8]) -> Option<f64> {
        let (span, score) = self.find(member)?;
        self.pairs.splice(span, &[]);
        Some(score)
    }

    pub fn remove_range(&mut self, ranks: Range<usize>) {
        self.pairs.splice(self.range(ranks).entries.span(), &[]);
    }

    fn insert_at(&mut self, offset: usize, (member, score): Entry<'_>) {
        let (bytes, len) = encode(if self.is_oversize { score } else { score + 0.0 });
        self.pairs.splice(offset..offset, &[member, &bytes[..len]]);
    }
}

fn encode(score: f64) -> ([u8; 8], usize) {
    let whole = score as i64;
    let zigzag = (whole << 1 ^ whole >> 63) as u64;
    if (whole as f64).to_bits() == score.to_bits() && zigzag < 1 << 56 {
        (zigzag.to_le_bytes(), 8 - zigzag.leading_zeros() as usize / 8)
    } else {
        (score.to_le_bytes(), 8)
    }
}

#[inline]
fn decode(bytes: &[u8]) -> f64 {
    if let Ok(float) = bytes.try_into() {
        return f64::from_le_bytes(float);
    }
    let zigzag = bytes.iter().rev().fold(0, |value, &byte| value << 8 | i64::from(byte));
    (zigzag >> 1 ^ -(zigzag & 1)) as f64
}

#[derive(Clone)]
pub(super) struct Iter<'a> {
    entries: Entries<'a>,
    len: usize,
}

impl<'a> Iterator for Iter<'a> {
    type Item = Entry<'a>;

    #[inline]
    fn next(&mut self) -> Option<Entry<'a>> {
        self.len = self.len.checked_sub(1)?;
        Some((self.entries.next()?, decode(self.entries.next()?)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len, Some(self.len))
    }
}

impl<'a> DoubleEndedIterator for Iter<'a> {
    #[inline]
    fn next_back(&mut self) -> Option<Entry<'a>> {
        self.len = self.len.checked_sub(1)?;
        let score = decode(self.entries.next_back()?);
        Some((self.entries.next_back()?, score))
    }
}
