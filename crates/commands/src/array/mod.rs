//! Array commands.

mod grep;
mod read;
mod reduce;
mod write;

use std::ops::RangeInclusive;

use redkite_keyspace::Array;
use redkite_protocol::Reply;

use crate::{Access, Acl, Args, Command, CommandError, Flag, Keys, Spec};

pub(crate) const COMMANDS: &[Command] = &[
    write::SET,
    write::MSET,
    write::INSERT,
    write::RING,
    write::SEEK,
    write::DEL,
    write::DELRANGE,
    read::GET,
    read::MGET,
    read::GETRANGE,
    read::SCAN,
    read::LASTITEMS,
    read::LEN,
    read::COUNT,
    read::NEXT,
    read::INFO,
    reduce::OP,
    grep::GREP,
];

const BAD_INDEX: CommandError = CommandError::new("ERR invalid array index");
const FAST: &[Flag] = &[Flag::Fast];

const fn reads(spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RO_ACCESS)];
    spec.flags(&[Flag::ReadOnly]).acl(&[Acl::Array]).keys(KEY)
}

fn parse_unsigned(text: &[u8]) -> Result<u64, CommandError> {
    let text = if text == b"-0" { b"0" } else { text };
    str::from_utf8(text.trim_ascii_start()).ok().and_then(|text| text.parse().ok()).ok_or(BAD_INDEX)
}

fn parse_index(text: &[u8]) -> Result<u64, CommandError> {
    Some(parse_unsigned(text)?).filter(|&index| index <= Array::MAX_INDEX).ok_or(BAD_INDEX)
}

/// The indexes between two, and whether they were given from the higher to the lower.
fn between(start: u64, end: u64) -> (RangeInclusive<u64>, bool) {
    (start.min(end)..=start.max(end), start > end)
}

fn parse_range(args: &mut Args<'_>) -> Result<(RangeInclusive<u64>, bool), CommandError> {
    Ok(between(parse_index(args.bytes()?)?, parse_index(args.bytes()?)?))
}

fn parse_limit(args: &mut Args<'_>) -> Result<usize, CommandError> {
    match args.next::<i64>()? {
        limit @ 1.. => Ok(limit as usize),
        _ => Err(CommandError::new("ERR LIMIT must be positive")),
    }
}

/// An integer, or a big number if it is too large for one.
fn write_unsigned(out: &mut Reply, number: u64) {
    match i64::try_from(number) {
        Ok(number) => out.integer(number),
        Err(_) => out.big_number(itoa::Buffer::new().format(number).as_bytes()),
    }
}
