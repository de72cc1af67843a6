//! What a query gives.

use crate::aggregate::Tally;
use crate::{Aggregator, Sample};

/// Times, each with one value for each aggregator, or with one if there were none.
#[derive(Clone, Debug)]
pub struct Rows {
    pub(crate) width: usize,
    pub(crate) times: Vec<u64>,
    pub(crate) values: Vec<f64>,
}

impl Rows {
    /// No rows yet. Each will have `width` values, or one if that is 0.
    pub fn new(width: usize) -> Self {
        Self { width: width.max(1), times: Vec::new(), values: Vec::new() }
    }

    /// Appends a row.
    ///
    /// # Panics
    /// If it has another number of values.
    pub fn push(&mut self, time: u64, values: &[f64]) {
        assert_eq!(values.len(), self.width);
        self.times.push(time);
        self.values.extend(values);
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.times.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    /// The rows, in the order of the query.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u64, &[f64])> {
        self.times.iter().copied().zip(self.values.chunks_exact(self.width))
    }

    /// Keeps the first `len` rows.
    pub fn truncate(&mut self, len: usize) {
        self.times.truncate(len);
        self.values.truncate(self.times.len() * self.width);
    }

    /// One row for each time that any of `all` has, with `reducer` of their first values there.
    pub fn reduce(all: &[Self], reducer: Aggregator, is_reversed: bool) -> Self {
        let samples =
            all.iter().flat_map(Self::iter).map(|(time, row)| Sample { time, value: row[0] });
        let mut samples: Vec<_> = samples.collect();
        // Each input is one run, which a stable sort merges.
        samples.sort_by_key(|it| if is_reversed { !it.time } else { it.time });
        let mut rows = Self::new(1);
        for group in samples.chunk_by(|a, b| a.time == b.time) {
            let mut tally = Tally::EMPTY;
            group.iter().for_each(|&sample| tally.add(sample, false));
            let is_unknown = reducer == Aggregator::Sum && tally.numbers == 0;
            rows.times.push(group[0].time);
            rows.values.push(if is_unknown { f64::NAN } else { tally.value(reducer) });
        }
        rows
    }
}
