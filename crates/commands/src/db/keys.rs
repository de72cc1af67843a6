//! Writing, expiring, moving and deleting whole keys.

use std::ptr;

use redkite_keyspace::{Adopted, Copied, Database, Expiry, Item, Location, Place, Value};
use redkite_protocol::{Request, SharedBytes};
use redkite_series::Series;

use super::{Db, Event};

/// A key found for writing, so that a command can look at it and then replace it in one lookup.
pub(crate) struct Slot<'d, 'a, 'k> {
    db: &'d mut Db<'a>,
    key: &'k [u8],
    location: Location,
}

impl<'a> Db<'a> {
    #[inline]
    pub(crate) fn slot<'k>(&mut self, key: &'k [u8]) -> Slot<'_, 'a, 'k> {
        Slot { location: self.locate(key), db: self, key }
    }

    /// Makes `key` hold a string, whatever it held.
    #[inline]
    pub fn set_string(&mut self, key: &[u8], bytes: &[u8], expiry: Expiry, event: Event) {
        self.slot(key).set_string(bytes, expiry, event);
    }

    /// Makes `key` hold `value` with no deadline, whatever it held. An empty collection deletes it.
    pub fn store(&mut self, key: &[u8], value: impl Into<Value>, event: Event) {
        self.store_until(key, value.into(), None, event);
    }

    /// As [`store`](Self::store), with a deadline.
    pub fn store_until(&mut self, key: &[u8], value: Value, deadline: Option<i64>, event: Event) {
        if value.is_void() {
            self.delete(key);
        } else {
            let put = |db: &mut Database, at, now| db.set(at, key, value, deadline.into(), now);
            self.slot(key).replace(put, event);
            self.settle_copy(key);
        }
    }

    /// After a value has come to `key` as a copy. A time series knows its own name, and under a
    /// new one has no links to others.
    pub(crate) fn settle_copy(&mut self, key: &[u8]) {
        // A peek would expire a hash's fields, and log that ahead of the command that brings them.
        let series = self
            .database()
            .get(key)
            .filter(|item| item.is::<Series>())
            .and_then(|item| item.get::<Series>().ok());
        if series.is_some_and(|series| *series.name != *key)
            && let Ok(Some(mut series)) = self.write::<Series>(key)
        {
            (series.name, series.source) = (key.into(), None);
            series.retain_rules(|_| false);
        }
    }

    /// Deletes `key`, and says whether it existed.
    #[inline]
    pub fn delete(&mut self, key: &[u8]) -> bool {
        self.slot(key).delete(Event::DEL)
    }

    /// Logs a plain DEL in place of the command.
    pub(crate) fn log_del(&mut self, key: &[u8]) {
        self.effect(|log| _ = log.command("DEL").arg(key));
    }

    fn notify_overwrite(&mut self, key: &[u8], old: Option<&str>, new: &str) {
        if let Some(old) = old {
            self.notify(key, Event::OVERWRITTEN);
            if old != new {
                self.notify(key, Event::TYPE_CHANGED);
            }
        }
    }

    /// Sends an event that goes with a change already made.
    #[inline]
    pub fn notify(&mut self, key: &[u8], event: Event) {
        self.store.journal.notify(self.index, key, event);
    }
}

