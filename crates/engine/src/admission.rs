//! The reasons to refuse, queue or put off a request, in the order that Redis applies them.

use redkite_commands::{CommandError, Flag, Flags, Outcome, Spec};
use redkite_protocol::{Reply, Request};

use crate::client::Modes;
use crate::context::{Context, Origin};
use crate::dispatch::answers_with_pushes;
use crate::table::{Entry, Unresolved};
use crate::{Core, Role, acl, scripting};

const WRITES: Flags = Flags::of(&[Flag::Write, Flag::MayReplicate]);
const TOUCHES_DATA: Flags = WRITES.with(&[Flag::ReadOnly]);

/// Whether a command runs at once inside MULTI.
fn controls_transaction(entry: Entry) -> bool {
    matches!(entry.spec.name, "exec" | "discard" | "multi" | "watch" | "quit" | "reset")
}

impl Context<'_> {
    /// The long way round [`process`](Self::process).
    #[inline(never)]
    pub(crate) fn process_guarded(
        &mut self,
        resolved: Result<Entry, Unresolved>,
        request: Request<'_>,
        out: &mut Reply,
    ) -> bool {
        let entry = resolved.map_or_else(Unresolved::entry, Some);
        self.core.client_mut().last_command = entry.map(|entry| entry.id);
        let mut mark = out.mark();
        match resolved {
            Err(_) if is_http(request) => self.core.refuse_http(),
            Err(unresolved) => self.refuse(entry, &unresolved.error(request), out),
            Ok(entry) => {
                let admitted = self.admit(entry, request, out.is_resp3());
                // Eviction may have invalidated keys, which the client must hear of first.
                if !self.core.client_mut().out.is_empty() {
                    out.append(&mut self.core.client_mut().out);
                    mark = out.mark();
                }
                match admitted {
                    Err(error) => self.refuse(Some(entry), &error, out),
                    Ok(flags) if self.core.is_paused_for(flags) => {
                        self.core.postpone();
                        return false;
                    }
                    Ok(flags) => self.run_or_queue(entry, flags, request, out),
                }
            }
        }

        let modes = &mut self.core.client_mut().modes;
        if modes.intersects(Modes::REPLY_OFF | Modes::SKIP_REPLY)
            && !resolved.is_ok_and(answers_with_pushes)
        {
            out.rollback(mark);
        }
        if modes.intersects(Modes::SKIP_REPLY | Modes::ASKING | Modes::CACHING) {
            *modes -= spent_modes(*modes, entry.map_or("", |entry| entry.spec.name));
        }
        true
    }

    pub(crate) fn run_or_queue(
        &mut self,
        entry: Entry,
        flags: Flags,
        request: Request<'_>,
        out: &mut Reply,
    ) {
        let client = self.core.client_mut();
        if client.modes.contains(Modes::MULTI) && !controls_transaction(entry) {
            client.transaction.push(entry, flags, request);
            out.simple("QUEUED");
            if client.transaction.bytes > self.core.config.client_query_buffer_limit {
                self.core.refuse_long_transaction();
            }
        } else {
            self.invoke(entry, request, out, Origin::Client);
        }
    }

    /// Returns the flags that the request counts as having.
    fn admit(
        &mut self,
        entry: Entry,
        request: Request<'_>,
        is_resp3: bool,
    ) -> Result<Flags, CommandError> {
        let client = self.core.client_mut();
        let (spec, modes, role) = (entry.spec, client.modes, client.peer.role);
        let in_multi = modes.contains(Modes::MULTI);
        let is_exec = in_multi && spec.name == "exec";
        let flags = match is_exec {
            true => client.transaction.flags(),
            false if spec.has(Flag::SkipMonitor) => {
                scripting::effective_flags(self.core, entry, request)
            }
            false => spec.flags,
        };
        if role.is_replayed() {
            return Ok(flags);
        }
        if modes.contains(Modes::LOCKED_OUT) && !spec.has(Flag::NoAuth) {
            return Err(CommandError::new("NOAUTH Authentication required."));
        }
        if in_multi && spec.has(Flag::NoMulti) {
            return Err(CommandError::new("ERR Command not allowed inside a transaction"));
        }
        if modes.contains(Modes::RESTRICTED) {
            acl::check(self.core, entry, request, Origin::Client)?;
        }
        let routed =
            if is_exec { self.route_transaction(flags) } else { self.route(spec, request) };
        if self.core.puts_off_redirect(&routed, flags) {
            return Ok(flags);
        }
        routed?;

        let core = &mut *self.core;
        // A run of reads need not ask again and again.
        let is_settled =
            core.memory.settled_at == Some(core.store.dirty()) && !flags.contains(Flag::DenyOom);
        if core.config.maxmemory > 0 && !core.is_busy && !is_settled {
            core.make_room();
            if flags.contains(Flag::DenyOom) && core.is_out_of_memory() {
                return Err(CommandError::OUT_OF_MEMORY);
            }
        }
        if flags.contains(Flag::Write) {
            core.check_writable()?;
        } else if let Some(error) = core.status.disk_error.as_ref().filter(|_| spec.name == "ping")
        {
            return Err(error.clone());
        }
        if modes.contains(Modes::SUBSCRIBED) && !is_resp3 {
            check_subscriber(entry)?;
        }
        if !flags.contains(Flag::Stale) {
            core.check_fresh()?;
        }
        if core.status.loading && !flags.contains(Flag::Loading) {
            return Err(CommandError::new("LOADING Redis is loading the dataset in memory"));
        }
        if let Some(script) = &core.running_script
            && !flags.contains(Flag::AllowBusy)
        {
            return Err(script.busy_error());
        }
        if (role == Role::Replica || modes.contains(Modes::MONITOR))
            && flags.intersects(TOUCHES_DATA)
        {
            return Err(CommandError::new("ERR Replica can't interact with the keyspace"));
        }
        Ok(flags)
    }

    /// Lets a cluster redirect or refuse one of the caller's commands.
    #[inline]
    pub(crate) fn route(&mut self, spec: &Spec, request: Request<'_>) -> Outcome {
        if !self.core.status.routed || self.core.client_mut().peer.role.is_replayed() {
            return Ok(());
        }
        self.host.route(self.core, &[(spec, request)])
    }

    fn route_transaction(&mut self, flags: Flags) -> Outcome {
        if !self.core.status.routed {
            return Ok(());
        }
        let transaction = std::mem::take(&mut self.core.client_mut().transaction);
        let outcome = self.host.route(self.core, &transaction.requests().collect::<Vec<_>>());
        if outcome.is_ok() || self.core.puts_off_redirect(&outcome, flags) {
            self.core.client_mut().transaction = transaction;
        } else {
            // The client gets the redirect itself, in place of EXECABORT.
            self.core.end_transaction(self.core.caller);
        }
        outcome
    }

    /// Answers a request that will not run. That dooms the transaction that it is part of.
    #[cold]
    pub(crate) fn refuse(&mut self, entry: Option<Entry>, error: &CommandError, out: &mut Reply) {
        let core = &mut *self.core;
        let in_multi = core.client_mut().modes.contains(Modes::MULTI);
        let is_exec = entry.is_some_and(|entry| entry.spec.name == "exec");
        let error = if is_exec && (in_multi || !core.status.routed) {
            core.end_transaction(core.caller);
            let reason = error.as_str().strip_prefix("ERR ").unwrap_or(error.as_str());
            &CommandError::formatted(format!(
                "EXECABORT Transaction discarded because of: {reason}"
            ))
        } else {
            core.client_mut().transaction.is_aborted = in_multi;
            error
        };
        // It tells of a key's absence.
        if core.gates_output() && error.as_str().starts_with("ASK ") {
            core.clients.enter_round(core.caller, true);
        }
        out.error(error);
        core.count_rejection(entry, error);
        core.note_replay_error(error);
    }
}

