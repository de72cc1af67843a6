//! Freeing large data off the owner's thread.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use redkite_engine::Info;
use redkite_keyspace::Keyspace;

use crate::worker::Worker;

/// The free thread, and its counts of keys and bytes. The keyspace bounds what it hands over.
pub(crate) struct Freer {
    pub(crate) worker: Worker,
    queued: usize,
    freed: Arc<AtomicUsize>,
    waiting_bytes: Arc<AtomicUsize>,
    freed_at_reset: usize,
}

impl Freer {
    pub(super) fn new(worker: Worker) -> Self {
        Self {
            worker,
            queued: 0,
            freed: Arc::default(),
            waiting_bytes: Arc::default(),
            freed_at_reset: 0,
        }
    }

    pub(crate) fn collect(&mut self, keyspace: &mut Keyspace) {
        let Some(garbage) = keyspace.take_garbage() else { return };
        let (keys, freed) = (garbage.keys(), self.freed.clone());
        let (bytes, waiting_bytes) = (garbage.heap_bytes(), self.waiting_bytes.clone());
        self.queued += keys;
        waiting_bytes.fetch_add(bytes, Relaxed);
        self.worker.detach(move || {
            drop(garbage);
            waiting_bytes.fetch_sub(bytes, Relaxed);
            freed.fetch_add(keys, Relaxed);
        });
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.queued != self.freed.load(Relaxed)
    }

    pub(super) fn reset_stats(&mut self) {
        self.freed_at_reset = self.freed.load(Relaxed);
    }

    pub(crate) fn info(&self, info: &mut Info) {
        let freed = self.freed.load(Relaxed);
        info.field("lazyfree_pending_objects", self.queued - freed);
        info.field("lazyfree_pending_bytes", self.waiting_bytes.load(Relaxed));
        info.field("lazyfreed_objects", freed - self.freed_at_reset);
    }
}
