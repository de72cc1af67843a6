//! The sums behind every distance, and the choice of instructions for them.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod loops;
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod neon;
mod scalar;
mod simd;

pub(crate) use loops::{Sum, join, split};

/// The sums, on one instruction set that this processor is known to have.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernels(BackEnd);

#[derive(Clone, Copy, Debug)]
enum BackEnd {
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    Neon,
    Scalar,
}

impl Kernels {
    pub fn best() -> Self {
        Self::available().next().expect("the scalar back end runs anywhere")
    }

    /// Every back end that this processor can run, fastest first.
    fn available() -> impl Iterator<Item = Self> {
        let back_ends = [
            #[cfg(target_arch = "x86_64")]
            avx512::Avx512::detect().map(BackEnd::Avx512),
            #[cfg(target_arch = "x86_64")]
            avx2::Avx2::detect().map(BackEnd::Avx2),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Some(BackEnd::Neon),
            Some(BackEnd::Scalar),
        ];
        back_ends.into_iter().flatten().map(Self)
    }

    /// The vectors must be of one length, a multiple of the sum's stride.
    #[inline]
    pub fn run(self, sum: Sum, left: &[u8], right: &[u8]) -> f64 {
        debug_assert!(left.len() == right.len() && left.len().is_multiple_of(sum.stride()));
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            BackEnd::Avx512(simd) => simd.run(sum, left, right),
            #[cfg(target_arch = "x86_64")]
            BackEnd::Avx2(simd) => simd.run(sum, left, right),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            BackEnd::Neon => portable(neon::Neon, sum, left, right),
            BackEnd::Scalar => portable(scalar::Scalar, sum, left, right),
        }
    }
}

#[inline(never)]
fn portable(simd: impl simd::Simd, sum: Sum, left: &[u8], right: &[u8]) -> f64 {
    loops::run(simd, sum, left, right)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::*;
    use crate::element::Element::{self, *};

    #[test]
    fn every_back_end_agrees_with_plain_arithmetic() {
        let mut rng = SmallRng::seed_from_u64(1);
        for element in [F32, F64, F16, BF16, I8, U8] {
            for (len, offset) in [(0, 0), (64, 1), (192, 3), (320, 0), (3136, 5)] {
                let [left, right] = [(); 2].map(|()| {
                    let numbers =
                        (0..len / element.size()).map(|_| rng.random_range(-130.0..260.0));
                    [vec![0; offset], element.encode(numbers)].concat()
                });
                check(element, &left[offset..], &right[offset..]);
            }
        }
    }

    #[test]
    fn split_floats_give_the_very_same_sums() {
        let mut rng = SmallRng::seed_from_u64(2);
        let whole = [(); 2].map(|()| F32.encode((0..80).map(|_| rng.random_range(-9.0..9.0))));
        let mut halves = whole.clone();
        (0..2).for_each(|at| split(&whole[at], &mut halves[at]));
        assert_eq!(join(&halves[0]), whole[0]);
        for kernels in Kernels::available() {
            let run = |sum, [left, right]: &[Vec<u8>; 2]| kernels.run(sum, left, right);
            assert_eq!(run(Sum::SplitProducts, &halves), run(Sum::Products(F32), &whole));
            let differences = run(Sum::SquaredDifferences(F32), &whole);
            assert_eq!(run(Sum::SplitSquaredDifferences, &halves), differences);
        }
    }

    #[test]
    fn long_vectors_of_extreme_bytes_do_not_overflow() {
        check(U8, &vec![255; 1 << 20], &vec![0; 1 << 20]);
    }

    fn check(element: Element, left: &[u8], right: &[u8]) {
        let pairs = element.decode(left).zip(element.decode(right));
        let bits = left.iter().zip(right).map(|(a, b)| f64::from((a ^ b).count_ones())).sum();
        let size: f64 = pairs.clone().map(|(a, b)| a * a + b * b).sum();
        let tolerance = if element.size() == 1 { 0.0 } else { size * 1e-6 };
        for (sum, expected, tolerance) in [
            (Sum::Products(element), pairs.clone().map(|(a, b)| a * b).sum::<f64>(), tolerance),
            (
                Sum::SquaredDifferences(element),
                pairs.map(|(a, b)| (a - b).powi(2)).sum(),
                tolerance,
            ),
            (Sum::DifferingBits, bits, 0.0),
        ] {
            for kernels in Kernels::available() {
                let found = kernels.run(sum, left, right);
                assert!((found - expected).abs() <= tolerance, "{kernels:?} {sum:?}: {found}");
            }
        }
    }
}
