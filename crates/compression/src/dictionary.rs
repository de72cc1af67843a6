//! A dictionary's two halves. Values keep only the small one alive.

use std::cell::RefCell;
use std::sync::Arc;

use zstd_safe::{CCtx, CDict, DCtx, DDict};

use crate::tally::{Counter, Tally};

pub(crate) const DICTIONARY_BYTES: usize = 64 << 10;

/// What reading needs.
pub(crate) struct Decoder {
    prepared: DDict<'static>,
    pub tally: Tally,
}

/// What compressing needs.
pub(crate) struct Encoder {
    prepared: CDict<'static>,
    pub decoder: Arc<Decoder>,
}

impl Decoder {
    /// Fills `plain`, which has the length of what `frame` was made from.
    pub fn decode(&self, frame: &[u8], plain: &mut [u8]) {
        thread_local! {
            static CONTEXT: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
        }
        let len =
            CONTEXT.with_borrow_mut(|it| it.decompress_using_ddict(plain, frame, &self.prepared));
        assert_eq!(len, Ok(plain.len()), "a frame made in this process decodes");
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        self.tally.subtract(Counter::Dictionaries, 1);
        self.tally.subtract(Counter::DictionaryBytes, self.prepared.sizeof());
    }
}

impl Encoder {
    /// Learns from `samples`, which are values of those `lengths` end to end. This takes some tenths
    /// of a second a megabyte.
    pub fn trained(samples: &[u8], lengths: &[usize], level: i32, tally: &Tally) -> Self {
        let mut content = Vec::with_capacity(DICTIONARY_BYTES);
        match zstd_safe::train_from_buffer(&mut content, samples, lengths) {
            Ok(_) => Self::of(&content, level, tally),
            // There were too few of them.
            Err(_) => Self::improvised(samples, level, tally),
        }
    }

    /// Takes the last of `samples` as they are, which costs nothing and gains most of what can be.
    pub fn improvised(samples: &[u8], level: i32, tally: &Tally) -> Self {
        let last = &samples[samples.len().saturating_sub(DICTIONARY_BYTES)..];
        // Users' bytes must not pass for the header of a trained dictionary.
        Self::of(&[&[0; 8], last].concat(), level, tally)
    }

    fn of(content: &[u8], level: i32, tally: &Tally) -> Self {
        let decoder = Decoder { prepared: DDict::create(content), tally: tally.clone() };
        tally.add(Counter::Dictionaries, 1);
        tally.add(Counter::DictionaryBytes, decoder.prepared.sizeof());
        Self { prepared: CDict::create(content, level), decoder: Arc::new(decoder) }
    }

    /// Compresses `plain` into `frame`, and returns the length if it fits.
    pub fn encode(
        &self,
        context: &mut CCtx<'static>,
        plain: &[u8],
        frame: &mut [u8],
    ) -> Option<usize> {
        context.compress_using_cdict(frame, plain, &self.prepared).ok()
    }
}
