//! A long sequence of byte strings, in copy-on-write pages.
//!
//! ```text
//! Quicklist -> chunks of about 128 nodes -> nodes of up to 4 KB -> ziplist entries
//! ```
//! Each level knows how many entries it holds, so an index skips whole chunks and nodes. The nodes
//! at the ends keep their free space facing outward, so a push at either end moves nothing. An
//! entry too long for a node has one to itself. A clone shares the chunks, and a later write copies
//! one chunk's handles and one page.
//!
//! ```
//! use redkite_encodings::quicklist::{End, Quicklist};
//!
//! let mut jobs = Quicklist::new();
//! jobs.push(End::Front, b"first");
//! jobs.push(End::Front, b"second");
//! let frozen = jobs.clone();
//! jobs.discard(End::Back, 1);
//! assert!(jobs.iter().eq([b"second"]));
//! assert_eq!(frozen.get(1), Some(&b"first"[..]));
//! ```

mod chunk;
mod node;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;
use std::ptr;

use chunk::{CHUNK_NODES, Chunk, Totals};
use node::{NODE_BYTES, Node};
use redkite_pages::{Arc, ShouldMove, allocated};

use crate::ziplist::entry;

/// One end of a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// Index 0: the left, or head.
    Front,
    /// The highest index: the right, or tail.
    Back,
}

impl End {
    /// The indexes of the `count` items nearest to this end, out of `len`.
    #[inline]
    pub fn nearest(self, count: usize, len: usize) -> Range<usize> {
        match self {
            Self::Front => 0..count.min(len),
            Self::Back => len.saturating_sub(count)..len,
        }
    }

    /// The index of the item at this end, out of `len`.
    #[inline]
    fn index(self, len: usize) -> usize {
        self.nearest(1, len).start
    }

    /// The indexes of `len` items, starting from this end.
    fn walk(self, len: usize) -> impl Iterator<Item = usize> {
        (0..len).map(move |step| if self == Self::Front { step } else { len - 1 - step })
    }
}

/// A double-ended queue of byte strings, each shorter than 4 GiB, with a cheap clone.
#[derive(Clone, Debug, Default)]
pub struct Quicklist {
    /// None of them is empty.
    chunks: VecDeque<Chunk>,
    totals: Totals,
}

impl Quicklist {
    /// An empty list, which allocates nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.totals.len
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes that the entries would take in a ziplist.
    #[inline]
    pub fn packed_size(&self) -> usize {
        self.totals.size
    }

