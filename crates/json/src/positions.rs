//! The way from a name to its member's position in a large object.
//!
//! Each entry is 32 bits of the name's hash and then the position, and the entries are sorted.

use redkite_pages::Sequence;

use crate::words;

#[derive(Clone)]
pub(crate) struct Positions(Sequence<Vec<u64>>);

impl Positions {
    pub fn new() -> Self {
        Self(Sequence::new(Vec::new()))
    }

    pub fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    /// The positions of the members that may be called `name`.
    pub fn candidates(&self, name: &[u8]) -> impl Iterator<Item = usize> {
        let lowest = entry(name, 0);
        let position = move |at| u32::try_from(self.0.get(at)? - lowest).ok();
        (self.rank(lowest)..).map_while(position).map(|position| position as usize)
    }

    pub fn insert(&mut self, name: &[u8], position: usize) {
        let entry = entry(name, position);
        self.0.insert(self.rank(entry), entry);
    }

    /// Removes an entry that is there.
    pub fn remove(&mut self, name: &[u8], position: usize) {
        self.0.remove(self.rank(entry(name, position)));
    }

    fn rank(&self, entry: u64) -> usize {
        self.0.partition_point(|&held| held < entry)
    }
}

fn entry(name: &[u8], position: usize) -> u64 {
    words::hash(name) << 32 | position as u64
}
