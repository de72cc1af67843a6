//! Where each change to a key reaches those who care: WATCH, blocked clients, client-side caches
//! and the subscribers of keyspace events.

use std::io::Write;
use std::mem;

use redkite_commands::{Change, Event, EventClass, Store};
use redkite_keyspace::Keyspace;

use crate::{ClientId, Core};

impl Core {
    /// Has the store record changes only while someone could care.
    pub(crate) fn refresh_journal(&mut self) {
        let events = self.config.notify_keyspace_events;
        let is_wanted = !events.is_empty() && self.pubsub.has_listeners()
            || !self.watchers.is_empty()
            || !self.leases.is_empty()
            || self.search.catalog.has_indexes()
            || !self.blocked.by_key.is_empty()
            || self.is_writable_replica()
            || self.tracking.clients > 0;
        self.store.journal.enable(is_wanted, events.contains(EventClass::KeyMiss as u8));
        self.store.journal.name_fields(self.wants_field_events());
    }

    fn is_writable_replica(&self) -> bool {
        self.status.replica && !self.config.replica_read_only
    }

    /// Acts on the changes since the last call, which are `writer`'s if they are any client's.
    #[inline(never)]
    pub(crate) fn read_journal(&mut self, writer: Option<ClientId>) {
        let mut journal = mem::take(&mut self.spare_journal);
        self.store.journal.swap_changes(&mut journal);
        for change @ Change { db, key, event, is_modified, .. } in journal.iter() {
            if is_modified {
                let is_expiry = event == Some(Event::EXPIRED);
                self.touch_watchers(db, key, is_expiry);
                self.blocked.key_changed(db, key);
                self.cancel_lease(db, key);
                if let Some(writer) = writer.filter(|_| self.is_writable_replica()) {
                    let is_local = !self.clients[writer].peer.role.is_replayed();
                    self.upkeep.own_deadlines.note(&self.store, db, key, is_local);
                }
                if db == 0 {
                    self.reindex(key);
                }
                if self.tracking.clients > 0 {
                    self.invalidate(key, writer.filter(|_| !is_expiry));
                }
            }
            if let Some(event) = event {
                self.announce(db, key, event);
                self.announce_fields(change);
            }
        }
        journal.clear();
        self.spare_journal = journal;
    }

    fn announce(&mut self, db: usize, key: &[u8], event: Event) {
        let events = self.config.notify_keyspace_events;
        if !events.contains(event.class as u8) || !self.pubsub.has_listeners() {
            return;
        }
        let name = event.name.as_bytes();
        let mut channel = Vec::with_capacity(key.len() + 48);
        for (letter, kind, subject, message) in
            [(b'K', "keyspace", key, name), (b'E', "keyevent", name, key)]
        {
            if events.contains(letter) {
                channel.clear();
                _ = write!(channel, "__{kind}@{db}__:");
                channel.extend_from_slice(subject);
                self.publish(&channel, message);
            }
        }
    }

    /// Replaces all the data, as a full sync does. The old data becomes garbage.
    pub fn replace_keyspace(&mut self, keyspace: Keyspace) {
        let databases = 0..self.store.keyspace.databases().len();
        self.replace_databases(databases, |store| store.keyspace.replace(keyspace));
    }

    /// Runs `replace`, which changes whole databases past the journal, and tells those who care.
    pub(crate) fn replace_databases(
        &mut self,
        databases: impl IntoIterator<Item = usize> + Clone,
        replace: impl FnOnce(&mut Store),
    ) {
        databases.clone().into_iter().for_each(|db| self.touch_watchers_in(db));
        replace(&mut self.store);
        for db in databases {
            self.touch_watchers_in(db);
            self.blocked.database_changed(db);
            self.cancel_leases_in(db);
            if db == 0 {
                self.refill_indexes();
            }
        }
        self.invalidate_all();
    }
}
