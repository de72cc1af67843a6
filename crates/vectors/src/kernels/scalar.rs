//! The back end for any processor, and the model that the others are tested against.

use std::array::from_fn;

use half::{bf16, f16};

use super::simd::Simd;

#[derive(Clone, Copy, Debug)]
pub(super) struct Scalar;

impl Simd for Scalar {
    type Floats = [f32; 16];
    type Shorts = [i16; 32];
    type Sums = [i32; 16];

    fn load_f32(self, bytes: &[u8; 64]) -> [f32; 16] {
        from_fn(|at| f32::from_le_bytes(bytes.as_chunks().0[at]))
    }

    fn load_f16(self, bytes: &[u8; 32]) -> [f32; 16] {
        from_fn(|at| f16::from_le_bytes(bytes.as_chunks().0[at]).into())
    }

    fn load_bf16(self, bytes: &[u8; 32]) -> [f32; 16] {
        from_fn(|at| bf16::from_le_bytes(bytes.as_chunks().0[at]).into())
    }

    fn load_halves(self, high: &[u8; 32], low: &[u8; 32]) -> [f32; 16] {
        from_fn(|at| {
            f32::from_le_bytes([low[2 * at], low[2 * at + 1], high[2 * at], high[2 * at + 1]])
        })
    }

    fn subtract(self, left: [f32; 16], right: [f32; 16]) -> [f32; 16] {
        from_fn(|at| left[at] - right[at])
    }

    fn add(self, left: [f32; 16], right: [f32; 16]) -> [f32; 16] {
        from_fn(|at| left[at] + right[at])
    }

    fn add_product(self, sum: [f32; 16], left: [f32; 16], right: [f32; 16]) -> [f32; 16] {
        from_fn(|at| sum[at] + left[at] * right[at])
    }

    fn total(self, floats: [f32; 16]) -> f32 {
        floats.iter().sum()
    }

    fn load_i8(self, bytes: &[u8; 32]) -> [i16; 32] {
        bytes.map(|byte| (byte as i8).into())
    }

    fn load_u8(self, bytes: &[u8; 32]) -> [i16; 32] {
        bytes.map(i16::from)
    }

    fn subtract_shorts(self, left: [i16; 32], right: [i16; 32]) -> [i16; 32] {
        from_fn(|at| left[at] - right[at])
    }

    fn no_sums(self) -> [i32; 16] {
        [0; 16]
    }

    fn add_products(self, sums: [i32; 16], left: [i16; 32], right: [i16; 32]) -> [i32; 16] {
        let product = |at: usize| i32::from(left[at]) * i32::from(right[at]);
        from_fn(|at| sums[at] + product(2 * at) + product(2 * at + 1))
    }

    fn sums(self, sums: [i32; 16]) -> [i32; 16] {
        sums
    }
}
