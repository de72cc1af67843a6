//! Consecutive entries of a container: their packed bytes, and the large values that they link to.
//!
//! Invariant: `bytes` holds `len` entries, and the nth link among them stands for `links[n]`.

use std::ops::Range;

use redkite_pages::{Leaf, allocated};

use crate::packed::{Cursor, LINK, Name, Shape};

/// The weight past which a run is split.
const MAX_WEIGHT: usize = 8192;
/// What an entry weighs besides its bytes. This bounds the steps of a scan.
const ENTRY_WEIGHT: usize = 32;

/// A value that may be too large to pack.
pub(crate) trait Linked: Clone {
    fn from_packed(bytes: &[u8]) -> Self;
    fn as_packed(&self) -> Option<&[u8]>;
    fn heap_bytes(&self) -> usize;
}

#[derive(Clone)]
pub(crate) struct Run<V> {
    shape: Shape,
    len: u32,
    bytes: Vec<u8>,
    links: Vec<V>,
}

/// A place between entries.
#[derive(Clone, Copy, Default)]
struct Mark {
    byte: usize,
    link: usize,
}

impl<V: Linked> Run<V> {
    /// A run of the entries in a packed container's body.
    pub fn new(shape: Shape, body: &[u8]) -> Self {
        let mut run = Self { shape, len: 0, bytes: Vec::new(), links: Vec::new() };
        run.extend(body);
        run
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn links(&self) -> &[V] {
        &self.links
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { shape: self.shape, rest: &self.bytes }
    }

    /// Appends the entries in a packed container's body.
    pub fn extend(&mut self, body: &[u8]) {
        self.len += Cursor { shape: self.shape, rest: body }.count() as u32;
        self.splice(self.bytes.len()..self.bytes.len(), body);
    }

    pub fn insert(&mut self, at: usize, name: Name<'_>, value: V) {
        let mark = self.advance(Mark::default(), 0..at);
        self.splice(mark.byte..mark.byte, name.0);
        let start = mark.byte + name.0.len();
        self.store(start..start, mark.link, value);
        self.len += 1;
    }

    pub fn remove(&mut self, entries: Range<usize>) {
        let start = self.advance(Mark::default(), 0..entries.start);
        let end = self.advance(start, entries.clone());
        self.splice(start.byte..end.byte, &[]);
        self.links.drain(start.link..end.link);
        self.len -= entries.len() as u32;
    }

    /// Changes the value of entry `at`.
    pub fn update<R>(&mut self, at: usize, change: impl FnOnce(&mut V) -> R) -> R {
        let mark = self.advance(Mark::default(), 0..at);
        let entry = Cursor { shape: self.shape, rest: &self.bytes[mark.byte..] }.next();
        let (name, bytes) = entry.expect("the entry is in this run");
        let start = mark.byte + name.0.len();
        let place = start..start + bytes.len();
        let mut value =
            if bytes == [LINK] { self.links.remove(mark.link) } else { V::from_packed(bytes) };
        let result = change(&mut value);
        self.store(place, mark.link, value);
        result
    }

    /// Moves `mark` from the start of `entries` to their end.
    fn advance(&self, mut mark: Mark, entries: Range<usize>) -> Mark {
        if entries.end == self.len as usize {
            return Mark { byte: self.bytes.len(), link: self.links.len() };
        }
        let mut cursor = Cursor { shape: self.shape, rest: &self.bytes[mark.byte..] };
        mark.link += cursor.by_ref().take(entries.len()).filter(|e| e.1[0] == LINK).count();
        Mark { byte: self.bytes.len() - cursor.rest.len(), ..mark }
    }

    fn store(&mut self, place: Range<usize>, link: usize, value: V) {
        self.splice(place, value.as_packed().unwrap_or(&[LINK]));
        if value.as_packed().is_none() {
            self.links.insert(link, value);
        }
    }

    /// Replaces bytes, keeping little spare room.
    fn splice(&mut self, place: Range<usize>, with: &[u8]) {
        let (old, new) = (self.bytes.len(), self.bytes.len() - place.len() + with.len());
        if new > old {
            self.bytes.reserve_exact(allocated(new) - old);
            self.bytes.resize(new, 0);
        }
        if new != old {
            self.bytes.copy_within(place.end..old, place.start + with.len());
            self.bytes.truncate(new);
        }
        self.bytes[place.start..][..with.len()].copy_from_slice(with);
        if self.bytes.capacity() > allocated(new + new / 4) {
            self.bytes.shrink_to(allocated(new));
        }
    }

    fn weight(&self) -> usize {
        self.bytes.len() + ENTRY_WEIGHT * self.len as usize
    }
}

impl<V: Linked> Leaf for Run<V> {
    fn len(&self) -> usize {
        self.len as usize
    }

    fn heap_bytes(&self) -> usize {
        allocated(self.bytes.capacity())
            + allocated(self.links.capacity() * size_of::<V>())
            + self.links.iter().map(V::heap_bytes).sum::<usize>()
    }

    fn split(&mut self, is_growing: bool) -> Option<Self> {
        if self.weight() <= MAX_WEIGHT || self.len < 2 {
            return None;
        }
        let mut room = if is_growing { MAX_WEIGHT } else { self.weight() / 2 };
        let fitting = self.cursor().map_while(|(name, value)| {
            room = room.checked_sub(name.0.len() + value.len() + ENTRY_WEIGHT)?;
            Some(())
        });
        let kept = fitting.count().max(1);
        let mark = self.advance(Mark::default(), 0..kept);
        let tail = Self {
            shape: self.shape,
            len: self.len - kept as u32,
            bytes: self.bytes.split_off(mark.byte),
            links: self.links.split_off(mark.link),
        };
        self.len = kept as u32;
        self.bytes.shrink_to_fit();
        self.links.shrink_to_fit();
        Some(tail)
    }

    fn has_room_for(&self, next: &Self) -> bool {
        self.weight() + next.weight() <= MAX_WEIGHT * 3 / 4
    }

    fn append(&mut self, next: &Self) {
        self.extend(&next.bytes);
        self.links.extend_from_slice(&next.links);
    }
}
