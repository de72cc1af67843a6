//! The work that time brings, each kind in a bounded slice.

use std::mem;
use std::time::Duration;

use redkite_commands::Expiring;

use crate::Core;
use crate::context::Context;

/// The steps of expiry in one tick, of about a microsecond each. One more is allowed for each
/// write since the last tick, so that expiry keeps up with any rate of writes.
const EXPIRY_STEPS: usize = 500;

impl Context<'_> {
    pub(crate) fn tick(&mut self) -> Duration {
        self.core.time.sync(self.host);
        let (now, started) = (self.core.time.millis, self.core.time.nanos);
        if self.core.pause.until.is_some_and(|until| until < now) {
            self.core.end_pause();
        }
        self.ring_alarms();
        self.core.end_leases();
        let dirty = self.core.store.dirty();
        let writes =
            (dirty - mem::replace(&mut self.core.upkeep.dirty_at_last_tick, dirty)) as usize;
        let next_expiry = self.expire(writes);
        let is_evicting = self.core.config.maxmemory > 0 && self.core.make_room();
        self.serve_ready_keys();
        let is_indexing = self.tend_indexes();

        let core = &mut *self.core;
        let next_slice = core.compact(writes).then_some(now + 1);
        let next_survey = core.survey_values(|| self.host.nanos());
        let next_round = core.round_if_due();
        if core.tracking.clients > 0 {
            core.broadcast_invalidations();
            core.trim_tracking();
        }
        core.stats.cycles.finish(started, self.host.nanos());

        let pause_end = core.pause.until.map(|until| until.saturating_add(1));
        let due = [
            next_expiry,
            (is_evicting || is_indexing).then_some(now),
            core.blocked.next_alarm(),
            core.next_lease_end(),
            pause_end,
            next_slice,
            next_survey,
        ];
        let next = due.into_iter().flatten().fold(next_round, i64::min);
        let micros = next.saturating_mul(1000).saturating_sub(core.time.micros);
        Duration::from_micros(micros.max(0) as u64)
    }

    /// Returns when there is next something to expire.
    fn expire(&mut self, writes: usize) -> Option<i64> {
        let core = &mut *self.core;
        if core.pause.stops_writes() || core.status.loading || !core.upkeep.expires_actively {
            return None;
        }
        let steps = EXPIRY_STEPS + writes.min(10 * EXPIRY_STEPS);
        if core.upkeep.own_deadlines.next_expiry().is_some_and(|next| next <= core.time.millis) {
            core.upkeep.own_deadlines.expire(&mut core.store, core.time.millis, steps);
            core.read_journal(None);
        }
        if core.expiring != Expiring::Remove {
            return core.upkeep.own_deadlines.next_expiry();
        }
        let next = core.store.keyspace.next_expiry()?;
        if next > core.time.millis {
            return Some(next);
        }
        let started = self.host.nanos();
        core.stats.expiry_slices_cut += u64::from(core.store.expire_due(core.time.millis, steps));
        core.read_journal(None);
        let nanos = self.host.nanos().saturating_sub(started);
        core.stats.expiry_nanos += nanos;
        core.record_latency("expire-cycle", Duration::from_nanos(nanos));
        core.store.keyspace.next_expiry()
    }
}

impl Core {
    /// What is done `hz` times a second. Returns when it is next due.
    fn round_if_due(&mut self) -> i64 {
        let (now, hz) = (self.time.millis, self.config.hz);
        let interval = 1000 / i64::from(hz);
        // The clock may also have been set back.
        if !(0..interval).contains(&(now - self.upkeep.last_round)) {
            let elapsed = now - mem::replace(&mut self.upkeep.last_round, now);
            self.sample_stats();
            self.memory.note_peak(self.used_memory(), now);
            self.end_hotkeys_if_due();

            // Each client is reviewed about once a second.
            let slots = self.clients.slot_count();
            let share = (slots * elapsed.clamp(interval, 1000) as usize).div_ceil(1000);
            for _ in 0..share.max(5).min(slots) {
                self.upkeep.next_slot = self.upkeep.next_slot.wrapping_add(1);
                if let Some(id) = self.clients.in_slot(self.upkeep.next_slot) {
                    self.review_client(id);
                }
            }
            self.evict_clients();
        }
        self.upkeep.last_round + interval
    }
}
