//! Redis data on disk: snapshots, Redis's own RDB files and DUMP payloads, and an append-only log.
//!
//! One value codec sits inside two containers: `.snap`, which is compressed in blocks and loads in
//! parallel, and RDB. A [`Snapshot`] writes either to anything that is `Write`, and [`read`] gives
//! the keys of either to a [`Sink`], such as a [`Loader`].
//!
//! ```
//! use redkite_keyspace::{Expiry, Keyspace, Limits};
//! use redkite_persistence::{Format, Loader, Progress, Snapshot};
//!
//! let (mut keyspace, now) = (Keyspace::new(16, 1), 0);
//! let db = &mut keyspace[0];
//! db.set_string(db.locate(b"greeting"), b"greeting", b"hello", Expiry::Clear, now);
//!
//! let mut file = Vec::new();
//! Snapshot::new(keyspace.freeze(), now).write(&mut file, Format::Rdb, &Progress::default())?;
//! assert!(file.starts_with(b"REDIS0011"));
//!
//! let mut loader = Loader::new(Keyspace::new(16, 2), Limits::default(), now);
//! redkite_persistence::read(&mut &file[..], &mut loader, &Progress::default())?;
//! assert_eq!(loader.keyspace[0].get(b"greeting").unwrap().string()?.to_vec(), b"hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`SnapshotFile`] and [`log`] keep such data safe across crashes, over the traits in [`fs`].

mod age;
mod container;
pub mod dump;
mod error;
pub mod fs;
mod inspect;
mod loader;
mod loader_budget;
mod lock;
pub mod log;
mod module_data;
mod packed;
mod place;
mod progress;
mod rdb;
mod recipient;
mod record;
mod snap;
mod snapshot;
mod snapshot_file;
mod value;
mod wire;

pub use container::{Format, read, read_file};
pub use error::{Error, FileError};
pub use inspect::{Report, check, convert};
pub use loader::Loader;
pub use lock::Lock;
pub use module_data::{ModuleData, ModuleItem};
pub use place::StreamPlace;
pub use progress::Progress;
pub use recipient::Recipient;
pub use record::{Record, RecordValue, Refusal, Sink};
pub use snapshot::Snapshot;
pub use snapshot_file::SnapshotFile;
pub use value::extension_types;
