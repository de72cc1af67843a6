//! What can go wrong with a file or a stream of data.

use std::io;
use std::path::{Path, PathBuf};

/// Why data could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file, folder or stream failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The bytes are not what their format allows.
    #[error("damaged at offset {offset}: {reason}")]
    Damaged {
        /// Where the damage was noticed, in bytes from the start.
        offset: u64,
        /// What is wrong there.
        reason: &'static str,
    },
    /// The data may be sound, but holds something that this version cannot.
    #[error("cannot load {what}, at offset {offset}")]
    Unsupported {
        /// Where it is, in bytes from the start.
        offset: u64,
        /// The version, value type or database, with the key if there is one.
        what: String,
    },
    /// The reader of the data would not know this key's type.
    #[error("key \"{}\" is a {kind}, which the other server cannot load", key.escape_ascii())]
    NotPortable {
        /// The key.
        key: Vec<u8>,
        /// Its type.
        kind: &'static str,
    },
    /// The reader of the data is from before there were functions.
    #[error("there are function libraries, which the other server cannot load")]
    LibrariesNotPortable,
    /// A line of the log's manifest is wrong.
    #[error("line {line}: {reason}")]
    Manifest {
        /// The line, counting from 1.
        line: usize,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// Another process holds the lock on the data files.
    #[error("another server is using these data files")]
    Locked,
    /// The snapshot to load has a more recent twin in the other format.
    #[error("{} is newer; move away whichever of the two you do not want", newer.display())]
    Outdated {
        /// The twin.
        newer: PathBuf,
    },
    /// [`Progress::cancel`](crate::Progress::cancel) was called.
    #[error("cancelled")]
    Cancelled,
}

/// An [`Error`] with the file that it is about.
#[derive(Debug, thiserror::Error)]
#[error("{}: {error}", path.display())]
#[non_exhaustive]
pub struct FileError {
    /// The file or folder.
    pub path: PathBuf,
    /// What went wrong.
    pub error: Error,
}

impl FileError {
    /// Says that `error` happened to `path`.
    pub fn new(path: &Path, error: impl Into<Error>) -> Self {
        Self { path: path.to_owned(), error: error.into() }
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Names the file in a failure.
pub(crate) trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T, FileError>;
}

impl<T, E: Into<Error>> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T, FileError> {
        self.map_err(|error| FileError::new(path, error))
    }
}
