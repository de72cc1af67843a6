//! Hash slots: which one a key is in, and sets of them.

use std::ops::RangeInclusive;

use crc::{CRC_16_XMODEM, Crc, Table};
use serde::{Deserialize, Serialize};

/// The number of hash slots.
pub const SLOTS: u16 = 16_384;

static CRC: Crc<u16, Table<16>> = Crc::<u16, Table<16>>::new(&CRC_16_XMODEM);

/// The slot of a key: the CRC-16 of its `{tag}` if it has one that is not empty, or of all of it.
#[inline]
pub fn key_slot(key: &[u8]) -> u16 {
    CRC.checksum(if may_have_tag(key) { hashed_part(key) } else { key }) % SLOTS
}

/// Most keys are too short to repay a call of `memchr`.
#[inline(always)]
fn may_have_tag(key: &[u8]) -> bool {
    let has_brace = |word: &[u8; 8]| {
        const ONES: u64 = u64::MAX / 255;
        let differences = u64::from_ne_bytes(*word) ^ (ONES * b'{' as u64);
        differences.wrapping_sub(ONES) & !differences & (ONES << 7) != 0
    };
    match key.last_chunk() {
        Some(last) => has_brace(last) || key.as_chunks().0.iter().any(has_brace),
        None => key.contains(&b'{'),
    }
}

fn hashed_part(key: &[u8]) -> &[u8] {
    let tag = memchr::memchr(b'{', key).and_then(|open| {
        let rest = &key[open + 1..];
        Some(&rest[..memchr::memchr(b'}', rest)?])
    });
    tag.filter(|tag| !tag.is_empty()).unwrap_or(key)
}

/// A set of slots. It is stored as a list of `[first, last]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<(u16, u16)>", into = "Vec<(u16, u16)>")]
pub struct SlotSet([u64; SLOTS as usize / 64]);

impl Default for SlotSet {
    fn default() -> Self {
        Self([0; _])
    }
}

impl SlotSet {
    /// Whether `slot` is in the set.
    #[inline]
    pub fn contains(&self, slot: u16) -> bool {
        self.0.get(usize::from(slot / 64)).is_some_and(|word| word >> (slot % 64) & 1 == 1)
    }

    /// Adds or removes `slot`. A number that is no slot is ignored.
    pub fn set(&mut self, slot: u16, is_member: bool) {
        if let Some(word) = self.0.get_mut(usize::from(slot / 64)) {
            *word = *word & !(1 << (slot % 64)) | u64::from(is_member) << (slot % 64);
        }
    }

    /// The number of slots.
    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    /// The slots of this set that `other` lacks.
    #[must_use]
    pub fn without(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] & !other.0[at]))
    }

    /// The slots, in order.
    pub fn iter(&self) -> impl Iterator<Item = u16> {
        self.ranges().flatten()
    }

    /// The runs of neighbouring slots, in order.
    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<u16>> {
        let mut end = 0;
        std::iter::from_fn(move || {
            let first = self.find(end, true)?;
            end = self.find(first, false).unwrap_or(SLOTS);
            Some(first..=end - 1)
        })
    }

    /// The first slot, from `slot` on, that is in the set or that is not.
    fn find(&self, mut slot: u16, is_member: bool) -> Option<u16> {
        loop {
            let word = *self.0.get(usize::from(slot / 64))?;
            match (if is_member { word } else { !word }) >> (slot % 64) {
                0 => slot += 64 - slot % 64,
                rest => return Some(slot + rest.trailing_zeros() as u16),
            }
        }
    }
}

impl FromIterator<u16> for SlotSet {
    fn from_iter<I: IntoIterator<Item = u16>>(slots: I) -> Self {
        let mut set = Self::default();
        slots.into_iter().for_each(|slot| set.set(slot, true));
        set
    }
}

impl From<Vec<(u16, u16)>> for SlotSet {
    fn from(ranges: Vec<(u16, u16)>) -> Self {
        let mut set = Self::default();
        for (mut first, last) in ranges {
            while first <= last.min(SLOTS - 1) {
                let count = (last - first).min(63 - first % 64) + 1;
                set.0[usize::from(first / 64)] |= u64::MAX >> (64 - count) << (first % 64);
                first += count;
            }
        }
        set
    }
}

impl From<SlotSet> for Vec<(u16, u16)> {
    fn from(set: SlotSet) -> Self {
        set.ranges().map(RangeInclusive::into_inner).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bit_by_bit(bytes: &[u8]) -> u16 {
        bytes.iter().fold(0, |crc, &byte| {
            (0..8).fold(crc ^ u16::from(byte) << 8, |crc, _| (crc << 1) ^ ((crc >> 15) * 0x1021))
        })
    }

    #[test]
    fn slots_are_those_of_redis() {
        assert_eq!(CRC.checksum(b"123456789"), 0x31c3);
        for (key, slot) in [("", 0), ("foo", 12182), ("somekey", 11058), ("foo{hash_tag}", 2515)] {
            assert_eq!(key_slot(key.as_bytes()), slot, "{key}");
        }
    }

    #[test]
    fn only_the_first_tag_counts_and_only_if_it_is_not_empty() {
        for (key, part) in
            [("a{}{b}", "a{}{b}"), ("a{{b}}c", "{b"), ("a{b}{c}", "b"), ("}a{b", "}a{b")]
        {
            assert_eq!(key_slot(key.as_bytes()), bit_by_bit(part.as_bytes()) % SLOTS, "{key}");
        }
    }

    #[test]
    fn every_length_and_tag_position_agrees_with_the_definition() {
        for len in 0..70_u8 {
            let key: Vec<u8> = (0..len).map(|at| at.wrapping_mul(37) | 0x80).collect();
            assert_eq!(key_slot(&key), bit_by_bit(&key) % SLOTS);
            for at in 0..=key.len() {
                let tagged = [&key[..at], b"{t}", &key[at..]].concat();
                assert_eq!(key_slot(&tagged), bit_by_bit(b"t") % SLOTS);
            }
        }
    }

    #[test]
    fn a_set_is_stored_as_its_runs() {
        let set: SlotSet = (60..=130).chain([0, 16_383, 20_000]).collect();
        let text = serde_json::to_string(&set).unwrap();
        assert_eq!(text, "[[0,0],[60,130],[16383,16383]]");
        assert_eq!(serde_json::from_str::<SlotSet>(&text).unwrap(), set);
        assert_eq!(set.len(), 73);
    }
}
