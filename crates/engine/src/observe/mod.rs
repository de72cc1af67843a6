//! Seeing inside: INFO, SLOWLOG, LATENCY, MONITOR and HOTKEYS.

mod counting;
pub(crate) mod hotkeys;
pub(crate) mod info;
mod inherited;
pub(crate) mod latency;
mod monitor;
mod redact;
pub(crate) mod slowlog;
pub(crate) mod timings;

use redkite_commands::{Flag, Spec};
use redkite_protocol::Request;

use crate::context::{Command, Origin};
use crate::table::Entry;
use crate::{Core, REDIS_VERSION};

pub(crate) const COMMANDS: &[Command] = &[
    TIME,
    LOLWUT,
    info::INFO,
    monitor::MONITOR,
    slowlog::GET,
    slowlog::LEN,
    slowlog::RESET,
    latency::LATEST,
    latency::HISTORY,
    latency::GRAPH,
    latency::DOCTOR,
    latency::RESET,
    latency::HISTOGRAM,
    hotkeys::START,
    hotkeys::STOP,
    hotkeys::GET,
    hotkeys::RESET,
];

impl Core {
    pub(crate) fn refresh_observers(&mut self) {
        self.is_observed = !self.monitors.is_empty()
            || !self.leases.is_empty()
            || self.hotkeys.as_ref().is_some_and(hotkeys::Hotkeys::is_active);
    }

    /// A script is shown before the commands that it calls.
    #[inline(never)]
    pub(crate) fn observe_start(&mut self, entry: Entry, request: Request<'_>, origin: Origin) {
        if entry.spec.has(Flag::SkipMonitor) {
            self.show_to_monitors(entry, request, origin);
        }
    }

    #[inline(never)]
    pub(crate) fn observe_end(
        &mut self,
        entry: Entry,
        request: Request<'_>,
        origin: Origin,
        nanos: u64,
        reply_bytes: usize,
    ) {
        self.cancel_leases_written_by(entry.spec, request);
        if !entry.spec.has(Flag::SkipMonitor) {
            self.show_to_monitors(entry, request, origin);
        }
        // A script's keys are charged for the whole script, and a transaction's one by one.
        if let Some(hotkeys) = &mut self.hotkeys
            && origin != Origin::Script
            && entry.spec.name != "exec"
        {
            hotkeys.record(entry.spec, request, nanos, reply_bytes);
        }
    }
}

const TIME: Command = Command {
    spec: Spec::new("time", 1, "", "Gives the server's Unix time, in seconds and microseconds.")
        .flags(&[Flag::Loading, Flag::Stale, Flag::Fast])
        .tips(&["nondeterministic_output"]),
    run: |cx, _, out| {
        out.array(2);
        out.bulk_integer(cx.core.time.micros / 1_000_000);
        out.bulk_integer(cx.core.time.micros % 1_000_000);
        Ok(())
    },
};

const KITE: &str = r"
 -=<\\\\\\\.   o   .///////>=-
       `\\\\\_(_)_/////'
               | |
              //^\\
";

const LOLWUT: Command = Command {
    spec: Spec::new("lolwut", -1, "[VERSION version]", "Draws a kite, and gives the version.")
        .flags(&[Flag::ReadOnly, Flag::Fast]),
    run: |_, mut args, out| {
        if args.len() >= 2 && args.eat("VERSION") {
            args.next::<i64>()?;
        }
        let version = env!("CARGO_PKG_VERSION");
        out.verbatim(format!(
            "{KITE}\nRedkite {version}, speaking as Redis ver. {REDIS_VERSION}\n"
        ));
        Ok(())
    },
};
