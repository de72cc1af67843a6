//! What a client waits for.

use redkite_commands::Wait;
use redkite_protocol::OwnedRequest;

use crate::Client;
use crate::registry::Name;
use crate::table::Entry;

#[expect(clippy::large_enum_variant, reason = "it is boxed whole, and mostly the large one")]
pub(crate) enum Waiting {
    Keys(KeyWait),
    /// The host will answer.
    Parked {
        deadline: Option<i64>,
    },
    Postponed,
}

pub(crate) struct KeyWait {
    pub entry: Entry,
    pub request: OwnedRequest,
    pub wait: Wait,
    pub db: usize,
    pub ticket: u64,
    /// The time that the command has run so far.
    pub nanos: u64,
    pub bytes: usize,
}

impl KeyWait {
    pub fn line(&self) -> Option<LineId> {
        let key = self.wait.keys.first().filter(|_| self.wait.is_in_line)?;
        Some(LineId { db: self.db, command: self.entry.id, key: key[..].into() })
    }
}

impl Waiting {
    pub fn bytes(&self) -> usize {
        if let Self::Keys(waiting) = self { waiting.bytes } else { 0 }
    }

    /// The first millisecond at which time alone changes something. A wait lasts through its
    /// deadline's millisecond, so that it is never short.
    pub fn alarm(&self) -> Option<i64> {
        let (deadline, retry_at) = match self {
            Self::Keys(KeyWait { wait, .. }) => {
                (wait.deadline, wait.retry_at.filter(|_| !wait.is_in_line))
            }
            Self::Parked { deadline } => (*deadline, None),
            Self::Postponed => (None, None),
        };
        deadline.map(|deadline| deadline.saturating_add(1)).into_iter().chain(retry_at).min()
    }
}

impl Client {
    /// Whether it has a command in progress.
    pub(crate) fn is_blocked(&self) -> bool {
        matches!(self.waiting.as_deref(), Some(Waiting::Keys(_) | Waiting::Parked { .. }))
    }

    pub(crate) fn key_wait(&self) -> Option<&KeyWait> {
        if let Waiting::Keys(waiting) = self.waiting.as_deref()? { Some(waiting) } else { None }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LineId {
    pub db: usize,
    pub command: usize,
    pub key: Name,
}
