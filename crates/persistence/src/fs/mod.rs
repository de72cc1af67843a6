//! The file system behind a small trait, so that tests can fail and crash it.
//!
//! The disk is trusted for this much and no more: appended bytes survive a power cut once
//! [`File::sync`] has succeeded, changes to a folder survive once [`FileSystem::sync_folder`] has,
//! and a rename is all or nothing. After a failed sync, the bytes that it covered may be lost even
//! if a later sync succeeds.

#[allow(unsafe_code)]
mod mapped;
mod real;
mod replace;
mod simulated;

use std::any::Any;
use std::fmt::Debug;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

pub use real::Disk;
pub(crate) use replace::{Temporary, folder_of};
pub use simulated::SimulatedDisk;

/// The operations that snapshots and logs need.
pub trait FileSystem: Debug + Send + Sync {
    /// Makes an empty file, or empties an existing one, and opens it for appending.
    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>>;
    /// Opens an existing file for appending.
    fn append(&self, path: &Path) -> io::Result<Arc<dyn File>>;
    /// Opens a file for reading from its start.
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>>;
    /// Maps a file that nobody will change. `None` means that it must be read instead.
    fn map(&self, path: &Path) -> io::Result<Option<Box<dyn Mapping>>>;
    /// A file's size and age, or `None` if there is no such file.
    fn stat(&self, path: &Path) -> io::Result<Option<Stat>>;
    /// The names in a folder.
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;
    /// Renames a file within its folder, replacing any file at `to`.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Gives a finished file a second name.
    fn link(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Removes a name.
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// Makes a folder unless it exists.
    fn create_folder(&self, folder: &Path) -> io::Result<()>;
    /// Makes the names in a folder durable.
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;
    /// Locks `path` until the result is dropped. `None` means that someone else holds it.
    fn lock(&self, path: &Path) -> io::Result<Option<Box<dyn Any + Send>>>;
}

/// A file open for appending. One thread may append while another syncs.
pub trait File: Debug + Send + Sync {
    /// Appends some of `bytes`, and returns how many.
    fn append(&self, bytes: &[u8]) -> io::Result<usize>;
    /// Makes everything appended so far durable.
    fn sync(&self) -> io::Result<()>;
    /// Cuts the file back to `len` bytes.
    fn truncate(&self, len: u64) -> io::Result<()>;
    /// Hints that `range` should start on its way to the disk, so that a later sync is short.
    fn write_back(&self, _range: Range<u64>) {}
}

/// A whole file in memory.
pub trait Mapping: Send + Sync {
    /// The file's length.
    fn size(&self) -> usize;
    /// The bytes in `range`, which lies within the file, once they are sure to be readable.
    fn read(&self, range: Range<usize>) -> io::Result<&[u8]>;
}

impl Mapping for Vec<u8> {
    fn size(&self) -> usize {
        self.len()
    }

    fn read(&self, range: Range<usize>) -> io::Result<&[u8]> {
        Ok(&self[range])
    }
}

/// What [`FileSystem::stat`] tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    /// The size in bytes.
    pub len: u64,
    /// The time of the last write.
    pub modified: SystemTime,
}
