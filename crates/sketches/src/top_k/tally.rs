//! A fingerprint with a count, which is what both the buckets and the leaders hold.

use crate::cells::Cells;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub fingerprint: u32,
    pub count: u32,
}

impl Tally {
    pub const BYTES: u64 = 8;

    #[inline]
    pub fn from_bytes(bytes: [u8; 8]) -> Self {
        let word = u64::from_le_bytes(bytes);
        Self { fingerprint: word as u32, count: (word >> 32) as u32 }
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; 8] {
        (u64::from(self.count) << 32 | u64::from(self.fingerprint)).to_le_bytes()
    }

    #[inline]
    pub fn at(cells: &Cells, index: u64) -> Self {
        Self::from_bytes(cells.get(index))
    }
}
