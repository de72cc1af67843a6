//! The bytes of a small value. Its first byte gives its type and, with at most one more, its size.
//!
//! ```text
//! 00-3f  the integer 0 to 63               94-97  a float that was rounded to a precision
//! 40-7f  a plain string of 0 to 63 bytes   a0-bf  a decimal: 3 bits of places, 2 of width
//! 80-82  null, false, true                 cN NN  a plain string of NNN bytes
//! 83     a link to a large value           dN NN  a string that needs escapes
//! 84     an integer above i64::MAX         eN NN  an array: NNN bytes of values
//! 85     a shared string: a 16-bit id      fN NN  an object: NNN bytes of name, value, ...
//! 88-8f  an integer of 1 to 8 bytes
//! 90-93  a float, in the fewest bytes
//!
//! A name:  00-7f  a shared id     80-bf NN  a shared id of 14 bits
//!          c0-fe  0 to 62 bytes   ff        a length of 32 bits, and the bytes
//!
//! {"price": 2.5} = f0 03 | 07 | a4 19
//! ```
//! A decimal is an integer and a count of places, which suits prices and coordinates. Links occur
//! only directly in a run, never inside a packed container. None of this reaches a file.

use crate::precision::Precision;
use crate::words;

/// The most bytes in a packed string or container, after its header.
pub(crate) const MAX_BODY: usize = 0xfff;
pub(crate) const HEADER: usize = 2;

pub(crate) const NULL: u8 = 0x80;
pub(crate) const FALSE: u8 = 0x81;
pub(crate) const TRUE: u8 = 0x82;
pub(crate) const LINK: u8 = 0x83;
const SHORT_STRING: u8 = 0x40;
const UNSIGNED: u8 = 0x84;
const SHARED_STRING: u8 = 0x85;
const INTEGER: u8 = 0x88;
const FLOAT: u8 = 0x90;
const ROUNDED: u8 = 0x94;
const DECIMAL: u8 = 0xa0;
const PLAIN_STRING: u8 = 0xc0;
const ESCAPED_STRING: u8 = 0xd0;

const WIDE_ID: u8 = 0x80;
const SHORT_NAME: u8 = 0xc0;
const LONG_NAME: u8 = 0xff;

const PRECISIONS: [Precision; 4] =
    [Precision::F16, Precision::BF16, Precision::F32, Precision::F64];
const POWERS: [f64; 8] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];

/// The two kinds of container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Shape {
    Array = 0xe0,
    Object = 0xf0,
}

/// A value, decoded one level deep.
#[derive(Clone, Copy)]
pub(crate) enum Token<'a> {
    Null,
    Bool(bool),
    Int(i64),
    UInt(u64),
    Float(f64),
    Rounded(f64, Precision),
    Decimal { digits: i32, places: u8 },
    String { text: &'a [u8], is_plain: bool },
    Container(Shape, &'a [u8]),
}

#[inline(always)]
pub(crate) fn decode(value: &[u8]) -> Token<'_> {
    let (tag, rest) = (value[0], &value[1..]);
    let unsigned = || rest.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let signed = || (unsigned() << (64 - 8 * rest.len())) as i64 >> (64 - 8 * rest.len());
    let precision = PRECISIONS[usize::from(tag & 3)];
    match tag {
        ..SHORT_STRING => Token::Int(tag.into()),
        SHORT_STRING..NULL => Token::String { text: rest, is_plain: true },
        NULL | LINK => Token::Null,
        FALSE | TRUE => Token::Bool(tag == TRUE),
        UNSIGNED => Token::UInt(unsigned()),
        SHARED_STRING..INTEGER => {
            Token::String { text: words::VALUES.get(unsigned() as u16).as_bytes(), is_plain: true }
        }
        INTEGER..FLOAT => Token::Int(signed()),
        FLOAT..ROUNDED => Token::Float(precision.decode(unsigned())),
        ROUNDED..DECIMAL => Token::Rounded(precision.decode(unsigned()), precision),
        DECIMAL..PLAIN_STRING => Token::Decimal { digits: signed() as i32, places: tag >> 2 & 7 },
        PLAIN_STRING..0xe0 => Token::String { text: &rest[1..], is_plain: tag < ESCAPED_STRING },
        0xe0..0xf0 => Token::Container(Shape::Array, &rest[1..]),
        0xf0.. => Token::Container(Shape::Object, &rest[1..]),
    }
}

