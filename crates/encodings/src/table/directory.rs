//! From a hash to the id of its page.
//!
//! Invariant: there are `2^depth` slots, and slot `i` holds the depth `d` of the page whose id is
//! the low `d` bits of `i`. At a byte a slot, doubling copies about 2 MB for 100 million keys.

use redkite_pages::{Arc, ShouldMove, allocated};

/// Page ids fit 32 bits.
const MAX_DEPTH: u8 = 32;

#[derive(Clone, Default)]
pub(super) struct Directory {
    /// Absent while there is one page.
    depths: Option<Arc<[u8]>>,
    /// How many pages are as deep as the directory. It halves when there are none.
    deepest_pages: usize,
}

impl Directory {
    /// A directory of `2^depth` pages.
    pub(super) fn uniform(depth: u8) -> Self {
        let depths = (depth > 0).then(|| Arc::from(&vec![depth; 1 << depth][..]));
        Self { depths, deepest_pages: 1 << depth }
    }

    #[inline]
    pub(super) fn depth_of(&self, hash: u64) -> u8 {
        self.depths.as_ref().map_or(0, |depths| depths[hash as usize & (depths.len() - 1)])
    }

    #[inline]
    pub(super) fn page_of(&self, hash: u64) -> usize {
        (hash & ((1 << self.depth_of(hash)) - 1)) as usize
    }

    /// Every page id is below this.
    #[inline]
    pub(super) fn slots(&self) -> usize {
        self.depths.as_ref().map_or(1, |depths| depths.len())
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.depths.as_ref().map_or(0, |depths| allocated(depths.len() + size_of::<usize>()))
    }

    /// Deepens page `id`, and returns the hash bit that tells its new buddy from it.
    pub(super) fn split(&mut self, id: usize) -> usize {
        let depth = self.depth_of(id as u64);
        assert!(depth < MAX_DEPTH, "a page of keys collides in 32 bits of a secret hash");
        if 1 << depth == self.slots() {
            let old = self.depths.as_deref().unwrap_or(&[0]);
            self.depths = Some(Arc::from(&old.repeat(2)[..]));
            self.deepest_pages = 0;
        }
        if 2 << depth == self.slots() {
            self.deepest_pages += 2;
        }
        self.fill(id, 1 << depth, depth + 1);
        1 << depth
    }

    /// The page that `id` could merge with: the other half of its last split, if still whole.
    pub(super) fn buddy(&self, id: usize) -> Option<usize> {
        let depth = self.depth_of(id as u64);
        let buddy = id ^ (1 << depth.checked_sub(1)?);
        (self.depth_of(buddy as u64) == depth).then_some(buddy)
    }

    /// Joins page `id` with its buddy, whose id is higher.
    pub(super) fn merge(&mut self, id: usize) {
        let depth = self.depth_of(id as u64);
        self.fill(id, 1 << (depth - 1), depth - 1);
        if 1 << depth != self.slots() {
            return;
        }
        self.deepest_pages -= 2;
        if self.deepest_pages == 0 {
            let half = &self.depths.as_deref().unwrap_or_default()[..1 << (depth - 1)];
            self.deepest_pages = half.iter().filter(|&&other| other == depth - 1).count();
            self.depths = (depth > 1).then(|| Arc::from(half));
        }
    }

    pub(super) fn relocate(&mut self, should_move: ShouldMove<'_>) {
        if let Some(depths) = self.depths.as_mut().filter(|depths| depths.is_unique())
            && should_move(depths.as_ptr().cast())
        {
            *depths = Arc::from(&depths[..]);
        }
    }

    fn fill(&mut self, first: usize, step: usize, depth: u8) {
        let Some(depths) = &mut self.depths else { return };
        if !depths.is_unique() {
            *depths = Arc::from(&depths[..]);
        }
        let slots = Arc::get_mut(depths).expect("the directory was just made unique");
        slots[first..].iter_mut().step_by(step).for_each(|slot| *slot = depth);
    }
}
