//! Time series commands, with RedisTimeSeries's replies.

mod add;
mod create;
mod filter;
mod info;
mod label_query;
mod links;
mod many;
mod number;
mod options;
mod parts;
mod query;
mod range;
mod rules;

use std::borrow::Cow;

use redkite_series::Series;

pub use self::label_query::LabelQuery;
pub(crate) use self::links::follow_rename;
use crate::{Access, Acl, Command, CommandError, Db, Event, EventClass, Flag, Keys, Spec, Write};

pub(crate) const COMMANDS: &[Command] = &[
    create::CREATE,
    create::ALTER,
    add::ADD,
    add::MADD,
    add::INCRBY,
    add::DECRBY,
    add::DEL,
    rules::CREATERULE,
    rules::DELETERULE,
    range::GET,
    range::RANGE,
    range::REVRANGE,
    many::MGET,
    many::MRANGE,
    many::MREVRANGE,
    many::QUERYINDEX,
    parts::PART,
    info::INFO,
];

const NO_KEY: CommandError = CommandError::new("ERR TSDB: the key does not exist");
const WRONG_TYPE: CommandError =
    CommandError::new("ERR WRONGTYPE Operation against a key holding the wrong kind of value");

fn error(text: &str) -> CommandError {
    CommandError::formatted(format_args!("ERR TSDB: {text}"))
}

const fn event(name: &'static str) -> Event {
    Event::new(EventClass::Module, name)
}

/// A read of series that it finds by their labels.
const fn searches(spec: Spec) -> Spec {
    spec.flags(&[Flag::ReadOnly]).acl(&[Acl::TimeSeries])
}

const fn reads(spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RO_ACCESS)];
    searches(spec).keys(KEY)
}

/// A write that needs no memory.
const fn edits(spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RW_ACCESS_UPDATE)];
    spec.flags(&[Flag::Write]).acl(&[Acl::TimeSeries]).keys(KEY)
}

const fn writes(spec: Spec) -> Spec {
    edits(spec).flags(&[Flag::DenyOom])
}

fn existing<'a>(db: &'a Db<'_>, key: &[u8]) -> Result<Cow<'a, Series>, CommandError> {
    db.read(key).map_err(|_| WRONG_TYPE)?.ok_or(NO_KEY)
}

fn editing<'d, 'k>(
    db: &'d mut Db<'_>,
    key: &'k [u8],
) -> Result<Write<'d, 'k, Series>, CommandError> {
    db.write(key).map_err(|_| WRONG_TYPE)?.ok_or(NO_KEY)
}

/// The series at `key`, if there is one. This is no access.
fn peek<'a>(db: &'a Db<'_>, key: &[u8]) -> Option<Cow<'a, Series>> {
    db.peek(key)?.get().ok()
}
