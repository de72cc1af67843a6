//! The native functions that scripts can call.

pub(crate) mod base;
pub(crate) mod bit;
pub(crate) mod json;
mod map_order;
pub(crate) mod message_pack;
pub(crate) mod numbers;
pub(crate) mod random;
pub(crate) mod redis;
mod register;
pub(crate) mod strings;
pub(crate) mod structs;
pub(crate) mod tables;
