//! All the samples of a series, as chunks in order of time.
//!
//! The last chunk is kept apart, so that an append follows one pointer and a short series has no
//! vector at all.

use std::ops::{ControlFlow, Range, RangeInclusive};

use redkite_pages::PagedVec;

use crate::Sample;
use crate::chunk::Chunk;

/// What one chunk holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChunkInfo {
    /// The time of its first sample.
    pub first: u64,
    /// The time of its last sample.
    pub last: u64,
    /// How many samples it has.
    pub samples: usize,
    /// Its memory.
    pub bytes: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Samples {
    /// Vacant below `start`, where retention has dropped chunks.
    earlier: PagedVec<Chunk>,
    start: usize,
    /// Absent only if there are no samples.
    newest: Option<Chunk>,
    len: usize,
    chunk_bytes: usize,
}

impl Samples {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn heap_bytes(&self) -> usize {
        self.earlier.heap_bytes() + self.chunk_bytes
    }

    #[inline]
    pub fn last(&self) -> Option<Sample> {
        self.newest.as_ref().map(Chunk::last)
    }

    pub fn chunks(&self) -> impl DoubleEndedIterator<Item = &Chunk> + ExactSizeIterator {
        (0..self.chunk_count()).map(|index| self.chunk(index))
    }

    fn chunk_count(&self) -> usize {
        self.earlier.len() - self.start + usize::from(self.newest.is_some())
    }

    fn chunk(&self, index: usize) -> &Chunk {
        self.earlier
            .get(self.start + index)
            .or(self.newest.as_ref())
            .expect("the index is of a chunk")
    }

    /// The number of chunks at the start for which `is_before` holds.
    fn partition(&self, is_before: impl Fn(&Chunk) -> bool) -> usize {
        let (mut low, mut high) = (0, self.chunk_count());
        while low < high {
            let middle = low.midpoint(high);
            if is_before(self.chunk(middle)) { low = middle + 1 } else { high = middle }
        }
        low
    }

    fn overlapping(&self, times: &RangeInclusive<u64>) -> Range<usize> {
        if times.is_empty() {
            return 0..0;
        }
        let first = self.partition(|chunk| chunk.last().time < *times.start());
        first..self.partition(|chunk| chunk.header().first.time <= *times.end())
    }

    /// Gives `visit` the samples at `times`, a chunk at a time, until it breaks.
    pub fn scan<B>(
        &self,
        times: RangeInclusive<u64>,
        is_reversed: bool,
        mut visit: impl FnMut(&mut Vec<Sample>) -> ControlFlow<B>,
    ) -> Option<B> {
        let (mut indexes, mut samples) = (self.overlapping(&times), Vec::new());
        loop {
            let index = if is_reversed { indexes.next_back() } else { indexes.next() }?;
            self.chunk(index).read_into(&mut samples);
            samples.truncate(samples.partition_point(|it| it.time <= *times.end()));
            samples.drain(..samples.partition_point(|it| it.time < *times.start()));
            if is_reversed {
                samples.reverse();
            }
            if let ControlFlow::Break(found) = visit(&mut samples) {
                return Some(found);
            }
        }
    }

    /// The first or last sample at `times` that is a number.
    pub fn find_number(&self, times: RangeInclusive<u64>, is_last: bool) -> Option<Sample> {
        self.scan(times, is_last, |samples| {
            let found = samples.iter().copied().find(|it| !it.value.is_nan());
            found.map_or(ControlFlow::Continue(()), ControlFlow::Break)
        })
    }

    /// The number of samples before `time`, and the time of the first that is not.
    pub fn split_at(&self, time: u64) -> (usize, Option<u64>) {
        let mut before = 0;
        for chunk in self.chunks() {
            if chunk.header().first.time >= time {
                return (before, Some(chunk.header().first.time));
            }
            if chunk.last().time >= time {
                let samples = chunk.to_vec();
                let at = samples.partition_point(|it| it.time < time);
                return (before + at, Some(samples[at].time));
            }
            before += chunk.len();
        }
        (before, None)
    }

