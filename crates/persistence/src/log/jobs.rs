//! The log's slow work, to be run off the thread that appends.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use super::LogFolder;
use super::manifest::Manifest;
use crate::error::{FileError, InFile, Result};
use crate::fs::{File, FileSystem, Temporary, folder_of};

/// Writes the base of a rewritten log. Give the result to [`Log::base_written`].
///
/// [`Log::base_written`]: super::Log::base_written
#[derive(Debug)]
pub struct BaseJob {
    pub(super) fs: Arc<dyn FileSystem>,
    pub(super) path: PathBuf,
    pub(super) increment: Arc<dyn File>,
}

/// The result of a [`BaseJob`].
#[derive(Debug)]
pub struct BaseWritten {
    pub(super) path: PathBuf,
    pub(super) len: Result<u64, FileError>,
}

impl BaseJob {
    /// `fill` must write the data as it was when the rewrite began.
    pub fn run(self, fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> BaseWritten {
        let len = Temporary::write(&*self.fs, &self.path, |out| fill(out)).and_then(|base| {
            let len = base.len;
            base.install()?;
            // Syncing the bulk here keeps short the sync that replies may be waiting behind.
            self.increment.sync().in_file(&self.path)?;
            Ok(len)
        });
        BaseWritten { path: self.path, len }
    }
}

/// Makes what has been appended durable. Give the result to [`Log::synced`].
///
/// [`Log::synced`]: super::Log::synced
#[derive(Debug)]
pub struct SyncJob {
    pub(super) file: Arc<dyn File>,
    pub(super) path: PathBuf,
    pub(super) position: u64,
    /// The manifest that completes a rewrite, if `file` is the increment that it lists.
    pub(super) commit: Option<(LogFolder, Manifest)>,
}

/// The result of a [`SyncJob`].
#[derive(Debug)]
pub struct Synced {
    pub(super) position: u64,
    pub(super) outcome: SyncOutcome,
}

#[derive(Debug)]
pub(super) enum SyncOutcome {
    Durable,
    Committed(Leftovers),
    /// The rewrite failed, and the old manifest stands.
    NotCommitted(FileError),
    /// What is on disk is unknown, so only a rewrite can make the log whole.
    Broken(FileError),
}

impl SyncJob {
    /// Does the work, which may take as long as the disk likes.
    pub fn run(self) -> Synced {
        let synced = self.file.sync().in_file(&self.path);
        let outcome = match (synced, &self.commit) {
            (Ok(()), None) => SyncOutcome::Durable,
            (Err(error), None) => SyncOutcome::Broken(error),
            (Ok(()), Some((folder, manifest))) => commit(folder, manifest),
            (Err(error), Some(_)) => SyncOutcome::NotCommitted(error),
        };
        Synced { position: self.position, outcome }
    }
}

fn commit(folder: &LogFolder, manifest: &Manifest) -> SyncOutcome {
    let (fs, path) = (&*folder.fs, folder.manifest_path());
    let old = folder.read_manifest().ok().flatten();
    let written = Temporary::write(fs, &path, |out| {
        Ok(out.write_all(manifest.to_summed_string().as_bytes())?)
    });
    let parent = folder_of(&folder.path);
    // The log's folder may itself be new.
    match written.and_then(|written| fs.sync_folder(parent).in_file(parent).map(|()| written)) {
        Err(error) => SyncOutcome::NotCommitted(error),
        Ok(written) => match written.install() {
            Ok(()) => SyncOutcome::Committed(Leftovers::all_but(folder, manifest, old)),
            Err(error) => SyncOutcome::Broken(error),
        },
    }
}

/// Files that the log no longer needs. Removing a large file is slow.
#[derive(Debug, Default)]
#[must_use]
pub struct Leftovers {
    pub(super) fs: Option<Arc<dyn FileSystem>>,
    pub(super) paths: Vec<PathBuf>,
    /// Closing the last handle is what frees a removed file's blocks.
    pub(super) handle: Option<Arc<dyn File>>,
}

impl Leftovers {
    pub(super) fn all_but(folder: &LogFolder, kept: &Manifest, old: Option<Manifest>) -> Self {
        let listed = folder.list().unwrap_or_default().into_iter().map(|(_, name)| name);
        let replaced = old.iter().flat_map(Manifest::parts).map(|part| part.name.clone());
        let unused = listed.chain(replaced).filter(|name| kept.parts().all(|p| p.name != *name));
        let paths = unused.map(|name| folder.path.join(name)).collect();
        Self { fs: Some(folder.fs.clone()), paths, handle: None }
    }

    /// Removes them. One that stays is found again by the next rewrite.
    pub fn remove(self) {
        let Some(fs) = self.fs else { return };
        // The marker of a first rewrite has the lowest name, and must outlast what it explains.
        let mut paths = self.paths;
        paths.sort_unstable();
        for path in paths.iter().rev() {
            let _ = fs.remove(path);
        }
        drop(self.handle);
    }
}
