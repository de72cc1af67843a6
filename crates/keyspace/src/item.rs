//! A view of one key and what it holds.

use std::borrow::Cow;

use redkite_encodings::table::Entry;

use crate::stored::{self, Object};
use crate::value::sealed::Held;
use crate::{Adopted, Extension, Kind, Stamp, StrRef, ValueRef, ValueType, WrongType};

/// The longest string that Redis calls `embstr`.
const MAX_EMBEDDED: usize = 44;

/// A key with its value, deadline and access stamp. It may be past its deadline.
#[derive(Clone, Copy)]
pub struct Item<'a>(pub(crate) Entry<'a, Object>);

impl<'a> Item<'a> {
    /// The key.
    #[inline]
    pub fn key(self) -> &'a [u8] {
        self.0.key()
    }

    /// The type of the value.
    #[inline]
    pub fn kind(self) -> Kind {
        match self.0.attachment() {
            Some(object) => object.kind(),
            None => match self.0.value()[0] {
                stored::FIRST_BARE.. => Kind::String,
                prefix => Kind::ALL[usize::from(prefix >> 2)],
            },
        }
    }

    /// The name that TYPE gives.
    pub fn type_name(self) -> &'static str {
        self.extension().map_or_else(|| self.kind().name(), Extension::name)
    }

    /// Whether the value is a `T`.
    #[inline]
    pub fn is<T: ValueType>(self) -> bool {
        match self.0.attachment() {
            Some(object @ Object::Extension(_)) => T::object_ref(object).is_some(),
            _ => self.kind() == T::KIND,
        }
    }

    /// The value, if its type is beyond the core ones.
    #[inline]
    pub fn extension(self) -> Option<&'a Extension> {
        if let Some(Object::Extension(value)) = self.0.attachment() { Some(value) } else { None }
    }

    /// When the key expires, in Unix milliseconds.
    #[inline(always)]
    pub fn deadline(self) -> Option<i64> {
        let due = self.0.deadline()?;
        if !self.has_timed_fields() {
            return Some(due);
        }
        Some(i64::from_le_bytes(self.0.value()[1..].try_into().ok()?))
    }

    /// Whether the key, or a field of its hash, may have expired. If not, all of it is live.
    #[inline(always)]
    pub fn is_due(self, now: i64) -> bool {
        self.0.deadline().is_some_and(|due| due < now)
    }

    /// Whether the key has expired. As in Redis, it lives through its deadline's millisecond.
    #[inline]
    pub fn is_expired(self, now: i64) -> bool {
        self.is_due(now) && self.deadline().is_some_and(|deadline| deadline < now)
    }

    /// Whether the value is a hash in which some field has a deadline.
    #[inline]
    pub fn has_timed_fields(self) -> bool {
        self.0.attachment().is_some() && !self.0.value().is_empty()
    }

    /// The access history.
    #[inline]
    pub fn stamp(self) -> Stamp {
        Stamp(self.0.stamp())
    }

    /// Changes the access history, which copies no page.
    #[inline]
    pub fn set_stamp(self, stamp: Stamp) {
        self.0.update_stamp(|_| stamp.0);
    }

    /// The value, which must be a string.
    #[inline(always)]
    pub fn string(self) -> Result<StrRef<'a>, WrongType> {
        match (self.0.attachment(), self.0.value()) {
            (None, bytes @ [stored::FIRST_BARE..=u8::MAX, ..]) => Ok(StrRef::Bytes(bytes)),
            (None, [stored::PLAIN | stored::EDITED, bytes @ ..]) => Ok(StrRef::Bytes(bytes)),
            (None, [stored::INTEGER, bytes @ ..]) => Ok(StrRef::Int(stored::decode_integer(bytes))),
            (Some(Object::Blob(block)), _) => Ok(StrRef::Bytes(block.bytes())),
            (Some(Object::String(string)), _) => Ok(string.view()),
            (Some(Object::Adopted(string)), _) => Ok(StrRef::Bytes(string.as_ref())),
            (Some(Object::Compressed(value)), _) if value.label() == stored::PLAIN => {
                Ok(StrRef::Bytes(value.bytes()))
            }
            _ => Err(WrongType),
        }
    }

    /// The value, if it is a string that is still in the buffer that it arrived in.
    #[inline]
    pub fn adopted(self) -> Option<&'a Adopted> {
        if let Object::Adopted(string) = self.0.attachment()? { Some(string) } else { None }
    }

    /// The value, which must be a `T`.
    #[inline]
    pub fn get<T: ValueType>(self) -> Result<Cow<'a, T>, WrongType> {
        match self.0.attachment().and_then(T::object_ref) {
            Some(value) => Ok(Cow::Borrowed(value)),
            None if self.is::<T>() => Ok(Cow::Owned(T::copy_from(self.held()))),
            None => Err(WrongType),
        }
    }

    /// The value, whatever its type.
    #[inline]
    pub fn value(self) -> ValueRef<'a> {
        let typed = match (self.0.attachment(), self.kind()) {
            (Some(Object::Stream(stream)), _) => Ok(ValueRef::Stream(stream)),
            (Some(Object::Extension(value)), _) => {
                Ok(value.get().map_or(ValueRef::Extension(value), ValueRef::Bloom))
            }
            (_, Kind::List) => self.get().map(ValueRef::List),
            (_, Kind::Set) => self.get().map(ValueRef::Set),
            (_, Kind::SortedSet) => self.get().map(ValueRef::SortedSet),
            (_, Kind::Hash) => self.get().map(ValueRef::Hash),
            _ => self.string().map(ValueRef::String),
        };
        typed.expect("an item holds the kind that it reports")
    }

    /// Redis's name for the encoding that it would use.
    pub fn encoding(self) -> &'static str {
        match self.value() {
            ValueRef::String(StrRef::Int(_)) => "int",
            ValueRef::String(string) => match self.0.value().first() {
                Some(&(stored::PLAIN | stored::FIRST_BARE..)) if string.len() <= MAX_EMBEDDED => {
                    "embstr"
                }
                _ => "raw",
            },
            ValueRef::List(list) => list.encoding(),
            ValueRef::Set(set) => set.encoding(),
            ValueRef::SortedSet(sorted_set) => sorted_set.encoding(),
            ValueRef::Hash(hash) => hash.encoding(),
            ValueRef::Stream(_) => "stream",
            ValueRef::Bloom(_) => "raw",
            ValueRef::Extension(value) => value.encoding(),
        }
    }

    /// The memory of the key and value, with their share of the table.
    pub fn heap_bytes(self) -> usize {
        self.0.heap_bytes() + self.0.attachment().map_or(0, Object::heap_bytes)
    }

    /// Starts loading these members of a big set, or fields of a big hash, into the cache.
    pub fn prefetch_members(self, members: impl Iterator<Item = &'a [u8]>) {
        match self.0.attachment() {
            Some(Object::Set(set)) => set.prefetch(members),
            Some(Object::Hash(hash)) => hash.prefetch(members),
            _ => {}
        }
    }

    #[inline]
    pub(crate) fn held(self) -> Held<'a> {
        self.string().map(Held::String).unwrap_or_else(|WrongType| {
            let (form, bytes) = self.packed();
            Held::Packed(form, bytes)
        })
    }

    /// The form and bytes of a collection that is inline or compressed.
    pub(crate) fn packed(self) -> (u8, &'a [u8]) {
        if let Some(Object::Compressed(value)) = self.0.attachment() {
            return (value.label() & 3, value.bytes());
        }
        let inline = self.0.value();
        (inline[0] & 3, &inline[1..])
    }
}
