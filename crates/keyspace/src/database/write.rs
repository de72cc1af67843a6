//! Putting whole values in and taking them out.

use redkite_encodings::table::{Contents, MAX_INLINE_VALUE};

use super::{Database, Location, Place};
use crate::stored::Object;
use crate::storing::{self, Stored};
use crate::{Adopted, Item, Str, StrRef, Value};

/// Freeing more than this is left to another thread.
const MAX_FREED_IN_PLACE: usize = 64 << 10;
/// A string's pages are few and large, and the next write reuses them while they are in the cache.
const MAX_STRING_FREED_IN_PLACE: usize = 32 << 20;
/// Freeing a larger block may be a call to the system.
const MAX_BLOCK_FREED_IN_PLACE: usize = 4 << 20;

/// What a write does to the key's deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiry {
    /// Removes it.
    Clear,
    /// Leaves it.
    Keep,
    /// Sets it, in Unix milliseconds.
    At(i64),
}

impl From<Option<i64>> for Expiry {
    fn from(deadline: Option<i64>) -> Self {
        deadline.map_or(Self::Clear, Self::At)
    }
}

/// What an entry adds to the database's counts of deadlines.
#[derive(Clone, Copy, Default, PartialEq)]
struct Timing {
    deadline: Option<i64>,
    has_timed_fields: bool,
}

impl Timing {
    #[inline]
    fn of(item: Item<'_>) -> Self {
        Self { deadline: item.deadline(), has_timed_fields: item.has_timed_fields() }
    }
}

impl Database {
    /// Makes `key`, which is or would go `at`, hold a string. Allocates nothing for a short one.
    #[inline]
    pub fn set_string(
        &mut self,
        at: Location,
        key: &[u8],
        bytes: &[u8],
        expiry: Expiry,
        now: i64,
    ) -> Place {
        storing::with_string(StrRef::Bytes(bytes), |value| self.put(at, key, value, expiry, now))
    }

    /// Makes `key` hold a string with no copy. It goes into pages when it is first edited.
    pub fn set_adopted(
        &mut self,
        at: Location,
        key: &[u8],
        string: Adopted,
        expiry: Expiry,
        now: i64,
    ) -> Place {
        self.put(at, key, Stored::Attached(Object::Adopted(string)), expiry, now)
    }

    /// Moves the string at `place` into pages, if it is [adopted](Item::adopted). That is no access.
    pub fn page_string(&mut self, place: Place) {
        if let Some(paged) = self.item(place).adopted().map(|it| Str::from(it.as_ref())) {
            storing::with_typed(paged, |value| self.rewrite(place, value, Expiry::Keep, None));
        }
    }

    /// Makes `key` hold the decimal text of `integer`.
    #[inline]
    pub fn set_integer(
        &mut self,
        at: Location,
        key: &[u8],
        integer: i64,
        expiry: Expiry,
        now: i64,
    ) -> Place {
        storing::with_string(StrRef::Int(integer), |value| self.put(at, key, value, expiry, now))
    }

    /// Makes `key` hold `value`, which must not be [void](Value::is_void).
    pub fn set(
        &mut self,
        at: Location,
        key: &[u8],
        value: Value,
        expiry: Expiry,
        now: i64,
    ) -> Place {
        value.with_stored(|value| self.put(at, key, value, expiry, now))
    }

    /// Sets or clears the deadline of the key at `place`.
    pub fn set_deadline(&mut self, place: Place, deadline: Option<i64>, now: i64) -> Place {
        let entry = self.item(place).0;
        if let Some(object) = entry.attachment().filter(|_| Item(entry).has_timed_fields()) {
            return self.rewrite(
                place,
                Stored::Attached(object.clone()),
                deadline.into(),
                Some(now),
            );
        }
        self.note_write(Item(entry), now);
        self.move_deadline(place, Timing::of(Item(entry)), deadline)
    }

    /// Changes the deadline of a key that has no timed fields.
    fn move_deadline(&mut self, place: Place, old: Timing, deadline: Option<i64>) -> Place {
        let position =
            self.change(place.table, |table| table.set_deadline(place.position, deadline));
        let place = Place { position, ..place };
        self.retime(place, old, Timing { deadline, ..old });
        place
    }

    /// Removes the key at `place`.
    pub fn remove(&mut self, place: Place) {
        self.forget_terms(place);
        let item = Item(self.tables[usize::from(place.table)].entry(place.position));
        if let Some(slots) = &mut self.slots {
            slots.count(item.key(), -1);
        }
        self.count_timing(Timing::of(item), Timing::default());
        let object = self.change(place.table, |table| table.remove_at(place.position));
        self.len -= 1;
        self.discard(object);
        self.trim_queues();
    }

    /// The value at `place` as it is stored, for [`paste`](Self::paste). A large one is shared.
    pub fn copy(&self, place: Place) -> Copied {
        let item = self.item(place);
        let (inline, object) = (item.0.value().to_vec(), item.0.attachment().cloned());
        Copied { inline, object, deadline: item.deadline() }
    }

    /// Makes `key` hold a copied value, with the deadline that it had.
    pub fn paste(&mut self, at: Location, key: &[u8], copied: Copied, now: i64) -> Place {
        let value = copied.object.map_or(Stored::Inline(&copied.inline), Stored::Attached);
        self.put(at, key, value, copied.deadline.into(), now)
    }

