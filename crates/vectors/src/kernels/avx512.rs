//! The AVX-512 back end: everything in one register.

#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::loops::{self, Sum};
use super::simd::Simd;

/// Exists only if the processor has the instructions.
#[derive(Clone, Copy, Debug)]
pub(super) struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("popcnt"))
        .then_some(Self(()))
    }

    #[inline]
    pub fn run(self, sum: Sum, left: &[u8], right: &[u8]) -> f64 {
        #[target_feature(enable = "avx512f,avx512bw,popcnt")]
        fn run(simd: Avx512, sum: Sum, left: &[u8], right: &[u8]) -> f64 {
            loops::run(simd, sum, left, right)
        }
        // SAFETY: `self` proves the features.
        unsafe { run(self, sum, left, right) }
    }
}

impl Simd for Avx512 {
    type Floats = __m512;
    type Shorts = __m512i;
    type Sums = __m512i;

    #[inline(always)]
    fn load_f32(self, bytes: &[u8; 64]) -> Self::Floats {
        // SAFETY: `self` proves the features; each load is within `bytes`.
        unsafe { _mm512_loadu_ps(bytes.as_ptr().cast()) }
    }

    #[inline(always)]
    fn load_f16(self, bytes: &[u8; 32]) -> Self::Floats {
        // SAFETY: `self` proves the features; each load is within `bytes`.
        unsafe { _mm512_cvtph_ps(_mm256_loadu_si256(bytes.as_ptr().cast())) }
    }

    #[inline(always)]
    fn load_bf16(self, bytes: &[u8; 32]) -> Self::Floats {
        // SAFETY: `self` proves the features; each load is within `bytes`.
        unsafe {
            _mm512_castsi512_ps(_mm512_slli_epi32::<16>(_mm512_cvtepu16_epi32(_mm256_loadu_si256(
                bytes.as_ptr().cast(),
            ))))
        }
    }

    #[inline(always)]
    fn load_halves(self, high: &[u8; 32], low: &[u8; 32]) -> Self::Floats {
        // SAFETY: `self` proves the features; the sizes are equal, and any bits are a valid vector.
        unsafe {
            let low = _mm512_cvtepu16_epi32(transmute::<[u8; 32], __m256i>(*low));
            _mm512_castsi512_ps(_mm512_or_si512(_mm512_castps_si512(self.load_bf16(high)), low))
        }
    }

    #[inline(always)]
    fn subtract(self, left: Self::Floats, right: Self::Floats) -> Self::Floats {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_sub_ps(left, right) }
    }

    #[inline(always)]
    fn add(self, left: Self::Floats, right: Self::Floats) -> Self::Floats {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_add_ps(left, right) }
    }

    #[inline(always)]
    fn add_product(
        self,
        sum: Self::Floats,
        left: Self::Floats,
        right: Self::Floats,
    ) -> Self::Floats {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_fmadd_ps(left, right, sum) }
    }

    #[inline(always)]
    fn total(self, floats: Self::Floats) -> f32 {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_reduce_add_ps(floats) }
    }

    #[inline(always)]
    fn load_i8(self, bytes: &[u8; 32]) -> Self::Shorts {
        // SAFETY: `self` proves the features; each load is within `bytes`.
        unsafe { _mm512_cvtepi8_epi16(_mm256_loadu_si256(bytes.as_ptr().cast())) }
    }

    #[inline(always)]
    fn load_u8(self, bytes: &[u8; 32]) -> Self::Shorts {
        // SAFETY: `self` proves the features; each load is within `bytes`.
        unsafe { _mm512_cvtepu8_epi16(_mm256_loadu_si256(bytes.as_ptr().cast())) }
    }

    #[inline(always)]
    fn subtract_shorts(self, left: Self::Shorts, right: Self::Shorts) -> Self::Shorts {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_sub_epi16(left, right) }
    }

    #[inline(always)]
    fn no_sums(self) -> Self::Sums {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_setzero_si512() }
    }

    #[inline(always)]
    fn add_products(self, sums: Self::Sums, left: Self::Shorts, right: Self::Shorts) -> Self::Sums {
        // SAFETY: `self` proves the features.
        unsafe { _mm512_add_epi32(sums, _mm512_madd_epi16(left, right)) }
    }

    #[inline(always)]
    fn sums(self, sums: Self::Sums) -> [i32; 16] {
        // SAFETY: the sizes are equal, and any bits are a valid vector.
        unsafe { transmute(sums) }
    }
}
