//! A value on its way to a compressor and back.

use std::borrow::Cow;

use redkite_compression::{Compressed, Compressor, LENGTHS, looks_random};
use redkite_pages::{Arc, Block};

use crate::promising::is_promising;
use crate::stored::{self, Object};
use crate::{Kind, Str};

/// A reference to a value as it was. Any thread can [compress](Self::compress) it, and
/// [`Database::install`](crate::Database::install) swaps the result in if the value is still the same.
pub struct Candidate {
    pub(crate) key: Box<[u8]>,
    pub(crate) source: Source,
    pub(crate) result: Option<Compressed>,
}

pub(crate) enum Source {
    Value(Object),
    Field { name: Box<[u8]>, value: Block },
}

/// What a big hash's values are labelled with, to give them a dictionary of their own.
const FIELD: u8 = u8::MAX;

impl Candidate {
    pub(crate) fn of(key: &[u8], source: Source) -> Self {
        Self { key: key.into(), source, result: None }
    }

    /// The memory that the value takes uncompressed.
    pub fn heap_bytes(&self) -> usize {
        match &self.source {
            Source::Value(object) => object.heap_bytes(),
            Source::Field { value, .. } => value.heap_bytes(),
        }
    }

    /// Offers the value to `compressor`.
    pub fn compress(&mut self, compressor: &mut Compressor) {
        let contents = match &self.source {
            Source::Value(object) => object.compressible(),
            Source::Field { value, .. } => Some((FIELD, value.bytes().into())),
        };
        self.result =
            contents.and_then(|(label, bytes)| compressor.compress(&self.key, label, &bytes));
    }
}

impl Object {
    /// Whether compressing it might pay, as far as a glance can tell.
    pub(crate) fn is_promising(&self, may_be_random: bool) -> bool {
        match self {
            // A sparse bitmap is smaller as it is.
            Self::String(string) if let Str::Paged(bitmap) = &**string => {
                LENGTHS.contains(&bitmap.len())
                    && bitmap.heap_bytes() >= bitmap.len() / 2
                    && (may_be_random || !bitmap.pieces(0..1024).any(|it| looks_random(it.bytes())))
            }
            _ => self.compressible().is_some_and(|(_, bytes)| is_promising(&bytes, may_be_random)),
        }
    }

    /// Its kind and form, as in an inline value's first byte, and the bytes that rebuild it.
    fn compressible(&self) -> Option<(u8, Cow<'_, [u8]>)> {
        match self {
            Self::Blob(block) => Some((stored::PLAIN, block.bytes().into())),
            Self::Adopted(string) => Some((stored::PLAIN, string.as_ref().into())),
            Self::String(string) => Some((stored::PLAIN, string.view().to_bytes())),
            Self::Hash(hash) => {
                hash.packed().map(|(form, bytes)| ((Kind::Hash as u8) << 2 | form, bytes.into()))
            }
            _ => None,
        }
    }

    /// Whether both are the same allocation. One that is shared cannot have been changed.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Blob(this), Self::Blob(other)) => this.address() == other.address(),
            (Self::Adopted(this), Self::Adopted(other)) => {
                std::ptr::eq(this.as_ref(), other.as_ref())
            }
            (Self::String(this), Self::String(other)) => Arc::ptr_eq(this, other),
            (Self::Hash(this), Self::Hash(other)) => Arc::ptr_eq(this, other),
            _ => false,
        }
    }
}
