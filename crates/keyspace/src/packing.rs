//! How long a collection stays in one ziplist once Redis would have converted it.
//!
//! One long member makes Redis convert a collection of any length. A table's header and spare room
//! would then be most of a short one's memory. So such a collection is *oversize*: it is still
//! packed, and only the name of its encoding changes.

/// A search walks the entries, and most of them are in cache lines of their own.
const MAX_ENTRIES: usize = 64;
/// An edit moves the bytes. Beyond this, a table's fixed cost is a few percent.
const MAX_BYTES: usize = 8 << 10;

/// Whether an oversize collection of `entries` members in `bytes` bytes stays packed.
#[inline]
pub(crate) fn oversize_fits(entries: usize, bytes: usize) -> bool {
    entries <= MAX_ENTRIES && bytes <= MAX_BYTES
}
