//! A series: its samples, with the settings, labels and rules that go with them.

use std::convert::Infallible;
use std::ops::RangeInclusive;

use redkite_pages::{Structure, allocated};

use crate::samples::Samples;
use crate::{ChunkInfo, Duplicates, Error, Labels, Rule, Sample, Settings, Update};

/// What adding a sample came to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Added {
    /// The time of the sample, or that of the last one if it was ignored.
    pub time: u64,
    /// What rules ask for, each with its place among the [rules](Series::rules).
    pub updates: Vec<(usize, Update)>,
}

/// Samples in order of time, at most one at each.
#[derive(Clone, Debug, Default)]
pub struct Series {
    pub(crate) samples: Samples,
    /// They apply from the next write on.
    pub settings: Settings,
    /// What it can be found by.
    pub labels: Labels,
    pub(crate) rules: Box<[Rule]>,
    /// The name that other series know it by.
    pub name: Box<[u8]>,
    /// The name of the series that has a rule for this one.
    pub source: Option<Box<[u8]>>,
}

impl Series {
    /// An empty series.
    pub fn new(name: &[u8], settings: Settings, labels: Labels) -> Self {
        Self { name: name.into(), settings, labels, ..Self::default() }
    }

    /// The latest sample.
    pub fn last(&self) -> Option<Sample> {
        self.samples.last()
    }

    /// The earliest time that is retained.
    pub fn horizon(&self) -> u64 {
        let last = self.last().filter(|_| self.settings.retention > 0);
        last.map_or(0, |last| last.time.saturating_sub(self.settings.retention))
    }

    /// How many samples are retained, and the time of the first.
    pub fn retained(&self) -> (usize, Option<u64>) {
        let (expired, first) = self.samples.split_at(self.horizon());
        (self.samples.len() - expired, first)
    }

    /// Its chunks, in order.
    pub fn chunks(&self) -> impl ExactSizeIterator<Item = ChunkInfo> {
        self.samples.chunks().map(|chunk| ChunkInfo {
            first: chunk.header().first.time,
            last: chunk.last().time,
            samples: chunk.len(),
            bytes: chunk.heap_bytes(),
        })
    }

    /// Adds a sample, under `duplicates` in place of its own policy if that is given.
    ///
    /// Appending is quick. Any other time costs a rewrite of one chunk.
    ///
    /// # Errors
    /// [`Error::TooOld`] or [`Error::Duplicate`].
    #[inline]
    pub fn add(&mut self, sample: Sample, duplicates: Option<Duplicates>) -> Result<Added, Error> {
        let Sample { time, value } = sample;
        let (duplicates, limit) =
            (duplicates.unwrap_or(self.settings.duplicates), self.chunk_limit());
        let last = self.last();
        if let Some(last) = last.filter(|&last| self.ignores(last, sample, duplicates)) {
            return Ok(Added { time: last.time, updates: Vec::new() });
        }
        let is_last = last.is_none_or(|last| last.time < time);
        if is_last {
            self.append(sample);
        } else if time < self.horizon() {
            return Err(Error::TooOld);
        } else {
            self.samples.put(time, limit, |old| {
                old.map_or(Ok(value), |old| duplicates.resolve(old, value))
            })?;
        }
        let mut updates = Vec::new();
        for (place, rule) in self.rules.iter_mut().enumerate() {
            let update = if is_last {
                rule.append(sample, &self.samples)
            } else {
                rule.revise(time, &self.samples)
            };
            updates.extend(update.map(|update| (place, update)));
        }
        Ok(Added { time, updates })
    }

    #[inline]
    fn append(&mut self, sample: Sample) {
        if self.samples.push(sample, self.chunk_limit()) {
            self.samples.drop_before(self.horizon());
        }
    }

    fn ignores(&self, last: Sample, new: Sample, duplicates: Duplicates) -> bool {
        duplicates == Duplicates::Last
            && self.source.is_none()
            && new.time.checked_sub(last.time).is_some_and(|gap| gap <= self.settings.ignored_time)
            && (new.value - last.value).abs() <= self.settings.ignored_change
    }

    /// Removes the samples at `times`. Returns how many there were, and what rules ask for.
    ///
    /// # Errors
    /// [`Error::TooOld`], if a rule would have to read a bucket that is no longer retained whole.
    pub fn remove(
        &mut self,
        times: RangeInclusive<u64>,
    ) -> Result<(usize, Vec<(usize, Update)>), Error> {
        if self
            .rules
            .iter()
            .any(|rule| *rule.buckets.around(*times.start()).start() < self.horizon())
        {
            return Err(Error::TooOld);
        }
        let removed = self.samples.remove(times.clone(), self.chunk_limit());
        let mut updates = Vec::new();
        for (place, rule) in self.rules.iter_mut().enumerate().filter(|_| !times.is_empty()) {
            updates.extend(rule.remove(&times, &self.samples).into_iter().map(|it| (place, it)));
        }
        Ok((removed, updates))
    }

    /// Does what another series' rule asks for.
    pub fn apply(&mut self, update: Update) {
        let limit = self.chunk_limit();
        match update {
            Update::Closed(Sample { time, value }) | Update::Revised(Sample { time, value }) => {
                let Ok(()) = self.samples.put(time, limit, |_| Ok::<_, Infallible>(value));
                self.samples.drop_before(self.horizon());
            }
            Update::Emptied(times) => _ = self.samples.remove(times, limit),
        }
    }

    /// Its rules, the oldest first.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Adds a rule.
    pub fn add_rule(&mut self, rule: Rule) {
        self.rules = std::mem::take(&mut self.rules).into_iter().chain([rule]).collect();
    }

    /// Keeps the rules whose destination `keeps`.
    pub fn retain_rules(&mut self, mut keeps: impl FnMut(&[u8]) -> bool) {
        let rules = std::mem::take(&mut self.rules).into_iter();
        self.rules = rules.filter(|rule| keeps(&rule.destination)).collect();
    }

    /// Follows a destination that has a new name.
    pub fn rename_destination(&mut self, old: &[u8], new: &[u8]) {
        let rules = self.rules.iter_mut().filter(|rule| *rule.destination == *old);
        rules.for_each(|rule| rule.destination = new.into());
    }

    pub(crate) fn chunk_limit(&self) -> usize {
        self.settings.chunk_bytes.clamp(256, 4096) as usize
    }
}

impl Structure for Series {
    const NAME: &'static str = "TSDB-TYPE";

    #[inline]
    fn heap_bytes(&self) -> usize {
        let destinations = self.rules.iter().map(|rule| &rule.destination);
        let names = destinations.chain([&self.name]).chain(&self.source);
        self.samples.heap_bytes()
            + self.labels.heap_bytes()
            + allocated(size_of_val(&*self.rules))
            + names.map(|name| allocated(name.len())).sum::<usize>()
    }

    fn length(&self) -> usize {
        self.samples.len()
    }

    fn terms(&self, visit: &mut dyn FnMut(&[u8])) {
        self.labels.entries().for_each(|(entry, _)| visit(entry));
    }
}
