//! Visiting many entries: iteration, cursors, random picks and frozen views.

use rand::Rng;
use redkite_pages::PagedVec;

use super::page::{MAX_SLOTS, Page, Slots};
use super::stagger::stagger;
use super::{Entry, Table};

fn entries_of<X: Clone>((id, page): (usize, &Page<X>)) -> impl Iterator<Item = Entry<'_, X>> {
    Slots(page.live()).map(move |slot| Entry::new(page, id, slot))
}

impl<X: Clone> Table<X> {
    /// Every entry, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = Entry<'_, X>> {
        self.pages.iter().flat_map(entries_of)
    }

    /// Visits one page and returns the next cursor. A scan starts and ends at 0.
    ///
    /// An entry that is present throughout is visited at least once, however the table changes
    /// between calls: the cursor counts through the hashes with its bits reversed, an order in
    /// which every page, at any depth, is one unbroken range.
    pub fn scan<'a>(&'a self, cursor: u64, visit: impl FnMut(Entry<'a, X>)) -> u64 {
        let id = self.directory.page_of(cursor);
        if let Some(page) = self.pages.get(id) {
            entries_of((id, page)).for_each(visit);
        }
        let beyond_id = u64::MAX << self.directory.depth_of(cursor);
        (cursor | beyond_id).reverse_bits().wrapping_add(1).reverse_bits()
    }

    /// An entry chosen uniformly, except in a table left very sparse by removal in scan order.
    pub fn random(&self, rng: &mut impl Rng) -> Option<Entry<'_, X>> {
        let attempts = if self.pages.len() > 1 { 256 } else { 0 };
        for _ in 0..attempts {
            let (id, slot) =
                (rng.random_range(0..self.pages.len()), rng.random_range(0..MAX_SLOTS));
            if let Some(page) = self.pages.get(id).filter(|page| page.live() >> slot & 1 == 1) {
                return Some(Entry::new(page, id, slot));
            }
        }
        let (id, page) = self.random_page(rng)?;
        entries_of((id, page)).nth(rng.random_range(0..page.content().slots))
    }

    /// The entries of one random page: a sample that is unrelated to their age or use. With
    /// `timed_only`, those with a deadline in a page that has some.
    ///
    /// A page's odds follow how many such entries it has. Were they fixed, a cache that drops one
    /// entry of each sample would keep stale entries in pages that chance has filled, and lose
    /// fresh ones from those that it has drained.
    pub fn sample<'a, R: Rng>(
        &'a self,
        rng: &mut R,
        timed_only: bool,
    ) -> impl Iterator<Item = Entry<'a, X>> + use<'a, X, R> {
        const DRAWS: usize = 8;
        let slots_of = move |page: &Page<X>| if timed_only { page.timed() } else { page.live() };
        let mut chosen = None;
        for _ in 0..DRAWS {
            chosen = if timed_only { self.random_timed_page(rng) } else { self.any_page(rng) };
            let count = chosen.map_or(0, |(_, page)| slots_of(page).count_ones() as usize);
            if self.pages.len() <= 1 || rng.random_range(0..MAX_SLOTS) < count {
                break;
            }
        }
        chosen.into_iter().flat_map(move |(id, page)| {
            Slots(slots_of(page)).map(move |slot| Entry::new(page, id, slot))
        })
    }

    /// A page chosen uniformly, unless most ids are vacant.
    fn any_page(&self, rng: &mut impl Rng) -> Option<(usize, &Page<X>)> {
        let mut ids = (0..16).map(|_| rng.random_range(0..self.pages.len().max(1)));
        ids.find_map(|id| Some((id, self.pages.get(id)?))).or_else(|| self.random_page(rng))
    }

    /// A page, with odds in proportion to its share of the hashes.
    fn random_page(&self, rng: &mut impl Rng) -> Option<(usize, &Page<X>)> {
        let id = self.directory.page_of(stagger(rng.random()));
        let page = self.pages.get(id).map(|page| (id, page));
        page.or_else(|| self.pages.iter_from(id).next()).or_else(|| self.pages.iter().next())
    }

    /// A view of this moment that can only be walked, and so is cheaper to keep than a clone.
    pub fn freeze(&self) -> FrozenTable<X> {
        FrozenTable(self.pages.clone())
    }

    /// Visits every entry, releasing each page as soon as it is done with.
    pub fn drain(self, mut visit: impl FnMut(Entry<'_, X>)) {
        let pages = FrozenTable(self.pages).into_pages();
        pages.for_each(|page| page.iter().for_each(&mut visit));
    }
}

/// The entries that a [`Table`] held when it was frozen.
#[derive(Clone)]
pub struct FrozenTable<X>(PagedVec<Page<X>>);

impl<X: Clone> FrozenTable<X> {
    /// Every entry, releasing nothing.
    pub fn iter(&self) -> impl Iterator<Item = Entry<'_, X>> {
        self.0.iter().flat_map(entries_of)
    }

    /// Gives up the pages, first those that writes to the table have superseded.
    pub fn into_pages(self) -> impl Iterator<Item = EntryPage<X>> {
        self.0.into_pages().map(|(id, page)| EntryPage(id, page))
    }
}

/// One page of a frozen table. Dropping it releases the page.
pub struct EntryPage<X>(usize, Page<X>);

impl<X: Clone> EntryPage<X> {
    /// The page's entries.
    pub fn iter(&self) -> impl Iterator<Item = Entry<'_, X>> {
        entries_of((self.0, &self.1))
    }
}
