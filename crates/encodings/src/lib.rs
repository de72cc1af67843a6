//! Compact collections of byte strings, with clones that are cheap snapshots.
//!
//! | Module | Holds | Suits |
//! |---|---|---|
//! | [`ziplist`] | a sequence, in one allocation | up to a few hundred entries |
//! | [`intset`] | sorted integers, in one allocation | up to a few hundred members |
//! | [`quicklist`] | a sequence, in pages | queues of any length |
//! | [`table`] | keys with values and deadlines | maps that must never pause to rehash |
//! | [`skiplist`] | members with scores and ranks | leaderboards and priority queues |
//! | [`stream`] | entries under ascending ids | event logs |
//!
//! The last four live in copy-on-write pages. A clone shares them all and can go to another
//! thread; a later write copies only the pages that it touches.
//!
//! ```
//! use redkite_encodings::skiplist::Skiplist;
//!
//! let mut board = Skiplist::new(0x5eed);
//! board.insert(b"red", 30.0);
//! board.insert(b"green", 10.0);
//!
//! let snapshot = board.clone();
//! let reader = std::thread::spawn(move || snapshot.rank(b"green"));
//! board.insert(b"green", 50.0);
//! assert_eq!(reader.join().unwrap(), Some((0, 10.0)));
//! assert_eq!(board.rank(b"green"), Some((1, 50.0)));
//! ```
//! The `leaderboard` example does the same at scale.

pub mod array;
pub mod intset;
mod limits;
mod packed;
pub mod quicklist;
pub mod skiplist;
pub mod stream;
pub mod suggestions;
pub mod table;
pub mod ziplist;

pub use limits::Limits;
