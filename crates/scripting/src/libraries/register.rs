//! `redis.register_function`.

use crate::error::Fault;
use crate::function::{Compiled, valid_name};
use crate::vm::{Kind, Results, Slot, Stack};
use crate::{Function, ScriptFlag, ScriptFlags};

#[derive(Default)]
struct Declaration {
    name: Option<Vec<u8>>,
    description: Option<Vec<u8>>,
    has_callback: bool,
    flags: ScriptFlags,
}

/// Where the callback is, once the arguments have been read.
const CALLBACK: Slot = 2;

pub(super) fn register_function(stack: &mut Stack<'_>) -> Results {
    let mut registered = stack.session().registered.borrow_mut();
    let registered = registered.as_mut().ok_or_else(|| {
        Fault::reply("redis.register_function can only be called on FUNCTION LOAD command")
    })?;
    let Declaration { name, description, has_callback, flags } = match stack.len() {
        1 => read_named(stack),
        2 => read_positional(stack),
        _ => Err("wrong number of arguments to redis.register_function"),
    }
    .map_err(Fault::reply)?;
    let name = name.ok_or("redis.register_function must get a function name argument");
    let name = name.map_err(Fault::reply)?;
    if !has_callback {
        return Err(Fault::reply("redis.register_function must get a callback argument"));
    }
    let name = valid_name(&name).map_err(Fault::reply)?;
    if registered.iter().any(|function| function.name.eq_ignore_ascii_case(&name)) {
        return Err(Fault::reply("Function already exists in the library"));
    }
    let code = Compiled { handle: stack.keep(CALLBACK), only_line: None };
    registered.push(Function { name, description, flags, code });
    Ok(0)
}

fn read_positional(stack: &Stack<'_>) -> Result<Declaration, &'static str> {
    let name =
        stack.bytes(1).ok_or("first argument to redis.register_function must be a string")?;
    if stack.kind(CALLBACK) != Kind::Function {
        return Err("second argument to redis.register_function must be a function");
    }
    Ok(Declaration { name: Some(name.to_vec()), has_callback: true, ..Declaration::default() })
}

fn read_named(stack: &mut Stack<'_>) -> Result<Declaration, &'static str> {
    if stack.kind(1) != Kind::Table {
        return Err(
            "calling redis.register_function with a single argument is only applicable to \
                    Lua table (representing named arguments).",
        );
    }
    let (mut declared, mut callback_key) = (Declaration::default(), Vec::new());
    stack.for_each_pair(1, |stack, key, value| {
        let key = stack.bytes(stack.push_copy(key)).map(<[u8]>::to_vec);
        let key =
            key.ok_or("named argument key given to redis.register_function is not a string")?;
        let text = stack.bytes(value).map(<[u8]>::to_vec);
        match &*key.to_ascii_lowercase() {
            b"function_name" => {
                declared.name = Some(text.ok_or(
                    "function_name argument given to redis.register_function must be a string",
                )?);
            }
            b"description" => {
                declared.description = Some(text.ok_or(
                    "description argument given to redis.register_function must be a string",
                )?);
            }
            b"callback" if stack.kind(value) == Kind::Function => {
                (declared.has_callback, callback_key) = (true, key);
            }
            b"callback" => {
                return Err(
                    "callback argument given to redis.register_function must be a function",
                );
            }
            b"flags" => declared.flags = read_flags(stack, value)?,
            _ => return Err("unknown argument given to redis.register_function"),
        }
        Ok(())
    })?;
    stack.push_bytes(callback_key);
    stack.get(1);
    Ok(declared)
}

fn read_flags(stack: &mut Stack<'_>, list: Slot) -> Result<ScriptFlags, &'static str> {
    if stack.kind(list) != Kind::Table {
        return Err(
            "flags argument to redis.register_function must be a table representing function flags",
        );
    }
    let mut flags = ScriptFlags::default();
    for index in 1.. {
        let name = stack.get_index(list, index);
        if stack.kind(name) == Kind::Nil {
            break;
        }
        let flag = stack.bytes(name).and_then(|name| ScriptFlag::named(&name.to_ascii_lowercase()));
        flags.insert(flag.ok_or("unknown flag given")?);
        stack.pop();
    }
    Ok(flags)
}
