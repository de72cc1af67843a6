//! Reading a whole log: its base, then its commands.

use std::collections::VecDeque;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::increment::Increment;
use super::manifest::Manifest;
use super::{CommandReader, Leftovers, Log, LogFolder, Transaction};
use crate::age::Age;
use crate::container::{self, Leading};
use crate::error::{Error, FileError, InFile, Result};
use crate::fs::{FileSystem, Temporary, folder_of};
use crate::{Progress, Sink, StreamPlace};

/// The unfinished end of a log's last file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TornTail {
    /// The file.
    pub path: PathBuf,
    /// Where its last whole transaction ends.
    pub offset: u64,
    /// How many bytes follow that.
    pub len: u64,
}

/// A log being read. Nothing on disk changes until [`resume`](Self::resume).
pub struct Replay {
    fs: Arc<dyn FileSystem>,
    /// `None` for a log that is one file.
    manifest: Option<Manifest>,
    /// Each file that is not finished yet, with its length.
    files: VecDeque<(PathBuf, u64)>,
    reader: CommandReader<Box<dyn Read + Send>>,
    finished_bytes: u64,
    total_bytes: u64,
    has_commands: bool,
    began_in_first_release: bool,
}

impl Replay {
    /// Opens the log in `folder`, or a log of one file beside it. `None` means there is neither.
    pub fn open(folder: &LogFolder) -> Result<Option<Self>, FileError> {
        if let Some(manifest) = folder.read_manifest()? {
            let paths = manifest.parts().map(|part| folder.path.join(&part.name)).collect();
            return Self::new(folder.fs.clone(), paths, Some(manifest)).map(Some);
        }
        let strays = folder.list().in_file(&folder.path)?;
        if !strays.is_empty() && !strays.iter().any(|(_, name)| *name == folder.marker_name()) {
            let missing = io::Error::new(ErrorKind::NotFound, "missing, but the log's files exist");
            return Err(FileError::new(&folder.manifest_path(), missing));
        }
        let path = folder.single_file_path();
        folder.holds(&path)?.then(|| Self::of_file(folder.fs.clone(), &path)).transpose()
    }

    /// Opens the log that `path` names by its folder, its manifest or its one file. `None` means
    /// that `path` is to be read as a snapshot.
    pub fn find(fs: Arc<dyn FileSystem>, path: &Path) -> Result<Option<Self>, FileError> {
        let in_folder = fs.list(path).into_iter().flatten().map(|name| path.join(name));
        let mut candidates = in_folder.chain([path.to_owned()]);
        if let Some(manifest) = candidates.find(|p| p.extension().is_some_and(|e| e == "manifest"))
        {
            container::file_len(&*fs, &manifest).in_file(&manifest)?;
            let name = manifest.file_stem().unwrap_or_default().to_string_lossy();
            return Self::open(&LogFolder::new(fs, folder_of(&manifest), &name));
        }
        let is_snapshot = path.extension().is_some_and(|e| e == "snap" || e == "rdb")
            || container::leading(&*fs, path).in_file(path)? == Leading::Snap;
        (!is_snapshot).then(|| Self::of_file(fs, path)).transpose()
    }

    /// Opens one file as a log: a snapshot, commands, or the one followed by the other.
    pub fn of_file(fs: Arc<dyn FileSystem>, path: &Path) -> Result<Self, FileError> {
        Self::new(fs, vec![path.to_owned()], None)
    }

    fn new(
        fs: Arc<dyn FileSystem>,
        paths: Vec<PathBuf>,
        manifest: Option<Manifest>,
    ) -> Result<Self, FileError> {
        let mut files = VecDeque::new();
        for path in paths {
            let len = container::file_len(&*fs, &path).in_file(&path)?;
            files.push_back((path, len));
        }
        let total_bytes = files.iter().map(|(_, len)| len).sum();
        let reader = CommandReader::new(Box::new(io::empty()) as _, 0);
        Ok(Self {
            fs,
            manifest,
            files,
            reader,
            finished_bytes: 0,
            total_bytes,
            has_commands: false,
            began_in_first_release: false,
        })
    }

    /// The size of all the files.
    pub fn total_bytes(&self) -> u64 {
        self.total_bytes
    }

    /// How much of that has been read.
    pub fn read_bytes(&self) -> u64 {
        self.finished_bytes + self.reader.whole_len()
    }

    /// Brings `progress` up to [`read_bytes`](Self::read_bytes), and fails if it was cancelled.
    pub fn report_to(&self, progress: &Progress) -> Result<(), FileError> {
        progress.advance(0, self.read_bytes().saturating_sub(progress.bytes())).in_file(self.path())
    }

    /// The latest time at which the snapshot that the log starts with can have been taken, in Unix
    /// milliseconds, if there is one. Call this before reading.
    pub fn base_time(&self) -> Result<Option<i64>, FileError> {
        let (fs, path) = (&*self.fs, self.path());
        let stat = fs.stat(path).in_file(path)?;
        let is_snapshot = container::leading(fs, path).in_file(path)? != Leading::Other;
        Ok(stat.filter(|_| is_snapshot).map(|stat| Age::of(fs, path, stat).latest()))
    }

    /// The file being read.
    pub fn path(&self) -> &Path {
        &self.files[0].0
    }

