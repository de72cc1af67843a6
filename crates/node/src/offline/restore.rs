//! The data as it was at an earlier moment, from the log and the kept snapshots.
//!
//! The result never has a write that may have been made at that moment or later. It has every
//! earlier one if the log's timestamps reach that far back.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use redkite_persistence::log::{LogFolder, Replay};
use redkite_persistence::{FileError, Report, SnapshotFile};

use super::{Loaded, Offline, shown};
use crate::NodeError;

/// What a restore has written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Restored {
    /// The new snapshot.
    pub path: PathBuf,
    /// The number of its keys.
    pub keys: u64,
    /// The log's folder, or the snapshot, that the data comes from.
    pub source: PathBuf,
    /// `None` if the data is complete up to the moment that was asked for. Otherwise the earlier
    /// one that it is of, in Unix milliseconds.
    pub only_until: Option<i64>,
}

/// How much of a log is known to be from before a moment.
struct Reach {
    transactions: u64,
    /// When the last of that was written.
    as_of: i64,
    /// Whether all that follows is known to be later.
    is_complete: bool,
}

impl Offline<'_> {
    /// Makes `to` a data folder with what the folder `from` held just before `until`, in Unix
    /// milliseconds. It has no place in a replication stream, so replicas take a full sync.
    pub fn restore(&self, from: &Path, to: &Path, until: i64) -> Result<Restored, NodeError> {
        match self.fs.list(to) {
            Ok(names) if !names.is_empty() => {
                return Err(refusal(to, "the folder is not empty".into()));
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(FileError::new(to, error))?
            }
            _ => {}
        }
        let log_path = from.join(&self.config.appenddirname);
        let folder = LogFolder::new(self.fs.clone(), &log_path, &self.config.appendfilename);
        let reach = Replay::open(&folder)?.map(|log| self.reach(log, until)).transpose()?.flatten();
        let snapshots =
            SnapshotFile::new(self.fs.clone(), from.join(&self.config.dbfilename)).all()?;
        let snapshot = snapshots.into_iter().filter(|&(taken, _)| taken < until).max();

        // A log that has been switched off ends too early, which only a later snapshot shows.
        let reach = reach.filter(|it| {
            snapshot.as_ref().is_none_or(|(taken, _)| *taken <= it.as_of || it.is_complete)
        });
        let (loaded, source, only_until) = match (reach.zip(Replay::open(&folder)?), snapshot) {
            (Some((reach, mut log)), _) => {
                let loaded = Loaded::from_log(self, &mut log, reach.transactions, |_| {})?;
                let log_path =
                    if self.fs.list(&log_path).is_ok() { log_path } else { log.path().into() };
                (loaded, log_path, (!reach.is_complete).then_some(reach.as_of))
            }
            (None, Some((taken, path))) => (Loaded::from_snapshot(self, &path)?, path, Some(taken)),
            (None, None) => {
                return Err(refusal(
                    from,
                    format!("no snapshot or log is from before {}", shown(until)),
                ));
            }
        };
        self.fs.create_folder(to).map_err(|error| FileError::new(to, error))?;
        let path = to.join(&self.config.dbfilename);
        Ok(Restored { keys: loaded.write(self, &path, None)?, path, source, only_until })
    }

    /// `None` if even the log's base is too late.
    fn reach(&self, mut log: Replay, until: i64) -> Result<Option<Reach>, FileError> {
        let taken = log.base_time()?;
        if taken.is_some_and(|taken| taken >= until) {
            return Ok(None);
        }
        log.read_base(&mut Report::default(), self.progress)?;
        let mut reach = taken.map(|as_of| Reach { transactions: 0, as_of, is_complete: false });
        let mut transactions = 0;
        while let Some(transaction) = log.next_transaction()? {
            transactions += 1;
            match (transaction.time(), &mut reach) {
                (None, _) => {}
                (Some(time), _) if time.end <= until => {
                    reach = Some(Reach { transactions, as_of: time.end - 1, is_complete: false });
                }
                (Some(time), Some(reach)) => {
                    reach.is_complete =
                        reach.transactions + 1 == transactions && time.start >= until;
                    break;
                }
                (Some(_), None) => break,
            }
        }
        Ok(reach)
    }
}

fn refusal(path: &Path, reason: String) -> NodeError {
    FileError::new(path, io::Error::other(reason)).into()
}

impl fmt::Display for Restored {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "Wrote {} keys to {}, from {}",
            self.keys,
            self.path.display(),
            self.source.display()
        )?;
        let Some(time) = self.only_until else { return Ok(()) };
        write!(
            out,
            "\nThe data is as of {}, the last earlier moment that the files record",
            shown(time)
        )
    }
}
