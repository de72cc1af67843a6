//! Moving pages out of the allocator's sparse slabs, which can then go back to the system.

use redkite_pages::{Page as _, ShouldMove};

use super::Table;
use super::page::Room;

impl<X: Clone> Table<X> {
    /// Reallocates the first page at or after `cursor` if `should_move` its address, and offers
    /// each of its attachments to `visit`. Returns the next cursor, or `None` after the last page.
    /// A page that a clone shares is left, since a copy would only add to the memory.
    pub fn compact(
        &mut self,
        cursor: usize,
        should_move: &mut impl FnMut(*const u8) -> bool,
        mut visit: impl FnMut(&mut X, &mut dyn FnMut(*const u8) -> bool),
    ) -> Option<usize> {
        let (id, _) = self.pages.iter_from(cursor).next()?;
        if cursor == 0 {
            self.directory.relocate(should_move);
            self.relocate_agenda(should_move);
        }
        self.pages.relocate_chunk(id, should_move);
        let Some(page) = self.pages.get_unshared(id).filter(|page| page.is_unique()) else {
            return Some(id + 1);
        };
        let addresses = page.addresses();
        for (long_key, value) in page.attachments_mut() {
            long_key.into_iter().for_each(|key| key.relocate(should_move));
            value.into_iter().for_each(|value| visit(value, should_move));
        }
        if addresses.into_iter().flatten().any(should_move) {
            self.repack(id, Room::default());
        }
        Some(id + 1)
    }

    /// As [`compact`](Self::compact) for a table inside another structure: it takes a few pages,
    /// and returns `None` with the last of them.
    pub fn compact_some(
        &mut self,
        cursor: usize,
        mut should_move: ShouldMove<'_>,
        mut visit: impl FnMut(&mut X, ShouldMove<'_>),
    ) -> Option<usize> {
        (0..4).try_fold(cursor, |cursor, _| self.compact(cursor, &mut should_move, &mut visit))
    }
}
