//! Counting calls, failures and rates as they happen.

use std::time::Duration;

use redkite_commands::{CommandError, Flag};
use redkite_protocol::Request;

use crate::Core;
use crate::state::histogram::Histogram;
use crate::state::stats::Stats;
use crate::table::Entry;

impl Core {
    /// Called in each round of upkeep.
    pub(crate) fn sample_stats(&mut self) {
        let (now, limit) = (self.time.millis, self.config.maxmemory);
        let elapsed = self.stats.samples.back().map_or(0, |(then, _)| (now - then).max(0) as u64);
        self.stats.over_limit.note(limit > 0 && self.used_memory() > limit, elapsed);
        self.stats.compacting.note(self.compaction.is_running(), elapsed);
        self.stats.cycles.move_window(now);
        self.stats.sample_rates(now);
    }

    #[inline(always)]
    pub(crate) fn count_call(&mut self, entry: Entry, request: Request<'_>, nanos: u64) {
        self.count_unblocked_call(entry, nanos);
        if nanos >= self.slow_nanos {
            self.note_slow_call(entry, request, nanos);
        }
    }

    /// Counts a call that is over, without asking whether it was slow.
    #[inline(always)]
    pub(crate) fn count_unblocked_call(&mut self, entry: Entry, nanos: u64) {
        let stats = &mut self.stats.commands[entry.id];
        stats.calls += 1;
        stats.nanos += nanos;
        if self.config.latency_tracking {
            stats.histogram.get_or_insert_with(new_histogram).record(nanos);
        }
    }

    #[cold]
    fn note_slow_call(&mut self, entry: Entry, request: Request<'_>, nanos: u64) {
        let event = if entry.spec.has(Flag::Fast) { "fast-command" } else { "command" };
        self.record_latency(event, Duration::from_nanos(nanos));
        self.log_if_slow(entry, request, (nanos / 1000) as i64);
    }

    /// Counts a command that ran and answered with an error.
    pub(crate) fn count_failure(&mut self, entry: Entry, error: &[u8]) {
        self.stats.commands[entry.id].failed += 1;
        self.stats.count_error(error);
    }

    /// Counts a request that was not run.
    pub(crate) fn count_rejection(&mut self, entry: Option<Entry>, error: &CommandError) {
        if let Some(entry) = entry {
            self.stats.commands[entry.id].rejected += 1;
        }
        self.stats.count_error(error.as_ref());
    }

    pub(crate) fn reset_stats(&mut self) {
        self.stats = Stats::new(self.table.len());
        self.store.stats = Default::default();
        self.clients.output_limit_disconnections = 0;
        self.users.reset_stats();
        self.scripting.reset_stats();
        self.memory.peak = 0;
        self.compaction.total = Default::default();
    }
}

#[cold]
fn new_histogram() -> Box<Histogram> {
    Box::default()
}
