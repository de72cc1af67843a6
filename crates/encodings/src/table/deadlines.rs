//! Finding the entries that are due, through an agenda of the pages that hold deadlines.
//!
//! A page's time there is at or before its first deadline. Extending or removing a deadline, the
//! usual fate of a session's, leaves the time alone; it is corrected when the page is swept.

use rand::Rng;
use redkite_pages::{Arc, ShouldMove, prefetch};

use super::agenda::{Agenda, LATEST};
use super::page::{Page, Room, rank};
use super::{Position, Table};

/// How many due pages are loaded from memory together.
const GROUP: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Deadlines {
    agenda: Agenda,
    /// Pages that had the agenda's first time when they were prefetched, and are not yet swept.
    upcoming: Vec<u32>,
}

impl Deadlines {
    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.agenda.heap_bytes()
    }
}

impl<X: Clone> Table<X> {
    /// Sets or clears the deadline at `position`, and returns where the entry now is.
    #[inline]
    pub fn set_deadline(&mut self, mut position: Position, deadline: Option<i64>) -> Position {
        let id = position.page();
        let page = &self.pages[id];
        if page.deadline(position.slot()) == deadline {
            return position;
        }
        let deadline_words = deadline.map_or(0, |deadline| page.words_to_take(deadline));
        let columns = Room { deadline_words, ..Room::default() };
        if !page.has(columns) {
            position = Position::new(id, rank(page.live(), position.slot()));
            self.repack(id, columns);
        }
        let page = &mut self.pages[id];
        let before = page.earliest();
        page.set_deadline(position.slot(), deadline);
        let after = page.earliest();
        if after != before {
            self.schedule(id, after);
        }
        position
    }

    /// A time at or before the first deadline, if there is any.
    #[inline]
    pub fn next_deadline(&self) -> Option<i64> {
        self.deadlines.as_ref()?.agenda.first()
    }

    /// An entry whose deadline is at or before `now`. It stays due until removed or extended.
    pub fn next_due(&mut self, now: i64) -> Option<Position> {
        while self.next_deadline()? <= now {
            if let Some(position) = self.sweep(now) {
                return Some(position);
            }
        }
        None
    }

    /// How many deadlines are at or before `now`, unless more than `max_pages` pages may hold some.
    pub fn count_due(&self, now: i64, max_pages: usize) -> Option<usize> {
        let mut pages = self.deadlines.iter().flat_map(|it| it.agenda.due_pages(now));
        let in_page =
            |id: usize| self.pages[id].deadlines(u64::MAX).filter(|&it| it <= now).count();
        let count = pages.by_ref().take(max_pages).map(in_page).sum();
        pages.next().is_none().then_some(count)
    }

    /// One bounded step of [`next_due`](Self::next_due): finds a due entry in the page that comes
    /// first, or else corrects that page's time.
    pub fn sweep(&mut self, now: i64) -> Option<Position> {
        let id = self.first_page()?;
        let (slot, deadline) = self.pages[id].first_deadline()?;
        if deadline.min(LATEST) <= now {
            return Some(Position::new(id, slot));
        }
        self.pages[id].set_earliest(deadline);
        self.schedule(id, Some(deadline));
        None
    }

    /// A page whose time is the agenda's first.
    fn first_page(&mut self) -> Option<usize> {
        let Deadlines { agenda, upcoming } = Arc::make_mut(self.deadlines.as_mut()?);
        while let Some(&id) = upcoming.last() {
            if agenda.is_first(id as usize) {
                return Some(id as usize);
            }
            upcoming.pop();
        }
        upcoming.extend(agenda.first_pages(&mut [0; GROUP]).iter().rev());
        let slots = upcoming.iter().rev().filter_map(|&id| self.pages.slot(id as usize));
        slots.clone().for_each(|slot| prefetch(slot));
        slots.clone().flatten().for_each(Page::prefetch_header);
        slots.clone().flatten().for_each(Page::prefetch_words);
        slots.flatten().for_each(Page::prefetch_first_due);
        upcoming.last().map(|&id| id as usize)
    }

    pub(super) fn random_timed_page(&self, rng: &mut impl Rng) -> Option<(usize, &Page<X>)> {
        let id = self.deadlines.as_ref()?.agenda.random_page(rng)?;
        Some((id, &self.pages[id]))
    }

    /// The agenda outlasts its last page, or a lone lock among many keys would build it anew
    /// each time that it was taken.
    pub(super) fn schedule(&mut self, page: usize, earliest: Option<i64>) {
        Arc::make_mut(self.deadlines.get_or_insert_default()).agenda.set(page, earliest);
    }

    /// Moves the agenda of a small table. Copying a large one would stall, and it pins little.
    pub(super) fn relocate_agenda(&mut self, should_move: ShouldMove<'_>) {
        if let Some(deadlines) = self.deadlines.as_mut().filter(|it| it.is_unique())
            && deadlines.heap_bytes() <= redkite_pages::MAX_SLAB_BLOCK
            && deadlines.agenda.addresses().chain([Arc::as_ptr(deadlines).cast()]).any(should_move)
        {
            *deadlines = Arc::new(Deadlines::clone(deadlines));
        }
    }

    /// Gives back the agenda's memory once the table has lost most of its pages.
    pub(super) fn shrink_agenda(&mut self) {
        let pages = self.directory.slots();
        if let Some(deadlines) = &mut self.deadlines
            && deadlines.agenda.pages() / 4 > pages.max(8)
        {
            Arc::make_mut(deadlines).agenda.resize(pages);
        }
    }
}
