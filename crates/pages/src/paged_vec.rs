//! The two-level shared vector.
//!
//! Invariant: chunk `n` covers the [`CHUNK`] indexes from `n * CHUNK`, and is absent when all are
//! vacant. Only the first chunk may be shorter, so that a short vector stays small.

use std::fmt;
use std::ops::{Index, IndexMut};

use crate::{Arc, ShouldMove, allocated};

pub(crate) const CHUNK: usize = 256;

/// The items in one step of [`PagedVec::compact`].
const COMPACTION_STEP: usize = 32;

pub(crate) type Chunk<T> = Arc<[Option<T>]>;

/// A vector whose clone costs one reference count per 256 items, and shares them until written.
///
/// Items are meant to be page handles, which are cheap to clone. An index may be vacant, so the
/// vector also serves sparse structures and stable ids: a run of vacancies costs next to nothing.
pub struct PagedVec<T> {
    pub(crate) chunks: Vec<Option<Chunk<T>>>,
    len: usize,
    chunk_bytes: usize,
}

impl<T> PagedVec<T> {
    /// An empty vector, which allocates nothing.
    pub const fn new() -> Self {
        Self { chunks: Vec::new(), len: 0, chunk_bytes: 0 }
    }

    /// One more than the highest index, vacant ones included.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no indexes at all.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The item at `index`, unless that is vacant or past the end.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        self.slot(index)?.as_ref()
    }

    /// Where the item at `index` would be, found without reading it, so that it can be prefetched.
    #[inline]
    pub fn slot(&self, index: usize) -> Option<&Option<T>> {
        self.chunks.get(index / CHUNK)?.as_ref()?.get(index % CHUNK)
    }

    /// The items with their indexes, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, &T)> {
        self.iter_from(0)
    }

    /// The items at `start` and beyond with their indexes, skipping vacant chunks whole.
    pub fn iter_from(&self, start: usize) -> impl DoubleEndedIterator<Item = (usize, &T)> {
        let chunks = self.chunks.iter().enumerate().skip(start / CHUNK);
        chunks.filter_map(|(n, chunk)| Some((n * CHUNK, chunk.as_ref()?))).flat_map(
            move |(base, chunk)| {
                let slots = chunk.iter().enumerate().skip(start.saturating_sub(base));
                slots.filter_map(move |(n, item)| Some((base + n, item.as_ref()?)))
            },
        )
    }

    /// The memory of the vector itself, apart from what its items own.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        allocated(self.chunks.capacity() * size_of::<Option<Chunk<T>>>()) + self.chunk_bytes
    }

    fn bytes_of(chunk: &Chunk<T>) -> usize {
        allocated(size_of::<usize>() + size_of_val::<[Option<T>]>(chunk))
    }
}

