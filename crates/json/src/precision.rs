//! The floating-point types that an array of numbers can be rounded to.

use std::fmt;

use half::{bf16, f16};

/// A floating-point type. Arrays of the narrower ones take less memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// IEEE half precision.
    F16,
    /// bfloat16: the range of `F32`, with 8 significant bits.
    BF16,
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
}

impl Precision {
    pub(crate) const fn size(self) -> usize {
        match self {
            Self::F16 | Self::BF16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The bits of the nearest number of this type.
    #[inline]
    pub(crate) fn encode(self, number: f64) -> u64 {
        match self {
            Self::F16 => f16::from_f64(number).to_bits().into(),
            Self::BF16 => bf16::from_f64(number).to_bits().into(),
            Self::F32 => (number as f32).to_bits().into(),
            Self::F64 => number.to_bits(),
        }
    }

    #[inline]
    pub(crate) fn decode(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).into(),
            Self::BF16 => bf16::from_bits(bits as u16).into(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
        }
    }

    #[inline]
    pub(crate) fn round(self, number: f64) -> f64 {
        self.decode(self.encode(number))
    }

    /// Prints `number` with the fewest decimals that tell it from its neighbours in this type.
    pub(crate) fn print(self, number: f64, out: &mut Vec<u8>) {
        let mut digits = ryu::Buffer::new();
        let text = match self {
            Self::F64 => digits.format_finite(number),
            Self::F32 => digits.format_finite(number as f32),
            Self::F16 | Self::BF16 => {
                let scales = (0..50).map(|places| 10_f64.powi(places));
                let mut nearby = scales.map(|scale| (number * scale).round() / scale);
                digits.format_finite(nearby.find(|&n| self.round(n) == number).unwrap_or(number))
            }
        };
        out.extend_from_slice(text.as_bytes());
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}
