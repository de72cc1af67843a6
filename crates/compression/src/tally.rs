//! Running totals that values keep themselves, wherever they are made and dropped.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Counts everything made by the compressors that were given it. A clone shares the count.
#[derive(Clone, Debug, Default)]
pub struct Tally(Arc<[AtomicUsize; Counter::COUNT]>);

/// A [`Tally`] at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// The compressed values.
    pub values: usize,
    /// Their length when plain.
    pub plain_bytes: usize,
    /// The memory that they take.
    pub compressed_bytes: usize,
    /// The memory of the plain copies that reads have left behind.
    pub opened_bytes: usize,
    /// The dictionaries that some value or compressor still uses.
    pub dictionaries: usize,
    /// Their memory.
    pub dictionary_bytes: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Counter {
    Values,
    PlainBytes,
    CompressedBytes,
    OpenedBytes,
    Dictionaries,
    DictionaryBytes,
}

impl Counter {
    const COUNT: usize = Self::DictionaryBytes as usize + 1;
}

impl Tally {
    /// The totals now.
    pub fn totals(&self) -> Totals {
        Totals {
            values: self.get(Counter::Values),
            plain_bytes: self.get(Counter::PlainBytes),
            compressed_bytes: self.get(Counter::CompressedBytes),
            opened_bytes: self.opened_bytes(),
            dictionaries: self.get(Counter::Dictionaries),
            dictionary_bytes: self.get(Counter::DictionaryBytes),
        }
    }

    /// [`Totals::opened_bytes`] alone.
    #[inline]
    pub fn opened_bytes(&self) -> usize {
        self.get(Counter::OpenedBytes)
    }

    #[inline]
    fn get(&self, counter: Counter) -> usize {
        self.0[counter as usize].load(Relaxed)
    }

    pub(crate) fn add(&self, counter: Counter, amount: usize) {
        self.0[counter as usize].fetch_add(amount, Relaxed);
    }

    pub(crate) fn subtract(&self, counter: Counter, amount: usize) {
        self.0[counter as usize].fetch_sub(amount, Relaxed);
    }
}
