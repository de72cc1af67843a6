//! A large string that stays in the buffer that it arrived in.

use std::fmt;
use std::panic::AssertUnwindSafe;

use redkite_pages::{Arc, allocated};

/// A shorter string is quick to copy, and takes less memory in pages than in a block of its own.
const MIN_LEN: usize = 256 << 10;
/// Bounds the time that paging it takes, on its first edit.
const MAX_LEN: usize = 32 << 20;

/// A string that was written whole, and is not yet in pages. A clone shares it.
#[derive(Clone)]
pub struct Adopted(Arc<Buffer>);

struct Buffer {
    /// They never change, so a panic cannot leave them half written.
    bytes: AssertUnwindSafe<Box<dyn AsRef<[u8]> + Send + Sync>>,
    heap_bytes: usize,
}

impl Adopted {
    /// Whether a string of `len` bytes may be worth adopting.
    #[inline]
    pub fn suits(len: usize) -> bool {
        (MIN_LEN..=MAX_LEN).contains(&len)
    }

    /// Takes over `bytes`, which keep an allocation of `capacity` alive, unless a copy is better.
    pub fn new(bytes: impl AsRef<[u8]> + Send + Sync + 'static, capacity: usize) -> Option<Self> {
        let len = bytes.as_ref().len();
        let wrappers = allocated(size_of::<(usize, Buffer)>()) + allocated(size_of_val(&bytes));
        (Self::suits(len) && capacity <= len + len / 8).then(|| {
            let heap_bytes = wrappers + allocated(capacity);
            Self(Arc::new(Buffer { bytes: AssertUnwindSafe(Box::new(bytes)), heap_bytes }))
        })
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.0.heap_bytes
    }
}

impl AsRef<[u8]> for Adopted {
    fn as_ref(&self) -> &[u8] {
        (*self.0.bytes.0).as_ref()
    }
}

impl fmt::Debug for Adopted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Adopted({} bytes)", self.as_ref().len())
    }
}
