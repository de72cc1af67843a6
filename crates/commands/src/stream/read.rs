//! Reading what is new in several streams, alone or in a group, and waiting for more.

use redkite_keyspace::Kind;
use redkite_keyspace::stream::{Entry, Group, Id, Log, Stream};
use redkite_protocol::{Deferred, OwnedRequest, Reply};

use super::delivery::{Delivery, Recipient, one_more};
use super::{IdText, no_key_or_group, reply_each, reply_entry, reply_fields, reply_id, spec};
use crate::{
    Access, Args, Command, CommandError, Db, Flag, FromArg, Keys, Outcome, Rest, TimeoutMs, Wait,
};

struct Options<'a> {
    count: usize,
    /// Present if the command may wait, and then its deadline if it has one.
    block: Option<Option<i64>>,
    /// The group and the consumer.
    reader: Option<(&'a [u8], &'a [u8])>,
    claim_idle: Option<i64>,
    no_ack: bool,
}

/// The keys, and the id given for each.
type Streams<'a> = (Rest<'a>, Rest<'a>);

fn parse(
    mut args: Args<'_>,
    now: i64,
    in_group: bool,
) -> Result<(Options<'_>, Streams<'_>), CommandError> {
    let mut options =
        Options { count: usize::MAX, block: None, reader: None, claim_idle: None, no_ack: false };
    loop {
        let word = args.keyword().ok_or(CommandError::SYNTAX)?;
        match (&*word, args.len()) {
            (b"STREAMS", 1..) => break,
            (b"BLOCK", _) => options.block = Some(args.next::<TimeoutMs>()?.deadline(now)?),
            (b"COUNT", _) => match args.next::<i64>()? {
                count @ 1.. => options.count = count as usize,
                _ => options.count = usize::MAX,
            },
            (b"GROUP", 2..) | (b"CLAIM", 1..) | (b"NOACK", _) if !in_group => {
                return Err(CommandError::formatted(format_args!(
                    "ERR The {} option is only supported by XREADGROUP. You called XREAD instead.",
                    String::from_utf8_lossy(&word)
                )));
            }
            (b"GROUP", 2..) => options.reader = Some((args.bytes()?, args.bytes()?)),
            (b"CLAIM", _) => {
                let error =
                    CommandError::new("ERR min-idle-time is not an integer or out of range");
                match args.next_or(error)? {
                    ..0 => {
                        return Err(CommandError::new(
                            "ERR min-idle-time must be a positive integer",
                        ));
                    }
                    idle => options.claim_idle = Some(idle),
                }
            }
            (b"NOACK", _) => options.no_ack = true,
            _ => return Err(CommandError::SYNTAX),
        }
    }
    if args.len() % 2 == 1 {
        let (name, id) =
            if in_group { ("xreadgroup", "ID or '>'") } else { ("xread", "ID, '+', or '$'") };
        return Err(CommandError::formatted(format_args!(
            "ERR Unbalanced '{name}' list of streams: for each stream key an {id} must be specified."
        )));
    }
    Ok((options, (args.take(args.len() / 2)?, args.rest())))
}

/// The reply, which lists only the streams that have something to give.
#[derive(Default)]
struct Served {
    start: Option<Deferred>,
    len: usize,
}

impl Served {
    /// Starts a stream, whose entries the caller writes.
    fn add(&mut self, key: &[u8], out: &mut Reply) {
        self.start.get_or_insert_with(|| out.defer());
        self.len += 1;
        if !out.is_resp3() {
            out.array(2);
        }
        out.bulk(key);
    }

    /// Ends the reply. If it is empty, the command waits as `wait` says, given its deadline.
    fn finish(
        self,
        db: &mut Db<'_>,
        options: &Options<'_>,
        out: &mut Reply,
        wait: impl FnOnce(Option<i64>) -> Wait,
    ) -> Outcome {
        match (self.start, options.block) {
            (Some(start), _) if out.is_resp3() => out.finish_map(start, self.len),
            (Some(start), _) => out.finish_array(start, self.len),
            (None, Some(deadline)) if db.may_block() => return db.block(wait(deadline)),
            (None, _) => out.null_array(),
        }
        Ok(())
    }
}

