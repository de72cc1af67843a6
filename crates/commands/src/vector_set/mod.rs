//! Vector set commands. As in Redis, they send no keyspace events of their own.

mod members;
mod similar;
mod vector;
mod write;

use crate::Command;

pub(crate) const COMMANDS: &[Command] = &[
    write::ADD,
    write::REM,
    write::SETATTR,
    similar::SIM,
    similar::LINKS,
    members::CARD,
    members::DIM,
    members::INFO,
    members::ISMEMBER,
    members::EMB,
    members::GETATTR,
    members::RANDMEMBER,
    members::RANGE,
];
