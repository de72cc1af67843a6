//! Why a node cannot start, load or stop.

use std::path::PathBuf;

use redkite_engine::StartError;
use redkite_persistence::FileError;

/// A failure of the node as a whole, as opposed to that of one command.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NodeError {
    /// The configuration does not make an engine.
    #[error(transparent)]
    Engine(#[from] StartError),
    /// A background thread could not be made.
    #[error("cannot start a thread: {0}")]
    Thread(#[source] std::io::Error),
    /// A data file is damaged, in use, or out of reach.
    #[error(transparent)]
    File(#[from] FileError),
    /// A command in the log failed, so the data would not be what it was.
    #[error("{}: cannot replay the command at offset {offset}: {reply}", path.display())]
    Replay {
        /// The log's file.
        path: PathBuf,
        /// Where the command, or its transaction, starts.
        offset: u64,
        /// The command's error.
        reply: String,
    },
    /// The log's end is unfinished, and `aof-load-truncated` is off.
    #[error("{}: torn at offset {offset}, and aof-load-truncated is no", path.display())]
    TornLog {
        /// The log's file.
        path: PathBuf,
        /// Where its last whole transaction ends.
        offset: u64,
    },
    /// A saved function library does not compile.
    #[error("{}: cannot load a function library: {reason}", path.display())]
    Library {
        /// The file that holds it.
        path: PathBuf,
        /// The compiler's error.
        reason: String,
    },
    /// The saved search indexes cannot be read.
    #[error("{}: cannot load the search indexes: {reason}", path.display())]
    Indexes {
        /// The file that holds them.
        path: PathBuf,
        /// What is wrong.
        reason: String,
    },
    /// Cluster mode is set up wrongly, or the node's identity is out of reach.
    #[error("cannot start cluster mode: {0}")]
    Cluster(String),
    /// The log cannot be made whole and durable.
    #[error("cannot write the append-only log: {0}")]
    Log(String),
}