impl<T: Clone> PagedVec<T> {
    /// The item at `index` for writing. Its chunk is copied first if a clone shares it.
    #[inline(always)]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        unshare(self.chunks.get_mut(index / CHUNK)?.as_mut()?).get_mut(index % CHUNK)?.as_mut()
    }

    /// The item at `index` for writing, if no clone shares its chunk.
    pub fn get_unshared(&mut self, index: usize) -> Option<&mut T> {
        Arc::get_mut(self.chunks.get_mut(index / CHUNK)?.as_mut()?)?
            .get_mut(index % CHUNK)?
            .as_mut()
    }

    /// Offers `visit` a few items from index `cursor` on, for it to reallocate, and reallocates
    /// their chunk if `should_move` it. What a clone shares is left. Returns the next cursor, or
    /// `None` after the last item.
    pub fn compact(
        &mut self,
        cursor: usize,
        should_move: ShouldMove<'_>,
        mut visit: impl FnMut(&mut T, ShouldMove<'_>),
    ) -> Option<usize> {
        let (start, _) = self.iter_from(cursor).next()?;
        let end = (start + 1).next_multiple_of(COMPACTION_STEP);
        self.relocate_chunk(start, should_move);
        for index in start..end {
            if let Some(item) = self.get_unshared(index) {
                visit(item, should_move);
            }
        }
        (end < self.len).then_some(end)
    }

    /// Reallocates the chunk of `index` if `should_move` its address and no clone shares it, and
    /// likewise the list of chunks.
    pub fn relocate_chunk(&mut self, index: usize, should_move: ShouldMove<'_>) {
        if should_move(self.chunks.as_ptr().cast()) {
            let mut chunks = Vec::with_capacity(self.chunks.capacity());
            chunks.append(&mut self.chunks);
            self.chunks = chunks;
        }
        if let Some(Some(chunk)) = self.chunks.get_mut(index / CHUNK)
            && let Some(slots) = Arc::get_mut(chunk)
            && should_move(slots.as_ptr().cast())
        {
            *chunk = slots.iter_mut().map(Option::take).collect();
        }
    }

    /// Puts `item` at `index`, growing the vector if need be, and returns what was there.
    pub fn set(&mut self, index: usize, item: T) -> Option<T> {
        if index >= self.len {
            self.resize(index + 1);
        }
        let chunk = &mut self.chunks[index / CHUNK];
        let slot = index % CHUNK;
        if chunk.as_ref().is_none_or(|chunk| chunk.len() <= slot) {
            let room = if index < CHUNK { (slot + 1).next_power_of_two() } else { CHUNK };
            let old = chunk.take();
            let kept = |n| old.as_ref().and_then(|old| old.get(n).cloned()).flatten();
            let grown: Chunk<T> = (0..room).map(kept).collect();
            self.chunk_bytes += Self::bytes_of(&grown);
            self.chunk_bytes -= old.as_ref().map_or(0, Self::bytes_of);
            *chunk = Some(grown);
        }
        chunk.as_mut().and_then(|chunk| unshare(chunk)[slot].replace(item))
    }

    /// Leaves `index` vacant and returns what was there.
    pub fn take(&mut self, index: usize) -> Option<T> {
        self.get(index)?;
        let chunk = &mut self.chunks[index / CHUNK];
        let slots = unshare(chunk.as_mut()?);
        let item = slots[index % CHUNK].take();
        if slots.iter().all(Option::is_none) {
            self.chunk_bytes -= chunk.take().as_ref().map_or(0, Self::bytes_of);
        }
        item
    }

    /// Appends `item` and returns its index.
    pub fn push(&mut self, item: T) -> usize {
        self.set(self.len, item);
        self.len - 1
    }

    /// Removes the last index and returns its item.
    pub fn pop(&mut self) -> Option<T> {
        let last = self.len.checked_sub(1)?;
        let item = self.take(last);
        self.resize(last);
        item
    }

    /// Drops the items at `len` and beyond, or adds vacant indexes up to it.
    pub fn resize(&mut self, len: usize) {
        let chunks = len.div_ceil(CHUNK);
        for index in len..self.len.min(chunks * CHUNK) {
            self.take(index);
        }
        if chunks < self.chunks.len() {
            let dropped = self.chunks.drain(chunks..).flatten();
            self.chunk_bytes -= dropped.map(|chunk| Self::bytes_of(&chunk)).sum::<usize>();
            self.chunks.shrink_to(chunks * 2);
        } else if self.chunks.is_empty() {
            self.chunks.reserve_exact(chunks);
        }
        self.chunks.resize(chunks, None);
        self.len = len;
    }

    /// Gives up the items with their indexes, in order, releasing each chunk as it is passed.
    pub fn into_ordered(self) -> impl Iterator<Item = (usize, T)> {
        let chunks = self.chunks.into_iter().enumerate();
        chunks.filter_map(|(n, chunk)| Some((n * CHUNK, chunk?))).flat_map(|(base, mut chunk)| {
            (0..chunk.len()).filter_map(move |n| Some((base + n, unshare(&mut chunk)[n].take()?)))
        })
    }
}

#[inline(always)]
pub(crate) fn unshare<T: Clone>(chunk: &mut Chunk<T>) -> &mut [Option<T>] {
    #[cold]
    fn copy<T: Clone>(chunk: &mut Chunk<T>) {
        *chunk = chunk.iter().cloned().collect();
    }
    if !chunk.is_unique() {
        copy(chunk);
    }
    Arc::get_mut(chunk).expect("the chunk was just made unique")
}

impl<T> Clone for PagedVec<T> {
    fn clone(&self) -> Self {
        // The same capacity keeps `heap_bytes` equal, which byte accounting relies on.
        let mut chunks = Vec::with_capacity(self.chunks.capacity());
        chunks.extend_from_slice(&self.chunks);
        Self { chunks, len: self.len, chunk_bytes: self.chunk_bytes }
    }
}

impl<T> Default for PagedVec<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Index<usize> for PagedVec<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        self.get(index).expect("no item at this index")
    }
}

impl<T: Clone> IndexMut<usize> for PagedVec<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut T {
        self.get_mut(index).expect("no item at this index")
    }
}

impl<T: Clone> FromIterator<T> for PagedVec<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut vector = Self::new();
        for item in items {
            vector.push(item);
        }
        vector
    }
}

impl<T: fmt::Debug> fmt::Debug for PagedVec<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::*;

    #[test]
    fn matches_a_vector_and_never_changes_a_clone() {
        let mut rng = SmallRng::seed_from_u64(2);
        let (mut vector, mut model) = (PagedVec::new(), Vec::<Option<u32>>::new());
        let mut frozen = Vec::new();
        for step in 0..20_000 {
            let index = rng.random_range(0..1500);
            match rng.random_range(0..200) {
                0 => {
                    vector.resize(index);
                    model.resize(index, None);
                }
                1 => frozen.push((vector.clone(), model.clone())),
                2..20 => assert_eq!(vector.pop(), model.pop().flatten()),
                20..80 => {
                    assert_eq!(vector.take(index), model.get_mut(index).and_then(Option::take))
                }
                _ => {
                    model.resize(model.len().max(index + 1), None);
                    assert_eq!(vector.set(index, step), model[index].replace(step));
                }
            }
        }
        for (mut vector, model) in frozen {
            let items = model.iter().enumerate().filter_map(|(n, item)| Some((n, (*item)?)));
            assert_eq!(vector.len(), model.len());
            assert!(vector.clone().into_ordered().eq(items.clone()));
            assert!(vector.iter_from(300).map(|(n, &v)| (n, v)).eq(items.filter(|i| i.0 >= 300)));
            vector.resize(0);
            assert_eq!(vector.heap_bytes(), 0);
        }
    }
}
