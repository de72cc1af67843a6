//! Editing a value in place.

use std::ops::{Deref, DerefMut};

use redkite_keyspace::{Edit, Location, ValueType};

use super::{Db, EffectLog, Effects, Event, Journal, Store};
use crate::CommandError;

/// A value out for editing. [`commit`](Self::commit) announces the change.
///
/// A new key is stored only by a commit with changes. An edit of an old one is kept even with no
/// commit, but no watcher, log or replica hears of it: that suits a cache inside the value.
pub struct Write<'d, 'k, T: ValueType> {
    edit: Edit<'d, 'k, T>,
    key: &'k [u8],
    index: usize,
    journal: &'d mut Journal,
    effects: &'d mut Effects,
    dirty: &'d mut u64,
    is_announced: bool,
    is_committed: bool,
}

impl Db<'_> {
    /// The value of `key` for editing, if it exists. It must be a `T`.
    #[inline]
    pub fn write<'k, T: ValueType>(
        &mut self,
        key: &'k [u8],
    ) -> Result<Option<Write<'_, 'k, T>>, CommandError> {
        self.open(key, || None)
    }

    /// The value of `key` for editing, or an empty one.
    #[inline]
    pub fn write_or_create<'k, T: ValueType + Default>(
        &mut self,
        key: &'k [u8],
    ) -> Result<Write<'_, 'k, T>, CommandError> {
        self.write_or_insert_with(key, T::default)
    }

    /// The value of `key` for editing, or the one that `create` gives.
    #[inline]
    pub fn write_or_insert_with<'k, T: ValueType>(
        &mut self,
        key: &'k [u8],
        create: impl FnOnce() -> T,
    ) -> Result<Write<'_, 'k, T>, CommandError> {
        self.open(key, || Some(create()))?.ok_or(CommandError::NO_SUCH_KEY)
    }

    #[inline]
    fn open<'k, T: ValueType>(
        &mut self,
        key: &'k [u8],
        create: impl FnOnce() -> Option<T>,
    ) -> Result<Option<Write<'_, 'k, T>>, CommandError> {
        let location = self.locate_and(key, |store, index, place, now| {
            store.expire_fields(index, place, now, usize::MAX);
        });
        self.open_at(location, key, create)
    }

    #[inline]
    pub(super) fn open_at<'k, T: ValueType>(
        &mut self,
        location: Location,
        key: &'k [u8],
        create: impl FnOnce() -> Option<T>,
    ) -> Result<Option<Write<'_, 'k, T>>, CommandError> {
        let (index, now) = (self.index, self.now());
        let Store { keyspace, journal, effects, dirty, .. } = &mut *self.store;
        let edit = match location.place() {
            Some(place) => keyspace[index].edit(place, key, now)?,
            None => match create() {
                Some(value) => keyspace[index].edit_new(location, key, value, now),
                None => return Ok(None),
            },
        };
        let is_announced = !edit.is_new();
        Ok(Some(Write {
            edit,
            key,
            index,
            journal,
            effects,
            dirty,
            is_announced,
            is_committed: false,
        }))
    }
}

impl<T: ValueType> Write<'_, '_, T> {
    /// Whether the key did not exist.
    pub fn is_new(&self) -> bool {
        self.edit.is_new()
    }

    /// As [`Db::is_logging`].
    #[inline]
    pub fn is_logging(&self) -> bool {
        self.effects.is_enabled()
    }

    /// As [`Db::effect`].
    #[inline]
    pub fn effect(&mut self, describe: impl FnOnce(&mut EffectLog)) {
        self.effects.describe(describe);
    }

    /// Names hash fields that the next event is about.
    #[inline]
    pub(crate) fn touch_fields(&mut self, fields: impl IntoIterator<Item: AsRef<[u8]>>) {
        self.journal.touch_fields(fields);
    }

    /// Sends an event ahead of the commit's.
    #[inline]
    pub fn notify(&mut self, event: Event) {
        self.announce();
        self.journal.notify(self.index, self.key, event);
    }

    /// Ends the edit. With any `changes`, it tells watchers, blocked clients and subscribers,
    /// removes the key if it is left empty, and has the command logged.
    #[inline]
    pub fn commit(self, event: Event, changes: usize) {
        self.finish(Some(event), changes);
    }

    /// As [`commit`](Self::commit), for the second half of a change that is counted already.
    pub(crate) fn commit_uncounted(self, event: Event) {
        *self.dirty -= 1;
        self.finish(Some(event), 1);
    }

    /// As [`commit`](Self::commit), with no event.
    #[inline]
    pub fn commit_silently(self, changes: usize) {
        self.finish(None, changes);
    }

    /// As [`commit_silently`](Self::commit_silently), and WATCH and tracking take no notice
    /// either, as Redis has it for a stream's consumer groups.
    pub(crate) fn commit_unwatched(mut self, changes: usize) {
        *self.dirty += changes as u64;
        self.is_committed = changes > 0;
    }

    #[inline]
    fn finish(mut self, event: Option<Event>, changes: usize) {
        if changes == 0 {
            return;
        }
        *self.dirty += changes as u64;
        self.is_committed = true;
        if self.journal.is_enabled() {
            self.announce();
            self.journal.modified(self.index, self.key, event);
            if self.edit.is_void() {
                self.journal.notify(self.index, self.key, Event::DEL);
            }
        }
    }

    fn announce(&mut self) {
        if !std::mem::replace(&mut self.is_announced, true) {
            self.journal.notify(self.index, self.key, Event::NEW);
        }
    }
}

impl<T: ValueType> Drop for Write<'_, '_, T> {
    #[inline]
    fn drop(&mut self) {
        self.edit.keep(self.is_committed);
    }
}

impl<T: ValueType> Deref for Write<'_, '_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.edit
    }
}

impl<T: ValueType> DerefMut for Write<'_, '_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.edit
    }
}
