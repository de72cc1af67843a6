//! The CLUSTER subcommands that only look.

use std::fmt::Write;

use redkite_cluster::{Member, Moment, NodeId, SLOTS, key_slot};
use redkite_commands::{Args, CommandError, Flag, Outcome, Spec};
use redkite_engine::Core;
use redkite_protocol::Reply;

use super::admin::{admin, error, node};
use crate::NodeHost;
use crate::cluster::{Cluster, settings};
use crate::commands::Command;

pub(crate) const COMMANDS: &[Command] = &[
    INFO,
    MYID,
    MYSHARDID,
    NODES,
    REPLICAS,
    SLAVES,
    SLOTS_COMMAND,
    SHARDS,
    KEYSLOT,
    COUNTKEYSINSLOT,
    GETKEYSINSLOT,
    COUNT_FAILURE_REPORTS,
    LINKS,
    SAVECONFIG,
];

const VARIES: &[&str] = &["nondeterministic_output"];

pub(crate) const fn topology(name: &'static str, summary: &'static str) -> Spec {
    Spec::new(name, 2, "", summary).flags(&[Flag::Loading, Flag::Stale])
}

pub(crate) const INFO: Command = Command {
    spec: topology("cluster|info", "Summarises the cluster's state.").tips(VARIES),
    run: info,
};

pub(crate) fn info(host: &mut NodeHost, core: &mut Core, _: Args<'_>, out: &mut Reply) -> Outcome {
    let cluster = host.cluster()?;
    cluster.gate.check(core.now(), cluster.coordinator.as_ref(), Moment::now());
    let (map, topology) = (&cluster.map, cluster.map.topology());
    let mut text =
        format!("cluster_state:{}\r\n", if cluster.gate.is_up() { "ok" } else { "fail" });
    for (name, value) in [
        ("slots_assigned", map.assigned_slots() as u64),
        ("slots_ok", (map.assigned_slots() - map.failed_slots()) as u64),
        ("slots_pfail", 0),
        ("slots_fail", map.failed_slots() as u64),
        ("known_nodes", topology.known_to(map.me()).count() as u64),
        ("size", map.shards() as u64),
        ("current_epoch", topology.current_epoch(map.me())),
        ("my_epoch", map.shard_epoch(map.myself())),
        ("stats_messages_sent", cluster.relay.sent),
        ("stats_messages_received", cluster.relay.received),
    ] {
        _ = write!(text, "cluster_{name}:{value}\r\n");
    }
    _ = write!(text, "total_cluster_links_buffer_limit_exceeded:{}\r\n", cluster.relay.dropped);
    out.verbatim(text);
    Ok(())
}

const MYID: Command = Command {
    spec: topology("cluster|myid", "Returns this node's id."),
    run: |host, _, _, out| {
        out.bulk(host.cluster()?.map.me().to_string().as_bytes());
        Ok(())
    },
};

const MYSHARDID: Command = Command {
    spec: topology("cluster|myshardid", "Returns the id that a primary and its replicas share.")
        .tips(VARIES),
    run: |host, _, _, out| {
        let map = &host.cluster()?.map;
        out.bulk(map.topology().shard_id(map.me()).to_string().as_bytes());
        Ok(())
    },
};

const NODES: Command = Command {
    spec: topology("cluster|nodes", "Describes every node, one to a line.").tips(VARIES),
    run: |host, core, _, out| {
        let (map, naming) = (&host.cluster()?.map, settings::caller_naming(core));
        let nodes = map.topology().known_to(map.me());
        let lines = nodes.map(|(id, member)| map.node_line(id, member, naming, core.now()) + "\n");
        out.verbatim(lines.collect::<String>());
        Ok(())
    },
};

const REPLICAS: Command = Command {
    spec: admin("cluster|replicas", 3, "node-id", "Describes a primary's replicas.").tips(VARIES),
    run: replicas,
};

const SLAVES: Command = Command {
    spec: admin("cluster|slaves", 3, "node-id", "The old name of CLUSTER REPLICAS.").tips(VARIES),
    run: replicas,
};

