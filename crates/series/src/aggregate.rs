//! Summing up the samples of a bucket.

use crate::Sample;

/// Values are also summed at this scale, for a mean whose plain sum overflows.
pub(crate) const SMALL: f64 = 1.0 / (1_u128 << 64) as f64;

/// A way to make one value of several. All but the last two pass over NaN. The numbers are those
/// that are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aggregator {
    /// The least.
    Min = 1,
    /// The greatest.
    Max,
    /// The sum.
    Sum,
    /// The mean.
    Avg,
    /// How many there are.
    Count,
    /// The first that is read.
    First,
    /// The last that is read.
    Last,
    /// The greatest less the least.
    Range,
    /// The standard deviation, of a population.
    StdP,
    /// The standard deviation, from a sample.
    StdS,
    /// The variance, of a population.
    VarP,
    /// The variance, from a sample.
    VarS,
    /// The mean over time of the line through the samples, and on to their neighbours.
    Twa,
    /// How many are NaN.
    CountNan,
    /// How many there are, with NaN.
    CountAll,
}

impl Aggregator {
    /// Every aggregator.
    pub const ALL: &[Self] = &[
        Self::Min,
        Self::Max,
        Self::Sum,
        Self::Avg,
        Self::Count,
        Self::First,
        Self::Last,
        Self::Range,
        Self::StdP,
        Self::StdS,
        Self::VarP,
        Self::VarS,
        Self::Twa,
        Self::CountNan,
        Self::CountAll,
    ];

    /// Its name, in lower case.
    pub fn name(self) -> &'static str {
        const NAMES: [&str; 15] = [
            "min", "max", "sum", "avg", "count", "first", "last", "range", "std.p", "std.s",
            "var.p", "var.s", "twa", "countnan", "countall",
        ];
        NAMES[self as usize - 1]
    }

    /// The aggregator of this name, in any letter case.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| name.eq_ignore_ascii_case(it.name().as_bytes()))
    }

    /// Whether it makes sense for values that are all of one time.
    pub fn ignores_order(self) -> bool {
        !matches!(self, Self::First | Self::Last | Self::Twa)
    }
}

/// All that any aggregator needs to know of some samples. Keeping it all costs hardly more than
/// keeping one sum, since the additions overlap.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tally {
    pub numbers: u64,
    pub nans: u64,
    pub sum: f64,
    pub small_sum: f64,
    pub squares: f64,
    pub min: f64,
    pub max: f64,
    /// The first and last number that was read, and the area under the line between them.
    pub first: Sample,
    pub last: Sample,
    pub area: f64,
}

impl Tally {
    pub const EMPTY: Self = Self {
        numbers: 0,
        nans: 0,
        sum: 0.0,
        small_sum: 0.0,
        squares: 0.0,
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
        first: Sample { time: 0, value: f64::NAN },
        last: Sample { time: 0, value: f64::NAN },
        area: 0.0,
    };

    /// The area is kept only if `weighs_time`.
    #[inline(always)]
    pub fn add(&mut self, sample: Sample, weighs_time: bool) {
        let value = sample.value;
        if value.is_nan() {
            self.nans += 1;
            return;
        }
        if self.numbers == 0 {
            self.first = sample;
        } else if weighs_time {
            self.area += self.last.area_to(sample);
        }
        self.numbers += 1;
        self.last = sample;
        self.sum += value;
        self.small_sum += value * SMALL;
        self.squares += value * value;
        self.min = if value < self.min { value } else { self.min };
        self.max = if value > self.max { value } else { self.max };
    }

    pub fn is_empty(&self) -> bool {
        self.numbers == 0 && self.nans == 0
    }

    /// Whether any sample counts for `aggregator`.
    pub fn serves(&self, aggregator: Aggregator) -> bool {
        match aggregator {
            Aggregator::CountNan => self.nans > 0,
            Aggregator::CountAll => !self.is_empty(),
            _ => self.numbers > 0,
        }
    }

    pub fn value(&self, aggregator: Aggregator) -> f64 {
        let count = self.numbers as f64;
        let variance = |freedom: f64| {
            let spread = self.squares - self.sum * self.sum / count;
            if freedom == 0.0 || spread < 0.0 { 0.0 } else { spread / freedom }
        };
        match aggregator {
            Aggregator::Sum => self.sum,
            Aggregator::Count => count,
            Aggregator::CountNan => self.nans as f64,
            Aggregator::CountAll => count + self.nans as f64,
            _ if self.numbers == 0 => f64::NAN,
            Aggregator::Min => self.min,
            Aggregator::Max => self.max,
            Aggregator::Range => self.max - self.min,
            Aggregator::Avg if self.sum.is_finite() => self.sum / count,
            Aggregator::Avg => self.small_sum / count / SMALL,
            Aggregator::First => self.first.value,
            Aggregator::Last => self.last.value,
            Aggregator::VarP => variance(count),
            Aggregator::VarS => variance(count - 1.0),
            Aggregator::StdP => variance(count).sqrt(),
            Aggregator::StdS => variance(count - 1.0).sqrt(),
            Aggregator::Twa => match self.first.time.abs_diff(self.last.time) {
                0 => self.last.value,
                span => self.area / span as f64,
            },
        }
    }

    /// The time-weighted mean from `start` to `end`, as far as there are samples on both sides.
    pub fn weighted_mean(
        mut self,
        (start, end): (u64, u64),
        before: Option<Sample>,
        after: Option<Sample>,
    ) -> Option<f64> {
        if self.numbers == 0 {
            let [start, end] = [start, end].map(|time| Some(before?.towards(after?, time).value));
            return Some((start? + end?) / 2.0);
        }
        if self.first.time > self.last.time {
            std::mem::swap(&mut self.first, &mut self.last);
        }
        if let Some(before) = before {
            let edge = before.towards(self.first, start);
            self.area += edge.area_to(self.first);
            self.first = edge;
        }
        if let Some(after) = after {
            let edge = self.last.towards(after, end);
            self.area += self.last.area_to(edge);
            self.last = edge;
        }
        Some(self.value(Aggregator::Twa))
    }
}
