//! The AVX2 back end: everything in two registers.

#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::loops::{self, Sum};
use super::simd::Simd;

/// Exists only if the processor has the instructions.
#[derive(Clone, Copy, Debug)]
pub(super) struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
            && is_x86_feature_detected!("popcnt"))
        .then_some(Self(()))
    }

    #[inline]
    pub fn run(self, sum: Sum, left: &[u8], right: &[u8]) -> f64 {
        #[target_feature(enable = "avx2,fma,f16c,popcnt")]
        fn run(simd: Avx2, sum: Sum, left: &[u8], right: &[u8]) -> f64 {
            loops::run(simd, sum, left, right)
        }
        // SAFETY: `self` proves the features.
        unsafe { run(self, sum, left, right) }
    }
}

impl Simd for Avx2 {
    type Floats = [__m256; 2];
    type Shorts = [__m256i; 2];
    type Sums = [__m256i; 2];

    #[inline(always)]
    fn load_f32(self, bytes: &[u8; 64]) -> Self::Floats {
        // SAFETY: the sizes are equal, and any bits are a valid vector.
        unsafe { transmute(*bytes) }
    }

    #[inline(always)]
    fn load_f16(self, bytes: &[u8; 32]) -> Self::Floats {
        // SAFETY: `self` proves the features; the sizes are equal, and any bits are a valid vector.
        unsafe {
            let halves = transmute::<[u8; 32], [__m128i; 2]>(*bytes);
            [_mm256_cvtph_ps(halves[0]), _mm256_cvtph_ps(halves[1])]
        }
    }

    #[inline(always)]
    fn load_bf16(self, bytes: &[u8; 32]) -> Self::Floats {
        // SAFETY: `self` proves the features; the sizes are equal, and any bits are a valid vector.
        unsafe {
            let halves = transmute::<[u8; 32], [__m128i; 2]>(*bytes);
            [
                _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(halves[0]))),
                _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(halves[1]))),
            ]
        }
    }

    #[inline(always)]
    fn load_halves(self, high: &[u8; 32], low: &[u8; 32]) -> Self::Floats {
        // SAFETY: `self` proves the features; the sizes are equal, and any bits are a valid vector.
        unsafe {
            let (high, low) = (self.load_bf16(high), transmute::<[u8; 32], [__m128i; 2]>(*low));
            [
                _mm256_or_ps(high[0], _mm256_castsi256_ps(_mm256_cvtepu16_epi32(low[0]))),
                _mm256_or_ps(high[1], _mm256_castsi256_ps(_mm256_cvtepu16_epi32(low[1]))),
            ]
        }
    }

    #[inline(always)]
    fn subtract(self, left: Self::Floats, right: Self::Floats) -> Self::Floats {
        // SAFETY: `self` proves the features.
        unsafe { [_mm256_sub_ps(left[0], right[0]), _mm256_sub_ps(left[1], right[1])] }
    }

    #[inline(always)]
    fn add(self, left: Self::Floats, right: Self::Floats) -> Self::Floats {
        // SAFETY: `self` proves the features.
        unsafe { [_mm256_add_ps(left[0], right[0]), _mm256_add_ps(left[1], right[1])] }
    }

    #[inline(always)]
    fn add_product(
        self,
        sum: Self::Floats,
        left: Self::Floats,
        right: Self::Floats,
    ) -> Self::Floats {
        // SAFETY: `self` proves the features.
        unsafe {
            [_mm256_fmadd_ps(left[0], right[0], sum[0]), _mm256_fmadd_ps(left[1], right[1], sum[1])]
        }
    }

    #[inline(always)]
    fn total(self, floats: Self::Floats) -> f32 {
        // SAFETY: `self` proves the features; the sizes are equal, and any bits are a valid vector.
        unsafe {
            let [a, b, c, d, e, f, g, h] =
                transmute::<__m256, [f32; 8]>(_mm256_add_ps(floats[0], floats[1]));
            ((a + e) + (c + g)) + ((b + f) + (d + h))
        }
    }

    #[inline(always)]
    fn load_i8(self, bytes: &[u8; 32]) -> Self::Shorts {
        // SAFETY: `self` proves the features; the sizes are equal, and any bits are a valid vector.
        unsafe {
            let halves = transmute::<[u8; 32], [__m128i; 2]>(*bytes);
            [_mm256_cvtepi8_epi16(halves[0]), _mm256_cvtepi8_epi16(halves[1])]
        }
    }

    #[inline(always)]
    fn load_u8(self, bytes: &[u8; 32]) -> Self::Shorts {
        // SAFETY: `self` proves the features; the sizes are equal, and any bits are a valid vector.
        unsafe {
            let halves = transmute::<[u8; 32], [__m128i; 2]>(*bytes);
            [_mm256_cvtepu8_epi16(halves[0]), _mm256_cvtepu8_epi16(halves[1])]
        }
    }

    #[inline(always)]
    fn subtract_shorts(self, left: Self::Shorts, right: Self::Shorts) -> Self::Shorts {
        // SAFETY: `self` proves the features.
        unsafe { [_mm256_sub_epi16(left[0], right[0]), _mm256_sub_epi16(left[1], right[1])] }
    }

    #[inline(always)]
    fn no_sums(self) -> Self::Sums {
        // SAFETY: `self` proves the features.
        unsafe { [_mm256_setzero_si256(); 2] }
    }

    #[inline(always)]
    fn add_products(self, sums: Self::Sums, left: Self::Shorts, right: Self::Shorts) -> Self::Sums {
        // SAFETY: `self` proves the features.
        unsafe {
            [
                _mm256_add_epi32(sums[0], _mm256_madd_epi16(left[0], right[0])),
                _mm256_add_epi32(sums[1], _mm256_madd_epi16(left[1], right[1])),
            ]
        }
    }

    #[inline(always)]
    fn sums(self, sums: Self::Sums) -> [i32; 16] {
        // SAFETY: the sizes are equal, and any bits are a valid vector.
        unsafe { transmute(sums) }
    }
}
