//! Looking keys up as they were.

use redkite_encodings::table::Table;

use super::Database;
use super::slots::{SlotOf, table_of_slot};
use crate::Item;
use crate::stored::Object;

/// A database's keys at one moment, to be looked up on any thread. It shares the pages.
pub struct DatabaseView {
    tables: Vec<Table<Object>>,
    slot_of: Option<SlotOf>,
}

impl Database {
    /// A view that no later write changes.
    pub fn view(&self) -> DatabaseView {
        DatabaseView {
            tables: self.tables.clone(),
            slot_of: self.slots.as_ref().map(|it| it.slot_of),
        }
    }
}

impl DatabaseView {
    /// The item of `key`, expired or not.
    pub fn get(&self, key: &[u8]) -> Option<Item<'_>> {
        let table = self.slot_of.map_or(0, |slot_of| table_of_slot(slot_of(key)));
        self.tables[usize::from(table)].get(key).map(Item)
    }
}
