//! The commands that nodes send each other.

use redkite_commands::{CommandError, Flag, Spec};

use crate::cluster::search::MOVING;
use crate::commands::Command;

pub(crate) const COMMANDS: &[Command] = &[RELAY, SETTLED];

pub(crate) const RELAY: Command = Command {
    spec: Spec::new("cluster|relay", 4, "channel message", "Delivers another node's PUBLISH.")
        .flags(&[Flag::Admin, Flag::NoScript, Flag::Loading, Flag::Stale, Flag::AllowBusy]),
    run: |host, core, mut args, out| {
        host.cluster()?.relay.received += 1;
        out.count(core.publish(args.bytes()?, args.bytes()?));
        Ok(())
    },
};

pub(crate) const SETTLED: Command = Command {
    spec: Spec::new("cluster|settled", 2, "", "Gives this primary's slots, unless any are moving.")
        .flags(&[Flag::Admin, Flag::NoScript]),
    run: |host, _, _, out| {
        let cluster = host.cluster()?;
        let me = cluster.map.myself();
        if !cluster.gate.is_up() {
            return Err(CommandError::new("CLUSTERDOWN The cluster is down"));
        }
        if !me.migrating.is_empty() || !me.importing.is_empty() {
            return Err(CommandError::new(MOVING));
        }
        let ends = Vec::from_iter(me.slots.ranges().flat_map(|run| [*run.start(), *run.end()]));
        out.array(ends.len());
        ends.iter().for_each(|&end| out.integer(end.into()));
        Ok(())
    },
};
