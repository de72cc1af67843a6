//! The removals that no command asked for: expiry and eviction. Each is logged as a DEL or HDEL.

use redkite_keyspace::{Location, Place};

use super::store::Deferred;
use super::{Db, Event, Store};

/// The fields of one hash that the sweep expires at a time.
const FIELDS_AT_A_TIME: usize = 64;

/// How a slice of eviction ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Evicted {
    /// The data is within its limit.
    Enough,
    /// The steps ran out first.
    Unfinished,
    /// The policy has no key left to drop.
    NothingLeft,
}

impl Db<'_> {
    /// Finds `key` for a write, having removed it if it has expired. A hash that is still there may
    /// keep some lapsed fields.
    #[inline]
    pub(super) fn locate(&mut self, key: &[u8]) -> Location {
        self.locate_and(key, |_, _, _, _| {})
    }

    /// As [`locate`](Self::locate), and gives such a hash to `tidy`, with its database and the time.
    #[inline]
    pub(super) fn locate_and(
        &mut self,
        key: &[u8],
        tidy: impl FnOnce(&mut Store, usize, Place, i64),
    ) -> Location {
        self.settle();
        let (location, item) = self.database().search(key);
        let Some(place) = location.place().filter(|_| item.is_some_and(|it| self.is_due(it)))
        else {
            return location;
        };
        if let Some(place) = self.expire(key, place) {
            tidy(self.store, self.index, place, self.context.now);
        }
        self.database().locate(key)
    }

    /// Returns the place of `key` if it is still due.
    #[cold]
    fn expire(&mut self, key: &[u8], due: Place) -> Option<Place> {
        if !self.store.expire_key(self.index, due, self.context.now) {
            self.store.thin_hash(self.index, due, self.context.now);
        }
        let (location, item) = self.database().search(key);
        location.place().filter(|_| item.is_some_and(|item| self.is_due(item)))
    }

    /// Does what the reads so far have left to be done.
    #[inline]
    pub(crate) fn settle(&mut self) {
        if !self.store.deferred.get_mut().is_empty() {
            self.run_deferred();
        }
    }

    #[cold]
    fn run_deferred(&mut self) {
        for deferred in self.store.deferred.take() {
            match deferred {
                Deferred::Expire(key) => _ = self.locate(&key),
                Deferred::ReportMiss(key) => self.notify(&key, Event::KEY_MISS),
                Deferred::PageString(key) => {
                    let database = &mut self.store.keyspace[self.index];
                    database.locate(&key).place().inspect(|&place| database.page_string(place));
                }
            }
        }
    }
}

impl Store {
    /// Removes what has expired by `now`, in at most `steps` steps of about a microsecond each.
    /// Returns whether any is left.
    pub fn expire_due(&mut self, now: i64, steps: usize) -> bool {
        let due = self.keyspace.databases_due(now);
        // An equal share keeps a mass expiry in one database from delaying the others.
        let share = steps.div_ceil(due.len().max(1));
        for index in due.into_iter().take(steps) {
            let mut spent = 0;
            while spent < share && self.keyspace[index].next_expiry().is_some_and(|it| it <= now) {
                spent += 1;
                if let Some(place) = self.keyspace[index].sweep(now)
                    && !self.expire_key(index, place, now)
                {
                    spent += self.expire_fields(index, place, now, FIELDS_AT_A_TIME);
                }
            }
        }
        self.keyspace.next_expiry().is_some_and(|expiry| expiry <= now)
    }

    /// Drops keys by the keyspace's policy until its data takes at most `limit` bytes, in at most
    /// `steps` steps of under a microsecond each. `samples` is `maxmemory-samples`.
    pub fn evict(&mut self, limit: usize, samples: usize, now: i64, steps: usize) -> Evicted {
        let mut bytes = self.keyspace.heap_bytes();
        for _ in 0..steps {
            if bytes <= limit {
                return Evicted::Enough;
            }
            let Some(index) = self.keyspace.database_to_evict_from(self.rng.get_mut()) else {
                return Evicted::NothingLeft;
            };
            let before = self.keyspace[index].heap_bytes();
            if let Some(place) = self.keyspace[index].victim(samples, now, self.rng.get_mut()) {
                self.stats.evicted_keys += 1;
                self.remove_unasked(index, place, Event::EVICTED);
            }
            bytes = bytes + self.keyspace[index].heap_bytes() - before;
        }
        if bytes <= limit { Evicted::Enough } else { Evicted::Unfinished }
    }

    /// Removes the key at `place` if it has expired as a whole, and says whether it had.
    fn expire_key(&mut self, index: usize, place: Place, now: i64) -> bool {
        let is_expired = self.keyspace[index].item(place).is_expired(now);
        if is_expired {
            self.stats.expired_keys += 1;
            self.remove_unasked(index, place, Event::EXPIRED);
        }
        is_expired
    }

    fn remove_unasked(&mut self, index: usize, place: Place, event: Event) {
        if self.effects.is_enabled() || self.journal.is_enabled() {
            let key = self.keyspace[index].item(place).key();
            self.effects.record_own(index, [b"DEL", key].into_iter());
            self.journal.modified(index, key, Some(event));
        }
        self.keyspace[index].remove(place);
    }
}
