//! Read-only *views*: empty tables whose metatable reads from the real table and refuses writes.

use crate::error::Fault;
use crate::vm::{Handle, Kind, Native, Slot, Stack};

pub(crate) const READ_ONLY: &str = "Attempt to modify a readonly table";

static REFUSE_WRITE: Native = Native { name: "?", run: |_| Err(Fault::message(READ_ONLY)) };

/// Pushes a read-only view of `table`.
pub(crate) fn push_view(stack: &mut Stack<'_>, table: Slot) -> Slot {
    let view = stack.push_table(0, 0);
    let metatable = stack.push_table(0, 3);
    stack.push_copy(table);
    stack.set_field(metatable, "__index");
    stack.push_native(&REFUSE_WRITE, None);
    stack.set_field(metatable, "__newindex");
    // `getmetatable` must give something that is read-only too, and the view itself is at hand.
    stack.push_copy(view);
    stack.set_field(metatable, "__metatable");
    stack.set_metatable(view);

    let views = stack.push_kept(Handle::VIEWS);
    stack.push_copy(view);
    stack.push_copy(table);
    stack.set(views);
    stack.pop();
    view
}

/// Pushes the table behind the value at `slot`, if that is a view.
pub(crate) fn push_viewed(stack: &mut Stack<'_>, slot: Slot) -> Option<Slot> {
    let metatable = stack.push_metatable(slot)?;
    let views = stack.push_kept(Handle::VIEWS);
    stack.push_copy(slot);
    let viewed = stack.get(views);
    let is_view = stack.kind(viewed) == Kind::Table;
    stack.insert(metatable);
    stack.truncate(if is_view { metatable } else { metatable - 1 });
    is_view.then_some(metatable)
}
