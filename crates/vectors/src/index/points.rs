//! An index's vectors, each in a slot, and the way to them from their labels.
//!
//! A vector has an allocation of its own and never changes. So a clone never copies one, and a
//! removal frees it at once. A label's vectors form a chain, from the newest back.

use std::iter;

use redkite_pages::{PagedVec, prefetch};

use crate::error::Error;
use crate::space::{Point, Space};

/// Where a vector is kept. The slot of a removed vector is used again.
pub(crate) type Slot = u32;

const NO_SLOT: Slot = Slot::MAX;

#[derive(Clone, Debug)]
pub(crate) struct Points {
    pub space: Space,
    slots: PagedVec<Point>,
    vacant: PagedVec<Slot>,
    newest_of_label: PagedVec<Slot>,
    labels: usize,
    /// The memory of one vector.
    point_bytes: usize,
}

impl Points {
    pub fn new(space: Space) -> Self {
        let (slots, vacant, newest_of_label) = Default::default();
        Self { space, slots, vacant, newest_of_label, labels: 0, point_bytes: 0 }
    }

    pub fn len(&self) -> usize {
        self.slots.len() - self.vacant.len()
    }

    pub fn labels(&self) -> usize {
        self.labels
    }

    /// One more than the highest slot.
    pub fn end(&self) -> usize {
        self.slots.len()
    }

    pub fn heap_bytes(&self) -> usize {
        let tables = self.vacant.heap_bytes() + self.newest_of_label.heap_bytes();
        tables + self.slots.heap_bytes() + self.len() * self.point_bytes
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> Option<&Point> {
        self.slots.get(slot as usize)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, &Point)> {
        self.slots.iter().map(|(slot, point)| (slot as Slot, point))
    }

    pub fn of_label(&self, label: u32) -> impl Iterator<Item = (Slot, &Point)> {
        let at = |slot| Some((slot, self.get(slot)?));
        let newest = self.newest_of_label.get(label as usize).copied().and_then(at);
        iter::successors(newest, move |(_, point)| at(point.header().sibling))
    }

    /// Whether two slots hold the same vector.
    pub fn are_copies(&self, one: Slot, other: Slot) -> bool {
        self.get(one).zip(self.get(other)).is_some_and(|(one, other)| one.bytes() == other.bytes())
    }

    /// Starts loading at most `lines` cache lines of what an estimate reads of a vector.
    #[inline]
    pub fn prefetch(&self, point: &Point, lines: usize) {
        let read = if self.space.is_split() { self.point_bytes / 2 + 64 } else { self.point_bytes };
        prefetch_start(point, read.min(64 * lines));
    }

    /// Starts loading what an exact distance reads of a vector, up to a page.
    pub fn prefetch_whole(&self, point: &Point) {
        prefetch_start(point, self.point_bytes.min(4096));
    }

    /// Where the next vector will go.
    pub fn next_slot(&self) -> Result<Slot, Error> {
        let reused = self.vacant.len().checked_sub(1).map(|last| self.vacant[last]);
        let fresh = Slot::try_from(self.slots.len()).ok().filter(|&slot| slot != NO_SLOT);
        reused.or(fresh).ok_or(Error::Full)
    }

    pub fn insert(&mut self, label: u32, mut point: Point) -> Result<Slot, Error> {
        let slot = self.next_slot()?;
        self.vacant.pop();
        let sibling = self.newest_of_label.set(label as usize, slot);
        let (tag, _) = point.make_mut();
        (tag.label, tag.sibling) = (label, sibling.unwrap_or(NO_SLOT));
        self.labels += usize::from(sibling.is_none());
        self.point_bytes = point.heap_bytes();
        self.slots.set(slot as usize, point);
        Ok(slot)
    }

    /// Removes a label's newest vector.
    pub fn pop(&mut self, label: u32) -> Option<(Slot, Point)> {
        let slot = self.newest_of_label.take(label as usize)?;
        let point = self.slots.take(slot as usize)?;
        match point.header().sibling {
            NO_SLOT => self.labels -= 1,
            sibling => drop(self.newest_of_label.set(label as usize, sibling)),
        }
        self.vacant.push(slot);
        Some((slot, point))
    }
}

#[inline]
fn prefetch_start(point: &Point, bytes: usize) {
    (0..bytes).step_by(64).for_each(|offset| prefetch(point.address().wrapping_add(offset)));
}
