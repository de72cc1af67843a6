//! The deadlines that a writable replica's own clients have set. Its primary sends a DEL for every
//! other key that expires, but knows nothing of these.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use redkite_commands::{Context, Store};
use redkite_keyspace::Hash;

/// A database's number, and a key in it.
type Name = (usize, Arc<[u8]>);

/// Invariant: both collections hold the same pairs.
#[derive(Default)]
pub(crate) struct OwnDeadlines {
    by_name: BTreeMap<Name, i64>,
    by_time: BTreeSet<(i64, Name)>,
}

impl OwnDeadlines {
    /// Notes that a key has changed, by a write that `is_local` or the primary's.
    pub fn note(&mut self, store: &Store, db: usize, key: &[u8], is_local: bool) {
        if !is_local && self.by_name.is_empty() {
            return;
        }
        let name = (db, Arc::from(key));
        if let Some(old) = self.by_name.remove(&name) {
            self.by_time.remove(&(old, name.clone()));
        }
        if let Some(deadline) = next_deadline(store, db, key).filter(|_| is_local) {
            self.by_time.insert((deadline, name.clone()));
            self.by_name.insert(name, deadline);
        }
    }

    /// The first moment at which something has expired.
    pub fn next_expiry(&self) -> Option<i64> {
        self.by_time.first().map(|(deadline, _)| deadline.saturating_add(1))
    }

    /// Removes what has expired of at most `keys` keys.
    pub fn expire(&mut self, store: &mut Store, now: i64, keys: usize) {
        for _ in 0..keys {
            let Some((deadline, (db, key))) = self.by_time.first().filter(|it| it.0 < now).cloned()
            else {
                return;
            };
            // A flush, a swap or a full sync may have put another key in its place.
            let is_ours = next_deadline(store, db, &key) == Some(deadline);
            if is_ours {
                store.db(db, Context::at(now)).peek(&key);
            }
            self.note(store, db, &key, is_ours);
        }
    }
}

fn next_deadline(store: &Store, db: usize, key: &[u8]) -> Option<i64> {
    let item = store.keyspace[db].get(key)?;
    let of_fields = item.has_timed_fields().then(|| item.get::<Hash>().ok()?.next_deadline());
    item.deadline().into_iter().chain(of_fields.flatten()).min()
}
