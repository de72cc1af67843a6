//! Redis's wire protocol, RESP2 and RESP3, with no I/O.
//!
//! A [`Parser`] turns the bytes of a pipeline into a [`Batch`] of [`Request`]s, whose arguments are
//! ranges of those bytes. A [`Reply`] is a connection's output queue. For the client's side of a
//! conversation there are [`write_command`], [`Token`] and [`Frame`].
//!
//! ```
//! use redkite_protocol::{Batch, Parser, ParserLimits, Reply, Version};
//!
//! let input = b"*2\r\n$4\r\nECHO\r\n$2\r\nhi\r\nECHO \"in line\"\r\n*2\r\n$4\r\nEC";
//! let (mut parser, mut batch) = (Parser::default(), Batch::default());
//! parser.parse(input, ParserLimits::default(), &mut batch)?;
//!
//! let mut out = Reply::new(Version::Resp2);
//! for request in batch.requests(input) {
//!     out.optional_bulk(request.get(1));
//! }
//! assert_eq!(out.take_bytes(), b"$2\r\nhi\r\n$7\r\nin line\r\n");
//! assert_eq!(&input[batch.consumed()..], b"*2\r\n$4\r\nEC"); // Keep this for the next read.
//! # Ok::<(), redkite_protocol::ProtocolError>(())
//! ```

#![forbid(unsafe_code)]

mod batch;
pub mod glob;
mod number;
mod parser;
mod reader;
mod reply;
mod request;
mod shared;
mod words;

pub use batch::Batch;
pub use number::{FloatText, format_f64, parse_f64, parse_i64};
pub use parser::{Parser, ParserLimits, ProtocolError};
pub use reader::{Frame, ReadError, Token};
pub use reply::{Deferred, Mark, Pairs, Reply, Version};
pub use request::{
    Arguments, OwnedRequest, Request, write_array_header, write_bulk, write_command,
};
pub use shared::SharedBytes;
pub use words::{UnbalancedQuotes, quote, split_words};
