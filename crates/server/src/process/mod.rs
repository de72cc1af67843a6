//! The server as a process of the operating system.

mod allocator;
mod huge_pages;
pub mod log;
pub mod service;
mod usage;

pub use allocator::{
    GapRelease, allocated_bytes, is_sparse, release_free_memory, relocate, start_releasing_memory,
};
pub use huge_pages::HugePages;
pub use usage::{UsageProbe, raise_open_file_limit};
