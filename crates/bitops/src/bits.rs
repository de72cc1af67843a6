//! Reading, counting and searching, the same for a slice and a paged bitmap.

use std::iter;
use std::ops::Range;

use crate::page::PAGE_BYTES;
use crate::{Bitmap, Kernels};

/// A borrowed string of bits. Ranges are cut to its length, and bits beyond that read as zero.
#[derive(Clone, Copy, Debug)]
pub enum Bits<'a> {
    /// Plain bytes, the better form for a short string.
    Flat(&'a [u8]),
    /// A paged bitmap.
    Paged(&'a Bitmap),
}

impl Bitmap {
    /// A view for reading, searching and combining.
    #[inline]
    pub fn bits(&self) -> Bits<'_> {
        Bits::Paged(self)
    }
}

impl<'a> Bits<'a> {
    /// The length in bytes.
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Flat(bytes) => bytes.len(),
            Self::Paged(bitmap) => bitmap.len(),
        }
    }

    /// Whether the length is zero.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The value of one bit.
    #[inline]
    pub fn get(self, bit: u64) -> bool {
        usize::try_from(bit / 8).is_ok_and(|offset| self.byte(offset) & (0x80 >> (bit % 8)) != 0)
    }

    /// Fills `buffer` with the bytes from `offset` on.
    pub fn read(self, offset: usize, mut buffer: &mut [u8]) {
        for piece in self.pieces(offset..offset.saturating_add(buffer.len())) {
            let (part, rest) = buffer.split_at_mut(piece.bytes().len());
            part.copy_from_slice(piece.bytes());
            buffer = rest;
        }
        buffer.fill(0);
    }

    /// The number of set bits in a range of bits. Whole pages are not read.
    pub fn count_ones(self, bits: Range<u64>) -> u64 {
        let (bits, bytes) = self.cut(bits);
        if bits.is_empty() {
            return 0;
        }
        let in_bytes = match self {
            Self::Paged(bitmap) if bytes.len() == bitmap.len() => bitmap.count_ones(),
            _ => self.pieces(bytes.clone()).map(|piece| piece.count_ones()).sum(),
        };
        let before = self.byte(bytes.start) & !(0xff >> (bits.start % 8));
        let after = self.byte(bytes.end - 1) & (0x7f >> ((bits.end - 1) % 8));
        in_bytes - u64::from(before.count_ones() + after.count_ones())
    }

    /// The first bit in a range of bits that equals `value`. Uniform pages are not read.
    pub fn find(self, value: bool, bits: Range<u64>) -> Option<u64> {
        let (bits, bytes) = self.cut(bits);
        if bits.is_empty() {
            return None;
        }
        let fill = if value { 0x00 } else { 0xff };
        let first = (self.byte(bytes.start) ^ fill) & (0xff >> (bits.start % 8));
        let (offset, matches) = if first != 0 {
            (bytes.start, first)
        } else {
            self.pieces(bytes.start + 1..bytes.end).find_map(|piece| {
                let bytes = piece.bytes();
                if piece.known_ones() == Some(bytes.len() as u64 * u64::from(fill.count_ones())) {
                    return None;
                }
                let skipped = Kernels::best().run_len(bytes, fill);
                Some((piece.offset() + skipped, bytes.get(skipped)? ^ fill))
            })?
        };
        Some(offset as u64 * 8 + u64::from(matches.leading_zeros())).filter(|&bit| bit < bits.end)
    }

    /// The set bits in a range of bits, ascending.
    pub fn ones(self, bits: Range<u64>) -> impl Iterator<Item = u64> {
        let (bits, bytes) = self.cut(bits);
        let stored = self.pieces(bytes).filter(|piece| !piece.is_absent());
        let words =
            stored.flat_map(|piece| piece.bytes().chunks(8).zip((piece.offset()..).step_by(8)));
        let ones = words.flat_map(|(word, offset)| ones_in_word(word, offset as u64 * 8));
        ones.filter(move |bit| bits.contains(bit))
    }

    #[inline]
    fn byte(self, offset: usize) -> u8 {
        let byte = match self {
            Self::Flat(bytes) => bytes.get(offset),
            Self::Paged(bitmap) => {
                let page = bitmap.pages.get(offset / PAGE_BYTES);
                page.and_then(|page| page.block.bytes().get(offset % PAGE_BYTES))
            }
        };
        byte.copied().unwrap_or(0)
    }

    /// The part of `bits` that exists, and the bytes that hold it.
    fn cut(self, bits: Range<u64>) -> (Range<u64>, Range<usize>) {
        let end = bits.end.min((self.len() as u64).saturating_mul(8));
        let start = bits.start.min(end);
        (start..end, (start / 8) as usize..end.div_ceil(8) as usize)
    }
}

/// The set bits of up to eight bytes, numbered from `first`.
fn ones_in_word(bytes: &[u8], first: u64) -> impl Iterator<Item = u64> {
    let padded = || std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
    let mut word = u64::from_be_bytes(bytes.try_into().unwrap_or_else(|_| padded()));
    iter::from_fn(move || {
        let highest = word.checked_ilog2()?;
        word ^= 1 << highest;
        Some(first + u64::from(63 - highest))
    })
}

/// Sets or clears a bit of plain bytes, and returns its earlier value.
///
/// # Panics
/// If `bytes` does not reach that bit.
#[inline]
pub fn set_bit(bytes: &mut [u8], bit: u64, value: bool) -> bool {
    let (byte, mask) = (&mut bytes[(bit / 8) as usize], 0x80 >> (bit % 8));
    let old = *byte & mask != 0;
    *byte = if value { *byte | mask } else { *byte & !mask };
    old
}
