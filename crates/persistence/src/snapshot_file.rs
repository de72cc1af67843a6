//! A server's snapshot on disk: choosing what to load, replacing it safely, and keeping history.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use redkite_protocol::parse_i64;

use crate::error::{Error, FileError, InFile, Result};
use crate::fs::{FileSystem, Stat, Temporary, Writer, folder_of};
use crate::snapshot::{self, CREATED_MS, CREATED_SECONDS};
use crate::{Format, Lock, Progress, Record, Refusal, Sink, Snapshot};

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
            let (twin_age, own_age) = (self.age(twin, *twin_stat), self.age(&self.path, *own_stat));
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
        let Some(twin) = self.twin() else { return Ok(()) };
        let write = |out: &mut Writer<'_>| snapshot.write(out, Format::of(&twin), progress);
        Temporary::write(&*self.fs, &twin, write)?.install()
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
        let taken_ms = self.age(&self.path, stat).millis().unsigned_abs().min(LAST_STAMP_MS);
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

    fn prune(&self, keep: usize) -> io::Result<()> {
        let (before, after) = self.history_affixes();
        let mut names = self.fs.list(folder_of(&self.path))?;
        names.retain(|name| {
            let stamp = name.strip_prefix(&before).and_then(|rest| rest.strip_suffix(&after));
            stamp.is_some_and(|stamp| {
                stamp.replace(|c: char| c.is_ascii_digit(), "0") == STAMP_SHAPE
            })
        });
        names.sort_unstable();
        let mut oldest = names.iter().rev().skip(keep);
        oldest.try_for_each(|name| self.fs.remove(&self.path.with_file_name(name)))
    }

    fn age(&self, path: &Path, stat: Stat) -> Age {
        let modified = stat.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let mut age = Age { seconds: None, millis: None, modified_ms: modified.as_millis() as i64 };
        // A file that does not say when it was taken is judged by when it was written.
        let _ = snapshot::read_attributes(&*self.fs, path, &mut age);
        age
    }
}

/// When a snapshot was taken. Copying a file changes when it was modified, so that counts last.
struct Age {
    seconds: Option<i64>,
    millis: Option<i64>,
    modified_ms: i64,
}

impl Age {
    fn millis(&self) -> i64 {
        let from_seconds = self.seconds.map(|seconds| seconds.saturating_mul(1000));
        self.millis.or(from_seconds).unwrap_or(self.modified_ms)
    }

    fn is_after(&self, other: &Self) -> bool {
        match (self.millis, other.millis) {
            (Some(this), Some(that)) => this > that,
            _ => {
                (self.millis() / 1000, self.modified_ms)
                    > (other.millis() / 1000, other.modified_ms)
            }
        }
    }
}

impl Sink for Age {
    fn record(&mut self, _: Record<'_>) -> Result<(), Refusal> {
        Ok(())
    }

    fn attribute(&mut self, name: &[u8], value: &[u8]) {
        if name == CREATED_SECONDS.as_bytes() {
            self.seconds = parse_i64(value);
        } else if name == CREATED_MS.as_bytes() {
            self.millis = parse_i64(value);
        }
    }
}
