//! A key with its value and deadline, on its way into or out of either container.
//!
//! ```text
//! record = [0xfc deadline: i64 LE] type: u8 | key: string | value
//! ```

use std::ops::Range;

use redkite_keyspace::{FrozenDatabase, FrozenItem, Kind, Limits, Value};

use crate::Progress;
use crate::error::{Error, Result};
use crate::value::{self, Dialect, Outgoing, Templates, tag};
use crate::wire::{Input, Output};

pub(crate) const DEADLINE_MS: u8 = 0xfc;

/// How many keys a sink hears of before it gets them.
const LOOK_AHEAD: usize = 16;

/// Receives the contents of a snapshot, on the thread that asked for them.
///
/// Keys come in no set order, and a file's checksum may come last: keep nothing if the read fails.
#[expect(unused_variables, reason = "the names document the methods that do nothing by default")]
pub trait Sink {
    /// One key.
    fn record(&mut self, record: Record<'_>) -> Result<(), Refusal>;

    /// A named fact about the snapshot, such as `ctime` or `repl-id`.
    fn attribute(&mut self, name: &[u8], value: &[u8]) {}

    /// The source of a library for FUNCTION LOAD.
    fn library(&mut self, source: &[u8]) {}

    /// The number of keys that a database is said to have, and the seed of the hash that ordered
    /// them.
    fn reserve(&mut self, database: usize, keys: usize, seed: Option<u64>) {}

    /// A key that will come soon, for prefetching.
    fn upcoming(&mut self, database: usize, key: &[u8]) {}

    /// The sizes at which the values to come should leave their compact encodings.
    fn limits(&self) -> Limits {
        Limits::default()
    }
}

/// Why a [`Sink`] stops a read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// It has had this key already.
    DuplicateKey,
    /// It has no database of this number.
    NoSuchDatabase,
}

/// A key that has been read.
#[derive(Debug)]
#[non_exhaustive]
pub struct Record<'a> {
    /// The number of its database.
    pub database: usize,
    /// The key.
    pub key: &'a [u8],
    /// The value.
    pub value: RecordValue<'a>,
    /// When it expires, in Unix milliseconds, which may have passed.
    pub deadline: Option<i64>,
}

/// The value of a [`Record`].
#[derive(Debug)]
pub enum RecordValue<'a> {
    /// A short string, which needs no allocation.
    Bytes(&'a [u8]),
    /// Anything else, a long string included.
    Value(Value),
}

impl RecordValue<'_> {
    /// Its type.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Bytes(_) => Kind::String,
            Self::Value(value) => value.kind(),
        }
    }
}

/// Writes a database's records, flushing after each `block_bytes` of them and after the last.
/// `prefix` starts each such block.
pub(crate) fn write_all(
    out: &mut Output<'_>,
    database: FrozenDatabase,
    dialect: Dialect,
    block_bytes: usize,
    prefix: &[u8],
    progress: &Progress,
) -> Result<()> {
    let mut keys = 0;
    database.drain(|item| {
        if keys == 0 {
            out.bytes(prefix);
        }
        write(out, item, dialect);
        keys += 1;
        if out.unflushed() < block_bytes {
            return Ok(());
        }
        out.flush()?;
        progress.advance(std::mem::take(&mut keys), 0)
    })?;
    if keys > 0 {
        out.flush()?;
    }
    progress.advance(keys, 0)
}

#[inline]
fn write(out: &mut Output<'_>, item: FrozenItem<'_>, dialect: Dialect) {
    if let Some(deadline) = item.deadline {
        out.byte(DEADLINE_MS);
        out.time(deadline);
    }
    let value = Outgoing::from(item.value);
    let tag = value.tag(dialect);
    out.byte(tag);
    out.string(item.key);
    value.write(out, tag);
}

/// Decoded records of one database, which can cross to the sink's thread.
pub(crate) struct Batch {
    pub(crate) database: usize,
    /// Where the records are in the file, roughly.
    pub(crate) offset: u64,
    pub(crate) templates: Templates,
    dialect: Dialect,
    limits: Limits,
    /// Each key, followed by its value if that is a short string.
    bytes: Vec<u8>,
    entries: Vec<Entry>,
    values: Vec<Value>,
}

struct Entry {
    key: Range<usize>,
    /// The end of a short string. Otherwise the value is the next of `values`.
    string_end: Option<usize>,
    deadline: Option<i64>,
}

impl Batch {
    pub(crate) fn new(dialect: Dialect, limits: Limits, capacity: usize) -> Self {
        let (bytes, entries) = (Vec::with_capacity(capacity), Vec::with_capacity(capacity / 64));
        let (templates, values) = (Templates::default(), Vec::new());
        Self { database: 0, offset: 0, templates, dialect, limits, bytes, entries, values }
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Reads the key and the value of a record whose type and deadline have been read.
    #[inline]
    pub(crate) fn read(
        &mut self,
        input: &mut Input<'_>,
        tag: u8,
        deadline: Option<i64>,
    ) -> Result<()> {
        let start = self.bytes.len();
        input.append_string(&mut self.bytes)?;
        let key = start..self.bytes.len();
        let value = match (tag, self.dialect) {
            (tag::TEMPLATE_HASH_LISTPACK_BY_ID | tag::TEMPLATE_HASH_BY_ID, Dialect::Redis) => {
                self.templates.read(input, tag, &self.limits).map(Some)
            }
            _ => value::read(input, tag, self.dialect, &self.limits, &mut self.bytes),
        };
        let string_end = match value.map_err(|error| name_key(error, &self.bytes[key.clone()]))? {
            None => Some(self.bytes.len()),
            // Old versions of Redis could save an empty collection, which is no key at all.
            Some(value) if value.is_void() => return Ok(()),
            Some(value) => {
                self.limits.seed = self.limits.seed.wrapping_add(1);
                self.values.push(value);
                None
            }
        };
        self.entries.push(Entry { key, string_end, deadline });
        Ok(())
    }

    /// Hands the records over, and is then empty. `look_ahead` is for keys in no useful order.
    pub(crate) fn deliver(&mut self, sink: &mut dyn Sink, look_ahead: bool) -> Result<()> {
        let (database, offset) = (self.database, self.offset);
        let mut values = self.values.drain(..);
        for (index, entry) in self.entries.iter().enumerate() {
            if look_ahead && let Some(ahead) = self.entries.get(index + LOOK_AHEAD) {
                sink.upcoming(database, &self.bytes[ahead.key.clone()]);
            }
            let value = match entry.string_end {
                Some(end) => RecordValue::Bytes(&self.bytes[entry.key.end..end]),
                None => RecordValue::Value(values.next().expect("each such entry has a value")),
            };
            let key = &self.bytes[entry.key.clone()];
            let record = Record { database, key, value, deadline: entry.deadline };
            sink.record(record).map_err(|refusal| match refusal {
                Refusal::DuplicateKey => Error::Damaged { offset, reason: "a key comes twice" },
                Refusal::NoSuchDatabase => {
                    let what = format!("database {database}, which is past the last one here");
                    Error::Unsupported { offset, what }
                }
            })?;
        }
        self.bytes.clear();
        self.entries.clear();
        Ok(())
    }
}

#[cold]
fn name_key(mut error: Error, key: &[u8]) -> Error {
    if let Error::Unsupported { what, .. } = &mut error {
        *what = format!("{what} in key \"{}\"", key[..key.len().min(200)].escape_ascii());
    }
    error
}
