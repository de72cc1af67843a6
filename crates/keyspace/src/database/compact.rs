//! Moving data out of the allocator's sparse slabs.

use std::ptr;

use redkite_pages::{Arc, ShouldMove};

use super::Database;
use crate::stored::Object;
use crate::value::sealed::Storable;
use crate::{Hash, List, Set, SortedSet, Str, Stream};

/// How far [`Database::compact`] has got.
#[derive(Clone, Copy, Debug, Default)]
pub struct CompactionCursor {
    table: usize,
    page: usize,
    /// How many of the page's values are done with.
    values: usize,
    /// How far the next has got, in its own terms.
    within: u128,
}

impl Database {
    /// Reallocates what `should_move` the address of, among one page of keys and their values, or
    /// some pages of one big value. Returns `false`, and starts over, at the end.
    pub fn compact(
        &mut self,
        cursor: &mut CompactionCursor,
        mut should_move: impl FnMut(*const u8) -> bool,
    ) -> bool {
        if cursor.table >= self.tables.len() {
            *cursor = CompactionCursor::default();
            return false;
        }
        let CompactionCursor { table, page, values, within } = *cursor;
        let (mut seen, mut growth, mut resume) = (0, 0, None);
        let next = self.change(table as u16, |table| {
            table.compact(page, &mut should_move, |object, should_move| {
                seen += 1;
                if seen > values && resume.is_none() {
                    let before = object.heap_bytes();
                    let within = if seen == values + 1 { within } else { 0 };
                    resume = relocate(object, within, should_move).map(|next| (seen - 1, next));
                    growth += object.heap_bytes() as isize - before as isize;
                }
            })
        });
        self.bytes = self.bytes.wrapping_add_signed(growth);
        let start_of = |table, page| CompactionCursor { table, page, values: 0, within: 0 };
        *cursor = match (next, resume) {
            (None, _) => start_of(table + 1, 0),
            (Some(next), None) => start_of(table, next),
            (Some(next), Some((values, within))) => {
                CompactionCursor { table, page: next - 1, values, within }
            }
        };
        true
    }
}

/// Does a bounded step from `cursor`, and returns the next if the object has more.
fn relocate(object: &mut Object, cursor: u128, should_move: ShouldMove<'_>) -> Option<u128> {
    let index = cursor as usize;
    let next = match object {
        Object::String(value) => Str::compact(relocated(value, should_move)?, index, should_move),
        Object::List(value) => List::compact(relocated(value, should_move)?, index, should_move),
        Object::Set(value) => Set::compact(relocated(value, should_move)?, index, should_move),
        Object::Hash(value) => Hash::compact(relocated(value, should_move)?, index, should_move),
        Object::SortedSet(value) => {
            SortedSet::compact(relocated(value, should_move)?, index, should_move)
        }
        Object::Stream(value) => {
            return Stream::compact(relocated(value, should_move)?, cursor, should_move);
        }
        Object::Blob(block) => {
            block.relocate(should_move);
            None
        }
        Object::Compressed(value) => {
            value.relocate(should_move);
            None
        }
        Object::Extension(value) => {
            value.compact(should_move);
            None
        }
        Object::Lent | Object::Adopted(_) => None,
    };
    next.map(|next| next as u128)
}

/// Moves a value's own allocations but not its pages, and gives it unless a snapshot shares it.
fn relocated<'a, T: Storable>(
    value: &'a mut Arc<T>,
    should_move: ShouldMove<'_>,
) -> Option<&'a mut T> {
    let own = [ptr::from_ref(&**value).cast(), value.body()];
    if value.is_unique() && own.into_iter().any(should_move) {
        *value = Arc::new(T::clone(value));
    }
    Arc::get_mut(value)
}
