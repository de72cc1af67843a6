//! Why a command gives no answer.

use std::fmt::Display;

/// The result of anything in this crate.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why a command gives no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is wrong, or past a limit. The text is the reply.
    #[error("{0}")]
    Refused(String),
    /// It ran past its timeout.
    #[error("Timeout limit was reached")]
    TimedOut,
    /// It needs more than the [`patience`](crate::Surroundings::patience) of this thread.
    #[error("The query is too long for this thread")]
    TooLong,
}

/// An [`Error::Refused`], from the arguments of `format!`.
macro_rules! refusal {
    ($($text:tt)*) => { $crate::Error::Refused(format!($($text)*)) };
}

/// Returns a [`refusal!`].
macro_rules! refuse {
    ($($text:tt)*) => { return Err($crate::error::refusal!($($text)*)) };
}

pub(crate) use {refusal, refuse};

/// A user's bytes, cut short enough to quote in an error.
pub(crate) fn shown(bytes: &[u8]) -> impl Display {
    String::from_utf8_lossy(&bytes[..bytes.len().min(200)])
}
