//! A Redis-compatible command engine with no I/O: bytes in, bytes and effects out.
//!
//! The [`Engine`] holds the data and every client's state. It does dispatch, transactions,
//! blocking, pub/sub, scripts, ACLs, settings and monitoring. It opens no socket or file, starts no
//! thread and reads no clock of its own: for those it calls a [`Host`]. So it embeds in any
//! program, and a test moves a clock instead of sleeping.
//!
//! ```
//! use std::time::Duration;
//!
//! use redkite_engine::{Engine, ManualClock, Peer, config::Config};
//! use redkite_protocol::split_words;
//!
//! let mut engine = Engine::new(Config::default(), ManualClock::new(1_800_000_000_000), 7)?;
//! let client = engine.core.connect(Peer::default());
//!
//! engine.call(client, split_words(b"SET session abc EX 60")?.as_request());
//! engine.host.advance(Duration::from_secs(61));
//! engine.call(client, split_words(b"GET session")?.as_request());
//! assert_eq!(engine.core.output(client).take_bytes(), b"+OK\r\n$-1\r\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A server's loop calls [`Engine::execute`] with what each connection has sent, then
//! [`Engine::tick`], then writes the [`Core::output`] of those connections and of every
//! [`Core::next_ready`].

#![forbid(unsafe_code)]

mod acl;
mod admission;
mod blocking;
mod changes;
mod client;
mod clock;
mod compaction;
mod compression;
mod configure;
mod connections;
mod context;
mod databases;
mod debug;
mod describe;
mod dispatch;
mod engine;
mod error;
mod families;
mod field_events;
mod host;
mod info;
mod leases;
mod memory;
mod modules;
mod observe;
mod own_deadlines;
mod prefetch;
mod pubsub;
mod reference;
mod registry;
mod review;
mod scripting;
mod search;
mod state;
mod table;
mod tracking;
mod transaction;
mod upkeep;
mod users;
mod watch;

pub use client::{Client, ClientId, ClientState, Peer, Role};
pub use clock::{ManualClock, SystemClock};
pub use compression::CompressionJob;
pub use context::Busy;
pub use engine::Engine;
pub use error::StartError;
pub use host::{Host, HostRun};
pub use info::Info;
pub use observe::timings::Timing;
pub use redkite_config as config;
pub use reference::{command_names, command_reference};
pub use review::config_problems;
pub use search::{LongAnswer, LongQuery};
pub use state::Core;
pub use state::process::{Process, Usage};
pub use state::search::Errand;
pub use state::status::Status;

/// The version of Redis that clients are told, since some of them choose features by it.
pub const REDIS_VERSION: &str = "8.8.0";
