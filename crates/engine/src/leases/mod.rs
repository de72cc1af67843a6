//! Leases on absent keys, so that one client fills a cache miss and none stores a stale value.
//!
//! A lease is no part of the data: it is not saved or replicated, and SETLEASE is logged as SET.
//! Whatever could make a filler's value stale ends its lease, and wakes the clients that wait.

mod commands;

use redkite_commands::{Access, Flag, Spec};
use redkite_protocol::Request;

use crate::Core;
pub(crate) use commands::COMMANDS;

const NANOS_PER_MILLI: u64 = 1_000_000;
/// How many ended leases one tick removes.
const ENDINGS_PER_TICK: usize = 500;

impl Core {
    /// Cancels every token that GETLEASE has given. Call it when another server may come to take
    /// writes for this one's keys.
    pub fn cancel_leases(&mut self) {
        if !self.leases.is_empty() {
            (0..self.store.keyspace.databases().len()).for_each(|db| self.cancel_leases_in(db));
        }
    }

    pub(crate) fn cancel_leases_in(&mut self, db: usize) {
        if !self.leases.is_empty() {
            self.leases.remove_database(db);
            self.blocked.database_changed(db);
            self.refresh_for_leases();
        }
    }

    pub(crate) fn cancel_lease(&mut self, db: usize, key: &[u8]) {
        if self.leases.remove(db, key) {
            self.blocked.key_changed(db, key);
            self.refresh_for_leases();
        }
    }

    /// Cancels the leases on the keys that a command meant to write. The journal is not enough:
    /// DEL and SET XX change nothing on an absent key, yet tell that its source has changed.
    pub(crate) fn cancel_leases_written_by(&mut self, spec: &Spec, request: Request<'_>) {
        if self.leases.is_empty() || !spec.has(Flag::Write) || commands::is_own(spec) {
            return;
        }
        let db = self.client_mut().db;
        spec.for_each_key(request, |position, access| {
            if access.intersects(Access::INSERT | Access::UPDATE | Access::DELETE) {
                self.cancel_lease(db, &request[position]);
            }
        });
    }

    /// Removes a slice of the leases that have ended.
    pub(crate) fn end_leases(&mut self) {
        for _ in 0..ENDINGS_PER_TICK {
            let ended = self.leases.first().filter(|&(ends, ..)| ends <= self.time.nanos);
            let Some((_, db, key)) = ended else { return };
            self.cancel_lease(db, &key.clone());
        }
    }

    /// In Unix milliseconds.
    pub(crate) fn next_lease_end(&self) -> Option<i64> {
        let left = self.leases.first()?.0.saturating_sub(self.time.nanos);
        Some(self.time.millis + left.div_ceil(NANOS_PER_MILLI) as i64)
    }

    fn refresh_for_leases(&mut self) {
        self.refresh_observers();
        self.refresh_journal();
    }
}
