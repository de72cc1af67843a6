//! The stream of effects, and how far each of its readers has come.

use crate::replication::Replication;
use crate::storage::Storage;

/// A *position* counts the bytes of effects that this process has passed on.
#[derive(Clone, Copy)]
pub(crate) struct Feed<'a> {
    pub storage: &'a Storage,
    pub replication: &'a Replication,
}

impl Feed<'_> {
    pub fn is_logged(self) -> bool {
        self.storage.log.is_on()
    }

    /// Whether a power cut would lose nothing up to `position`.
    pub fn is_synced(self, position: u64) -> bool {
        self.storage.log.is_durable(position)
    }

    /// How many replicas have everything up to `position`: applied, or else safe in their logs.
    pub fn replicas_at(self, position: u64, is_durable: bool) -> usize {
        self.replication.replicas_at(position, is_durable)
    }
}
