//! A file of commands that is being appended to.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;

use crate::error::FileError;
use crate::fs::File;

#[derive(Debug)]
pub(super) struct Increment {
    pub file: Arc<dyn File>,
    pub path: PathBuf,
    pub len: u64,
    /// What the file has not accepted yet, and why.
    pub backlog: Vec<u8>,
    pub failure: Option<FileError>,
}

impl Increment {
    pub fn new(file: Arc<dyn File>, path: PathBuf, len: u64) -> Self {
        Self { file, path, len, backlog: Vec::new(), failure: None }
    }

    pub fn append(&mut self, bytes: &[u8]) {
        if self.backlog.is_empty() {
            self.backlog = self.write(bytes).to_vec();
        } else {
            let mut backlog = std::mem::take(&mut self.backlog);
            backlog.extend_from_slice(bytes);
            let written = backlog.len() - self.write(&backlog).len();
            backlog.drain(..written);
            self.backlog = backlog;
        }
    }

    /// Returns what could not be written.
    fn write<'a>(&mut self, mut bytes: &'a [u8]) -> &'a [u8] {
        self.failure = None;
        while !bytes.is_empty() && self.failure.is_none() {
            match self.file.append(bytes) {
                Ok(0) => self.fail(ErrorKind::WriteZero.into()),
                Ok(written) => (bytes, self.len) = (&bytes[written..], self.len + written as u64),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => self.fail(error),
            }
        }
        bytes
    }

    fn fail(&mut self, error: io::Error) {
        self.failure = Some(FileError::new(&self.path, error));
    }
}