fn entries_after(log: &Log, id: Id) -> impl Iterator<Item = Entry<'_>> {
    let start = id.next().filter(|_| id < log.last_id());
    start.into_iter().flat_map(|start| log.range(start, Id::MAX))
}

pub(super) const XREAD: Command = Command {
    spec: spec(
        "xread",
        -4,
        "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
        "Returns the entries after an id in each stream, and may wait for some.",
    )
    .flags(&[Flag::ReadOnly, Flag::Blocking])
    .keys(&[Keys::streams(1, Access::RO_ACCESS)]),
    run: xread,
};

fn xread(db: &mut Db<'_>, args: Args<'_>, out: &mut Reply) -> Outcome {
    let (options, (keys, ids)) = parse(args, db.now(), false)?;
    let (mut served, mut positions) = (Served::default(), Vec::with_capacity(keys.len()));
    let mut streams = Vec::with_capacity(keys.len());
    for (key, id) in keys.clone().zip(ids.clone()) {
        let stream = db.read::<Stream>(key)?;
        let log = stream.as_ref().map(|stream| &stream.log);
        positions.push(match id {
            b"$" => log.map_or(Id::MIN, Log::last_id),
            b"+" => log.and_then(|log| log.last()?.id.previous()).unwrap_or(Id::MIN),
            b">" => {
                return Err(CommandError::new(
                    "ERR The > ID can be specified only when calling XREADGROUP using the GROUP \
                     <group> <consumer> option.",
                ));
            }
            _ => Id::from_arg(id)?,
        });
        streams.push(stream);
    }
    for ((key, stream), &position) in keys.clone().zip(streams).zip(&positions) {
        let Some(stream) = stream else { continue };
        let mut entries = entries_after(&stream.log, position).take(options.count).peekable();
        if entries.peek().is_some() {
            served.add(key, out);
            reply_each(out, entries, reply_entry);
        }
    }
    served.finish(db, &options, out, |deadline| {
        // `$` means the last id now, and not at the retry.
        let request = args.request();
        let mut retry: OwnedRequest = request.take(request.len() - ids.len()).iter().collect();
        for (id, position) in ids.zip(positions) {
            if id == b"$" { retry.push(IdText::from(position)) } else { retry.push(id) }
        }
        Wait::on(keys, Kind::Stream, deadline).retry_as(retry)
    })
}

pub(super) const XREADGROUP: Command = Command {
    spec: spec(
        "xreadgroup",
        -7,
        "GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] [NOACK] \
         STREAMS key [key ...] id [id ...]",
        "Gives a consumer the entries that its group has not seen, or those that it holds.",
    )
    .flags(&[Flag::Write, Flag::Blocking])
    .keys(&[Keys::streams(4, Access::RO_ACCESS)]),
    run: xreadgroup,
};

fn xreadgroup(db: &mut Db<'_>, args: Args<'_>, out: &mut Reply) -> Outcome {
    let now = db.now();
    let (options, (keys, ids)) = parse(args, now, true)?;
    let (group, consumer) =
        options.reader.ok_or(CommandError::new("ERR Missing GROUP option for XREADGROUP"))?;
    let mut histories = Vec::with_capacity(keys.len());
    for (key, id) in keys.clone().zip(ids) {
        if db.read::<Stream>(key)?.is_none_or(|stream| stream.groups.get(group).is_none()) {
            return Err(no_key_or_group(key, group, " in XREADGROUP with GROUP option"));
        }
        histories.push(parse_history(id)?);
    }
    let (mut served, mut claimable_at) = (Served::default(), None);
    for (key, history) in keys.clone().zip(histories) {
        let Some(stream) = db.write::<Stream>(key)? else { continue };
        Recipient { key, group, consumer, now }.deliver(stream, |delivery, log| {
            if let Some(after) = history {
                served.add(key, out);
                return read_history(delivery, log, consumer, after, options.count, out);
            }
            let (idle, next) = idle_entries(delivery.group, log, &options, now);
            claimable_at = [claimable_at, next].into_iter().flatten().min();
            let new = entries_after(log, delivery.group.last_delivered);
            let mut new = new.take(options.count - idle.len()).peekable();
            if !idle.is_empty() || new.peek().is_some() {
                served.add(key, out);
                read_new(delivery, log, idle, new, &options, out);
            }
        });
    }
    served.finish(db, &options, out, |deadline| {
        let mut wait = Wait::on(keys, Kind::Stream, deadline).wake_on_delete();
        wait.group = options.claim_idle.is_none().then(|| group.to_vec());
        claimable_at.into_iter().fold(wait, Wait::retry_at)
    })
}