impl<'d, 'a, 'k> Slot<'d, 'a, 'k> {
    pub(crate) fn key(&self) -> &'k [u8] {
        self.key
    }

    #[inline]
    pub(crate) fn item(&self) -> Option<Item<'_>> {
        Some(self.db.database().item(self.location.place()?))
    }

    /// The item, for a write that also answers with it, and so counts as a read.
    #[inline]
    pub(crate) fn read(&self) -> Option<Item<'_>> {
        let item = self.item();
        self.db.count_lookup(self.key, item.is_some());
        item
    }

    pub(crate) fn copy(&self) -> Option<Copied> {
        Some(self.db.database().copy(self.location.place()?))
    }

    /// Whether a value stored with `expiry` would have expired already.
    #[inline]
    pub(crate) fn is_dead_on_arrival(&self, expiry: Expiry) -> bool {
        matches!(expiry, Expiry::At(deadline) if self.db.has_passed(deadline))
    }

    #[inline]
    pub(crate) fn set_string(self, bytes: &[u8], expiry: Expiry, event: Event) -> &'d mut Db<'a> {
        let key = self.key;
        self.replace(|db, at, now| db.set_string(at, key, bytes, expiry, now), event)
    }

    /// Stores `bytes`, which are an argument of `request`. A large one keeps its read buffer.
    #[inline]
    pub(crate) fn set_argument(
        self,
        bytes: &[u8],
        request: Request<'_>,
        expiry: Expiry,
        event: Event,
    ) -> &'d mut Db<'a> {
        if Adopted::suits(bytes.len()) {
            return self.adopt(bytes, request, expiry, event);
        }
        self.set_string(bytes, expiry, event)
    }

    #[cold]
    fn adopt(
        self,
        bytes: &[u8],
        request: Request<'_>,
        expiry: Expiry,
        event: Event,
    ) -> &'d mut Db<'a> {
        let shared =
            request.iter().position(|it| ptr::eq(it, bytes)).and_then(|at| request.shared(at));
        let capacity = shared.as_ref().map_or(0, SharedBytes::capacity);
        let Some(string) = shared.and_then(|shared| Adopted::new(shared, capacity)) else {
            return self.set_string(bytes, expiry, event);
        };
        let key = self.key;
        self.replace(|db, at, now| db.set_adopted(at, key, string, expiry, now), event)
    }

    /// Stores a copied value. `vacate` then removes its source, if it is moving, since the events
    /// of a move go in that order: `new`, the source's, and `event`.
    pub(crate) fn paste(mut self, copied: Copied, vacate: impl FnOnce(&mut Db<'a>), event: Event) {
        let (key, old_kind) = (self.key, self.item().map(Item::type_name));
        if old_kind.is_some() {
            self.db.notify(key, Event::NEW);
        }
        let place = self.put(|db, at, now| db.paste(at, key, copied, now));
        let new_kind = self.db.database().item(place).type_name();
        vacate(self.db);
        self.changed(event).notify_overwrite(key, old_kind, new_kind);
    }

    /// Stores a counter's new value. To subscribers that is an edit, not an overwrite.
    #[inline]
    pub(crate) fn set_integer(
        mut self,
        integer: i64,
        expiry: Expiry,
        event: Event,
    ) -> &'d mut Db<'a> {
        let key = self.key;
        self.put(|db, at, now| db.set_integer(at, key, integer, expiry, now));
        self.changed(event)
    }

    /// As [`set_integer`](Self::set_integer), for a counter with a fraction.
    pub(crate) fn set_float(
        mut self,
        digits: &[u8],
        expiry: Expiry,
        event: Event,
    ) -> &'d mut Db<'a> {
        let key = self.key;
        self.put(|db, at, now| db.set_string(at, key, digits, expiry, now));
        self.changed(event)
    }

    /// Stores an edited copy of the key's value. To subscribers that is an edit, not an overwrite.
    pub(crate) fn revise(mut self, value: Value, event: Event) {
        let key = self.key;
        self.put(|db, at, now| db.set(at, key, value, Expiry::Keep, now));
        self.changed(event);
    }

    /// Gives the key a deadline, or deletes it if that has passed, and logs which.
    pub(crate) fn expire_at(self, deadline: i64) {
        let (Some(place), key, now) = (self.location.place(), self.key, self.db.now()) else {
            return;
        };
        if self.db.has_passed(deadline) {
            self.db.store.stats.expired_keys += 1;
            self.db.log_del(key);
            self.delete(Event::DEL);
        } else {
            self.db.store.keyspace[self.db.index].set_deadline(place, Some(deadline), now);
            let db = self.changed(Event::EXPIRE);
            db.effect(|log| _ = log.command("PEXPIREAT").arg(key).integer(deadline));
        }
    }

    /// Clears the key's deadline, and says whether it had one.
    pub(crate) fn persist(self) -> bool {
        let has_deadline = self.item().and_then(Item::deadline).is_some();
        if let (Some(place), true, key, now) =
            (self.location.place(), has_deadline, self.key, self.db.now())
        {
            self.db.store.keyspace[self.db.index].set_deadline(place, None, now);
            self.changed(Event::PERSIST).effect(|log| _ = log.command("PERSIST").arg(key));
        }
        has_deadline
    }

    #[inline]
    pub(crate) fn delete(self, event: Event) -> bool {
        let Some(place) = self.location.place() else { return false };
        self.db.store.keyspace[self.db.index].remove(place);
        self.changed(event);
        true
    }

    #[inline]
    fn replace(
        mut self,
        put: impl FnOnce(&mut Database, Location, i64) -> Place,
        event: Event,
    ) -> &'d mut Db<'a> {
        let old_kind = self.db.store.journal.is_enabled().then(|| self.item().map(Item::type_name));
        let place = self.put(put);
        if let Some(old_kind) = old_kind {
            self.db.notify_overwrite(
                self.key,
                old_kind,
                self.db.database().item(place).type_name(),
            );
        }
        self.changed(event)
    }

    #[inline]
    fn put(&mut self, put: impl FnOnce(&mut Database, Location, i64) -> Place) -> Place {
        if self.location.place().is_none() {
            self.db.notify(self.key, Event::NEW);
        }
        let now = self.db.now();
        put(&mut self.db.store.keyspace[self.db.index], self.location, now)
    }

    #[inline]
    fn changed(self, event: Event) -> &'d mut Db<'a> {
        self.db.store.dirty += 1;
        self.db.store.journal.modified(self.db.index, self.key, Some(event));
        self.db
    }
}
