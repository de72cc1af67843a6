//! A server's snapshot on disk: choosing what to load, replacing it safely, and keeping history.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::age::Age;
use crate::error::{Error, FileError, InFile, Result};
use crate::fs::{FileSystem, Temporary, folder_of};
use crate::{Format, Lock, Progress, Snapshot};

/// The shape of the time in an earlier snapshot's name, with a 0 for any digit.
const STAMP_SHAPE: &str = "00000000T000000.000Z";
/// The last millisecond that has that shape.
const LAST_STAMP_MS: u64 = 253_402_300_799_999;

/// The place of a snapshot, whether or not there is one yet.
#[derive(Clone, Debug)]
pub struct SnapshotFile {
    fs: Arc<dyn FileSystem>,
    path: PathBuf,
}

impl SnapshotFile {
    /// `path` is Redis's `dbfilename` within its `dir`. It decides the [`Format`] that is written.
    pub fn new(fs: Arc<dyn FileSystem>, path: impl Into<PathBuf>) -> Self {
        Self { fs, path: path.into() }
    }

    /// Where it is saved.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Claims the snapshot, and its twin in the other format, for this process. Removes what a
    /// crashed save left.
    pub fn lock(&self) -> Result<Lock, FileError> {
        let named = self.twin().map_or(self.path.file_name(), |_| self.path.file_stem());
        let name = format!(".{}.lock", named.unwrap_or_default().display());
        let lock = Lock::take(&*self.fs, &self.path.with_file_name(name))?;
        for path in self.twin().iter().chain([&self.path]) {
            let _ = self.fs.remove(&Temporary::path_for(path));
        }
        Ok(lock)
    }

    /// The file to load and its length: this one, or else its twin, as `dump.rdb` is to
    /// `dump.snap`. If both exist and the twin was taken later, only a person can choose.
    pub fn find(&self) -> Result<Option<(PathBuf, u64)>, FileError> {
        let existing = |path: PathBuf| Ok(self.fs.stat(&path).in_file(&path)?.map(|s| (path, s)));
        let twin = self.twin().map(existing).transpose()?.flatten();
        let own = existing(self.path.clone())?;
        if let (Some((_, own_stat)), Some((twin, twin_stat))) = (&own, &twin) {
            let (twin_age, own_age) =
                (Age::of(&*self.fs, twin, *twin_stat), Age::of(&*self.fs, &self.path, *own_stat));
            if twin_age.is_after(&own_age) {
                return Err(FileError::new(&self.path, Error::Outdated { newer: twin.clone() }));
            }
            if own_age.is_after(&twin_age) {
                let (own, twin) = (self.path.display(), twin.display());
                tracing::warn!("Both {own} and {twin} exist; {twin} is older, and is not loaded");
            }
        }
        Ok(own.or(twin).map(|(path, stat)| (path, stat.len)))
    }

    /// Replaces the file, and keeps the newest `keep` snapshots, this one counted. On failure the
    /// earlier ones all remain.
    pub fn save(
        &self,
        snapshot: Snapshot,
        keep: usize,
        progress: &Progress,
    ) -> Result<(), FileError> {
        let format = Format::of(&self.path);
        let written =
            Temporary::write(&*self.fs, &self.path, |out| snapshot.write(out, format, progress))?;
        if keep > 1 {
            self.keep_current().in_file(&self.path)?;
        }
        written.install()?;
        if let Err(error) = self.prune(keep.saturating_sub(1)) {
            tracing::warn!("Cannot remove old snapshots of {}: {error}", self.path.display());
        }
        Ok(())
    }

    /// The twin in RDB, if there is such a file and this one is ours.
    pub fn rdb_twin(&self) -> Option<PathBuf> {
        let twin = self.twin().filter(|twin| Format::of(twin) == Format::Rdb)?;
        self.fs.stat(&twin).ok()?.map(|_| twin)
    }

    /// Replaces the twin, and keeps no history of it. Call it after [`save`](Self::save), so that
    /// a crash never leaves the twin the newer.
    pub fn save_twin(&self, snapshot: Snapshot, progress: &Progress) -> Result<(), FileError> {
        self.twin().map_or(Ok(()), |twin| snapshot.write_file(&*self.fs, &twin, progress))
    }

    /// This snapshot, its twin and the earlier ones of both, as far as they exist. With each is the
    /// latest time at which it can have been taken, in Unix milliseconds.
    pub fn all(&self) -> Result<Vec<(i64, PathBuf)>, FileError> {
        let mut found = Vec::new();
        for current in self.twin().into_iter().chain([self.path.clone()]) {
            let earlier =
                Self::new(self.fs.clone(), &current).history().in_file(folder_of(&current))?;
            for path in
                earlier.iter().map(|name| current.with_file_name(name)).chain([current.clone()])
            {
                let stat = self.fs.stat(&path).in_file(&path)?;
                found.extend(stat.map(|stat| (Age::of(&*self.fs, &path, stat).latest(), path)));
            }
        }
        Ok(found)
    }

    fn twin(&self) -> Option<PathBuf> {
        match self.path.extension()?.to_str()? {
            "snap" => Some(self.path.with_extension("rdb")),
            "rdb" => Some(self.path.with_extension("snap")),
            _ => None,
        }
    }

    /// What comes before and after the time in an earlier snapshot's name.
    fn history_affixes(&self) -> (String, String) {
        let stem = self.path.file_stem().unwrap_or_default().display();
        (format!("{stem}-"), format!(".{}", Format::of(&self.path).extension()))
    }

    fn keep_current(&self) -> io::Result<()> {
        let Some(stat) = self.fs.stat(&self.path)? else { return Ok(()) };
        let taken_ms =
            Age::of(&*self.fs, &self.path, stat).millis().unsigned_abs().min(LAST_STAMP_MS);
        let taken = SystemTime::UNIX_EPOCH + Duration::from_millis(taken_ms);
        let stamp = humantime::format_rfc3339_millis(taken).to_string().replace(['-', ':'], "");
        let (before, after) = self.history_affixes();
        match self.fs.link(&self.path, &self.path.with_file_name(before + &stamp + &after)) {
            // An earlier save got this far before it failed.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            linked => linked?,
        }
        self.fs.sync_folder(folder_of(&self.path))
    }

    /// The names of the earlier snapshots, oldest first.
    fn history(&self) -> io::Result<Vec<String>> {
        let (before, after) = self.history_affixes();
        let mut names = self.fs.list(folder_of(&self.path))?;
        names.retain(|name| {
            let stamp = name.strip_prefix(&before).and_then(|rest| rest.strip_suffix(&after));
            stamp.is_some_and(|stamp| {
                stamp.replace(|c: char| c.is_ascii_digit(), "0") == STAMP_SHAPE
            })
        });
        names.sort_unstable();
        Ok(names)
    }

    fn prune(&self, keep: usize) -> io::Result<()> {
        let mut oldest = self.history()?.into_iter().rev().skip(keep);
        oldest.try_for_each(|name| self.fs.remove(&self.path.with_file_name(name)))
    }
}
