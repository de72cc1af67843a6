//! An allocator for a server whose small blocks live long, and die on any thread.
//!
//! ```text
//! thread -> cache: a few blocks of each class         one try-lock, never waited for
//!             class: its slabs, binned by fullness    a lock for each class
//!               pool: empty slabs, in any class's reach
//!                 chunks: 64 MB mappings, cut into slabs of 64 KB
//! ```
//! It differs from a general allocator in four ways:
//! - Sixteen size classes a doubling waste 2% of a block, where four waste 9%.
//! - No thread owns a slab. What a loader allocates, the server can reuse once a third thread has
//!   freed it.
//! - Nothing goes back to the system until a thread of the caller's choice calls
//!   [`Slabs::release`], so no allocation waits for that.
//! - It says exactly which blocks are worth moving, and puts each in the fullest slab with room.
//!
//! Blocks over 16 KB, or aligned beyond 16 bytes, come from another allocator.
//!
//! ```
//! use redkite_slabs::Slabs;
//!
//! #[global_allocator]
//! static ALLOCATOR: Slabs<std::alloc::System> = Slabs::new(std::alloc::System);
//!
//! let values: Vec<_> = (0..1000).map(|_| vec![7_u8; 1030]).collect();
//! assert!(ALLOCATOR.allocated_bytes() >= 1000 * 1088);
//! drop(values);
//! ALLOCATOR.release_all();
//! ```

mod allocator;
mod block;
mod cache;
mod chunks;
mod class;
mod lock;
mod pool;
mod slab;
#[cfg(test)]
mod tests;

pub use allocator::Slabs;
