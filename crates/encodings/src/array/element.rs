//! One element as a code and some bytes.
//!
//! ```text
//! 0nnnnnnn    n bytes, as they are
//! 1nnnnnnn    n bytes that hold two characters of a number each, the first in the low half
//! 10000000    no bytes: the element is long, and has an allocation of its own
//! ```

pub(super) const MOST_INLINE: usize = 127;
pub(super) const LONG: u8 = PACKED;
const PACKED: u8 = 0x80;
/// The last fills the spare half of a byte.
const CHARACTERS: &[u8; 16] = b"0123456789.-+eE ";
const FILLER: u8 = 15;

pub(super) type Buffer = [u8; MOST_INLINE + 1];

pub(super) fn stored_len(code: u8) -> usize {
    usize::from(code & !PACKED)
}

fn half(character: u8) -> Option<u8> {
    match character {
        b'0'..=b'9' => Some(character - b'0'),
        _ => (10..FILLER).find(|&half| CHARACTERS[usize::from(half)] == character),
    }
}

pub(super) fn encode<'a>(element: &'a [u8], buffer: &'a mut Buffer) -> (u8, &'a [u8]) {
    if element.len() > MOST_INLINE {
        return (LONG, &[]);
    }
    let len = element.len().div_ceil(2);
    let mut pack = || {
        buffer.iter_mut().zip(element.chunks(2)).try_for_each(|(byte, pair)| {
            *byte = half(pair[0])? | pair.get(1).map_or(Some(FILLER), |&it| half(it))? << 4;
            Some(())
        })
    };
    match element.len() > 1 && pack().is_some() {
        true => (PACKED | len as u8, &buffer[..len]),
        false => (element.len() as u8, element),
    }
}

/// For any code but [`LONG`].
#[inline]
pub(super) fn decode<'a>(code: u8, stored: &'a [u8], buffer: &'a mut Buffer) -> &'a [u8] {
    if code & PACKED == 0 {
        return stored;
    }
    for (pair, &byte) in buffer.as_chunks_mut().0.iter_mut().zip(stored) {
        *pair = [byte & 15, byte >> 4].map(|half| CHARACTERS[usize::from(half)]);
    }
    let is_odd = stored.last().is_some_and(|byte| byte >> 4 == FILLER);
    &buffer[..stored.len() * 2 - usize::from(is_odd)]
}
