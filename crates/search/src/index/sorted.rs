//! A sorted list in shared blocks, so that a clone is cheap and a write copies one block.
//!
//! Invariant: no block is empty, and every item of a block is below every item of the next. The
//! tail comes after the last block, and is all there is to a short list.

use redkite_pages::{Arc, allocated};

const BLOCK: usize = 256;

#[derive(Clone)]
pub(crate) struct Sorted<T> {
    /// Each with its last item, so that a search reads only the block that it ends in.
    blocks: Vec<(T, Arc<Vec<T>>)>,
    tail: Vec<T>,
    len: usize,
    /// The room for items in the blocks.
    room: usize,
}

impl<T> Default for Sorted<T> {
    fn default() -> Self {
        Self { blocks: Vec::new(), tail: Vec::new(), len: 0, room: 0 }
    }
}

impl<T: Copy + Ord> Sorted<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    /// An estimate that follows from the contents and their history alone, and not from whether a
    /// clone has made a block be copied.
    pub fn heap_bytes(&self) -> usize {
        let tail = if self.tail.is_empty() { 0 } else { self.tail.len().next_power_of_two() };
        let block = size_of::<(T, Arc<Vec<T>>)>() + allocated(size_of::<(usize, Vec<T>)>());
        allocated(tail * size_of::<T>()) + self.room * size_of::<T>() + self.blocks.len() * block
    }

    fn block_of(&self, item: &T) -> usize {
        match self.blocks.last() {
            Some((last, _)) if last >= item => self.blocks.partition_point(|(last, _)| last < item),
            _ => self.blocks.len(),
        }
    }

    fn block(&self, number: usize) -> &[T] {
        self.blocks.get(number).map_or(&self.tail, |(_, block)| block)
    }

    pub fn insert(&mut self, item: T) {
        self.len += 1;
        let number = self.block_of(&item);
        let Some((last, block)) = self.blocks.get_mut(number) else {
            if self.tail.is_empty() {
                self.tail.reserve_exact(1);
            }
            let is_last = self.tail.last().is_none_or(|last| *last < item);
            let at =
                if is_last { self.tail.len() } else { self.tail.partition_point(|it| *it < item) };
            self.tail.insert(at, item);
            if self.tail.len() == BLOCK {
                self.blocks.push((self.tail[BLOCK - 1], Arc::new(std::mem::take(&mut self.tail))));
                self.room += BLOCK;
            }
            return;
        };
        let block = Arc::make_mut(block);
        if block.len() < BLOCK {
            block.reserve_exact(BLOCK - block.len());
            return block.insert(block.partition_point(|it| *it < item), item);
        }
        let upper = (*last, Arc::new(block.split_off(BLOCK / 2)));
        *last = block[BLOCK / 2 - 1];
        self.blocks.insert(number + 1, upper);
        self.room += BLOCK;
        self.len -= 1;
        self.insert(item);
    }

    /// Removes the first item that is not below `bound`.
    pub fn remove_from(&mut self, bound: T) {
        let number = self.block_of(&bound);
        let at = self.block(number).partition_point(|it| *it < bound);
        if at == self.block(number).len() {
            return;
        }
        self.len -= 1;
        let Some((last, block)) = self.blocks.get_mut(number) else {
            self.tail.remove(at);
            return self.tail.shrink_to(2 * self.tail.len());
        };
        let block = Arc::make_mut(block);
        block.remove(at);
        *last = block.last().copied().unwrap_or(*last);
        if block.len() < BLOCK / 4 {
            self.dissolve(number);
        }
    }

    /// Gives the items of a block that has grown sparse to its neighbour.
    fn dissolve(&mut self, number: usize) {
        let (_, block) = self.blocks.remove(number);
        self.room -= BLOCK;
        self.len -= block.len();
        block.iter().for_each(|&item| self.insert(item));
    }

    pub fn slices(&self) -> impl Iterator<Item = &[T]> {
        (0..=self.blocks.len()).map(|number| self.block(number))
    }

    pub fn iter(&self) -> impl Iterator<Item = T> {
        self.slices().flatten().copied()
    }

    /// The items from `low` to `high`, both included.
    pub fn range(&self, low: T, high: T) -> impl DoubleEndedIterator<Item = &[T]> {
        (self.block_of(&low)..=self.block_of(&high)).map(move |number| {
            let block = self.block(number);
            if block.first().is_some_and(|it| *it >= low) && block[block.len() - 1] <= high {
                return block;
            }
            let block = &block[block.partition_point(|it| *it < low)..];
            &block[..block.partition_point(|it| *it <= high)]
        })
    }

    /// About how many items [`range`](Self::range) would give.
    pub fn estimate(&self, low: T, high: T) -> usize {
        match self.block_of(&high).saturating_sub(self.block_of(&low)) {
            0..=2 => self.range(low, high).map(<[T]>::len).sum(),
            blocks => blocks * self.len / (self.blocks.len() + 1),
        }
    }

    pub fn seeker(&self) -> Seeker<'_, T> {
        Seeker { list: self, number: 0, rest: self.block(0) }
    }
}

/// Looks items up in rising order.
pub(crate) struct Seeker<'a, T> {
    list: &'a Sorted<T>,
    number: usize,
    rest: &'a [T],
}

impl<T: Copy + Ord> Seeker<'_, T> {
    /// The first item that is not `is_below`, which must not go back from one call to the next.
    #[inline]
    pub fn seek(&mut self, is_below: impl Fn(&T) -> bool) -> Option<T> {
        if is_below(self.rest.last()?) {
            let later = self.list.blocks.get(self.number + 1..)?;
            self.number += 1 + gallop(later, |(last, _)| is_below(last));
            self.rest = self.list.block(self.number);
        }
        self.rest = &self.rest[gallop(self.rest, is_below)..];
        self.rest.first().copied()
    }
}

/// As `partition_point`, but quick when that is near the start.
#[inline]
pub(crate) fn gallop<T>(items: &[T], is_below: impl Fn(&T) -> bool) -> usize {
    let (mut start, mut step) = (0, 1);
    while items.get(start + step - 1).is_some_and(&is_below) {
        (start, step) = (start + step, step * 2);
    }
    start + items[start..items.len().min(start + step - 1)].partition_point(is_below)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::*;

    #[test]
    fn matches_a_set_and_never_changes_a_clone() {
        let mut rng = SmallRng::seed_from_u64(1);
        let (mut list, mut model, mut clones) = (Sorted::default(), BTreeSet::new(), Vec::new());
        for step in 0..24_000 {
            let item = rng.random_range(0..4000u32);
            let is_growing = step / 6000 % 2 == 0;
            if rng.random_bool(if is_growing { 0.9 } else { 0.05 }) {
                model.insert(item).then(|| list.insert(item));
            } else {
                list.remove_from(item);
                model.range(item..).next().copied().map(|next| model.remove(&next));
            }
            if step % 1000 == 0 {
                clones.push((list.clone(), model.clone()));
            }
        }
        for (list, model) in clones {
            assert_eq!(list.len(), model.len());
            assert!(list.iter().eq(model.iter().copied()));
            assert!(list.range(700, 3100).flatten().eq(model.range(700..=3100)));
            let mut seeker = list.seeker();
            for bound in (0..4200).step_by(rng.random_range(1..700)) {
                assert_eq!(seeker.seek(|&it| it < bound), model.range(bound..).next().copied());
            }
        }
    }
}
