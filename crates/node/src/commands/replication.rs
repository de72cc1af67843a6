//! The commands of replicas, and of those who arrange them.

use redkite_commands::{Acl, Args, CommandError, Flag, Outcome, Spec};
use redkite_engine::config::Primary;
use redkite_engine::{Core, Role};
use redkite_protocol::{Reply, parse_i64};
use redkite_replication::{SNAP_CAPABILITY, StreamId};

use super::Command;
use super::failover::failover;
use crate::NodeHost;
use crate::replication::foreign::Abilities;

pub(crate) const COMMANDS: &[Command] =
    &[REPLICAOF, SLAVEOF, REPLCONF, PSYNC, SYNC, ROLE, FAILOVER];

const LONGEST_ADDRESS: usize = 255;

const fn follow_spec(name: &'static str, summary: &'static str) -> Spec {
    Spec::new(name, 3, "<host port | NO ONE>", summary).flags(&[
        Flag::Admin,
        Flag::NoScript,
        Flag::Stale,
        Flag::NoAsyncLoading,
    ])
}

const REPLICAOF: Command = Command {
    spec: follow_spec("replicaof", "Makes this server follow another, or stop following."),
    run: replicaof,
};

const SLAVEOF: Command =
    Command { spec: follow_spec("slaveof", "The older name of REPLICAOF."), run: replicaof };

fn replicaof(host: &mut NodeHost, core: &mut Core, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if core.config().cluster_enabled {
        return Err(CommandError::new("ERR REPLICAOF not allowed in cluster mode."));
    }
    if host.replication.failover.is_some() {
        return Err(CommandError::new("ERR REPLICAOF not allowed while failing over."));
    }
    if core.client_mut().peer().role != Role::Normal {
        return Err(CommandError::new("ERR Command is not valid when client is a replica."));
    }
    let name = args.bytes()?;
    let primary = if name.eq_ignore_ascii_case(b"NO") && args.eat("ONE") {
        None
    } else {
        let port = args.integer_in_or(0..=65535, CommandError::new("ERR Invalid master port"))?;
        Some(Primary { host: address(name)?, port: port as u16 })
    };
    if primary.is_some() && primary == core.config().replicaof {
        out.simple("OK Already connected to specified master");
    } else {
        host.follow(core, primary);
        out.ok();
    }
    Ok(())
}

/// It goes into INFO, logs and the config file, where it must stay one word.
pub(crate) fn address(bytes: &[u8]) -> Result<String, CommandError> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b".-_:%".contains(byte);
    if !(1..=LONGEST_ADDRESS).contains(&bytes.len()) || !bytes.iter().all(is_plain) {
        return Err(CommandError::new("ERR Invalid host name or address"));
    }
    Ok(String::from_utf8_lossy(bytes).into_owned())
}

const REPLCONF: Command = Command {
    spec: Spec::new(
        "replconf",
        -1,
        "[option value [option value ...]]",
        "Tells a primary about a replica and its progress.",
    )
    .flags(&[Flag::Admin, Flag::NoScript, Flag::Loading, Flag::Stale, Flag::AllowBusy]),
    run: replconf,
};

fn replconf(host: &mut NodeHost, core: &mut Core, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if !args.len().is_multiple_of(2) {
        return Err(CommandError::SYNTAX);
    }
    let replicas = &mut host.replication.replicas;
    // These two get no reply, which would land in the middle of the stream.
    if args.eat("ACK") {
        let applied = args.optional_bytes().and_then(offset);
        let durable = args.eat("FACK").then(|| args.optional_bytes().and_then(offset)).flatten();
        if let Some((replica, applied)) = replicas.find(core.caller()).zip(applied) {
            replica.follower.acknowledge(applied, durable, core.now());
        }
        return Ok(());
    }
    if args.eat("GETACK") {
        return Ok(());
    }
    let traits = replicas.traits_of(core.caller());
    while let Some(option) = args.keyword() {
        match &*option {
            b"LISTENING-PORT" => traits.port = args.integer_in(0..=65535)? as u16,
            b"IP-ADDRESS" => traits.ip = Some(address(args.bytes()?)?),
            b"CAPA" => {
                let name = args.bytes()?;
                traits.wanted.is_marked |= name.eq_ignore_ascii_case(b"eof");
                traits.wanted.is_ours |= name == SNAP_CAPABILITY.as_bytes();
                traits.is_redis_8 |= name.eq_ignore_ascii_case(b"rdb-channel-repl");
                traits.knows_branches |= name.eq_ignore_ascii_case(b"psync2");
                traits.process = redkite_cluster::Process::parse(name).or(traits.process);
            }
            // Only Valkey sends it.
            b"VERSION" => {
                let major = args.bytes()?.split(|&byte| byte == b'.').next().and_then(parse_i64);
                traits.wanted.abilities = Abilities::of_valkey(major.unwrap_or_default());
                traits.told_version = true;
            }
            b"RDB-ONLY" => traits.wanted.is_backup = args.integer_in(0..=1)? == 1,
            b"RDB-FILTER-ONLY" if args.eat("functions") || args.eat("") => {
                traits.wanted.omits_keys = true;
            }
            _ => {
                let option = String::from_utf8_lossy(option.original());
                let error = format_args!("ERR Unrecognized REPLCONF option: {option}");
                return Err(CommandError::formatted(error));
            }
        }
    }
    out.ok();
    Ok(())
}

