//! Copy-on-write storage for structures that must be snapshotted while they change.
//!
//! A large structure keeps its data in small reference-counted pages (an [`Arc`] or a [`Block`])
//! and reaches them by id through a [`PagedVec`]. Cloning the vector shares everything. A later
//! write copies only the page it touches and that page's chunk of the vector.
//!
//! ```
//! use redkite_pages::{Arc, PagedVec};
//!
//! let mut live: PagedVec<Arc<[u8; 4096]>> = (0..1000).map(|_| Arc::new([0; 4096])).collect();
//! let frozen = live.clone();
//! Arc::make_mut(&mut live[7])[0] = 1;
//! assert_eq!((live[7][0], frozen[7][0]), (1, 0));
//!
//! // A saver frees each page as it goes, starting with those that only it still holds.
//! let (first, _page) = frozen.into_pages().next().unwrap();
//! assert_eq!(first, 7);
//! ```

mod block;
mod fields;
mod paged_vec;
mod prefetch;
mod release;
mod sequence;
mod size_class;
mod structure;

pub use block::Block;
pub use fields::{FieldReader, FieldWriter};
pub use paged_vec::PagedVec;
pub use prefetch::{prefetch, prefetch_whole};
pub use release::{IntoPages, Page};
pub use sequence::{Leaf, Sequence};
pub use size_class::{MAX_SLAB_BLOCK, SIZE_CLASSES, SLAB_BYTES, allocated, roomy, size_class};
pub use structure::Structure;
/// Says whether the allocation at an address lies where the allocator would rather it did not.
pub type ShouldMove<'a> = &'a mut dyn FnMut(*const u8) -> bool;
/// A reference count with no weak references, so that `make_mut` on an unshared page is one load.
pub use triomphe::Arc;
