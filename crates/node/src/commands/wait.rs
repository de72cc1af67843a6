//! Waiting until a connection's writes are safe.

use redkite_commands::{Acl, Args, CommandError, Flag, Outcome, Spec, TimeoutMs};
use redkite_engine::{Core, Host};
use redkite_protocol::Reply;

use super::Command;
use crate::NodeHost;
use crate::gate::Wait;

pub(super) const COMMANDS: &[Command] = &[WAIT, WAITAOF];

const TIPS: &[&str] = &["request_policy:all_shards", "response_policy:agg_min"];

const WAIT: Command = Command {
    spec: Spec::new(
        "wait",
        3,
        "numreplicas timeout",
        "Waits until that many replicas have this connection's writes.",
    )
    .flags(&[Flag::Blocking])
    .acl(&[Acl::Connection])
    .tips(TIPS),
    run: wait,
};

fn wait(host: &mut NodeHost, core: &mut Core, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if core.status().replica {
        return Err(CommandError::new(
            "ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 \
             if a replica is configured to be writable (which is not the default) writes to \
             replicas are just local and are not propagated.",
        ));
    }
    let (replicas, timeout) = (args.next()?, args.next()?);
    begin(host, core, None, replicas, timeout, out)
}

const WAITAOF: Command = Command {
    spec: Spec::new(
        "waitaof",
        4,
        "numlocal numreplicas timeout",
        "Waits until this connection's writes are synced to the log, here and on replicas.",
    )
    .flags(&[Flag::Blocking])
    .acl(&[Acl::Connection])
    .tips(TIPS),
    run: waitaof,
};

fn waitaof(host: &mut NodeHost, core: &mut Core, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let local = args.integer_in(0..=1)? == 1;
    let replicas = args.integer_in_or(0..=i64::MAX, CommandError::NOT_POSITIVE)?;
    let timeout = args.next()?;
    if core.status().replica {
        return Err(CommandError::new(
            "ERR WAITAOF cannot be used with replica instances. Please also note that writes to \
             replicas are just local and are not propagated.",
        ));
    }
    if local && !core.config().appendonly {
        return Err(CommandError::new(
            "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.",
        ));
    }
    begin(host, core, Some(local), replicas, timeout, out)
}

fn begin(
    host: &mut NodeHost,
    core: &mut Core,
    local: Option<bool>,
    replicas: i64,
    timeout: TimeoutMs,
    out: &mut Reply,
) -> Outcome {
    let (client, deadline) = (core.caller(), timeout.deadline(core.now())?);
    let position = core.client(client).map_or(host.write_position(core), |c| c.last_write());
    let wait = Wait { position, replicas, local };
    host.pass_on_effects(core);
    if wait.is_over(host.feed()) || !core.may_block() {
        wait.reply(host.feed(), out);
    } else {
        host.replication.ask_for_acknowledgement();
        host.waits.add(client, wait);
        core.park(deadline);
    }
    Ok(())
}
