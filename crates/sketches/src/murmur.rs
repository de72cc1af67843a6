//! MurmurHash64A and MurmurHash2, read little-endian. Stored sketches depend on them, so they can
//! never change.

const MULTIPLIER: u64 = 0xc6a4_a793_5bd1_e995;

#[inline]
pub(crate) fn hash(bytes: &[u8], seed: u64) -> u64 {
    let mix = |word: u64| word ^ (word >> 47);
    let absorb = |state: u64, word: u64| (state ^ word).wrapping_mul(MULTIPLIER);
    let (words, tail) = bytes.as_chunks();
    let mut state = seed ^ (bytes.len() as u64).wrapping_mul(MULTIPLIER);
    for &word in words {
        let word = u64::from_le_bytes(word).wrapping_mul(MULTIPLIER);
        state = absorb(state, mix(word).wrapping_mul(MULTIPLIER));
    }
    if !tail.is_empty() {
        state = absorb(state, tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
    }
    mix(mix(state).wrapping_mul(MULTIPLIER))
}

#[inline]
pub(crate) fn hash32(bytes: &[u8], seed: u32) -> u32 {
    const MULTIPLIER: u32 = 0x5bd1_e995;
    let (words, tail) = bytes.as_chunks();
    let mut state = seed ^ bytes.len() as u32;
    for &word in words {
        let word = u32::from_le_bytes(word).wrapping_mul(MULTIPLIER);
        state = state.wrapping_mul(MULTIPLIER) ^ (word ^ (word >> 24)).wrapping_mul(MULTIPLIER);
    }
    if !tail.is_empty() {
        let word = tail.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        state = (state ^ word).wrapping_mul(MULTIPLIER);
    }
    state = (state ^ (state >> 13)).wrapping_mul(MULTIPLIER);
    state ^ (state >> 15)
}
