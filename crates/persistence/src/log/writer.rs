//! Appending to the log, and replacing it with a shorter one.
//!
//! A rewrite makes a new base and a new increment that no manifest lists yet. Until it ends,
//! commands go to both the old increment and the new, so the log is whole under either manifest,
//! and one rename switches between them. Starting a log, and recovering from a failed sync, are
//! rewrites with no old increment.
//!
//! ```text
//!  begin_rewrite      base_written       sync_job         synced
//! --------------> Writing -------> Written ------> Committing -----> the new increment is live
//! ```

use std::path::PathBuf;

use super::annotations::{Annotations, Annotator};
use super::increment::Increment;
use super::jobs::SyncOutcome;
use super::manifest::{Manifest, Part};
use super::{BaseJob, BaseWritten, Leftovers, LogFolder, SyncJob, Synced};
use crate::Format;
use crate::error::{Error, FileError, InFile};

/// Up to this size, copying a batch costs less than writing its annotations apart.
const JOINED_BYTES: usize = 64 << 10;

/// The writing end of a log. It starts switched off.
///
/// A position is a count of the bytes given to [`append`](Self::append).
#[derive(Debug)]
pub struct Log {
    folder: LogFolder,
    is_on: bool,
    /// The increment that the manifest on disk lists last, while it can be trusted.
    live: Option<Increment>,
    rewrite: Option<Rewrite>,
    /// Why there is no live increment.
    broken: Option<FileError>,
    appended: u64,
    durable: Option<u64>,
    is_syncing: bool,
    /// The size of the files before the live increment.
    earlier_bytes: u64,
    last_sequence: u64,
    annotator: Annotator,
    /// What goes before and after a batch, kept for the memory.
    around: [Vec<u8>; 2],
}

/// How a rewrite ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct RewriteEnded {
    /// Why it failed, if it did.
    pub failure: Option<String>,
    /// The old files if it succeeded, and the new ones if not.
    pub leftovers: Leftovers,
}

#[derive(Debug)]
struct Rewrite {
    manifest: Manifest,
    base_path: PathBuf,
    increment: Increment,
    stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Writing,
    Written { base_len: u64 },
    Committing { base_len: u64 },
}

impl Log {
    /// A log that will write to `folder` once it is [restarted](Self::restart) or
    /// [resumed](super::Replay::resume).
    pub fn new(folder: LogFolder) -> Self {
        Self {
            folder,
            is_on: false,
            live: None,
            rewrite: None,
            broken: None,
            appended: 0,
            durable: None,
            is_syncing: false,
            earlier_bytes: 0,
            last_sequence: 0,
            annotator: Annotator::default(),
            around: Default::default(),
        }
    }

    /// Where the log is.
    pub fn folder(&self) -> &LogFolder {
        &self.folder
    }

    /// Stops the log, and makes `folder` its place from now on.
    pub fn move_to(&mut self, folder: LogFolder) {
        self.stop();
        self.folder = folder;
    }

    /// Whether commands are being logged, or will be once a rewrite has made a base.
    pub fn is_on(&self) -> bool {
        self.is_on
    }

    /// Switches the log on, for data that the files on disk do not describe. They stay as they are
    /// until a rewrite replaces them. No [`SyncJob`] may be outstanding.
    pub fn restart(&mut self) {
        self.stop();
        self.is_on = true;
    }

    /// Switches the log off and forgets any rewrite. No [`SyncJob`] may be outstanding.
    pub fn stop(&mut self) {
        debug_assert!(!self.is_syncing);
        (self.is_on, self.live, self.rewrite) = (false, None, None);
        (self.broken, self.durable, self.annotator) = (None, None, Annotator::default());
    }

    pub(super) fn go_live(&mut self, increment: Increment, earlier_bytes: u64) {
        (self.live, self.earlier_bytes) = (Some(increment), earlier_bytes);
        (self.durable, self.annotator) = (Some(self.appended), Annotator::reopening());
    }

    /// Writes whole transactions to the file with their checksum, without syncing. What the disk
    /// refuses is kept, and tried again by the next call, which may be with no bytes.
    pub fn append(&mut self, bytes: &[u8]) {
        self.append_with(bytes, Annotations::default());
    }

