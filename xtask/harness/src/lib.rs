//! Starts and talks to Redkite, Redis and Valkey, for tests and benchmarks.
//!
//! It shares no code with the server, so a fault in our protocol crate cannot hide itself.
//!
//! ```no_run
//! use redkite_harness::{Peer, Server, Value};
//!
//! let server = Server::start(&Peer::Redis.server()?, &["--maxmemory", "64mb"])?;
//! let mut client = server.connect()?;
//! assert_eq!(client.call(["INCR", "hits"])?, Value::Integer(1));
//! # anyhow::Ok(())
//! ```

#![forbid(unsafe_code)]

mod certificates;
mod client;
pub mod cluster;
mod contents;
mod etcd;
mod modules;
mod processor;
mod programs;
mod released;
mod server;
pub mod transcript;
mod value;

pub use certificates::make_certificates;
pub use client::{Client, Protocol, encode, quote, show_command};
pub use contents::Contents;
pub use etcd::Etcd;
pub use modules::module_settings;
pub use processor::Processor;
pub use programs::{
    Peer, Profile, cache_dir, cargo, older_redis, output, redkite_server, run, workspace_root,
};
pub use released::{RELEASE, released_server};
pub use server::{Server, Signal, free_port, wait_until};
pub use value::Value;

/// Settings that make even a one-element collection take its large encoding.
pub const BIG_ENCODINGS: [(&str, &str); 6] = [
    ("hash-max-listpack-entries", "0"),
    ("list-max-listpack-size", "1"),
    ("set-max-intset-entries", "0"),
    ("set-max-listpack-entries", "0"),
    ("stream-node-max-entries", "2"),
    ("zset-max-listpack-entries", "0"),
];
