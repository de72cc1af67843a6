//! A walk over a range of bytes that hides where pages begin and which of them are absent.

use std::iter;
use std::ops::Range;

use redkite_pages::Block;

use crate::page::{PAGE_BYTES, Page, ZEROES};
use crate::{Bitmap, Bits, Kernels};

/// Consecutive bytes of a bitmap. A piece is never empty.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    offset: usize,
    bytes: &'a [u8],
    source: Source<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    Slice,
    Page(&'a Page),
    Zeroes,
}

impl<'a> Piece<'a> {
    /// Where the piece starts in the bitmap, in bytes.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The bytes.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Whether the piece is zeroes that take no memory. A stored piece may be all zero too.
    pub fn is_absent(&self) -> bool {
        matches!(self.source, Source::Zeroes)
    }

    /// A handle to the same bytes that outlives the bitmap and ignores later writes to it.
    /// Only a piece of a plain slice is copied.
    pub fn share(&self) -> impl AsRef<[u8]> + Send + Sync + use<> {
        let (block, start) = match self.source {
            Source::Slice => (Some(Block::copy_of(self.bytes)), 0),
            Source::Page(page) => (Some(page.block.clone()), self.offset % PAGE_BYTES),
            Source::Zeroes => (None, 0),
        };
        Shared { block, range: start..start + self.bytes.len() }
    }

    /// The number of set bits, if that is known without reading them.
    pub(crate) fn known_ones(&self) -> Option<u64> {
        match self.source {
            Source::Zeroes => Some(0),
            Source::Page(page) if page.block.bytes().len() == self.bytes.len() => {
                Some(page.ones.into())
            }
            _ => None,
        }
    }

    pub(crate) fn count_ones(&self) -> u64 {
        self.known_ones().unwrap_or_else(|| Kernels::best().count_ones(self.bytes))
    }
}

struct Shared {
    block: Option<Block>,
    range: Range<usize>,
}

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.block.as_ref().map_or(&ZEROES[..], Block::bytes)[self.range.clone()]
    }
}

impl<'a> Bits<'a> {
    /// The bytes in `range`, as far as they reach, in consecutive pieces.
    pub fn pieces(self, range: Range<usize>) -> impl Iterator<Item = Piece<'a>> {
        let (mut offset, end) = (range.start, range.end.min(self.len()));
        iter::from_fn(move || {
            let piece = (offset < end).then(|| self.first_piece(offset..end))?;
            offset += piece.bytes.len();
            Some(piece)
        })
    }

    #[inline]
    fn first_piece(self, range: Range<usize>) -> Piece<'a> {
        let (offset, at) = (range.start, range.start % PAGE_BYTES);
        let (bytes, source) = match self {
            Self::Flat(bytes) => (&bytes[offset..], Source::Slice),
            Self::Paged(bitmap) => match bitmap.pages.get(offset / PAGE_BYTES) {
                Some(page) if at < page.block.bytes().len() => {
                    (&page.block.bytes()[at..], Source::Page(page))
                }
                _ => (&ZEROES[at..], Source::Zeroes),
            },
        };
        Piece { offset, bytes: &bytes[..bytes.len().min(range.len())], source }
    }
}

impl Bitmap {
    /// The bytes in `range`, as far as the bitmap reaches, in consecutive pieces.
    pub fn pieces(&self, range: Range<usize>) -> impl Iterator<Item = Piece<'_>> {
        self.bits().pieces(range)
    }
}
