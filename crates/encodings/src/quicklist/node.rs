//! One page of a quicklist.
//!
//! ```text
//! free | entry | entry | ... | free
//!      ^ start               ^ end
//! ```
//! The bounds live beside the page and not in it, so a pop never copies a shared page.

use std::ops::Range;

use redkite_pages::{Block, ShouldMove, allocated};

use super::End;
use crate::ziplist::{Entries, entry};

const OVERHEAD: usize = Block::<()>::OVERHEAD;

/// The most bytes of entries in a node that has more than one.
pub(super) const NODE_BYTES: usize = 4096 - OVERHEAD;

#[derive(Clone, Debug)]
pub(super) struct Node {
    page: Block,
    start: u32,
    end: u32,
    len: u32,
}

impl Node {
    /// An empty node with at least `room` bytes for pushes at `end`.
    pub(super) fn with_room(room: usize, end: End) -> Self {
        let room = allocated(OVERHEAD + room) - OVERHEAD;
        let page = Block::with_bytes((), &[], room, 0);
        let at = if end == End::Front { room as u32 } else { 0 };
        Self { page, start: at, end: at, len: 0 }
    }

    /// A node just big enough for `entries`.
    pub(super) fn of<'a>(entries: impl Iterator<Item = &'a [u8]> + Clone) -> Self {
        let room = entries.clone().map(|entry| entry::size(entry.len())).sum();
        let mut node = Self::with_room(room, End::Back);
        entries.for_each(|entry| node.push(End::Back, entry));
        node
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len as usize
    }

    /// The bytes that the entries take.
    #[inline]
    pub(super) fn size(&self) -> usize {
        self.span().len()
    }

    /// The memory of the page and of this handle.
    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.page.heap_bytes() + size_of::<Self>()
    }

    #[inline]
    pub(super) fn iter(&self) -> Entries<'_> {
        Entries::new(self.page.bytes(), self.span())
    }

    #[inline]
    pub(super) fn range(&self, range: Range<usize>) -> Entries<'_> {
        self.iter().narrow(self.len(), range)
    }

    /// The free bytes at `end`.
    #[inline]
    pub(super) fn room(&self, end: End) -> usize {
        match end {
            End::Front => self.start as usize,
            End::Back => self.page.bytes().len() - self.end as usize,
        }
    }

    /// Adds `entry`, for which there must be room.
    #[inline]
    pub(super) fn push(&mut self, end: End, entry: &[u8]) {
        let size = entry::size(entry.len()) as u32;
        let at = match end {
            End::Front => {
                self.start -= size;
                self.start
            }
            End::Back => {
                self.end += size;
                self.end - size
            }
        };
        self.len += 1;
        entry::write(&mut self.page.make_mut().1[at as usize..][..size as usize], entry);
    }

    /// Forgets `count` entries at `end`.
    #[inline]
    pub(super) fn discard(&mut self, end: End, count: usize) {
        let kept = if end == End::Front { count..self.len() } else { 0..self.len() - count };
        let span = self.range(kept).span();
        (self.start, self.end) = (span.start as u32, span.end as u32);
        self.len -= count as u32;
    }

    /// Replaces the entries at the indexes `range` with `entry`.
    pub(super) fn splice(&mut self, range: Range<usize>, entry: &[u8]) {
        let (span, size) = (self.range(range.clone()).span(), entry::size(entry.len()));
        if span.len() == size {
            entry::write(&mut self.page.make_mut().1[span], entry);
        } else {
            let mut node = Self::with_room(self.size() - span.len() + size, End::Back);
            node.append(&self.page.bytes()[self.span().start..span.start], range.start);
            node.push(End::Back, entry);
            node.append(&self.page.bytes()[span.end..self.span().end], self.len() - range.end);
            *self = node;
        }
    }

    /// Removes up to `limit` entries equal to `entry`, nearest to `from` first, and counts them.
    pub(super) fn remove_equal(&mut self, entry: &[u8], from: End, limit: usize) -> usize {
        let (mut unseen, mut removed) = (self.span(), 0);
        while removed < limit
            && let Some(found) = self.find(entry, from, unseen.clone())
        {
            // The gap closes from the side that has been seen, so that the rest stays in place.
            let Range { start, end } = self.span();
            if from == End::Front {
                self.shift(start..found.start, start + found.len());
                (self.start, unseen.start) = (self.start + found.len() as u32, found.end);
            } else {
                self.shift(found.end..end, found.start);
                (self.end, unseen.end) = (self.end - found.len() as u32, found.start);
            }
            (self.len, removed) = (self.len - 1, removed + 1);
        }
        if self.size() * 2 < self.page.bytes().len() && self.len > 0 {
            self.shrink_to_fit();
        }
        removed
    }

    /// The bytes of the entry equal to `entry` that is nearest to `from`, among those in `span`.
    #[inline]
    fn find(&self, entry: &[u8], from: End, span: Range<usize>) -> Option<Range<usize>> {
        let (mut entries, size) = (Entries::new(self.page.bytes(), span), entry::size(entry.len()));
        let start = match from {
            End::Front => entries.find(|&it| it == entry).map(|_| entries.span().start - size),
            End::Back => entries.rfind(|&it| it == entry).map(|_| entries.span().end),
        };
        start.map(|start| start..start + size)
    }

    pub(super) fn contains(&self, entry: &[u8], from: End) -> bool {
        self.find(entry, from, self.span()).is_some()
    }

    fn shift(&mut self, bytes: Range<usize>, to: usize) {
        if !bytes.is_empty() {
            self.page.make_mut().1.copy_within(bytes, to);
        }
    }

    pub(super) fn relocate(&mut self, should_move: ShouldMove<'_>) {
        self.page.relocate(should_move);
    }

    /// Moves to a page with at least `room` free bytes at `end`.
    pub(super) fn grow(&mut self, room: usize, end: End) {
        let mut grown = Self::with_room(self.size() + room, end);
        if end == End::Front {
            grown.start -= self.size() as u32;
            grown.end = grown.start;
        }
        grown.append(&self.page.bytes()[self.span()], self.len());
        *self = grown;
    }

    /// Moves to a smaller page if a good part of this one is free.
    pub(super) fn shrink_to_fit(&mut self) {
        if allocated(OVERHEAD + self.size()) < self.page.heap_bytes() {
            *self = Self::joined(&[self]);
        }
    }

    /// A node just big enough for the entries of all `nodes`.
    pub(super) fn joined(nodes: &[&Self]) -> Self {
        let mut joined = Self::with_room(nodes.iter().map(|node| node.size()).sum(), End::Back);
        nodes.iter().for_each(|node| joined.append(&node.page.bytes()[node.span()], node.len()));
        joined
    }

    fn append(&mut self, packed: &[u8], count: usize) {
        self.page.make_mut().1[self.end as usize..][..packed.len()].copy_from_slice(packed);
        self.end += packed.len() as u32;
        self.len += count as u32;
    }

    #[inline]
    fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}
