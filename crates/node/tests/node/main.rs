//! A node on a simulated disk, with a clock that the tests move.

mod cluster;
mod compression;
mod copies;
mod faults;
mod gate;
mod handoffs;
mod log;
mod offline;
mod replay;
mod restart;
mod rig;
mod search;
mod simulation;
mod snapshots;
mod state;
mod types;
