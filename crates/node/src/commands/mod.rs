//! The commands that need files or peers, which the engine does without.

mod dump;
mod prefixes;
mod save;
mod shutdown;
mod wait;

use redkite_commands::Family;
use redkite_engine::HostRun;

use crate::NodeHost;
pub(crate) use dump::payload_error;

pub(crate) type Command = redkite_commands::Command<HostRun<NodeHost>>;

pub(crate) const FAMILIES: &[Family<HostRun<NodeHost>>] = &[
    Family { group: "cluster", commands: crate::cluster::ADMIN_COMMANDS },
    Family { group: "cluster", commands: crate::cluster::INSPECT_COMMANDS },
    Family { group: "cluster", commands: crate::cluster::RELAY_COMMANDS },
    Family { group: "cluster", commands: crate::cluster::SEARCH_COMMANDS },
    Family { group: "cluster", commands: crate::cluster::ROUTE_COMMANDS },
    Family { group: "generic", commands: dump::COMMANDS },
    Family { group: "generic", commands: crate::migrate::COMMANDS },
    Family { group: "generic", commands: wait::COMMANDS },
    Family { group: "server", commands: prefixes::COMMANDS },
    Family { group: "server", commands: save::COMMANDS },
    Family { group: "server", commands: shutdown::COMMANDS },
    Family { group: "server", commands: crate::replication::COMMANDS },
];
