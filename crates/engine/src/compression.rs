//! Compresses idle values, with no client any the wiser.
//!
//! ```text
//! survey, in slices --> CompressionJob --> the host's thread --> install, if still the same
//! ```
//! A round surveys every key once. It then rests for long enough that work which saves nothing
//! takes under half a percent of a core. At `maxmemory` a second survey compresses in line, so that
//! eviction comes last.

use std::mem;
use std::time::Duration;

use redkite_keyspace::{Aim, Candidate, Compressor, Keyspace};

use crate::config::ValueCompression;
use crate::state::compression::Survey;
use crate::{Core, Info};

const IDLE_SECONDS: u32 = 20;
/// Near `maxmemory`, a value must be this hot to be plain.
const HOT_READS_UNDER_PRESSURE: u32 = 32;
const SLICE_NANOS: u64 = 150_000;
/// Bounds a slice where the clock does not move by itself.
const SLICE_PAGES: usize = 512;
const REST_PER_WASTED: u64 = 200;
/// Work is not wasted while it saves a byte in this many nanoseconds.
const NANOS_PER_SAVED_BYTE: u64 = 100;
/// Plain copies beyond this, and a 32nd of the data, start a round at once.
const OPENED_BYTES_TOLERATED: usize = 1 << 20;
/// The most calls that the survey at `maxmemory` sits out, once it finds nothing.
const LONGEST_BACKOFF: u32 = 4096;

/// Values to compress on another thread. See [`Core::take_compression_job`].
pub struct CompressionJob {
    compressor: Compressor,
    database: usize,
    candidates: Vec<Candidate>,
    ends_round: bool,
    has_learnt: bool,
}

impl CompressionJob {
    /// Does the work, which may take some tenths of a second.
    pub fn run(&mut self) {
        self.candidates.iter_mut().for_each(|it| it.compress(&mut self.compressor));
        self.has_learnt = self.ends_round && self.compressor.end_round();
    }
}

impl Core {
    fn is_near_limit(&self) -> bool {
        let limit = self.config.maxmemory;
        self.status.loading || limit > 0 && self.used_memory() > limit - limit / 5
    }

    fn aim(&self) -> Aim {
        let mut aim = Aim::idle_for(IDLE_SECONDS, self.time.millis);
        match self.config.value_compression {
            ValueCompression::No => aim = Aim::EXPAND,
            ValueCompression::Forced => (aim.idle_seconds, aim.is_forced) = (0, true),
            _ if self.is_near_limit() => {
                aim.idle_seconds = u32::from(!self.status.loading);
                aim.hot_reads = HOT_READS_UNDER_PRESSURE;
            }
            _ => {}
        }
        aim
    }

    /// Does a slice, if one is due. Returns when the next is.
    pub(crate) fn survey_values(&mut self, nanos: impl Fn() -> u64) -> Option<i64> {
        let now = self.time.millis;
        if self.config.value_compression == ValueCompression::Forced {
            self.compress_everything();
            return None;
        }
        let is_off = self.config.value_compression == ValueCompression::No;
        if mem::replace(&mut self.compression.was_off, is_off) != is_off {
            self.compression.next_round = 0;
        }
        if self.compression.round.is_none() && !self.is_round_due() {
            return None;
        }
        let (aim, started) = (self.aim(), nanos());
        // Expanding waits for eviction, if there is any, to make room.
        if aim.hot_reads == 0 && (1..self.used_memory()).contains(&self.config.maxmemory) {
            return None;
        }
        let round = self.compression.round.get_or_insert_default();
        for _ in 0..SLICE_PAGES {
            if round.is_job_ready() || nanos() - started > SLICE_NANOS {
                break;
            }
            let known = round.found.len();
            round.found_in = round.survey.database;
            round.is_over = !round.survey.step(&mut self.store.keyspace, aim, &mut round.found);
            round.found_bytes +=
                round.found[known..].iter().map(Candidate::heap_bytes).sum::<usize>();
        }
        round.has_found_any |= !round.found.is_empty();
        let (is_waiting, is_empty) = (round.is_job_ready(), round.is_over && !round.has_found_any);
        self.note_time_compressing(Duration::from_nanos(nanos() - started));
        if is_empty {
            self.end_round(false);
        }
        (!is_waiting).then_some(now + 1)
    }

    fn is_round_due(&self) -> bool {
        let (state, keyspace) = (&self.compression, &self.store.keyspace);
        if self.config.value_compression == ValueCompression::No {
            return self.time.nanos >= state.next_round
                && keyspace.compression().totals().values > 0;
        }
        let tolerated = state.opened_at_rest + OPENED_BYTES_TOLERATED + keyspace.heap_bytes() / 32;
        self.time.nanos >= state.next_round || keyspace.compression().opened_bytes() > tolerated
    }

    fn note_time_compressing(&mut self, time: Duration) {
        self.compression.time_spent += time;
        if let Some(round) = &mut self.compression.round {
            round.nanos += time.as_nanos() as u64;
        }
    }

