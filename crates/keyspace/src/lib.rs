//! Redis's typed values in numbered databases, with deadlines, byte accounting and snapshots.
//!
//! A [`Keyspace`] knows nothing of commands, clients or files, and reads no clock.
//! [`Keyspace::freeze`] gives a view of one moment that another thread can save, while writes go
//! on and copy only the pages that they touch.
//!
//! ```
//! use redkite_keyspace::{Expiry, Keyspace, ValueRef};
//!
//! let (mut keyspace, now) = (Keyspace::new(16, 0x5eed), 0);
//! let db = &mut keyspace[0];
//! db.set_string(db.locate(b"greeting"), b"greeting", b"hello", Expiry::At(5_000), now);
//!
//! let frozen = keyspace.freeze();
//! keyspace.flush(0);
//!
//! let item = frozen.databases()[0].iter().next().unwrap();
//! assert_eq!((item.key(), item.deadline()), (&b"greeting"[..], Some(5_000)));
//! assert!(matches!(item.value(), ValueRef::String(text) if text.to_vec() == b"hello"));
//! ```

#![forbid(unsafe_code)]

mod adopted;
mod aim;
mod backlog;
mod candidate;
mod database;
mod databases;
mod extension;
mod frozen;
mod garbage;
pub mod hash;
mod item;
mod kind;
pub mod list;
mod packing;
mod promising;
pub mod set;
pub mod sorted_set;
mod stored;
mod storing;
pub mod stream;
mod string;
mod totals;
mod value;

pub use adopted::Adopted;
pub use aim::Aim;
pub use candidate::Candidate;
pub use database::{
    CompactionCursor, Copied, Database, DatabaseView, Edit, Expiry, Hint, Location, Place, SlotOf,
    SurveyCursor,
};
pub use databases::Keyspace;
pub use extension::Extension;
pub use frozen::{Frozen, FrozenDatabase, FrozenItem, FrozenValue};
pub use garbage::Garbage;
pub use hash::Hash;
pub use item::Item;
pub use kind::Kind;
pub use list::List;
pub use redkite_compression::{Compressor, Tally};
pub use redkite_encodings::Limits;
pub use redkite_encodings::array::Array;
pub use redkite_encodings::suggestions::{Suggestion, Suggestions};
pub use redkite_eviction::{Policy, Rule, Stamp, Tracker};
pub use redkite_pages::Structure;
pub use redkite_sketches::BloomFilter;
pub use set::Set;
pub use sorted_set::SortedSet;
pub use stream::Stream;
pub use string::{Str, StrRef};
pub use value::{Value, ValueRef, ValueType, WrongType};

/// The default limits, with changes.
#[cfg(test)]
fn limits_with(change: impl FnOnce(&mut Limits)) -> Limits {
    let mut limits = Limits::default();
    change(&mut limits);
    limits
}
