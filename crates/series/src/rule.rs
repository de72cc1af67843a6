//! Downsampling: a rule follows one series, and says what to write to another.

use std::ops::{ControlFlow, RangeInclusive};

use crate::aggregate::Tally;
use crate::samples::Samples;
use crate::{Aggregator, Buckets, Sample};

/// A change that a [`Rule`] asks for in its destination.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Update {
    /// A bucket has ended, and this is its sample.
    Closed(Sample),
    /// A bucket that had ended has changed, and this is its sample now.
    Revised(Sample),
    /// The buckets that start at these times have no samples any more.
    Emptied(RangeInclusive<u64>),
}

/// Sums up each bucket of a series as one sample, when a later bucket begins.
#[derive(Clone, Debug)]
pub struct Rule {
    pub(crate) destination: Box<[u8]>,
    pub(crate) aggregator: Aggregator,
    pub(crate) buckets: Buckets,
    /// The bucket that `tally` is of. It is absent until a sample follows the rule's making.
    pub(crate) open: Option<RangeInclusive<u64>>,
    /// For a time-weighted mean, its line starts where it enters the bucket.
    pub(crate) tally: Tally,
}

impl Rule {
    /// A rule for the series of the name `destination`.
    pub fn new(destination: &[u8], aggregator: Aggregator, buckets: Buckets) -> Self {
        Self {
            destination: destination.into(),
            aggregator,
            buckets,
            open: None,
            tally: Tally::EMPTY,
        }
    }

    /// The name of the series that it writes to.
    pub fn destination(&self) -> &[u8] {
        &self.destination
    }

    /// How it sums a bucket up.
    pub fn aggregator(&self) -> Aggregator {
        self.aggregator
    }

    /// Its buckets.
    pub fn buckets(&self) -> Buckets {
        self.buckets
    }

    /// The sample that the bucket which has not ended would give.
    pub fn latest(&self) -> Option<Sample> {
        let open = self.open.as_ref().filter(|_| !self.tally.is_empty())?;
        Some(Sample { time: *open.start(), value: self.tally.value(self.aggregator) })
    }

    fn weighs_time(&self) -> bool {
        self.aggregator == Aggregator::Twa
    }

    /// Follows a new last sample, which `samples` hold already.
    #[inline]
    pub(crate) fn append(&mut self, sample: Sample, samples: &Samples) -> Option<Update> {
        let (weighs_time, mut closed) = (self.weighs_time(), None);
        match self.open.clone() {
            Some(open) if open.contains(&sample.time) => {}
            // A deletion has left the series short of the open bucket.
            Some(open) if sample.time < *open.start() => return self.revise(sample.time, samples),
            ended => closed = self.begin(ended, sample),
        }
        self.tally.add(sample, weighs_time);
        closed.map(Update::Closed)
    }

    fn begin(&mut self, ended: Option<RangeInclusive<u64>>, sample: Sample) -> Option<Sample> {
        let start = *self.open.insert(self.buckets.around(sample.time)).start();
        let tally = std::mem::replace(&mut self.tally, Tally::EMPTY);
        let ended = ended.filter(|_| tally.serves(self.aggregator))?;
        let mut value = tally.value(self.aggregator);
        if self.weighs_time() && !sample.value.is_nan() {
            value = tally.weighted_mean((*ended.start(), ended.end() + 1), None, Some(sample))?;
            self.tally.add(tally.last.towards(sample, start), true);
        }
        Some(Sample { time: *ended.start(), value })
    }

    /// Follows a change at `time`, by reading its bucket again.
    pub(crate) fn revise(&mut self, time: u64, samples: &Samples) -> Option<Update> {
        let bucket = self.buckets.around(time);
        let (start, end) = (*bucket.start(), bucket.end().saturating_add(1));
        let (mut tally, weighs_time) = (Tally::EMPTY, self.weighs_time());
        samples.scan(bucket.clone(), false, |samples| {
            samples.iter().for_each(|&sample| tally.add(sample, weighs_time));
            ControlFlow::<()>::Continue(())
        });
        let weighs_time = weighs_time && tally.numbers > 0;
        if weighs_time
            && let Some(before) =
                start.checked_sub(1).and_then(|it| samples.find_number(0..=it, true))
        {
            let edge = before.towards(tally.first, start);
            tally.area += edge.area_to(tally.first);
            tally.first = edge;
        }

        let last = samples.last().map_or(0, |last| last.time);
        if self.open.as_ref().map_or(last < end, |open| *open.start() <= start) {
            if self.open.is_some() {
                (self.open, self.tally) = (Some(bucket), tally);
            }
            return None;
        }
        let value = if tally.is_empty() {
            return Some(Update::Emptied(start..=start));
        } else if weighs_time {
            tally.weighted_mean((start, end), None, samples.find_number(end..=u64::MAX, false))?
        } else if tally.numbers == 0 && self.aggregator == Aggregator::Sum {
            f64::NAN
        } else {
            tally.value(self.aggregator)
        };
        Some(Update::Revised(Sample { time: start, value }))
    }

    /// Follows the removal of the samples at `times`.
    pub(crate) fn remove(&mut self, times: &RangeInclusive<u64>, samples: &Samples) -> Vec<Update> {
        let open = self.open.as_ref().map(|open| *open.start());
        let ceiling = open.or(samples.last().map(|last| last.time)).unwrap_or(0);
        let [first, last] =
            [times.start(), times.end()].map(|&it| *self.buckets.around(it).start());
        if open.is_some_and(|open| first > open) {
            return Vec::new();
        }
        let mut updates = vec![Update::Emptied(first..=last)];
        let mut ends = vec![first, last.min(ceiling).max(first)];
        ends.dedup();
        let ends = ends.into_iter().filter(|&time| time <= ceiling);
        updates.extend(ends.filter_map(|time| self.revise(time, samples)));
        updates
    }
}
