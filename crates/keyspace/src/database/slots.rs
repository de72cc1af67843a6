//! Cluster mode: keys grouped by hash slot, so that one slot's keys can be listed.
//!
//! Sixteen slots share a table. A table for each would scatter 16,384 roots over the cache and
//! slow every command, to speed up a listing that only resharding needs.

use std::cell::Cell;

use redkite_encodings::table::Table;

use super::Database;
use crate::Item;
use crate::stored::Object;

/// Gives a key's hash slot, below 16,384.
pub type SlotOf = fn(&[u8]) -> u16;

const SLOTS: usize = 16_384;
const SLOTS_PER_TABLE: u16 = 16;
pub(super) const TABLES: usize = SLOTS / SLOTS_PER_TABLE as usize;

pub(super) struct Slots {
    pub(super) slot_of: SlotOf,
    keys_in_slot: Vec<u32>,
    /// Each table's length and next deadline, side by side so that a search stays in the cache.
    pub(super) lens: Vec<u32>,
    pub(super) deadlines: Vec<i64>,
    /// The cursor at which the last listing found its first key. A migration lists, moves and
    /// lists again, and need not walk the emptied pages each time.
    resume: Cell<u64>,
}

pub(super) fn table_of_slot(slot: u16) -> u16 {
    slot / SLOTS_PER_TABLE
}

impl Slots {
    pub(super) fn new(slot_of: SlotOf) -> Self {
        Self {
            slot_of,
            keys_in_slot: vec![0; SLOTS],
            lens: vec![0; TABLES],
            deadlines: vec![i64::MAX; TABLES],
            resume: Cell::new(0),
        }
    }

    #[inline]
    pub(super) fn table_of(&self, key: &[u8]) -> u16 {
        table_of_slot((self.slot_of)(key))
    }

    pub(super) fn count(&mut self, key: &[u8], change: i32) {
        let count = &mut self.keys_in_slot[usize::from((self.slot_of)(key))];
        *count = count.wrapping_add_signed(change);
    }

    #[inline]
    pub(super) fn summarise(&mut self, index: u16, table: &Table<Object>) {
        self.lens[usize::from(index)] = table.len() as u32;
        self.deadlines[usize::from(index)] = table.next_deadline().unwrap_or(i64::MAX);
    }
}

impl Database {
    /// How many keys are in `slot`. Outside cluster mode, none are.
    pub fn count_in_slot(&self, slot: u16) -> usize {
        let count = self.slots.as_ref().and_then(|slots| slots.keys_in_slot.get(usize::from(slot)));
        count.map_or(0, |&count| count as usize)
    }

    /// Every item in the slot of `key`, and others besides. Outside cluster mode that is all.
    pub fn iter_near(&self, key: &[u8]) -> impl Iterator<Item = Item<'_>> + use<'_> {
        let table = self.slots.as_ref().map_or(0, |slots| slots.table_of(key));
        self.tables[usize::from(table)].iter().map(Item)
    }

    /// As [`scan`](Self::scan), over the items of [`iter_near`](Self::iter_near).
    pub fn scan_near<'a>(
        &'a self,
        key: &[u8],
        cursor: u64,
        mut visit: impl FnMut(Item<'a>),
    ) -> u64 {
        let table = self.slots.as_ref().map_or(0, |slots| slots.table_of(key));
        self.tables[usize::from(table)].scan(u64::from(cursor as u32), |entry| visit(Item(entry)))
    }

    /// Up to `limit` of the items in `slot`.
    pub fn items_in_slot(&self, slot: u16, limit: usize) -> Vec<Item<'_>> {
        let wanted = limit.min(self.count_in_slot(slot));
        let mut items = Vec::with_capacity(wanted);
        let Some(slots) = &self.slots else { return items };
        let mut cursor = slots.resume.get();
        while items.len() < wanted {
            if items.is_empty() {
                slots.resume.set(cursor);
            }
            cursor = self.tables[usize::from(slot / SLOTS_PER_TABLE)].scan(cursor, |entry| {
                if items.len() < wanted && (slots.slot_of)(entry.key()) == slot {
                    items.push(Item(entry));
                }
            });
        }
        items
    }
}
