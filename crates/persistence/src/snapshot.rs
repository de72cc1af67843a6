//! Writing and reading a whole keyspace, in either container.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::Path;

use redkite_keyspace::Frozen;

use crate::error::{Error, FileError, InFile, Result};
use crate::fs::{FileSystem, Temporary};
use crate::snap::{self, Source};
use crate::value::Dialect;
use crate::{Progress, Recipient, Sink, StreamPlace, rdb};

pub(crate) const READ_BUFFER: usize = 256 << 10;
/// The attribute that says when a snapshot was taken, in Unix seconds.
pub(crate) const CREATED_SECONDS: &str = "ctime";
/// The same in milliseconds, which only we write.
pub(crate) const CREATED_MS: &str = "ctime-ms";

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

type LateAttributes = Box<dyn FnOnce() -> Vec<(Vec<u8>, Vec<u8>)> + Send + Sync>;

/// One moment of a server's data, ready to be written on any thread.
pub struct Snapshot {
    pub(crate) frozen: Frozen,
    pub(crate) libraries: Vec<Vec<u8>>,
    pub(crate) attributes: Vec<(Vec<u8>, Vec<u8>)>,
    late_attributes: Vec<LateAttributes>,
    pub(crate) compresses: bool,
    pub(crate) recipient: Option<Recipient>,
    pub(crate) newest_version: Option<u16>,
}

impl Snapshot {
    /// The keys in `frozen`, as of `now` in Unix milliseconds.
    pub fn new(frozen: Frozen, now: i64) -> Self {
        let (libraries, attributes) = (Vec::new(), Vec::new());
        Self {
            frozen,
            libraries,
            attributes,
            late_attributes: Vec::new(),
            compresses: true,
            recipient: None,
            newest_version: None,
        }
        .attribute("redkite-ver", env!("CARGO_PKG_VERSION"))
        .attribute(CREATED_SECONDS, (now / 1000).to_string())
        .attribute(CREATED_MS, now.to_string())
    }

    /// Adds the sources of function libraries.
    pub fn libraries(mut self, sources: impl IntoIterator<Item: Into<Vec<u8>>>) -> Self {
        self.libraries.extend(sources.into_iter().map(Into::into));
        self
    }

    /// Adds a named fact, such as `repl-id`, which a reader gives to [`Sink::attribute`].
    pub fn attribute(mut self, name: impl Into<Vec<u8>>, value: impl Into<Vec<u8>>) -> Self {
        self.attributes.push((name.into(), value.into()));
        self
    }

    /// Says where in a replication stream the data stands.
    pub fn place(self, place: Option<StreamPlace>) -> Self {
        let attributes = place.into_iter().flat_map(StreamPlace::attributes);
        attributes.fold(self, |snapshot, (name, value)| snapshot.attribute(name, value))
    }

    /// Adds attributes that are slow to make, and so are made on the thread that writes.
    pub fn late_attributes(
        mut self,
        make: impl FnOnce() -> Vec<(Vec<u8>, Vec<u8>)> + Send + Sync + 'static,
    ) -> Self {
        self.late_attributes.push(Box::new(make));
        self
    }

    /// Records that the keys take `bytes` of memory with some values compressed, for
    /// [`Loader::compressing`](crate::Loader::compressing).
    pub fn compressed_in_memory(self, bytes: usize) -> Self {
        let keys = self.keys();
        self.attribute(crate::loader_budget::ATTRIBUTE, format!("{keys} {bytes}"))
    }

    /// Whether RDB compresses its long strings. It does unless told otherwise.
    pub fn compress(mut self, compresses: bool) -> Self {
        self.compresses = compresses;
        self
    }

    /// Makes RDB fail with [`Error::NotPortable`], before it writes a byte, if a key has a type
    /// that a server with no module cannot load.
    pub fn portable(self) -> Self {
        self.portable_to(Recipient::default())
    }

    /// As [`portable`](Self::portable), for what `recipient` can load.
    pub fn portable_to(mut self, recipient: Recipient) -> Self {
        self.recipient = Some(recipient);
        self
    }

    /// Makes [`Format::Rdb`] the oldest version that holds the data, from that of Redis 6.2 on.
    /// It fails as [`portable`](Self::portable) does if that is past `newest`. Below version 11,
    /// `newest` only costs streams their statistics.
    pub fn oldest_up_to(mut self, newest: u16) -> Self {
        self.newest_version = Some(newest);
        self
    }

    /// The number of keys.
    pub fn keys(&self) -> u64 {
        self.frozen.databases().iter().map(|database| database.keys as u64).sum()
    }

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