    /// The memory that the list occupies.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        let chunk = size_of::<Chunk>() + allocated(size_of::<(usize, VecDeque<Node>)>());
        self.totals.heap_bytes + self.chunks.len() * chunk
    }

    /// The entries, from either end.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.chunks.iter().flat_map(|chunk| chunk.nodes.iter()).flat_map(Node::iter)
    }

    /// The entries from index `start` on.
    pub fn iter_from(&self, start: usize) -> impl Iterator<Item = &[u8]> {
        let (at, index) = self.locate(start);
        let mut chunks = self.chunks.range(at..);
        let (at, mut skipped) = self.chunks.get(at).map_or((0, 0), |chunk| chunk.locate(index));
        let first = chunks.next().map(|chunk| chunk.nodes.range(at..)).unwrap_or_default();
        let nodes = first.chain(chunks.flat_map(|chunk| chunk.nodes.iter()));
        nodes.flat_map(move |node| node.range(std::mem::take(&mut skipped)..node.len()))
    }

    /// The entry at `index`.
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        let (at, index) = self.locate(index);
        let chunk = self.chunks.get(at)?;
        let (at, index) = chunk.locate(index);
        chunk.nodes[at].range(index..index + 1).next()
    }

    /// Adds `entry` at `end`.
    #[inline]
    pub fn push(&mut self, end: End, entry: &[u8]) {
        let size = entry::size(entry.len());
        let chunk = self.chunks.get(end.index(self.chunks.len()));
        if chunk.is_none_or(|chunk| chunk.nodes[end.index(chunk.nodes.len())].room(end) < size) {
            self.make_room(end, size);
        }
        self.edit(end.index(self.chunks.len()), |chunk| {
            chunk.edit(end.index(chunk.nodes.len()), |node| node.push(end, entry));
        });
    }

    /// Removes up to `count` entries at `end`, dropping whole pages unread.
    #[inline]
    pub fn discard(&mut self, end: End, count: usize) {
        let mut count = count.min(self.len());
        while count > 0 {
            let at = end.index(self.chunks.len());
            let totals = self.chunks[at].totals;
            if count < totals.len {
                return self.edit(at, |chunk| chunk.discard(end, count));
            }
            self.chunks.remove(at);
            self.totals.replace(totals, Totals::default());
            count -= totals.len;
        }
    }

    /// Puts `entry` at `index`, before the entry that is there, or last if there is none.
    pub fn insert(&mut self, index: usize, entry: &[u8]) {
        match index {
            0 => self.push(End::Front, entry),
            _ if index >= self.len() => self.push(End::Back, entry),
            _ => self.splice(index, 0, entry),
        }
    }

    /// Replaces the entry at `index`.
    ///
    /// # Panics
    /// If there is none.
    pub fn set(&mut self, index: usize, entry: &[u8]) {
        assert!(index < self.len(), "no entry at this index");
        self.splice(index, 1, entry);
    }

    /// Removes up to `limit` entries equal to `entry`, nearest to `from` first, and counts them.
    pub fn remove_equal(&mut self, entry: &[u8], from: End, limit: usize) -> usize {
        let (mut removed, mut has_empty_chunk) = (0, false);
        for at in from.walk(self.chunks.len()) {
            self.edit(at, |chunk| removed += chunk.remove_equal(entry, from, limit - removed));
            has_empty_chunk |= self.chunks[at].totals.len == 0;
            if removed == limit {
                break;
            }
        }
        if has_empty_chunk {
            self.chunks.retain(|chunk| chunk.totals.len > 0);
        }
        removed
    }

    /// Reallocates the pages that `should_move` the address of, among a hundred or so from
    /// `cursor` on, unless a clone shares them. Returns the next cursor, or `None` after the last.
    pub fn compact(&mut self, cursor: usize, should_move: ShouldMove<'_>) -> Option<usize> {
        if cursor == 0 && should_move(ptr::from_ref(self.chunks.front()?).cast()) {
            self.chunks = self.chunks.clone();
        }
        self.chunks.get_mut(cursor)?.compact(should_move);
        (cursor + 1 < self.chunks.len()).then_some(cursor + 1)
    }

    /// Visits the entries in order, releasing each page once it is passed.
    pub fn drain(self, mut visit: impl FnMut(&[u8])) {
        for chunk in self.chunks {
            for node in Arc::unwrap_or_clone(chunk.nodes) {
                node.iter().for_each(&mut visit);
            }
        }
    }

    fn splice(&mut self, index: usize, removed: usize, entry: &[u8]) {
        let (at, index) = self.locate(index);
        self.edit(at, |chunk| chunk.splice(index, removed, entry));
        if self.chunks[at].nodes.len() > 2 * CHUNK_NODES {
            let second = self.chunks[at].split();
            self.chunks.insert(at + 1, second);
        }
    }

    #[cold]
    fn make_room(&mut self, end: End, size: usize) {
        // A short list's outer node grows in steps, so that its free space stays in proportion.
        let room = (self.totals.size / 16).clamp(256, NODE_BYTES).max(size);
        let outside = |len| if end == End::Front { 0 } else { len };
        let at = end.index(self.chunks.len());
        if let Some(chunk) = self.chunks.get(at) {
            let outer = end.index(chunk.nodes.len());
            let spare = NODE_BYTES.saturating_sub(chunk.nodes[outer].size());
            if size <= spare {
                let grow = |node: &mut Node| node.grow(room.min(spare), end);
                return self.edit(at, |chunk| chunk.edit(outer, grow));
            }
            self.edit(at, |chunk| chunk.edit(outer, Node::shrink_to_fit));
        }
        if self.chunks.get(at).is_none_or(|chunk| chunk.nodes.len() >= CHUNK_NODES) {
            self.chunks.insert(outside(self.chunks.len()), Chunk::default());
        }
        self.edit(end.index(self.chunks.len()), |chunk| {
            chunk.insert(outside(chunk.nodes.len()), Node::with_room(room, end));
        });
    }

    #[inline]
    fn edit(&mut self, index: usize, edit: impl FnOnce(&mut Chunk)) {
        let chunk = &mut self.chunks[index];
        let old = chunk.totals;
        edit(chunk);
        self.totals.replace(old, chunk.totals);
    }

    fn locate(&self, index: usize) -> (usize, usize) {
        locate(self.chunks.iter().map(|chunk| chunk.totals.len), self.len(), index)
    }
}

/// Which of the parts, whose lengths sum to `total`, holds item `index`, and where in that part.
/// An index past the end gives the end of the last part.
fn locate(
    lens: impl DoubleEndedIterator<Item = usize> + ExactSizeIterator,
    total: usize,
    index: usize,
) -> (usize, usize) {
    let index = index.min(total);
    if index < total / 2 {
        let mut start = 0;
        for (part, len) in lens.enumerate() {
            if index < start + len {
                return (part, index - start);
            }
            start += len;
        }
    } else {
        let mut start = total;
        for (part, len) in lens.enumerate().rev() {
            start -= len;
            if index >= start {
                return (part, index - start);
            }
        }
    }
    (0, 0)
}
