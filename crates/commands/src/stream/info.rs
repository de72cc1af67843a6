//! XINFO: what a stream, its groups and their consumers hold.

use std::borrow::Cow;

use redkite_keyspace::stream::{Consumer, Group, Id, Log, Stream};
use redkite_protocol::Reply;

use super::{VARIES, no_group, reply_each, reply_entry, reply_id, spec};
use crate::{Access, Args, Command, CommandError, Db, Flag, Keys, Outcome};

const KEYS: &[Keys] = &[Keys::at(2, Access::RO_ACCESS)];

fn existing<'d>(db: &'d Db<'_>, key: &[u8]) -> Result<Cow<'d, Stream>, CommandError> {
    db.read(key)?.ok_or(CommandError::NO_SUCH_KEY)
}

/// Writes a map's key, and returns the reply for its value.
fn field<'r>(out: &'r mut Reply, name: &str) -> &'r mut Reply {
    out.bulk(name.as_bytes());
    out
}

pub(super) const STREAM: Command = Command {
    spec: spec(
        "xinfo|stream",
        -3,
        "key [FULL [COUNT count]]",
        "Describes a stream, and with FULL its entries, groups and consumers.",
    )
    .flags(&[Flag::ReadOnly])
    .keys(KEYS),
    run: stream,
};

/// They linger until an append, and are not to be counted. They already had no effect, so this is
/// no change to announce.
fn forget_overdue_records(db: &mut Db<'_>, key: &[u8]) -> Outcome {
    let (now, stream) = (db.now(), db.peek(key).and_then(|item| item.get::<Stream>().ok()));
    if stream.is_some_and(|stream| stream.producers.has_overdue(now))
        && let Some(mut stream) = db.write::<Stream>(key)?
    {
        stream.producers.expire(now, usize::MAX);
    }
    Ok(())
}

fn stream(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    forget_overdue_records(db, key)?;
    let stream = existing(db, key)?;
    let is_full = args.eat("FULL");
    let count =
        if is_full && args.len() == 2 && args.eat("COUNT") { args.next::<i64>()? } else { -1 };
    if !args.is_empty() {
        let name = args.request().get(1).unwrap_or_default();
        return Err(CommandError::subcommand_syntax("xinfo", name));
    }
    let count = match count {
        ..0 => 10,
        0 => usize::MAX,
        _ => count as usize,
    };
    let Stream { log, groups, producers } = &*stream;

    out.map(if is_full { 15 } else { 16 });
    field(out, "length").count(log.len());
    field(out, "radix-tree-keys").count(log.run_count());
    field(out, "radix-tree-nodes").count(log.run_count() + 1);
    reply_id(field(out, "last-generated-id"), log.last_id());
    reply_id(field(out, "max-deleted-entry-id"), log.max_deleted_id);
    field(out, "entries-added").integer(log.entries_added as i64);
    reply_id(field(out, "recorded-first-entry-id"), log.first_id());
    field(out, "idmp-duration").integer(producers.retention.seconds as i64);
    field(out, "idmp-maxsize").count(producers.retention.entries);
    field(out, "pids-tracked").count(producers.len());
    field(out, "iids-tracked").count(producers.record_count());
    field(out, "iids-added").integer(producers.added as i64);
    field(out, "iids-duplicates").integer(producers.duplicates as i64);
    let mut entries = log.range(Id::MIN, Id::MAX);
    if is_full {
        reply_each(field(out, "entries"), entries.take(count), reply_entry);
        field(out, "groups").array(groups.len());
        groups.iter().for_each(|(name, group)| full_group(out, name, group, log, count));
        return Ok(());
    }
    field(out, "groups").count(groups.len());
    for (name, entry) in [("first-entry", entries.next()), ("last-entry", log.last())] {
        match entry {
            Some(entry) => reply_entry(field(out, name), entry),
            None => field(out, name).null(),
        }
    }
    Ok(())
}

fn full_group(out: &mut Reply, name: &[u8], group: &Group, log: &Log, count: usize) {
    out.map(8);
    field(out, "name").bulk(name);
    progress(out, group, log);
    field(out, "pel-count").count(group.pending_len());
    field(out, "nacked-count").count(group.released_len());
    reply_each(
        field(out, "pending"),
        group.pending_from(Id::MIN).take(count),
        |out, (id, pending)| {
            out.array(4);
            reply_id(out, id);
            out.bulk(pending.owner.as_deref().unwrap_or_default());
            out.integer(pending.delivered_at);
            out.integer(pending.deliveries as i64);
        },
    );
    field(out, "consumers").array(group.consumer_count());
    for (name, consumer) in group.consumers() {
        full_consumer(out, name, consumer, group, count);
    }
}

fn full_consumer(out: &mut Reply, name: &[u8], consumer: &Consumer, group: &Group, count: usize) {
    out.map(5);
    field(out, "name").bulk(name);
    field(out, "seen-time").integer(consumer.seen_at);
    field(out, "active-time").integer(consumer.active_at.unwrap_or(-1));
    field(out, "pel-count").count(consumer.pending_len());
    let held = consumer.pending_from(Id::MIN).filter_map(|id| Some((id, group.pending(id)?)));
    reply_each(field(out, "pending"), held.take(count), |out, (id, pending)| {
        out.array(3);
        reply_id(out, id);
        out.integer(pending.delivered_at);
        out.integer(pending.deliveries as i64);
    });
}

/// Three fields of a group's map.
fn progress(out: &mut Reply, group: &Group, log: &Log) {
    reply_id(field(out, "last-delivered-id"), group.last_delivered);
    let read = group.entries_read.map(|read| read as i64);
    for (name, value) in [("entries-read", read), ("lag", group.lag(log))] {
        match value {
            Some(value) => field(out, name).integer(value),
            None => field(out, name).null(),
        }
    }
}

pub(super) const GROUPS: Command = Command {
    spec: spec("xinfo|groups", 3, "key", "Describes each consumer group of a stream.")
        .flags(&[Flag::ReadOnly])
        .keys(KEYS),
    run: |db, mut args, out| {
        let stream = existing(db, args.key()?)?;
        out.array(stream.groups.len());
        for (name, group) in stream.groups.iter() {
            out.map(6);
            field(out, "name").bulk(name);
            field(out, "consumers").count(group.consumer_count());
            field(out, "pending").count(group.pending_len());
            progress(out, group, &stream.log);
        }
        Ok(())
    },
};

pub(super) const CONSUMERS: Command = Command {
    spec: spec("xinfo|consumers", 4, "key group", "Describes each consumer of a group.")
        .flags(&[Flag::ReadOnly])
        .keys(KEYS)
        .tips(VARIES),
    run: |db, mut args, out| {
        let (key, name) = (args.key()?, args.bytes()?);
        let stream = existing(db, key)?;
        let group = stream.groups.get(name).ok_or_else(|| no_group(key, name))?;
        let since = |time: i64| db.now().saturating_sub(time).max(0);
        out.array(group.consumer_count());
        for (name, consumer) in group.consumers() {
            out.map(4);
            field(out, "name").bulk(name);
            field(out, "pending").count(consumer.pending_len());
            field(out, "idle").integer(since(consumer.seen_at));
            field(out, "inactive").integer(consumer.active_at.map_or(-1, since));
        }
        Ok(())
    },
};
