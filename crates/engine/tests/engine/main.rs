//! What transcripts cannot show: limits, the host's part, monitoring, and a simulation.

mod claims;
mod foreign_rules;
mod growth;
mod hosting;
mod leases;
mod limits;
mod monitoring;
mod released;
mod rig;
mod simulation;
