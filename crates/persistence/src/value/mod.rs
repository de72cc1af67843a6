//! The value codec: Redis's RDB object encodings.
//!
//! Every encoding is read, and checked in full. Only the plainest of each type is written, since
//! every version loads it and it needs no order, so a value can be drained page by page.

mod array;
mod bloom;
pub(crate) mod codecs;
mod collection;
mod fields;
mod hash;
mod json;
pub(crate) mod module;
mod series;
mod sketches;
mod sorted_set;
mod stream;
mod stream_node;
mod string;
mod suggestions;
pub(crate) mod tag;
mod template;
mod vector_set;

use redkite_keyspace::{Extension, FrozenValue, Limits, Str, StrRef, Value, ValueRef};

use crate::error::Result;
use crate::packed::{Element, Unpack, intset, listpack, ziplist, zipmap};
use crate::wire::{Input, Output};
use codecs::Codec;
use collection::Layout;
use hash::Deadlines;
pub(crate) use template::Templates;

/// That of Redis 5 to 6.2.
pub(crate) const OLDEST_VERSION: u16 = 9;
/// The newest version of RDB that Redis and Valkey share.
pub(crate) const COMMON_VERSION: u16 = 11;
pub(crate) const NEWEST_VERSION: u16 = 15;
pub(crate) const VALKEY_VERSION: u16 = 80;

/// Whose table of types applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Redis,
    /// Redis's as of a version before the common one. It is only written.
    OldRedis(u16),
    Valkey,
    /// Redis's, with our additions.
    Snap,
}

/// A value to be written.
pub(crate) enum Outgoing<'a> {
    Bytes(&'a [u8]),
    Integer(i64),
    /// A large value shares its pages, so owning it costs little.
    Owned(Value),
}

impl<'a> From<FrozenValue<'a>> for Outgoing<'a> {
    #[inline]
    fn from(value: FrozenValue<'a>) -> Self {
        match value {
            FrozenValue::Borrowed(value) => value.into(),
            FrozenValue::Owned(value) => Self::owning(value),
        }
    }
}

impl<'a> From<ValueRef<'a>> for Outgoing<'a> {
    #[inline]
    fn from(value: ValueRef<'a>) -> Self {
        match value {
            ValueRef::String(StrRef::Bytes(bytes)) => Self::Bytes(bytes),
            ValueRef::String(StrRef::Int(integer)) => Self::Integer(integer),
            value => Self::owning(value.into_owned()),
        }
    }
}

impl Outgoing<'_> {
    /// A Bloom filter has a variant of its own, but a codec like any other type.
    fn owning(value: Value) -> Self {
        Self::Owned(match value {
            Value::Bloom(filter) => Value::Extension(Extension::new(filter)),
            value => value,
        })
    }

    /// The type byte to write it under.
    #[inline]
    pub(crate) fn tag(&self, dialect: Dialect) -> u8 {
        let Self::Owned(value) = self else { return tag::STRING };
        match value {
            Value::String(Str::Paged(_)) if dialect == Dialect::Snap => tag::SPARSE_STRING,
            Value::String(_) => tag::STRING,
            Value::List(_) => tag::LIST,
            Value::Set(_) => tag::SET,
            Value::SortedSet(_) => tag::SORTED_SET,
            Value::Hash(hash) if hash.next_deadline().is_none() => tag::HASH,
            Value::Hash(_) => dialect.timed_hash_tag(),
            Value::Stream(stream) => match dialect {
                Dialect::OldRedis(OLDEST_VERSION) => tag::STREAM_1,
                Dialect::OldRedis(_) => tag::STREAM_2,
                _ => stream::tag_for(stream),
            },
            Value::Extension(value) => codec(value).tag(),
            other => no_encoding(other.type_name()),
        }
    }

    /// The oldest of Redis's versions that loses nothing of it.
    pub(crate) fn oldest_version(&self) -> u16 {
        tag::oldest_version_for(match self {
            Self::Owned(Value::Stream(stream)) => stream::oldest_tag_for(stream),
            _ => self.tag(Dialect::Redis),
        })
    }

    #[inline]
    pub(crate) fn write(self, out: &mut Output<'_>, tag: u8) {
        match self {
            Self::Bytes(bytes) => out.string(bytes),
            Self::Integer(integer) => out.integer(integer),
            Self::Owned(value) => write_owned(out, value, tag),
        }
    }
}

impl Dialect {
    /// The table to write `version` with.
    pub(crate) fn at(self, version: u16) -> Self {
        if version < COMMON_VERSION { Self::OldRedis(version) } else { self }
    }

    pub(crate) fn timed_hash_tag(self) -> u8 {
        if self == Self::Valkey { tag::TIMED_HASH_ABSOLUTE } else { tag::TIMED_HASH }
    }
}

fn write_owned(out: &mut Output<'_>, value: Value, tag: u8) {
    match value {
        Value::String(string) => string::write(out, string, tag),
        Value::List(list) => {
            out.count(list.len());
            list.drain(|element| out.string(element));
        }
        Value::Set(set) => {
            out.count(set.len());
            set.drain(|member| out.string(member));
        }
        Value::SortedSet(sorted_set) => sorted_set::write(out, sorted_set),
        Value::Hash(hash) => hash::write(out, hash, tag),
        Value::Stream(stream) => stream::write(out, stream, tag),
        Value::Extension(value) => codec(&value).write_framed(out, value),
        other => no_encoding(other.type_name()),
    }
}

