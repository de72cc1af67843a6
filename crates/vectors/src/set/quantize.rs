//! How a set keeps a vector: at unit length, and in fewer bits.

use crate::element::Element;
use crate::space::{Metric, Space};

/// How many bits a set keeps of each number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quantization {
    /// All 32.
    None,
    /// Eight, on a scale of the vector's own.
    Q8,
    /// One: whether it is positive.
    Binary,
}

/// A vector as a set keeps it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantized<B> {
    /// The numbers of the unit vector: little-endian floats, signed bytes, or bits in whole words.
    pub bytes: B,
    /// The length that the vector had.
    pub norm: f32,
    /// For [`Quantization::Q8`], what 127 stands for.
    pub range: f32,
}

const STEPS: f32 = i8::MAX as f32;

impl Quantization {
    pub(super) fn space(self, dimensions: usize) -> Space {
        match self {
            Self::None => Space::new(Element::F32, dimensions, Metric::Cosine),
            Self::Q8 => Space::new(Element::I8, dimensions, Metric::Cosine),
            Self::Binary => Space::of_signs(dimensions),
        }
    }

    /// What the kept numbers are multiplied by to give the unit vector.
    pub(super) fn scale(self, range: f32) -> f64 {
        if self == Self::Q8 { (range / STEPS).into() } else { 1.0 }
    }

    pub(super) fn quantize(self, vector: &[f32]) -> Quantized<Vec<u8>> {
        let norm = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
        let norm = if norm == 0.0 { 1.0 } else { norm };
        let (unit, mut range) = (vector.iter().map(|x| x / norm), 0.0);
        let bytes = match self {
            Self::None => unit.map(f32::to_le_bytes).collect::<Vec<_>>().into_flattened(),
            Self::Q8 => {
                // Magnitudes sort as their bits do, and those are compared with SIMD.
                let largest = vector.iter().fold(0, |most, x| x.abs().to_bits().max(most));
                range = f32::from_bits(largest) / norm;
                let scale = STEPS / range;
                unit.map(|x| nearest(x * scale) as u8).collect()
            }
            Self::Binary => {
                let signs = |all: &[f32]| all.iter().rfold(0, |n, &x| n << 1 | u64::from(x > 0.0));
                vector.chunks(64).flat_map(|word| signs(word).to_le_bytes()).collect()
            }
        };
        Quantized { bytes, norm, range }
    }

    pub(super) fn restore(self, kept: &Quantized<impl AsRef<[u8]>>, dimensions: usize) -> Vec<f32> {
        let (bytes, &Quantized { norm, range, .. }) = (kept.bytes.as_ref(), kept);
        match self {
            Self::None => {
                bytes.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x) * norm).collect()
            }
            Self::Q8 => bytes.iter().map(|&x| f32::from(x as i8) * range / STEPS * norm).collect(),
            Self::Binary => {
                let sign = |at: usize| if bytes[at / 8] >> (at % 8) & 1 == 1 { 1.0 } else { -1.0 };
                (0..dimensions).map(sign).collect()
            }
        }
    }
}

/// As `round`, which is a call into the C library on a plain x86-64.
fn nearest(number: f32) -> i8 {
    (number + 0.5_f32.next_down().copysign(number)) as i8
}
