//! S3-FIFO, after Yang and others, "FIFO queues are all you need for cache eviction" (SOSP 2023).
//!
//! A new item joins a small queue. If it is hit there it moves to the main queue; if not it is
//! dropped and leaves a ghost, and an item that returns while its ghost lasts goes straight to the
//! main queue. There, each hit buys one more lap, up to three.
//!
//! The paper fixes the small queue at a tenth, which is slow to let go of a working set that has
//! moved on. Here both queues leave ghosts, and each that returns wins room for the queue that
//! dropped it, as in Megiddo and Modha's ARC (FAST 2003).
//!
//! The cache removes items without telling us. A queued id therefore carries a generation that
//! must match its item's stamp, and ids that fail to are discarded as they come up.
//! ```text
//! stamp detail = generation: 6 bits, never 0 | hits: 2 bits
//! ```

use crate::Stamp;
use crate::ghosts::{Ghosts, Origin};
use crate::queue::Queue;
use crate::stamp::HITS;

const GENERATION_SHIFT: u32 = 42;
const GENERATIONS: u8 = 63;
/// The small queue's share of the ids, in percent: at first, at least and at most.
const FIRST_SHARE: usize = 10;
const LEAST_SHARE: usize = 5;
const MOST_SHARE: usize = 80;
/// The ids that a returning ghost wins for its queue. Ties go to the main one, which resists scans.
const SMALL_PRIZE: usize = 8;
const MAIN_PRIZE: usize = 10;
const MAX_RARITY: usize = 32;

/// The bits of an id that the queues keep for themselves. They are zero in the ids given back.
pub const ID_RESERVED_BITS: u64 = (GENERATIONS as u64) << GENERATION_SHIFT;

/// The cache, as [`S3Fifo`] sees it.
pub trait Items {
    /// How the cache names an item that it has found.
    type Handle;

    /// The item with this id, if it is still there and may be dropped.
    fn find(&self, id: u64) -> Option<(Self::Handle, Stamp)>;

    /// Changes an item's stamp.
    fn set_stamp(&self, item: &Self::Handle, stamp: Stamp);

    /// A hint that `later` will be asked for in a few steps, and `soon` in fewer.
    fn prefetch(&self, _soon: u64, _later: u64) {}
}

/// The queues: about ten bytes an item. Ids should be hashes of the keys.
#[derive(Debug, Default)]
pub struct S3Fifo {
    small: Queue,
    main: Queue,
    ghosts: Ghosts,
    generation: u8,
    /// The length from which the small queue is the one to drop from, once a ghost has returned.
    small_target: Option<usize>,
}

impl S3Fifo {
    /// Enrols a new item, and returns the stamp that it must now have.
    #[must_use]
    pub fn admit(&mut self, id: u64, stamp: Stamp) -> Stamp {
        let id = id & !ID_RESERVED_BITS;
        self.generation = self.generation % GENERATIONS + 1;
        let ghost = self.ghosts.take(id).inspect(|&origin| self.reward(origin));
        let queue = if ghost.is_some() { &mut self.main } else { &mut self.small };
        queue.push(id | u64::from(self.generation) << GENERATION_SHIFT);
        stamp.with_detail(self.generation << 2)
    }

    /// Examines one id, and returns its item if the cache should drop that. Call again if not.
    pub fn step<I: Items>(&mut self, items: &I) -> Option<I::Handle> {
        let len = self.len();
        let from_small = self.small.len() >= self.small_target().max(1);
        let queue = if from_small { &mut self.small } else { &mut self.main };
        let queued = queue.pop()?;
        if let (Some(soon), Some(later)) = (queue.upcoming(1), queue.upcoming(3)) {
            items.prefetch(soon & !ID_RESERVED_BITS, later & !ID_RESERVED_BITS);
        }
        let (item, stamp) = current(items, queued)?;
        let hits = stamp.detail() & HITS;
        if hits == 0 {
            let origin = if from_small { Origin::Small } else { Origin::Main };
            self.ghosts.add(queued & !ID_RESERVED_BITS, origin, len);
            return Some(item);
        }
        let spent = if from_small { hits } else { 1 };
        items.set_stamp(&item, stamp.with_detail(stamp.detail() - spent));
        self.main.push(queued);
        None
    }

