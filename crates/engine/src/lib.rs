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
mod databases;
mod debug;
mod describe;
mod dispatch;
mod engine;
mod field_events;
mod host;
mod leases;
mod memory;
mod modules;
mod observe;
mod own_deadlines;
mod prefetch;
mod pubsub;
mod registry;
mod scripting;
mod search;
mod state;
mod table;
mod tracking;
mod transaction;
mod upkeep;
mod watch;

use redkite_commands::{Args, Family, Outcome};
use redkite_protocol::Reply;

pub use acl::config_problems;
pub use client::{Client, ClientId, ClientState, Peer, Role};
pub use clock::{ManualClock, SystemClock};
pub use compression::CompressionJob;
pub use describe::reference::{command_names, command_reference};
use dispatch::{Context, Origin};
pub use engine::{Busy, Engine, StartError};
pub use host::{Host, HostRun, Process, Status, Usage};
pub use observe::info::Info;
pub use observe::timings::Timing;
pub use redkite_config as config;
pub use search::{Errand, LongAnswer, LongQuery};
pub use state::Core;

/// The version of Redis that clients are told, since some of them choose features by it.
pub const REDIS_VERSION: &str = "8.8.0";

/// The handler of a command that needs more than the data.
type Run = fn(&mut Context<'_>, Args<'_>, &mut Reply) -> Outcome;
type Command = redkite_commands::Command<Run>;

const FAMILIES: &[Family<Run>] = &[
    Family { group: "connection", commands: client::connection::COMMANDS },
    Family { group: "connection", commands: client::admin::COMMANDS },
    Family { group: "connection", commands: client::pause::COMMANDS },
    Family { group: "connection", commands: tracking::COMMANDS },
    Family { group: "string", commands: leases::COMMANDS },
    Family { group: "transactions", commands: transaction::COMMANDS },
    Family { group: "transactions", commands: watch::COMMANDS },
    Family { group: "pubsub", commands: pubsub::COMMANDS },
    Family { group: "scripting", commands: scripting::COMMANDS },
    Family { group: "search", commands: search::DEFINITIONS },
    Family { group: "search", commands: search::QUERIES },
    Family { group: "search", commands: search::WORDS },
    Family { group: "search", commands: search::SETTINGS },
    Family { group: "search", commands: search::SHARDS },
    Family { group: "server", commands: acl::COMMANDS },
    Family { group: "server", commands: configure::COMMANDS },
    Family { group: "server", commands: databases::COMMANDS },
    Family { group: "server", commands: debug::COMMANDS },
    Family { group: "server", commands: describe::COMMANDS },
    Family { group: "server", commands: modules::COMMANDS },
    Family { group: "server", commands: memory::COMMANDS },
    Family { group: "server", commands: observe::COMMANDS },
];
