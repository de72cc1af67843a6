//! Turning a stream of samples, in either direction, into a row for each bucket.

use std::ops::{ControlFlow, RangeInclusive};

use crate::aggregate::Tally;
use crate::{Aggregator, Buckets, Error, Rows, Sample, Series};

/// The time that stands for a bucket.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BucketTime {
    /// Its start.
    #[default]
    Start,
    /// Its middle, rounded down.
    Middle,
    /// The start of the next.
    End,
}

/// How a query sums samples up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Aggregation {
    /// A row has a value for each of these.
    pub aggregators: Vec<Aggregator>,
    /// There is a row for each of these that has samples.
    pub buckets: Buckets,
    /// The time of a row.
    pub time: BucketTime,
    /// If not 0, the buckets between samples get rows too, and more of them than this is an error.
    pub most_empty: u64,
}

impl Aggregation {
    /// Rows at the starts of the buckets that have samples.
    pub fn new(aggregators: Vec<Aggregator>, buckets: Buckets) -> Self {
        Self { aggregators, buckets, time: BucketTime::Start, most_empty: 0 }
    }
}

type Times = RangeInclusive<u64>;

pub(super) struct Bucketing<'a> {
    aggregation: &'a Aggregation,
    series: &'a Series,
    times: Times,
    is_reversed: bool,
    limit: usize,
    weighs_time: bool,
    open: Option<Times>,
    tally: Tally,
    /// The last number that was read before the open bucket, within the range or not.
    behind: Option<Sample>,
    /// The buckets that have ended since the last number. They wait for the next.
    waiting: Vec<(Times, Tally)>,
    /// The value that `last` carries into a bucket with no number.
    carried: f64,
    empty_left: u64,
    rows: Result<Rows, Error>,
}

impl<'a> Bucketing<'a> {
    pub fn new(
        aggregation: &'a Aggregation,
        series: &'a Series,
        times: Times,
        is_reversed: bool,
        limit: usize,
    ) -> Self {
        let mut bucketing = Self {
            aggregation,
            series,
            times,
            is_reversed,
            limit,
            weighs_time: aggregation.aggregators.contains(&Aggregator::Twa),
            open: None,
            tally: Tally::EMPTY,
            behind: None,
            waiting: Vec::new(),
            carried: f64::NAN,
            empty_left: aggregation.most_empty,
            rows: Ok(Rows::new(aggregation.aggregators.len())),
        };
        bucketing.behind = bucketing.outside(is_reversed);
        bucketing
    }

    pub fn feed(&mut self, mut samples: &[Sample]) -> ControlFlow<()> {
        while let Some(&next) = samples.first() {
            let bucket = match self.open.clone().filter(|open| open.contains(&next.time)) {
                Some(open) => open,
                None => self.advance(next.time)?,
            };
            let (start, span) = (*bucket.start(), bucket.end() - bucket.start());
            let (mut tally, mut taken) = (self.tally, 0);
            for &sample in samples.iter().take_while(|it| it.time.wrapping_sub(start) <= span) {
                tally.add(sample, self.weighs_time);
                taken += 1;
            }
            (self.tally, samples) = (tally, &samples[taken..]);
            if tally.numbers > 0 && !self.waiting.is_empty() {
                self.release(Some(tally.first))?;
            }
        }
        ControlFlow::Continue(())
    }

    pub fn finish(mut self) -> Result<Rows, Error> {
        let ahead = self.outside(!self.is_reversed);
        let end = if self.is_reversed { *self.times.start() } else { *self.times.end() };
        // A time-weighted mean has a value wherever there are samples on both sides.
        let fills_to_end = ahead.is_some() && self.aggregation.most_empty > 0;
        if self.close().is_continue() && fills_to_end && self.fill_gap(end).is_continue() {
            let last = self.aggregation.buckets.around(end);
            if self.open.as_ref() != Some(&last) && (self.open.is_some() || self.behind.is_some()) {
                self.waiting.push((last, Tally::EMPTY));
            }
        }
        _ = self.release(ahead);
        self.rows
    }

