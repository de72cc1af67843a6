//! The measures. To add one, write a file with a `cases` function and list it here.

mod bitmaps;
mod bloom;
mod cluster;
mod compression;
mod connections;
mod eviction;
mod expiry;
mod floor;
mod growth;
mod hit_ratio;
mod io_threads;
mod jobs;
mod json;
mod memory;
mod policies;
mod replica_acks;
mod replication;
mod scaling;
mod search;
mod series;
mod shapes;
mod sketches;
mod snapshots;
mod stalls;
mod sweep;
mod throughput;
mod vectors;

use crate::case::Measure;

pub const ALL: &[Measure] = &[
    Measure { name: "throughput", cases: throughput::cases },
    Measure { name: "connections", cases: connections::cases },
    Measure { name: "floor", cases: floor::cases },
    Measure { name: "bitmaps", cases: bitmaps::cases },
    Measure { name: "memory", cases: memory::cases },
    Measure { name: "shapes", cases: shapes::cases },
    Measure { name: "sweep", cases: sweep::cases },
    Measure { name: "compression", cases: compression::cases },
    Measure { name: "snapshots", cases: snapshots::cases },
    Measure { name: "cluster", cases: cluster::cases },
    Measure { name: "replication", cases: replication::cases },
    Measure { name: "replica-acks", cases: replica_acks::cases },
    Measure { name: "bloom", cases: bloom::cases },
    Measure { name: "json", cases: json::cases },
    Measure { name: "vectors", cases: vectors::cases },
    Measure { name: "sketches", cases: sketches::cases },
    Measure { name: "series", cases: series::cases },
    Measure { name: "hit-ratio", cases: hit_ratio::cases },
    Measure { name: "policies", cases: policies::cases },
    Measure { name: "eviction", cases: eviction::cases },
    Measure { name: "stalls", cases: stalls::cases },
    Measure { name: "growth", cases: growth::cases },
    Measure { name: "io-threads", cases: io_threads::cases },
    Measure { name: "scaling", cases: scaling::cases },
    Measure { name: "jobs", cases: jobs::cases },
    Measure { name: "expiry", cases: expiry::cases },
    Measure { name: "search", cases: search::cases },
];
