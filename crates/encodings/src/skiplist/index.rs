//! Which run holds a member: a multiset of (hash, run) pairs.
//!
//! The leading bits of a hash choose a page by linear hashing, so pages split and merge one at a
//! time. The rest choose a home slot in the page, and probing is linear. Invariant: a page's pairs
//! are in order of hash, with no vacancy between a pair and its home. So a miss ends early, and a
//! scan cursor is simply a hash.

use redkite_pages::{Arc, PagedVec, ShouldMove, prefetch, roomy};

use super::slab::Id;

/// The pairs in an average page at which one splits.
const PAGE_PAIRS: usize = 256;

/// A hash in the high half and a run in the low half.
pub(super) type Pair = u64;
const VACANT: Pair = Pair::MAX;

#[inline]
pub(super) fn pair(hash: u32, run: Id) -> Pair {
    u64::from(hash) << 32 | u64::from(run)
}

#[inline]
pub(super) fn hash_of(pair: Pair) -> u32 {
    (pair >> 32) as u32
}

#[derive(Clone)]
struct Page {
    slots: Arc<[Pair]>,
    len: u32,
    /// How many leading bits the page's hashes share.
    depth: u32,
}

impl Page {
    /// A page of sorted pairs, with room for one more.
    fn of(pairs: &[Pair], depth: u32) -> Self {
        let mut wanted = pairs.len() + pairs.len() / 6 + 8;
        loop {
            // One word of the size class goes to the reference count.
            let capacity = roomy((wanted + 1) * size_of::<Pair>()) / size_of::<Pair>() - 1;
            let mut slots = vec![VACANT; capacity];
            let mut next = 0;
            let all_fit = pairs.iter().all(|&pair| {
                next = next.max(home(hash_of(pair), depth, capacity)) + 1;
                slots.get_mut(next - 1).map(|slot| *slot = pair).is_some()
            });
            if all_fit && next < capacity {
                return Self { slots: slots.as_slice().into(), len: pairs.len() as u32, depth };
            }
            wanted = capacity + 1;
        }
    }

    fn pairs(&self) -> impl Iterator<Item = Pair> {
        self.slots.iter().copied().filter(|&pair| pair != VACANT)
    }

    fn heap_bytes(&self) -> usize {
        (self.slots.len() + 1) * size_of::<Pair>()
    }

    #[inline]
    fn home(&self, hash: u32) -> usize {
        home(hash, self.depth, self.slots.len())
    }

    /// The slot where pairs with this hash start, or would. The last slot is always vacant.
    #[inline]
    fn start(&self, hash: u32) -> usize {
        let mut slot = self.home(hash);
        while self.slots[slot] < pair(hash, 0) {
            slot += 1;
        }
        slot
    }

    #[inline]
    fn position(&self, wanted: Pair) -> usize {
        let start = self.start(hash_of(wanted));
        let found = self.slots[start..].iter().position(|&pair| pair == wanted);
        start + found.expect("every member is indexed")
    }

    #[inline]
    fn slots_mut(&mut self) -> &mut [Pair] {
        if !self.slots.is_unique() {
            self.slots = (*self.slots).into();
        }
        Arc::get_mut(&mut self.slots).expect("the page was just made unique")
    }
}

/// The last slots are home to nothing, and take the overflow of those before.
#[inline]
fn home(hash: u32, depth: u32, capacity: usize) -> usize {
    let homes = capacity - capacity / 64 - 4;
    ((u64::from(hash << depth) * homes as u64) >> 32) as usize
}

#[derive(Clone)]
pub(super) struct Index {
    pages: PagedVec<Page>,
    len: usize,
    page_bytes: usize,
}

impl Index {
    pub fn new() -> Self {
        Self::of(&[])
    }

    /// An index of pairs that are sorted by hash.
    pub fn of(pairs: &[Pair]) -> Self {
        let mut index = Self { pages: PagedVec::new(), len: pairs.len(), page_bytes: 0 };
        let count = pairs.len().div_ceil(PAGE_PAIRS).max(1);
        let (low_depth, split) = (count.ilog2(), count - (1 << count.ilog2()));
        for number in 0..count {
            let depth = low_depth + u32::from(number < split || number >= 1 << low_depth);
            let first = (number as u32).reverse_bits();
            let last = first | u32::MAX >> depth;
            let pairs = &pairs[pairs.partition_point(|&pair| hash_of(pair) < first)..];
            let pairs = &pairs[..pairs.partition_point(|&pair| hash_of(pair) <= last)];
            index.set_page(number, Page::of(pairs, depth));
        }
        index
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.pages.heap_bytes() + self.page_bytes
    }

    #[inline]
    pub fn prefetch(&self, hash: u32) {
        let page = &self.pages[self.page_number(hash)];
        prefetch(page.slots.heap_ptr());
        prefetch(page.slots.as_ptr().cast::<Pair>().wrapping_add(page.home(hash) + 2));
    }

