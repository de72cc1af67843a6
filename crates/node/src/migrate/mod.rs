//! The parts of MIGRATE that need no node: its arguments, and the connections to its targets.

pub(crate) mod link;
pub(crate) mod order;