    /// As [`append`](Self::append), with `annotations`. A new place is recorded even with no bytes.
    pub fn append_with(&mut self, bytes: &[u8], annotations: Annotations) {
        self.appended += bytes.len() as u64;
        if self.live.is_none() && self.rewrite.is_none() {
            return;
        }
        let mut write = |bytes: &[u8]| {
            let next = self.rewrite.as_mut().map(|rewrite| &mut rewrite.increment);
            self.live.iter_mut().chain(next).for_each(|increment| increment.append(bytes));
        };
        if bytes.is_empty() && !self.annotator.is_news(annotations.place) {
            return write(&[]);
        }
        self.annotator.annotate(bytes, annotations, &mut self.around);
        let [head, tail] = &mut self.around;
        if bytes.len() <= JOINED_BYTES {
            head.extend_from_slice(bytes);
            head.extend_from_slice(tail);
            write(head);
        } else {
            [head, bytes, tail].into_iter().for_each(write);
        }
    }

    /// The position after the last append.
    pub fn appended(&self) -> u64 {
        self.appended
    }

    /// The position up to which a power cut would lose nothing, if the log has ever been whole.
    pub fn durable(&self) -> Option<u64> {
        self.durable
    }

    /// Why commands are not reaching the disk. It clears by itself once they are.
    pub fn failure(&self) -> Option<&FileError> {
        let next = self.rewrite.as_ref().map(|rewrite| &rewrite.increment);
        let refused = self.live.iter().chain(next).find_map(|file| file.failure.as_ref());
        self.broken.as_ref().or(refused)
    }

    /// The bytes that the disk has refused so far.
    pub fn backlog(&self) -> usize {
        self.live.as_ref().map_or(0, |live| live.backlog.len())
    }

    /// The size of the files that the manifest lists.
    pub fn size(&self) -> u64 {
        self.earlier_bytes + self.live.as_ref().map_or(0, |live| live.len)
    }

    /// Whether the files on disk describe the data, as far as they have been written.
    pub fn is_whole(&self) -> bool {
        self.live.is_some()
    }

    /// Whether the log is on, but nothing can become durable until a rewrite has been begun.
    pub fn needs_rewrite(&self) -> bool {
        self.is_on && self.live.is_none() && self.rewrite.is_none()
    }

    /// Whether a rewrite has begun and not ended.
    pub fn is_rewriting(&self) -> bool {
        self.rewrite.is_some()
    }

    /// Begins a rewrite, also of a log that is off. Take the snapshot for its base before the next
    /// append, and make that append select its database.
    pub fn begin_rewrite(&mut self, format: Format) -> Result<BaseJob, String> {
        if self.is_rewriting() {
            return Err("a rewrite is under way".to_owned());
        }
        self.create_files(format).map_err(|error| self.fail_rewrite(error))
    }

    fn create_files(&mut self, format: Format) -> Result<BaseJob, FileError> {
        let LogFolder { fs, path, .. } = &self.folder;
        fs.create_folder(path).in_file(path)?;
        if !self.folder.holds(&self.folder.manifest_path())? {
            fs.create(&path.join(self.folder.marker_name())).in_file(path)?;
            fs.sync_folder(path).in_file(path)?;
        }
        let used = self.folder.list().in_file(path)?.into_iter().map(|(sequence, _)| sequence);
        self.last_sequence = used.fold(self.last_sequence, u64::max) + 1;
        let sequence = self.last_sequence;
        let part = |ending: &str| Part { name: self.folder.part_name(sequence, ending), sequence };
        let (base, increment) = (part(&format!("base.{}", format.extension())), part("incr.aof"));
        let (base_path, increment_path) = (path.join(&base.name), path.join(&increment.name));
        let file = fs.create(&increment_path).in_file(&increment_path)?;
        self.annotator.begin_file();
        self.rewrite = Some(Rewrite {
            manifest: Manifest { base: Some(base), increments: vec![increment] },
            base_path: base_path.clone(),
            increment: Increment::new(file.clone(), increment_path, 0),
            stage: Stage::Writing,
        });
        Ok(BaseJob { fs: fs.clone(), path: base_path, increment: file })
    }