    /// Appends a sample that is later than all, and says whether it began a chunk.
    #[inline]
    pub fn push(&mut self, sample: Sample, limit: usize) -> bool {
        self.len += 1;
        if let Some(chunk) = &mut self.newest {
            let before = chunk.heap_bytes();
            if chunk.push(sample, limit) {
                self.chunk_bytes += chunk.heap_bytes() - before;
                return false;
            }
        }
        let chunk = Chunk::new(sample);
        self.chunk_bytes += chunk.heap_bytes();
        if let Some(full) = self.newest.replace(chunk) {
            self.earlier.push(full);
        }
        true
    }

    /// Puts a sample at `time`, with the value that `resolve` gives for the one there, if any.
    pub fn put<E>(
        &mut self,
        time: u64,
        limit: usize,
        resolve: impl FnOnce(Option<f64>) -> Result<f64, E>,
    ) -> Result<(), E> {
        if self.last().is_none_or(|last| last.time < time) {
            self.push(Sample { time, value: resolve(None)? }, limit);
            return Ok(());
        }
        let index = self.partition(|chunk| chunk.last().time < time);
        let mut samples = self.chunk(index).to_vec();
        match samples.binary_search_by_key(&time, |it| it.time) {
            Ok(at) => {
                let (old, new) = (samples[at].value, resolve(Some(samples[at].value))?);
                if old.to_bits() == new.to_bits() {
                    return Ok(());
                }
                samples[at].value = new;
            }
            Err(at) => samples.insert(at, Sample { time, value: resolve(None)? }),
        }
        self.replace(index..index + 1, &samples, limit);
        Ok(())
    }

    /// Removes the samples at `times`, and returns how many there were.
    pub fn remove(&mut self, times: RangeInclusive<u64>, limit: usize) -> usize {
        let (indexes, before) = (self.overlapping(&times), self.len);
        let ends = [indexes.clone().next(), indexes.clone().skip(1).next_back()];
        let kept = ends.into_iter().flatten().flat_map(|index| self.chunk(index).to_vec());
        let kept: Vec<_> = kept.filter(|it| !times.contains(&it.time)).collect();
        if !indexes.is_empty() {
            self.replace(indexes, &kept, limit);
        }
        before - self.len
    }

    /// Drops the chunks that end before `time`, but never the last.
    #[inline]
    pub fn drop_before(&mut self, time: u64) {
        while let Some(chunk) = self.earlier.get(self.start).filter(|it| it.last().time < time) {
            self.len -= chunk.len();
            self.chunk_bytes -= chunk.heap_bytes();
            self.earlier.take(self.start);
            self.start += 1;
        }
        if self.start * 2 > self.earlier.len() {
            let kept = std::mem::take(&mut self.earlier).into_ordered();
            (self.earlier, self.start) = (kept.map(|(_, chunk)| chunk).collect(), 0);
        }
    }

    fn replace(&mut self, indexes: Range<usize>, samples: &[Sample], limit: usize) {
        let mut new = Vec::new();
        Chunk::all_of(samples, limit, &mut new);
        for index in indexes.clone() {
            self.len -= self.chunk(index).len();
            self.chunk_bytes -= self.chunk(index).heap_bytes();
        }
        self.len += samples.len();
        self.chunk_bytes += new.iter().map(Chunk::heap_bytes).sum::<usize>();

        let (at, count) = (self.start + indexes.start, self.chunk_count());
        if new.len() == indexes.len() && indexes.end < count {
            (at..).zip(new).for_each(|(at, chunk)| drop(self.earlier.set(at, chunk)));
            return;
        }
        new.extend((indexes.end..count).map(|index| self.chunk(index).clone()));
        self.earlier.resize(at);
        self.newest = new.pop().or_else(|| (at > self.start).then(|| self.earlier.pop())?);
        new.into_iter().for_each(|chunk| _ = self.earlier.push(chunk));
    }
}
