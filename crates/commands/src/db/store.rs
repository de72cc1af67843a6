//! The data, with everything that records its changes.

use std::cell::{Cell, RefCell};

use rand::{Rng, SeedableRng, rngs::SmallRng};
use redkite_keyspace::{Keyspace, Limits};
use redkite_protocol::{Reply, Request};

use super::{Db, Effects, Journal, Wait};
use crate::{Args, Outcome, Run};

/// What a command does about a key that is past its deadline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expiring {
    /// Removes it.
    #[default]
    Remove,
    /// Reads it as absent and leaves it: on a replica, or while writes are paused.
    Hide,
    /// Treats it as live: for the log's commands and a primary's, which bring their own DEL.
    Ignore,
}

/// The circumstances of one command.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Context {
    /// The time, in Unix milliseconds.
    pub now: i64,
    /// Whether the caller can wait.
    pub may_block: bool,
    /// What to do about expired keys.
    pub expiring: Expiring,
    /// Whether reads leave no trace for eviction, as under CLIENT NO-TOUCH.
    pub no_touch: bool,
    /// Whether a script is the caller, so that the order of a reply must not depend on a hash.
    pub in_script: bool,
    /// Whether the caller's ACL keeps some key from it, so that it may not follow key patterns.
    pub has_key_restrictions: bool,
}

impl Context {
    /// A command at `now` that cannot wait.
    #[inline]
    pub fn at(now: i64) -> Self {
        Self { now, ..Self::default() }
    }
}

/// Counters for INFO.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// Reads that found their key.
    pub hits: Cell<u64>,
    /// Reads that did not.
    pub misses: Cell<u64>,
    /// Keys removed at their deadline.
    pub expired_keys: u64,
    /// Hash fields removed at their deadline.
    pub expired_fields: u64,
    /// Keys removed for `maxmemory`.
    pub evicted_keys: u64,
}

/// What a read leaves to be done, since it cannot change anything itself.
pub(super) enum Deferred {
    Expire(Vec<u8>),
    ReportMiss(Vec<u8>),
    PageString(Vec<u8>),
}

/// A keyspace behind the door that every write leaves by.
pub struct Store {
    /// The data. A change made directly is seen by no watcher, log or replica.
    pub keyspace: Keyspace,
    /// The encoding thresholds.
    pub limits: Limits,
    /// The changes, for WATCH, blocked clients, events and tracking.
    pub journal: Journal,
    /// The changes, for the log and the replicas.
    pub effects: Effects,
    /// Counters.
    pub stats: Stats,
    /// The patterns of the keys that the caller may read, while it [has restrictions](Context).
    pub readable_keys: Vec<Vec<u8>>,
    /// Whether the running command is from a log of the first release.
    pub replays_first_release: bool,
    pub(super) dirty: u64,
    pub(super) rng: RefCell<SmallRng>,
    pub(super) deferred: RefCell<Vec<Deferred>>,
    pub(super) wait: Option<Wait>,
}

impl Store {
    /// A store of `keyspace`, whose random choices follow from `seed`.
    pub fn new(keyspace: Keyspace, seed: u64) -> Self {
        Self {
            keyspace,
            limits: Limits::default(),
            journal: Journal::default(),
            effects: Effects::default(),
            stats: Stats::default(),
            readable_keys: Vec::new(),
            replays_first_release: false,
            dirty: 0,
            rng: RefCell::new(SmallRng::seed_from_u64(seed)),
            deferred: RefCell::default(),
            wait: None,
        }
    }

    /// How many changes commands have made so far, as the `save` rules count them.
    #[inline]
    pub fn dirty(&self) -> u64 {
        self.dirty
    }

    /// Counts changes that were made outside the keyspace, such as to a function library. The
    /// running command is then logged.
    pub fn add_dirty(&mut self, changes: usize) {
        self.dirty += changes as u64;
    }

    /// A seed for another generator.
    pub fn next_seed(&mut self) -> u64 {
        self.rng.get_mut().random()
    }

    /// Database `index`. Changes through it are logged only between
    /// [`begin_command`](Self::begin_command) and [`end_command`](Self::end_command).
    #[inline]
    pub fn db(&mut self, index: usize, context: Context) -> Db<'_> {
        Db { store: self, index, context }
    }

    /// Runs a data command, whose arity has been checked, and records its effects.
    #[inline(always)]
    pub fn run(
        &mut self,
        index: usize,
        context: Context,
        run: Run,
        args: Args<'_>,
        out: &mut Reply,
    ) -> Outcome {
        let (request, dirty) = (args.request(), self.begin_command());
        let outcome = run(&mut self.db(index, context), args, out);
        self.end_command(index, request, dirty);
        outcome
    }

    /// Starts a command that is not a data command but may write. Returns [`dirty`](Self::dirty).
    #[inline]
    pub fn begin_command(&mut self) -> u64 {
        self.effects.begin_unit();
        self.dirty
    }

    /// Records the command's effect: what it described, or else `request` if it changed anything.
    #[inline]
    pub fn end_command(&mut self, index: usize, request: Request<'_>, dirty_before: u64) {
        if self.effects.is_enabled() {
            self.effects.end_command(index, (self.dirty != dirty_before).then_some(request));
        }
        self.effects.end_unit();
    }

    /// What the last command asked to wait for, if it gave no reply.
    #[inline]
    pub fn take_wait(&mut self) -> Option<Wait> {
        if self.wait.is_some() { self.wait.take() } else { None }
    }

    /// Empties database `index`, and counts that as a change even if it was empty. The journal
    /// gets no entry for each key: the caller tells whoever watches the database.
    pub fn flush(&mut self, index: usize) {
        self.add_dirty(self.keyspace[index].len().max(1));
        self.keyspace.flush(index);
    }

    /// Exchanges two databases. As with [`flush`](Self::flush), the caller tells the watchers.
    pub fn swap(&mut self, first: usize, second: usize) {
        self.add_dirty(1);
        self.keyspace.swap(first, second);
    }
}