impl Token<'_> {
    /// The value of a float, in whichever form it is kept.
    #[inline]
    pub fn float(self) -> Option<f64> {
        match self {
            Self::Float(number) | Self::Rounded(number, _) => Some(number),
            Self::Decimal { digits, places } => Some(f64::from(digits) / POWERS[places as usize]),
            _ => None,
        }
    }
}

/// The size of the value that starts `bytes`.
#[inline(always)]
pub(crate) fn size(bytes: &[u8]) -> usize {
    const BODIES: [u8; PLAIN_STRING as usize] = {
        let (mut bodies, mut tag) = ([0; PLAIN_STRING as usize], 0);
        while tag < PLAIN_STRING {
            bodies[tag as usize] = match tag {
                SHORT_STRING..NULL => tag - SHORT_STRING,
                UNSIGNED => 8,
                SHARED_STRING => 2,
                INTEGER..FLOAT => tag - INTEGER + 1,
                FLOAT..DECIMAL => PRECISIONS[tag as usize & 3].size() as u8,
                DECIMAL.. => (tag & 3) + 1,
                _ => 0,
            };
            tag += 1;
        }
        bodies
    };
    match BODIES.get(usize::from(bytes[0])) {
        Some(&body) => 1 + usize::from(body),
        None => HEADER + (usize::from(bytes[0] & 15) << 8 | usize::from(bytes[1])),
    }
}

#[inline]
pub(crate) fn header(shape: Shape, body: usize) -> [u8; HEADER] {
    sized(shape as u8, body)
}

/// `tag` with a size in its low bits and in the byte after it.
#[inline]
pub(crate) fn sized(tag: u8, body: usize) -> [u8; HEADER] {
    debug_assert!(body <= MAX_BODY);
    [tag & 0xf0 | (body >> 8) as u8, body as u8]
}

#[inline(always)]
fn put(out: &mut Vec<u8>, tag: u8, bits: u64, width: usize) {
    // A copy of fixed size and a cut are faster than a copy of variable size.
    let mut bytes = [tag; 9];
    bytes[1..].copy_from_slice(&bits.to_le_bytes());
    out.extend_from_slice(&bytes);
    out.truncate(out.len() - 8 + width);
}

#[inline]
fn width(number: i64) -> usize {
    (72 - (number ^ number >> 63).leading_zeros() as usize) / 8
}

#[inline]
pub(crate) fn put_int(out: &mut Vec<u8>, number: i64) {
    match number {
        0..64 => out.push(number as u8),
        _ => put(out, INTEGER + width(number) as u8 - 1, number as u64, width(number)),
    }
}

#[inline]
pub(crate) fn put_uint(out: &mut Vec<u8>, number: u64) {
    match i64::try_from(number) {
        Ok(number) => put_int(out, number),
        Err(_) => put(out, UNSIGNED, number, 8),
    }
}

#[inline]
pub(crate) fn put_float(out: &mut Vec<u8>, number: f64) {
    if let Some((digits, places)) = as_decimal(number) {
        let width = width(digits.into());
        return put(out, DECIMAL | places << 2 | (width as u8 - 1), digits as u64, width);
    }
    let precision =
        if f64::from(number as f32) == number { Precision::F32 } else { Precision::F64 };
    put(out, FLOAT + precision as u8, precision.encode(number), precision.size());
}

