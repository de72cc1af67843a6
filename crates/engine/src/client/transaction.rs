//! The commands that a client has queued since MULTI.

use redkite_commands::{Flag, Flags, Spec};
use redkite_protocol::{OwnedRequest, Request};

use crate::table::Entry;

/// The commands that a client has queued.
#[derive(Default)]
pub(crate) struct Transaction {
    pub queue: Vec<(Entry, OwnedRequest)>,
    /// A command was refused, so EXEC will be.
    pub is_aborted: bool,
    /// The flags that any queued command has.
    any_flags: Flags,
    /// How many have the loading flag.
    allowed_loading: usize,
    /// How many have the stale flag.
    allowed_stale: usize,
    pub bytes: usize,
}

impl Transaction {
    pub fn len(&self) -> usize {
        self.queue.len()
    }

    pub fn push(&mut self, entry: Entry, flags: Flags, request: Request<'_>) {
        if self.is_aborted {
            return;
        }
        let request = OwnedRequest::from(request);
        self.bytes += size_of::<(Entry, OwnedRequest)>() + request.heap_bytes();
        self.any_flags = self.any_flags.union(flags);
        self.allowed_loading += usize::from(flags.contains(Flag::Loading));
        self.allowed_stale += usize::from(flags.contains(Flag::Stale));
        self.queue.push((entry, request));
    }

    /// The flags by which EXEC is admitted: it is as demanding as any of its commands.
    pub fn flags(&self) -> Flags {
        let mut flags = self.any_flags.without(Flag::AllowBusy).without(Flag::NoAuth);
        for (flag, tally) in
            [(Flag::Loading, self.allowed_loading), (Flag::Stale, self.allowed_stale)]
        {
            flags = if tally == self.len() { flags.with(&[flag]) } else { flags.without(flag) };
        }
        flags
    }

    pub fn requests(&self) -> impl Iterator<Item = (&Spec, Request<'_>)> {
        self.queue.iter().map(|(entry, request)| (entry.spec, request.as_request()))
    }
}
