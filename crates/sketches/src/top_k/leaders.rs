//! The `k` leading items, in a binary heap with the least count at its root.
//!
//! The tallies lie apart from the items, so that a search reads one dense array. A place with no
//! item has a count of 0.

use redkite_pages::{Block, PagedVec};

use super::tally::Tally;
use crate::cells::Cells;

#[derive(Clone, Debug)]
pub(super) struct Leaders {
    tallies: Cells,
    items: PagedVec<Block>,
    item_bytes: usize,
}

impl Leaders {
    pub fn new(places: u32) -> Self {
        let tallies = Cells::new(u64::from(places) * Tally::BYTES);
        Self { tallies, items: PagedVec::new(), item_bytes: 0 }
    }

    pub fn places(&self) -> usize {
        (self.tallies.len() / Tally::BYTES) as usize
    }

    pub fn tally(&self, place: usize) -> Tally {
        Tally::at(&self.tallies, place as u64)
    }

    pub fn item(&self, place: usize) -> Option<&[u8]> {
        self.items.get(place).map(Block::bytes)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], u32)> {
        self.items.iter().map(|(place, item)| (item.bytes(), self.tally(place).count))
    }

    pub fn find(&self, item: &[u8], fingerprint: u32) -> Option<usize> {
        self.tallies.written_from(0).find_map(|(start, page)| {
            let places = ((start / Tally::BYTES) as usize..).zip(page.as_chunks().0);
            let mut alike =
                places.filter(|(_, it)| Tally::from_bytes(**it).fingerprint == fingerprint);
            alike.find(|&(place, _)| self.item(place) == Some(item)).map(|(place, _)| place)
        })
    }

    /// Gives `item` its new tally, in the place of the last leader if it is not one itself.
    /// Returns the item that lost its place.
    pub fn record(&mut self, item: &[u8], tally: Tally) -> Option<Block> {
        let found = self.find(item, tally.fingerprint);
        let expelled = if found.is_none() { self.put(0, item) } else { None };
        self.sink(found.unwrap_or(0), tally);
        expelled
    }

    pub fn set_tally(&mut self, place: usize, tally: Tally) {
        *self.tallies.get_mut(place as u64) = tally.to_bytes();
    }

    pub fn put(&mut self, place: usize, item: &[u8]) -> Option<Block> {
        let item = Block::copy_of(item);
        self.item_bytes += item.heap_bytes();
        self.items.set(place, item).inspect(|old| self.item_bytes -= old.heap_bytes())
    }

    /// On its first step an item also passes an equal count, so that it is not the next to go.
    fn sink(&mut self, start: usize, tally: Tally) {
        let mut place = start;
        while let Some((child, below)) = self.lesser_child(place)
            && (below.count < tally.count || below.count == tally.count && place == start)
        {
            self.set_tally(place, below);
            let sinking = self.items[place].clone();
            match self.items.set(child, sinking) {
                Some(rising) => self.items[place] = rising,
                None => drop(self.items.take(place)),
            }
            place = child;
        }
        self.set_tally(place, tally);
    }

    fn lesser_child(&self, place: usize) -> Option<(usize, Tally)> {
        let children = 2 * place + 1..self.places().min(2 * place + 3);
        children.map(|child| (child, self.tally(child))).min_by_key(|(_, tally)| tally.count)
    }

    pub fn heap_bytes(&self) -> usize {
        self.tallies.heap_bytes() + self.items.heap_bytes() + self.item_bytes
    }
}
