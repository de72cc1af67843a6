//! Nearest-neighbour search: SIMD distances, and flat and HNSW indexes that are cheap to clone.
//!
//! The kernels (AVX-512, AVX2, NEON, scalar) are chosen at run time. An index lives in shared
//! pages, so a clone can be searched or saved on another thread while the original changes.
//!
//! ```
//! use redkite_vectors::{Element, Index, Metric, Space};
//!
//! let mut index = Index::hnsw(Space::new(Element::F32, 2, Metric::L2), 16, 200);
//! for label in 0..1000 {
//!     index.insert(label, &Element::F32.encode([label.into(), 0.0]))?;
//! }
//! let frozen = index.clone();
//! index.remove(7);
//!
//! let query = index.query(&Element::F32.encode([7.25, 0.0]))?;
//! assert_eq!(index.nearest(&query, 1, 10, None)[0].label, 8);
//! assert_eq!(frozen.nearest(&query, 1, 10, None)[0].label, 7);
//! # Ok::<(), redkite_vectors::Error>(())
//! ```

mod element;
mod error;
mod index;
mod kernels;
pub mod set;
mod space;

pub use element::Element;
pub use error::Error;
pub use index::{Index, Neighbor};
pub use space::{Metric, Query, Space};