fn offset(text: &[u8]) -> Option<u64> {
    parse_i64(text)?.try_into().ok()
}

const SYNC_FLAGS: &[Flag] = &[Flag::Admin, Flag::NoScript, Flag::NoAsyncLoading, Flag::NoMulti];

const PSYNC: Command = Command {
    spec: Spec::new(
        "psync",
        -3,
        "replicationid offset [FAILOVER]",
        "Makes this connection a replica, from where it left off if possible.",
    )
    .flags(SYNC_FLAGS),
    run: psync,
};

fn psync(host: &mut NodeHost, core: &mut Core, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if core.client_mut().peer().role != Role::Normal {
        return Ok(());
    }
    let (name, wanted) = (args.bytes()?, args.next::<i64>()?);
    let id = StreamId::parse(name);
    if args.eat("FAILOVER") {
        if !host.replication.is_replica || core.config().cluster_enabled {
            return Err(CommandError::new("ERR PSYNC FAILOVER can't be sent to a master."));
        }
        if id != Some(host.replication.history.id()) {
            return Err(CommandError::new("ERR PSYNC FAILOVER replid must match my replid."));
        }
        host.follow(core, None);
    }
    check_can_lead(host, out)?;
    host.pass_on_effects(core);
    host.replication.take_over_stream();
    let (replicas, history) = (&mut host.replication.replicas, &host.replication.history);
    let request = id.zip(wanted.try_into().ok());
    match request.and_then(|request| replicas.resume(core, history, request)) {
        Some(reply) => out.simple(&reply),
        None => {
            replicas.stats.refused_partial_syncs += u64::from(name != b"?");
            replicas.queue(core, true);
        }
    }
    replicas.probe_caller(core, &host.dialer, &host.replication.waker);
    Ok(())
}

const SYNC: Command = Command {
    spec: Spec::new("sync", 1, "", "Makes this connection a replica, starting with a snapshot.")
        .flags(SYNC_FLAGS),
    run: |host, core, _, out| {
        if core.client_mut().peer().role == Role::Normal {
            check_can_lead(host, out)?;
            host.replication.take_over_stream();
            host.replication.replicas.queue(core, false);
        }
        Ok(())
    },
};

fn check_can_lead(host: &NodeHost, out: &Reply) -> Outcome {
    let replication = &host.replication;
    let reason = if replication.failover.is_some() {
        "NOMASTERLINK Can't SYNC while failing over"
    } else if replication.is_replica && !replication.is_link_up() {
        "NOMASTERLINK Can't SYNC while not connected with my master"
    } else if host.cluster.as_ref().is_some_and(|cluster| !cluster.may_feed_replicas()) {
        "NOMASTERLINK Can't SYNC until the cluster has confirmed this node's role"
    } else if !out.is_empty() {
        "ERR SYNC and PSYNC are invalid with pending output"
    } else {
        return Ok(());
    };
    Err(CommandError::new(reason))
}

const ROLE: Command = Command {
    spec: Spec::new("role", 1, "", "Says whether this is a primary or a replica, and of whom.")
        .flags(&[Flag::NoScript, Flag::Loading, Flag::Stale, Flag::Fast])
        .acl(&[Acl::Admin, Acl::Dangerous]),
    run: |host, core, _, out| {
        host.pass_on_effects(core);
        host.replication.write_role(core, out);
        Ok(())
    },
};

const FAILOVER: Command = Command {
    spec: Spec::new(
        "failover",
        -1,
        "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]",
        "Has this primary change places with one of its replicas.",
    )
    .flags(&[Flag::Admin, Flag::NoScript, Flag::Stale]),
    run: failover,
};
