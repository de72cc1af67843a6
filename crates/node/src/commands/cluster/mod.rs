//! The commands of cluster mode.

pub(crate) mod admin;
pub(crate) mod inspect;
pub(crate) mod modes;
pub(crate) mod peers;
