//! What vectors are made of, and how far apart two of them are.
//!
//! A long vector of 32-bit floats is kept split: the high halves of its numbers, and then the low
//! ones. The high halves alone are the vector in bfloat16. A graph search, whose time goes in
//! waiting for memory, steers by those, and reads the rest only for its answers.

use std::borrow::Cow;

use redkite_pages::Block;

use crate::element::Element;
use crate::error::Error;
use crate::kernels::{self, Kernels, Sum};

/// The fewest dimensions of a vector that is split.
const SPLIT_FROM: usize = 128;
/// An estimate is trusted if it is at least this part of the two vectors' lengths. Halving the
/// numbers moves a vector by about 1/256 of its length, and mostly at a right angle to the distance.
const TRUSTED_FROM: f64 = 1.0 / 16.0;

/// A measure of distance. Less is nearer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Metric {
    /// The square of the Euclidean distance.
    L2,
    /// One minus the inner product.
    InnerProduct,
    /// One minus the cosine of the angle, from 0 to 2. A zero vector is at 1 from everything.
    Cosine,
}

/// Vectors of one type and size, with a metric.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    sum: Sum,
    metric: Metric,
    dimensions: usize,
    kernels: Kernels,
}

/// What is kept beside a vector's bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tag {
    /// What the numbers are multiplied by to give a unit vector, for the cosine.
    pub scale: f64,
    /// For a split vector, the length of its high halves.
    pub rough_norm: f32,
    pub label: u32,
    /// The slot of the label's previous vector.
    pub sibling: u32,
}

/// A vector, padded for the kernels.
pub(crate) type Point = Block<Tag>;

/// A vector that is ready to be searched for.
#[derive(Clone, Debug)]
pub struct Query(pub(crate) Point);

impl Space {
    /// Vectors of `dimensions` numbers.
    pub fn new(element: Element, dimensions: usize, metric: Metric) -> Self {
        let is_split = element == Element::F32 && dimensions >= SPLIT_FROM;
        let sum = match metric {
            Metric::L2 if is_split => Sum::SplitSquaredDifferences,
            Metric::Cosine if is_split => Sum::SplitProducts,
            Metric::L2 => Sum::SquaredDifferences(element),
            Metric::InnerProduct | Metric::Cosine => Sum::Products(element),
        };
        Self { sum, metric, dimensions, kernels: Kernels::best() }
    }

    /// Vectors of ones and minus ones, a bit each in words of 64, under the cosine.
    pub(crate) fn of_signs(dimensions: usize) -> Self {
        Self { sum: Sum::DifferingBits, ..Self::new(Element::U8, dimensions, Metric::Cosine) }
    }

    /// How many numbers a vector has.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// How many bytes a vector has.
    pub fn blob_len(&self) -> usize {
        match self.sum {
            Sum::Products(element) | Sum::SquaredDifferences(element) => {
                self.dimensions.saturating_mul(element.size())
            }
            Sum::SplitProducts | Sum::SplitSquaredDifferences => self.dimensions.saturating_mul(4),
            Sum::DifferingBits => self.dimensions.div_ceil(64) * 8,
        }
    }

    /// The distance between two blobs. It is infinite if either is of the wrong size.
    pub fn distance(&self, left: &[u8], right: &[u8]) -> f64 {
        match (self.point(left, None), self.point(right, None)) {
            (Ok(left), Ok(right)) => self.between(&left, &right),
            _ => f64::INFINITY,
        }
    }

    pub(crate) fn is_split(&self) -> bool {
        matches!(self.sum, Sum::SplitProducts | Sum::SplitSquaredDifferences)
    }

    /// The blob that `point` was made of.
    pub(crate) fn blob<'p>(&self, point: &'p Point) -> Cow<'p, [u8]> {
        if !self.is_split() {
            return point.bytes()[..self.blob_len()].into();
        }
        let mut blob = kernels::join(point.bytes());
        blob.truncate(self.blob_len());
        blob.into()
    }

    /// Pads `blob`. Its scale is worked out unless it is given.
    pub(crate) fn point(&self, blob: &[u8], scale: Option<f64>) -> Result<Point, Error> {
        if blob.len() != self.blob_len() || blob.len() > i32::MAX as usize {
            return Err(Error::WrongSize { found: blob.len(), expected: self.blob_len() });
        }
        let len = blob.len().next_multiple_of(self.sum.stride());
        let mut point = Block::with_bytes(Tag::default(), blob, len, 0);
        let (tag, bytes) = point.make_mut();
        if self.is_split() {
            bytes.fill(0);
            kernels::split(blob, bytes);
            let high = &bytes[..len / 2];
            tag.rough_norm =
                self.kernels.run(Sum::Products(Element::BF16), high, high).sqrt() as f32;
        }
        if self.metric == Metric::Cosine {
            tag.scale = scale.unwrap_or_else(|| match self.kernels.run(self.sum, bytes, bytes) {
                0.0 => 0.0,
                square => square.sqrt().recip(),
            });
        }
        Ok(point)
    }

    /// The distance, or very nearly if that saves reading half of each vector.
    #[inline]
    pub(crate) fn estimate(&self, left: &Point, right: &Point) -> f64 {
        if !self.is_split() {
            return self.between(left, right);
        }
        let [left_high, right_high] = [left, right].map(|it| &it.bytes()[..it.bytes().len() / 2]);
        let [left_norm, right_norm] = [left, right].map(|it| f64::from(it.header().rough_norm));
        let sum = |sum| self.kernels.run(sum, left_high, right_high);
        let (estimate, floor) = if self.metric == Metric::L2 {
            let floor = (TRUSTED_FROM * (left_norm + right_norm)).powi(2);
            (sum(Sum::SquaredDifferences(Element::BF16)), floor)
        } else {
            // For unit vectors, this distance is half the square of the Euclidean one.
            let cosine = sum(Sum::Products(Element::BF16)) / (left_norm * right_norm);
            (1.0 - cosine, 2.0 * TRUSTED_FROM * TRUSTED_FROM)
        };
        if estimate > floor { estimate } else { self.between(left, right) }
    }

    /// What is not a number counts as infinitely far.
    #[inline]
    pub(crate) fn between(&self, left: &Point, right: &Point) -> f64 {
        let sum = self.kernels.run(self.sum, left.bytes(), right.bytes());
        let distance = match self.metric {
            Metric::L2 => sum,
            Metric::InnerProduct => 1.0 - sum,
            Metric::Cosine if self.sum == Sum::DifferingBits => 2.0 * sum / self.dimensions as f64,
            Metric::Cosine => {
                let cosine = sum * (left.header().scale * right.header().scale);
                // Rounding off the noise puts a vector at exactly 0 from itself.
                let is_wide = self.sum == Sum::Products(Element::F64);
                (1.0 - if is_wide { cosine } else { f64::from(cosine as f32) }).clamp(0.0, 2.0)
            }
        };
        if distance.is_nan() { f64::INFINITY } else { distance }
    }
}
