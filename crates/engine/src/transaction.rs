//! MULTI, EXEC and DISCARD.

use std::mem;

use redkite_commands::{Acl, Args, CommandError, Flag, Flags, Outcome, Spec};
use redkite_protocol::{OwnedRequest, Reply, Request};

use crate::client::Modes;
use crate::dispatch::Origin;
use crate::table::Entry;
use crate::{ClientId, Command, Context, Core, acl};

pub(crate) const COMMANDS: &[Command] = &[MULTI, EXEC, DISCARD];

/// What each command of a transaction may write even when the others have used up the limit on
/// one reply, so that a short answer is never lost.
const SHORT_REPLY: usize = 1024;

/// The commands that a client has queued.
#[derive(Default)]
pub(crate) struct Transaction {
    queue: Vec<(Entry, OwnedRequest)>,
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

impl Core {
    /// Forgets a client's queued commands and watched keys.
    pub(crate) fn end_transaction(&mut self, id: ClientId) {
        let client = &mut self.clients[id];
        client.modes.remove(Modes::MULTI);
        client.transaction = Transaction::default();
        self.unwatch(id);
    }
}

pub(crate) const fn of_transactions(spec: Spec) -> Spec {
    spec.flags(&[Flag::NoScript, Flag::Loading, Flag::Stale]).acl(&[Acl::Transaction])
}

const MULTI: Command = Command {
    spec: of_transactions(Spec::new("multi", 1, "", "Starts queueing commands for EXEC."))
        .flags(&[Flag::Fast, Flag::AllowBusy]),
    run: |cx, _, out| {
        let modes = &mut cx.core.client_mut().modes;
        if modes.contains(Modes::MULTI) {
            return Err(CommandError::new("ERR MULTI calls can not be nested"));
        }
        modes.insert(Modes::MULTI);
        out.ok();
        Ok(())
    },
};

const DISCARD: Command = Command {
    spec: of_transactions(Spec::new("discard", 1, "", "Drops the queued commands."))
        .flags(&[Flag::Fast, Flag::AllowBusy]),
    run: |cx, _, out| {
        if !cx.core.client_mut().modes.contains(Modes::MULTI) {
            return Err(CommandError::new("ERR DISCARD without MULTI"));
        }
        cx.core.end_transaction(cx.core.caller);
        out.ok();
        Ok(())
    },
};

const EXEC: Command = Command {
    spec: of_transactions(Spec::new(
        "exec",
        1,
        "",
        "Runs the queued commands as one, unless a watched key has changed.",
    ))
    .flags(&[Flag::SkipSlowlog]),
    run: exec,
};

fn exec(cx: &mut Context<'_>, _: Args<'_>, out: &mut Reply) -> Outcome {
    let caller = cx.core.caller;
    if !cx.core.client_mut().modes.contains(Modes::MULTI) {
        return Err(CommandError::new("ERR EXEC without MULTI"));
    }
    let is_spoiled = cx.core.is_watch_spoiled(caller);
    let transaction = mem::take(&mut cx.core.client_mut().transaction);
    cx.core.end_transaction(caller);
    if transaction.is_aborted {
        return Err(CommandError::new(
            "EXECABORT Transaction discarded because of previous errors.",
        ));
    }
    if is_spoiled {
        out.null_array();
        return Ok(());
    }
    let limit = out.len().saturating_add(cx.core.longest_reply());
    out.array(transaction.len());
    cx.atomically(|cx| {
        for (entry, request) in &transaction.queue {
            out.set_limit(limit.max(out.len() + SHORT_REPLY));
            run_queued(cx, *entry, request.as_request(), out);
        }
    });
    out.set_limit(usize::MAX);
    Ok(())
}

fn run_queued(cx: &mut Context<'_>, entry: Entry, request: Request<'_>, out: &mut Reply) {
    if cx.core.client_mut().modes.contains(Modes::RESTRICTED)
        && let Err(error) = acl::check(cx.core, entry, request, Origin::Transaction)
    {
        cx.core.stats.count_error(error.as_ref());
        return out.error(error);
    }
    cx.invoke(entry, request, out, Origin::Transaction);
}
