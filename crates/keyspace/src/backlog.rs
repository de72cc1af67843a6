//! The bound on removed data that waits to be freed.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// How far live data and garbage together may grow while the freeing thread is behind.
const MAX_GROWTH: usize = 32 << 20;

/// Counts the bytes that have been left to the freeing thread and are not yet freed.
#[derive(Default)]
pub(crate) struct Backlog {
    waiting: Option<Arc<AtomicUsize>>,
    /// The least that live data and garbage have come to since there was last no garbage.
    level: usize,
}

/// A place in a [`Backlog`], which is given up when this is dropped.
pub(crate) struct Waiting {
    backlog: Arc<AtomicUsize>,
    pub bytes: usize,
}

impl Backlog {
    /// A place for `bytes` that were just removed and left `live`, or none if they should be freed
    /// at once. That is when values are built faster than they are freed. Freeing what is no
    /// larger than was just built costs less than building it did, whereas a run of deletions
    /// adds no memory and so never waits.
    pub fn admit(&mut self, bytes: usize, live: usize) -> Option<Waiting> {
        let backlog = self.waiting.get_or_insert_default();
        let waiting = backlog.load(Relaxed);
        let total = live + waiting + bytes;
        self.level = if waiting == 0 { total } else { self.level.min(total) };
        (total - self.level <= MAX_GROWTH.max(bytes / 2)).then(|| {
            backlog.fetch_add(bytes, Relaxed);
            Waiting { backlog: backlog.clone(), bytes }
        })
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.backlog.fetch_sub(self.bytes, Relaxed);
    }
}

#[test]
fn rebuilding_is_bounded_and_deleting_is_not() {
    const VALUE: usize = 10 << 20;
    let mut backlog = Backlog::default();
    let replaced: Vec<_> = (0..100).filter_map(|_| backlog.admit(VALUE, VALUE)).collect();
    assert_eq!(replaced.len(), 1 + MAX_GROWTH / VALUE);
    drop(replaced);
    let deleted: Vec<_> = (0..100).rev().filter_map(|n| backlog.admit(VALUE, n * VALUE)).collect();
    assert_eq!(deleted.len(), 100);
}
