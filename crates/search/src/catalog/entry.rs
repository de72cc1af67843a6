//! An index with its name, and how far it has been filled.

use crate::Documents;
use crate::index::Index;

/// The documents, and a way through their keys that survives changes to them.
pub trait Scan: Documents {
    /// Visits a few keys, and returns where to go on. It starts and ends at 0.
    fn scan(&self, cursor: u64, visit: &mut dyn FnMut(&[u8])) -> u64;
}

pub(crate) struct Entry {
    pub name: Box<[u8]>,
    pub index: Index,
    pub fill: Option<Fill>,
    /// Queries wait for the fill until then, in Unix milliseconds.
    pub awaited_until: i64,
    pub last_used: i64,
    pub uses: u64,
    /// What the catalog has counted for it.
    pub bytes: usize,
}

#[derive(Default)]
pub(crate) struct Fill {
    cursor: u64,
    has_scanned_all: bool,
    /// Found and not yet added, since one vector can take as long as a slice.
    found: Vec<Box<[u8]>>,
    pub scanned: usize,
}

impl Entry {
    pub fn new(name: &[u8], index: Index, now: i64) -> Self {
        Self {
            name: name.into(),
            index,
            fill: None,
            awaited_until: 0,
            last_used: now,
            uses: 0,
            bytes: 0,
        }
    }

    pub fn start_fill(&mut self, awaited_until: i64) {
        (self.fill, self.index.is_filling, self.awaited_until) =
            (Some(Fill::default()), true, awaited_until);
    }

    /// Adds one document, or scans a few keys.
    pub fn fill_step(&mut self, keys: &dyn Scan) {
        let Some(fill) = &mut self.fill else { return };
        match fill.found.pop() {
            Some(key) => self.index.refresh(&key, keys),
            None if fill.has_scanned_all => (self.fill, self.index.is_filling) = (None, false),
            None => {
                fill.cursor = keys.scan(fill.cursor, &mut |key| {
                    fill.scanned += 1;
                    fill.found.extend(self.index.schema.covers(key).then(|| key.into()));
                });
                fill.has_scanned_all = fill.cursor == 0;
            }
        }
    }
}
