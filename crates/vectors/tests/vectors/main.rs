//! Indexes and sets against plain scans.

mod indexes;
mod sets;
