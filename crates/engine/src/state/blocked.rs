//! The clients that wait, by key and by time.

use std::collections::{BTreeSet, VecDeque};

use super::lines::Lines;
use crate::ClientId;
use crate::client::waiting::KeyWait;
use crate::registry::{KeyRegistry, Name};

pub(crate) type Ticket = (u64, ClientId);

#[derive(Default)]
pub(crate) struct Blocked {
    pub count: usize,
    pub by_key: KeyRegistry<Ticket>,
    /// Those of `by_key` that want to hear of a deletion too.
    pub on_delete: KeyRegistry<Ticket>,
    pub alarms: BTreeSet<(i64, ClientId)>,
    pub lines: Lines,
    pub postponed: Vec<ClientId>,
    /// Keys that have changed and have waiters, in the order of their first change.
    pub ready: VecDeque<(usize, Name)>,
    pub is_ready: BTreeSet<(usize, Name)>,
    pub last_ticket: u64,
    /// The wait of the client whose command is being run again.
    pub retried: Option<KeyWait>,
}

impl Blocked {
    pub fn key_changed(&mut self, db: usize, key: &[u8]) {
        if self.by_key.get(db, key).is_some() && self.is_ready.insert((db, key.into())) {
            self.ready.push_back((db, key.into()));
        }
    }

    /// Makes ready the keys of the lines whose time has come.
    #[inline]
    pub fn ring_lines(&mut self, now: i64) {
        while let Some(line) = self.lines.ring(now) {
            self.key_changed(line.db, &line.key);
        }
    }

    pub fn database_changed(&mut self, db: usize) {
        let keys = self.by_key.iter().filter(|&(index, ..)| index == db);
        for key in keys.map(|(_, key, _)| Name::from(key)).collect::<Vec<_>>() {
            self.key_changed(db, &key);
        }
    }

    pub fn next_alarm(&self) -> Option<i64> {
        let own = self.alarms.first().map(|&(time, _)| time);
        own.into_iter().chain(self.lines.next_alarm()).min()
    }
}
