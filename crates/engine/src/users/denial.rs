//! Why a user is refused.

use redkite_protocol::Request;

use crate::table::Entry;

/// In the order of the checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reason {
    Auth,
    Command,
    Key,
    Channel,
    Certificate,
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Auth => "auth",
            Self::Command => "command",
            Self::Key => "key",
            Self::Channel => "channel",
            Self::Certificate => "tls-cert",
        }
    }
}

/// Why a request is refused, and the argument that is to blame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Denial {
    pub reason: Reason,
    pub position: usize,
}

impl Denial {
    pub const COMMAND: Self = Self { reason: Reason::Command, position: 0 };

    pub fn object<'a>(self, entry: Entry, request: Request<'a>) -> &'a [u8] {
        match self.reason {
            Reason::Key | Reason::Channel => request.get(self.position).unwrap_or_default(),
            _ => entry.spec.name.as_bytes(),
        }
    }
}
