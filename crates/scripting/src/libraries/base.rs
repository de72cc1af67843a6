//! Replacements for the standard functions that could otherwise write to a read-only view, load
//! bytecode, overflow the thread's stack, or keep a killed script alive.

use std::ffi::CString;

use super::{numbers, tables};
use crate::error::Fault;
use crate::source::adapt;
use crate::views::{READ_ONLY, push_viewed};
use crate::vm::{Kind, Native, Results, Slot, Stack};

pub(crate) const GLOBALS: &[Native] = &[
    Native { name: "collectgarbage", run: collect_garbage },
    Native { name: "load", run: load },
    Native { name: "loadstring", run: load_string },
    Native { name: "next", run: next },
    Native { name: "pcall", run: pcall },
    Native { name: "rawget", run: raw_get },
    Native { name: "rawset", run: raw_set },
    Native { name: "setmetatable", run: set_metatable },
    Native { name: "tonumber", run: numbers::to_number },
    Native { name: "xpcall", run: xpcall },
];

pub(crate) const COROUTINE: &[Native] =
    &[Native { name: "resume", run: call_captured }, Native { name: "wrap", run: wrap }];

pub(crate) const TABLE: &[Native] = &[
    Native { name: "insert", run: |stack| check_writable(stack).map(|()| stack.delegate()) },
    Native { name: "remove", run: tables::remove },
    Native { name: "setn", run: |_| Err(Fault::message("'setn' is obsolete")) },
    Native { name: "sort", run: reentrant },
];

/// Adds `pairs`, which needs the stock `next`: the interpreter has a fast loop for it.
pub(crate) fn install_pairs(stack: &mut Stack<'_>, stock: Slot, globals: Slot) {
    stack.push_native(&Native { name: "pairs", run: pairs }, Some(stack.get_field(stock, "next")));
    stack.set_field(globals, "pairs");
    stack.pop();
}

fn check_writable(stack: &mut Stack<'_>) -> Result<(), Fault> {
    push_viewed(stack, 1).map_or(Ok(()), |_| Err(Fault::reply(READ_ONLY)))
}

/// A stock function that can call back into the script.
pub(super) fn reentrant(stack: &mut Stack<'_>) -> Results {
    stack.session().check_depth()?;
    Ok(stack.delegate())
}

fn call_captured(stack: &mut Stack<'_>) -> Results {
    stack.session().check_depth()?;
    stack.push_captured();
    stack.insert(1);
    stack.call(1);
    Ok(stack.len())
}

fn wrap(stack: &mut Stack<'_>) -> Results {
    call_captured(stack)?;
    stack.push_native(&Native { name: "?", run: call_captured }, Some(1));
    Ok(1)
}

fn collect_garbage(stack: &mut Stack<'_>) -> Results {
    if !matches!(stack.string(1), None | Some(b"collect" | b"count" | b"step")) {
        stack.session().touched_collector.set(true);
    }
    Ok(stack.delegate())
}

fn pairs(stack: &mut Stack<'_>) -> Results {
    let table = stack.table_argument(1)?;
    match push_viewed(stack, table) {
        Some(_) => stack.push_native(&Native { name: "next", run: next }, None),
        None => _ = stack.push_captured(),
    }
    stack.push_copy(table);
    stack.push_nil();
    Ok(3)
}

/// The table to read for the first argument, after pushing a copy of the second.
fn push_key(stack: &mut Stack<'_>) -> Result<Slot, Fault> {
    let table = stack.table_argument(1)?;
    stack.push_nil(); // In case there is no second argument.
    let table = push_viewed(stack, table).unwrap_or(table);
    stack.push_copy(2);
    Ok(table)
}

fn next(stack: &mut Stack<'_>) -> Results {
    let table = push_key(stack)?;
    if stack.next(table) {
        return Ok(2);
    }
    stack.push_nil();
    Ok(1)
}

fn raw_get(stack: &mut Stack<'_>) -> Results {
    stack.any_argument(2)?;
    let table = push_key(stack)?;
    stack.get(table);
    Ok(1)
}

