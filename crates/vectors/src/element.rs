//! The types of a vector's numbers.

use half::{bf16, f16};

/// The type of a vector's numbers. In a blob they are little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Element {
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
    /// IEEE half precision.
    F16,
    /// bfloat16.
    BF16,
    /// A signed byte.
    I8,
    /// An unsigned byte.
    U8,
}

impl Element {
    /// The bytes of one number.
    pub const fn size(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
            Self::F16 | Self::BF16 => 2,
            Self::I8 | Self::U8 => 1,
        }
    }

    /// A blob of `numbers`. Floats are rounded, and integers are cut and saturate.
    pub fn encode(self, numbers: impl IntoIterator<Item = f64>) -> Vec<u8> {
        let numbers = numbers.into_iter();
        match self {
            Self::F32 => numbers.flat_map(|number| (number as f32).to_le_bytes()).collect(),
            Self::F64 => numbers.flat_map(f64::to_le_bytes).collect(),
            Self::F16 => numbers.flat_map(|number| f16::from_f64(number).to_le_bytes()).collect(),
            Self::BF16 => numbers.flat_map(|number| bf16::from_f64(number).to_le_bytes()).collect(),
            Self::I8 => numbers.map(|number| number as i8 as u8).collect(),
            Self::U8 => numbers.map(|number| number as u8).collect(),
        }
    }

    /// The numbers in `blob`.
    pub fn decode(self, blob: &[u8]) -> impl ExactSizeIterator<Item = f64> + Clone {
        blob.chunks_exact(self.size()).map(move |bytes| {
            let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            match self {
                Self::F32 => f32::from_bits(bits as u32).into(),
                Self::F64 => f64::from_bits(bits),
                Self::F16 => f16::from_bits(bits as u16).into(),
                Self::BF16 => bf16::from_bits(bits as u16).into(),
                Self::I8 => (bits as i8).into(),
                Self::U8 => bits as f64,
            }
        })
    }
}
