//! How far a new node has come in copying an old primary.

use std::fmt;

use anyhow::Result;

use super::connection::Connections;
use super::layout::Address;

/// The end of an old primary's stream.
pub struct Mark {
    stream: String,
    offset: u64,
}

pub enum Progress {
    /// With the reason for the last failure, if there was one.
    Connecting(String),
    Copying {
        bytes: u64,
    },
    Behind {
        bytes: u64,
    },
}

impl Mark {
    pub fn of(connections: &mut Connections, primary: &Address) -> Result<Self> {
        let info = connections.info(primary, "replication")?;
        let stream = info.get("master_replid").into();
        Ok(Self { stream, offset: info.number("master_repl_offset") })
    }

    /// A new primary passes the stream on unchanged, so this suits its replicas too.
    pub fn progress(&self, connections: &mut Connections, node: &Address) -> Result<Progress> {
        let info = connections.info(node, "replication")?;
        Ok(if info.get("master_link_status") == "up" && info.get("master_replid") == self.stream {
            Progress::Behind {
                bytes: self.offset.saturating_sub(info.number("master_repl_offset")),
            }
        } else if info.get("master_sync_in_progress") == "1" {
            Progress::Copying { bytes: info.number("master_sync_read_bytes") }
        } else {
            Progress::Connecting(info.get("master_link_last_error").into())
        })
    }
}

impl Progress {
    pub fn is_within(&self, lag: u64) -> bool {
        matches!(self, Self::Behind { bytes } if *bytes <= lag)
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Connecting(reason) if reason.is_empty() => write!(f, "connecting"),
            Self::Connecting(reason) => write!(f, "connecting ({reason})"),
            Self::Copying { bytes } => write!(f, "copying, {bytes} bytes so far"),
            Self::Behind { bytes } => write!(f, "{bytes} bytes behind"),
        }
    }
}