    #[inline]
    pub(super) fn put(
        &mut self,
        at: Location,
        key: &[u8],
        value: Stored<'_>,
        expiry: Expiry,
        now: i64,
    ) -> Place {
        let vacancy = match at.found {
            Ok(position) => {
                return self.rewrite(Place { table: at.table, position }, value, expiry, Some(now));
            }
            Err(vacancy) => vacancy,
        };
        let mut buffer = [0; 9];
        let deadline = if let Expiry::At(deadline) = expiry { Some(deadline) } else { None };
        let (mut contents, timing) = self.prepare(value, deadline, &mut buffer);
        if let Some(Object::Extension(value)) = &contents.attachment {
            self.terms.add(key, value);
        }
        contents.stamp = self.tracker.created(now).0;
        let position = self.change(at.table, |table| table.insert_new(vacancy, key, contents));
        let place = Place { table: at.table, position };
        self.len += 1;
        if let Some(slots) = &mut self.slots {
            slots.count(key, 1);
        }
        self.retime(place, Timing::default(), timing);
        if !self.tracker.policy.is_volatile() {
            self.admit(place);
        }
        place
    }

    /// Replaces the value at `place`. With a `now`, that counts as an access.
    #[inline(always)]
    pub(super) fn rewrite(
        &mut self,
        place: Place,
        value: Stored<'_>,
        expiry: Expiry,
        now: Option<i64>,
    ) -> Place {
        let item = self.item(place);
        let old = Timing::of(item);
        now.inspect(|&now| self.note_write(item, now));
        let deadline = match expiry {
            Expiry::Clear => None,
            Expiry::Keep => old.deadline,
            Expiry::At(deadline) => Some(deadline),
        };
        if let Stored::Inline(inline) = value
            && self.tables[usize::from(place.table)].overwrite(place.position, inline)
        {
            return if deadline == old.deadline {
                place
            } else {
                self.move_deadline(place, old, deadline)
            };
        }
        self.repack(place, value, old, deadline)
    }

    #[inline(never)]
    fn repack(
        &mut self,
        place: Place,
        value: Stored<'_>,
        old: Timing,
        deadline: Option<i64>,
    ) -> Place {
        let mut buffer = [0; 9];
        let (contents, new) = self.prepare(value, deadline, &mut buffer);
        self.forget_terms(place);
        if let Some(Object::Extension(value)) = &contents.attachment {
            self.terms.add(
                Item(self.tables[usize::from(place.table)].entry(place.position)).key(),
                value,
            );
        }
        let (position, displaced) = self.change(place.table, |table| {
            let written = table.replace(place.position, contents.value, contents.attachment);
            (table.set_deadline(written.position, contents.deadline), written.old_attachment)
        });
        let place = Place { position, ..place };
        self.discard(displaced);
        self.retime(place, old, new);
        place
    }

    /// Lays a value out as `stored` describes, and counts its bytes.
    #[inline]
    fn prepare<'a>(
        &mut self,
        value: Stored<'a>,
        deadline: Option<i64>,
        buffer: &'a mut [u8; 9],
    ) -> (Contents<'a, Object>, Timing) {
        let (mut inline, attachment) = match value {
            Stored::Inline(inline) => (inline, None),
            Stored::Attached(object) => (&[][..], Some(object)),
        };
        debug_assert!(inline.len() <= MAX_INLINE_VALUE);
        self.bytes += attachment.as_ref().map_or(0, Object::heap_bytes);
        let first_field = attachment.as_ref().and_then(Object::field_deadline);
        let mut due = deadline;
        if let Some(first_field) = first_field {
            buffer[1..].copy_from_slice(&deadline.unwrap_or(0).to_le_bytes());
            inline = &buffer[..if deadline.is_some() { 9 } else { 1 }];
            due = Some(first_field.min(deadline.unwrap_or(i64::MAX)));
        }
        let timing = Timing { deadline, has_timed_fields: first_field.is_some() };
        (Contents { value: inline, attachment, deadline: due, stamp: 0 }, timing)
    }

    #[inline]
    fn retime(&mut self, place: Place, old: Timing, new: Timing) {
        if old == new {
            return;
        }
        self.count_timing(old, new);
        if old.deadline.is_none() && new.deadline.is_some() && self.tracker.policy.is_volatile() {
            self.admit(place);
        }
    }

    #[inline]
    fn count_timing(&mut self, old: Timing, new: Timing) {
        self.expiring += usize::from(new.deadline.is_some());
        self.expiring -= usize::from(old.deadline.is_some());
        self.deadline_sum +=
            i128::from(new.deadline.unwrap_or(0)) - i128::from(old.deadline.unwrap_or(0));
        self.hashes_with_timed_fields += usize::from(new.has_timed_fields);
        self.hashes_with_timed_fields -= usize::from(old.has_timed_fields);
    }

    #[inline]
    fn discard(&mut self, object: Option<Object>) {
        let Some(object) = object else { return };
        let bytes = object.heap_bytes();
        self.bytes -= bytes;
        let is_slow_to_free = match &object {
            Object::String(_) => bytes > MAX_STRING_FREED_IN_PLACE,
            Object::Adopted(_) => bytes > MAX_BLOCK_FREED_IN_PLACE,
            Object::Extension(value) => value.free_effort() > MAX_FREED_IN_PLACE,
            _ => bytes > MAX_FREED_IN_PLACE,
        };
        if is_slow_to_free && let Some(waiting) = self.backlog.admit(bytes, self.bytes) {
            self.discarded.push((object, waiting));
        }
    }
}

/// A value and its deadline, between two keys.
#[derive(Debug)]
pub struct Copied {
    inline: Vec<u8>,
    object: Option<Object>,
    deadline: Option<i64>,
}
