//! A big hash: a table of names, with long values attached outside its pages.

use rand::Rng;
use redkite_encodings::table::{Entry, MAX_INLINE_VALUE, Position, Table};
use redkite_pages::{Block, ShouldMove, allocated};

use super::long::Long;
use super::{Deadline, Field};

#[derive(Clone, Debug)]
pub(super) struct BigHash {
    pub table: Table<Long>,
    pub attached_bytes: usize,
    lifetimes: Lifetimes,
}

/// Enough about the deadlines to tell, nearly always, whether any field outlasts a given time.
#[derive(Clone, Copy, Debug)]
struct Lifetimes {
    timed: usize,
    /// No deadline is later.
    latest: i64,
    at_latest: usize,
}

impl Lifetimes {
    const NONE: Self = Self { timed: 0, latest: i64::MIN, at_latest: 0 };

    #[inline]
    fn change(&mut self, old: Option<i64>, new: Option<i64>) {
        if let Some(old) = old {
            self.timed -= 1;
            self.at_latest -= usize::from(old == self.latest);
        }
        if let Some(new) = new {
            if new > self.latest || self.timed == 0 {
                (self.latest, self.at_latest) = (new, 0);
            }
            self.timed += 1;
            self.at_latest += usize::from(new == self.latest);
        }
    }
}

#[inline]
fn field(entry: Entry<'_, Long>) -> Field<'_> {
    let value = entry.attachment().map_or_else(|| entry.value(), Long::bytes);
    Field { name: entry.key().into(), value: value.into(), deadline: entry.deadline() }
}

impl BigHash {
    pub(super) fn of<'a>(fields: impl Iterator<Item = Field<'a>>, seed: u64) -> Self {
        let mut hash =
            Self { table: Table::new(seed), attached_bytes: 0, lifetimes: Lifetimes::NONE };
        for Field { name, value, deadline } in fields {
            hash.write(&name, &value, Deadline::Keep);
            if deadline.is_some() {
                hash.set_deadline(&name, deadline);
            }
        }
        hash
    }

    pub(super) fn len(&self) -> usize {
        self.table.len()
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        allocated(size_of::<Self>()) + self.table.heap_bytes() + self.attached_bytes
    }

    #[inline]
    pub(super) fn get(&self, name: &[u8]) -> Option<Field<'_>> {
        self.table.get(name).map(field)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Field<'_>> {
        self.table.iter().map(field)
    }

    pub(super) fn scan<'a>(&'a self, cursor: u64, mut visit: impl FnMut(Field<'a>)) -> u64 {
        self.table.scan(cursor, |entry| visit(field(entry)))
    }

    pub(super) fn random(&self, rng: &mut impl Rng) -> Option<Field<'_>> {
        self.table.random(rng).map(field)
    }

    pub(super) fn drain(self, mut visit: impl FnMut(Field<'_>)) {
        self.table.drain(|entry| match entry.attachment() {
            // Opening it would leave a plain copy with the live hash.
            Some(Long::Compressed(value)) => {
                let (name, value) = (entry.key().into(), value.to_vec());
                visit(Field { name, value: value[..].into(), deadline: entry.deadline() });
            }
            _ => visit(field(entry)),
        });
    }

    #[inline]
    pub(super) fn write(&mut self, name: &[u8], value: &[u8], deadline: Deadline) -> bool {
        let written = if value.len() <= MAX_INLINE_VALUE {
            self.table.insert(name, value, None)
        } else {
            let value = Long::Plain(Block::copy_of(value));
            self.attached_bytes += value.heap_bytes();
            self.table.insert(name, &[], Some(value))
        };
        self.attached_bytes -= written.old_attachment.as_ref().map_or(0, Long::heap_bytes);
        if deadline == Deadline::Clear && self.lifetimes.timed > 0 {
            self.set_deadline_at(written.position, None);
        }
        written.is_new
    }

    pub(super) fn remove(&mut self, name: &[u8]) -> bool {
        self.table.find(name).map(|position| self.remove_at(position)).is_some()
    }

    pub(super) fn set_deadline(&mut self, name: &[u8], deadline: Option<i64>) -> bool {
        self.table.find(name).map(|position| self.set_deadline_at(position, deadline)).is_some()
    }

    /// Whether some field is still live at `now`, if that is known without a search.
    pub(super) fn outlasts(&self, now: i64) -> Option<bool> {
        let Lifetimes { timed, latest, at_latest } = self.lifetimes;
        let has_untimed = timed < self.len();
        (has_untimed || latest < now || at_latest > 0).then_some(has_untimed || latest >= now)
    }

    pub(super) fn count_due(&self, now: i64, max_pages: usize) -> Option<usize> {
        self.table.count_due(now, max_pages)
    }

    pub(super) fn compact(&mut self, cursor: usize, should_move: ShouldMove<'_>) -> Option<usize> {
        self.table.compact_some(cursor, should_move, Long::relocate)
    }

    #[inline]
    pub(super) fn prefetch<'a>(&'a self, fields: impl Iterator<Item = &'a [u8]>) {
        redkite_encodings::table::prefetch(fields.map(|field| (&self.table, field)));
    }

    pub(super) fn next_deadline(&self) -> Option<i64> {
        self.table.next_deadline()
    }

    /// Removes a field that is due, and says whether there was one.
    pub(super) fn expire_one(&mut self, now: i64, visit: impl FnOnce(&[u8])) -> bool {
        let Some(position) = self.table.next_due(now) else { return false };
        visit(self.table.entry(position).key());
        self.remove_at(position);
        true
    }

    fn set_deadline_at(&mut self, position: Position, deadline: Option<i64>) {
        self.lifetimes.change(self.table.entry(position).deadline(), deadline);
        self.table.set_deadline(position, deadline);
    }

    fn remove_at(&mut self, position: Position) {
        self.lifetimes.change(self.table.entry(position).deadline(), None);
        self.attached_bytes -= self.table.remove_at(position).as_ref().map_or(0, Long::heap_bytes);
    }
}
