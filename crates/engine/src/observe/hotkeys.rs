//! HOTKEYS: the keys that cost the most time or traffic during a session.

use rand::{SeedableRng, rngs::SmallRng};
use redkite_commands::{Args, CommandError, Flag, Outcome, Spec};
use redkite_protocol::Reply;

use crate::Core;
use crate::context::{Command, Context};
pub(crate) use crate::state::hotkeys::{Hotkeys, Tally};

impl Core {
    pub(crate) fn end_hotkeys_if_due(&mut self) {
        if self
            .hotkeys
            .as_ref()
            .and_then(|it| it.deadline)
            .is_some_and(|end| end <= self.time.millis)
        {
            self.stop_hotkeys();
        }
    }

    /// Returns whether a session was running.
    fn stop_hotkeys(&mut self) -> bool {
        let Some(hotkeys) = self.hotkeys.as_mut().filter(|it| it.is_active()) else { return false };
        hotkeys.stopped = Some((self.time.millis, self.process.usage()));
        self.refresh();
        true
    }
}

const fn of_hotkeys(
    name: &'static str,
    arity: i32,
    syntax: &'static str,
    summary: &'static str,
) -> Spec {
    Spec::new(name, arity, syntax, summary)
        .flags(&[Flag::Admin, Flag::NoScript])
        .tips(&["request_policy:special"])
}

pub(super) const START: Command = Command {
    spec: of_hotkeys(
        "hotkeys|start",
        -2,
        "METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio]",
        "Starts to charge each key for its commands' time or traffic.",
    ),
    run: start,
};

fn start(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let core = &mut *cx.core;
    if core.hotkeys.as_ref().is_some_and(Hotkeys::is_active) {
        return Err(CommandError::new("ERR hotkey tracking session already in progress"));
    }
    let (by_nanos, by_bytes) = metrics(&mut args)?;
    let (mut count, mut seconds, mut sample_ratio) = (10, None, 1);
    while let Some(option) = args.keyword() {
        let mut number = |most, error| args.integer_in_or(1..=most, CommandError::new(error));
        match &*option {
            b"COUNT" => count = number(64, "ERR COUNT must be between 1 and 64")?,
            b"DURATION" => {
                seconds = Some(number(1_000_000, "ERR DURATION must be between 1 and 1000000")?)
            }
            b"SAMPLE" => {
                sample_ratio = number(i32::MAX.into(), "ERR SAMPLE ratio must be positive")?
            }
            b"SLOTS" if !core.config.cluster_enabled => {
                return Err(CommandError::new(
                    "ERR SLOTS parameter cannot be used in non-cluster mode",
                ));
            }
            b"SLOTS" => return Err(CommandError::new("ERR SLOTS parameter is not supported")),
            _ => return Err(CommandError::SYNTAX),
        }
    }
    core.hotkeys = Some(Hotkeys {
        by_nanos,
        by_bytes,
        count: count as usize,
        sample_ratio: sample_ratio as u32,
        rng: SmallRng::seed_from_u64(core.store.next_seed()),
        total_nanos: 0,
        total_bytes: 0,
        deadline: seconds.map(|seconds| core.time.millis + seconds * 1000),
        started: (core.time.millis, core.process.usage()),
        stopped: None,
    });
    core.refresh();
    out.ok();
    Ok(())
}

fn metrics(args: &mut Args<'_>) -> Result<(Option<Tally>, Option<Tally>), CommandError> {
    if args.len() < 2 || !args.eat("METRICS") {
        return Err(CommandError::new("ERR METRICS parameter is required"));
    }
    let count =
        args.integer_in_or(1..=2, CommandError::new("ERR METRICS count must be > 0 and <= 2"))?;
    let too_few = "ERR METRICS count does not match number of metric types provided";
    let names = args.take(count as usize).map_err(|_| CommandError::new(too_few))?;
    let tally = |metric: &str| match names
        .clone()
        .filter(|name| name.eq_ignore_ascii_case(metric.as_bytes()))
        .count()
    {
        2 => Err(CommandError::formatted(format!("ERR METRICS {metric} defined more than once!"))),
        times => Ok((times == 1).then(Tally::default)),
    };
    match (tally("CPU")?, tally("NET")?) {
        (None, None) => {
            Err(CommandError::new("ERR METRICS no valid metrics passed. Supported: CPU|NET"))
        }
        tallies => Ok(tallies),
    }
}

pub(super) const STOP: Command = Command {
    spec: of_hotkeys("hotkeys|stop", 2, "", "Ends the session, and keeps its results."),
    run: |cx, _, out| {
        if cx.core.stop_hotkeys() {
            out.ok()
        } else {
            out.null()
        }
        Ok(())
    },
};

pub(super) const RESET: Command = Command {
    spec: of_hotkeys("hotkeys|reset", 2, "", "Forgets the results of a session that has ended."),
    run: |cx, _, out| {
        if cx.core.hotkeys.as_ref().is_some_and(Hotkeys::is_active) {
            return Err(CommandError::new(
                "ERR hotkey tracking session in progress, stop tracking first",
            ));
        }
        cx.core.hotkeys = None;
        out.ok();
        Ok(())
    },
};

pub(super) const GET: Command = Command {
    spec: of_hotkeys("hotkeys|get", 2, "", "Gives the costliest keys of the session.").tips(&[
        "nondeterministic_output",
        "request_policy:special",
        "response_policy:special",
    ]),
    run: |cx, _, out| {
        match &cx.core.hotkeys {
            Some(hotkeys) => write_results(cx.core, hotkeys, out),
            None => out.null(),
        }
        Ok(())
    },
};

fn write_results(core: &Core, hotkeys: &Hotkeys, out: &mut Reply) {
    let Hotkeys { by_nanos, by_bytes, started: (start, before), .. } = hotkeys;
    let (end, after) = hotkeys.stopped.unwrap_or_else(|| (core.time.millis, core.process.usage()));
    let field = |out: &mut Reply, name: &str, value: i64| {
        out.bulk(name.as_bytes());
        out.integer(value);
    };
    out.array(1);
    out.map(7 + 3 * usize::from(by_nanos.is_some()) + 2 * usize::from(by_bytes.is_some()));
    field(out, "tracking-active", hotkeys.is_active().into());
    field(out, "sample-ratio", hotkeys.sample_ratio.into());
    out.bulk(b"selected-slots");
    out.array(1);
    out.array(2);
    [0, 16383].into_iter().for_each(|slot| out.integer(slot));
    field(out, "all-commands-all-slots-us", hotkeys.total_nanos.div_ceil(1000) as i64);
    field(out, "net-bytes-all-commands-all-slots", hotkeys.total_bytes as i64);
    field(out, "collection-start-time-unix-ms", *start);
    field(out, "collection-duration-ms", end - start);
    if by_nanos.is_some() {
        let user = after.user_cpu.saturating_sub(before.user_cpu);
        let system = after.system_cpu.saturating_sub(before.system_cpu);
        field(out, "total-cpu-time-user-ms", user.as_millis() as i64);
        field(out, "total-cpu-time-sys-ms", system.as_millis() as i64);
    }
    if by_bytes.is_some() {
        field(out, "total-net-bytes", hotkeys.total_bytes as i64);
    }
    for (name, tally, unit) in [("by-cpu-time-us", by_nanos, 1000), ("by-net-bytes", by_bytes, 1)] {
        if let Some(tally) = tally {
            out.bulk(name.as_bytes());
            tally.write_top(hotkeys.count, unit, out);
        }
    }
}
