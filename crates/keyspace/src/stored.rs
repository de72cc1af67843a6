//! How a value sits in an entry of the key table.
//!
//! ```text
//! short text:           inline = its bytes, the first at least 32      no attachment
//! other small value:    inline = kind << 2 | form, then its bytes      no attachment
//! integer:              inline = INTEGER, then its low bytes, 0 to 8   no attachment
//! anything else:        inline is empty                                an Object
//! hash, timed fields:   inline = 0, then the key's deadline if any     an Object
//! ```
//! An entry's deadline is when the key next needs attention. That is the key's own, except for a
//! hash with timed fields, where it is the earlier of that and the first field's.

use redkite_compression::Compressed;
use redkite_encodings::table::MAX_INLINE_VALUE;
use redkite_pages::{Arc, Block};

use crate::string::MAX_FLAT;
use crate::value::sealed::Storable;
use crate::{
    Adopted, Extension, Hash, Kind, List, Set, SortedSet, Str, StrRef, Stream, Value, ValueType,
};

pub(crate) const PLAIN: u8 = 0;
pub(crate) const INTEGER: u8 = 1;
/// A string changed in place, which Redis calls `raw` whatever it holds.
pub(crate) const EDITED: u8 = 2;

/// Bytes from here up say no kind and form, so a string that starts with one needs no prefix.
pub(crate) const FIRST_BARE: u8 = 32;
const _: () = assert!(Kind::ALL.len() << 2 <= FIRST_BARE as usize);

/// A value held outside its page.
#[derive(Clone, Debug, Default)]
pub enum Object {
    /// Stands in while an [`Edit`](crate::Edit) holds the value.
    #[default]
    Lent,
    /// A string written whole, in one allocation.
    Blob(Block),
    Adopted(Adopted),
    /// A string, or a small hash's packed bytes. Its label is `kind << 2 | form`.
    Compressed(Compressed),
    String(Arc<Str>),
    List(Arc<List>),
    Set(Arc<Set>),
    SortedSet(Arc<SortedSet>),
    Hash(Arc<Hash>),
    Stream(Arc<Stream>),
    Extension(Extension),
}

impl Object {
    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Lent | Self::Blob(_) | Self::Adopted(_) | Self::String(_) => Kind::String,
            Self::Compressed(value) => Kind::ALL[usize::from(value.label() >> 2)],
            Self::List(_) => Kind::List,
            Self::Set(_) => Kind::Set,
            Self::SortedSet(_) => Kind::SortedSet,
            Self::Hash(_) => Kind::Hash,
            Self::Stream(_) => Kind::Stream,
            Self::Extension(value) => Kind::of_extension(value.name()),
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            Self::Lent => 0,
            Self::Blob(block) => block.heap_bytes(),
            Self::Adopted(string) => string.heap_bytes(),
            Self::Compressed(value) => value.heap_bytes(),
            Self::String(value) => value.bytes(),
            Self::List(value) => value.bytes(),
            Self::Set(value) => value.bytes(),
            Self::SortedSet(value) => value.bytes(),
            Self::Hash(value) => value.bytes(),
            Self::Stream(value) => value.bytes(),
            Self::Extension(value) => value.heap_bytes(),
        }
    }

    #[inline]
    pub(crate) fn field_deadline(&self) -> Option<i64> {
        if let Self::Hash(hash) = self { hash.next_deadline() } else { None }
    }
}

/// What a compressed value was made from. This does not open it.
pub(crate) fn decompressed(value: &Compressed) -> Value {
    match value.label() {
        PLAIN => Str::from(value.to_vec()).into(),
        label => Hash::from_packed(label & 3, &value.to_vec()).into(),
    }
}

/// The same as an object.
pub(crate) fn expanded(value: &Compressed) -> Object {
    match value.label() {
        PLAIN if value.plain_len() <= MAX_FLAT => Object::Blob(Block::copy_of(&value.to_vec())),
        PLAIN => Object::String(Arc::new(value.to_vec().into())),
        label => Object::Hash(Arc::new(Hash::from_packed(label & 3, &value.to_vec()))),
    }
}

/// A value on its way into an entry.
pub(crate) enum Stored<'a> {
    Inline(&'a [u8]),
    Attached(Object),
}

/// Whether `bytes` and the byte that says what they are fit in an entry.
#[inline]
pub(crate) fn fits_inline(bytes: &[u8]) -> bool {
    bytes.len() < MAX_INLINE_VALUE
}

#[inline]
fn with_inline<R>(kind: Kind, form: u8, bytes: &[u8], visit: impl FnOnce(Stored<'_>) -> R) -> R {
    // Zeroing the larger buffer would cost more than copying a typical value.
    let inline: &mut [u8] =
        if bytes.len() < 64 { &mut [0; 64] } else { &mut [0; MAX_INLINE_VALUE] };
    inline[0] = (kind as u8) << 2 | form;
    inline[1..=bytes.len()].copy_from_slice(bytes);
    visit(Stored::Inline(&inline[..=bytes.len()]))
}

#[inline]
pub(crate) fn with_string<R>(string: StrRef<'_>, visit: impl FnOnce(Stored<'_>) -> R) -> R {
    if let Some(integer) = string.integer() {
        let sign_bits = (integer ^ integer >> 63).leading_zeros() as usize;
        let len = if integer == 0 { 0 } else { (72 - sign_bits) / 8 };
        let mut inline = [INTEGER; 9];
        inline[1..].copy_from_slice(&integer.to_le_bytes());
        return visit(Stored::Inline(&inline[..=len]));
    }
    match string {
        StrRef::Bytes(bytes @ [FIRST_BARE..=u8::MAX, ..]) if fits_inline(bytes) => {
            visit(Stored::Inline(bytes))
        }
        StrRef::Bytes(bytes) if fits_inline(bytes) => {
            with_inline(Kind::String, PLAIN, bytes, visit)
        }
        StrRef::Bytes(bytes) if bytes.len() <= MAX_FLAT => {
            visit(Stored::Attached(Object::Blob(Block::copy_of(bytes))))
        }
        StrRef::Bytes(bytes) => with_typed(Str::from(bytes), visit),
        _ => with_typed(Str::from(string), visit),
    }
}

#[inline]
pub(crate) fn decode_integer(bytes: &[u8]) -> i64 {
    let Some((&top, rest)) = bytes.split_last() else { return 0 };
    rest.iter().rev().fold((top as i8).into(), |value: i64, &byte| value << 8 | i64::from(byte))
}

pub(crate) fn with_typed<T: ValueType, R>(value: T, visit: impl FnOnce(Stored<'_>) -> R) -> R {
    match value.pack().filter(|(_, bytes)| fits_inline(bytes)) {
        Some((form, bytes)) => with_inline(T::KIND, form, bytes, visit),
        None => visit(Stored::Attached(T::into_object(value.share()))),
    }
}

#[test]
fn an_integer_takes_its_fewest_bytes() {
    let cases =
        [(0, 0), (-1, 1), (127, 1), (128, 2), (-128, 1), (-129, 2), (i64::MIN, 8), (i64::MAX, 8)];
    for (integer, len) in cases {
        with_string(StrRef::Int(integer), |stored| {
            let Stored::Inline([INTEGER, bytes @ ..]) = stored else { panic!("{integer}") };
            assert_eq!((decode_integer(bytes), bytes.len()), (integer, len));
        });
    }
}

#[test]
fn a_small_collection_has_a_small_header() {
    let sizes = [size_of::<List>(), size_of::<Set>(), size_of::<SortedSet>(), size_of::<Hash>()];
    assert!(sizes.iter().all(|&size| size <= 40), "{sizes:?}");
}
