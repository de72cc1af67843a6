//! What can go wrong.

/// The most containers that may nest in a document, as in Redis.
pub const MAX_DEPTH: usize = 127;

/// Why a document, a path or an edit was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not JSON. The message gives the line and column.
    #[error("{0}")]
    Syntax(String),
    /// The text is not a path.
    #[error(
        "Error occurred at position {position}, Error at position {position}: expected one of the following: {expected}"
    )]
    Path {
        /// The byte where it goes wrong.
        position: usize,
        /// What could have come there.
        expected: &'static str,
    },
    /// The bytes are not a document in CBOR.
    #[error("malformed CBOR")]
    Cbor,
    /// Containers would nest deeper than [`MAX_DEPTH`].
    #[error("recursion limit exceeded")]
    TooDeep,
    /// A path needs far more work than the size of the document warrants.
    #[error("the path is too costly to evaluate")]
    TooCostly,
    /// The printed text would pass its limit.
    #[error("the text would be too long")]
    TooLong,
    /// An edit's location does not hold a value of the kind that it needs.
    #[error("no such place in the document")]
    NoSuchPlace,
}
