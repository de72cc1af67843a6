//! A page of consecutive entries.
//!
//! ```text
//! tags: n x u8 | starts: n x u16 | records: n x (score: f64, member) | spare
//! ```
//! A tag is the low byte of a member's hash. A start is a record's offset from the first record,
//! and the last record ends at `used`. Invariant: there are at most [`MAX_ENTRIES`] entries in
//! [`MAX_BYTES`], or else a single entry of any length.

use std::ops::Range;

use redkite_pages::{Block, Page, ShouldMove, roomy};

use super::Entry;
use super::node::{count_through, partition_point, prefetch_span};

pub(super) const MAX_ENTRIES: usize = 40;
const MAX_BYTES: usize = 4096 - Block::<()>::OVERHEAD;
const SCORE: usize = size_of::<f64>();
/// The bytes of an entry's tag and start.
const SLOT: usize = 3;

#[derive(Clone)]
pub(super) struct Run {
    block: Block,
    used: u32,
    len: u32,
}

impl Default for Run {
    fn default() -> Self {
        Self::of(std::iter::empty())
    }
}

/// A block of at least `size` bytes with room to grow.
fn block(start: &[u8], size: usize) -> Block {
    let overhead = Block::<()>::OVERHEAD;
    Block::with_bytes((), start, roomy(overhead + size) - overhead, 0)
}

impl Run {
    pub fn relocate(&mut self, should_move: ShouldMove<'_>) {
        self.block.relocate(should_move);
    }

    /// Whether `len` entries of `member_bytes` in all may share a run.
    pub fn holds(len: usize, member_bytes: usize) -> bool {
        len <= 1 || (len <= MAX_ENTRIES && len * (SLOT + SCORE) + member_bytes <= MAX_BYTES)
    }

