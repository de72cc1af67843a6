//! Flat and HNSW indexes.

mod best;
mod core;
mod graph;
mod links;
mod points;
mod saved;
mod search;
mod walk;

pub use self::best::Neighbor;
pub use self::core::Index;
pub(crate) use self::graph::MAX_LEVEL;
pub(crate) use self::search::Search;
