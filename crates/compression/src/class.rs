//! Values that are likely to resemble each other, and what has been learnt of them.

use std::sync::Arc;

use crate::dictionary::{DICTIONARY_BYTES, Encoder};
use crate::tally::Tally;

/// Training on more gains little, and takes longer.
const SAMPLE_BYTES: usize = 1 << 20;
const LONGEST_SAMPLE: usize = 16 << 10;
/// A dictionary takes more memory than it could save on less than this.
const LEAST_WORTH_A_DICTIONARY: usize = 256 << 10;
/// The gain is judged over this many plain bytes, which also spaces out the retraining.
const WINDOW_BYTES: usize = 8 << 20;
const LONGEST_PREFIX: usize = 32;

/// A guess at which values are alike.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClassName {
    /// The key up to its first separator, unless that looks like an id.
    prefix: Box<[u8]>,
    label: u8,
    /// The value's first byte, if that hints at a format such as JSON, HTML or Java's.
    opener: Option<u8>,
}

impl ClassName {
    /// For the values that there is no room to tell apart.
    pub fn rest() -> Self {
        Self { prefix: Box::default(), label: 0, opener: None }
    }

    pub fn of(key: &[u8], label: u8, value: &[u8]) -> Self {
        let end = key.iter().take(LONGEST_PREFIX).position(|byte| b":/.#|".contains(byte));
        let prefix = end.map(|end| &key[..end]).filter(|it| !it.iter().any(u8::is_ascii_digit));
        let opener = value.first().copied().filter(|first| b"{[<\xac\x80".contains(first));
        Self { prefix: prefix.unwrap_or_default().into(), label, opener }
    }
}

/// How a compressor comes by its dictionaries.
#[derive(Clone)]
pub(crate) struct Method {
    pub level: i32,
    pub improvises: bool,
    pub trains: bool,
    pub tally: Tally,
}

#[derive(Default)]
pub(crate) struct Class {
    pub encoder: Option<Arc<Encoder>>,
    /// Whether the dictionary is as good as it is expected to get.
    is_settled: bool,
    samples: Vec<u8>,
    sample_lengths: Vec<usize>,
    /// The whole length of the values that were sampled.
    offered: usize,
    /// The plain and the stored bytes of the present window.
    window: (usize, usize),
    best_gain: f32,
}

impl Class {
    pub fn using(encoder: Arc<Encoder>) -> Self {
        Self { encoder: Some(encoder), is_settled: true, ..Self::default() }
    }

    pub fn learn_from(&mut self, value: &[u8], method: &Method) {
        if self.is_settled {
            return;
        }
        let sample = &value[..value.len().min(LONGEST_SAMPLE)];
        self.samples.extend_from_slice(sample);
        self.sample_lengths.push(sample.len());
        self.offered += value.len();
        if self.samples.len() >= SAMPLE_BYTES {
            self.settle(method);
        } else if method.improvises && self.encoder.is_none() && self.offered >= DICTIONARY_BYTES {
            self.improvise(method);
        }
    }

    pub fn improvise(&mut self, method: &Method) {
        self.encoder = Some(Encoder::improvised(&self.samples, method.level, &method.tally).into());
    }

    /// Returns whether the class is worth keeping.
    pub fn end_round(&mut self, method: &Method) -> bool {
        if self.offered >= LEAST_WORTH_A_DICTIONARY {
            self.settle(method);
        }
        self.encoder.is_some()
    }

    fn settle(&mut self, Method { level, trains, tally, .. }: &Method) {
        *self = Self::using(Arc::new(if *trains {
            Encoder::trained(&self.samples, &self.sample_lengths, *level, tally)
        } else {
            Encoder::improvised(&self.samples, *level, tally)
        }));
    }

    /// Starts learning again once the data has drifted from the dictionary.
    pub fn note_result(&mut self, plain: usize, stored: usize) {
        self.window = (self.window.0 + plain, self.window.1 + stored);
        // The first window is short, so that a drift soon after training does not set the standard.
        if self.window.0 >= if self.best_gain > 0.0 { WINDOW_BYTES } else { WINDOW_BYTES / 32 } {
            let (plain, stored) = std::mem::take(&mut self.window);
            let gain = plain as f32 / stored as f32;
            self.best_gain = self.best_gain.max(gain);
            self.is_settled &= gain > 0.8 * self.best_gain;
        }
    }
}
