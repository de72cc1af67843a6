//! The bytes of a small collection. A capacity would cost every such value a word, and the
//! allocator's size class already serves as one.

use std::ops::{Deref, Range};

/// None while empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Packed(Option<Box<[u8]>>);

impl Packed {
    pub const EMPTY: Self = Self(None);

    /// Makes `span` of the bytes `len` long, and returns it.
    pub fn resize_span(&mut self, span: Range<usize>, len: usize) -> &mut [u8] {
        let (old, new) = (self.len(), self.len() - span.len() + len);
        if new != old {
            let mut bytes = self.0.take().unwrap_or_default().into_vec();
            bytes.reserve_exact(new.saturating_sub(old));
            bytes.resize(new.max(old), 0);
            bytes.copy_within(span.end..old, span.start + len);
            bytes.truncate(new);
            *self = bytes.into();
        }
        &mut self.0.as_deref_mut().unwrap_or_default()[span.start..][..len]
    }
}

impl From<Vec<u8>> for Packed {
    #[inline]
    fn from(bytes: Vec<u8>) -> Self {
        Self((!bytes.is_empty()).then(|| bytes.into()))
    }
}

impl Deref for Packed {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.0.as_deref().unwrap_or_default()
    }
}
