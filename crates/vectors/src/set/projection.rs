//! Shortening vectors on their way into a set.

use redkite_pages::{Arc, allocated};

/// A matrix that takes vectors to fewer dimensions.
#[derive(Clone, Debug)]
pub struct Projection {
    inputs: usize,
    /// A row for each output.
    weights: Arc<[f32]>,
}

impl Projection {
    /// The most weights that a new projection may have.
    pub const MAX_WEIGHTS: usize = 1 << 26;

    /// The first rows of a Hadamard matrix, which is Redis's choice. So a replica of either server
    /// computes the vectors that its primary does. `None` if it would be too large, or empty.
    pub fn hadamard(inputs: usize, outputs: usize) -> Option<Self> {
        let len =
            inputs.checked_mul(outputs).filter(|len| (1..=Self::MAX_WEIGHTS).contains(len))?;
        let size = (inputs as f32).sqrt().recip();
        let is_odd = |at: usize| ((at / inputs) & (at % inputs)).count_ones() % 2 == 1;
        let weights = (0..len).map(|at| if is_odd(at) { -size } else { size }).collect();
        Some(Self { inputs, weights })
    }

    /// A matrix of these weights, row by row. `None` unless they make one or more whole rows.
    pub fn new(inputs: usize, weights: &[f32]) -> Option<Self> {
        let is_whole = !weights.is_empty() && weights.len().is_multiple_of(inputs);
        is_whole.then(|| Self { inputs, weights: weights.into() })
    }

    /// The dimensions that it takes.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The dimensions that it gives.
    pub fn outputs(&self) -> usize {
        self.weights.len() / self.inputs
    }

    /// The weights, row by row.
    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    /// Projects `vector`, which has [`inputs`](Self::inputs) numbers.
    pub fn apply(&self, vector: &[f32]) -> Vec<f32> {
        let dot = |row: &[f32]| {
            // Separate sums let the compiler use SIMD.
            let mut sums = [0.0; 8];
            for (weights, numbers) in row.chunks(8).zip(vector.chunks(8)) {
                (sums.iter_mut().zip(weights).zip(numbers)).for_each(|((sum, w), x)| *sum += w * x);
            }
            sums.iter().sum::<f32>()
        };
        self.weights.chunks_exact(self.inputs).map(dot).collect()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        allocated(size_of::<usize>() + size_of_val(self.weights()))
    }
}
