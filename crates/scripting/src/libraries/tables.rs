//! Making and shortening lists as Lua 5.1 does.

use crate::source::{COUNTED_LIST, LIST};
use crate::vm::{Native, Results, Slot, Stack};

/// What [adapted](crate::source) source calls.
pub(crate) const HIDDEN: &[Native] =
    &[Native { name: LIST, run: list }, Native { name: COUNTED_LIST, run: counted_list }];

fn list(stack: &mut Stack<'_>) -> Results {
    push_arguments(stack, 0);
    Ok(1)
}

fn counted_list(stack: &mut Stack<'_>) -> Results {
    let table = push_arguments(stack, 1);
    stack.push_number((table - 1).into());
    stack.set_field(table, "n");
    Ok(1)
}

fn push_arguments(stack: &mut Stack<'_>, fields: usize) -> Slot {
    let table = stack.push_table(stack.len(), fields);
    for slot in 1..table {
        stack.push_copy(slot);
        stack.set_index(table, slot as usize);
    }
    table
}

/// LuaJIT's would take a position such as `#t / 2` without dropping its fraction.
pub(super) fn remove(stack: &mut Stack<'_>) -> Results {
    let table = stack.table_argument(1)?;
    let len = stack.length(table);
    let position = stack.optional_integer(2)?.map_or(len, |position| position as u32 as usize);
    if !(1..=len).contains(&position) {
        return Ok(0);
    }
    stack.get_index(table, position);
    for index in position..len {
        stack.get_index(table, index + 1);
        stack.set_index(table, index);
    }
    stack.push_nil();
    stack.set_index(table, len);
    Ok(1)
}
