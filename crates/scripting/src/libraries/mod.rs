//! The native functions that scripts can call.

pub(crate) mod base;
pub(crate) mod bit;
pub(crate) mod json;
mod map_order;
pub(crate) mod message_pack;
pub(crate) mod numbers;
pub(crate) mod random;
pub(crate) mod redis;
mod register;
pub(crate) mod strings;
pub(crate) mod structs;
pub(crate) mod tables;

use crate::vm::{Native, Slot, Stack};

/// Pushes a table of native functions, which all capture the value at `captured`.
pub(crate) fn push_natives(
    stack: &mut Stack<'_>,
    natives: &'static [Native],
    captured: Option<Slot>,
) -> Slot {
    let table = stack.push_table(0, natives.len());
    for native in natives {
        stack.push_native(native, captured);
        stack.set_field(table, native.name);
    }
    table
}
