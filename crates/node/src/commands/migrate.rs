//! MIGRATE: moves keys to another server, as RESTORE commands.
//!
//! The owner thread blocks meanwhile, as in Redis, so no client finds a key in both places or in
//! neither. A key is deleted here only after the target has said that it holds it.

use std::time::Duration;

use redkite_commands::{
    Access, Acl, Args, Begin, CommandError, Db, Find, Flag, Keys, Outcome, Spec,
};
use redkite_engine::Core;
use redkite_persistence::dump;
use redkite_protocol::{Frame, Reply};

use super::Command;
use crate::NodeHost;
use crate::host::migration::REPLICA_PATIENCE;
use crate::migrate::link::{Fault, Link, Pipeline};
use crate::migrate::order::{self, Order};

pub(crate) const COMMANDS: &[Command] = &[MIGRATE];

/// A batch ends at either size. This bounds our memory, and the replies that the target queues.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_KEYS: usize = 1000;

const LISTED_KEYS: Keys = Keys::new(
    Begin::Keyword("KEYS", -2),
    Find::Range { last: -1, step: 1, limit: 0 },
    Access::RW_ACCESS_DELETE.union(Access::INCOMPLETE),
);

const MIGRATE: Command = Command {
    spec: Spec::new(
        "migrate",
        -6,
        "host port key destination-db timeout [COPY] [REPLACE] \
         [AUTH password | AUTH2 username password] [KEYS key [key ...]]",
        "Moves keys to another server.",
    )
    .flags(&[Flag::Write])
    .acl(&[Acl::Keyspace, Acl::Dangerous])
    .keys(&[Keys::at(3, Access::RW_ACCESS_DELETE), LISTED_KEYS])
    .find_keys(order::find_keys)
    .tips(&["nondeterministic_output"]),
    run: migrate,
};

fn migrate(host: &mut NodeHost, core: &mut Core, args: Args<'_>, out: &mut Reply) -> Outcome {
    let mut order = Order::parse(args, core.config())?;
    order.keys.retain(|key| core.db().peek(key).is_some());
    if order.keys.is_empty() {
        out.simple("NOKEY");
        return Ok(());
    }

    let mut moved = Vec::new();
    let outcome = host.migration_links.with(&host.dialer, core, &order.target, |link, core| {
        link.prepare(&order.credentials, order.db)?;
        send(link, &core.db(), &order, &mut moved)
    });
    if !order.copies {
        let mut db = core.db();
        moved.retain(|key| db.delete(key));
        if !moved.is_empty() {
            db.effect(|log| _ = log.command("DEL").args(&moved));
        }
    }
    if !order.copies && !moved.is_empty() && core.config().cluster_enabled {
        host.note_migration(core);
    }
    match outcome {
        Ok(()) => out.ok(),
        // `Err` would mean that nothing has changed.
        Err(fault) if !moved.is_empty() => out.error(fault.to_string()),
        Err(fault) => return Err(CommandError::formatted(fault)),
    }
    Ok(())
}

/// Sends every key, and notes in `moved` those that arrived. A refused key does not stop the rest.
fn send<'a>(
    link: &mut Link,
    db: &Db<'_>,
    order: &Order<'a>,
    moved: &mut Vec<&'a [u8]>,
) -> Result<(), Fault> {
    let (mut keys, mut first_refusal) = (order.keys.iter().peekable(), None);
    while keys.peek().is_some() {
        let (mut pipeline, mut batch) = (Pipeline::default(), Vec::new());
        for &key in &mut keys {
            if push_restore(&mut pipeline, db, order, key) {
                batch.push(key);
            }
            if pipeline.len() >= BATCH_BYTES || batch.len() >= BATCH_KEYS {
                break;
            }
        }
        let patience = REPLICA_PATIENCE.min(order.target.timeout / 2);
        let is_guarded = db.is_cluster() && !order.copies;
        if is_guarded {
            ask_after_replicas(&mut pipeline, link.replicas, patience);
        }
        link.send(&pipeline)?;
        let earlier = moved.len();
        let received = batch.into_iter().try_for_each(|key| {
            match link.expect_ok() {
                Ok(()) => moved.push(key),
                Err(refusal @ Fault::Refused(_)) => _ = first_refusal.get_or_insert(refusal),
                Err(fault) => return Err(fault),
            }
            Ok(())
        });
        if is_guarded {
            let replicated = received.and_then(|()| await_replicas(link, patience));
            replicated.inspect_err(|_| moved.truncate(earlier))?;
        } else {
            received?;
        }
    }
    first_refusal.map_or(Ok(()), Err)
}

/// Adds the command that makes `key` on the target, and says whether there is such a key.
fn push_restore(pipeline: &mut Pipeline, db: &Db<'_>, order: &Order<'_>, key: &[u8]) -> bool {
    let Some((value, deadline)) = db.read_any(key) else { return false };
    let name: &[u8] = if db.is_cluster() { b"RESTORE-ASKING" } else { b"RESTORE" };
    // The time left, since the two clocks may differ. Zero stands for no deadline.
    let ttl = deadline.map_or(0, |deadline| deadline.saturating_sub(db.now()).max(1)).to_string();
    let payload = dump::serialize(value, order.compresses);
    let command = [name, key, ttl.as_bytes(), &payload, b"REPLACE"];
    pipeline.push(&command[..4 + usize::from(order.replaces)]);
    true
}

/// The questions ride with the keys, and so cost no round trip while `expected` is right.
fn ask_after_replicas(pipeline: &mut Pipeline, expected: usize, patience: Duration) {
    pipeline.push(&["ROLE"]);
    if expected > 0 {
        pipeline.push(&["WAIT", &expected.to_string(), &patience.as_millis().max(1).to_string()]);
    }
}

/// Waits until the target's replicas hold what it was sent. Otherwise a failover there could lose
/// a key that had been safe here.
fn await_replicas(link: &mut Link, patience: Duration) -> Result<(), Fault> {
    loop {
        let role = link.reply()?;
        let confirmed = if link.replicas > 0 { link.reply()? } else { Frame::Integer(0) };
        // A target that will not tell, because of its ACL, is treated as Redis treats every target.
        let (Frame::Array(role), Frame::Integer(confirmed)) = (role, confirmed) else {
            return Ok(());
        };
        let Some(Frame::Array(replicas)) = role.get(2) else { return Ok(()) };
        let expected = std::mem::replace(&mut link.replicas, replicas.len());
        if confirmed >= replicas.len() as i64 {
            return Ok(());
        } else if confirmed < expected as i64 {
            return Err(Fault::NotReplicated);
        }
        let mut pipeline = Pipeline::default();
        ask_after_replicas(&mut pipeline, link.replicas, patience);
        link.send(&pipeline)?;
    }
}
