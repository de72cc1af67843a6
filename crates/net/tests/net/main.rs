//! The crate through its public items, and its hand-over under loom.

mod hand_over;