pub(crate) fn replicas(
    host: &mut NodeHost,
    core: &mut Core,
    mut args: Args<'_>,
    out: &mut Reply,
) -> Outcome {
    let cluster = host.cluster()?;
    let (primary, member) = cluster.member(args.bytes()?)?;
    if member.primary.is_some() {
        return Err(error("The specified node is not a master"));
    }
    let (map, naming) = (&cluster.map, settings::caller_naming(core));
    out.array(map.topology().replicas_of(primary).count());
    for (id, member) in map.topology().replicas_of(primary) {
        out.bulk(map.node_line(id, member, naming, core.now()).as_bytes());
    }
    Ok(())
}

const SLOTS_COMMAND: Command = Command {
    spec: topology("cluster|slots", "Lists each run of slots with its nodes.").tips(VARIES),
    run: |host, core, _, out| {
        host.cluster()?.map.write_slots(settings::caller_naming(core), out);
        Ok(())
    },
};

const SHARDS: Command = Command {
    spec: topology("cluster|shards", "Lists each shard with its slots and nodes.").tips(VARIES),
    run: |host, core, _, out| {
        let offset = host.replication.offset();
        host.cluster()?.map.write_shards(settings::caller_naming(core), offset, out);
        Ok(())
    },
};

const KEYSLOT: Command = Command {
    spec: Spec::new("cluster|keyslot", 3, "key", "Returns the hash slot of a key.")
        .flags(&[Flag::Loading, Flag::Stale]),
    run: |host, _, mut args, out| {
        host.cluster()?;
        out.integer(key_slot(args.bytes()?).into());
        Ok(())
    },
};

const LAST_SLOT: i64 = SLOTS as i64 - 1;

const COUNTKEYSINSLOT: Command = Command {
    spec: Spec::new("cluster|countkeysinslot", 3, "slot", "Counts this node's keys in a slot.")
        .flags(&[Flag::Stale]),
    run: |host, core, mut args, out| {
        host.cluster()?;
        let slot = match args.next()? {
            slot @ 0..=LAST_SLOT => slot as u16,
            _ => return Err(error("Invalid slot")),
        };
        out.count(core.store.keyspace[0].count_in_slot(slot));
        Ok(())
    },
};

const GETKEYSINSLOT: Command = Command {
    spec: Spec::new("cluster|getkeysinslot", 4, "slot count", "Lists this node's keys in a slot.")
        .flags(&[Flag::Stale])
        .tips(VARIES),
    run: |host, core, mut args, out| {
        host.cluster()?;
        let (slot @ 0..=LAST_SLOT, count @ 0..) = (args.next::<i64>()?, args.next::<i64>()?) else {
            return Err(error("Invalid slot or number of keys"));
        };
        let items = core.store.keyspace[0].items_in_slot(slot as u16, count as usize);
        out.array(items.len());
        items.iter().for_each(|item| out.bulk(item.key()));
        Ok(())
    },
};

const COUNT_FAILURE_REPORTS: Command = Command {
    spec: admin("cluster|count-failure-reports", 3, "node-id", "Returns 1 if a node has no lease.")
        .tips(VARIES),
    run: |host, _, mut args, out| {
        let cluster = host.cluster()?;
        let (id, _) = cluster.member(args.bytes()?)?;
        out.integer((!cluster.map.topology().is_alive(id)).into());
        Ok(())
    },
};

const LINKS: Command = Command {
    spec: topology("cluster|links", "Lists the connections that carry PUBLISH to other nodes.")
        .tips(VARIES),
    run: |host, _, _, out| {
        host.cluster()?.relay.write_links(out);
        Ok(())
    },
};

const SAVECONFIG: Command = Command {
    spec: admin("cluster|saveconfig", 2, "", "Does nothing, since etcd has every change."),
    run: |host, _, _, out| host.cluster().map(|_| out.ok()),
};

impl Cluster {
    fn member(&self, text: &[u8]) -> Result<(NodeId, &Member), CommandError> {
        let id = node(text, "Unknown node")?;
        let member = self.map.topology().peer(self.map.me(), id);
        Ok((id, member.ok_or_else(|| error(format_args!("Unknown node {id}")))?))
    }
}
