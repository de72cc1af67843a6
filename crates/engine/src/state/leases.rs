//! The leases that hold, by key and by when they end.

use std::collections::BTreeMap;

use crate::registry::{NAME_OVERHEAD, Name};

#[derive(Clone, Copy)]
struct Lease {
    token: u64,
    /// In monotonic nanoseconds, so that setting the clock neither ends nor prolongs a lease.
    ends: u64,
}

#[derive(Default)]
pub(crate) struct Leases {
    by_key: BTreeMap<usize, BTreeMap<Name, Lease>>,
    by_end: BTreeMap<(u64, u64), (usize, Name)>,
    bytes: usize,
}

impl Leases {
    pub fn len(&self) -> usize {
        self.by_end.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_end.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The token of the key's lease, unless that has ended.
    pub fn token(&self, db: usize, key: &[u8], now: u64) -> Option<u64> {
        let lease = self.by_key.get(&db)?.get(key)?;
        (now < lease.ends).then_some(lease.token)
    }

    pub fn insert(&mut self, db: usize, key: &[u8], token: u64, ends: u64) {
        self.remove(db, key);
        self.by_key.entry(db).or_default().insert(key.into(), Lease { token, ends });
        self.by_end.insert((ends, token), (db, key.into()));
        self.bytes += cost(key);
    }

    /// Returns whether the key had a lease.
    pub fn remove(&mut self, db: usize, key: &[u8]) -> bool {
        let Some(lease) = self.by_key.get_mut(&db).and_then(|keys| keys.remove(key)) else {
            return false;
        };
        self.by_end.remove(&(lease.ends, lease.token));
        self.bytes -= cost(key);
        true
    }

    pub fn remove_database(&mut self, db: usize) {
        for (key, lease) in self.by_key.remove(&db).unwrap_or_default() {
            self.by_end.remove(&(lease.ends, lease.token));
            self.bytes -= cost(&key);
        }
    }

    /// The lease that ends first: when, and its database and key.
    pub fn first(&self) -> Option<(u64, usize, &Name)> {
        self.by_end.first_key_value().map(|(&(ends, _), (db, key))| (ends, *db, key))
    }
}

fn cost(key: &[u8]) -> usize {
    2 * key.len() + NAME_OVERHEAD
}
