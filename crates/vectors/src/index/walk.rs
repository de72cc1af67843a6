//! Best-first search in one layer of a graph.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use redkite_pages::prefetch;

use super::links::Links;
use super::points::{Points, Slot};
use crate::space::Point;

/// A search waits on memory more than it computes. So the start of every neighbour is asked for at
/// once, in cache lines, and the rest of each while the ones just before it are measured.
const LINES_EARLY: usize = 2;
const LINES_LATE: usize = 64;
const AHEAD: usize = 2;

/// A slot and its distance, in one word that sorts by distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Candidate(u64);

impl Candidate {
    #[inline]
    pub fn new(distance: f64, slot: Slot) -> Self {
        let bits = (distance as f32).to_bits();
        let ordered = bits ^ ((bits as i32 >> 31) as u32 | 1 << 31);
        Self(u64::from(ordered) << 32 | u64::from(slot))
    }

    pub fn distance(self) -> f32 {
        let ordered = (self.0 >> 32) as u32;
        f32::from_bits(ordered ^ ((!ordered as i32 >> 31) as u32 | 1 << 31))
    }

    pub fn slot(self) -> Slot {
        self.0 as Slot
    }
}

/// A bit for each slot. It is cleared by its list of slots, and kept for the thread's next walk.
#[derive(Default)]
struct Visited {
    bits: Vec<u64>,
    slots: Vec<Slot>,
}

thread_local!(static SPARE: Cell<Visited> = Cell::default());

impl Visited {
    fn with_room_for(slots: usize) -> Self {
        let mut visited = SPARE.take();
        visited.bits.resize(visited.bits.len().max(slots.div_ceil(64)), 0);
        visited
    }

    /// Marks `slots`, and gives those that are new. It has no branch to mispredict.
    #[inline]
    fn insert(&mut self, slots: &[Slot]) -> &[Slot] {
        let (start, mut end) = (self.slots.len(), self.slots.len());
        self.slots.extend_from_slice(slots);
        for &slot in slots {
            let (word, bit) = (&mut self.bits[slot as usize / 64], 1 << (slot % 64));
            self.slots[end] = slot;
            end += usize::from(*word & bit == 0);
            *word |= bit;
        }
        self.slots.truncate(end);
        &self.slots[start..]
    }

    fn put_back(mut self) {
        self.slots.drain(..).for_each(|slot| self.bits[slot as usize / 64] = 0);
        self.slots.shrink_to(1 << 14);
        SPARE.set(self);
    }
}

/// One layer, seen from a target.
#[derive(Clone, Copy)]
pub(crate) struct Walk<'a> {
    pub points: &'a Points,
    pub links: &'a Links,
    pub layer: usize,
    pub target: &'a Point,
    /// Whether to go from a vector to its copies. Only a query has a use for them.
    pub enters_copies: bool,
}

impl<'a> Walk<'a> {
    /// The vector that a link leads to. A link may outlive its node: see [`super::graph`].
    #[inline]
    pub fn point(&self, slot: Slot) -> Option<&'a Point> {
        self.points.get(slot).filter(|_| self.links.reaches(slot, self.layer))
    }

    #[inline]
    pub fn measure(&self, slot: Slot) -> Option<Candidate> {
        Some(Candidate::new(self.points.space.estimate(self.target, self.point(slot)?), slot))
    }

    /// The `width` nearest nodes that can be found from `start`, nearest first.
    pub fn nearest(&self, start: &[Candidate], width: usize) -> Vec<Candidate> {
        self.run::<false>(start, width, |_, is_in_beam| is_in_beam).into_sorted_vec()
    }

    /// Offers nodes to `proceed`, roughly nearest first, for as long as it says. It is also told
    /// whether the node is among the `width` nearest so far. Says whether any were left.
    pub fn roam(
        &self,
        start: &[Candidate],
        width: usize,
        mut proceed: impl FnMut(Candidate, bool) -> bool,
    ) -> bool {
        let mut is_stopped = false;
        self.run::<true>(start, width, |candidate, is_in_beam| {
            is_stopped = !proceed(candidate, is_in_beam);
            !is_stopped
        });
        is_stopped
    }

    fn run<const PAST_BEAM: bool>(
        &self,
        start: &[Candidate],
        width: usize,
        mut proceed: impl FnMut(Candidate, bool) -> bool,
    ) -> BinaryHeap<Candidate> {
        let mut visited = Visited::with_room_for(self.points.end());
        let mut beam = BinaryHeap::with_capacity(width.min(1024));
        let mut frontier = BinaryHeap::with_capacity(256);
        let mut fresh: Vec<(Slot, &Point)> = Vec::with_capacity(self.links.capacity(self.layer));
        let offer = |beam: &mut BinaryHeap<_>, candidate| {
            if beam.len() < width {
                beam.push(candidate);
                return true;
            }
            let worst = beam.peek_mut().filter(|worst| candidate < **worst);
            worst.map(|mut worst| *worst = candidate).is_some()
        };
        for &candidate in start {
            visited.insert(&[candidate.slot()]);
            offer(&mut beam, candidate);
            frontier.push(Reverse(candidate));
        }
        while let Some(Reverse(nearest)) = frontier.pop() {
            if !proceed(nearest, beam.peek().is_some_and(|&worst| nearest <= worst)) {
                break;
            }
            fresh.clear();
            let unseen = visited.insert(self.links.get(nearest.slot(), self.layer));
            fresh.extend(unseen.iter().filter_map(|&slot| Some((slot, self.point(slot)?))));
            for (at, (_, point)) in fresh.iter().enumerate() {
                self.points.prefetch(point, if at < AHEAD { LINES_LATE } else { LINES_EARLY });
            }
            for (at, &(slot, point)) in fresh.iter().enumerate() {
                if let Some((_, later)) = fresh.get(at + AHEAD) {
                    self.points.prefetch(later, LINES_LATE);
                }
                let candidate =
                    Candidate::new(self.points.space.estimate(self.target, point), slot);
                if !self.enters_copies
                    && candidate.distance() == nearest.distance()
                    && self.points.are_copies(slot, nearest.slot())
                {
                    continue;
                }
                if offer(&mut beam, candidate) || PAST_BEAM {
                    prefetch(self.links.row(slot, self.layer).as_ptr());
                    frontier.push(Reverse(candidate));
                }
            }
        }
        visited.put_back();
        beam
    }
}
