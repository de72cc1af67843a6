//! Writing and reading a whole keyspace, in either container.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::Path;

use crate::error::{Error, FileError, InFile, Result};
use crate::fs::{FileSystem, Temporary};
use crate::snap::{self, Source};
use crate::value::Dialect;
use crate::{Progress, Sink, Snapshot, rdb};

pub(crate) const READ_BUFFER: usize = 256 << 10;

/// A container to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Ours: smaller, and faster both ways.
    Snap,
    /// RDB in version 11, which Redis and Valkey both load, or a later one of Redis's if the data
    /// needs it.
    Rdb,
    /// RDB in version 11, or Valkey's own if a hash's field has a deadline.
    ValkeyRdb,
}

impl Format {
    /// RDB for a name that ends in `.rdb`, and ours for any other.
    pub fn of(path: impl AsRef<Path>) -> Self {
        let is_rdb = path.as_ref().extension().is_some_and(|e| e.eq_ignore_ascii_case("rdb"));
        if is_rdb { Self::Rdb } else { Self::Snap }
    }

    pub(crate) fn extension(self) -> &'static str {
        if self == Self::Snap { "snap" } else { "rdb" }
    }
}

impl Snapshot {
    /// Writes everything in large pieces, releasing the frozen pages along the way.
    pub fn write(
        mut self,
        stream: &mut (dyn Write + Send),
        format: Format,
        progress: &Progress,
    ) -> Result<()> {
        self.attributes.extend(self.late_attributes.drain(..).flat_map(|make| make()));
        match format {
            Format::Snap => snap::write(self, stream, progress),
            Format::Rdb => rdb::write(self, stream, Dialect::Redis, progress),
            Format::ValkeyRdb => rdb::write(self, stream, Dialect::Valkey, progress),
        }?;
        Ok(stream.flush()?)
    }

    /// Makes or replaces the file at `path`, whole or not at all, in the format of its name.
    pub fn write_file(
        self,
        fs: &dyn FileSystem,
        path: &Path,
        progress: &Progress,
    ) -> Result<(), FileError> {
        Temporary::write(fs, path, |out| self.write(out, Format::of(path), progress))?.install()
    }
}

/// Reads one snapshot of either container, and leaves whatever follows it in `stream`. Returns its
/// length.
pub fn read(
    stream: &mut (dyn BufRead + Send),
    sink: &mut dyn Sink,
    progress: &Progress,
) -> Result<u64> {
    let mut start = Vec::new();
    (&mut *stream).take(snap::MAGIC.len() as u64).read_to_end(&mut start)?;
    let stream = &mut start.chain(stream);
    match Leading::of(&start) {
        Leading::Snap => snap::read(Source::Stream(stream), sink, progress),
        _ => rdb::read(stream, sink, progress),
    }
}

/// Reads a file that is one snapshot, whatever its name says.
pub fn read_file(
    fs: &dyn FileSystem,
    path: &Path,
    sink: &mut dyn Sink,
    progress: &Progress,
) -> Result<(), FileError> {
    let mut read_all = || {
        let is_snap = leading(fs, path)? == Leading::Snap;
        let offset = match is_snap.then(|| fs.map(path)).transpose()?.flatten() {
            Some(mapping) => snap::read(Source::Mapped(&*mapping), sink, progress)?,
            None => {
                read(&mut BufReader::with_capacity(READ_BUFFER, fs.open(path)?), sink, progress)?
            }
        };
        // Redis's tools leave the end mark of a transfer after an RDB, and Redis ignores it.
        if is_snap && offset != file_len(fs, path)? {
            return Err(Error::Damaged { offset, reason: "more follows the end of the snapshot" });
        }
        Ok(())
    };
    read_all().in_file(path)
}

/// Reads only a file's attributes.
pub(crate) fn read_attributes(fs: &dyn FileSystem, path: &Path, sink: &mut dyn Sink) -> Result<()> {
    let stream = &mut BufReader::new(fs.open(path)?);
    match leading(fs, path)? {
        Leading::Snap => snap::read_attributes(Source::Stream(stream), sink),
        _ => rdb::read_attributes(stream, sink),
    }
}

/// What a file starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Leading {
    Snap,
    Rdb,
    Other,
}

impl Leading {
    fn of(start: &[u8]) -> Self {
        match start {
            _ if start == snap::MAGIC => Self::Snap,
            b"VALKEY" | [b'R', b'E', b'D', b'I', b'S', _] => Self::Rdb,
            _ => Self::Other,
        }
    }
}

pub(crate) fn leading(fs: &dyn FileSystem, path: &Path) -> io::Result<Leading> {
    let mut start = Vec::new();
    fs.open(path)?.take(snap::MAGIC.len() as u64).read_to_end(&mut start)?;
    Ok(Leading::of(&start))
}

pub(crate) fn file_len(fs: &dyn FileSystem, path: &Path) -> io::Result<u64> {
    let missing = || io::Error::new(ErrorKind::NotFound, "no such file");
    Ok(fs.stat(path)?.ok_or_else(missing)?.len)
}