    /// A run of ordered entries, each with its hash, that [`Run::holds`].
    pub fn of<'a>(entries: impl Iterator<Item = (Entry<'a>, u32)> + Clone) -> Self {
        let sizes = entries.clone().map(|((member, _), _)| SLOT + SCORE + member.len());
        let (len, used) = sizes.fold((0, 0), |(len, used), size| (len + 1, used + size));
        let mut block = block(&[], used);
        let (tags, rest) = block.make_mut().1.split_at_mut(len);
        let (starts, records) = rest.split_at_mut(2 * len);
        let mut start = 0;
        for (position, ((member, score), hash)) in entries.enumerate() {
            tags[position] = hash as u8;
            starts.as_chunks_mut().0[position] = (start as u16).to_le_bytes();
            write_record(&mut records[start..], (member, score));
            start += SCORE + member.len();
        }
        Self { block, used: used as u32, len: len as u32 }
    }

    /// A run of parts of other runs.
    pub fn join(parts: &[(&Self, Range<usize>)]) -> Self {
        Self::of(parts.iter().flat_map(|(run, positions)| {
            positions
                .clone()
                .map(|position| (run.get(position), run.block.bytes()[position].into()))
        }))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.block.heap_bytes()
    }

    #[inline]
    pub fn has_room_for(&self, member: &[u8]) -> bool {
        Self::holds(self.len() + 1, self.member_bytes() + member.len())
    }

    pub fn is_sparse(&self) -> bool {
        self.len() < MAX_ENTRIES / 5 && (self.used as usize) < MAX_BYTES / 5
    }

    /// Whether the two would make one run that is not about to split again.
    pub fn can_merge_with(&self, other: &Self) -> bool {
        self.len() + other.len() <= MAX_ENTRIES * 3 / 4
            && self.used as usize + other.used as usize <= MAX_BYTES * 3 / 4
    }

    /// Starts loading the whole page, ahead of a search or a write.
    #[inline]
    pub fn prefetch(&self) {
        prefetch_span(self.block.bytes().as_ptr(), (self.used as usize).min(MAX_BYTES));
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> Entry<'_> {
        let record = &self.block.bytes()[self.offset(position)..self.offset(position + 1)];
        let (score, member) = record.split_first_chunk().expect("a record starts with its score");
        (member, f64::from_le_bytes(*score))
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        (0..self.len()).map(|position| self.get(position))
    }

    /// The entries that may have this hash, with their positions.
    #[inline]
    pub fn tagged(&self, hash: u32) -> impl Iterator<Item = (usize, Entry<'_>)> {
        let tags = &self.block.bytes()[..self.len()];
        memchr::memchr_iter(hash as u8, tags).map(|position| (position, self.get(position)))
    }

    #[inline]
    pub fn partition_point(&self, is_before: impl Fn(Entry<'_>) -> bool) -> usize {
        partition_point(0..self.len(), |position| is_before(self.get(position)))
    }

    pub fn insert(&mut self, entry: Entry<'_>, hash: u32) {
        let position = self.position_for(entry);
        let (len, used, at) = (self.len(), self.used as usize, self.offset(position));
        let size = SCORE + entry.0.len();
        if used + SLOT + size > self.block.bytes().len() {
            self.block = block(&self.block.bytes()[..used], used + SLOT + size);
        }
        let bytes = self.block.make_mut().1;
        let start_at = len + 2 * position;
        bytes.copy_within(at..used, at + SLOT + size);
        bytes.copy_within(start_at..at, start_at + SLOT);
        bytes.copy_within(position..start_at, position + 1);
        bytes[position] = hash as u8;
        let starts = &mut bytes[start_at + 1..SLOT * (len + 1)].as_chunks_mut().0;
        starts[0] = ((at - SLOT * len) as u16).to_le_bytes();
        shift(&mut starts[1..], size as u16);
        write_record(&mut bytes[at + SLOT..], entry);
        self.used += (SLOT + size) as u32;
        self.len += 1;
    }

    pub fn remove(&mut self, positions: Range<usize>) {
        let (len, used, count) = (self.len(), self.used as usize, positions.len());
        if count == len {
            *self = Self::default();
            return;
        }
        let records = self.offset(positions.start)..self.offset(positions.end);
        let later_starts = len + 2 * positions.end;
        let bytes = self.block.make_mut().1;
        let back = (records.len() as u16).wrapping_neg();
        shift(bytes[later_starts..SLOT * len].as_chunks_mut().0, back);
        bytes.copy_within(positions.end..len + 2 * positions.start, positions.start);
        bytes.copy_within(later_starts..records.start, later_starts - SLOT * count);
        bytes.copy_within(records.end..used, records.start - SLOT * count);
        let used = used - SLOT * count - records.len();
        // The margin keeps a run at the edge of a size class from being copied to and fro.
        if roomy(Block::<()>::OVERHEAD + used + used / 8) < self.block.heap_bytes() {
            self.block = block(&self.block.bytes()[..used], used + used / 8);
        }
        self.used = used as u32;
        self.len -= count as u32;
    }

    fn position_for(&self, entry: Entry<'_>) -> usize {
        let (starts, records) = self.block.bytes()[self.len()..].split_at(2 * self.len());
        let score = |position: usize| {
            let start = usize::from(u16::from_le_bytes(starts.as_chunks().0[position]));
            f64::from_le_bytes(records[start..start + SCORE].as_chunks().0[0])
        };
        count_through(entry, self.len(), score, |position| self.get(position).0)
    }

    fn member_bytes(&self) -> usize {
        self.used as usize - self.len() * (SLOT + SCORE)
    }

    /// Where a record starts in the page.
    #[inline]
    fn offset(&self, position: usize) -> usize {
        if position == self.len() {
            return self.used as usize;
        }
        let start = self.block.bytes()[self.len()..].as_chunks().0[position];
        SLOT * self.len() + usize::from(u16::from_le_bytes(start))
    }
}

impl Page for Run {
    fn is_unique(&self) -> bool {
        self.block.is_unique()
    }
}

fn write_record(to: &mut [u8], (member, score): Entry<'_>) {
    to[..SCORE].copy_from_slice(&score.to_le_bytes());
    to[SCORE..][..member.len()].copy_from_slice(member);
}

fn shift(starts: &mut [[u8; 2]], by: u16) {
    for start in starts {
        *start = u16::from_le_bytes(*start).wrapping_add(by).to_le_bytes();
    }
}
