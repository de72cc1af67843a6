//! Looking keys up.

use std::borrow::Cow;

use redkite_keyspace::hash::LiveHash;
use redkite_keyspace::{Hash, Item, StrRef, ValueRef, ValueType, WrongType};

use super::store::Deferred;
use super::{Db, Expiring};
use crate::CommandError;

impl From<WrongType> for CommandError {
    fn from(_: WrongType) -> Self {
        Self::WRONG_TYPE
    }
}

impl Db<'_> {
    /// The value of `key`, which must be a `T`.
    #[inline]
    pub fn read<T: ValueType>(&self, key: &[u8]) -> Result<Option<Cow<'_, T>>, CommandError> {
        let Some(item) = self.lookup(key) else { return Ok(None) };
        let mut value = item.get::<T>()?;
        if self.is_due(item) {
            value.to_mut().drop_expired_fields(self.now());
        }
        Ok(Some(value))
    }

    /// The value of `key`, which must be a string.
    #[inline(always)]
    pub fn read_string(&self, key: &[u8]) -> Result<Option<StrRef<'_>>, CommandError> {
        Ok(self.lookup(key).map(Item::string).transpose()?)
    }

    /// As [`read_string`](Self::read_string), for a pass over its bits. Later passes will be
    /// quicker, since a string that was kept whole then goes into pages.
    pub(crate) fn read_bits(&self, key: &[u8]) -> Result<Option<StrRef<'_>>, CommandError> {
        let item = self.lookup(key);
        if item.and_then(Item::adopted).is_some() {
            self.store.deferred.borrow_mut().push(Deferred::PageString(key.to_vec()));
        }
        Ok(item.map(Item::string).transpose()?)
    }

    /// The value of `key`, whatever its type, and its deadline.
    pub fn read_any(&self, key: &[u8]) -> Option<(ValueRef<'_>, Option<i64>)> {
        let item = self.lookup(key)?;
        let mut value = item.value();
        if let (ValueRef::Hash(hash), true) = (&mut value, self.is_due(item)) {
            hash.to_mut().drop_expired_fields(self.now());
        }
        Some((value, item.deadline()))
    }

    /// Whether `key` exists. If so it must hold a `T`. This is no access.
    #[inline]
    pub fn check<T: ValueType>(&self, key: &[u8]) -> Result<bool, CommandError> {
        match self.peek(key) {
            Some(item) if !item.is::<T>() => Err(CommandError::WRONG_TYPE),
            found => Ok(found.is_some()),
        }
    }

    /// The live item of `key`. This counts as a hit or a miss, and as an access for eviction.
    #[inline(always)]
    pub fn lookup(&self, key: &[u8]) -> Option<Item<'_>> {
        let item = self.inspect(key)?;
        if !self.context.no_touch {
            self.database().note_read(item, self.now());
        }
        Some(item)
    }

    /// The live item of `key`. This counts as a hit or a miss, but is no access.
    #[inline(always)]
    pub fn inspect(&self, key: &[u8]) -> Option<Item<'_>> {
        let item = self.peek(key);
        self.count_lookup(key, item.is_some());
        item
    }

    #[inline]
    pub(super) fn count_lookup(&self, key: &[u8], is_hit: bool) {
        let counter = if is_hit { &self.store.stats.hits } else { &self.store.stats.misses };
        counter.set(counter.get() + 1);
        if !is_hit && self.store.journal.reports_misses() {
            self.report_miss(key);
        }
    }

    #[cold]
    fn report_miss(&self, key: &[u8]) {
        self.store.deferred.borrow_mut().push(Deferred::ReportMiss(key.to_vec()));
    }

    /// The live item of `key`, leaving no trace in the statistics.
    #[inline]
    pub fn peek(&self, key: &[u8]) -> Option<Item<'_>> {
        self.database().get(key).filter(|&item| self.is_live(item))
    }

    /// Whether `item`, from this database, has not expired. If it has, it will be removed.
    #[inline(always)]
    pub fn is_live(&self, item: Item<'_>) -> bool {
        !self.is_due(item) || self.survives(item)
    }

    /// Whether `item` is past its deadline, with no removal arranged.
    #[inline]
    pub(crate) fn has_expired(&self, item: Item<'_>) -> bool {
        self.is_due(item) && item.is_expired(self.now())
    }

    #[inline(always)]
    pub(super) fn is_due(&self, item: Item<'_>) -> bool {
        item.is_due(self.now()) && self.context.expiring != Expiring::Ignore
    }

    #[cold]
    fn survives(&self, item: Item<'_>) -> bool {
        if self.context.expiring == Expiring::Remove {
            self.store.deferred.borrow_mut().push(Deferred::Expire(item.key().to_vec()));
        }
        !item.is_expired(self.now())
            && item
                .get::<Hash>()
                .is_ok_and(|hash| !LiveHash::new(hash, Some(self.now())).is_empty())
    }
}
