//! The CLUSTER subcommands that change the topology.

use redkite_cluster::{Address, Change, NodeId, SLOTS, SlotSet, SlotState};
use redkite_commands::{Args, CommandError, Flag, Outcome, Spec};
use redkite_engine::Core;
use redkite_protocol::{Reply, parse_i64};

use crate::NodeHost;
use crate::commands::Command;

/// Declares a subcommand whose `$parse` turns its arguments into a change.
macro_rules! change {
    ($spec:expr, $parse:expr) => {
        Command { spec: $spec, run: |host, core, args, out| request(host, core, args, out, $parse) }
    };
}

pub(crate) const COMMANDS: &[Command] = &[
    change!(
        admin("cluster|meet", -4, "ip port [cluster-bus-port]", "Joins up with another node."),
        meet
    ),
    change!(
        admin("cluster|forget", 3, "node-id", "Puts a node out of the cluster."),
        |_, mut args| Ok(Change::Forget(node(args.bytes()?, "Unknown node")?))
    ),
    change!(
        admin("cluster|replicate", 3, "node-id", "Makes this node a replica of a primary."),
        replicate
    ),
    change!(
        admin(
            "cluster|follow",
            4,
            "<host port | NO ONE>",
            "Has this primary copy a server outside the cluster, or stop and take writes.",
        ),
        follow
    ),
    change!(
        admin(
            "cluster|reset",
            -2,
            "[HARD | SOFT]",
            "Leaves the cluster; with HARD, under a new id."
        )
        .flags(&[Flag::NoScript, Flag::NoMulti]),
        reset
    ),
    change!(
        admin("cluster|failover", -2, "[FORCE | TAKEOVER]", "Has this replica take over."),
        failover
    ),
    change!(
        admin("cluster|addslots", -3, "slot [slot ...]", "Takes slots that have no owner."),
        |_, args| Ok(Change::AddSlots(slots(args, 1)?))
    ),
    change!(
        admin("cluster|addslotsrange", -4, RANGES, "Takes runs of slots that have no owner."),
        |_, args| Ok(Change::AddSlots(slots(args, 2)?))
    ),
    change!(
        admin("cluster|delslots", -3, "slot [slot ...]", "Leaves slots with no owner."),
        |_, args| Ok(Change::DeleteSlots(slots(args, 1)?))
    ),
    change!(
        admin("cluster|delslotsrange", -4, RANGES, "Leaves runs of slots with no owner."),
        |_, args| Ok(Change::DeleteSlots(slots(args, 2)?))
    ),
    change!(admin("cluster|flushslots", 2, "", "Gives up all this node's slots."), flush_slots),
    change!(
        admin(
            "cluster|setslot",
            -4,
            "slot <IMPORTING node-id | MIGRATING node-id | NODE node-id | STABLE>",
            "Begins, ends or abandons the move of a slot.",
        ),
        set_slot
    ),
    change!(
        admin("cluster|set-config-epoch", 3, "config-epoch", "Sets a new node's epoch."),
        set_epoch
    ),
    change!(admin("cluster|bumpepoch", 2, "", "Makes this node's epoch the highest."), |_, _| Ok(
        Change::BumpEpoch
    )),
];

const RANGES: &str = "start-slot end-slot [start-slot end-slot ...]";

type Parsed = Result<Change, CommandError>;

pub(super) const fn admin(
    name: &'static str,
    arity: i32,
    syntax: &'static str,
    summary: &'static str,
) -> Spec {
    Spec::new(name, arity, syntax, summary).flags(&[Flag::Admin, Flag::Stale, Flag::NoAsyncLoading])
}

