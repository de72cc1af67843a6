//! Removed data that waits to be freed on another thread.

use crate::Database;
use crate::backlog::Waiting;
use crate::stored::Object;

/// Removed data that is slow to free. Drop it on another thread.
#[derive(Default)]
pub struct Garbage {
    pub(crate) objects: Vec<(Object, Waiting)>,
    pub(crate) databases: Vec<(Database, Waiting)>,
}

impl Garbage {
    /// The number of keys whose values it holds.
    pub fn keys(&self) -> usize {
        let flushed = self.databases.iter().map(|(database, _)| database.len());
        self.objects.len() + flushed.sum::<usize>()
    }

    /// Its memory.
    pub fn heap_bytes(&self) -> usize {
        let objects = self.objects.iter().map(|(_, waiting)| waiting.bytes);
        objects.chain(self.databases.iter().map(|(_, waiting)| waiting.bytes)).sum()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.databases.is_empty()
    }
}
