//! Hashes in which some fields have lapsed. No command waits for all of those to be removed.
//!
//! A read looks past them, and a write removes only the ones that it names. Each also removes a
//! few more, and the sweep takes the rest.

use redkite_keyspace::hash::LiveHash;
use redkite_keyspace::{Hash, Place};
use redkite_protocol::OwnedRequest;

use super::{Db, Event, Store, Write};
use crate::{Args, CommandError};

/// The lapsed fields that a command removes from a hash that it meets.
const FIELDS_PER_LOOKUP: usize = 32;
/// A larger hash with no live field goes whole, and is freed on another thread.
const MAX_EMPTIED_BY_FIELD: usize = 1024;

impl Db<'_> {
    /// The hash at `key` without its lapsed fields, or an empty one.
    #[inline]
    pub fn read_hash(&self, key: &[u8]) -> Result<LiveHash<'_>, CommandError> {
        let Some(item) = self.lookup(key) else { return Ok(LiveHash::default()) };
        Ok(LiveHash::new(item.get()?, self.is_due(item).then(|| self.now())))
    }

    /// The hash at `key` for editing, or an empty one. No field that `args` name has lapsed, but
    /// others may have.
    #[inline]
    pub(crate) fn write_hash<'k>(
        &mut self,
        key: &'k [u8],
        args: &Args<'_>,
    ) -> Result<Write<'_, 'k, Hash>, CommandError> {
        let request = args.request();
        let location = self.locate_and(key, |store, index, place, now| {
            store.remove_fields(index, place, now, |hash, removed| {
                for name in request.skip(2).iter() {
                    if hash.get(name).and_then(|it| it.deadline).is_some_and(|it| it < now) {
                        hash.remove(name);
                        removed.push(name);
                    }
                }
            });
        });
        self.open_at(location, key, || Some(Hash::default()))?.ok_or(CommandError::NO_SUCH_KEY)
    }
}

impl Store {
    /// Removes a few lapsed fields of the hash at `place`, or all of it if none is live.
    pub(super) fn thin_hash(&mut self, index: usize, place: Place, now: i64) {
        let item = self.keyspace[index].item(place);
        let Ok(hash) = item.get::<Hash>() else { return };
        let len = hash.len();
        match (LiveHash::new(hash, Some(now)).is_empty(), len) {
            (false, _) => _ = self.expire_fields(index, place, now, FIELDS_PER_LOOKUP),
            (true, ..=MAX_EMPTIED_BY_FIELD) => _ = self.expire_fields(index, place, now, len),
            (true, _) => self.remove_lapsed_hash(index, place),
        }
    }

    /// Removes up to `limit` lapsed fields of the hash at `place`, and counts them.
    pub(super) fn expire_fields(
        &mut self,
        index: usize,
        place: Place,
        now: i64,
        limit: usize,
    ) -> usize {
        self.remove_fields(index, place, now, |hash, removed| {
            hash.expire_due(now - 1, limit, |name| removed.push(name));
        })
    }

    /// Announces and counts the lapsed fields that `remove` takes out, and adds to a request.
    fn remove_fields(
        &mut self,
        index: usize,
        place: Place,
        now: i64,
        remove: impl FnOnce(&mut Hash, &mut OwnedRequest),
    ) -> usize {
        let key = self.keyspace[index].item(place).key().to_vec();
        let Ok(mut hash) = self.keyspace[index].edit::<Hash>(place, &key, now) else { return 0 };
        let mut hdel: OwnedRequest = [b"HDEL", &key[..]].into_iter().collect();
        remove(&mut hash, &mut hdel);
        let names = hdel.as_request().skip(2);
        if !names.is_empty() {
            self.stats.expired_fields += names.len() as u64;
            self.effects.record(Some(index), hdel.as_request());
            self.journal.touch_fields(names.iter());
            self.journal.modified(index, &key, Some(Event::FIELDS_EXPIRED));
            if hash.is_void() {
                self.journal.notify(index, &key, Event::DEL);
            }
        }
        names.len()
    }

    fn remove_lapsed_hash(&mut self, index: usize, place: Place) {
        let item = self.keyspace.databases()[index].item(place);
        let (key, hash) = (item.key(), item.get::<Hash>().unwrap_or_default());
        self.stats.expired_fields += hash.len() as u64;
        self.effects.record_own(index, [b"DEL", key].into_iter());
        self.journal.touch_fields(hash.iter().map(|field| field.name));
        self.journal.modified(index, key, Some(Event::FIELDS_EXPIRED));
        self.journal.notify(index, key, Event::DEL);
        self.keyspace[index].remove(place);
    }
}
