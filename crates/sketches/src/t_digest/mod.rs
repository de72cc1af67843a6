//! A merging t-digest (Dunning and Ertl, 2019).
//!
//! Observations gather in a buffer. When that is full, or a question is asked, they are merged
//! into centroids that are small at both ends of the distribution and large in the middle.

mod distribution;

use std::f64::consts::TAU;

use redkite_pages::{Structure, allocated};

use self::distribution::Centroid;
pub use self::distribution::Distribution;
use crate::{FieldReader, FieldWriter, SketchError};

const MAX_COMPRESSION: u32 = 1_000_000;
const MAX_WEIGHT: f64 = (1_u64 << 62) as f64;

/// Estimates the quantiles of a stream of numbers, most exactly at its ends.
#[derive(Debug)]
pub struct TDigest {
    compression: u32,
    /// The first `merged` are in order, and the rest are the buffer.
    centroids: Vec<Centroid>,
    merged: usize,
    merged_weight: f64,
    buffered_weight: f64,
    merges: u64,
    min: f64,
    max: f64,
}

impl TDigest {
    /// An empty digest. A higher `compression` is more exact, and larger; 100 is usual.
    ///
    /// # Errors
    /// [`SketchError::OutOfRange`] for 0, or [`SketchError::TooLarge`] past a million.
    pub fn new(compression: u64) -> Result<Self, SketchError> {
        match u32::try_from(compression) {
            Ok(0) => Err(SketchError::OutOfRange),
            Ok(compression @ ..=MAX_COMPRESSION) => Ok(Self::empty(compression)),
            _ => Err(SketchError::TooLarge),
        }
    }

    fn empty(compression: u32) -> Self {
        Self {
            compression,
            centroids: Vec::new(),
            merged: 0,
            merged_weight: 0.0,
            buffered_weight: 0.0,
            merges: 0,
            min: f64::MAX,
            max: f64::MIN,
        }
    }

    /// Forgets every observation.
    pub fn clear(&mut self) {
        *self = Self::empty(self.compression);
    }

    /// The setting that it was made with.
    pub fn compression(&self) -> u64 {
        self.compression.into()
    }

    /// The most centroids that it holds, with those in the buffer.
    pub fn capacity(&self) -> usize {
        6 * self.compression as usize + 10
    }

    /// The number of observations.
    pub fn len(&self) -> u64 {
        (self.merged_weight + self.buffered_weight) as u64
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.centroids.is_empty()
    }

    /// The merged centroids, and the observations in them.
    pub fn merged(&self) -> (usize, u64) {
        (self.merged, self.merged_weight as u64)
    }

    /// The centroids in the buffer, and the observations in them.
    pub fn buffered(&self) -> (usize, u64) {
        (self.centroids.len() - self.merged, self.buffered_weight as u64)
    }

    /// How often the buffer has been merged.
    pub fn merges(&self) -> u64 {
        self.merges
    }

    /// The least and the greatest observation.
    pub fn range(&self) -> Option<(f64, f64)> {
        (!self.is_empty()).then_some((self.min, self.max))
    }

    /// Adds an observation.
    ///
    /// # Errors
    /// [`SketchError::OutOfRange`] unless it is finite.
    pub fn add(&mut self, value: f64) -> Result<(), SketchError> {
        if !value.is_finite() {
            return Err(SketchError::OutOfRange);
        }
        self.push(Centroid { mean: value, weight: 1.0 });
        Ok(())
    }

    /// Adds the observations of `other`.
    ///
    /// # Errors
    /// [`SketchError::Overflow`] past 2^62 observations.
    pub fn absorb(&mut self, other: &Self) -> Result<(), SketchError> {
        if self.len() as f64 + other.len() as f64 > MAX_WEIGHT {
            return Err(SketchError::Overflow);
        }
        self.settle();
        other.with_settled(|other| other.centroids.iter().for_each(|&it| self.push(it)));
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        Ok(())
    }

    /// Merges the buffer into the centroids.
    pub fn settle(&mut self) {
        if self.merged == self.centroids.len() {
            return;
        }
        // The merged part is one sorted run, which a stable sort takes as it is.
        self.centroids[self.merged..].sort_unstable_by(|a, b| a.mean.total_cmp(&b.mean));
        self.centroids.sort_by(|a, b| a.mean.total_cmp(&b.mean));
        let total = self.merged_weight + self.buffered_weight;
        let scale = f64::from(self.compression) / (TAU * total * total.ln());
        let mut before = 0.0;
        self.centroids.dedup_by(|next, open| {
            let weight = open.weight + next.weight;
            let fits = |rank: f64| weight * scale <= rank / total * (1.0 - rank / total);
            if !(fits(before) && fits(before + weight)) {
                before += open.weight;
                return false;
            }
            let mean = open.mean + (next.mean - open.mean) * next.weight / weight;
            let mean = if mean.is_finite() { mean } else { open.mean.midpoint(next.mean) };
            *open = Centroid { mean: mean.min(next.mean), weight };
            true
        });
        (self.merged, self.merged_weight, self.buffered_weight) =
            (self.centroids.len(), total, 0.0);
        self.merges = self.merges.wrapping_add(1);
    }

