//! The append-only log: a snapshot as its base, and the commands since.
//!
//! [`LogFolder`] says where the files are, [`Replay`] reads them, and [`Log`] appends to them and
//! replaces them. Nothing here starts a thread. Slow work is handed to the caller as a value, to
//! run where it likes: a [`SyncJob`], a [`BaseJob`] or [`Leftovers`].

mod annotations;
mod commands;
mod folder;
mod increment;
mod jobs;
mod manifest;
mod replay;
mod writer;

pub use annotations::Annotations;
pub use commands::{CommandReader, Transaction};
pub use folder::LogFolder;
pub use jobs::{BaseJob, BaseWritten, Leftovers, SyncJob, Synced};
pub use replay::{Replay, TornTail};
pub use writer::{Log, RewriteEnded};
