//! MULTI, EXEC and DISCARD.

use std::mem;

use redkite_commands::{Acl, Args, CommandError, Flag, Outcome, Spec};
use redkite_protocol::{Reply, Request};

use crate::client::Modes;
use crate::client::transaction::Transaction;
use crate::context::{Command, Context, Origin};
use crate::table::Entry;
use crate::{ClientId, Core, acl};

pub(crate) const COMMANDS: &[Command] = &[MULTI, EXEC, DISCARD];

/// What each command of a transaction may write even when the others have used up the limit on
/// one reply, so that a short answer is never lost.
const SHORT_REPLY: usize = 1024;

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

pub(crate) const MULTI: Command = Command {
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

pub(crate) const EXEC: Command = Command {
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