fn request(
    host: &mut NodeHost,
    core: &mut Core,
    args: Args<'_>,
    out: &mut Reply,
    parse: fn(&Core, Args<'_>) -> Parsed,
) -> Outcome {
    let cluster = host.cluster()?;
    match parse(core, args)? {
        // Scripts that set up a one-node Redis Cluster do this.
        Change::AddSlots(_) if cluster.gate.is_lone() => out.ok(),
        Change::SetSlot(slot, SlotState::Node(heir))
            if heir != cluster.map.me()
                && cluster.map.myself().slots.contains(slot)
                && core.store.keyspace[0].count_in_slot(slot) > 0 =>
        {
            return Err(error(format_args!(
                "Can't assign hashslot {slot} to a different node while I still hold keys for \
                 this hash slot."
            )));
        }
        change
            if cluster.gate.has_lease()
                && cluster.pending.is_empty()
                && change.is_old_news(cluster.map.topology(), cluster.map.me()) =>
        {
            out.ok()
        }
        change => cluster.request(core, change, out)?,
    }
    Ok(())
}

pub(super) fn error(text: impl std::fmt::Display) -> CommandError {
    CommandError::formatted(format_args!("ERR {text}"))
}

/// `complaint` is what to say of text that is no node's id.
pub(super) fn node(text: &[u8], complaint: &str) -> Result<NodeId, CommandError> {
    let text = String::from_utf8_lossy(text);
    text.parse().map_err(|_| error(format_args!("{complaint} {text}")))
}

fn slot(text: &[u8]) -> Result<u16, CommandError> {
    let slot = parse_i64(text).and_then(|slot| u16::try_from(slot).ok());
    slot.filter(|&slot| slot < SLOTS).ok_or(CommandError::new("ERR Invalid or out of range slot"))
}

/// Reads runs of slots, each given by `width` arguments.
fn slots(mut args: Args<'_>, width: usize) -> Result<Vec<u16>, CommandError> {
    if !args.len().is_multiple_of(width) {
        let name = String::from_utf8_lossy(&args.request()[1]).to_lowercase();
        return Err(CommandError::arity(&format!("cluster|{name}")));
    }
    let numbers = args.rest().map(slot).collect::<Result<Vec<_>, _>>()?;
    let mut seen = SlotSet::default();
    for run in numbers.chunks(width) {
        let (first, last) = (run[0], run[width - 1]);
        if first > last {
            return Err(error(format_args!(
                "start slot number {first} is greater than end slot number {last}"
            )));
        }
        for slot in first..=last {
            if seen.contains(slot) {
                return Err(error(format_args!("Slot {slot} specified multiple times")));
            }
            seen.set(slot, true);
        }
    }
    Ok(seen.iter().collect())
}

fn has_own_keys(core: &Core) -> bool {
    !core.status().replica && !core.store.keyspace[0].is_empty()
}

fn check_at_most(count: usize, args: &Args<'_>) -> Outcome {
    if args.len() > count {
        return Err(CommandError::subcommand_syntax("cluster", &args.request()[1]));
    }
    Ok(())
}

fn meet(_: &Core, mut args: Args<'_>) -> Parsed {
    check_at_most(3, &args)?;
    let (host, port) = (String::from_utf8_lossy(args.bytes()?), args.bytes()?);
    let number = |text, kind| {
        let shown = String::from_utf8_lossy(text);
        parse_i64(text).ok_or_else(|| error(format_args!("Invalid {kind} port specified: {shown}")))
    };
    let port = number(port, "base")?;
    args.optional_bytes().map(|bus_port| number(bus_port, "bus")).transpose()?;
    let invalid = || error(format_args!("Invalid node address specified: {host}:{port}"));
    let port = u16::try_from(port).ok().filter(|&port| port > 0 && !host.is_empty());
    Ok(Change::Meet(host.to_string(), port.ok_or_else(invalid)?))
}

fn replicate(core: &Core, mut args: Args<'_>) -> Parsed {
    let primary = node(args.bytes()?, "Unknown node")?;
    if has_own_keys(core) {
        return Err(error(redkite_cluster::Refusal::NotEmpty));
    }
    Ok(Change::Replicate(primary))
}

fn follow(core: &Core, mut args: Args<'_>) -> Parsed {
    let host = args.bytes()?;
    if host.eq_ignore_ascii_case(b"NO") && args.eat("ONE") {
        return Ok(Change::Follow(None));
    }
    let port = args.integer_in_or(1..=65535, CommandError::new("ERR Invalid master port"))?;
    if has_own_keys(core) {
        return Err(error("CLUSTER FOLLOW would erase this node's keys"));
    }
    Ok(Change::Follow(Some(Address::new(
        crate::commands::replication::address(host)?,
        port as u16,
    ))))
}

fn reset(core: &Core, mut args: Args<'_>) -> Parsed {
    check_at_most(1, &args)?;
    let is_hard = !args.is_empty() && args.one_of(&[("HARD", true), ("SOFT", false)])?;
    if has_own_keys(core) {
        return Err(error("CLUSTER RESET can't be called with master nodes containing keys"));
    }
    Ok(if is_hard { Change::Retire } else { Change::Reset })
}

fn failover(_: &Core, mut args: Args<'_>) -> Parsed {
    check_at_most(1, &args)?;
    let is_forced = !args.is_empty() && args.one_of(&[("FORCE", true), ("TAKEOVER", true)])?;
    Ok(Change::Failover { is_forced })
}

fn flush_slots(core: &Core, _: Args<'_>) -> Parsed {
    if !core.store.keyspace[0].is_empty() {
        return Err(error("DB must be empty to perform CLUSTER FLUSHSLOTS."));
    }
    Ok(Change::FlushSlots)
}

fn set_slot(_: &Core, mut args: Args<'_>) -> Parsed {
    let slot = slot(args.bytes()?)?;
    let action = args.keyword();
    let stranger = "I don't know about node";
    let state = match (action.as_deref(), args.optional_bytes(), args.len()) {
        (Some(b"MIGRATING"), Some(id), 0) => SlotState::Migrating(node(id, stranger)?),
        (Some(b"IMPORTING"), Some(id), 0) => SlotState::Importing(node(id, stranger)?),
        (Some(b"NODE"), Some(id), 0) => SlotState::Node(node(id, "Unknown node")?),
        (Some(b"STABLE"), None, _) => SlotState::Stable,
        _ => {
            return Err(error(
                "Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP",
            ));
        }
    };
    Ok(Change::SetSlot(slot, state))
}

fn set_epoch(_: &Core, mut args: Args<'_>) -> Parsed {
    let epoch: i64 = args.next()?;
    let invalid = |_| error(format_args!("Invalid config epoch specified: {epoch}"));
    u64::try_from(epoch).map(Change::SetEpoch).map_err(invalid)
}
