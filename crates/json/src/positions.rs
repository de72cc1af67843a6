//! The way from a name to its member's position in a large object.
//!
//! Each entry is 32 bits of the name's hash and then the position, and the entries are sorted.

use redkite_pages::allocated;

use crate::names;
use crate::tree::{Leaf, Tree};

const LEAF_LEN: usize = 256;

#[derive(Clone)]
pub(crate) struct Positions(Tree<Vec<u64>>);

impl Positions {
    pub fn new() -> Self {
        Self(Tree::new(Vec::new()))
    }

    pub fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    /// The positions of the members that may be called `name`.
    pub fn candidates(&self, name: &[u8]) -> impl Iterator<Item = usize> {
        let lowest = entry(name, 0);
        let entries = (self.rank(lowest)..self.0.len()).map(|index| self.0.find(index));
        entries.map_while(move |(leaf, at)| Some(u32::try_from(leaf[at] - lowest).ok()? as usize))
    }

    pub fn insert(&mut self, name: &[u8], position: usize) {
        let entry = entry(name, position);
        self.0.edit(self.rank(entry), |leaf, at| {
            if leaf.len() == leaf.capacity() {
                leaf.reserve_exact(4 + leaf.len() / 8);
            }
            leaf.insert(at, entry);
        });
    }

    /// Removes an entry that is there.
    pub fn remove(&mut self, name: &[u8], position: usize) {
        self.0.edit(self.rank(entry(name, position)), Vec::remove);
    }

    fn rank(&self, entry: u64) -> usize {
        let (leaf, start) = self.0.search(|leaf| leaf[0] < entry);
        start + leaf.partition_point(|&held| held < entry)
    }
}

fn entry(name: &[u8], position: usize) -> u64 {
    names::hash(name) << 32 | position as u64
}

impl Leaf for Vec<u64> {
    fn len(&self) -> usize {
        self.len()
    }

    fn heap_bytes(&self) -> usize {
        allocated(self.capacity() * size_of::<u64>())
    }

    fn split(&mut self, _: bool) -> Option<Self> {
        let tail = (self.len() > LEAF_LEN).then(|| self.split_off(LEAF_LEN / 2))?;
        self.shrink_to_fit();
        Some(tail)
    }

    fn has_room_for(&self, next: &Self) -> bool {
        self.len() + next.len() <= LEAF_LEN / 2
    }

    fn append(&mut self, next: &Self) {
        self.extend_from_slice(next);
    }
}
