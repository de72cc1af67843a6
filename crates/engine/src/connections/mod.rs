//! Clients as they come and go, and the commands that inspect and change them.

pub(crate) mod admin;
pub(crate) mod connection;
mod gate;
mod lifecycle;
mod listing;
pub(crate) mod pause;
