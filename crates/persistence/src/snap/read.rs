//! Reading a snapshot: other threads decode runs, while the caller's feeds the sink.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::thread;

use redkite_keyspace::Limits;

use super::block::{Cursor, FOOTER, HEAD, KEYS, Run, Source};
use super::{HEADER_BYTES, MAGIC, TRAILER_BYTES, VERSION};
use crate::error::{Error, Result};
use crate::fs::Mapping;
use crate::record::{Batch, DEADLINE_MS};
use crate::value::Dialect;
use crate::wire::{Input, saturated};
use crate::{Progress, Sink};

/// With two, one long run does not starve the sink. With many, the sink is the limit.
const DECODERS: std::ops::RangeInclusive<usize> = 2..=6;
const QUEUED_BATCHES: usize = 16;

/// Reads one snapshot and nothing after it. Returns its length.
pub(crate) fn read(source: Source<'_>, sink: &mut dyn Sink, progress: &Progress) -> Result<u64> {
    let mapping = if let Source::Mapped(mapping) = source { Some(mapping) } else { None };
    let mut cursor = Cursor { source, offset: 0 };
    read_head(&mut cursor, sink)?;
    progress.advance(0, cursor.offset)?;

    // A damaged footer is reported when its turn comes, after any damage before it.
    let footer = mapping.and_then(|mapping| find_footer(mapping).ok());
    let long_runs = footer.map(|footer| footer.long_runs).unwrap_or_default();
    let early = long_runs.keys().rev().copied().collect();
    let runs = Mutex::new(Runs { cursor, mapping, early, long_runs, end: None });
    let keys = feed(&runs, sink, progress)?;

    let Runs { mut cursor, end, .. } = runs.into_inner().unwrap_or_else(PoisonError::into_inner);
    let Some(End::Footer(run)) = end else { return Err(Error::Cancelled) };
    let offset = run.start;
    if Footer::decode(run)?.keys != keys || *cursor.take(TRAILER_BYTES)? != offset.to_le_bytes() {
        return Err(Error::Damaged { offset, reason: "the footer does not match the contents" });
    }
    progress.advance(0, cursor.offset - offset)?;
    Ok(cursor.offset)
}

/// Reads no further than the head.
pub(crate) fn read_attributes(source: Source<'_>, sink: &mut dyn Sink) -> Result<()> {
    read_head(&mut Cursor { source, offset: 0 }, sink)
}

fn read_head(cursor: &mut Cursor<'_>, sink: &mut dyn Sink) -> Result<()> {
    let header = cursor.take(HEADER_BYTES as usize)?;
    let Some(&[low, high]) = header.strip_prefix(MAGIC) else {
        return Err(Error::Damaged { offset: 0, reason: "not a snapshot or an RDB file" });
    };
    let version = u16::from_le_bytes([low, high]);
    if version != VERSION {
        return Err(Error::Unsupported { offset: 0, what: format!("version {version} of .snap") });
    }
    cursor.run()?.decode(HEAD, &mut Vec::new(), |input| {
        for _ in 0..input.length()? {
            sink.attribute(&input.owned_string()?, &input.owned_string()?);
        }
        for _ in 0..input.length()? {
            sink.library(&input.owned_string()?);
        }
        for _ in 0..input.length()? {
            let (database, keys, seed) = (input.length()?, input.length()?, input.length()?);
            sink.reserve(saturated(database), saturated(keys), Some(seed));
        }
        Ok(())
    })
}

struct Footer {
    keys: u64,
    /// The end of each, by its start.
    long_runs: BTreeMap<u64, u64>,
}

impl Footer {
    fn decode(run: Run<'_>) -> Result<Self> {
        run.decode(FOOTER, &mut Vec::new(), |input| {
            let mut footer = Self { keys: input.length()?, long_runs: BTreeMap::new() };
            for _ in 0..input.length()? {
                let (start, end) = (input.length()?, input.length()?);
                let last_end = footer.long_runs.last_key_value().map_or(0, |(_, &end)| end);
                input.require(last_end <= start && start < end, "the footer's runs overlap")?;
                footer.long_runs.insert(start, end);
            }
            Ok(footer)
        })
    }
}