    /// Takes the result of a [`BaseJob`]. If that succeeded, the next [`SyncJob`] ends the rewrite.
    pub fn base_written(&mut self, written: BaseWritten) -> Option<RewriteEnded> {
        let rewrite = self.rewrite.as_mut().filter(|rewrite| rewrite.base_path == written.path);
        match (rewrite, written.len) {
            (Some(rewrite), Ok(base_len)) => {
                rewrite.stage = Stage::Written { base_len };
                None
            }
            (Some(_), Err(error)) => Some(self.abandon_rewrite(error)),
            (None, _) => {
                let (fs, paths) = (Some(self.folder.fs.clone()), vec![written.path]);
                let leftovers = Leftovers { fs, paths, handle: None };
                Some(RewriteEnded { failure: Some(Error::Cancelled.to_string()), leftovers })
            }
        }
    }

    /// The sync to run now, unless one is outstanding. Unless `is_due`, that is only ever the one
    /// that ends a rewrite.
    pub fn sync_job(&mut self, is_due: bool) -> Option<SyncJob> {
        if self.is_syncing {
            return None;
        }
        let mut commit = None;
        let increment = if let Some(rewrite) = &mut self.rewrite
            && let Stage::Written { base_len } = rewrite.stage
            && rewrite.increment.backlog.is_empty()
        {
            rewrite.stage = Stage::Committing { base_len };
            commit = Some((self.folder.clone(), rewrite.manifest.clone()));
            &rewrite.increment
        } else {
            self.live.as_ref().filter(|_| is_due)?
        };
        // The backlog has annotations too, so this errs on the early, and safe, side.
        let position = self.appended.saturating_sub(increment.backlog.len() as u64);
        self.is_syncing = commit.is_some() || Some(position) > self.durable;
        self.is_syncing.then(|| SyncJob {
            file: increment.file.clone(),
            path: increment.path.clone(),
            position,
            commit,
        })
    }

    /// Takes the result of a [`SyncJob`].
    pub fn synced(&mut self, synced: Synced) -> Option<RewriteEnded> {
        self.is_syncing = false;
        match synced.outcome {
            SyncOutcome::Durable => {
                self.durable = Some(synced.position);
                None
            }
            SyncOutcome::Committed(mut leftovers) => {
                let (increment, base_len) = self.take_committing()?;
                if self.is_on {
                    leftovers.handle = self.live.replace(increment).map(|old| old.file);
                    (self.earlier_bytes, self.durable) = (base_len, Some(synced.position));
                    self.broken = None;
                }
                Some(RewriteEnded { failure: None, leftovers })
            }
            SyncOutcome::NotCommitted(error) => Some(self.abandon_rewrite(error)),
            SyncOutcome::Broken(error) => {
                self.live = None;
                let failure = Some(self.fail_rewrite(error));
                // Either manifest may be the one on disk, so the files of both stay.
                self.take_committing()?;
                Some(RewriteEnded { failure, leftovers: Leftovers::default() })
            }
        }
    }

    fn take_committing(&mut self) -> Option<(Increment, u64)> {
        let Stage::Committing { base_len } = self.rewrite.as_ref()?.stage else { return None };
        Some((self.rewrite.take()?.increment, base_len))
    }

    fn abandon_rewrite(&mut self, error: FileError) -> RewriteEnded {
        let leftovers = self.rewrite.take().map(|rewrite| Leftovers {
            fs: Some(self.folder.fs.clone()),
            paths: vec![rewrite.base_path, rewrite.increment.path],
            handle: Some(rewrite.increment.file),
        });
        let failure = Some(self.fail_rewrite(error));
        RewriteEnded { failure, leftovers: leftovers.unwrap_or_default() }
    }

    /// A failed rewrite harms only a log that has nothing else.
    fn fail_rewrite(&mut self, error: FileError) -> String {
        let text = error.to_string();
        if self.is_on && self.live.is_none() {
            self.broken = Some(error);
        }
        text
    }
}
