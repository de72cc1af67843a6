//! The policy of `appendfsync always`: a reply waits for a sync, and writers share one.

use std::time::Duration;

use redkite_engine::Core;

use crate::storage::AppendLog;
use crate::worker::Patience;

const LONGEST_GATHERING_NANOS: u64 = 5_000_000;

#[derive(Default)]
pub(super) struct Disk {
    /// Replies to the writes up to here have been released, or their clients killed.
    settled: u64,
    /// When the running sync began, in the host's nanoseconds.
    began: Option<u64>,
    gathering: Option<Gathering>,
}

/// The clients that a sync has just released are about to write again. A sync that started at once
/// would miss them, and the clients would split into two groups that each wait for two syncs.
#[derive(Clone, Copy)]
struct Gathering {
    batches: usize,
    until: u64,
}

impl Disk {
    /// With the policy off, nothing is owed for the writes so far.
    pub fn excuse(&mut self, position: u64) {
        *self = Self { settled: position, ..Self::default() };
    }

    pub fn settled(&self) -> u64 {
        self.settled
    }

    /// Takes in a finished sync, starts the next, and returns the position that is safe.
    /// The output so far must have been stamped, and none released.
    pub fn advance(
        &mut self,
        log: &mut AppendLog,
        core: &mut Core,
        patience: Patience,
        nanos: impl Fn() -> u64,
    ) -> u64 {
        // A log that is still getting its first base has promised nothing.
        if log.durable().is_none() || log.appended() == self.settled {
            (self.settled, self.began) = (log.appended(), None);
            return self.settled;
        }
        log.sync(core, false, Patience::Poll);
        let has_just_ended = !log.is_syncing() && self.note_end(core, nanos());
        let is_gathered = |it: Gathering| core.held_batches() >= it.batches || nanos() >= it.until;
        let is_due = !has_just_ended && !log.is_syncing() && self.gathering.is_none_or(is_gathered);
        if is_due || patience == Patience::Wait {
            (self.began, self.gathering) = (Some(nanos()), None);
            log.sync(core, true, patience);
            if !log.is_syncing() {
                self.note_end(core, nanos());
                self.kill_writers_of_the_unsynced(log, core);
            }
        }
        self.settled = self.settled.max(log.durable().unwrap_or(0));
        self.settled
    }

    /// Returns whether a sync of ours was running.
    fn note_end(&mut self, core: &mut Core, now: u64) -> bool {
        let Some(began) = self.began.take() else { return false };
        let took = now.saturating_sub(began);
        core.record_latency("aof-fsync-always", Duration::from_nanos(took));
        let until = now + (took / 2).min(LONGEST_GATHERING_NANOS);
        self.gathering = Some(Gathering { batches: core.held_batches(), until });
        true
    }

    /// A sync that cannot start, or has ended short, has failed. Readers go on, as writes are now
    /// refused and the log may stay broken for long.
    fn kill_writers_of_the_unsynced(&mut self, log: &AppendLog, core: &mut Core) {
        let safe = self.settled.max(log.durable().unwrap_or(0));
        if safe < log.appended() {
            core.kill_held(|client| client.last_write() > safe);
        }
        self.settled = log.appended();
    }

    /// How long the driver may sleep before a sync that is being put off is due.
    pub fn longest_sleep(&self, log: &AppendLog, now: impl FnOnce() -> u64) -> Duration {
        if self.settled >= log.appended() || log.is_syncing() {
            return Duration::MAX;
        }
        let until = self.gathering.map_or(0, |it| it.until);
        Duration::from_nanos(until.saturating_sub(now()))
    }
}
