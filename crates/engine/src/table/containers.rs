//! The commands that only hold subcommands, each with the HELP that is made from them.

use redkite_commands::{Acl, Flag, Spec};

pub(super) struct Container {
    pub spec: Spec,
    pub help: Spec,
}

macro_rules! container {
    ($name:literal, $categories:expr, $summary:literal) => {
        Container {
            spec: Spec::new($name, -2, "", $summary),
            help: Spec::new(concat!($name, "|help"), 2, "", "Lists the subcommands.")
                .flags(&[Flag::Loading, Flag::Stale])
                .acl($categories),
        }
    };
}

/// One is registered with its first subcommand, unless a command of its name already is.
pub(super) const CONTAINERS: &[Container] = &[
    container!("acl", &[], "Manages users and their permissions."),
    container!("client", &[Acl::Connection], "Inspects and controls connections."),
    container!("cluster", &[], "Inspects and controls the cluster."),
    container!("command", &[Acl::Connection], "Describes commands."),
    container!("config", &[], "Reads and changes settings."),
    container!("ft.config", &[Acl::Search], "Reads and changes the settings of search."),
    container!("ft.cursor", &[Acl::Search], "Reads the rows of an aggregation."),
    container!("function", &[Acl::Scripting], "Manages libraries of functions."),
    container!("hotkeys", &[], "Finds the keys that cost the most."),
    container!("latency", &[], "Reports on latency."),
    container!("memory", &[], "Reports on memory."),
    container!("module", &[], "Lists modules."),
    container!("object", &[Acl::Keyspace], "Inspects how a value is held."),
    container!("pubsub", &[], "Inspects channels and subscribers."),
    container!("script", &[Acl::Scripting], "Manages cached scripts."),
    container!("slowlog", &[], "Reads the log of slow commands."),
    container!("xgroup", &[Acl::Stream], "Manages consumer groups."),
    container!("xinfo", &[Acl::Stream], "Inspects streams and their groups."),
];
