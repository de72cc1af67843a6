//! A script in progress: whether it may start, and the checks on each command that it calls.

use std::ops::ControlFlow;

use redkite_commands::{Access, Acl, Args, CommandError, Flag, Keys, Outcome, Spec};
use redkite_protocol::{OwnedRequest, Reply, Request};
use redkite_scripting::{Host, Input, LogLevel, Runnable, ScriptError, ScriptFlag, ScriptFlags};

use crate::client::Modes;
use crate::context::{Context, Origin};
use crate::state::scripting::{Kind, Running};
use crate::table::{Entry, Unresolved};
use crate::{Core, acl};

/// The declaration of EVAL or one of its kin.
pub(super) const fn runner(spec: Spec, read_only: bool) -> Spec {
    let spec = spec.flags(&[Flag::NoScript, Flag::Stale, Flag::SkipMonitor, Flag::NoMandatoryKeys]);
    let spec = spec.acl(&[Acl::Scripting]);
    if read_only {
        spec.flags(&[Flag::ReadOnly]).keys(const { &[Keys::counted(2, Access::RO_ACCESS)] })
    } else {
        spec.flags(&[Flag::MayReplicate])
            .keys(const { &[Keys::counted(2, Access::RW_ACCESS_UPDATE)] })
    }
}

/// A request to run something.
pub(super) struct Invocation<'a> {
    kind: Kind,
    read_only: bool,
    request: Request<'a>,
    input: Input<'a>,
}

impl<'a> Invocation<'a> {
    /// Reads `numkeys [key ...] [arg ...]`.
    pub fn parse(kind: Kind, read_only: bool, mut args: Args<'a>) -> Result<Self, CommandError> {
        let count: i64 = match kind {
            Kind::Script => args.next()?,
            Kind::Function => args.next_or(CommandError::new("ERR Bad number of keys provided"))?,
        };
        let count = usize::try_from(count)
            .map_err(|_| CommandError::new("ERR Number of keys can't be negative"))?;
        if count > args.len() {
            return Err(CommandError::new(
                "ERR Number of keys can't be greater than number of args",
            ));
        }
        let request = args.request();
        Ok(Self {
            kind,
            read_only,
            request,
            input: Input::new(request.skip(args.position()), count),
        })
    }

    pub fn run(self, cx: &mut Context<'_>, script: Runnable<'_>, out: &mut Reply) -> Outcome {
        let flags = script.flags();
        self.check_start(cx, flags)?;
        let declares = |flag| flags.is_some_and(|flags| flags.contains(flag));
        let result = cx.nested(|cx| {
            let mut server = Server {
                read_only: self.read_only || declares(ScriptFlag::NoWrites),
                // One that declares flags has been judged as a whole.
                is_short_of_memory: flags.is_none()
                    && cx.core.is_out_of_memory()
                    && !cx.core.client_mut().peer.role.is_replayed(),
                keeps_to_one_slot: flags.is_some() && !declares(ScriptFlag::AllowCrossSlotKeys),
                first_keyed: None,
                has_written: false,
                started: None,
                invocation: &self,
                cx,
            };
            script.run(self.input, &mut server, out)
        });
        cx.core.running_script = None;
        if let Err(error) = result {
            self.report(cx.core, &error, out);
        }
        Ok(())
    }

    /// Not left to dispatch, since the text may hold any bytes, and may have been counted already.
    #[cold]
    fn report(&self, core: &mut Core, error: &ScriptError, out: &mut Reply) {
        out.error(error.text());
        if let Ok(entry) = core.table.resolve_replayed(self.request) {
            core.stats.commands[entry.id].failed += 1;
        }
        if !error.is_from_command() {
            core.stats.count_error(error.text());
        }
    }

    /// Dispatch has checked most of this, but not for a script that was loaded inside MULTI.
    fn check_start(&self, cx: &mut Context<'_>, flags: Option<ScriptFlags>) -> Outcome {
        let Some(flags) = flags else { return cx.core.check_fresh() };
        if flags.contains(ScriptFlag::NoCluster) && cx.core.status().routed {
            return Err(CommandError::new(
                "ERR Can not run script on cluster, 'no-cluster' flag is set.",
            ));
        }
        if !flags.contains(ScriptFlag::AllowStale) {
            cx.core.check_fresh()?;
        }
        if flags.contains(ScriptFlag::NoWrites) {
            return Ok(());
        }
        cx.core.check_writable()?;
        if self.read_only {
            return Err(CommandError::new(
                "ERR Can not execute a script with write flag using *_ro command.",
            ));
        }
        if !flags.contains(ScriptFlag::AllowOom) && cx.core.is_out_of_memory() {
            return Err(CommandError::OUT_OF_MEMORY);
        }
        Ok(())
    }
}

