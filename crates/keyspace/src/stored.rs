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
use redkite_pages::{Arc, Block};

use crate::string::MAX_FLAT;
use crate::{Adopted, Extension, Hash, Kind, List, Set, SortedSet, Str, Stream};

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

    #[inline]
    pub(crate) fn field_deadline(&self) -> Option<i64> {
        if let Self::Hash(hash) = self { hash.next_deadline() } else { None }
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

#[inline]
pub(crate) fn decode_integer(bytes: &[u8]) -> i64 {
    let Some((&top, rest)) = bytes.split_last() else { return 0 };
    rest.iter().rev().fold((top as i8).into(), |value: i64, &byte| value << 8 | i64::from(byte))
}

#[test]
fn a_small_collection_has_a_small_header() {
    let sizes = [size_of::<List>(), size_of::<Set>(), size_of::<SortedSet>(), size_of::<Hash>()];
    assert!(sizes.iter().all(|&size| size <= 40), "{sizes:?}");
}
