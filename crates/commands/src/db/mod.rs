//! The one door to the data.
//!
//! A handler reads through [`Db`] and changes data only by its methods and [`Write::commit`].
//! Each change then reaches the [`Journal`], from which the engine serves WATCH, blocked clients,
//! keyspace events and tracking, and the [`Effects`], which feed the log and the replicas.
//!
//! Reads take `&self`, so that a command can hold several values at once. A read that meets an
//! expired key therefore only notes it, and it is removed before the next write or the command's end.

mod effects;
mod event;
mod journal;
mod keys;
mod lapsed;
mod prefetch;
mod read;
mod store;
mod upkeep;
mod wait;
mod write;

use rand::{Rng, SeedableRng, rngs::SmallRng};
use redkite_keyspace::{Database, Keyspace, Limits};

pub use effects::{EffectLog, Effects};
pub use event::{Event, EventClass};
pub use journal::{Change, Journal};
pub(crate) use keys::Slot;
pub use redkite_keyspace::Expiry;
pub use store::{Context, Expiring, Stats, Store};
pub use upkeep::Evicted;
pub use wait::Wait;
pub use write::Write;

use crate::Outcome;

/// One database, as a command sees it.
pub struct Db<'a> {
    store: &'a mut Store,
    index: usize,
    context: Context,
}

impl Db<'_> {
    /// The time of this command, in Unix milliseconds.
    #[inline]
    pub fn now(&self) -> i64 {
        self.context.now
    }

    /// The database's number.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The encoding thresholds, with a fresh seed.
    #[inline]
    pub fn limits(&self) -> Limits {
        let mut limits = self.store.limits;
        limits.seed = self.store.rng.borrow_mut().random();
        limits
    }

    /// The longest string that a command may build. What was once accepted is not refused later.
    pub(crate) fn longest_string(&self) -> usize {
        if self.is_replaying() { usize::MAX / 2 } else { self.store.limits.string_bytes }
    }

    /// A generator of this command's own, from the store's seed.
    pub fn rng(&self) -> SmallRng {
        SmallRng::seed_from_u64(self.store.rng.borrow_mut().random())
    }

    /// Whether the command comes from the log or from a primary, so that its outcome is settled.
    #[inline]
    pub fn is_replaying(&self) -> bool {
        self.context.expiring == Expiring::Ignore
    }

    /// Whether a key given `deadline` should be deleted at once instead.
    #[inline]
    pub fn has_passed(&self, deadline: i64) -> bool {
        deadline <= self.now() && self.context.expiring == Expiring::Remove
    }

    /// Whether anything takes the effects.
    #[inline]
    pub fn is_logging(&self) -> bool {
        self.store.effects.is_enabled()
    }

    /// Logs what `describe` writes in place of the command itself. It runs only if logging is on.
    #[inline]
    pub fn effect(&mut self, describe: impl FnOnce(&mut EffectLog)) {
        self.store.effects.describe(describe);
    }

    /// Whether the caller can wait: it is not inside MULTI or a script.
    pub fn may_block(&self) -> bool {
        self.context.may_block
    }

    /// Whether a script is the caller.
    pub fn in_script(&self) -> bool {
        self.context.in_script
    }

    /// Whether the caller may read keys that the request does not name.
    pub fn may_read_any_key(&self) -> bool {
        !self.context.has_key_restrictions
    }

    /// Whether the caller may read `key`, in a command that names no keys.
    pub fn may_read(&self, key: &[u8]) -> bool {
        let allows = |pattern: &Vec<u8>| crate::glob::matches(pattern, key);
        self.may_read_any_key() || self.store.readable_keys.iter().any(allows)
    }

    /// Whether the command is from a log of the first release.
    pub(crate) fn replays_first_release(&self) -> bool {
        self.store.replays_first_release
    }

    /// Whether this is a node of a cluster.
    pub fn is_cluster(&self) -> bool {
        self.store.keyspace.has_slots()
    }

    /// Ends the command with no reply, to be run again when `wait` is over.
    pub fn block(&mut self, wait: Wait) -> Outcome {
        self.store.wait = Some(wait);
        Ok(())
    }

    /// Every database, with expired keys still in it.
    pub fn keyspace(&self) -> &Keyspace {
        &self.store.keyspace
    }

    /// This database, with expired keys still in it.
    #[inline]
    pub fn database(&self) -> &Database {
        &self.store.keyspace[self.index]
    }

    /// Another database, for the rest of this command.
    pub(crate) fn sibling(&mut self, index: usize) -> Db<'_> {
        self.settle();
        Db { store: self.store, index, context: self.context }
    }
}

impl Drop for Db<'_> {
    #[inline]
    fn drop(&mut self) {
        self.settle();
    }
}