    /// What `ask` makes of the observations, if there are any. Unless the digest has been
    /// [settled](Self::settle), this works on a copy.
    pub fn estimate<T>(&self, ask: impl FnOnce(Distribution<'_>) -> T) -> Option<T> {
        let (min, max) = self.range()?;
        self.with_settled(|Self { centroids, merged_weight: total, .. }| {
            Some(ask(Distribution { centroids, total: *total, min, max }))
        })
    }

    fn with_settled<T>(&self, visit: impl FnOnce(&Self) -> T) -> T {
        if self.merged == self.centroids.len() {
            return visit(self);
        }
        let mut copy = self.clone();
        copy.settle();
        visit(&copy)
    }

    fn push(&mut self, centroid: Centroid) {
        if self.centroids.len() + 1 >= self.capacity() {
            self.settle();
        }
        let len = self.centroids.len();
        if len == self.centroids.capacity() {
            self.centroids.reserve_exact(len.min(self.capacity().saturating_sub(len)).max(4));
        }
        self.centroids.push(centroid);
        self.buffered_weight += centroid.weight;
        (self.min, self.max) = (self.min.min(centroid.mean), self.max.max(centroid.mean));
    }

    /// Writes it as RedisBloom stores it, which is with the buffer merged.
    pub fn save(&self, out: &mut impl FieldWriter) {
        self.with_settled(|digest| {
            let Self { compression, ref centroids, merged_weight, merges, min, max, .. } = *digest;
            [compression.into(), min, max].into_iter().for_each(|number| out.float(number));
            out.integers([digest.capacity() as u64, centroids.len() as u64, 0, merges]);
            let means = centroids.iter().map(|centroid| centroid.mean);
            let weights = centroids.iter().map(|centroid| centroid.weight);
            [merged_weight, 0.0]
                .into_iter()
                .chain(means)
                .chain(weights)
                .for_each(|it| out.float(it));
        });
    }

    /// Reads what [`save`](Self::save) wrote, unless it is malformed.
    pub fn load(fields: &mut impl FieldReader) -> Option<Self> {
        let mut digest = Self::new(fields.float()? as u64).ok()?;
        let (min, max, _capacity) = (fields.float()?, fields.float()?, fields.integer()?);
        let (merged, buffered, merges) = (fields.integer()?, fields.integer()?, fields.integer()?);
        let _weights = (fields.float()?, fields.float()?);
        for _ in 0..merged {
            let mean = fields.float().filter(|mean| mean.is_finite())?;
            digest.centroids.push(Centroid { mean, weight: 0.0 });
        }
        for centroid in &mut digest.centroids {
            centroid.weight = fields.float().filter(|&weight| weight >= 1.0)?;
            digest.merged_weight += centroid.weight;
            (digest.min, digest.max) =
                (digest.min.min(centroid.mean), digest.max.max(centroid.mean));
        }
        digest.centroids.sort_by(|a, b| a.mean.total_cmp(&b.mean));
        digest.centroids.shrink_to_fit();
        (digest.merged, digest.merges) = (digest.centroids.len(), merges);
        // RedisBloom stores a lone observation only as the minimum and the maximum.
        if (merged, buffered) == (0, 1) {
            digest.add(min).ok()?;
        } else if merged > 0 {
            (digest.min, digest.max) = (digest.min.min(min), digest.max.max(max));
        }
        (digest.merged_weight <= 2.0 * MAX_WEIGHT).then_some(digest)
    }
}

impl Clone for TDigest {
    fn clone(&self) -> Self {
        // The same capacity keeps `heap_bytes` equal, which byte accounting relies on.
        let mut centroids = Vec::with_capacity(self.centroids.capacity());
        centroids.extend_from_slice(&self.centroids);
        Self { centroids, ..*self }
    }
}

impl Structure for TDigest {
    const NAME: &'static str = "TDIS-TYPE";

    fn heap_bytes(&self) -> usize {
        allocated(self.centroids.capacity() * size_of::<Centroid>())
    }

    fn length(&self) -> usize {
        self.len() as usize
    }
}
