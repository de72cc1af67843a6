//! Durations in log-linear buckets: recording is a shift and an increment, and the error is at
//! most one part in 16.

const STEPS: u32 = 16;
/// Longer durations, above a minute, count as this many nanoseconds.
const LONGEST: u64 = (1 << 36) - 1;
const BUCKETS: usize = bucket(LONGEST) + 1;

const fn bucket(nanos: u64) -> usize {
    let shift = (nanos | STEPS as u64).ilog2() - STEPS.ilog2();
    (shift * STEPS) as usize + (nanos >> shift) as usize
}

fn highest_in(bucket: usize) -> u64 {
    let shift = (bucket as u32 / STEPS).saturating_sub(1);
    ((bucket as u64 - u64::from(shift * STEPS) + 1) << shift) - 1
}

#[derive(Clone)]
pub(crate) struct Histogram([u64; BUCKETS]);

impl Default for Histogram {
    fn default() -> Self {
        Self([0; BUCKETS])
    }
}

impl Histogram {
    #[inline]
    pub fn record(&mut self, nanos: u64) {
        self.0[bucket(nanos.min(LONGEST))] += 1;
    }

    pub fn count(&self) -> u64 {
        self.0.iter().sum()
    }

    /// The nanoseconds that `percent` of the durations do not exceed.
    pub fn percentile(&self, percent: f64) -> u64 {
        let wanted = ((self.count() as f64 * percent / 100.0).ceil() as u64).max(1);
        self.cumulative().find(|&(_, count)| count >= wanted).map_or(0, |(nanos, _)| nanos)
    }

    /// For each power of two of microseconds that adds any, how many durations are below it.
    pub fn by_powers_of_two(&self) -> Vec<(u64, u64)> {
        let mut steps: Vec<(u64, u64)> = Vec::new();
        for (nanos, count) in self.cumulative() {
            let micros = (nanos + 1).next_power_of_two().max(1024) / 1000;
            steps.pop_if(|(last, _)| *last == micros);
            steps.push((micros, count));
        }
        steps
    }

    /// How many durations are below `nanos`. It is exact for a power of two.
    pub fn count_below(&self, nanos: u64) -> u64 {
        self.0[..bucket(nanos.min(LONGEST))].iter().sum()
    }

    /// The top of each bucket that is in use, with the count up to there.
    fn cumulative(&self) -> impl Iterator<Item = (u64, u64)> {
        let used = self.0.iter().enumerate().filter(|&(_, &count)| count > 0);
        used.scan(0, |total, (bucket, count)| {
            *total += count;
            Some((highest_in(bucket), *total))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_tile_the_range() {
        for index in 0..BUCKETS - 1 {
            assert_eq!(bucket(highest_in(index)), index);
            assert_eq!(bucket(highest_in(index) + 1), index + 1);
        }
    }

    #[test]
    fn percentiles_are_within_a_sixteenth() {
        let mut histogram = Histogram::default();
        (1..=1000).for_each(|micros| histogram.record(micros * 1000));
        for (percent, exact) in [(0.0, 1000), (50.0, 500_000), (99.0, 990_000)] {
            assert!((exact..=exact + exact / 16).contains(&histogram.percentile(percent)));
        }
        assert_eq!(histogram.by_powers_of_two().last(), Some(&(1048, 1000)));
    }
}
