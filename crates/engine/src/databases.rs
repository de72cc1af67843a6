//! Commands on whole databases.

use redkite_commands::{Acl, Args, CommandError, Flag, Outcome, Spec};
use redkite_protocol::Reply;

use crate::Core;
use crate::context::{Command, Context};

pub(crate) const COMMANDS: &[Command] = &[DBSIZE, FLUSHDB, FLUSHALL, SWAPDB];

const DBSIZE: Command = Command {
    spec: Spec::new("dbsize", 1, "", "Counts the keys in the selected database.")
        .flags(&[Flag::ReadOnly, Flag::Fast])
        .acl(&[Acl::Keyspace])
        .tips(&["request_policy:all_shards", "response_policy:agg_sum"]),
    run: |cx, _, out| {
        out.count(cx.core.db().database().len());
        Ok(())
    },
};

const fn destructive(spec: Spec) -> Spec {
    spec.flags(&[Flag::Write]).acl(&[Acl::Keyspace, Acl::Dangerous])
}

const ON_EVERY_SHARD: &[&str] = &["request_policy:all_shards", "response_policy:all_succeeded"];

const FLUSHDB: Command = Command {
    spec: destructive(Spec::new("flushdb", -1, "[ASYNC | SYNC]", "Empties the selected database."))
        .tips(ON_EVERY_SHARD),
    run: |cx, args, out| {
        let db = cx.core.client_mut().db;
        flush(cx.core, db..db + 1, args, out)
    },
};

const FLUSHALL: Command = Command {
    spec: destructive(Spec::new("flushall", -1, "[ASYNC | SYNC]", "Empties every database."))
        .tips(ON_EVERY_SHARD),
    run: |cx, args, out| {
        flush(cx.core, 0..cx.core.store.keyspace.databases().len(), args, out)?;
        cx.host.flushed_all(cx.core);
        Ok(())
    },
};

/// The keys are gone at once and are freed on another thread, whichever way is asked for.
fn flush(
    core: &mut Core,
    databases: std::ops::Range<usize>,
    mut args: Args<'_>,
    out: &mut Reply,
) -> Outcome {
    _ = args.eat("ASYNC") || args.eat("SYNC");
    args.finish()?;
    if databases.contains(&0) {
        core.drop_indexes();
    }
    core.replace_databases(databases.clone(), |store| databases.for_each(|db| store.flush(db)));
    record(core, args);
    out.ok();
    Ok(())
}

fn record(core: &mut Core, args: Args<'_>) {
    if core.store.effects.is_enabled() {
        let db = core.client_mut().db;
        core.store.effects.record(Some(db), args.request());
    }
}

const SWAPDB: Command = Command {
    spec: destructive(Spec::new("swapdb", 3, "index1 index2", "Exchanges two databases."))
        .flags(&[Flag::Fast]),
    run: swapdb,
};

fn swapdb(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let core = &mut *cx.core;
    if core.config.cluster_enabled {
        return Err(CommandError::new("ERR SWAPDB is not allowed in cluster mode"));
    }
    let first = args.next_or(CommandError::new("ERR invalid first DB index"))?;
    let second = args.next_or(CommandError::new("ERR invalid second DB index"))?;
    let (first, second) = (core.database_index(first)?, core.database_index(second)?);
    if first != second {
        core.replace_databases([first, second], |store| store.swap(first, second));
    }
    record(core, args);
    out.ok();
    Ok(())
}