fn find_footer(mapping: &dyn Mapping) -> Result<Footer> {
    let offset = mapping.size().saturating_sub(TRAILER_BYTES) as u64;
    let mut cursor = Cursor { source: Source::Mapped(mapping), offset };
    let trailer = cursor.take(TRAILER_BYTES)?;
    cursor.offset = u64::from_le_bytes(Input::from_slice(&trailer).array()?);
    Footer::decode(cursor.run()?)
}

/// The runs of keys that no decoder has taken yet.
struct Runs<'a> {
    cursor: Cursor<'a>,
    mapping: Option<&'a dyn Mapping>,
    /// The starts of the long runs that are yet to be taken, out of turn.
    early: Vec<u64>,
    long_runs: BTreeMap<u64, u64>,
    end: Option<End<'a>>,
}

enum End<'a> {
    Footer(Run<'a>),
    Failed,
}

impl<'a> Runs<'a> {
    /// Only a decoder that `may_start_early` takes a long run before the short ones are gone.
    fn next(&mut self, may_start_early: bool) -> Option<Result<Run<'a>>> {
        if self.end.is_none() && (self.early.is_empty() || !may_start_early) {
            while let Some(&end) = self.long_runs.get(&self.cursor.offset) {
                self.cursor.offset = end;
            }
            match self.cursor.run() {
                Ok(run) if run.kind == FOOTER => self.end = Some(End::Footer(run)),
                Ok(run) => return Some(Ok(run)),
                Err(error) => {
                    self.end = Some(End::Failed);
                    return Some(Err(error));
                }
            }
        }
        let offset = self.early.pop()?;
        Some(Cursor { source: Source::Mapped(self.mapping?), offset }.run())
    }
}

/// Returns the number of keys.
fn feed(runs: &Mutex<Runs<'_>>, sink: &mut dyn Sink, progress: &Progress) -> Result<u64> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let limits = sink.limits();
    thread::scope(|scope| {
        let (queue, batches) = mpsc::sync_channel(QUEUED_BATCHES);
        for number in 0..cores.clamp(*DECODERS.start(), *DECODERS.end()) {
            let (queue, decoder) =
                (queue.clone(), thread::Builder::new().name("snap-decoder".into()));
            decoder.spawn_scoped(scope, move || decode_runs(runs, number > 0, limits, &queue))?;
        }
        drop(queue);
        let mut keys = 0;
        for decoded in batches {
            let (mut batch, bytes) = decoded?;
            keys += batch.len() as u64;
            progress.advance(batch.len() as u64, bytes)?;
            batch.deliver(sink, false)?;
        }
        Ok(keys)
    })
}

fn decode_runs(
    runs: &Mutex<Runs<'_>>,
    may_start_early: bool,
    limits: Limits,
    queue: &SyncSender<Result<(Batch, u64)>>,
) {
    let mut buffer = Vec::new();
    let next = || runs.lock().ok()?.next(may_start_early);
    while let Some(run) = next() {
        if queue.send(run.and_then(|run| decode_keys(run, limits, &mut buffer))).is_err() {
            return;
        }
    }
}

/// Returns the records, and the size of the run.
fn decode_keys(run: Run<'_>, mut limits: Limits, buffer: &mut Vec<u8>) -> Result<(Batch, u64)> {
    limits.seed = limits.seed.wrapping_add(run.start << 16);
    let mut batch = Batch::new(Dialect::Snap, limits, run.first_raw_len());
    batch.offset = run.start;
    let size = run.end - run.start;
    run.decode(KEYS, buffer, |input| {
        batch.database = u32::from_le_bytes(input.array()?) as usize;
        while !input.is_at_end()? {
            let (deadline, tag) = match input.byte()? {
                DEADLINE_MS => (Some(input.time()?), input.byte()?),
                tag => (None, tag),
            };
            batch.read(input, tag, deadline)?;
        }
        Ok((batch, size))
    })
}
