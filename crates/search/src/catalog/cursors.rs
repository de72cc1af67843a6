//! The open cursors.

use std::collections::BTreeMap;

use rand::Rng;
use redkite_protocol::Reply;

use super::Catalog;
use crate::error::{refusal, refuse};
use crate::{Cursor, Result};

pub(super) const CURSORS_PER_INDEX: usize = 128;

pub(super) type Cursors = BTreeMap<u32, Open>;

pub(super) struct Open {
    pub cursor: Cursor,
    pub index: Box<[u8]>,
    /// Its rows were chosen by what this user may read, so it is no other's to read.
    user: Box<[u8]>,
    pub deadline: i64,
}

impl Catalog {
    /// Answers an aggregation WITHCURSOR on the index `name` with its first batch.
    pub fn open_cursor(
        &mut self,
        name: &[u8],
        user: &[u8],
        cursor: Cursor,
        now: i64,
        out: &mut Reply,
    ) -> Result {
        let index = self.entries[self.known(name)?].name.clone();
        if self.cursors_of(&index) >= CURSORS_PER_INDEX {
            refuse!("Too many cursors allocated for index");
        }
        // Some clients hold an id in 32 signed bits.
        let mut ids = std::iter::repeat_with(|| self.rng.random_range(1..1 << 31));
        let id = ids.find(|id| !self.cursors.contains_key(id)).unwrap_or_default();
        self.bytes += cursor.heap_bytes();
        self.cursors.insert(id, Open { cursor, index, user: user.into(), deadline: 0 });
        self.read_cursor(id.into(), user, None, now, out)
    }

    /// FT.CURSOR READ.
    pub fn read_cursor(
        &mut self,
        id: i64,
        user: &[u8],
        count: Option<usize>,
        now: i64,
        out: &mut Reply,
    ) -> Result {
        let (id, mut open) =
            self.take_cursor(id, user).ok_or_else(|| refusal!("Cursor not found"))?;
        open.cursor.batch = count.filter(|&count| count > 0).unwrap_or(open.cursor.batch);
        out.array(2);
        open.cursor.write_batch(out);
        out.integer(if open.cursor.is_finished() { 0 } else { id.into() });
        if !open.cursor.is_finished() {
            open.deadline = now.saturating_add_unsigned(open.cursor.max_idle);
            self.bytes += open.cursor.heap_bytes();
            self.cursors.insert(id, open);
        }
        Ok(())
    }

    /// FT.CURSOR DEL.
    pub fn close_cursor(&mut self, id: i64, user: &[u8]) -> Result {
        self.take_cursor(id, user).map(drop).ok_or_else(|| refusal!("Cursor does not exist"))
    }

    fn take_cursor(&mut self, id: i64, user: &[u8]) -> Option<(u32, Open)> {
        let id = u32::try_from(id).ok()?;
        self.cursors.get(&id).filter(|open| *open.user == *user)?;
        self.cursors.remove_entry(&id).inspect(|(_, open)| self.bytes -= open.cursor.heap_bytes())
    }

    /// Closes the cursors that have lain unread for too long.
    pub fn close_idle_cursors(&mut self, now: i64) {
        self.close_cursors_where(|open| open.deadline < now);
    }

    pub(super) fn close_cursors_where(&mut self, test: impl Fn(&Open) -> bool) {
        let closed = self.cursors.extract_if(.., |_, open| test(open));
        self.bytes -= closed.map(|(_, open)| open.cursor.heap_bytes()).sum::<usize>();
    }

    pub(super) fn cursors_of(&self, index: &[u8]) -> usize {
        self.cursors.values().filter(|open| *open.index == *index).count()
    }
}
