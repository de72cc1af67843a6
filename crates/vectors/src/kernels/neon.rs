//! The NEON back end: everything in four registers. It is built only for targets that have NEON.

#![allow(unsafe_code)]

use std::arch::aarch64::*;
use std::array::from_fn;
use std::mem::transmute;

use super::simd::Simd;

#[derive(Clone, Copy, Debug)]
pub(super) struct Neon;

impl Simd for Neon {
    type Floats = [float32x4_t; 4];
    type Shorts = [int16x8_t; 4];
    type Sums = [int32x4_t; 4];

    #[inline(always)]
    fn load_f32(self, bytes: &[u8; 64]) -> Self::Floats {
        // SAFETY: the sizes are equal, and any bits are a valid vector.
        unsafe { transmute(*bytes) }
    }

    #[inline(always)]
    fn load_f16(self, bytes: &[u8; 32]) -> Self::Floats {
        // SAFETY: the target has NEON; the sizes are equal, and any bits are a valid vector.
        unsafe { transmute::<[u8; 32], [float16x4_t; 4]>(*bytes).map(|part| vcvt_f32_f16(part)) }
    }

    #[inline(always)]
    fn load_bf16(self, bytes: &[u8; 32]) -> Self::Floats {
        // SAFETY: the target has NEON; the sizes are equal, and any bits are a valid vector.
        unsafe {
            transmute::<[u8; 32], [uint16x4_t; 4]>(*bytes)
                .map(|part| vreinterpretq_f32_u32(vshll_n_u16::<16>(part)))
        }
    }

    #[inline(always)]
    fn load_halves(self, high: &[u8; 32], low: &[u8; 32]) -> Self::Floats {
        // SAFETY: the target has NEON; the sizes are equal, and any bits are a valid vector.
        unsafe {
            let [high, low] = transmute::<[[u8; 32]; 2], [[uint16x4_t; 4]; 2]>([*high, *low]);
            from_fn(|at| vreinterpretq_f32_u32(vaddw_u16(vshll_n_u16::<16>(high[at]), low[at])))
        }
    }

    #[inline(always)]
    fn subtract(self, left: Self::Floats, right: Self::Floats) -> Self::Floats {
        // SAFETY: the target has NEON.
        unsafe { from_fn(|at| vsubq_f32(left[at], right[at])) }
    }

    #[inline(always)]
    fn add(self, left: Self::Floats, right: Self::Floats) -> Self::Floats {
        // SAFETY: the target has NEON.
        unsafe { from_fn(|at| vaddq_f32(left[at], right[at])) }
    }

    #[inline(always)]
    fn add_product(
        self,
        sum: Self::Floats,
        left: Self::Floats,
        right: Self::Floats,
    ) -> Self::Floats {
        // SAFETY: the target has NEON.
        unsafe { from_fn(|at| vfmaq_f32(sum[at], left[at], right[at])) }
    }

    #[inline(always)]
    fn total(self, floats: Self::Floats) -> f32 {
        // SAFETY: the target has NEON.
        unsafe {
            vaddvq_f32(vaddq_f32(vaddq_f32(floats[0], floats[1]), vaddq_f32(floats[2], floats[3])))
        }
    }

    #[inline(always)]
    fn load_i8(self, bytes: &[u8; 32]) -> Self::Shorts {
        // SAFETY: the target has NEON; the sizes are equal, and any bits are a valid vector.
        unsafe { transmute::<[u8; 32], [int8x8_t; 4]>(*bytes).map(|part| vmovl_s8(part)) }
    }

    #[inline(always)]
    fn load_u8(self, bytes: &[u8; 32]) -> Self::Shorts {
        // SAFETY: the target has NEON; the sizes are equal, and any bits are a valid vector.
        unsafe {
            transmute::<[u8; 32], [uint8x8_t; 4]>(*bytes)
                .map(|part| vreinterpretq_s16_u16(vmovl_u8(part)))
        }
    }

    #[inline(always)]
    fn subtract_shorts(self, left: Self::Shorts, right: Self::Shorts) -> Self::Shorts {
        // SAFETY: the target has NEON.
        unsafe { from_fn(|at| vsubq_s16(left[at], right[at])) }
    }

    #[inline(always)]
    fn no_sums(self) -> Self::Sums {
        // SAFETY: the target has NEON.
        unsafe { [vdupq_n_s32(0); 4] }
    }

    #[inline(always)]
    fn add_products(self, sums: Self::Sums, left: Self::Shorts, right: Self::Shorts) -> Self::Sums {
        // SAFETY: the target has NEON.
        unsafe {
            from_fn(|at| {
                let low = vmlal_s16(sums[at], vget_low_s16(left[at]), vget_low_s16(right[at]));
                vmlal_high_s16(low, left[at], right[at])
            })
        }
    }

    #[inline(always)]
    fn sums(self, sums: Self::Sums) -> [i32; 16] {
        // SAFETY: the sizes are equal, and any bits are a valid vector.
        unsafe { transmute(sums) }
    }
}
