//! A request's way to its handler, and the accounts kept on the way back.
//!
//! A *turn* lends a client's output queue to its commands. Within it each request is resolved,
//! admitted, invoked, and followed by the clients that it has unblocked. For a plain client on an
//! unguarded server, admission is one test.

use std::mem;

use redkite_commands::{Args, CommandError, Flag, LabelQuery, Outcome};
use redkite_protocol::{Batch, Mark, Reply, Request};

use crate::client::{Modes, held};
use crate::context::{Context, Origin};
use crate::families::FAMILIES;
use crate::table::{Entry, Handler};
use crate::{Busy, ClientId, ClientState, Core, acl, describe};

/// A turn ends once it has written this much, so that limits are applied and others are served.
const OUTPUT_PER_TURN: usize = 1 << 20;

impl Context<'_> {
    pub fn execute(&mut self, id: ClientId, batch: &Batch, input: &[u8]) -> usize {
        if self.core.state(id) != ClientState::Runnable {
            return 0;
        }
        self.serve(id, |cx, out| {
            let (started, enough_output) = (cx.core.time.nanos, out.len() + OUTPUT_PER_TURN);
            let mut taken = 0;
            while taken < batch.len() && cx.process(batch.request(taken, input), out) {
                taken += 1;
                if cx.core.clients[id].state != ClientState::Runnable || out.len() > enough_output {
                    break;
                }
            }
            cx.core.stats.cycles.note_requests(started, taken);
            taken
        })
    }

    pub fn apply(&mut self, id: ClientId, request: Request<'_>) -> Outcome {
        self.serve(id, |cx, out| {
            let mark = out.mark();
            match cx.core.table.resolve_replayed(request) {
                Ok(entry) => cx.run_or_queue(entry, entry.spec.flags, request, out),
                Err(unresolved) => cx.refuse(unresolved.entry(), &unresolved.error(request), out),
            }
            out.rollback(mark);
            cx.serve_ready_keys();
        });
        self.core.replay_error.take().map_or(Ok(()), Err)
    }

    /// A turn that the program asked for, with what is put off until its end.
    #[inline]
    pub fn serve<T>(&mut self, id: ClientId, body: impl FnOnce(&mut Self, &mut Reply) -> T) -> T {
        self.core.time.nanos = self.host.nanos();
        self.core.time.sync_if_stale(self.host);
        self.core.clients[id].last_active = self.core.time.millis;
        // What has fallen due since the last tick belongs to those who wait for it.
        self.core.blocked.ring_lines(self.core.time.millis);
        self.serve_ready_keys();
        let result = self.turn(id, body);
        if self.core.tracking.clients > 0 && !self.core.is_busy {
            self.core.broadcast_invalidations();
            self.core.trim_tracking();
        }
        self.core.evict_clients();
        result
    }

    /// Runs `body` with `id` as the caller, and with its output queue.
    #[inline]
    pub fn turn<T>(&mut self, id: ClientId, body: impl FnOnce(&mut Self, &mut Reply) -> T) -> T {
        self.note_last_write();
        let previous_caller = mem::replace(&mut self.core.caller, id);
        self.core.running.push(id);
        if self.core.gates_output() {
            self.core.clients.enter_round(id, false);
        }
        let queue = &mut self.core.clients[id].out;
        let mut out = mem::replace(queue, Reply::new(queue.version()));

        let result = body(self, &mut out);

        self.note_last_write();
        self.core.take_pushes(&mut out);
        let client = &mut self.core.clients[id];
        if client.state != ClientState::Killed {
            client.out = out;
            self.core.clients.check_output(id, self.core.time.millis);
        }
        self.core.running.pop();
        self.core.caller = previous_caller;
        result
    }

    #[inline]
    fn note_last_write(&mut self) {
        let dirty = self.core.store.dirty();
        if mem::replace(&mut self.core.noted_dirty, dirty) != dirty && !self.core.running.is_empty()
        {
            self.core.client_mut().last_write = self.host.write_position(self.core);
        }
    }

    /// Answers one of the caller's requests. Returns `false` if a pause has put it off.
    #[inline(always)]
    pub fn process(&mut self, request: Request<'_>, out: &mut Reply) -> bool {
        let core = &mut *self.core;
        core.time.sync_if_stale(self.host);
        out.set_limit(out.len().saturating_add(core.config.max_reply_size));
        let is_plain = !core.is_guarded && !core.client_mut().modes.intersects(Modes::GUARDED);
        match core.table.resolve(request) {
            Ok(entry)
                if is_plain
                    && (!core.status.routed
                        || self.host.route(core, &[(entry.spec, request)]).is_ok()) =>
            {
                core.client_mut().last_command = Some(entry.id);
                self.invoke(entry, request, out, Origin::Client);
            }
            resolved => {
                if !self.process_guarded(resolved, request, out) {
                    return false;
                }
            }
        }
        self.serve_ready_keys();
        self.core.take_pushes(out);
        true
    }

    /// Runs an admitted command, and keeps the accounts. Returns whether it succeeded.
    #[inline]
    pub fn invoke(
        &mut self,
        entry: Entry,
        request: Request<'_>,
        out: &mut Reply,
        origin: Origin,
    ) -> bool {
        let started =
            if origin == Origin::Script { self.host.nanos() } else { self.core.time.nanos };
        let (mark, output_before) = (out.mark(), out.len());
        if self.core.is_observed {
            self.core.observe_start(entry, request, origin);
        }

        let outcome = self.run(entry, request, out, origin);

        let core = &mut *self.core;
        core.time.nanos = self.host.nanos();
        let nanos = core.time.nanos.saturating_sub(started);
        let succeeded = outcome.is_ok() && !out.is_over_limit();
        if !succeeded {
            core.fail(entry, outcome, mark, out);
        }
        if !core.store.journal.is_empty() {
            core.read_journal(Some(core.caller));
        }
        if core.is_observed {
            core.observe_end(
                entry,
                request,
                origin,
                nanos,
                out.len().saturating_sub(output_before),
            );
        }
        if core.gates_output() && held::reveals_data(entry.spec) {
            core.clients.enter_round(core.caller, true);
        }
        if let Some(wait) = core.store.take_wait() {
            core.block(entry, request, wait, nanos);
            return true;
        }
        let client = &mut core.clients[core.caller];
        client.traffic.commands += 1;
        if client.modes.contains(Modes::TRACKING) {
            core.track_reads(entry.spec, request);
        }
        core.count_call(entry, request, nanos);
        succeeded
    }

    #[inline(always)]
    pub fn run(
        &mut self,
        entry: Entry,
        request: Request<'_>,
        out: &mut Reply,
        origin: Origin,
    ) -> Outcome {
        let args = Args::new(request, entry.first_argument());
        match entry.handler {
            Handler::Data(_)
                if self.core.search.spreads_labels && LabelQuery::is_for(entry.spec) =>
            {
                self.core.spread_label_query(entry.spec, request, out)
            }
            Handler::Data(run) => {
                let (db, mut context) = self.core.data_context();
                context.in_script = origin == Origin::Script;
                context.no_touch = context.no_touch && entry.spec.name != "touch";
                context.has_key_restrictions = context.has_key_restrictions
                    && !acl::may_read_any_key(self.core, entry, request);
                if context.has_key_restrictions && entry.spec.keys.is_empty() {
                    self.core.store.readable_keys = acl::readable_keys(self.core, entry, request);
                }
                self.core.store.run(db, context, run, args, out)
            }
            Handler::Engine { family, member } => {
                (FAMILIES[family as usize].commands[member as usize].run)(self, args, out)
            }
            Handler::Host { family, member } => self.run_hosted((family, member), args, out),
            Handler::Help => {
                describe::help(&self.core.table, entry, out);
                Ok(())
            }
        }
    }

    fn run_hosted(&mut self, position: (u32, u32), args: Args<'_>, out: &mut Reply) -> Outcome {
        self.note_last_write();
        let (db, dirty) = (self.core.client_mut().db, self.core.store.begin_command());
        let outcome = self.host.run(position, self.core, args, out);
        self.core.store.end_command(db, args.request(), dirty);
        outcome
    }

    /// Runs `body` as one unit of effects, in which nothing blocks.
    pub fn atomically<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        self.core.depth += 1;
        self.core.store.effects.begin_unit();
        let result = body(self);
        self.core.store.effects.end_unit();
        self.core.depth -= 1;
        result
    }

    /// Runs a script: [`atomically`](Self::atomically), and its SELECT does not outlive it.
    pub fn nested<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let db = self.core.client_mut().db;
        let result = self.atomically(body);
        self.core.client_mut().db = db;
        result
    }

    /// Lets the program answer other clients once, from inside a script that has overrun.
    pub fn busy_tick(&mut self) {
        let Some(busy) = &mut self.busy else { return };
        let (time, depth) = (self.core.time, mem::take(&mut self.core.depth));
        self.core.is_busy = true;
        self.core.refresh();
        self.host.busy_tick(self.core);
        busy(&mut Busy(Context { core: self.core, host: self.host, busy: None }));
        (self.core.time, self.core.depth, self.core.is_busy) = (time, depth, false);
        self.core.refresh();
    }
}

impl Core {
    /// Moves what was pushed to the caller during its command to after the reply.
    #[inline]
    pub(crate) fn take_pushes(&mut self, out: &mut Reply) {
        out.set_limit(usize::MAX);
        let pushes = &mut self.clients[self.caller].out;
        if !pushes.is_empty() {
            out.append(pushes);
        }
    }

    /// Replaces whatever a failed command wrote with its error.
    #[cold]
    fn fail(&mut self, entry: Entry, outcome: Outcome, mark: Mark, out: &mut Reply) {
        let error = outcome.err().unwrap_or(CommandError::REPLY_TOO_LARGE);
        out.rollback(mark);
        out.error(&error);
        self.count_failure(entry, error.as_ref());
        self.note_replay_error(&error);
    }

    pub(crate) fn note_replay_error(&mut self, error: &CommandError) {
        if self.client_mut().peer.role.is_replayed() {
            self.replay_error.get_or_insert_with(|| error.clone());
        }
    }
}

/// Whether a command's replies are pushes, which CLIENT REPLY does not silence.
pub(crate) fn answers_with_pushes(entry: Entry) -> bool {
    entry.spec.has(Flag::PubSub) && entry.spec.has(Flag::NoScript)
}
