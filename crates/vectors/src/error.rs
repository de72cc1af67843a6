//! What can go wrong.

/// Why a vector, a graph or a filter was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A vector is not of the size that its space has.
    #[error("the vector has size {found}, where {expected} is expected")]
    WrongSize {
        /// Its size: in bytes for a blob, and otherwise in numbers.
        found: usize,
        /// The right size.
        expected: usize,
    },
    /// The index has no id left for another vector.
    #[error("the index is full")]
    Full,
    /// What was saved contradicts itself, or the vectors that go with it.
    #[error("the saved index is malformed")]
    Malformed,
    /// A filter cannot be parsed.
    #[error("syntax error in the filter at position {position}")]
    Filter {
        /// The byte from which it makes no sense. It is 0 if the parts do not fit together.
        position: usize,
    },
}
