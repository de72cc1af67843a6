//! LATENCY: events that took at least `latency-monitor-threshold`, and each command's histogram.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use redkite_commands::{Args, CommandError, Outcome, Spec};
use redkite_protocol::Reply;

use crate::Core;
use crate::configure::for_operators;
use crate::context::{Command, Context};
use crate::state::latency::Series;

const KEPT_SAMPLES: usize = 160;

impl Core {
    /// Tells LATENCY and [`event_timings`](Self::event_timings) how long something took. The
    /// events named `aof-*` also add up in INFO.
    pub fn record_latency(&mut self, event: &'static str, duration: Duration) {
        // Commands come here only when slow, and have histograms of their own.
        if !event.ends_with("command") {
            let (histogram, total) = self.stats.events.entry(event).or_default();
            histogram.record(duration.as_nanos() as u64);
            *total += duration.as_nanos() as u64;
        }
        if event.starts_with("aof-") {
            self.stats.cycles.log_nanos += duration.as_nanos() as u64;
        }
        let (threshold, millis) = (self.config.latency_monitor_threshold, duration.as_millis());
        if threshold == 0 || millis < threshold.into() {
            return;
        }
        let (now, millis) = (self.time.seconds(), millis as i64);
        let Series { samples, worst } = self.latency.0.entry(event).or_default();
        *worst = millis.max(*worst);
        let same_second = samples.pop_back_if(|&mut (second, _)| second == now);
        samples.push_back((now, same_second.map_or(millis, |(_, earlier)| earlier.max(millis))));
        if samples.len() > KEPT_SAMPLES {
            samples.pop_front();
        }
    }
}

const fn report(
    name: &'static str,
    arity: i32,
    syntax: &'static str,
    summary: &'static str,
) -> Spec {
    for_operators(Spec::new(name, arity, syntax, summary)).tips(&[
        "nondeterministic_output",
        "request_policy:all_nodes",
        "response_policy:special",
    ])
}

pub(super) const LATEST: Command = Command {
    spec: report("latency|latest", 2, "", "Gives each event's latest and worst sample."),
    run: |cx, _, out| {
        out.array(cx.core.latency.0.len());
        for (event, series) in &cx.core.latency.0 {
            let (time, millis) = series.samples.back().copied().unwrap_or_default();
            out.array(4);
            out.bulk(event.as_bytes());
            [time, millis, series.worst].into_iter().for_each(|number| out.integer(number));
        }
        Ok(())
    },
};

pub(super) const HISTORY: Command = Command {
    spec: report("latency|history", 3, "event", "Gives an event's samples."),
    run: |cx, mut args, out| {
        let samples = cx.core.latency.series(args.bytes()?).map(|series| &series.samples);
        out.array(samples.map_or(0, VecDeque::len));
        for &(time, millis) in samples.into_iter().flatten() {
            out.array(2);
            out.integer(time);
            out.integer(millis);
        }
        Ok(())
    },
};

pub(super) const GRAPH: Command =
    Command { spec: report("latency|graph", 3, "event", "Draws an event's samples."), run: graph };

fn graph(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    const WIDTH: i64 = 50;
    let event = String::from_utf8_lossy(args.bytes()?);
    let Series { samples, worst } = cx.core.latency.series(event.as_bytes()).ok_or_else(|| {
        CommandError::formatted(format_args!("ERR No samples available for event '{event}'"))
    })?;
    let values = samples.iter().map(|&(_, millis)| millis);
    let (low, high) = (values.clone().min().unwrap_or(0), values.max().unwrap_or(1));
    let mut text = format!("{event} - high {high} ms, low {low} ms (all time high {worst} ms)\n");
    for &(time, millis) in samples {
        let bar = "#".repeat((millis * WIDTH / high).max(1) as usize);
        text += &format!("{:>7}s ago {millis:>6} ms {bar}\n", cx.core.time.seconds() - time);
    }
    out.verbatim(text);
    Ok(())
}

pub(super) const DOCTOR: Command = Command {
    spec: report("latency|doctor", 2, "", "Sums up the events, with where to look next."),
    run: doctor,
};

fn doctor(cx: &mut Context<'_>, _: Args<'_>, out: &mut Reply) -> Outcome {
    let describe = |(event, Series { samples, worst }): (&&str, &Series)| {
        let mean = samples.iter().map(|(_, millis)| millis).sum::<i64>() / samples.len() as i64;
        let advice = match *event {
            "command" => "SLOWLOG GET names the commands.",
            "fast-command" | "expire-cycle" => "This work is short, so the process lacked a CPU.",
            _ => "Look at the disk.",
        };
        let count = samples.len();
        format!("{event}: {count} spikes, mean {mean} ms, worst {worst} ms. {advice}\n")
    };
    let report: String = cx.core.latency.0.iter().map(describe).collect();
    out.verbatim(match (report.is_empty(), cx.core.config.latency_monitor_threshold) {
        (false, _) => &report,
        (true, 0) => "Latency monitoring is off. Set latency-monitor-threshold to turn it on.\n",
        (true, _) => "Nothing has taken as long as latency-monitor-threshold.\n",
    });
    Ok(())
}

pub(super) const RESET: Command = Command {
    spec: for_operators(Spec::new(
        "latency|reset",
        -2,
        "[event [event ...]]",
        "Forgets the samples of some events, or of all.",
    ))
    .tips(&["request_policy:all_nodes", "response_policy:agg_sum"]),
    run: |cx, mut args, out| {
        let (events, named) = (&mut cx.core.latency.0, args.rest());
        let before = events.len();
        events.retain(|event, _| {
            !named.is_empty() && !named.clone().any(|it| it == event.as_bytes())
        });
        out.count(before - events.len());
        Ok(())
    },
};

pub(super) const HISTOGRAM: Command = Command {
    spec: report(
        "latency|histogram",
        -2,
        "[command [command ...]]",
        "Gives how many calls of each command took under each power of two of microseconds.",
    ),
    run: histogram,
};

fn histogram(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (core, wants_all) = (&*cx.core, args.is_empty());
    let named: BTreeSet<_> =
        args.rest().filter_map(|name| Some(core.table.find(name)?.id)).collect();
    let wanted = core.table.entries().filter(|entry| {
        wants_all || named.contains(&entry.id) || entry.parent.is_some_and(|it| named.contains(&it))
    });
    let recorded =
        wanted.filter_map(|entry| Some((entry, core.stats.commands[entry.id].histogram.as_ref()?)));
    out.map(recorded.clone().count());
    for (entry, histogram) in recorded {
        let steps = histogram.by_powers_of_two();
        out.bulk(entry.spec.name.as_bytes());
        out.map(2);
        out.bulk(b"calls");
        out.integer(histogram.count() as i64);
        out.bulk(b"histogram_usec");
        out.map(steps.len());
        steps.into_iter().flat_map(<[u64; 2]>::from).for_each(|number| out.integer(number as i64));
    }
    Ok(())
}
