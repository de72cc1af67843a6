//! Up to 128 neighbouring elements.
//!
//! ```text
//! bytes: a code for each element | the bytes of each element
//! ```
//! Invariant: `long` has one block for each [`LONG`] code, in order.

use std::ops::Range;

use redkite_pages::{Block, Leaf, allocated};

use super::element::{self, Buffer, LONG, stored_len};
use super::indexes::Indexes;

pub(super) const MOST_ELEMENTS: usize = 128;

#[derive(Clone, Debug)]
pub(super) struct Run {
    pub indexes: Indexes,
    bytes: Vec<u8>,
    long: Box<[Block]>,
}

impl Run {
    pub fn new() -> Self {
        Self { indexes: Indexes::of(&[]), bytes: Vec::new(), long: Box::default() }
    }

    /// Where the bytes of the element at `place` start.
    #[inline]
    fn offset(&self, place: usize) -> usize {
        let before: u16 = self.bytes[..place].iter().map(|&code| stored_len(code) as u16).sum();
        self.len() + usize::from(before)
    }

    fn long_before(&self, place: usize) -> usize {
        if self.long.is_empty() {
            0
        } else {
            self.bytes[..place].iter().filter(|&&it| it == LONG).count()
        }
    }

    #[inline]
    pub fn get<'a>(&'a self, place: usize, buffer: &'a mut Buffer) -> &'a [u8] {
        match self.bytes[place] {
            LONG => self.long[self.long_before(place)].bytes(),
            code => {
                element::decode(code, &self.bytes[self.offset(place)..][..stored_len(code)], buffer)
            }
        }
    }

    /// Puts `new`, if there is one, in the stead of the elements at `places`.
    pub fn splice(&mut self, places: Range<usize>, new: Option<(u64, &[u8])>) {
        let buffer = &mut [0; _];
        let encoded = new.map(|(_, element)| element::encode(element, buffer));
        let (code, stored) = (encoded.map(|it| it.0), encoded.map_or(&[][..], |it| it.1));
        let old_long = self.long_before(places.start)..self.long_before(places.end);
        let new_long =
            new.filter(|_| code == Some(LONG)).map(|(_, element)| Block::copy_of(element));
        if !old_long.is_empty() || new_long.is_some() {
            let mut long = std::mem::take(&mut self.long).into_vec();
            long.splice(old_long, new_long);
            self.long = long.into();
        }
        let old = self.offset(places.start)..self.offset(places.end);
        replace(&mut self.bytes, old, stored);
        replace(&mut self.bytes, places.clone(), code.as_slice());
        if places.len() != 1 || new.is_none() {
            self.indexes.splice(places, new.map(|(index, _)| index));
        }
    }
}

/// As `Vec::splice`, keeping little spare room.
fn replace(bytes: &mut Vec<u8>, old: Range<usize>, new: &[u8]) {
    let (before, after) = (bytes.len(), bytes.len() - old.len() + new.len());
    if after > bytes.capacity() {
        bytes.reserve_exact(allocated(after + after / 8) - before);
    }
    if after != before {
        bytes.resize(before.max(after), 0);
        bytes.copy_within(old.end..before, old.start + new.len());
        bytes.truncate(after);
    }
    bytes[old.start..][..new.len()].copy_from_slice(new);
    if after < bytes.capacity() / 2 {
        bytes.shrink_to_fit();
    }
}

impl Leaf for Run {
    #[inline]
    fn len(&self) -> usize {
        self.indexes.len()
    }

    fn heap_bytes(&self) -> usize {
        let long = allocated(size_of_val(&*self.long))
            + self.long.iter().map(Block::heap_bytes).sum::<usize>();
        self.indexes.heap_bytes() + allocated(self.bytes.capacity()) + long
    }

    fn split(&mut self, is_growing: bool) -> Option<Self> {
        let len = Some(self.len()).filter(|&len| len > MOST_ELEMENTS)?;
        let (kept, mut tail) = (if is_growing { MOST_ELEMENTS } else { len / 2 }, self.clone());
        tail.splice(0..kept, None);
        self.splice(kept..len, None);
        self.bytes.shrink_to_fit();
        Some(tail)
    }

    fn has_room_for(&self, next: &Self) -> bool {
        self.len() + next.len() <= MOST_ELEMENTS / 2
    }

    fn append(&mut self, next: &Self) {
        let (ours, theirs) = (self.bytes.split_at(self.len()), next.bytes.split_at(next.len()));
        self.bytes = [ours.0, theirs.0, ours.1, theirs.1].concat();
        self.long = [&self.long[..], &next.long].concat().into();
        self.indexes = Indexes::of(&[self.indexes.to_vec(), next.indexes.to_vec()].concat());
    }
}