fn raw_set(stack: &mut Stack<'_>) -> Results {
    let table = stack.table_argument(1)?;
    check_writable(stack)?;
    stack.truncate(stack.any_argument(3)?);
    stack.set(table);
    Ok(1)
}

fn set_metatable(stack: &mut Stack<'_>) -> Results {
    let table = stack.table_argument(1)?;
    check_writable(stack)?;
    if stack.len() < 2 || !matches!(stack.kind(2), Kind::Table | Kind::Nil) {
        return Err(Fault::argument(2, "nil or table expected"));
    }
    if let Some(old) = stack.push_metatable(table)
        && stack.kind(stack.get_field(old, "__metatable")) != Kind::Nil
    {
        return Err(Fault::message("cannot change a protected metatable"));
    }
    stack.truncate(2);
    stack.set_metatable(table);
    Ok(1)
}

/// Calls the function at `slot`, and returns its status and then its results or its error.
fn protected_call(stack: &mut Stack<'_>, slot: Slot, handler: Option<Slot>) -> Result<bool, Fault> {
    stack.session().check_depth()?;
    let succeeded = stack.try_call(slot, handler);
    stack.session().check_running()?;
    stack.push_boolean(succeeded);
    stack.insert(slot);
    Ok(succeeded)
}

/// As in Redis, an error table is caught as its message.
fn pcall(stack: &mut Stack<'_>) -> Results {
    let function = stack.any_argument(1)?;
    if !protected_call(stack, function, None)?
        && stack.kind(2) == Kind::Table
        && stack.field_of_kind(2, "err", Kind::String).is_some()
    {
        stack.insert(2);
        stack.pop();
    }
    Ok(stack.len())
}

fn xpcall(stack: &mut Stack<'_>) -> Results {
    // A handler that ran for the hook's own error would run with the hook off, beyond killing.
    const HANDLER: Native = Native {
        name: "?",
        run: |stack| match stack.session().check_running() {
            Ok(()) => call_captured(stack).map(|results| {
                stack.push_copy(1);
                results.min(1)
            }),
            Err(_) => Ok(1),
        },
    };
    stack.truncate(stack.any_argument(2)?);
    stack.push_native(&HANDLER, Some(2));
    let function = stack.push_copy(1);
    protected_call(stack, function, Some(function - 1))?;
    Ok((stack.top() - function + 1) as usize)
}

fn load_string(stack: &mut Stack<'_>) -> Results {
    let source = stack.bytes_argument(1)?;
    compile(stack, source, stack.bytes(2).unwrap_or(source))
}

fn load(stack: &mut Stack<'_>) -> Results {
    if stack.kind(1) != Kind::Function {
        return Err(Fault::argument(1, format!("function expected, got {}", stack.type_name(1))));
    }
    let (mut source, name) = (Vec::new(), stack.bytes(2).unwrap_or(b"=(load)").to_vec());
    loop {
        stack.session().step(source.len())?;
        let piece = stack.push_copy(1);
        let succeeded = protected_call(stack, piece, None)?;
        match stack.bytes(piece + 1) {
            _ if !succeeded => return Ok(nil_and_message(stack)),
            Some(bytes) if !bytes.is_empty() => source.extend_from_slice(bytes),
            _ => break,
        }
        stack.truncate(piece - 1);
    }
    compile(stack, &source, &name)
}

fn compile(stack: &Stack<'_>, source: &[u8], name: &[u8]) -> Results {
    let name: Vec<u8> = name.iter().copied().take_while(|&byte| byte != 0).take(80).collect();
    let is_valid = stack.compile(&adapt(source), &CString::new(name).unwrap_or_default());
    Ok(if is_valid { 1 } else { nil_and_message(stack) })
}

/// Returns nil and the value on top.
fn nil_and_message(stack: &Stack<'_>) -> usize {
    let message = stack.top();
    stack.push_nil();
    stack.push_copy(message);
    2
}