fn codec(value: &Extension) -> &'static Codec {
    Codec::of(value).unwrap_or_else(|| no_encoding(value.name()))
}

/// The tests save a value of every type that a command can make, so a missing codec is noticed.
fn no_encoding(type_name: &str) -> ! {
    panic!("values of type {type_name} have no encoding")
}

/// Reads a value of type `tag`. A short string is appended to `short`, and gives `None`.
#[inline]
pub(crate) fn read(
    input: &mut Input<'_>,
    tag: u8,
    dialect: Dialect,
    limits: &Limits,
    short: &mut Vec<u8>,
) -> Result<Option<Value>> {
    if tag == tag::STRING {
        return Ok(string::read(input, short)?.map(Value::String));
    }
    read_other(input, tag, dialect, limits).map(Some)
}

fn read_other(input: &mut Input<'_>, tag: u8, dialect: Dialect, limits: &Limits) -> Result<Value> {
    use Layout::{Listpacks, Packed, Plain, Ziplists};
    use tag::*;

    let unknown = |input: &Input<'_>| input.unsupported(format!("a value of unknown type {tag}"));
    Ok(match tag {
        LIST => collection::read_list(input, Plain, limits)?,
        LIST_ZIPLIST => collection::read_list(input, Packed(ziplist::unpack), limits)?,
        LIST_OF_ZIPLISTS => collection::read_list(input, Ziplists, limits)?,
        LIST_OF_LISTPACKS => collection::read_list(input, Listpacks, limits)?,
        SET => collection::read_set(input, Plain, limits)?,
        SET_INTSET => collection::read_set(input, Packed(intset::unpack), limits)?,
        SET_LISTPACK => collection::read_set(input, Packed(listpack::unpack), limits)?,
        SORTED_SET | SORTED_SET_TEXT => sorted_set::read(input, tag, limits)?,
        SORTED_SET_ZIPLIST => sorted_set::read_packed(input, ziplist::unpack, limits)?,
        SORTED_SET_LISTPACK => sorted_set::read_packed(input, listpack::unpack, limits)?,
        HASH => hash::read(input, Deadlines::None, limits)?,
        HASH_ZIPMAP => hash::read_packed(input, zipmap::unpack, false, limits)?,
        HASH_ZIPLIST => hash::read_packed(input, ziplist::unpack, false, limits)?,
        HASH_LISTPACK => hash::read_packed(input, listpack::unpack, false, limits)?,
        STREAM_1 | STREAM_2 | STREAM_3 => stream::read(input, tag, limits)?,
        MODULE | MODULE_UNTAGGED => read_extension(input, tag, limits)?,
        TIMED_HASH_ABSOLUTE if dialect == Dialect::Valkey => {
            hash::read(input, Deadlines::After, limits)?
        }
        _ if dialect == Dialect::Valkey => return Err(unknown(input)),
        TIMED_HASH_ABSOLUTE => hash::read(input, Deadlines::Before { earliest: 1 }, limits)?,
        TIMED_HASH => {
            let earliest = input.time()?;
            hash::read(input, Deadlines::Before { earliest }, limits)?
        }
        TIMED_HASH_LISTPACK_PREVIEW => hash::read_packed(input, listpack::unpack, true, limits)?,
        TIMED_HASH_LISTPACK => {
            input.time()?;
            hash::read_packed(input, listpack::unpack, true, limits)?
        }
        STREAM_4 | STREAM_5 => stream::read(input, tag, limits)?,
        TEMPLATE_HASH_LISTPACK | TEMPLATE_HASH => template::read_whole(input, tag, limits)?,
        SPARSE_STRING if dialect == Dialect::Snap => string::read_sparse(input)?.into(),
        _ => read_extension(input, tag, limits)?,
    })
}

fn read_extension(input: &mut Input<'_>, tag: u8, limits: &Limits) -> Result<Value> {
    let (codec, version) = Codec::find(input, tag)?;
    (codec.read)(input, version, limits)
}

/// The name that TYPE gives to each type beyond the core ones that can be saved.
pub fn extension_types() -> impl Iterator<Item = &'static str> {
    let names: std::collections::BTreeSet<_> = Codec::all().iter().map(|it| it.type_name).collect();
    names.into_iter()
}

/// Reads a string that holds a packed sequence, and visits its elements `width` at a time. The
/// visitor returns what is wrong with them, if anything.
fn read_packed(
    input: &mut Input<'_>,
    unpack: Unpack,
    width: usize,
    visit: impl FnMut(&[Element<'_>]) -> Result<(), &'static str>,
) -> Result<()> {
    let mut scratch = Vec::new();
    let elements = unpack(input.string(&mut scratch)?).filter(|all| all.len() % width == 0);
    let outcome = elements.ok_or("a packed value is malformed");
    let outcome = outcome.and_then(|all| all.chunks_exact(width).try_for_each(visit));
    outcome.map_err(|reason| input.damaged(reason))
}
