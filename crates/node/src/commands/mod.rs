//! The commands that need files or peers, which the engine does without.

pub(crate) mod cluster;
mod dump;
pub(crate) mod failover;
mod migrate;
mod prefixes;
mod replication;
mod save;
mod shutdown;
mod wait;

use redkite_commands::Family;
use redkite_engine::HostRun;

use crate::NodeHost;
pub(crate) use dump::payload_error;

pub(crate) type Command = redkite_commands::Command<HostRun<NodeHost>>;

pub(crate) const FAMILIES: &[Family<HostRun<NodeHost>>] = &[
    Family { group: "cluster", commands: cluster::admin::COMMANDS },
    Family { group: "cluster", commands: cluster::inspect::COMMANDS },
    Family { group: "cluster", commands: cluster::peers::COMMANDS },
    Family { group: "cluster", commands: cluster::modes::COMMANDS },
    Family { group: "generic", commands: dump::COMMANDS },
    Family { group: "generic", commands: migrate::COMMANDS },
    Family { group: "generic", commands: wait::COMMANDS },
    Family { group: "server", commands: prefixes::COMMANDS },
    Family { group: "server", commands: save::COMMANDS },
    Family { group: "server", commands: shutdown::COMMANDS },
    Family { group: "server", commands: replication::COMMANDS },
];
