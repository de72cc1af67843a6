//! The string commands.

mod condition;
mod counters;
mod get;
mod lcs;
mod options;
mod ranges;
mod set;

use std::ops::Range;

use redkite_bitops::Bits;
use redkite_keyspace::{Adopted, Item, StrRef};
use redkite_protocol::Reply;

use crate::{Acl, Command, Event, EventClass, Flag, Keys, Outcome, Spec};

pub(crate) const COMMANDS: &[Command] = &[
    condition::DELEX,
    condition::DELIFEQ,
    condition::DIGEST,
    counters::DECR,
    counters::DECRBY,
    counters::INCR,
    counters::INCRBY,
    counters::INCRBYFLOAT,
    counters::INCREX,
    get::GET,
    get::GETDEL,
    get::GETEX,
    get::MGET,
    lcs::LCS,
    ranges::APPEND,
    ranges::GETRANGE,
    ranges::SETRANGE,
    ranges::STRLEN,
    ranges::SUBSTR,
    set::GETSET,
    set::MSET,
    set::MSETEX,
    set::MSETNX,
    set::PSETEX,
    set::SET,
    set::SETEX,
    set::SETNX,
];

const READ: &[Flag] = &[Flag::ReadOnly];
const FAST_READ: &[Flag] = &[Flag::ReadOnly, Flag::Fast];
const FAST_WRITE: &[Flag] = &[Flag::Write, Flag::Fast];
const GROW: &[Flag] = &[Flag::Write, Flag::DenyOom];
const FAST_GROW: &[Flag] = &[Flag::Write, Flag::DenyOom, Flag::Fast];

const fn string(spec: Spec, flags: &[Flag], keys: &'static [Keys]) -> Spec {
    spec.flags(flags).acl(&[Acl::String]).keys(keys)
}

const fn event(name: &'static str) -> Event {
    Event::new(EventClass::String, name)
}

/// Replies with an item's string, or a null. A large string is shared with the reply, not copied.
#[inline(always)]
fn reply(out: &mut Reply, item: Option<Item<'_>>) -> Outcome {
    match item.map(Item::string).transpose()? {
        Some(StrRef::Bytes(bytes)) if Adopted::suits(bytes.len()) => reply_long(out, bytes, item),
        Some(StrRef::Bytes(bytes)) => out.bulk(bytes),
        Some(StrRef::Int(integer)) => out.bulk_integer(integer),
        Some(StrRef::Paged(bitmap)) => reply_range(out, bitmap.bits(), 0..bitmap.len()),
        None => out.null(),
    }
    Ok(())
}

#[cold]
fn reply_long(out: &mut Reply, bytes: &[u8], item: Option<Item<'_>>) {
    let Some(adopted) = item.and_then(Item::adopted) else { return out.bulk(bytes) };
    out.begin_bulk(bytes.len());
    out.shared(adopted.clone());
    out.end_bulk();
}

fn reply_range(out: &mut Reply, bits: Bits<'_>, range: Range<usize>) {
    match bits {
        Bits::Flat(bytes) => out.bulk(&bytes[range]),
        Bits::Paged(bitmap) => {
            out.begin_bulk(range.len());
            bitmap.pieces(range).for_each(|piece| out.shared(piece.share()));
            out.end_bulk();
        }
    }
}
