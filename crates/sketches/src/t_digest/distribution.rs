//! Estimates from a t-digest's centroids.
//!
//! A centroid of one observation is exact. A larger one is taken to have half of its weight on
//! each side of its mean, spread evenly up to its neighbour.

#[derive(Clone, Copy, Debug)]
pub(super) struct Centroid {
    pub mean: f64,
    pub weight: f64,
}

impl Centroid {
    /// The part of its weight that lies exactly at its mean, on each side.
    fn exact_half(self) -> f64 {
        if self.weight == 1.0 { 0.5 } else { 0.0 }
    }
}

/// The observations of a [`TDigest`](super::TDigest), of which there is at least one.
#[derive(Clone, Copy, Debug)]
pub struct Distribution<'a> {
    /// In order of their means.
    pub(super) centroids: &'a [Centroid],
    pub(super) total: f64,
    pub(super) min: f64,
    pub(super) max: f64,
}

impl Distribution<'_> {
    /// The value that this `fraction` of the observations is below.
    pub fn quantile(&self, fraction: f64) -> f64 {
        let Self { centroids, total, min, max } = *self;
        let (first, last, rank) = (centroids[0], centroids[centroids.len() - 1], fraction * total);
        if rank < 1.0 {
            return min;
        }
        if first.weight > 2.0 && rank < first.weight / 2.0 {
            return min + (rank - 1.0) / (first.weight / 2.0 - 1.0) * (first.mean - min);
        }
        if rank > total - 1.0 {
            return max;
        }
        if last.weight > 2.0 && total - rank <= last.weight / 2.0 {
            return max - (total - rank - 1.0) / (last.weight / 2.0 - 1.0) * (max - last.mean);
        }
        let mut before = first.weight / 2.0;
        for &[left, right] in centroids.array_windows() {
            let between = (left.weight + right.weight) / 2.0;
            if before + between > rank {
                let (past, short) = (rank - before, before + between - rank);
                if past < left.exact_half() {
                    return left.mean;
                }
                if short <= right.exact_half() {
                    return right.mean;
                }
                let (past, short) = (past - left.exact_half(), short - right.exact_half());
                let value = (left.mean * short + right.mean * past) / (short + past);
                return value.max(left.mean).min(right.mean);
            }
            before += between;
        }
        max
    }

    /// The fraction of the observations that is below `value`, counting half of those equal to it.
    pub fn cdf(&self, value: f64) -> f64 {
        let Self { centroids, total, min, max } = *self;
        let (first, last) = (centroids[0], centroids[centroids.len() - 1]);
        if value < min || value > max {
            return if value < min { 0.0 } else { 1.0 };
        }
        // The share of the observations between an end and `value`, short of the end's centroid.
        let tail = |end: f64, centroid: Centroid| {
            let part = (value - end) / (centroid.mean - end) * (centroid.weight / 2.0 - 1.0);
            if value == end { 0.5 / total } else { (1.0 + part) / total }
        };
        if value < first.mean {
            return tail(min, first);
        }
        if value > last.mean {
            return 1.0 - tail(max, last);
        }
        let (below, rest) = centroids.split_at(centroids.partition_point(|it| it.mean < value));
        let weight = |centroids: &[Centroid]| centroids.iter().fold(0.0, |sum, it| sum + it.weight);
        let equal = &rest[..rest.partition_point(|it| it.mean == value)];
        let (Some((&left, before)), [], [right, ..]) = (below.split_last(), equal, rest) else {
            return (weight(below) + weight(equal) / 2.0) / total;
        };
        let spread = (left.weight + right.weight) / 2.0 - left.exact_half() - right.exact_half();
        let base = weight(before) + left.weight / 2.0 + left.exact_half();
        let part = spread * (value - left.mean) / (right.mean - left.mean);
        (base + if part.is_finite() { part } else { spread / 2.0 }) / total
    }

    /// The mean of the observations between two fractions of them, each rounded outwards.
    pub fn trimmed_mean(&self, low: f64, high: f64) -> f64 {
        let (from, to) = ((self.total * low).floor(), (self.total * high).ceil());
        let (mut before, mut sum, mut count) = (0.0, 0.0, 0.0);
        for centroid in self.centroids {
            let inside = ((before + centroid.weight).min(to) - f64::max(before, from)).max(0.0);
            before += centroid.weight;
            sum += centroid.mean * inside;
            count += inside;
        }
        sum / count
    }
}