/// The id after which to repeat a consumer's own entries, or none for `>`.
fn parse_history(id: &[u8]) -> Result<Option<Id>, CommandError> {
    match id {
        b">" => Ok(None),
        &[sign @ (b'$' | b'+')] => Err(CommandError::formatted(format_args!(
            "ERR The {0} ID is meaningless in the context of XREADGROUP: you want to read the \
             history of this consumer by specifying a proper ID, or use the > ID to get new \
             messages. The {0} ID would just return an empty result set.",
            char::from(sign)
        ))),
        // Redis keeps `>` as the highest id, and so reads that id as `>`.
        _ => Ok(Some(Id::from_arg(id)?).filter(|&id| id != Id::MAX)),
    }
}

/// A pending entry that CLAIM takes over.
struct Idle<'a> {
    entry: Entry<'a>,
    since: i64,
    deliveries: u64,
}

/// What CLAIM takes now, and when it could next take something.
fn idle_entries<'a>(
    group: &Group,
    log: &'a Log,
    options: &Options<'_>,
    now: i64,
) -> (Vec<Idle<'a>>, Option<i64>) {
    let mut idle = Vec::new();
    let Some(min_idle) = options.claim_idle else { return (idle, None) };
    for (id, pending) in group.pending_by_age() {
        if idle.len() == options.count || pending.idle(now) < min_idle {
            return (idle, pending.delivered_at.checked_add(min_idle));
        }
        let (since, deliveries) = (pending.delivered_at, pending.deliveries);
        idle.extend(log.get(id).map(|entry| Idle { entry, since, deliveries }));
    }
    (idle, None)
}

fn read_new<'a>(
    delivery: &mut Delivery<'_>,
    log: &Log,
    idle: Vec<Idle<'_>>,
    new: impl Iterator<Item = Entry<'a>>,
    options: &Options<'_>,
    out: &mut Reply,
) {
    let reply_claimed = |out: &mut Reply, entry: Entry<'_>, idle: i64, deliveries: u64| {
        out.array(4);
        reply_id(out, entry.id);
        reply_fields(out, entry.fields);
        out.integer(idle);
        out.integer(deliveries as i64);
    };
    let (start, mut len) = (out.defer(), idle.len());
    for Idle { entry, since, deliveries } in idle {
        delivery.assign(entry.id, one_more(deliveries));
        reply_claimed(out, entry, delivery.now.saturating_sub(since).max(0), deliveries);
    }
    for entry in new {
        delivery.advance(entry.id, log);
        if !options.no_ack {
            delivery.assign(entry.id, 1);
        }
        match options.claim_idle {
            Some(_) => reply_claimed(out, entry, 0, 0),
            None => reply_entry(out, entry),
        }
        len += 1;
    }
    out.finish_array(start, len);
}

fn read_history(
    delivery: &mut Delivery<'_>,
    log: &Log,
    consumer: &[u8],
    after: Id,
    count: usize,
    out: &mut Reply,
) {
    let held = delivery.group.consumer(consumer).zip(after.next());
    let ids: Vec<_> = held
        .into_iter()
        .flat_map(|(holder, start)| holder.pending_from(start))
        .take(count)
        .collect();
    out.array(ids.len());
    for id in ids {
        if let Some((entry, pending)) = log.get(id).zip(delivery.group.pending(id)) {
            delivery.repeat(id, one_more(pending.deliveries));
            reply_entry(out, entry);
        } else {
            out.array(2);
            reply_id(out, id);
            out.null_array();
        }
    }
}