    fn end_round(&mut self, has_learnt: bool) {
        let (is_near_limit, tally) = (self.is_near_limit(), self.store.keyspace.compression());
        let state = &mut self.compression;
        let Some(round) = state.round.take() else { return };
        let wasted = round.nanos.saturating_sub(round.saved as u64 * NANOS_PER_SAVED_BYTE);
        let least_rest = Duration::from_millis(if is_near_limit { 10 } else { 1000 });
        let rest = if has_learnt { 0 } else { wasted * REST_PER_WASTED };
        state.next_round = self.time.nanos + rest.max(least_rest.as_nanos() as u64);
        state.opened_at_rest = tally.opened_bytes();
        // A dictionary holds pieces of the values that it was made from, so it goes when they do.
        if !round.has_found_any && tally.totals().values == 0 {
            (state.compressor, state.urgent.compressor) = (None, None);
        }
    }

    /// Work for another thread, if there is any and the last job has been
    /// [finished](Self::finish_compression_job). Ask after each [`tick`](crate::Engine::tick).
    /// With a host that never does, values are compressed only at `maxmemory`.
    #[inline]
    pub fn take_compression_job(&mut self) -> Option<CompressionJob> {
        let state = &mut self.compression;
        let round =
            state.round.as_mut().filter(|round| round.is_job_ready() && !state.is_job_out)?;
        if round.is_over && !round.has_found_any {
            return None;
        }
        let tally = self.store.keyspace.compression();
        (state.is_job_out, round.found_bytes) = (true, 0);
        Some(CompressionJob {
            compressor: state.compressor.take().unwrap_or_else(|| Compressor::new(tally.clone())),
            database: round.found_in,
            candidates: mem::take(&mut round.found),
            ends_round: round.is_over,
            has_learnt: false,
        })
    }

    /// Swaps in the results of a job that has [run](CompressionJob::run) for `time`.
    pub fn finish_compression_job(&mut self, job: CompressionJob, time: Duration) {
        self.note_time_compressing(time);
        let state = &mut self.compression;
        if self.config.value_compression != ValueCompression::No {
            let database = &mut self.store.keyspace[job.database];
            let saved: usize = job.candidates.into_iter().map(|it| database.install(it)).sum();
            state.round.iter_mut().for_each(|round| round.saved += saved);
        }
        state.urgent.compressor.iter_mut().for_each(|urgent| urgent.adopt(&job.compressor));
        (state.compressor, state.is_job_out) = (Some(job.compressor), false);
        if job.ends_round {
            self.end_round(job.has_learnt);
        }
    }

    /// Tries to free `excess` bytes in line, and gives up after a few pages that offer nothing.
    pub(crate) fn compress_urgently(&mut self, excess: usize) {
        /// A command pays for the room that it took, and a little more.
        const MOST_SAVED_AT_ONCE: usize = 256 << 10;
        const FRUITLESS_PAGES: usize = 8;

        let urgent = &mut self.compression.urgent;
        if self.config.value_compression == ValueCompression::No || urgent.to_skip > 0 {
            return urgent.to_skip = urgent.to_skip.saturating_sub(1);
        }
        // This clock only feeds INFO.
        let (started, mut aim) = (std::time::Instant::now(), self.aim());
        aim.idle_seconds = 0;
        let (urgent, keyspace) = (&mut self.compression.urgent, &mut self.store.keyspace);
        let in_use =
            |keyspace: &Keyspace| keyspace.heap_bytes() + keyspace.compression().opened_bytes();
        let wanted = if self.status.loading { excess } else { excess.min(MOST_SAVED_AT_ONCE) };
        let (before, mut found, mut fruitless) = (in_use(keyspace), Vec::new(), 0);
        while in_use(keyspace) + wanted > before && fruitless < FRUITLESS_PAGES {
            let (database, earlier) = (urgent.survey.database, in_use(keyspace));
            urgent.survey.step(keyspace, aim, &mut found);
            if !found.is_empty() {
                let fresh = || Compressor::new(keyspace.compression().clone()).without_training();
                let compressor = urgent.compressor.get_or_insert_with(fresh);
                keyspace[database].compress_all(&mut found, compressor);
            }
            fruitless = if in_use(keyspace) < earlier { 0 } else { fruitless + 1 };
        }
        let has_saved = in_use(keyspace) < before;
        urgent.backoff = if has_saved { 0 } else { (2 * urgent.backoff + 1).min(LONGEST_BACKOFF) };
        urgent.to_skip = urgent.backoff;
        self.compression.time_spent += started.elapsed();
    }

    fn compress_everything(&mut self) {
        let (aim, keyspace) = (self.aim(), &mut self.store.keyspace);
        let mut compressor = Compressor::new(keyspace.compression().clone()).forced();
        let (mut survey, mut found, mut has_more) = (Survey::default(), Vec::new(), true);
        while has_more {
            let database = survey.database;
            has_more = survey.step(keyspace, aim, &mut found);
            keyspace[database].compress_all(&mut found, &mut compressor);
        }
    }

    pub(crate) fn compression_info(&self, info: &mut Info) {
        let totals = self.store.keyspace.compression().totals();
        info.field("compressed_values", totals.values);
        info.field("compressed_bytes_before", totals.plain_bytes);
        info.field("compressed_bytes_after", totals.compressed_bytes);
        info.field("compressed_bytes_opened", totals.opened_bytes);
        info.field("compression_dictionaries", totals.dictionaries);
        info.field("compression_dictionary_bytes", totals.dictionary_bytes);
        info.field("compression_cpu_usec", self.compression.time_spent.as_micros());
    }
}
