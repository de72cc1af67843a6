//! From a key to the indexes whose prefixes it has.

use foldhash::HashMap;
use smallvec::SmallVec;

#[derive(Default)]
pub(super) struct Routes {
    /// A bit for each byte that a covered key may start with. It is all that most other keys cost.
    first_bytes: [u64; 4],
    /// The distinct lengths of the prefixes, rising.
    lengths: Vec<usize>,
    by_prefix: HashMap<Box<[u8]>, Vec<usize>>,
}

impl Routes {
    pub fn add(&mut self, prefix: &[u8], index: usize) {
        match prefix.first() {
            Some(&byte) => self.first_bytes[usize::from(byte / 64)] |= 1 << (byte % 64),
            None => self.first_bytes = [u64::MAX; 4],
        }
        if let Err(at) = self.lengths.binary_search(&prefix.len()) {
            self.lengths.insert(at, prefix.len());
        }
        self.by_prefix.entry(prefix.into()).or_default().push(index);
    }

    #[inline]
    pub fn may_cover(&self, key: &[u8]) -> bool {
        let byte = key.first().copied().unwrap_or(0);
        self.first_bytes[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    pub fn covering(&self, key: &[u8]) -> SmallVec<[usize; 4]> {
        let prefixes = self.lengths.iter().map_while(|&len| key.get(..len));
        let lists = prefixes.filter_map(|prefix| self.by_prefix.get(prefix));
        let mut indexes: SmallVec<[usize; 4]> = lists.flatten().copied().collect();
        indexes.sort_unstable();
        indexes.dedup();
        indexes
    }
}
