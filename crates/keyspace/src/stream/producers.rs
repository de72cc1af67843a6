//! Idempotent appends: which entry each producer's recent message ids became.
//!
//! A record lasts for the retention's duration from its entry's time, or until its producer has
//! too many newer ones. Invariant: every record is in `by_age`, and no producer is empty.

use redkite_encodings::stream::Tree;

use super::{Id, Name, name_bytes};

/// How much is remembered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    /// For how long.
    pub seconds: u64,
    /// How many messages of each producer.
    pub entries: usize,
}

impl Retention {
    /// The most that `seconds` may be.
    pub const MAX_SECONDS: u64 = 86_400;
    /// The most that `entries` may be.
    pub const MAX_ENTRIES: usize = 10_000;
}

impl Default for Retention {
    fn default() -> Self {
        Self { seconds: 100, entries: 100 }
    }
}

/// The recent messages of one producer.
#[derive(Clone, Debug, Default)]
pub struct Producer {
    /// Each message's entry and turn.
    records: Tree<Name, (Id, u64)>,
    by_turn: Tree<u64, Name>,
}

impl Producer {
    /// The message ids and their entries, oldest first.
    pub fn records(&self) -> impl Iterator<Item = (&[u8], Id)> {
        self.by_turn.iter().filter_map(|(_, name)| Some((&**name, self.records.get(name)?.0)))
    }

    /// The number of records.
    pub fn record_count(&self) -> usize {
        self.records.len()
    }

    fn heap_bytes(&self) -> usize {
        self.records.heap_bytes() + self.by_turn.heap_bytes()
    }
}

/// A stream's idempotent producers.
#[derive(Clone, Debug, Default)]
pub struct Producers {
    /// How much is remembered.
    pub retention: Retention,
    /// How many records were ever made.
    pub added: u64,
    /// How many repeats were ever turned away.
    pub duplicates: u64,
    by_name: Tree<Name, Producer>,
    /// The producer and message of each entry and turn.
    by_age: Tree<(Id, u64), (Name, Name)>,
    turns: u64,
    /// The memory of the producers and of all names.
    bytes: usize,
}

impl Producers {
    /// The number of producers.
    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    /// Whether nothing is remembered.
    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// The number of records of all producers.
    pub fn record_count(&self) -> usize {
        self.by_age.len()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.by_name.heap_bytes() + self.by_age.heap_bytes() + self.bytes
    }

    /// The producers in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &Producer)> {
        self.by_name.iter().map(|(name, producer)| (&**name, producer))
    }

    /// The entry that a message became, even if its record is overdue.
    pub fn get(&self, producer: &[u8], message: &[u8]) -> Option<Id> {
        self.by_name.get(producer)?.records.get(message).map(|&(id, _)| id)
    }

    /// Whether the record of the entry `id` has outlived the retention at `now`.
    pub fn is_overdue(&self, id: Id, now: i64) -> bool {
        let deadline = id.ms.saturating_add(self.retention.seconds.saturating_mul(1000));
        u64::try_from(now).is_ok_and(|now| deadline <= now)
    }

    /// Whether any record has outlived the retention at `now`.
    pub fn has_overdue(&self, now: i64) -> bool {
        self.by_age.first().is_some_and(|(&(id, _), _)| self.is_overdue(id, now))
    }

    /// Remembers that a message became the entry `id`, and counts it in `added`.
    pub fn record(&mut self, producer: &[u8], message: &[u8], id: Id) {
        self.forget(producer, message);
        if let Some(full) = self.by_name.get(producer)
            && full.record_count() >= self.retention.entries
            && let Some((_, oldest)) = full.by_turn.first()
        {
            self.forget(producer, &oldest.clone());
        }
        let producer = match self.by_name.get_key_value(producer) {
            Some((name, _)) => name.clone(),
            None => {
                let name = Name::from(producer);
                self.bytes += name_bytes(&name);
                self.by_name.insert(name.clone(), Producer::default());
                name
            }
        };
        let (message, turn) = (Name::from(message), self.turns);
        self.edit(&producer, |producer| {
            producer.by_turn.insert(turn, message.clone());
            producer.records.insert(message.clone(), (id, turn))
        });
        self.bytes += name_bytes(&message);
        self.by_age.insert((id, turn), (producer, message));
        self.turns += 1;
        self.added = self.added.saturating_add(1).min(i64::MAX as u64);
    }

    /// Forgets up to `limit` records that are overdue at `now`, and returns how many.
    pub fn expire(&mut self, now: i64, limit: usize) -> usize {
        for count in 0..limit {
            match self.by_age.first() {
                Some((&(id, _), names)) if self.is_overdue(id, now) => {
                    let (producer, message) = names.clone();
                    self.forget(&producer, &message);
                }
                _ => return count,
            }
        }
        limit
    }

    /// Forgets every record, and keeps the counters.
    pub fn clear(&mut self) {
        (self.by_name, self.by_age, self.bytes) = Default::default();
    }

    fn forget(&mut self, name: &[u8], message: &[u8]) {
        let removed = self.edit(name, |producer| {
            let (id, turn) = producer.records.remove(message)?;
            producer.by_turn.remove(&turn);
            Some(((id, turn), producer.records.is_empty()))
        });
        let Some((age, was_last)) = removed else { return };
        self.by_age.remove(&age);
        self.bytes -= name_bytes(message);
        if was_last {
            self.by_name.remove(name);
            self.bytes -= name_bytes(name);
        }
    }

    fn edit<T>(
        &mut self,
        name: &[u8],
        change: impl FnOnce(&mut Producer) -> Option<T>,
    ) -> Option<T> {
        let producer = self.by_name.get_mut(name)?;
        self.bytes -= producer.heap_bytes();
        let result = change(producer);
        self.bytes += producer.heap_bytes();
        result
    }
}
