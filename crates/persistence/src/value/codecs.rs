//! The table of how each type beyond the core ones is stored, and of who else can hold it.

use redkite_keyspace::{Extension, Limits, Value};

use super::{bloom, module, sketches, tag};
use crate::error::Result;
use crate::wire::{Input, Output};

/// To write a value, the first entry that takes it is used.
static CODECS: &[Codec] = &[
    bloom::CODEC,
    super::json::CBOR_CODEC,
    super::json::CODEC,
    super::vector_set::CODEC,
    super::suggestions::CODEC,
    sketches::BLOOM,
    sketches::CUCKOO,
    sketches::COUNT_MIN,
    sketches::TOP_K,
    sketches::T_DIGEST,
    super::series::CODEC,
    super::array::CODEC,
    // One entry a line.
];

/// One stored form of one type.
pub(crate) struct Codec {
    /// The type's name, as TYPE gives it.
    pub type_name: &'static str,
    /// What messages call it, as in "key "k" is a Bloom filter".
    pub noun: &'static str,
    pub frame: Frame,
    pub holders: Holders,
    /// What the names of its commands start with, in capitals.
    pub commands: &'static [&'static str],
    /// Whether a value is to be written in this form.
    pub takes: fn(&Extension) -> bool,
    /// Writes what is inside the frame.
    pub write: fn(&mut Output<'_>, Extension),
    /// Reads what is inside the frame, given a module's version, and a module's end mark too.
    pub read: fn(&mut Input<'_>, u64, &Limits) -> Result<Value>,
}

/// What marks a value's type in RDB.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Frame {
    /// A type byte of its own.
    Tag(u8),
    /// A module's id, and then its items. `version` is the one written.
    Module { name: &'static str, oldest: u64, version: u64 },
}

/// Who can load a form, besides us.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holders {
    Nobody,
    /// A server whose MODULE LIST has this name.
    WithModule(&'static str),
    /// A Redis that reads this version of RDB.
    RedisFrom(u16),
}

impl Codec {
    pub(crate) fn all() -> &'static [Self] {
        CODECS
    }

    pub(crate) fn of(value: &Extension) -> Option<&'static Self> {
        CODECS.iter().find(|codec| (codec.takes)(value))
    }

    /// Reads as much of a value of type `tag` as names its codec, and gives a module's version.
    pub(crate) fn find(input: &mut Input<'_>, tag: u8) -> Result<(&'static Self, u64)> {
        if !matches!(tag, tag::MODULE | tag::MODULE_UNTAGGED) {
            let found = CODECS.iter().find(|codec| codec.frame == Frame::Tag(tag));
            let unknown = || input.unsupported(format!("a value of unknown type {tag}"));
            return found.map(|codec| (codec, 0)).ok_or_else(unknown);
        }
        let id = input.length()?;
        let (found, found_version) = (module::name(id), module::version(id));
        let mut refusal = format!("a value of module type {found}");
        for codec in CODECS.iter().filter(|_| tag == tag::MODULE) {
            match codec.frame {
                Frame::Module { name, oldest, version } if name == found => {
                    if (oldest..=version).contains(&found_version) {
                        return Ok((codec, found_version));
                    }
                    refusal = format!("a value of module type {found} in version {found_version}");
                }
                _ => {}
            }
        }
        Err(input.unsupported(refusal))
    }

    pub(crate) fn tag(&self) -> u8 {
        if let Frame::Tag(tag) = self.frame { tag } else { tag::MODULE }
    }

    pub(crate) fn write_framed(&self, out: &mut Output<'_>, value: Extension) {
        let Frame::Module { name, version, .. } = self.frame else {
            return (self.write)(out, value);
        };
        out.length(module::id(name, version));
        (self.write)(out, value);
        out.length(module::END);
    }
}
