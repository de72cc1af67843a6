//! What goes into the table and what comes out of it.

use super::page::Page;

/// Where an entry is. Any change to the table ends its validity, so changes return the new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    page: u32,
    slot: u32,
}

impl Position {
    #[inline]
    pub(super) fn new(page: usize, slot: usize) -> Self {
        Self { page: page as u32, slot: slot as u32 }
    }

    #[inline]
    pub(super) fn page(self) -> usize {
        self.page as usize
    }

    #[inline]
    pub(super) fn slot(self) -> usize {
        self.slot as usize
    }
}

/// Proof that a key was absent, which saves hashing it again to insert it.
#[derive(Clone, Copy, Debug)]
pub struct Vacancy {
    pub(super) hash: u64,
}

/// Everything of a new entry but its key.
#[derive(Debug)]
pub struct Contents<'a, X> {
    /// The inline value.
    pub value: &'a [u8],
    /// What is held outside the page.
    pub attachment: Option<X>,
    /// When the entry is due, in any unit.
    pub deadline: Option<i64>,
    /// The first access stamp, in a table that has them.
    pub stamp: u32,
}

/// The outcome of writing an entry.
#[derive(Debug)]
#[non_exhaustive]
pub struct Inserted<X> {
    /// Where the entry now is.
    pub position: Position,
    /// Whether the key was absent before.
    pub is_new: bool,
    /// The attachment that the write displaced.
    pub old_attachment: Option<X>,
}

/// A view of one entry.
pub struct Entry<'a, X> {
    page: &'a Page<X>,
    position: Position,
}

impl<'a, X: Clone> Entry<'a, X> {
    #[inline]
    pub(super) fn new(page: &'a Page<X>, id: usize, slot: usize) -> Self {
        Self { page, position: Position::new(id, slot) }
    }

    /// Where the entry is.
    #[inline]
    pub fn position(&self) -> Position {
        self.position
    }

    /// The key.
    #[inline]
    pub fn key(&self) -> &'a [u8] {
        self.page.key(self.position.slot())
    }

    /// The inline value.
    #[inline]
    pub fn value(&self) -> &'a [u8] {
        self.page.value(self.position.slot())
    }

    /// The attachment.
    #[inline]
    pub fn attachment(&self) -> Option<&'a X> {
        self.page.attachment(self.position.slot())?.value()
    }

    /// The deadline.
    #[inline]
    pub fn deadline(&self) -> Option<i64> {
        self.page.deadline(self.position.slot())
    }

    /// The access stamp, or 0 in a table without them.
    #[inline]
    pub fn stamp(&self) -> u32 {
        self.page.stamp(self.position.slot())
    }

    /// Changes the access stamp. This copies no page, so clones of the table may see it too.
    #[inline(always)]
    pub fn update_stamp(&self, update: impl FnOnce(u32) -> u32) {
        self.page.update_stamp(self.position.slot(), update);
    }

    /// The entry's own bytes, with its share of its page's header and spare room.
    pub fn heap_bytes(&self) -> usize {
        self.page.share_of_heap(self.position.slot())
    }
}

impl<X> Clone for Entry<'_, X> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<X> Copy for Entry<'_, X> {}
