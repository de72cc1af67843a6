//! The paged bitmap.
//!
//! Invariant: a page is present only if it has a set bit, no bit is set at or beyond `len`, and
//! `ones` and `page_bytes` are the sums over the pages. Only `replace` and `edit` change a page.

use std::fmt;
use std::ops::Range;

use redkite_pages::{PagedVec, ShouldMove};

use crate::page::{PAGE_BYTES, Page, ZEROES};

/// A byte string in sparse copy-on-write pages, which knows how many of its bits are set.
///
/// A clone shares every page, and a later write copies only the pages that it touches. Writing
/// past the end pads with zeroes, which cost about a byte of memory for each 130 KB.
#[derive(Clone, Default)]
pub struct Bitmap {
    pub(crate) pages: PagedVec<Page>,
    len: usize,
    ones: u64,
    page_bytes: usize,
}

impl Bitmap {
    /// An empty bitmap, which allocates nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// A bitmap of `len` zero bytes, to be filled by [`write`](Self::write) in any order.
    pub fn zeroed(len: usize) -> Self {
        Self { len, ..Self::default() }
    }

    /// A copy of `bytes`.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut bitmap = Self::zeroed(bytes.len());
        for (index, bytes) in bytes.chunks(PAGE_BYTES).enumerate() {
            bitmap.replace(index, Page::copy_of(bytes));
        }
        bitmap
    }

    /// The length in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the length is zero.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of set bits, in constant time.
    pub fn count_ones(&self) -> u64 {
        self.ones
    }

    /// The memory that the bitmap owns, in constant time. A shared page counts in full.
    pub fn heap_bytes(&self) -> usize {
        self.pages.heap_bytes() + self.page_bytes
    }

    /// A copy of all the bytes.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.len);
        self.pieces(0..self.len).for_each(|piece| bytes.extend_from_slice(piece.bytes()));
        bytes
    }

    /// Pads with zeroes to at least `len` bytes.
    pub fn grow(&mut self, len: usize) {
        self.len = self.len.max(len);
    }

    /// Sets or clears a bit, growing to reach it, and returns its earlier value.
    pub fn set_bit(&mut self, bit: u64, value: bool) -> bool {
        let offset = usize::try_from(bit / 8).expect("the bitmap fits the address space");
        self.grow(offset + 1);
        let old = self.bits().get(bit);
        if old != value {
            let at = offset % PAGE_BYTES;
            self.edit(offset / PAGE_BYTES, at..at + 1, |byte| byte[0] ^= 0x80 >> (bit % 8));
        }
        old
    }

    /// Overwrites the bytes from `offset` on, growing to hold them.
    pub fn write(&mut self, mut offset: usize, mut bytes: &[u8]) {
        self.grow(offset + bytes.len());
        while !bytes.is_empty() {
            let (index, at) = (offset / PAGE_BYTES, offset % PAGE_BYTES);
            let (part, rest) = bytes.split_at(bytes.len().min(PAGE_BYTES - at));
            let is_absent = self.pages.get(index).is_none();
            if part.len() == PAGE_BYTES || (at == 0 && is_absent) {
                self.replace(index, Page::copy_of(part));
            } else if !is_absent || part != &ZEROES[..part.len()] {
                self.edit(index, at..at + part.len(), |old| old.copy_from_slice(part));
            }
            (offset, bytes) = (offset + part.len(), rest);
        }
    }

    /// Adds `bytes` at the end.
    pub fn append(&mut self, bytes: &[u8]) {
        self.write(self.len, bytes);
    }

    /// Gives `visit` the offset and bytes of each page that has a set bit, and then releases the
    /// page. Pages that no clone shares come first, since releasing those frees memory.
    ///
    /// # Errors
    /// Stops at the first error from `visit`.
    pub fn drain<E>(self, mut visit: impl FnMut(usize, &[u8]) -> Result<(), E>) -> Result<(), E> {
        self.pages.into_pages().try_for_each(|(index, page)| {
            let (offset, bytes) = (index * PAGE_BYTES, page.block.bytes());
            visit(offset, &bytes[..bytes.len().min(self.len - offset)])
        })
    }

    /// Gives `visit` all the bytes in order, zeroes included, releasing each page as it goes.
    ///
    /// # Errors
    /// Stops at the first error from `visit`.
    pub fn drain_in_order<E>(self, mut visit: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let mut pages = self.pages.into_ordered().peekable();
        for offset in (0..self.len).step_by(PAGE_BYTES) {
            let page = pages.next_if(|(index, _)| index * PAGE_BYTES == offset);
            let stored = page.as_ref().map_or(&[][..], |(_, page)| page.block.bytes());
            let len = PAGE_BYTES.min(self.len - offset);
            let stored = &stored[..stored.len().min(len)];
            for part in [stored, &ZEROES[stored.len()..len]] {
                if !part.is_empty() {
                    visit(part)?;
                }
            }
        }
        Ok(())
    }

    /// Reallocates the pages that `should_move` the address of, among a few from `cursor` on,
    /// unless a clone shares them. Returns the next cursor, or `None` after the last.
    pub fn compact(&mut self, cursor: usize, should_move: ShouldMove<'_>) -> Option<usize> {
        self.pages.compact(cursor, should_move, |page, moves| page.block.relocate(moves))
    }

    pub(crate) fn replace(&mut self, index: usize, page: Option<Page>) {
        let old = match page {
            Some(page) => {
                self.ones += u64::from(page.ones);
                self.page_bytes += page.block.heap_bytes();
                self.pages.set(index, page)
            }
            None => self.pages.take(index),
        };
        if let Some(old) = old {
            self.ones -= u64::from(old.ones);
            self.page_bytes -= old.block.heap_bytes();
        }
    }

    fn edit(&mut self, index: usize, range: Range<usize>, edit: impl FnOnce(&mut [u8])) {
        if self.pages.get(index).is_none() {
            self.replace(index, Some(Page::zeroed()));
        }
        let page = &mut self.pages[index];
        let (old_ones, old_bytes) = (page.ones, page.block.heap_bytes());
        page.edit(range, edit);
        self.ones = self.ones - u64::from(old_ones) + u64::from(page.ones);
        self.page_bytes = self.page_bytes - old_bytes + page.block.heap_bytes();
        if page.ones == 0 {
            self.replace(index, None);
        }
    }
}

impl fmt::Debug for Bitmap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Bitmap({} bytes, {} ones)", self.len, self.ones)
    }
}
