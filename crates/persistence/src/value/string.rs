//! Strings, flat and paged.
//!
//! ```text
//! sparse string = length | (offset + 1: length | bytes: string)* | 0
//! ```

use std::convert::Infallible;

use redkite_keyspace::Str;

use super::tag;
use crate::error::Result;
use crate::wire::{Input, Output, Stored, lzf, saturated};

/// A longer string is paged by the keyspace anyway, so it is built off the keyspace's thread.
const LONGEST_SHORT: usize = 16 << 10;
const PIECE_BYTES: u64 = 64 << 10;
/// The index of a sparse string takes memory in proportion to its length, so that is bounded.
const LONGEST_SPARSE: u64 = 1 << 40;

pub(super) fn write(out: &mut Output<'_>, string: Str, tag: u8) {
    let bitmap = match string {
        Str::Flat(bytes) => return out.string(&bytes),
        Str::Paged(bitmap) => bitmap,
    };
    let len = bitmap.len();
    if tag == tag::SPARSE_STRING {
        out.count(len);
        let Ok(()) = bitmap.drain::<Infallible>(|offset, bytes| {
            out.count(offset + 1);
            out.string(&bytes[..bytes.len().min(len - offset)]);
            Ok(())
        });
        return out.count(0);
    }
    // LZF needs its whole output in memory, which is a small price only when that is small.
    let mut stored = Vec::new();
    let is_sparse = out.compresses() && bitmap.heap_bytes() < len / 2;
    if is_sparse && bitmap.pieces(0..len).all(|piece| lzf(piece.bytes(), &mut stored)) {
        return out.compressed(&stored, len);
    }
    out.count(len);
    let Ok(()) = bitmap.drain_in_order::<Infallible>(|bytes| {
        out.bytes(bytes);
        Ok(())
    });
}

/// Appends a short string to `short`, and returns a long one.
#[inline]
pub(super) fn read(input: &mut Input<'_>, short: &mut Vec<u8>) -> Result<Option<Str>> {
    let start = short.len();
    match input.string_header()? {
        Stored::Plain(len) if len > LONGEST_SHORT as u64 => return read_long(input, len).map(Some),
        stored => input.append_stored(stored, short)?,
    }
    Ok((short.len() - start > LONGEST_SHORT).then(|| {
        let long = Str::from(&short[start..]);
        short.truncate(start);
        short.shrink_to(start + LONGEST_SHORT);
        long
    }))
}

fn read_long(input: &mut Input<'_>, len: u64) -> Result<Str> {
    let mut string = Str::default();
    while let left @ 1.. = len - string.len() as u64 {
        string.write(string.len(), input.bytes(left.min(PIECE_BYTES))?);
    }
    Ok(string)
}

pub(super) fn read_sparse(input: &mut Input<'_>) -> Result<Str> {
    let len = input.length()?;
    input.require(len <= LONGEST_SPARSE, "a string is too long")?;
    let (mut string, mut scratch) = (Str::default(), Vec::new());
    string.grow(saturated(len));
    while let Some(offset) = input.length()?.checked_sub(1) {
        let bytes = input.string(&mut scratch)?;
        if offset.saturating_add(bytes.len() as u64) > len {
            return Err(input.damaged("a page lies outside its string"));
        }
        string.write(saturated(offset), bytes);
    }
    Ok(string)
}
