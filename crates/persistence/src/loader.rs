//! Filling a keyspace from a snapshot.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use redkite_keyspace::{Hint, Keyspace, Limits};

use crate::loader_budget::{self, Budget};
use crate::{Record, RecordValue, Refusal, Sink, StreamPlace, place};

/// How many keys pass between the two steps of a prefetch.
const PREFETCH_GAP: usize = 8;

/// The [`Sink`] that keeps everything.
#[non_exhaustive]
pub struct Loader {
    /// The keys.
    pub keyspace: Keyspace,
    /// The sources of the function libraries.
    pub libraries: Vec<Vec<u8>>,
    /// The snapshot's named facts.
    pub attributes: BTreeMap<Vec<u8>, Vec<u8>>,
    /// How many keys were loaded.
    pub keys_loaded: u64,
    /// How many were left out for having expired.
    pub keys_expired: u64,
    budget: Option<Budget>,
    limits: Limits,
    now: i64,
    keeps_expired: bool,
    keeps_expired_of_stream: bool,
    reserved: BTreeSet<usize>,
    hints: VecDeque<(usize, Hint)>,
}

impl Loader {
    /// Loads into `keyspace`, leaving out the keys that have expired by `now`, in Unix ms.
    pub fn new(keyspace: Keyspace, limits: Limits, now: i64) -> Self {
        Self {
            keyspace,
            libraries: Vec::new(),
            attributes: BTreeMap::new(),
            keys_loaded: 0,
            keys_expired: 0,
            budget: None,
            limits,
            now,
            keeps_expired: false,
            keeps_expired_of_stream: false,
            reserved: BTreeSet::new(),
            hints: VecDeque::new(),
        }
    }

    /// Loads expired keys too. The commands of a log or a primary may still refer to them.
    pub fn keeping_expired(mut self) -> Self {
        self.keeps_expired = true;
        self
    }

    /// Loads expired keys too if the snapshot has a [`place`](Self::place), since replicas must
    /// then hear of their removal.
    pub fn keeping_expired_if_placed(mut self) -> Self {
        self.keeps_expired_of_stream = true;
        self
    }

    /// Where in a replication stream the snapshot says that its data stands.
    pub fn place(&self) -> Option<StreamPlace> {
        StreamPlace::from_attributes(&self.attributes).filter(|place| self.has(place.database))
    }

    /// Compresses values as far as the server that saved them had, and all of them once the data
    /// passes `ceiling` bytes.
    pub fn compressing(mut self, ceiling: usize) -> Self {
        self.budget = Some(Budget::new(ceiling));
        self
    }

    fn has(&self, database: usize) -> bool {
        database < self.keyspace.databases().len()
    }
}

impl Sink for Loader {
    fn record(&mut self, record: Record<'_>) -> Result<(), Refusal> {
        let Record { database: index, key, value, deadline } = record;
        if !self.has(index) {
            return Err(Refusal::NoSuchDatabase);
        }
        if !self.keeps_expired && deadline.is_some_and(|deadline| deadline < self.now) {
            self.keys_expired += 1;
            return Ok(());
        }
        let database = &mut self.keyspace[index];
        let (at, expiry) = (database.locate(key), deadline.into());
        if at.place().is_some() {
            return Err(Refusal::DuplicateKey);
        }
        let place = match value {
            RecordValue::Bytes(bytes) => database.set_string(at, key, bytes, expiry, self.now),
            RecordValue::Value(value) => database.set(at, key, value, expiry, self.now),
        };
        self.keys_loaded += 1;
        if let Some(budget) = &mut self.budget {
            budget.review(&mut self.keyspace, index, place, self.keys_loaded);
        }
        Ok(())
    }

    fn attribute(&mut self, name: &[u8], value: &[u8]) {
        self.keeps_expired |= self.keeps_expired_of_stream && name == place::ID.as_bytes();
        if let Some(budget) =
            self.budget.as_mut().filter(|_| name == loader_budget::ATTRIBUTE.as_bytes())
        {
            budget.note_attribute(value);
        }
        self.attributes.insert(name.to_vec(), value.to_vec());
    }

    fn library(&mut self, source: &[u8]) {
        self.libraries.push(source.to_vec());
    }

    fn reserve(&mut self, database: usize, keys: usize, seed: Option<u64>) {
        if self.has(database) && self.reserved.insert(database) {
            self.keyspace[database].reserve(keys, seed);
        }
    }

    fn upcoming(&mut self, database: usize, key: &[u8]) {
        if self.has(database) {
            self.hints.push_back((database, self.keyspace[database].prefetch_page(key)));
        }
        if self.hints.len() > PREFETCH_GAP
            && let Some((database, hint)) = self.hints.pop_front()
        {
            self.keyspace[database].prefetch_entry(hint);
        }
    }

    fn limits(&self) -> Limits {
        self.limits
    }
}
