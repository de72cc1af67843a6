//! Snapshots, payloads and logs, through the crate's public interface.

mod containers;
mod folder;
mod log;
mod payloads;
mod sample;
mod versions;