    /// Reads the snapshot that the log starts with, if it does. Call this first, and once.
    pub fn read_base(&mut self, sink: &mut dyn Sink, progress: &Progress) -> Result<(), FileError> {
        let (path, len) = &self.files[0];
        let is_base = self.manifest.as_ref().is_some_and(|manifest| manifest.base.is_some());
        // An emptied snapshot must not pass for a file with no commands.
        let must_be_snapshot =
            is_base && path.extension().is_some_and(|e| e == "snap" || e == "rdb");
        let (rest, offset): (Box<dyn Read + Send>, _) =
            match container::leading(&*self.fs, path).in_file(path)? {
                Leading::Other if !must_be_snapshot => (self.fs.open(path).in_file(path)?, 0),
                Leading::Rdb => {
                    let file = self.fs.open(path).in_file(path)?;
                    let mut stream = BufReader::with_capacity(container::READ_BUFFER, file);
                    let len = crate::rdb::read(&mut stream, sink, progress).in_file(path)?;
                    (Box::new(stream), len)
                }
                _ => {
                    container::read_file(&*self.fs, path, sink, progress)?;
                    (Box::new(io::empty()), *len)
                }
            };
        self.reader = CommandReader::new(rest, offset);
        self.began_in_first_release = self.starts_unsummed_after_our_base()?;
        Ok(())
    }

    /// Damage is left for the replay itself to report.
    fn starts_unsummed_after_our_base(&self) -> Result<bool, FileError> {
        let stat = self.fs.stat(self.path()).in_file(self.path())?;
        let is_ours = stat.is_some_and(|stat| Age::of(&*self.fs, self.path(), stat).is_ours());
        let Some((path, _)) = self.files.get(1).filter(|_| is_ours) else { return Ok(false) };
        let mut reader = CommandReader::new(self.fs.open(path).in_file(path)?, 0);
        while reader.facts.began_summed.is_none() && reader.advance().unwrap_or(false) {}
        Ok(reader.facts.began_summed != Some(true))
    }

    /// The next transaction, and whether the first release wrote it, which made no sums.
    pub fn next_with_origin(&mut self) -> Result<Option<(Transaction<'_>, bool)>, FileError> {
        if self.next_transaction()?.is_none() {
            return Ok(None);
        }
        let is_old = self.began_in_first_release && self.reader.facts.began_summed.is_none();
        Ok(Some((self.reader.current(), is_old)))
    }

    /// The next transaction, or `None` after the last whole one.
    pub fn next_transaction(&mut self) -> Result<Option<Transaction<'_>>, FileError> {
        while !self.reader.advance().in_file(&self.files[0].0)? {
            if self.files.len() == 1 {
                return Ok(None);
            }
            if self.reader.is_torn() {
                let reason = "the file is cut short, and is not the log's last";
                let error = Error::Damaged { offset: self.reader.whole_len(), reason };
                return Err(FileError::new(self.path(), error));
            }
            self.finished_bytes += self.files.pop_front().map_or(0, |(_, len)| len);
            let facts = std::mem::take(&mut self.reader.facts);
            self.reader = CommandReader::new(self.fs.open(self.path()).in_file(self.path())?, 0);
            self.reader.facts = facts;
        }
        self.has_commands = true;
        Ok(Some(self.reader.current()))
    }

    /// The last place in a replication stream that the log has recorded, given that of its `base`,
    /// and whether the data is exactly there. If not, the data is further on.
    pub fn place(&self, base: Option<StreamPlace>) -> Option<(StreamPlace, bool)> {
        let facts = &self.reader.facts;
        let recorded = facts.place.map(|place| (place, facts.is_at_place));
        recorded.or(base.map(|place| (place, !self.has_commands)))
    }

    /// What followed the last transaction, once that has been read.
    pub fn torn_tail(&self) -> Option<TornTail> {
        let ((path, len), offset) = (&self.files[0], self.reader.whole_len());
        let len = len.saturating_sub(offset);
        self.reader.is_torn().then(|| TornTail { path: path.clone(), offset, len })
    }

    /// Moves any torn tail to a file of its own, and lets `log` append after the last transaction.
    /// A log of one file is left as it is, and `log` then [needs a rewrite](Log::needs_rewrite).
    pub fn resume(&self, log: &mut Log) -> Result<Leftovers, FileError> {
        log.restart();
        let (path, len) = (self.path(), self.reader.whole_len());
        if let Some(tail) = self.torn_tail().filter(|_| self.manifest.is_some()) {
            self.keep(&tail)?;
        }
        let Some(manifest) = self.manifest.as_ref().filter(|m| !m.increments.is_empty()) else {
            return Ok(Leftovers::default());
        };
        let file = self.fs.append(path).in_file(path)?;
        if self.reader.is_torn() {
            file.truncate(len).in_file(path)?;
        }
        // A killed process may have left the tail, or the manifest's rename, in the page cache.
        file.sync().in_file(path)?;
        self.fs.sync_folder(folder_of(path)).in_file(path)?;
        log.go_live(Increment::new(file, path.to_owned(), len), self.finished_bytes);
        Ok(Leftovers::all_but(log.folder(), manifest, None))
    }

    /// Copies bytes that are about to be cut, in case they were taken for torn by mistake.
    fn keep(&self, tail: &TornTail) -> Result<(), FileError> {
        let named = |attempt| tail.path.with_added_extension(format!("torn-{attempt}"));
        let mut attempt = 1;
        while self.fs.stat(&named(attempt)).in_file(&tail.path)?.is_some() {
            attempt += 1;
        }
        let copy = named(attempt);
        let written = Temporary::write(&*self.fs, &copy, |out| {
            let mut file = self.fs.open(&tail.path)?;
            io::copy(&mut file.by_ref().take(tail.offset), &mut io::sink())?;
            Ok(io::copy(&mut file, out).map(drop)?)
        });
        written?.install()?;
        tracing::warn!("Kept the {} bytes that are cut in {}", tail.len, copy.display());
        Ok(())
    }
}
