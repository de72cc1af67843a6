//! Strings: flat while small, and paged bitmaps once large.

use redkite_bitops::{Bitmap, Bits};
use redkite_pages::{ShouldMove, allocated};

/// The longest string held in one piece. A dense HyperLogLog fits.
pub(crate) const MAX_FLAT: usize = 16 << 10;

/// A string that can be edited in place.
#[derive(Clone, Debug)]
pub enum Str {
    /// In one piece.
    Flat(Vec<u8>),
    /// In copy-on-write pages, of which the all-zero ones take no memory.
    Paged(Box<Bitmap>),
}

impl Str {
    /// The length in bytes.
    pub fn len(&self) -> usize {
        self.bits().len()
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The contents, for reading.
    pub fn bits(&self) -> Bits<'_> {
        match self {
            Self::Flat(bytes) => Bits::Flat(bytes),
            Self::Paged(bitmap) => Bits::Paged(bitmap),
        }
    }

    /// A borrowed view.
    pub fn view(&self) -> StrRef<'_> {
        match self {
            Self::Flat(bytes) => StrRef::Bytes(bytes),
            Self::Paged(bitmap) => StrRef::Paged(bitmap),
        }
    }

    /// Pads with zeroes up to `len` bytes, if shorter.
    pub fn grow(&mut self, len: usize) {
        match self {
            Self::Flat(bytes) if len <= bytes.len() => {}
            Self::Flat(bytes) if len <= MAX_FLAT => {
                bytes.reserve_exact(allocated(len) - bytes.len());
                bytes.resize(len, 0);
            }
            Self::Flat(bytes) => {
                let mut bitmap = Bitmap::from_bytes(bytes);
                bitmap.grow(len);
                *self = Self::Paged(Box::new(bitmap));
            }
            Self::Paged(bitmap) => bitmap.grow(len),
        }
    }

    /// Writes `bytes` at `offset`, growing as needed.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.grow(offset + bytes.len());
        match self {
            Self::Flat(flat) => flat[offset..offset + bytes.len()].copy_from_slice(bytes),
            Self::Paged(bitmap) => bitmap.write(offset, bytes),
        }
    }

    /// Sets a bit, growing as needed, and returns its old value.
    pub fn set_bit(&mut self, bit: u64, value: bool) -> bool {
        self.grow((bit / 8) as usize + 1);
        match self {
            Self::Flat(bytes) => redkite_bitops::set_bit(bytes, bit, value),
            Self::Paged(bitmap) => bitmap.set_bit(bit, value),
        }
    }

    /// The memory that the string occupies.
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Flat(bytes) => allocated(bytes.len()),
            Self::Paged(bitmap) => allocated(size_of::<Bitmap>()) + bitmap.heap_bytes(),
        }
    }

    pub(crate) fn compact(&mut self, cursor: usize, should_move: ShouldMove<'_>) -> Option<usize> {
        if let Self::Paged(bitmap) = self { bitmap.compact(cursor, should_move) } else { None }
    }
}

impl Default for Str {
    fn default() -> Self {
        Self::Flat(Vec::new())
    }
}

impl From<&[u8]> for Str {
    fn from(bytes: &[u8]) -> Self {
        match bytes.len() {
            0..=MAX_FLAT => Self::Flat(bytes.to_vec()),
            _ => Self::Paged(Box::new(Bitmap::from_bytes(bytes))),
        }
    }
}

impl From<Vec<u8>> for Str {
    fn from(bytes: Vec<u8>) -> Self {
        if bytes.len() <= MAX_FLAT { Self::Flat(bytes) } else { Self::from(&bytes[..]) }
    }
}

impl From<Bitmap> for Str {
    fn from(bitmap: Bitmap) -> Self {
        match bitmap.len() {
            0..=MAX_FLAT => Self::Flat(bitmap.to_vec()),
            _ => Self::Paged(Box::new(bitmap)),
        }
    }
}

/// A stored string, read with no copy.
#[derive(Clone, Copy, Debug)]
pub enum StrRef<'a> {
    /// The decimal text of this number.
    Int(i64),
    /// These bytes.
    Bytes(&'a [u8]),
    /// A large string.
    Paged(&'a Bitmap),
}

impl<'a> StrRef<'a> {
    /// The contents. An integer's digits go into `digits`.
    pub fn bits<'b>(self, digits: &'b mut itoa::Buffer) -> Bits<'b>
    where
        'a: 'b,
    {
        match self {
            Self::Int(value) => Bits::Flat(digits.format(value).as_bytes()),
            Self::Bytes(bytes) => Bits::Flat(bytes),
            Self::Paged(bitmap) => Bits::Paged(bitmap),
        }
    }

    /// The length in bytes.
    pub fn len(self) -> usize {
        self.bits(&mut itoa::Buffer::new()).len()
    }

    /// Whether there are no bytes.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The contents in one piece, copied only if they are not stored so.
    pub fn to_bytes(self) -> std::borrow::Cow<'a, [u8]> {
        match self {
            Self::Int(value) => itoa::Buffer::new().format(value).as_bytes().to_vec().into(),
            Self::Bytes(bytes) => bytes.into(),
            Self::Paged(bitmap) => bitmap.to_vec().into(),
        }
    }

    /// A copy of the contents.
    pub fn to_vec(self) -> Vec<u8> {
        self.to_bytes().into_owned()
    }

    /// The number that the string spells, if it is a 64-bit integer written the one plain way.
    #[inline]
    pub fn integer(self) -> Option<i64> {
        match self {
            Self::Int(value) => Some(value),
            Self::Bytes(bytes) => redkite_encodings::ziplist::parse_integer(bytes),
            Self::Paged(_) => None,
        }
    }
}

impl From<StrRef<'_>> for Str {
    fn from(string: StrRef<'_>) -> Self {
        match string {
            StrRef::Paged(bitmap) => Self::Paged(Box::new(bitmap.clone())),
            StrRef::Bytes(bytes) => Self::from(bytes),
            StrRef::Int(_) => Self::from(string.to_vec()),
        }
    }
}