    /// Discards a few dead ids if they far outnumber the `live` items. Call it after each
    /// admission or removal, so that a cache that never fills does not leak.
    pub fn trim(&mut self, items: &impl Items, live: usize) {
        for _ in 0..4 {
            if self.len() <= live + live / 2 {
                return;
            }
            let is_small_longer = self.small.len() > self.main.len();
            let queue = if is_small_longer { &mut self.small } else { &mut self.main };
            if let Some(queued) = queue.pop().filter(|&queued| current(items, queued).is_some()) {
                queue.push(queued);
            }
        }
    }

    /// The number of queued ids, dead ones included.
    pub fn len(&self) -> usize {
        self.small.len() + self.main.len()
    }

    /// Whether no id is queued.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory of the queues and ghosts.
    pub fn heap_bytes(&self) -> usize {
        self.small.heap_bytes() + self.main.heap_bytes() + self.ghosts.heap_bytes()
    }

    fn small_target(&self) -> usize {
        let [first, least, most] =
            [FIRST_SHARE, LEAST_SHARE, MOST_SHARE].map(|percent| self.len() * percent / 100);
        self.small_target.unwrap_or(first).clamp(least, most)
    }

    /// A queue that leaves few ghosts has few chances to show a mistake, so each counts for more.
    fn reward(&mut self, origin: Origin) {
        let [small, main] = [Origin::Small, Origin::Main].map(|it| self.ghosts.count(it) + 1);
        let prize = |base: usize, own: usize, other: usize| {
            (base * other / own).clamp(base, base * MAX_RARITY)
        };
        self.small_target = Some(match origin {
            Origin::Small => self.small_target() + prize(SMALL_PRIZE, small, main),
            Origin::Main => self.small_target().saturating_sub(prize(MAIN_PRIZE, main, small)),
        });
    }
}

fn current<I: Items>(items: &I, queued: u64) -> Option<(I::Handle, Stamp)> {
    let generation = ((queued & ID_RESERVED_BITS) >> GENERATION_SHIFT) as u8;
    items.find(queued & !ID_RESERVED_BITS).filter(|(_, stamp)| stamp.detail() >> 2 == generation)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::collections::HashMap;

    use super::*;
    use crate::{Policy, Tracker};

    impl Items for HashMap<u64, Cell<Stamp>> {
        type Handle = u64;

        fn find(&self, id: u64) -> Option<(u64, Stamp)> {
            Some((id, self.get(&id)?.get()))
        }

        fn set_stamp(&self, id: &u64, stamp: Stamp) {
            self[id].set(stamp);
        }
    }

    #[test]
    fn a_scan_does_not_flush_the_hot_set() {
        let tracker = Tracker::new(Policy::AllKeysS3Fifo);
        let (mut items, mut queues) = (HashMap::<u64, Cell<Stamp>>::new(), S3Fifo::default());
        for id in (0..500).chain(0..500).chain(1000..50_000) {
            match items.get(&id) {
                Some(stamp) => stamp.set(tracker.read(stamp.get(), 0, || 0)),
                None => _ = items.insert(id, queues.admit(id, tracker.created(0)).into()),
            }
            while items.len() > 1000 {
                queues.step(&items).map(|victim| items.remove(&victim));
            }
        }
        assert!((0..500).all(|id| items.contains_key(&id)));
    }

    #[test]
    fn a_new_working_set_displaces_one_that_was_hotter() {
        let tracker = Tracker::new(Policy::AllKeysS3Fifo);
        let (mut items, mut queues) = (HashMap::<u64, Cell<Stamp>>::new(), S3Fifo::default());
        let old = (0..5).flat_map(|_| 0..1000);
        // Each new key is used a second time, 300 keys after its first.
        let new = (10_000..20_000).flat_map(|id| [id + 300, id]);
        let mut misses = 0;
        for id in old.chain(new) {
            match items.get(&id) {
                Some(stamp) => stamp.set(tracker.read(stamp.get(), 0, || 0)),
                None => {
                    items.insert(id, queues.admit(id, tracker.created(0)).into());
                    misses += 1;
                }
            }
            while items.len() > 1000 {
                queues.step(&items).map(|victim| items.remove(&victim));
            }
        }
        let first_uses = 1000 + 10_300;
        assert!(misses < first_uses + 2000, "{misses}");
    }

    #[test]
    fn keys_that_come_and_go_leave_no_backlog() {
        let (mut items, mut queues) = (HashMap::<u64, Cell<Stamp>>::new(), S3Fifo::default());
        for id in (0..1000).chain(std::iter::repeat_n(7, 50_000)) {
            items.insert(id, queues.admit(id, Stamp::default()).into());
            queues.trim(&items, items.len());
        }
        assert!((1000..2500).contains(&queues.len()), "{}", queues.len());
    }
}
