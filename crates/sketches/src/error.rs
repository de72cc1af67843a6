//! Why a sketch refuses a request.

/// Why a cuckoo filter, count-min sketch, top-k list or t-digest refused. It is unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SketchError {
    /// A setting or a value is outside its range.
    #[error("a number is outside its range")]
    OutOfRange,
    /// The sketch would pass its limit of size.
    #[error("the sketch would be too large")]
    TooLarge,
    /// The filter does not grow, and has no room for the item.
    #[error("the filter is full")]
    Full,
    /// Sketches that are to be merged differ in shape.
    #[error("the sketches differ in width or depth")]
    Mismatch,
    /// A count would leave its range.
    #[error("a count would overflow")]
    Overflow,
    /// The bytes are not a header, or not a part of this filter.
    #[error("the bytes do not fit")]
    Malformed,
}