/// The server, as one run of a script sees it.
struct Server<'a, 'cx> {
    cx: &'a mut Context<'cx>,
    invocation: &'a Invocation<'a>,
    read_only: bool,
    is_short_of_memory: bool,
    keeps_to_one_slot: bool,
    /// The request that settled the script's slot.
    first_keyed: Option<(&'static Spec, OwnedRequest)>,
    has_written: bool,
    /// The monotonic time of the first tick, which a short script never sees.
    started: Option<u64>,
}

impl Server<'_, '_> {
    #[inline]
    fn admit(&mut self, entry: Entry, request: Request<'_>) -> Outcome {
        let (core, spec) = (&mut *self.cx.core, entry.spec);
        if spec.has(Flag::NoScript) {
            return Err(CommandError::new("ERR This Redis command is not allowed from script"));
        }
        if !spec.has(Flag::Stale) && core.check_fresh().is_err() {
            return Err(CommandError::new("ERR Can not execute the command on a stale replica"));
        }
        if core.client_mut().modes.contains(Modes::RESTRICTED) {
            acl::check(core, entry, request, Origin::Script)?;
        }
        if self.read_only && (spec.has(Flag::Write) || spec.has(Flag::MayReplicate)) {
            return Err(CommandError::new(
                "ERR Write commands are not allowed from read-only scripts.",
            ));
        }
        // After its first write a script is let finish, since it cannot be undone.
        if spec.has(Flag::Write) && !self.has_written {
            core.check_writable()?;
            if self.is_short_of_memory && spec.has(Flag::DenyOom) {
                return Err(CommandError::OUT_OF_MEMORY);
            }
        }
        if core.status().routed {
            self.check_slot(spec, request)?;
        }
        self.has_written |= spec.has(Flag::Write);
        Ok(())
    }

    fn check_slot(&mut self, spec: &'static Spec, request: Request<'_>) -> Outcome {
        let Context { core, host, .. } = self.cx;
        host.route(core, &[(spec, request)]).map_err(|error| {
            match error.as_str().split(' ').next() {
                Some("MOVED" | "ASK") => CommandError::new(
                    "ERR Script attempted to access a non local key in a cluster node",
                ),
                _ => error,
            }
        })?;
        let mut has_keys = false;
        spec.for_each_key(request, |_, _| has_keys = true);
        if self.keeps_to_one_slot && has_keys {
            let (first_spec, first) =
                self.first_keyed.get_or_insert_with(|| (spec, request.into()));
            host.route(core, &[(first_spec, first.as_request()), (spec, request)]).map_err(
                |_| {
                    CommandError::new(
                        "ERR Script attempted to access keys that do not hash to the same slot",
                    )
                },
            )?;
        }
        Ok(())
    }
}

impl Host for Server<'_, '_> {
    fn call(&mut self, request: Request<'_>, reply: &mut Reply) {
        let config = &self.cx.core.config;
        reply.set_limit(self.cx.core.longest_reply().min(config.lua_memory_limit));
        let (entry, error) = match self.cx.core.table.resolve(request) {
            Ok(entry) => match self.admit(entry, request) {
                Ok(()) => {
                    self.cx.invoke(entry, request, reply, Origin::Script);
                    return;
                }
                Err(error) => (Some(entry), error),
            },
            Err(Unresolved::Arity(entry)) => (
                Some(entry),
                CommandError::new("ERR Wrong number of args calling Redis command from script"),
            ),
            Err(_) => (None, CommandError::new("ERR Unknown Redis command called from script")),
        };
        self.cx.core.count_rejection(entry, &error);
        reply.error(error);
    }

    fn is_permitted(&mut self, request: Request<'_>) -> Result<bool, &'static str> {
        match self.cx.core.table.resolve(request) {
            Ok(entry) => Ok(acl::permits(self.cx.core, entry, request)),
            Err(Unresolved::Arity(_)) => Err("Wrong number of args for redis.acl_check_cmd()"),
            Err(_) => Err("Invalid command passed to redis.acl_check_cmd()"),
        }
    }

    fn tick(&mut self) -> ControlFlow<&'static str> {
        let now = self.cx.host.nanos();
        let elapsed_ms = now.saturating_sub(*self.started.get_or_insert(now)) / 1_000_000;
        let threshold = self.cx.core.config.busy_reply_threshold;
        if threshold == 0 || elapsed_ms < threshold {
            return ControlFlow::Continue(());
        }
        let Invocation { kind, request, .. } = *self.invocation;
        let running = self
            .cx
            .core
            .running_script
            .get_or_insert_with(|| Running::new(kind, request, elapsed_ms));
        (running.elapsed_ms, running.has_written) = (elapsed_ms, self.has_written);
        self.cx.busy_tick();
        self.cx.core.running_script.as_ref().map_or(ControlFlow::Continue(()), Running::verdict)
    }

    fn log(&mut self, level: LogLevel, message: &[u8]) {
        write_log(level, message);
    }
}

pub(super) fn write_log(level: LogLevel, message: &[u8]) {
    // Escaped, so that a script cannot forge lines of the log.
    let visible = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    let message =
        || String::from_utf8_lossy(message).chars().take(4096).map(visible).collect::<String>();
    match level {
        LogLevel::Debug => tracing::trace!("{}", message()),
        LogLevel::Verbose => tracing::debug!("{}", message()),
        LogLevel::Notice => tracing::info!("{}", message()),
        LogLevel::Warning => tracing::warn!("{}", message()),
    }
}
