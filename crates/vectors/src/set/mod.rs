//! A set of named vectors with JSON attributes, searched by cosine: Redis's vector set.
//!
//! ```
//! use redkite_vectors::set::{Filter, Quantization, Similar, VectorSet};
//!
//! let mut films = VectorSet::new(2, Quantization::Q8, 16);
//! for (name, vector, year) in [("Alien", [1.0, 0.1], 1979), ("Aliens", [1.0, 0.2], 1986)] {
//!     films.add(name.as_bytes(), &vector, 200)?;
//!     films.set_attributes(name.as_bytes(), format!(r#"{{"year": {year}}}"#).as_bytes());
//! }
//! let mut recent = Similar::default();
//! recent.filter = Some(Filter::parse(b".year >= 1980")?);
//! let (film, _score) = films.similar(&[1.0, 0.0], &recent)?[0];
//! assert_eq!(film.name(), b"Aliens");
//! # Ok::<(), redkite_vectors::Error>(())
//! ```

mod filter;
mod names;
mod projection;
mod quantize;
mod saved;
mod vector_set;

pub use filter::Filter;
pub use projection::Projection;
pub use quantize::{Quantization, Quantized};
pub use saved::{Layer, Loader};
pub use vector_set::{Member, Similar, VectorSet};
