//! Secondary indexes over hashes and JSON, with the query language and the replies of Redis's
//! `FT.*` commands.
//!
//! A [`Catalog`] holds the indexes. It keeps no documents: it reads them through [`Documents`], and
//! is told when one changes. Its structures are in shared pages, so a long query can run on a
//! [`FrozenReading`] on another thread while writes go on.
//!
//! ```text
//! text -> query (a tree) -> matching (plan, evaluate, score) -> commands (rank, aggregate) -> reply
//!                                    |                              |
//!                                  index  <- key_changed <-     documents
//! ```
//!
//! ```
//! use redkite_json::Document;
//! use redkite_protocol::{Reply, Version, split_words};
//! use redkite_search::{Catalog, Content, Documents, Question, Surroundings};
//!
//! struct One(Document);
//!
//! impl Documents for One {
//!     fn visit(&self, _key: &[u8], visit: &mut dyn FnMut(Content<'_>, Option<i64>)) {
//!         visit(Content::Json(self.0.root()), None);
//!     }
//! }
//!
//! let documents = One(Document::parse(br#"{"title": "Kites are soaring"}"#)?);
//! let mut catalog = Catalog::new(7);
//! catalog.create(b"birds", split_words(b"ON JSON SCHEMA $.title TEXT")?.as_request(), 0)?;
//! catalog.key_changed(b"bird:1", &documents, 0);
//!
//! let (query, mut out) = (split_words(b"soar NOCONTENT")?, Reply::new(Version::Resp2));
//! let around = Surroundings::new(&documents, 0);
//! catalog.read(b"birds")?.answer(Question::Search, query.as_request(), &around, &mut out)?;
//! assert_eq!(out.take_bytes(), b"*2\r\n:1\r\n$6\r\nbird:1\r\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod args;
mod budget;
mod catalog;
mod commands;
mod error;
mod expression;
mod geometry;
mod index;
mod matching;
mod query;
mod saved;
mod scanner;
mod schema;
mod surroundings;
mod value;
mod words;

pub use catalog::{Catalog, Scan};
pub use commands::{Cursor, FrozenReading, Question, Reading};
pub use error::{Error, Result};
pub use index::Index;
pub use saved::{FrozenCatalog, Item, ModuleData};
pub use surroundings::{Content, Documents, Fields, KeyTest, Settings, Surroundings};