    /// The nearest number after or before the range, if the aggregators have use for it.
    fn outside(&self, is_after: bool) -> Option<Sample> {
        let times = match is_after {
            _ if !self.weighs_time || self.times.is_empty() => return None,
            true => self.times.end().checked_add(1)?..=u64::MAX,
            false => self.series.horizon()..=self.times.start().checked_sub(1)?,
        };
        self.series.samples.find_number(times, !is_after)
    }

    /// Ends the open bucket, and opens that of `time`.
    fn advance(&mut self, time: u64) -> ControlFlow<(), Times> {
        self.close()?;
        self.fill_gap(time)?;
        ControlFlow::Continue(self.open.insert(self.aggregation.buckets.around(time)).clone())
    }

    fn close(&mut self) -> ControlFlow<()> {
        let tally = std::mem::replace(&mut self.tally, Tally::EMPTY);
        match self.open.clone() {
            Some(bucket) => self.end(bucket, tally),
            None => ControlFlow::Continue(()),
        }
    }

    /// Ends the empty buckets between the open one and that of `time`.
    fn fill_gap(&mut self, time: u64) -> ControlFlow<()> {
        let (buckets, is_reversed) = (self.aggregation.buckets, self.is_reversed);
        let beyond =
            |bucket: &Times| if is_reversed { bucket.start() - 1 } else { bucket.end() + 1 };
        let mut at = match &self.open {
            _ if self.aggregation.most_empty == 0 => return ControlFlow::Continue(()),
            Some(open) if !open.contains(&time) => beyond(open),
            None if self.behind.is_some() && is_reversed => *self.times.end(),
            None if self.behind.is_some() => *self.times.start(),
            _ => return ControlFlow::Continue(()),
        };
        let wanted = (at.abs_diff(time) / buckets.duration()).min(self.limit as u64);
        let Some(left) = self.empty_left.checked_sub(wanted) else {
            self.rows = Err(Error::TooManyBuckets);
            return ControlFlow::Break(());
        };
        self.empty_left = left;
        let mut bucket = buckets.around(at);
        while !bucket.contains(&time) && self.waiting.len() < self.limit {
            at = beyond(&bucket);
            self.end(bucket, Tally::EMPTY)?;
            bucket = buckets.around(at);
        }
        ControlFlow::Continue(())
    }

    fn end(&mut self, bucket: Times, tally: Tally) -> ControlFlow<()> {
        if self.weighs_time {
            self.waiting.push((bucket, tally));
            return ControlFlow::Continue(());
        }
        self.write(&bucket, &tally, None)
    }

    fn release(&mut self, ahead: Option<Sample>) -> ControlFlow<()> {
        let mut waiting = std::mem::take(&mut self.waiting);
        for (bucket, tally) in waiting.drain(..) {
            let start = *bucket.start().max(self.times.start());
            let end = bucket.end().saturating_add(1).min(*self.times.end());
            let (before, after) =
                if self.is_reversed { (ahead, self.behind) } else { (self.behind, ahead) };
            self.write(&bucket, &tally, tally.weighted_mean((start, end), before, after))?;
            if tally.numbers > 0 {
                self.behind = Some(tally.last);
            }
        }
        self.waiting = waiting;
        ControlFlow::Continue(())
    }

    fn write(
        &mut self,
        bucket: &Times,
        tally: &Tally,
        weighted_mean: Option<f64>,
    ) -> ControlFlow<()> {
        let Aggregation { aggregators, buckets, time, most_empty } = self.aggregation;
        let Some(rows) = self.rows.as_mut().ok().filter(|rows| rows.len() < self.limit) else {
            return ControlFlow::Break(());
        };
        if tally.numbers > 0 {
            self.carried = tally.last.value;
        }
        if *most_empty == 0 && !aggregators.iter().any(|&it| tally.serves(it)) {
            return ControlFlow::Continue(());
        }
        rows.times.push(bucket.start().saturating_add(match time {
            BucketTime::Start => 0,
            BucketTime::Middle => buckets.duration() / 2,
            BucketTime::End => buckets.duration(),
        }));
        rows.values.extend(aggregators.iter().map(|&aggregator| match aggregator {
            Aggregator::Twa => weighted_mean.unwrap_or(f64::NAN),
            Aggregator::Last => self.carried,
            _ => tally.value(aggregator),
        }));
        if rows.len() < self.limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}
