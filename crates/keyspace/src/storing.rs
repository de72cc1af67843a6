//! Choosing the [stored form](crate::stored) of a value.

use redkite_compression::Compressed;
use redkite_encodings::table::MAX_INLINE_VALUE;
use redkite_pages::Block;

use crate::stored::{FIRST_BARE, INTEGER, Object, PLAIN};
use crate::string::MAX_FLAT;
use crate::value::sealed::Storable;
use crate::{Hash, Kind, Str, StrRef, Value, ValueType};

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

pub(crate) fn with_typed<T: ValueType, R>(value: T, visit: impl FnOnce(Stored<'_>) -> R) -> R {
    match value.pack().filter(|(_, bytes)| fits_inline(bytes)) {
        Some((form, bytes)) => with_inline(T::KIND, form, bytes, visit),
        None => visit(Stored::Attached(T::into_object(value.share()))),
    }
}

/// What a compressed value was made from. This does not open it.
pub(crate) fn decompressed(value: &Compressed) -> Value {
    match value.label() {
        PLAIN => Str::from(value.to_vec()).into(),
        label => Hash::from_packed(label & 3, &value.to_vec()).into(),
    }
}

impl Value {
    pub(crate) fn with_stored<R>(self, visit: impl FnOnce(Stored<'_>) -> R) -> R {
        match self {
            Self::String(value) => with_typed(value, visit),
            Self::List(value) => with_typed(value, visit),
            Self::Set(value) => with_typed(value, visit),
            Self::SortedSet(value) => with_typed(value, visit),
            Self::Hash(value) => with_typed(value, visit),
            Self::Stream(value) => with_typed(value, visit),
            Self::Bloom(filter) => with_typed(filter, visit),
            Self::Extension(value) => visit(Stored::Attached(Object::Extension(value))),
        }
    }
}

impl Object {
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
}

#[test]
fn an_integer_takes_its_fewest_bytes() {
    let cases =
        [(0, 0), (-1, 1), (127, 1), (128, 2), (-128, 1), (-129, 2), (i64::MIN, 8), (i64::MAX, 8)];
    for (integer, len) in cases {
        with_string(StrRef::Int(integer), |stored| {
            let Stored::Inline([INTEGER, bytes @ ..]) = stored else { panic!("{integer}") };
            assert_eq!((crate::stored::decode_integer(bytes), bytes.len()), (integer, len));
        });
    }
}
