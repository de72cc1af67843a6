//! Each sum, written once over [`Simd`]. All of it is inlined into a back end's entry point, and so
//! takes on that function's target features.

use super::simd::Simd;
use crate::element::Element;

/// What is summed over two vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sum {
    Products(Element),
    SquaredDifferences(Element),
    /// The same two for floats that [`split`] has rearranged.
    SplitProducts,
    SplitSquaredDifferences,
    DifferingBits,
}

impl Sum {
    /// What a vector's bytes must be padded to a multiple of, with zeroes.
    pub const fn stride(self) -> usize {
        match self {
            Self::Products(element) | Self::SquaredDifferences(element) => match element {
                Element::F32 | Element::F64 => 64,
                _ => 32,
            },
            Self::SplitProducts | Self::SplitSquaredDifferences => 64,
            Self::DifferingBits => 8,
        }
    }
}

/// Puts the high halves of `floats` in the first half of `out`, and the low ones in the second.
pub(crate) fn split(floats: &[u8], out: &mut [u8]) {
    let (high, low) = out.split_at_mut(out.len() / 2);
    let places = high.as_chunks_mut().0.iter_mut().zip(low.as_chunks_mut().0);
    for ((high, low), &float) in places.zip(floats.as_chunks().0) {
        let bits = u32::from_le_bytes(float);
        (*high, *low) = (((bits >> 16) as u16).to_le_bytes(), (bits as u16).to_le_bytes());
    }
}

/// The reverse of [`split`].
pub(crate) fn join(halves: &[u8]) -> Vec<u8> {
    let (high, low) = halves.split_at(halves.len() / 2);
    let floats = pairs(high, low).map(|(&[c, d], &[a, b])| [a, b, c, d]);
    floats.collect::<Vec<_>>().into_flattened()
}

#[inline(always)]
pub(super) fn run(simd: impl Simd, sum: Sum, left: &[u8], right: &[u8]) -> f64 {
    match sum {
        Sum::Products(element) => of::<false, _>(simd, element, left, right),
        Sum::SquaredDifferences(element) => of::<true, _>(simd, element, left, right),
        Sum::SplitProducts => halves::<false>(simd, left, right),
        Sum::SplitSquaredDifferences => halves::<true>(simd, left, right),
        Sum::DifferingBits => {
            let mut count = 0;
            for (left, right) in pairs(left, right) {
                count += u64::from(
                    (u64::from_le_bytes(*left) ^ u64::from_le_bytes(*right)).count_ones(),
                );
            }
            count as f64
        }
    }
}

#[inline(always)]
fn pairs<'a, const N: usize>(
    left: &'a [u8],
    right: &'a [u8],
) -> impl Iterator<Item = (&'a [u8; N], &'a [u8; N])> {
    left.as_chunks().0.iter().zip(right.as_chunks().0)
}

#[inline(always)]
fn of<const DIFFER: bool, S: Simd>(simd: S, element: Element, left: &[u8], right: &[u8]) -> f64 {
    match element {
        Element::F32 => floats::<DIFFER, S, _>(simd, S::load_f32, left, right),
        Element::F16 => floats::<DIFFER, S, _>(simd, S::load_f16, left, right),
        Element::BF16 => floats::<DIFFER, S, _>(simd, S::load_bf16, left, right),
        Element::I8 => integers::<DIFFER, S, true>(simd, left, right),
        Element::U8 => integers::<DIFFER, S, false>(simd, left, right),
        Element::F64 => doubles::<DIFFER>(left, right),
    }
}

#[inline(always)]
fn floats<const DIFFER: bool, S: Simd, const N: usize>(
    simd: S,
    load: fn(S, &[u8; N]) -> S::Floats,
    left: &[u8],
    right: &[u8],
) -> f64 {
    let mut sums = [load(simd, &[0; N]); 2];
    for (left, right) in pairs(left, right) {
        sums = add::<DIFFER, _>(simd, sums, load(simd, left), load(simd, right));
    }
    simd.total(simd.add(sums[0], sums[1])).into()
}

#[inline(always)]
fn halves<const DIFFER: bool>(simd: impl Simd, left: &[u8], right: &[u8]) -> f64 {
    let (left, right) = (left.split_at(left.len() / 2), right.split_at(right.len() / 2));
    let mut sums = [simd.load_f32(&[0; _]); 2];
    for (left, right) in pairs(left.0, left.1).zip(pairs(right.0, right.1)) {
        let (left, right) = (simd.load_halves(left.0, left.1), simd.load_halves(right.0, right.1));
        sums = add::<DIFFER, _>(simd, sums, left, right);
    }
    simd.total(simd.add(sums[0], sums[1])).into()
}

/// Two sums take turns, so that one addition need not wait for the last.
#[inline(always)]
fn add<const DIFFER: bool, S: Simd>(
    simd: S,
    sums: [S::Floats; 2],
    mut left: S::Floats,
    mut right: S::Floats,
) -> [S::Floats; 2] {
    if DIFFER {
        left = simd.subtract(left, right);
        right = left;
    }
    [sums[1], simd.add_product(sums[0], left, right)]
}

#[inline(always)]
fn integers<const DIFFER: bool, S: Simd, const SIGNED: bool>(
    simd: S,
    left: &[u8],
    right: &[u8],
) -> f64 {
    /// The most bytes whose products are sure to fit the sums.
    const STRETCH: usize = 1 << 18;
    let mut total = 0_i64;
    for (left, right) in left.chunks(STRETCH).zip(right.chunks(STRETCH)) {
        let mut sums = simd.no_sums();
        for (left, right) in pairs(left, right) {
            let (mut left, mut right) = match SIGNED {
                true => (simd.load_i8(left), simd.load_i8(right)),
                false => (simd.load_u8(left), simd.load_u8(right)),
            };
            if DIFFER {
                left = simd.subtract_shorts(left, right);
                right = left;
            }
            sums = simd.add_products(sums, left, right);
        }
        for sum in simd.sums(sums) {
            total += i64::from(sum);
        }
    }
    total as f64
}

/// The compiler vectorises this by itself.
#[inline(always)]
fn doubles<const DIFFER: bool>(left: &[u8], right: &[u8]) -> f64 {
    let mut sums = [0.0; 8];
    for (left, right) in pairs::<64>(left, right) {
        for (sum, (left, right)) in sums.iter_mut().zip(pairs(left, right)) {
            let (left, right) = (f64::from_le_bytes(*left), f64::from_le_bytes(*right));
            *sum += if DIFFER { (left - right) * (left - right) } else { left * right };
        }
    }
    sums.iter().sum()
}
