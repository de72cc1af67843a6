//! A sparse array: strings at any 64-bit indexes, with a cursor for appending and for rings.
//!
//! Only the elements that are set take room. They lie in order, in runs under a counted tree, so a
//! gap costs nothing to pass and a clone shares all of it.

mod element;
mod indexes;
mod run;
#[cfg(test)]
mod tests;

use std::ops::{ControlFlow, Range, RangeInclusive};

use redkite_pages::{Leaf, Sequence, Structure};

use self::indexes::Indexes;
use self::run::Run;

/// Strings at indexes from 0 to [`MAX_INDEX`](Self::MAX_INDEX), most of which may be unset.
///
/// ```
/// let mut seats = redkite_encodings::array::Array::default();
/// seats.set(12, b"Ada");
/// seats.set(1_000_000, b"Grace");
/// assert_eq!((seats.count(), seats.end()), (2, 1_000_001));
/// assert!(seats.with(12, |name| name == Some(b"Ada")));
/// ```
#[derive(Clone, Debug)]
pub struct Array {
    runs: Sequence<Run>,
    /// One more than the index that was last appended to, or 0.
    pub cursor: u64,
}

impl Default for Array {
    fn default() -> Self {
        Self { runs: Sequence::new(Run::new()), cursor: 0 }
    }
}

impl Array {
    /// The highest index.
    pub const MAX_INDEX: u64 = u64::MAX - 1;
    /// The most elements in one run.
    pub const RUN_LEN: usize = run::MOST_ELEMENTS;

    /// How many elements are set.
    pub fn count(&self) -> usize {
        self.runs.len()
    }

    /// One more than the highest index that is set.
    pub fn end(&self) -> u64 {
        self.count().checked_sub(1).map_or(0, |last| {
            let (run, place) = self.runs.find(last);
            run.indexes.at(place) + 1
        })
    }

    /// The run for `index`, the number of elements before that run, and the place in it.
    #[inline]
    fn locate(&self, index: u64) -> (&Run, usize, Result<usize, usize>) {
        // With no gaps before it, an index is its own rank.
        if index < self.count() as u64
            && let (run, place) = self.runs.find(index as usize)
            && run.indexes.at(place) == index
        {
            return (run, index as usize - place, Ok(place));
        }
        let (run, start) = self.runs.search(|run| run.indexes.at(0) <= index);
        (run, start, run.indexes.find(index))
    }

    /// The ranks of the elements at `indexes`.
    fn ranks(&self, indexes: &RangeInclusive<u64>) -> Range<usize> {
        let [(_, first, from), (_, last, to)] =
            [indexes.start(), indexes.end()].map(|&it| self.locate(it));
        first + from.unwrap_or_else(|place| place)
            ..last + to.map_or_else(|place| place, |place| place + 1)
    }

    /// What `visit` makes of the element at `index`.
    #[inline]
    pub fn with<T>(&self, index: u64, visit: impl FnOnce(Option<&[u8]>) -> T) -> T {
        match self.locate(index) {
            (run, _, Ok(place)) => visit(Some(run.get(place, &mut [0; _]))),
            _ => visit(None),
        }
    }

    /// How many elements are set at `indexes`.
    pub fn count_in(&self, indexes: RangeInclusive<u64>) -> usize {
        self.ranks(&indexes).len()
    }

    /// Gives `visit` each element at `indexes` with its index, until it breaks.
    pub fn scan(
        &self,
        indexes: RangeInclusive<u64>,
        is_reversed: bool,
        mut visit: impl FnMut(u64, &[u8]) -> ControlFlow<()>,
    ) {
        let (mut ranks, buffer) = (self.ranks(&indexes), &mut [0; _]);
        while !ranks.is_empty() {
            let (run, first) =
                self.runs.find(if is_reversed { ranks.end - 1 } else { ranks.start });
            let taken = ranks.len().min(if is_reversed { first + 1 } else { run.len() - first });
            for step in 0..taken {
                let place = if is_reversed { first - step } else { first + step };
                if visit(run.indexes.at(place), run.get(place, buffer)).is_break() {
                    return;
                }
            }
            if is_reversed { ranks.end -= taken } else { ranks.start += taken }
        }
    }

    /// Sets the element at `index`, and says whether it was unset.
    ///
    /// # Panics
    /// If that is past [`MAX_INDEX`](Self::MAX_INDEX).
    pub fn set(&mut self, index: u64, element: &[u8]) -> bool {
        assert!(index <= Self::MAX_INDEX);
        let (_, start, found) = self.locate(index);
        let places = found.map_or_else(|place| place..place, |place| place..place + 1);
        // The tree keeps runs full when it is told that the edit is at its end.
        let rank = if start + places.start == self.count() { self.count() } else { start };
        self.runs.edit(rank, |run, _| run.splice(places, Some((index, element))));
        found.is_err()
    }

    /// Unsets the elements at `indexes`, and returns how many there were.
    pub fn remove(&mut self, indexes: RangeInclusive<u64>) -> usize {
        let ranks = self.ranks(&indexes);
        let mut left = ranks.len();
        while left > 0 {
            left -= self.runs.edit(ranks.start, |run, place| {
                let taken = left.min(run.len() - place);
                run.splice(place..place + taken, None);
                taken
            });
        }
        ranks.len()
    }

    /// The indexes from the newest backwards, going round from 0 to the highest, without end. The
    /// newest is the last that was appended to, or else the highest.
    pub fn newest_first(&self) -> impl Iterator<Item = u64> + use<> {
        let highest = self.end().saturating_sub(1);
        let newest = self.cursor.checked_sub(1).unwrap_or(highest);
        std::iter::successors(Some(newest), move |index| {
            Some(index.checked_sub(1).unwrap_or(highest))
        })
    }

    /// Makes it a ring of `size` places. If it was one of another size, the newest elements that
    /// fit move to its start, the oldest first.
    pub fn fit_ring(&mut self, size: u64) {
        let end = self.end();
        let has_wrapped = (1..end).contains(&self.cursor);
        if end <= size && !(end < size && has_wrapped) {
            return;
        }
        if self.cursor > end {
            self.cursor = (self.cursor - 1) % end + 1;
        }
        let newest = self.newest_first().take(size.min(end) as usize);
        let kept: Vec<_> = newest.take_while(|&index| self.locate(index).2.is_ok()).collect();
        let mut ring = Self::default();
        for index in kept.into_iter().rev() {
            self.with(index, |element| ring.set(ring.cursor, element.unwrap_or_default()));
            ring.cursor += 1;
        }
        *self = ring;
    }

    /// The number of elements in each run, and whether it has no gaps.
    pub fn runs(&self) -> impl Iterator<Item = (usize, bool)> {
        let mut rank = 0;
        std::iter::from_fn(move || {
            let run = (rank < self.count()).then(|| self.runs.find(rank).0)?;
            rank += run.len();
            Some((run.len(), matches!(run.indexes, Indexes::Dense { .. })))
        })
    }
}

impl Structure for Array {
    const NAME: &'static str = "array";
    const ENCODING: &'static str = "sliced-array";

    fn heap_bytes(&self) -> usize {
        self.runs.heap_bytes()
    }

    fn length(&self) -> usize {
        self.count()
    }

    fn is_void(&self) -> bool {
        self.runs.is_empty()
    }
}
