//! Checking and converting files with no server running.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::Arc;

use redkite_keyspace::{Keyspace, Kind, Limits};

use crate::container::{self, Leading};
use crate::error::{FileError, InFile, Result};
use crate::fs::{FileSystem, Temporary};
use crate::log::{Replay, TornTail};
use crate::{Format, Loader, Progress, Record, RecordValue, Refusal, Sink, Snapshot};

/// The most that the `databases` setting allows.
const DATABASES: usize = 1 << 16;

/// What a sound file holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The keys of the snapshot, or of a log's base, by type.
    pub keys: BTreeMap<Kind, u64>,
    /// Those of [`Kind::Extension`], by the name of their type.
    pub extensions: BTreeMap<&'static str, u64>,
    /// How many of them have a deadline.
    pub expiring: u64,
    /// The number of function libraries.
    pub libraries: u64,
    /// The number of commands, in a log.
    pub commands: u64,
    /// An unfinished end, which a server would cut off.
    pub torn_tail: Option<TornTail>,
}

impl Sink for Report {
    fn record(&mut self, record: Record<'_>) -> Result<(), Refusal> {
        *self.keys.entry(record.value.kind()).or_default() += 1;
        if let RecordValue::Value(value) = &record.value
            && value.kind() == Kind::Extension
        {
            *self.extensions.entry(value.type_name()).or_default() += 1;
        }
        self.expiring += u64::from(record.deadline.is_some());
        Ok(())
    }

    fn library(&mut self, _: &[u8]) {
        self.libraries += 1;
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "keys: {}", self.keys.values().sum::<u64>())?;
        let named = self.keys.iter().filter(|(kind, _)| **kind != Kind::Extension);
        let extensions = self.extensions.iter().map(|(&name, count)| (name, count));
        for (name, count) in named.map(|(kind, count)| (kind.name(), count)).chain(extensions) {
            writeln!(out, "  {name}: {count}")?;
        }
        writeln!(out, "keys with a deadline: {}", self.expiring)?;
        writeln!(out, "function libraries: {}", self.libraries)?;
        write!(out, "logged commands: {}", self.commands)?;
        let Some(TornTail { path, offset, len }) = &self.torn_tail else { return Ok(()) };
        write!(out, "\n{}: torn at offset {offset}; a server would cut {len} bytes", path.display())
    }
}

/// Reads all of a snapshot, a file of commands, a log's manifest or a log's folder. It changes
/// nothing, and holds only a few values in memory at a time.
pub fn check(
    fs: Arc<dyn FileSystem>,
    path: &Path,
    progress: &Progress,
) -> Result<Report, FileError> {
    let mut report = Report::default();
    let Some(mut replay) = Replay::find(fs.clone(), path)? else {
        container::read_file(&*fs, path, &mut report, progress)?;
        return Ok(report);
    };
    replay.read_base(&mut report, progress)?;
    while let Some(transaction) = replay.next_transaction()? {
        report.commands += transaction.requests().count() as u64;
        replay.report_to(progress)?;
    }
    report.torn_tail = replay.torn_tail();
    Ok(report)
}

/// Writes the snapshot at `from` to `to` in `format`, by way of memory, and returns the number of
/// keys. Expired keys and the time that it was taken are kept. `progress` counts both passes.
pub fn convert(
    fs: &dyn FileSystem,
    from: &Path,
    to: &Path,
    format: Format,
    progress: &Progress,
) -> Result<u64, FileError> {
    let keyspace = Keyspace::new(DATABASES, RandomState::new().hash_one(()));
    let mut loader = Loader::new(keyspace, Limits::default(), 0).keeping_expired();
    if container::leading(fs, from).in_file(from)? == Leading::Rdb
        && from.extension().is_some_and(|e| e == "aof")
    {
        let what = "a log as a snapshot, which would lose its commands".to_owned();
        return Err(FileError::new(from, crate::Error::Unsupported { offset: 0, what }));
    }
    container::read_file(fs, from, &mut loader, progress)?;
    let mut snapshot = Snapshot::new(loader.keyspace.freeze(), 0)
        .libraries(loader.libraries)
        .oldest_up_to(u16::MAX);
    snapshot.attributes = loader.attributes.into_iter().collect();
    drop(loader.keyspace);
    Temporary::write(fs, to, |out| snapshot.write(out, format, progress))?.install()?;
    Ok(loader.keys_loaded)
}
