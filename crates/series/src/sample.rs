//! One point of a series.

/// A value at a time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sample {
    /// Usually in Unix milliseconds.
    pub time: u64,
    /// NaN stands for a reading that is missing.
    pub value: f64,
}

impl Sample {
    /// The value at `time` on the line through this sample and a later one.
    pub(crate) fn towards(self, later: Self, time: u64) -> Self {
        let (gone, whole) = (time as f64 - self.time as f64, later.time as f64 - self.time as f64);
        Self { time, value: self.value + gone * (later.value - self.value) / whole }
    }

    /// The area under the line from this sample to `other`.
    pub(crate) fn area_to(self, other: Self) -> f64 {
        (self.value + other.value) * self.time.abs_diff(other.time) as f64 / 2.0
    }
}
