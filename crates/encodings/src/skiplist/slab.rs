//! Pages under stable ids, each with the id of the lane node that links to it.
//!
//! The parent sits beside the page's handle, so that a new parent does not copy the page.

use std::ops::{Index, IndexMut};

use redkite_pages::{Page, PagedVec, ShouldMove};

pub(super) type Id = u32;

#[derive(Clone)]
pub(super) struct Slot<T> {
    pub page: T,
    pub parent: Id,
}

impl<T: Page> Page for Slot<T> {
    fn is_unique(&self) -> bool {
        self.page.is_unique()
    }
}

#[derive(Clone)]
pub(super) struct Slab<T> {
    slots: PagedVec<Slot<T>>,
    len: usize,
    /// Circles in search of vacant ids. A free list would outlast a mass removal.
    search: usize,
}

impl<T: Clone + Page> Slab<T> {
    pub fn new() -> Self {
        Self { slots: PagedVec::new(), len: 0, search: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The memory of the slab itself, apart from the pages.
    pub fn heap_bytes(&self) -> usize {
        self.slots.heap_bytes()
    }

    pub fn add(&mut self, page: T) -> Id {
        let id = self.vacancy().unwrap_or(self.slots.len());
        self.slots.set(id, Slot { page, parent: 0 });
        self.len += 1;
        id as Id
    }

    pub fn remove(&mut self, id: Id) -> T {
        let slot = self.slots.take(id as usize).expect("a linked page exists");
        self.len -= 1;
        if id as usize + 1 == self.slots.len() {
            let last = self.slots.iter().next_back().map(|(last, _)| last);
            self.slots.resize(last.map_or(0, |last| last + 1));
        }
        slot.page
    }

    /// As [`PagedVec::compact`].
    pub fn compact(
        &mut self,
        cursor: usize,
        should_move: ShouldMove<'_>,
        visit: impl Fn(&mut T, ShouldMove<'_>),
    ) -> Option<usize> {
        self.slots.compact(cursor, should_move, |slot, moves| visit(&mut slot.page, moves))
    }

    pub fn into_pages(self) -> impl Iterator<Item = T> {
        self.slots.into_pages().map(|(_, slot)| slot.page)
    }

    fn vacancy(&mut self) -> Option<usize> {
        const TRIES: usize = 64;
        if self.len == self.slots.len() {
            return None;
        }
        (0..TRIES).find_map(|_| {
            self.search = if self.search + 1 < self.slots.len() { self.search + 1 } else { 0 };
            self.slots.get(self.search).is_none().then_some(self.search)
        })
    }
}

impl<T> Index<Id> for Slab<T> {
    type Output = Slot<T>;

    #[inline]
    fn index(&self, id: Id) -> &Slot<T> {
        &self.slots[id as usize]
    }
}

impl<T: Clone> IndexMut<Id> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut Slot<T> {
        &mut self.slots[id as usize]
    }
}
