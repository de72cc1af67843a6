//! Appending entries, and setting where a stream goes on from.

use redkite_keyspace::stream::{AppendError, Id, Stream};
use redkite_protocol::Reply;

use super::id::NewId;
use super::idempotence::{self, Idempotence};
use super::trim::TrimOptions;
use super::{IdText, UPDATES, VARIES, event, reply_id, spec};
use crate::{Args, Command, CommandError, Db, Flag, FromArg, Outcome};

pub(super) const XADD: Command = Command {
    spec: spec(
        "xadd",
        -5,
        "key [NOMKSTREAM] [KEEPREF | DELREF | ACKED] [IDMPAUTO pid | IDMP pid iid] \
         [<MAXLEN | MINID> [= | ~] threshold [LIMIT count]] <* | id> field value [field value ...]",
        "Appends an entry to a stream, and may trim the oldest.",
    )
    .flags(&[Flag::Write, Flag::DenyOom, Flag::Fast])
    .keys(UPDATES)
    .tips(VARIES),
    run: xadd,
};

#[derive(Default)]
struct Options<'a> {
    must_exist: bool,
    trim: TrimOptions,
    idempotence: Option<Idempotence<'a>>,
}

impl<'a> Options<'a> {
    /// Reads up to and including the id, if there is one.
    fn parse(&mut self, args: &mut Args<'a>, db: &Db<'_>) -> Result<NewId, CommandError> {
        while !args.eat("*") {
            let Some(word) = args.keyword() else { break };
            match (&*word, args.len()) {
                (b"NOMKSTREAM", _) => self.must_exist = true,
                (b"IDMPAUTO", 1..) | (b"IDMP", 2..) => {
                    if self.idempotence.is_some() {
                        return Err(CommandError::new(
                            "ERR syntax error, IDMP/IDMPAUTO specified multiple times",
                        ));
                    }
                    self.idempotence = Some(Idempotence::parse(args, *word == *b"IDMPAUTO")?);
                }
                _ if self.trim.parse(&word, args)? => {}
                _ => {
                    let id = NewId::from_arg(word.original())?;
                    if self.idempotence.is_some() && !db.is_replaying() {
                        return Err(CommandError::new(
                            "ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs",
                        ));
                    }
                    return Ok(id);
                }
            }
        }
        Ok(NewId::Automatic)
    }
}

fn xadd(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, mut options) = (args.key()?, Options::default());
    let wanted = options.parse(&mut args, db)?;
    let trimming = options.trim.finish(db)?;
    if args.is_empty() || args.len() % 2 == 1 {
        return Err(CommandError::arity("xadd"));
    }
    if wanted == NewId::Exact(Id::MIN) {
        return Err(CommandError::new("ERR The ID specified in XADD must be greater than 0-0"));
    }
    let fields = args.rest();
    let message = options.idempotence.map(|it| it.message(fields.clone().pairs()));
    let (now, limits, is_replaying) = (db.now(), db.limits(), db.is_replaying());
    let mut stream = db.write_or_insert_with(key, || Stream::new(&limits))?;
    if options.must_exist && stream.is_new() {
        out.null();
        return Ok(());
    }
    if let Some(message) = &message
        && wanted == NewId::Automatic
        && let Some(id) = stream.producers.get(message.producer, &message.id)
        && (is_replaying || !stream.producers.is_overdue(id, now))
    {
        stream.producers.duplicates =
            stream.producers.duplicates.saturating_add(1).min(i64::MAX as u64);
        reply_id(out, id);
        return Ok(());
    }

    let id = wanted.after(stream.log.last_id(), now)?;
    stream.append(id, fields.clone().pairs(), &limits).map_err(|error| match error {
        AppendError::TooLarge => CommandError::new("ERR Elements are too large to be stored"),
        _ => CommandError::new(
            "ERR The ID specified in XADD is equal or smaller than the target stream top item",
        ),
    })?;
    idempotence::sweep(&mut stream, now, is_replaying);
    if let Some(message) = &message {
        stream.producers.record(message.producer, &message.id, id);
    }
    let trimmed = trimming.map(|it| (it, it.apply(&mut stream))).filter(|(_, done)| done.count > 0);
    stream.effect(|log| {
        log.command("XADD").arg(key);
        if let Some(message) = &message {
            log.arg("IDMP").arg(message.producer).arg(&message.id);
        }
        if let Some((trimming, trimmed)) = trimmed {
            trimming.describe(trimmed, log);
        }
        log.arg(IdText::from(id)).args(fields);
    });
    if trimmed.is_some() {
        stream.notify(event("xadd"));
    }
    stream.commit(event(if trimmed.is_some() { "xtrim" } else { "xadd" }), 1);
    reply_id(out, id);
    Ok(())
}

pub(super) const XSETID: Command = Command {
    spec: spec(
        "xsetid",
        -3,
        "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
        "Sets a stream's last id and its counters.",
    )
    .flags(&[Flag::Write, Flag::DenyOom, Flag::Fast])
    .keys(UPDATES),
    run: xsetid,
};

fn xsetid(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let smaller = |what: &str, than: &str| {
        CommandError::formatted(format_args!(
            "ERR The {what} specified in XSETID is smaller than {than}"
        ))
    };
    let (key, id): (_, Id) = (args.key()?, args.next()?);
    let (mut entries_added, mut max_deleted) = (None, Id::MIN);
    while let Some(word) = args.keyword() {
        match &*word {
            b"ENTRIESADDED" => {
                let error = CommandError::new("ERR entries_added must be positive");
                entries_added = Some(u64::try_from(args.next::<i64>()?).map_err(|_| error)?);
            }
            b"MAXDELETEDID" => max_deleted = args.next()?,
            _ => return Err(CommandError::SYNTAX),
        }
        if id < max_deleted {
            return Err(smaller("ID", "the provided max_deleted_entry_id"));
        }
    }
    let mut stream = db.write::<Stream>(key)?.ok_or(CommandError::NO_SUCH_KEY)?;
    let log = &mut stream.log;
    if id < log.max_deleted_id {
        return Err(smaller("ID", "current max_deleted_entry_id"));
    }
    let below_top = || smaller("ID", "the target stream top item");
    if log.last().is_some_and(|top| id < top.id) {
        return Err(below_top());
    }
    if entries_added.is_some_and(|added| added < log.len() as u64) {
        return Err(smaller("entries_added", "the target stream length"));
    }
    log.set_last_id(id).map_err(|_| below_top())?;
    log.entries_added = entries_added.unwrap_or(log.entries_added);
    if max_deleted != Id::MIN {
        log.max_deleted_id = max_deleted;
    }
    stream.notify(event("xsetid"));
    stream.commit_unwatched(1);
    out.ok();
    Ok(())
}
