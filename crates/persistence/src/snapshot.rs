//! What a snapshot holds: the keys of one moment, and the facts that go with them.

use std::panic::{RefUnwindSafe, UnwindSafe};

use redkite_keyspace::Frozen;

use crate::{Recipient, StreamPlace};

/// The attribute that says when a snapshot was taken, in Unix seconds.
pub(crate) const CREATED_SECONDS: &str = "ctime";
/// The same in milliseconds, which only we write.
pub(crate) const CREATED_MS: &str = "ctime-ms";

type LateAttributes = Box<dyn FnOnce() -> Vec<(Vec<u8>, Vec<u8>)> + Send + Sync>;

/// One moment of a server's data, ready to be written on any thread.
pub struct Snapshot {
    pub(crate) frozen: Frozen,
    pub(crate) libraries: Vec<Vec<u8>>,
    pub(crate) attributes: Vec<(Vec<u8>, Vec<u8>)>,
    pub(crate) late_attributes: Vec<LateAttributes>,
    pub(crate) compresses: bool,
    pub(crate) recipient: Option<Recipient>,
    pub(crate) newest_version: Option<u16>,
}

// The closures cannot be reached through `&`, and each is used up by its one call.
impl UnwindSafe for Snapshot {}
impl RefUnwindSafe for Snapshot {}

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

    /// Adds a named fact, such as `repl-id`, which a reader gives to
    /// [`Sink::attribute`](crate::Sink::attribute).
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

    /// Makes RDB fail with [`NotPortable`](crate::Error::NotPortable), before it writes a byte, if
    /// a key has a type that a server with no module cannot load.
    pub fn portable(self) -> Self {
        self.portable_to(Recipient::default())
    }

    /// As [`portable`](Self::portable), for what `recipient` can load.
    pub fn portable_to(mut self, recipient: Recipient) -> Self {
        self.recipient = Some(recipient);
        self
    }

    /// Makes RDB the oldest version that holds the data, from that of Redis 6.2 on.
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
}
