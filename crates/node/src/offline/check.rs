//! Whether a server would start on a file, and what it would then hold.

use std::collections::VecDeque;
use std::fmt;
use std::path::Path;

use redkite_keyspace::{Keyspace, Kind};
use redkite_persistence::Report;
use redkite_persistence::log::{Replay, Transaction};

use super::{Loaded, Offline, shown};
use crate::NodeError;

const USUAL_DATABASES: usize = 16;
const FLUSHES_SHOWN: usize = 10;

/// What a sound snapshot or log holds.
#[non_exhaustive]
pub struct Checked {
    /// The counts, as of a log's end.
    pub report: Report,
    /// The data, with any keys that have expired.
    pub keyspace: Keyspace,
    timeline: Timeline,
}

/// What a log's timestamps say, in Unix milliseconds.
#[derive(Default)]
struct Timeline {
    span: Option<(i64, i64)>,
    /// The latest ones, each with its command's name.
    flushes: VecDeque<(&'static str, i64)>,
}

impl Timeline {
    fn note(&mut self, transaction: Transaction<'_>) {
        let Some(time) = transaction.time().map(|time| time.start) else { return };
        self.span.get_or_insert((time, time)).1 = time;
        for request in transaction.requests() {
            let is_named = |name: &&str| request[0].eq_ignore_ascii_case(name.as_bytes());
            self.flushes.extend(["FLUSHALL", "FLUSHDB"].into_iter().find(is_named).zip(Some(time)));
            if self.flushes.len() > FLUSHES_SHOWN {
                self.flushes.pop_front();
            }
        }
    }
}

impl Offline<'_> {
    /// Loads a snapshot, a file of commands, a log's manifest or a log's folder, and fails wherever
    /// a start would.
    pub fn check(&self, path: &Path) -> Result<Checked, NodeError> {
        let (mut report, mut timeline) = (Report::default(), Timeline::default());
        let Loaded { mut engine, .. } = match Replay::find(self.fs.clone(), path)? {
            None => Loaded::from_snapshot(self, path)?,
            Some(mut replay) => {
                let loaded = Loaded::from_log(self, &mut replay, u64::MAX, |transaction| {
                    report.commands += transaction.requests().count() as u64;
                    timeline.note(transaction);
                })?;
                report.torn_tail = replay.torn_tail();
                loaded
            }
        };
        report.libraries = engine.core.function_libraries().len() as u64;
        let keyspace = std::mem::replace(&mut engine.core.store.keyspace, Keyspace::new(1, 0));
        for item in keyspace.databases().iter().flat_map(|database| database.iter()) {
            *report.keys.entry(item.kind()).or_default() += 1;
            if item.kind() == Kind::Extension {
                *report.extensions.entry(item.type_name()).or_default() += 1;
            }
            report.expiring += u64::from(item.deadline().is_some());
        }
        Ok(Checked { report, keyspace, timeline })
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.report)?;
        let last_used = self.keyspace.databases().iter().rposition(|database| !database.is_empty());
        if let Some(last) = last_used.filter(|&last| last >= USUAL_DATABASES) {
            write!(out, "\nneeds the setting: databases {}", last + 1)?;
        }
        if let Some((first, last)) = self.timeline.span {
            write!(out, "\ntimestamps: {} to {}", shown(first), shown(last))?;
        }
        let mut flushes = self.timeline.flushes.iter();
        flushes.try_for_each(|(name, time)| write!(out, "\n  {name} at {}", shown(*time)))
    }
}
