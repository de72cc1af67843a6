//! The engine's own commands, and the table that joins them to those of the other layers.

use redkite_commands::Family;

use crate::config::RenamedCommand;
use crate::context::Run;
use crate::table::{Builder, Handler, Table};
use crate::{
    Host, StartError, acl, configure, connections, databases, debug, describe, leases, memory,
    modules, observe, pubsub, scripting, search, tracking, transaction, watch,
};

pub(crate) const FAMILIES: &[Family<Run>] = &[
    Family { group: "connection", commands: connections::connection::COMMANDS },
    Family { group: "connection", commands: connections::admin::COMMANDS },
    Family { group: "connection", commands: connections::pause::COMMANDS },
    Family { group: "connection", commands: tracking::COMMANDS },
    Family { group: "string", commands: leases::COMMANDS },
    Family { group: "transactions", commands: transaction::COMMANDS },
    Family { group: "transactions", commands: watch::COMMANDS },
    Family { group: "pubsub", commands: pubsub::COMMANDS },
    Family { group: "scripting", commands: scripting::COMMANDS },
    Family { group: "search", commands: search::DEFINITIONS },
    Family { group: "search", commands: search::QUERIES },
    Family { group: "search", commands: search::WORDS },
    Family { group: "search", commands: search::SETTINGS },
    Family { group: "search", commands: search::SHARDS },
    Family { group: "timeseries", commands: &[search::shards::REFRESH_CLUSTER] },
    Family { group: "server", commands: acl::COMMANDS },
    Family { group: "server", commands: configure::COMMANDS },
    Family { group: "server", commands: databases::COMMANDS },
    Family { group: "server", commands: debug::COMMANDS },
    Family { group: "server", commands: describe::COMMANDS },
    Family { group: "server", commands: modules::COMMANDS },
    Family { group: "server", commands: memory::COMMANDS },
    Family { group: "server", commands: observe::COMMANDS },
];

/// The commands of every layer, with those that `H` adds.
pub(crate) fn table_for<H: Host>(renames: &[RenamedCommand]) -> Result<Table, StartError> {
    let mut table = Builder::default();
    table.add(redkite_commands::FAMILIES, |_, _, run| Handler::Data(run))?;
    table.add(FAMILIES, |family, member, _| Handler::Engine { family, member })?;
    table.add(H::commands(), |family, member, _| Handler::Host { family, member })?;
    table.finish(renames.iter().map(|it| (&*it.from, &*it.to)))
}
