//! Moving data out of the allocator's sparse slabs.

use redkite_pages::{Arc, Block, Page};

use super::Database;
use crate::stored::Object;
use crate::value::sealed::Storable;

type ShouldMove<'a> = &'a mut dyn FnMut(*const u8) -> bool;

/// How far [`Database::compact`] has got.
#[derive(Clone, Copy, Debug, Default)]
pub struct CompactionCursor {
    table: usize,
    page: usize,
}

impl Database {
    /// Reallocates what `should_move` the address of, among one page of keys and their values.
    /// Values in pages of their own are left. Returns `false`, and starts over, at the end.
    pub fn compact(
        &mut self,
        cursor: &mut CompactionCursor,
        mut should_move: impl FnMut(*const u8) -> bool,
    ) -> bool {
        if cursor.table >= self.tables.len() {
            *cursor = CompactionCursor::default();
            return false;
        }
        let mut growth = 0;
        let next = self.change(cursor.table as u16, |table| {
            table.compact(cursor.page, &mut should_move, |object, should_move| {
                growth += relocate(object, should_move);
            })
        });
        self.bytes = self.bytes.wrapping_add_signed(growth);
        *cursor = CompactionCursor {
            table: cursor.table + usize::from(next.is_none()),
            page: next.unwrap_or(0),
        };
        true
    }
}

/// Returns by how many bytes the object grew.
fn relocate(object: &mut Object, should_move: ShouldMove<'_>) -> isize {
    match object {
        Object::Blob(block) if should_move(block.address()) && block.is_unique() => {
            *block = Block::copy_of(block.bytes());
            0
        }
        Object::String(value) => relocate_packed(value, should_move),
        Object::List(value) => relocate_packed(value, should_move),
        Object::Set(value) => relocate_packed(value, should_move),
        Object::SortedSet(value) => relocate_packed(value, should_move),
        Object::Hash(value) => relocate_packed(value, should_move),
        Object::Extension(value) => value.compact(should_move),
        _ => 0,
    }
}

fn relocate_packed<T: Storable>(value: &mut Arc<T>, should_move: ShouldMove<'_>) -> isize {
    let Some((_, bytes)) = value.pack().filter(|_| value.is_unique()) else { return 0 };
    let before = value.bytes();
    if should_move(bytes.as_ptr()) || should_move(Arc::as_ptr(value).cast()) {
        *value = Arc::new(T::clone(value));
    }
    value.bytes() as isize - before as isize
}
