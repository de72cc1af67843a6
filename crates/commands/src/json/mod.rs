//! JSON commands, with RedisJSON's replies.
//!
//! A JSONPath gets a reply for each value that it matches, which is null where the value is of the
//! wrong type. A legacy path gets one reply, or an error.

mod access;
mod arrays;
mod get;
mod inspect;
mod replies;
mod scalars;
mod set;

use crate::Command;

pub(crate) const COMMANDS: &[Command] = &[
    set::SET,
    set::MSET,
    set::MERGE,
    set::DEL,
    set::FORGET,
    set::CLEAR,
    get::GET,
    get::MGET,
    get::RESP,
    inspect::TYPE,
    inspect::STRLEN,
    inspect::ARRLEN,
    inspect::ARRINDEX,
    inspect::OBJLEN,
    inspect::OBJKEYS,
    inspect::DEBUG,
    scalars::NUMINCRBY,
    scalars::NUMMULTBY,
    scalars::NUMPOWBY,
    scalars::TOGGLE,
    scalars::STRAPPEND,
    arrays::ARRAPPEND,
    arrays::ARRINSERT,
    arrays::ARRPOP,
    arrays::ARRTRIM,
];
