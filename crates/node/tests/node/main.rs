//! A node on a simulated disk, with a clock that the tests move.

mod cluster;
mod faults;
mod gate;
mod handoffs;
mod log;
mod rig;
mod simulation;
mod snapshots;
mod types;