impl Core {
    /// Refuses a write that could not be kept.
    pub(crate) fn check_writable(&self) -> Outcome {
        let status = &self.status;
        if self.clients[self.caller].peer.role.is_replayed() {
            Ok(())
        } else if let Some(error) = &status.disk_error {
            Err(error.clone())
        } else if status.too_few_replicas && !status.replica {
            Err(CommandError::new("NOREPLICAS Not enough good replicas to write."))
        } else if status.replica && self.config.replica_read_only {
            Err(CommandError::new("READONLY You can't write against a read only replica."))
        } else {
            Ok(())
        }
    }

    /// Refuses to serve data that may be out of date, if the settings say so.
    pub(crate) fn check_fresh(&self) -> Outcome {
        if self.status.replica && self.status.link_down && !self.config.replica_serve_stale_data {
            return Err(CommandError::new(
                "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.",
            ));
        }
        Ok(())
    }

    /// A paused write is not sent on with ASK. The host may be waiting for its replicas to hear
    /// that the key has left, and until then nobody may write to it elsewhere.
    fn puts_off_redirect(&self, routed: &Outcome, flags: Flags) -> bool {
        routed.as_ref().is_err_and(|error| error.as_str().starts_with("ASK "))
            && self.is_paused_for(flags)
    }

    fn is_paused_for(&self, flags: Flags) -> bool {
        (self.pause.stops_all || self.pause.stops_writes() && flags.intersects(WRITES))
            && self.clients[self.caller].peer.role == Role::Normal
    }

    #[cold]
    fn refuse_http(&mut self) {
        if self.upkeep.may_warn_of_http(self.time.millis) {
            tracing::warn!(
                "Closed a connection from {} that sent an HTTP request. A web page may be trying \
                 to reach this server through a browser.",
                self.clients[self.caller].peer.addr
            );
        }
        self.clients.kill(self.caller);
    }

    #[cold]
    fn refuse_long_transaction(&mut self) {
        let client = &self.clients[self.caller];
        if !client.peer.role.is_replayed() {
            let number = client.id.number();
            tracing::warn!(
                "Closing client {number}: its transaction passes client-query-buffer-limit"
            );
            self.note_query_buffer_overflow();
            self.clients.kill(self.caller);
        }
    }
}

/// A browser can be made to post commands to any port, but always sends these words before them.
fn is_http(request: Request<'_>) -> bool {
    let name = request.get(0).unwrap_or_default();
    name.eq_ignore_ascii_case(b"POST") || name.eq_ignore_ascii_case(b"Host:")
}

/// A RESP2 subscriber could not tell other replies from messages.
fn check_subscriber(entry: Entry) -> Outcome {
    let name = entry.spec.name;
    if answers_with_pushes(entry) || matches!(name, "ping" | "quit" | "reset") {
        return Ok(());
    }
    Err(CommandError::formatted(format_args!(
        "ERR Can't execute '{name}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET \
         are allowed in this context"
    )))
}

/// The modes that last for one command, or one transaction, and that `command` has used up.
fn spent_modes(modes: Modes, command: &str) -> Modes {
    let in_multi = modes.contains(Modes::MULTI);
    let mut spent = Modes::empty();
    spent.set(Modes::SKIP_REPLY, command != "client|reply");
    spent.set(Modes::ASKING, !in_multi && command != "asking");
    spent.set(Modes::CACHING, !in_multi && !command.starts_with("client|"));
    spent
}