    /// The runs that hold a member with this hash.
    #[inline]
    pub fn runs(&self, hash: u32) -> impl Iterator<Item = Id> {
        let page = &self.pages[self.page_number(hash)];
        let pairs = page.slots[page.start(hash)..].iter();
        pairs
            .take_while(move |&&pair| hash_of(pair) == hash && pair != VACANT)
            .map(|&pair| pair as Id)
    }

    pub fn insert(&mut self, hash: u32, run: Id) {
        let number = self.page_number(hash);
        let page = &mut self.pages[number];
        let start = page.start(hash);
        let gap = start + page.slots[start..].iter().take_while(|&&pair| pair != VACANT).count();
        page.len += 1;
        let slots = page.slots_mut();
        slots.copy_within(start..gap, start + 1);
        slots[start] = pair(hash, run);
        if gap + 1 == page.slots.len() || page.len as usize > page.slots.len() * 7 / 8 {
            self.resize_page(number);
        }
        self.len += 1;
        if self.len > self.pages.len() * PAGE_PAIRS {
            self.split();
        }
    }

    pub fn remove(&mut self, hash: u32, run: Id) {
        let number = self.page_number(hash);
        let page = &mut self.pages[number];
        let start = page.position(pair(hash, run));
        let mut end = start + 1;
        while page.slots[end] != VACANT && page.home(hash_of(page.slots[end])) < end {
            end += 1;
        }
        page.len -= 1;
        let slots = page.slots_mut();
        slots.copy_within(start + 1..end, start);
        slots[end - 1] = VACANT;
        if (page.len as usize + 16) * 3 < page.slots.len() {
            self.resize_page(number);
        }
        self.len -= 1;
        if self.len < (self.pages.len() - 1) * PAGE_PAIRS / 2 {
            self.merge();
        }
    }

    /// Records that a member has moved to another run.
    #[inline]
    pub fn repoint(&mut self, hash: u32, from: Id, to: Id) {
        let number = self.page_number(hash);
        let page = &mut self.pages[number];
        let slot = page.position(pair(hash, from));
        page.slots_mut()[slot] = pair(hash, to);
    }

    /// Visits the distinct pairs of `count` hashes from `from` on, and returns the next or 0.
    /// That is even, so two hashes that differ only in their last bit are visited together.
    pub fn scan(&self, mut from: u32, count: usize, mut visit: impl FnMut(u32, Id)) -> u32 {
        let (mut left, mut last) = (count.max(1), 0);
        loop {
            let page = &self.pages[self.page_number(from)];
            let groups = page.slots[page.start(from)..]
                .chunk_by(|&a, &b| hash_of(a) == hash_of(b) && b != VACANT && a != VACANT);
            for group in groups.filter(|group| group[0] != VACANT) {
                let even = hash_of(group[0]) & !1;
                if left == 0 && even != last {
                    return even;
                }
                (left, last) = (left.saturating_sub(1), even);
                for (n, &pair) in group.iter().enumerate() {
                    if !group[..n].contains(&pair) {
                        visit(hash_of(pair), pair as Id);
                    }
                }
            }
            from = (from | u32::MAX >> page.depth).wrapping_add(1);
            if from == 0 {
                return 0;
            }
        }
    }

    /// As [`PagedVec::compact`].
    pub fn compact(&mut self, cursor: usize, should_move: ShouldMove<'_>) -> Option<usize> {
        self.pages.compact(cursor, should_move, |page, should_move| {
            if should_move(page.slots.as_ptr().cast()) && page.slots.is_unique() {
                page.slots = (*page.slots).into();
            }
        })
    }

    #[inline]
    fn page_number(&self, hash: u32) -> usize {
        let mask = usize::MAX >> self.pages.len().leading_zeros();
        let number = hash.reverse_bits() as usize & mask;
        if number < self.pages.len() { number } else { number & mask >> 1 }
    }

    fn set_page(&mut self, number: usize, page: Page) {
        self.page_bytes += page.heap_bytes();
        self.page_bytes -= self.pages.set(number, page).map_or(0, |old| old.heap_bytes());
    }

    fn resize_page(&mut self, number: usize) {
        let page = &self.pages[number];
        self.set_page(number, Page::of(&page.pairs().collect::<Vec<_>>(), page.depth));
    }

    fn split(&mut self) {
        let new = self.pages.len();
        let old = new - (1 << new.ilog2());
        let pairs: Vec<_> = self.pages[old].pairs().collect();
        let first_moved = (new as u32).reverse_bits();
        let (low, high) =
            pairs.split_at(pairs.partition_point(|&pair| hash_of(pair) < first_moved));
        self.set_page(old, Page::of(low, new.ilog2() + 1));
        self.set_page(new, Page::of(high, new.ilog2() + 1));
    }

    fn merge(&mut self) {
        let Some(gone) = self.pages.pop() else { return };
        self.page_bytes -= gone.heap_bytes();
        let depth = gone.depth - 1;
        let into = self.pages.len() - (1 << depth);
        let pairs: Vec<_> = self.pages[into].pairs().chain(gone.pairs()).collect();
        self.set_page(into, Page::of(&pairs, depth));
    }
}
