//! The list value: a ziplist while it is small, and a quicklist beyond that.

#[cfg(test)]
mod tests;

use std::ops::Range;

use either::Either::{Left, Right};
pub use redkite_encodings::quicklist::End;
use redkite_encodings::quicklist::Quicklist;
pub use redkite_encodings::ziplist::Element;
use redkite_encodings::ziplist::Ziplist;
use redkite_pages::{ShouldMove, allocated};

use crate::Limits;

/// A sequence of byte strings that is quick to change at both ends.
#[derive(Clone, Debug, Default)]
pub struct List(Repr);

/// Entries are [`Element::pack`]ed in both forms.
#[derive(Clone, Debug)]
enum Repr {
    Small(Ziplist),
    Big(Box<Quicklist>),
}

impl Default for Repr {
    fn default() -> Self {
        Self::Small(Ziplist::new())
    }
}

/// Whether `len` entries in `size` bytes may be one ziplist.
fn is_small(len: usize, size: usize, limits: &Limits) -> bool {
    match usize::try_from(limits.list_node) {
        Ok(entries) => len <= entries.max(1) && size <= 8192,
        Err(_) => size <= 2048 << limits.list_node.unsigned_abs().min(5),
    }
}

impl List {
    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Repr::Small(entries) => entries.len(),
            Repr::Big(entries) => entries.len(),
        }
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory that the list owns.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        match &self.0 {
            Repr::Small(entries) => entries.heap_bytes(),
            Repr::Big(entries) => allocated(size_of::<Quicklist>()) + entries.heap_bytes(),
        }
    }

    /// The name that OBJECT ENCODING gives.
    pub fn encoding(&self) -> &'static str {
        match self.0 {
            Repr::Small(_) => "listpack",
            Repr::Big(_) => "quicklist",
        }
    }

    /// The elements, from either end.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Element<'_>> {
        self.entries().map(Element::unpack)
    }

    /// Visits the elements whose indexes are in `range`, in order.
    #[inline]
    pub fn for_each_in(&self, range: Range<usize>, mut visit: impl FnMut(&[u8])) {
        let visit = |entry| visit(&Element::unpack(entry));
        match &self.0 {
            Repr::Small(entries) => entries.range(range).for_each(visit),
            Repr::Big(entries) => entries.iter_from(range.start).take(range.len()).for_each(visit),
        }
    }

    /// The elements whose indexes are in `range`, in order.
    pub fn range(&self, range: Range<usize>) -> impl Iterator<Item = Element<'_>> {
        let entries = match &self.0 {
            Repr::Small(entries) => Left(entries.range(range)),
            Repr::Big(entries) => Right(entries.iter_from(range.start).take(range.len())),
        };
        entries.map(Element::unpack)
    }

    /// The element at `index`.
    pub fn get(&self, index: usize) -> Option<Element<'_>> {
        let entry = match &self.0 {
            Repr::Small(entries) => entries.get(index),
            Repr::Big(entries) => entries.get(index),
        };
        entry.map(Element::unpack)
    }

    /// The indexes of those of the `within` elements nearest to `from` that equal `element`.
    pub fn positions(
        &self,
        element: &[u8],
        from: End,
        within: usize,
    ) -> impl Iterator<Item = usize> {
        let wanted = Element::pack(element);
        let entries = self.entries();
        let indexed = match from {
            End::Front => Left(entries.enumerate()),
            End::Back => Right((0..self.len()).rev().zip(entries.rev())),
        };
        indexed.take(within).filter(move |&(_, entry)| *entry == *wanted).map(|(index, _)| index)
    }

    /// Adds `element` at `end`.
    #[inline]
    pub fn push(&mut self, end: End, element: &[u8], limits: &Limits) {
        match &mut self.0 {
            Repr::Big(entries) => entries.push(end, &Element::pack(element)),
            Repr::Small(_) if end == End::Front => self.insert(0, element, limits),
            Repr::Small(_) => self.insert(usize::MAX, element, limits),
        }
    }

    /// Puts `element` at `index`, before the element that is there, or last if there is none.
    pub fn insert(&mut self, index: usize, element: &[u8], limits: &Limits) {
        let entry = Element::pack(element);
        self.make_room(1, &entry, limits);
        match &mut self.0 {
            Repr::Small(entries) => entries.splice(entries.range(index..index).span(), &[&entry]),
            Repr::Big(entries) => entries.insert(index, &entry),
        }
    }

    /// Replaces the element at `index`, and says whether there was one.
    pub fn set(&mut self, index: usize, element: &[u8], limits: &Limits) -> bool {
        if index >= self.len() {
            return false;
        }
        let entry = Element::pack(element);
        self.make_room(0, &entry, limits);
        match &mut self.0 {
            Repr::Small(entries) => {
                entries.splice(entries.range(index..index + 1).span(), &[&entry]);
            }
            Repr::Big(entries) => entries.set(index, &entry),
        }
        self.shrink(limits);
        true
    }

    /// Removes up to `count` elements at `end`, visiting them from the outermost in.
    #[inline]
    pub fn pop(&mut self, end: End, count: usize, limits: &Limits, mut visit: impl FnMut(&[u8])) {
        match end {
            End::Front => self.iter().take(count).for_each(|element| visit(&element)),
            End::Back => self.iter().rev().take(count).for_each(|element| visit(&element)),
        }
        self.discard(end, count, limits);
    }

    /// Removes up to `count` elements at `end` without reading them.
    #[inline]
    pub fn discard(&mut self, end: End, count: usize, limits: &Limits) {
        match &mut self.0 {
            Repr::Small(entries) => {
                entries.splice(entries.range(end.nearest(count, entries.len())).span(), &[]);
            }
            Repr::Big(entries) => entries.discard(end, count),
        }
        self.shrink(limits);
    }

    /// Removes up to `count` elements equal to `element`, nearest to `from` first, and counts them.
    pub fn remove(&mut self, element: &[u8], from: End, count: usize, limits: &Limits) -> usize {
        let entry = Element::pack(element);
        let removed = match &mut self.0 {
            Repr::Small(entries) => {
                let groups = entries.groups::<1>();
                let groups = if from == End::Front { Left(groups) } else { Right(groups.rev()) };
                let found = groups.filter(|it| *it.entries[0] == *entry).take(count);
                let mut doomed: Vec<_> = found.map(|it| it.span).collect();
                doomed.sort_unstable_by_key(|span| span.start);
                doomed.iter().rev().for_each(|span| entries.splice(span.clone(), &[]));
                doomed.len()
            }
            Repr::Big(entries) => entries.remove_equal(&entry, from, count),
        };
        self.shrink(limits);
        removed
    }

    /// Visits the elements in order, releasing memory along the way.
    pub fn drain(self, mut visit: impl FnMut(&[u8])) {
        match self.0 {
            Repr::Small(_) => self.iter().for_each(|element| visit(&element)),
            Repr::Big(entries) => entries.drain(|entry| visit(&Element::unpack(entry))),
        }
    }

    pub(crate) fn body_address(&self) -> *const u8 {
        match &self.0 {
            Repr::Small(entries) => entries.as_bytes().as_ptr(),
            Repr::Big(big) => std::ptr::from_ref(&**big).cast(),
        }
    }

    pub(crate) fn compact(&mut self, cursor: usize, should_move: ShouldMove<'_>) -> Option<usize> {
        let Repr::Big(big) = &mut self.0 else { return None };
        big.compact(cursor, should_move)
    }

    pub(crate) fn packed(&self) -> Option<(u8, &[u8])> {
        match &self.0 {
            Repr::Small(entries) => Some((0, entries.as_bytes())),
            Repr::Big(_) => None,
        }
    }

    pub(crate) fn from_packed(_form: u8, bytes: &[u8]) -> Self {
        Self(Repr::Small(Ziplist::from_bytes(bytes)))
    }

    fn entries(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        match &self.0 {
            Repr::Small(entries) => Left(entries.iter()),
            Repr::Big(entries) => Right(entries.iter()),
        }
    }

    /// Converts to a quicklist if `entry` and `added` more elements would be too much for a ziplist.
    fn make_room(&mut self, added: usize, entry: &[u8], limits: &Limits) {
        if let Repr::Small(small) = &self.0
            && !is_small(small.len() + added, small.as_bytes().len() + entry.len() + 2, limits)
        {
            let mut big = Box::new(Quicklist::new());
            small.iter().for_each(|entry| big.push(End::Back, entry));
            self.0 = Repr::Big(big);
        }
    }

    /// Converts back at half the limit, so that a list near the limit does not convert to and fro.
    #[inline]
    fn shrink(&mut self, limits: &Limits) {
        if let Repr::Big(big) = &self.0
            && is_small(big.len() * 2, big.packed_size() * 2, limits)
        {
            self.0 = Repr::Small(big.iter().collect());
        }
    }
}
