//! What a blocked command waits for.

use redkite_keyspace::Kind;
use redkite_protocol::{OwnedRequest, Reply};

/// A command's request to be run again once one of its keys has changed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Wait {
    /// The keys.
    pub keys: Vec<Vec<u8>>,
    /// A key wakes the command only while it holds this type.
    pub kind: Kind,
    /// When to give up, in Unix milliseconds.
    pub deadline: Option<i64>,
    /// What to run in place of the original request.
    pub retry_as: Option<OwnedRequest>,
    /// When to run again although no key has changed.
    pub retry_at: Option<i64>,
    /// Whether a key that is deleted, or takes another type, also wakes the command.
    pub wakes_on_delete: bool,
    /// Whether, if this one must go on waiting, so must later callers of the same command on its
    /// one key. They are then not run again, and share one `retry_at`.
    pub is_in_line: bool,
    /// Commands that name the same group compete for the same things under each of their keys.
    /// Once one of them has found nothing after a change, the rest are not run.
    pub group: Option<Vec<u8>>,
    /// Writes the answer for having waited in vain. By default that is a null array.
    pub give_up: fn(&mut Reply),
}

impl Wait {
    /// A wait for one of `keys` to hold a `kind`.
    pub fn on(
        keys: impl IntoIterator<Item: AsRef<[u8]>>,
        kind: Kind,
        deadline: Option<i64>,
    ) -> Self {
        let keys = keys.into_iter().map(|key| key.as_ref().to_vec()).collect();
        Self {
            keys,
            kind,
            deadline,
            retry_as: None,
            retry_at: None,
            wakes_on_delete: false,
            is_in_line: false,
            group: None,
            give_up: |out| out.null_array(),
        }
    }

    /// Sets [`retry_as`](Self#structfield.retry_as).
    #[must_use]
    pub fn retry_as(self, request: OwnedRequest) -> Self {
        Self { retry_as: Some(request), ..self }
    }

    /// Sets [`retry_at`](Self#structfield.retry_at).
    #[must_use]
    pub fn retry_at(self, time: i64) -> Self {
        Self { retry_at: Some(time), ..self }
    }

    /// Sets [`wakes_on_delete`](Self::wakes_on_delete).
    #[must_use]
    pub fn wake_on_delete(self) -> Self {
        Self { wakes_on_delete: true, ..self }
    }

    /// Sets [`is_in_line`](Self::is_in_line).
    #[must_use]
    pub fn in_line(self) -> Self {
        Self { is_in_line: true, ..self }
    }

    /// Sets [`give_up`](Self::give_up).
    #[must_use]
    pub fn give_up_with(self, give_up: fn(&mut Reply)) -> Self {
        Self { give_up, ..self }
    }
}
