//! A Lua sandbox that runs Redis scripts and function libraries.
//!
//! [`Scripts`] is the cache behind EVAL, and [`Functions`] holds the libraries behind FCALL. Each
//! has an interpreter of its own, started on first use. The crate knows no commands and no data:
//! `redis.call` goes to the caller's [`Host`].
//!
//! ```
//! use redkite_protocol::{OwnedRequest, Reply, Request};
//! use redkite_scripting::{Host, Input, Retention, Scripts};
//!
//! struct Shout;
//! impl Host for Shout {
//!     fn call(&mut self, request: Request<'_>, reply: &mut Reply) {
//!         reply.bulk(&request[0].to_ascii_uppercase());
//!     }
//! }
//!
//! let mut scripts = Scripts::new(7);
//! let sha = scripts.load(b"return {redis.call(KEYS[1]), ARGV[1] + 1}", Retention::Kept)?;
//! let words: OwnedRequest = ["hi", "41"].into_iter().collect();
//! let mut out = Reply::default();
//! let script = scripts.find(sha.as_bytes()).expect("just loaded");
//! script.run(Input::new(words.as_request(), 1), &mut Shout, &mut out)?;
//! assert_eq!(out.take_bytes(), b"*2\r\n$2\r\nHI\r\n:42\r\n");
//! # Ok::<(), redkite_scripting::ScriptError>(())
//! ```
//!
//! A script may use up to 1.5 MB of the calling thread's stack.

#[cfg(panic = "abort")]
compile_error!("LuaJIT raises errors by unwinding through Rust frames: use panic = \"unwind\"");

mod error;
mod flags;
mod from_reply;
mod function;
mod functions;
mod handle;
mod host;
mod interpreter;
mod libraries;
mod sandbox;
mod scripts;
mod session;
mod sha;
mod source;
mod to_reply;
mod values;
mod views;
#[allow(unsafe_code)]
mod vm;

pub use error::ScriptError;
pub use flags::{ScriptFlag, ScriptFlags};
pub use function::Function;
pub use functions::{Collision, Functions, Library};
pub use host::{Host, Input, LogLevel};
pub use interpreter::{DEFAULT_MEMORY_LIMIT, Runnable};
pub use scripts::{Retention, Scripts};
pub use sha::Sha;
