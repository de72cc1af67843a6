//! A compact JSON document that is cheap to clone and to edit, and JSONPath over it.
//!
//! A small document is one block of packed bytes, whose member names and recurring short strings are
//! shared with all other documents. A large one is split into pages at its containers, so an edit
//! copies one page and the branches above it, however large the document is.
//!
//! ```
//! use redkite_json::{Document, Path};
//!
//! let mut shop = Document::parse(br#"{"bikes": [{"id": 1, "left": 0}, {"id": 2, "left": 7}]}"#)?;
//! let before = shop.clone();
//!
//! let sold_out = Path::parse("$.bikes[?(@.left == 0)]")?;
//! assert_eq!(sold_out.select(shop.root())?[0].to_string(), r#"{"id":1,"left":0}"#);
//!
//! shop.remove(sold_out.locate(shop.root())?);
//! assert_eq!(shop.to_string(), r#"{"bikes":[{"id":2,"left":7}]}"#);
//! assert_ne!(shop, before);
//! # Ok::<(), redkite_json::Error>(())
//! ```

#![forbid(unsafe_code)]

mod build;
mod cbor;
mod document;
mod edit;
mod error;
mod location;
mod node;
mod packed;
mod parse;
mod path;
mod positions;
mod precision;
mod print;
mod run;
mod value;
mod words;

pub use document::Document;
pub use error::{Error, MAX_DEPTH};
pub use location::Location;
pub use path::Path;
pub use precision::Precision;
pub use print::{Printer, Style};
pub use value::{Array, Object, Value, View};
