//! A large argument that stays in the buffer that it was read into.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

/// An argument's bytes, which keep their read buffer alive. See
/// [`Request::shared`](crate::Request::shared).
#[derive(Clone)]
pub struct SharedBytes {
    buffer: Arc<Vec<u8>>,
    range: Range<usize>,
}

impl SharedBytes {
    /// A shorter argument is never shared, since copying it costs less than a new read buffer.
    pub const MIN_LEN: usize = 128 << 10;

    /// `None` unless `bytes` lie in `buffer`, and waste no more than a sixteenth of their length.
    pub(crate) fn within(buffer: &Arc<Vec<u8>>, bytes: &[u8]) -> Option<Self> {
        let start = buffer.element_offset(bytes.first()?)?;
        let range = start..start + bytes.len();
        let is_snug = buffer.capacity() <= bytes.len() + bytes.len() / 16;
        (bytes.len() >= Self::MIN_LEN && is_snug).then(|| Self { buffer: buffer.clone(), range })
    }

    /// The size of the whole buffer.
    pub fn capacity(&self) -> usize {
        self.buffer.capacity()
    }
}

impl Deref for SharedBytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }
}

impl AsRef<[u8]> for SharedBytes {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for SharedBytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "SharedBytes({} bytes)", self.len())
    }
}
