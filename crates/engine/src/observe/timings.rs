//! The histograms of durations, in the form that a metrics system takes.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::Core;
use crate::state::histogram::Histogram;

/// The bounds, as powers of two of nanoseconds: from a microsecond to eight seconds.
const BOUNDS: RangeInclusive<u32> = 10..=33;

/// How long something has taken, since the start or CONFIG RESETSTAT.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The command or the event.
    pub name: &'static str,
    /// How often it happened.
    pub count: u64,
    /// The time of all of them.
    pub total: Duration,
    /// Rising bounds, each with how many took less.
    pub buckets: Vec<(Duration, u64)>,
}

impl Timing {
    fn new(name: &'static str, histogram: &Histogram, nanos: u64) -> Self {
        let bucket = |bound| (Duration::from_nanos(bound), histogram.count_below(bound));
        let (count, total) = (histogram.count(), Duration::from_nanos(nanos));
        Self { name, count, total, buckets: BOUNDS.map(|power| bucket(1_u64 << power)).collect() }
    }
}

impl Core {
    /// Each command that has run while `latency-tracking` was on.
    pub fn command_timings(&self) -> Vec<Timing> {
        let commands = self.table.entries().zip(&self.stats.commands);
        commands
            .filter_map(|(entry, stats)| {
                Some(Timing::new(entry.spec.name, stats.histogram.as_ref()?, stats.nanos))
            })
            .collect()
    }

    /// Each event given to [`record_latency`](Self::record_latency), and the turns of the
    /// program's loop as `loop-turn`.
    pub fn event_timings(&self) -> Vec<Timing> {
        let cycles = &self.stats.cycles;
        let events = self.stats.events.iter();
        events
            .map(|(name, (histogram, nanos))| Timing::new(name, histogram, *nanos))
            .chain([Timing::new("loop-turn", &cycles.histogram, cycles.nanos)])
            .collect()
    }
}