/// The digits and places of a float that is printed with no exponent, and has few enough of them.
#[inline]
fn as_decimal(number: f64) -> Option<(i32, u8)> {
    if !(1e-4..1e8).contains(&number.abs()) {
        return (number.to_bits() == 0).then_some((0, 0));
    }
    let (mut digits, mut places) = ((number * 1e7 + 0.5_f64.copysign(number)) as i64, 7);
    if digits as f64 / 1e7 != number {
        return None;
    }
    for (zeroes, power) in [(4, 10_000), (2, 100), (1, 10)] {
        if digits % power == 0 {
            (digits, places) = (digits / power, places - zeroes);
        }
    }
    Some((digits.try_into().ok()?, places))
}

#[inline]
pub(crate) fn put_rounded(out: &mut Vec<u8>, number: f64, precision: Precision) {
    match precision {
        Precision::F64 => put_float(out, number),
        _ => put(out, ROUNDED + precision as u8, precision.encode(number), precision.size()),
    }
}

/// `text` must be no longer than [`MAX_BODY`].
#[inline]
pub(crate) fn put_string(out: &mut Vec<u8>, text: &str, is_plain: bool) {
    if (3..=words::LONGEST).contains(&text.len())
        && let Some(id) = words::VALUES.share(text, words::hash(text.as_bytes()))
    {
        return put(out, SHARED_STRING, id.into(), 2);
    }
    match (text.len(), is_plain) {
        (len @ ..64, true) => out.push(SHORT_STRING + len as u8),
        (len, true) => out.extend_from_slice(&sized(PLAIN_STRING, len)),
        (len, false) => out.extend_from_slice(&sized(ESCAPED_STRING, len)),
    }
    out.extend_from_slice(text.as_bytes());
}

/// Writes a name, as `id` if it is a shared one.
#[inline]
pub(crate) fn put_name(out: &mut Vec<u8>, name: &str, id: Option<u16>) {
    match (id, name.len()) {
        (Some(id @ ..128), _) => return out.push(id as u8),
        (Some(id), _) => return out.extend_from_slice(&[WIDE_ID | (id >> 8) as u8, id as u8]),
        (None, len @ ..63) => out.push(SHORT_NAME + len as u8),
        (None, len) => put(out, LONG_NAME, len as u64, 4),
    }
    out.extend_from_slice(name.as_bytes());
}

/// The size of the name that starts `bytes`.
#[inline(always)]
fn name_size(bytes: &[u8]) -> usize {
    match bytes[0] {
        ..WIDE_ID => 1,
        WIDE_ID..SHORT_NAME => 2,
        tag @ SHORT_NAME..LONG_NAME => 1 + usize::from(tag - SHORT_NAME),
        LONG_NAME => 5 + u32::from_le_bytes([bytes[1], bytes[2], bytes[3], bytes[4]]) as usize,
    }
}

/// A member's name as it is stored. An array's entries have an empty one.
#[derive(Clone, Copy)]
pub(crate) struct Name<'a>(pub &'a [u8]);

impl<'a> Name<'a> {
    #[inline(always)]
    pub fn text(self) -> &'a [u8] {
        match *self.0 {
            [] => &[],
            [id @ ..WIDE_ID, ..] => words::NAMES.get(id.into()).as_bytes(),
            [high @ WIDE_ID..SHORT_NAME, low] => {
                words::NAMES.get(u16::from_be_bytes([high - WIDE_ID, low])).as_bytes()
            }
            [LONG_NAME, ..] => &self.0[5..],
            _ => &self.0[1..],
        }
    }

    #[inline(always)]
    pub fn is_plain(self) -> bool {
        self.0[0] < SHORT_NAME || words::is_plain(self.text())
    }
}

/// Walks the entries in a container's body, giving each one's name and value.
#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    pub shape: Shape,
    pub rest: &'a [u8],
}

impl<'a> Iterator for Cursor<'a> {
    type Item = (Name<'a>, &'a [u8]);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.rest.is_empty() {
            return None;
        }
        let name_size = if self.shape == Shape::Object { name_size(self.rest) } else { 0 };
        let (name, rest) = self.rest.split_at(name_size);
        let value;
        (value, self.rest) = rest.split_at(size(rest));
        Some((Name(name), value))
    }
}
