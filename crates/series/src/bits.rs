//! A stream of bits, the least significant of each byte first.

/// The bytes that a writer may touch past the end of what it writes.
pub(crate) const SLACK: usize = 8;

/// Writes into bytes that are zero from `at` on.
pub(crate) struct Writer<'a> {
    pub bytes: &'a mut [u8],
    pub at: usize,
}

impl Writer<'_> {
    /// Appends the low `len` bits of `bits`, of which there are 1 to 64.
    #[inline]
    pub fn put(&mut self, bits: u64, len: u32) {
        let shifted = u128::from(bits & (u64::MAX >> (64 - len))) << (self.at % 8);
        let bytes = &mut self.bytes[self.at / 8..][..9];
        let word = shifted as u64 | u64::from(bytes[0]);
        bytes[..8].copy_from_slice(&word.to_le_bytes());
        bytes[8] = (shifted >> 64) as u8;
        self.at += len as usize;
    }
}

/// Reads zeroes past the end.
pub(crate) struct Reader<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
}

impl Reader<'_> {
    /// At least the next 57 bits.
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        let word = match self.bytes.get(self.at / 8..self.at / 8 + 8) {
            Some(word) => u64::from_le_bytes(word.try_into().unwrap_or_default()),
            None => self.last_bytes(),
        };
        word >> (self.at % 8)
    }

    #[inline(always)]
    fn last_bytes(&self) -> u64 {
        let rest = self.bytes.get(self.at / 8..).unwrap_or_default();
        rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
    }

    /// The next `len` bits, of which there are 1 to 64.
    #[inline(always)]
    pub fn take(&mut self, len: u32) -> u64 {
        let mut bits = self.peek();
        if len > 56 {
            bits = bits & 0xffff_ffff | Reader { bytes: self.bytes, at: self.at + 32 }.peek() << 32;
        }
        self.at += len as usize;
        bits & (u64::MAX >> (64 - len))
    }
}
