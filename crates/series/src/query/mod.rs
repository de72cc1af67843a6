//! Reading a range of a series: filtered, and perhaps in buckets.

mod bucketing;

use std::ops::{ControlFlow, RangeInclusive};

use self::bucketing::Bucketing;
pub use self::bucketing::{Aggregation, BucketTime};
use crate::{Error, Rows, Sample, Series};

/// What to read from a series.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// The times to read.
    pub times: RangeInclusive<u64>,
    /// Whether to read from the latest to the earliest.
    pub is_reversed: bool,
    /// If given, only samples at these times count. They must be in order.
    pub only_times: Option<Vec<u64>>,
    /// If given, only samples with these values count.
    pub only_values: Option<RangeInclusive<f64>>,
    /// How to sum the samples up, if at all.
    pub aggregation: Option<Aggregation>,
    /// The most rows to give.
    pub limit: usize,
}

impl Query {
    /// Every sample from `first` to `last`, in order.
    pub fn between(first: u64, last: u64) -> Self {
        Self {
            times: first..=last,
            is_reversed: false,
            only_times: None,
            only_values: None,
            aggregation: None,
            limit: usize::MAX,
        }
    }

    /// Runs it on the samples that `series` retains, and on `latest` if that follows them all.
    ///
    /// # Errors
    /// [`Error::TooManyBuckets`].
    pub fn run(&self, series: &Series, latest: Option<Sample>) -> Result<Rows, Error> {
        let times = series.horizon().max(*self.times.start())..=*self.times.end();
        let Some(aggregation) = &self.aggregation else {
            let mut rows = Rows::new(1);
            self.scan(series, times, latest, |samples| {
                let wanted = &samples[..samples.len().min(self.limit - rows.len())];
                rows.times.extend(wanted.iter().map(|it| it.time));
                rows.values.extend(wanted.iter().map(|it| it.value));
                if rows.len() == self.limit {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
            return Ok(rows);
        };
        let mut bucketing =
            Bucketing::new(aggregation, series, times.clone(), self.is_reversed, self.limit);
        self.scan(series, times, latest, |samples| bucketing.feed(samples));
        bucketing.finish()
    }

    fn scan(
        &self,
        series: &Series,
        mut times: RangeInclusive<u64>,
        latest: Option<Sample>,
        mut visit: impl FnMut(&[Sample]) -> ControlFlow<()>,
    ) {
        if let Some(only) = self.only_times.as_deref() {
            let (Some(&first), Some(&last)) = (only.first(), only.last()) else { return };
            times = first.max(*times.start())..=last.min(*times.end());
        }
        let follows = |it: &Sample| series.last().is_none_or(|last| last.time < it.time);
        let latest =
            &mut Vec::from_iter(latest.filter(follows).filter(|it| times.contains(&it.time)));
        let mut filtered = |samples: &mut Vec<Sample>| {
            if let Some(only) = &self.only_times {
                samples.retain(|it| only.binary_search(&it.time).is_ok());
            }
            if let Some(only) = &self.only_values {
                samples.retain(|it| only.contains(&it.value));
            }
            visit(samples)
        };
        if self.is_reversed && filtered(latest).is_break() {
            return;
        }
        if series.samples.scan(times, self.is_reversed, &mut filtered).is_none()
            && !self.is_reversed
        {
            _ = filtered(latest);
        }
    }
}
