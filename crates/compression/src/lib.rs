//! Values compressed in memory, with zstd dictionaries trained on their like.
//!
//! A value of a kilobyte has little to repeat within itself, but much in common with its
//! neighbours. A [`Compressor`] sorts the values that it is offered into classes, learns a
//! dictionary for each, and gives [`Compressed`] values that any thread can read as plain bytes.
//!
//! ```
//! use redkite_compression::{Compressor, Tally};
//!
//! let record = |n: u32| format!(r#"{{"id":{n},"plan":"annual","roles":["reader"]}}"#).repeat(8);
//! let mut compressor = Compressor::new(Tally::default());
//! // The first values only teach it.
//! (0..900).for_each(|n| drop(compressor.compress(b"user:1", 0, record(n).as_bytes())));
//! compressor.end_round();
//!
//! let value = compressor.compress(b"user:900", 0, record(900).as_bytes()).unwrap();
//! assert!(value.heap_bytes() < value.plain_len() / 2);
//! assert_eq!(value.bytes(), record(900).as_bytes());
//! ```

#![forbid(unsafe_code)]

mod class;
mod compressed;
mod compressor;
mod dictionary;
mod tally;
#[cfg(test)]
mod tests;

pub use compressed::Compressed;
pub use compressor::{Compressor, LENGTHS, looks_random};
pub use tally::{Tally, Totals};
