//! The real binary, over real sockets. Whatever uses a connection runs on both drivers,
//! with and without I/O threads.
//!
//! `REDKITE_SERVER=path` runs these against another server, such as Redis.

mod certificates;
mod claims;
mod connections;
mod drivers;
mod jobs;
mod launchers;
mod limits;
mod manual;
mod metrics;
mod migrate;
mod prefixes;
mod preflight;
mod replication;
mod replication_faults;
mod search;
mod settings_files;
mod startup;
mod support;
mod tls;
