//! An [`Engine`](redkite_engine::Engine) with its snapshots, log and replicas, and no socket.
//!
//! ```text
//!                      .-> saver thread: snapshots, the log's base, loading
//! the caller's thread -+-> sync thread:  fsync of the log, and its manifest
//!  (owns all the data) |-> free thread:  large values and old files
//!                      '-> as needed:    a full sync, the link to a primary
//! ```
//!
//! A server drives a [`Node`] from its event loop. Any other program can simply call it:
//!
//! ```
//! use redkite_engine::{Peer, config::Config};
//! use redkite_node::{Node, Options};
//!
//! let folder = tempfile::tempdir()?;
//! let mut config = Config::default();
//! (config.dir, config.appendonly) = (folder.path().to_owned(), true);
//!
//! for expected in [b":1\r\n", b":2\r\n"] {
//!     let mut node = Node::start(config.clone(), Options::default())?;
//!     node.finish_loading()?;
//!     let client = node.engine.core.connect(Peer::default());
//!     assert_eq!(node.call(client, ["INCR", "starts"])?, expected);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod cluster;
mod commands;
mod dial;
mod error;
mod gate;
mod hooks;
mod host;
mod load;
mod migrate;
mod node;
pub mod offline;
mod options;
mod panics;
mod prefixes;
mod redact;
mod replication;
mod searchers;
mod storage;
mod text_file;
mod worker;

use std::{sync, thread};

pub use dial::{Destination, Wire};
pub use error::NodeError;
pub use host::{NodeHost, SHUT_DOWN};
pub use node::Node;
pub use options::Options;
pub use panics::end_process_on_panic;
pub use prefixes::{PrefixOptions, Prefixes};
