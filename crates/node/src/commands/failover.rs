//! FAILOVER's arguments, and the reasons to refuse it.

use redkite_commands::{Args, CommandError, Outcome};
use redkite_engine::Core;
use redkite_engine::config::Primary;
use redkite_protocol::Reply;
use redkite_replication::Phase;

use crate::NodeHost;
use crate::replication::failover::Failover;

pub(crate) fn failover(
    host: &mut NodeHost,
    core: &mut Core,
    mut args: Args<'_>,
    out: &mut Reply,
) -> Outcome {
    let refuse = |reason| Err(CommandError::new(reason));
    if core.config().cluster_enabled {
        return refuse("ERR FAILOVER not allowed in cluster mode.");
    }
    if args.len() == 1 && args.eat("ABORT") {
        if host.replication.failover.is_none() {
            return refuse("ERR No failover in progress.");
        }
        host.abort_failover(core, "a client asked for that");
        out.ok();
        return Ok(());
    }
    let mut plan = Failover::default();
    while let Some(keyword) = args.keyword() {
        match &*keyword {
            b"TIMEOUT" if !args.is_empty() && plan.deadline.is_none() => {
                match args.next::<i64>()? {
                    ..=0 => return refuse("ERR FAILOVER timeout must be greater than 0"),
                    timeout => plan.deadline = Some(core.now().saturating_add(timeout)),
                }
            }
            b"TO" if args.len() >= 2 && plan.target.is_none() => {
                let host = String::from_utf8_lossy(args.bytes()?).into_owned();
                let port = args.next::<i64>()?.try_into().unwrap_or(0);
                plan.target = Some(Primary { host, port });
            }
            b"FORCE" if !plan.is_forced => plan.is_forced = true,
            _ => return Err(CommandError::SYNTAX),
        }
    }
    let replication = &mut host.replication;
    if replication.failover.is_some() {
        return refuse("ERR FAILOVER already in progress.");
    }
    if replication.is_replica {
        return refuse("ERR FAILOVER is not valid when server is a replica.");
    }
    if replication.replicas.is_empty() {
        return refuse("ERR FAILOVER requires connected replicas.");
    }
    if plan.is_forced && (plan.deadline.is_none() || plan.target.is_none()) {
        return refuse(
            "ERR FAILOVER with force option requires both a timeout and target HOST and IP.",
        );
    }
    if let Some(target) = &plan.target {
        let found = replication.replicas.all.iter().find(|replica| replica.address() == *target);
        match found.map(|replica| replica.follower.phase()) {
            None => return refuse("ERR FAILOVER target HOST and PORT is not a replica."),
            Some(Phase::Streaming) => {}
            Some(_) => return refuse("ERR FAILOVER target replica is not online."),
        }
    }
    replication.failover = Some(plan);
    replication.ask_for_acknowledgement();
    host.update_hold_on_writes(core);
    out.ok();
    Ok(())
}
