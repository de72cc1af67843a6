//! Compressing values while they load, so that a restart needs no more memory than the server had.
//!
//! Files hold plain values. A snapshot of a keyspace with compressed ones says how much memory that
//! took, and the loader compresses whenever it is ahead of that pace.

use redkite_keyspace::{Compressor, Keyspace, Place};

/// The attribute that gives the keys and their memory, as `KEYS BYTES`.
pub(crate) const ATTRIBUTE: &str = "redkite-compressed-size";

pub(crate) struct Budget {
    /// Thorough, since its dictionaries may be a little worse than those that the server had.
    compressor: Option<Compressor>,
    ceiling: usize,
    bytes_per_key: f64,
}

impl Budget {
    pub fn new(ceiling: usize) -> Self {
        Self { compressor: None, ceiling, bytes_per_key: f64::INFINITY }
    }

    pub fn note_attribute(&mut self, value: &[u8]) {
        let parse = || {
            let (keys, bytes) = str::from_utf8(value).ok()?.split_once(' ')?;
            Some(bytes.parse::<u64>().ok()? as f64 / keys.parse::<u64>().ok()? as f64)
        };
        self.bytes_per_key = parse().unwrap_or(f64::INFINITY);
    }

    /// The key at `place` is the last of `keys` so far.
    #[inline]
    pub fn review(&mut self, keyspace: &mut Keyspace, database: usize, place: Place, keys: u64) {
        let bytes = keyspace.heap_bytes();
        if bytes > self.ceiling || bytes as f64 > self.bytes_per_key * keys as f64 {
            let fresh = || Compressor::new(keyspace.compression().clone()).improvising().thorough();
            let compressor = self.compressor.get_or_insert_with(fresh);
            keyspace[database].compress(place, compressor);
        }
    }
}
