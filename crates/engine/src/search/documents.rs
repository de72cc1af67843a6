//! The keyspace, as an index sees it.

use std::borrow::Cow;

use redkite_json::Document;
use redkite_keyspace::hash::LiveHash;
use redkite_keyspace::{Database, DatabaseView, Hash, Item};
use redkite_search::{Content, Documents, Fields, Scan};

/// A database or a view of one, without the hash fields that have expired by `now`.
pub(super) struct Stored<'a, T> {
    pub database: &'a T,
    pub now: i64,
}

impl<'a> Stored<'a, Database> {
    /// Expired or not. An index follows the journal, which will tell of the removal.
    pub fn whole(database: &'a Database) -> Self {
        Self { database, now: i64::MIN }
    }
}

impl Documents for Stored<'_, Database> {
    fn visit(&self, key: &[u8], visit: &mut dyn FnMut(Content<'_>, Option<i64>)) {
        open(self.database.get(key), self.now, visit);
    }
}

impl Documents for Stored<'_, DatabaseView> {
    fn visit(&self, key: &[u8], visit: &mut dyn FnMut(Content<'_>, Option<i64>)) {
        open(self.database.get(key), self.now, visit);
    }
}

impl Scan for Stored<'_, Database> {
    fn scan(&self, cursor: u64, visit: &mut dyn FnMut(&[u8])) -> u64 {
        self.database.scan(cursor, |item| visit(item.key()))
    }
}

fn open(item: Option<Item<'_>>, now: i64, visit: &mut dyn FnMut(Content<'_>, Option<i64>)) {
    let Some(item) = item else { return };
    if let Ok(hash) = item.get::<Hash>() {
        visit(Content::Hash(&LiveFields(LiveHash::new(hash, Some(now)))), item.deadline());
    } else if let Ok(document) = item.get::<Document>() {
        visit(Content::Json(document.root()), item.deadline());
    }
}

struct LiveFields<'a>(LiveHash<'a>);

impl Fields for LiveFields<'_> {
    fn get(&self, name: &[u8]) -> Option<Cow<'_, [u8]>> {
        Some(self.0.get(name)?.value.to_vec().into())
    }

    fn for_each(&self, visit: &mut dyn FnMut(&[u8], &[u8])) {
        self.0.iter().for_each(|field| visit(&field.name, &field.value));
    }
}
