//! The deadlines of fields.

use redkite_keyspace::hash::Hash;
use redkite_protocol::Reply;

use super::event;
use super::options::{AccessOptions, Condition, Lifetime, Unit, only_fields};
use super::read::reply_value;
use crate::{Access, Acl, Args, Command, Db, Flag, Keys, Outcome, Spec, Write};

// What these commands answer for each field.
const NO_FIELD: i64 = -2;
const NO_DEADLINE: i64 = -1;
const REFUSED: i64 = 0;
const CHANGED: i64 = 1;
const REMOVED: i64 = 2;

/// What a command does to each field that it changes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Expire(i64),
    Persist,
    Remove,
}

impl Change {
    /// A past deadline removes the field at once, except in a replay, where the log says when.
    fn for_deadline(db: &Db<'_>, deadline: i64) -> Self {
        if db.has_passed(deadline) { Self::Remove } else { Self::Expire(deadline) }
    }

    /// Changes a field, and says whether there was anything to change.
    fn apply(self, hash: &mut Hash, name: &[u8]) -> bool {
        match self {
            Self::Expire(deadline) => hash.set_deadline(name, Some(deadline)),
            Self::Persist => {
                hash.get(name).is_some_and(|it| it.deadline.is_some())
                    && hash.set_deadline(name, None)
            }
            Self::Remove => hash.remove(name),
        }
    }

    fn event_name(self) -> &'static str {
        match self {
            Self::Expire(_) => "hexpire",
            Self::Persist => "hpersist",
            Self::Remove => "hdel",
        }
    }

    /// Announces and logs the change to the fields called `names`.
    fn commit(self, mut hash: Write<'_, '_, Hash>, key: &[u8], names: &[&[u8]]) {
        if names.is_empty() {
            return;
        }
        hash.effect(|log| {
            let count = names.len();
            let command = match self {
                Self::Expire(deadline) => log
                    .command("HPEXPIREAT")
                    .arg(key)
                    .integer(deadline)
                    .arg("FIELDS")
                    .integer(count),
                Self::Persist => log.command("HPERSIST").arg(key).arg("FIELDS").integer(count),
                Self::Remove => log.command("HDEL").arg(key),
            };
            command.args(names);
        });
        hash.touch_fields(names);
        hash.commit(event(self.event_name()), names.len());
    }
}

/// Logs fields that have just been written, with their deadlines, as commands that any replica
/// knows if it can hold the result.
pub(super) fn log_fields<'a>(
    hash: &mut Write<'_, '_, Hash>,
    key: &[u8],
    fields: impl Iterator<Item = (&'a [u8], &'a [u8])> + Clone,
) {
    let mut timed = Vec::new();
    if hash.is_logging() && hash.next_deadline().is_some() {
        timed
            .extend(fields.clone().filter_map(|(name, _)| Some((hash.get(name)?.deadline?, name))));
    }
    hash.effect(|log| {
        log.command("HSET").arg(key).args(fields.flat_map(<[_; 2]>::from));
        for alike in timed.chunk_by(|a, b| a.0 == b.0) {
            log.command("HPEXPIREAT").arg(key).integer(alike[0].0);
            log.arg("FIELDS").integer(alike.len()).args(alike.iter().map(|(_, name)| name));
        }
    });
}

pub(super) const HEXPIRE: Command = Command {
    spec: Spec::new(
        "hexpire",
        -6,
        "key seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
        "Makes fields expire after some seconds.",
    )
    .flags(&[Flag::Write, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RW_UPDATE)]),
    run: |db, args, out| expire(db, args, out, Unit::Seconds),
};

pub(super) const HPEXPIRE: Command = Command {
    spec: Spec::new(
        "hpexpire",
        -6,
        "key milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
        "Makes fields expire after some milliseconds.",
    )
    .flags(&[Flag::Write, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RW_UPDATE)]),
    run: |db, args, out| expire(db, args, out, Unit::Milliseconds),
};

pub(super) const HEXPIREAT: Command = Command {
    spec: Spec::new(
        "hexpireat",
        -6,
        "key unix-time-seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
        "Makes fields expire at a Unix time in seconds.",
    )
    .flags(&[Flag::Write, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RW_UPDATE)]),
    run: |db, args, out| expire(db, args, out, Unit::UnixSeconds),
};

pub(super) const HPEXPIREAT: Command = Command {
    spec: Spec::new(
        "hpexpireat",
        -6,
        "key unix-time-milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
        "Makes fields expire at a Unix time in milliseconds.",
    )
    .flags(&[Flag::Write, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RW_UPDATE)]),
    run: |db, args, out| expire(db, args, out, Unit::UnixMilliseconds),
};

fn expire(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply, unit: Unit) -> Outcome {
    let key = args.key()?;
    db.check::<Hash>(key)?;
    let deadline = unit.deadline(&mut args, db.now())?;
    let (condition, names) = Condition::parse_with_fields(args)?;
    let change = Change::for_deadline(db, deadline);
    let mut hash = db.write_hash(key, &args)?;
    let mut changed = Vec::new();
    out.array(names.len());
    for name in names {
        out.integer(match hash.get(name).map(|field| field.deadline) {
            None => NO_FIELD,
            Some(old) if !condition.allows(old, deadline) => REFUSED,
            Some(_) => {
                change.apply(&mut hash, name);
                changed.push(name);
                if change == Change::Remove { REMOVED } else { CHANGED }
            }
        });
    }
    change.commit(hash, key, &changed);
    Ok(())
}

pub(super) const HPERSIST: Command = Command {
    spec: Spec::new(
        "hpersist",
        -5,
        "key FIELDS numfields field [field ...]",
        "Stops fields from expiring.",
    )
    .flags(&[Flag::Write, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RW_UPDATE)]),
    run: hpersist,
};

fn hpersist(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let mut hash = db.write_hash(key, &args)?;
    let names = only_fields(args)?;
    let mut changed = Vec::new();
    out.array(names.len());
    for name in names {
        if Change::Persist.apply(&mut hash, name) {
            changed.push(name);
            out.integer(CHANGED);
        } else {
            out.integer(if hash.get(name).is_some() { NO_DEADLINE } else { NO_FIELD });
        }
    }
    Change::Persist.commit(hash, key, &changed);
    Ok(())
}

pub(super) const HTTL: Command = Command {
    spec: Spec::new(
        "httl",
        -5,
        "key FIELDS numfields field [field ...]",
        "Returns the seconds that fields have left.",
    )
    .flags(&[Flag::ReadOnly, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RO_ACCESS)])
    .tips(&["nondeterministic_output"]),
    run: |db, args, out| report(db, args, out, Unit::Seconds),
};

pub(super) const HPTTL: Command = Command {
    spec: Spec::new(
        "hpttl",
        -5,
        "key FIELDS numfields field [field ...]",
        "Returns the milliseconds that fields have left.",
    )
    .flags(&[Flag::ReadOnly, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RO_ACCESS)])
    .tips(&["nondeterministic_output"]),
    run: |db, args, out| report(db, args, out, Unit::Milliseconds),
};

pub(super) const HEXPIRETIME: Command = Command {
    spec: Spec::new(
        "hexpiretime",
        -5,
        "key FIELDS numfields field [field ...]",
        "Returns the Unix times, in seconds, at which fields expire.",
    )
    .flags(&[Flag::ReadOnly, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RO_ACCESS)]),
    run: |db, args, out| report(db, args, out, Unit::UnixSeconds),
};

pub(super) const HPEXPIRETIME: Command = Command {
    spec: Spec::new(
        "hpexpiretime",
        -5,
        "key FIELDS numfields field [field ...]",
        "Returns the Unix times, in milliseconds, at which fields expire.",
    )
    .flags(&[Flag::ReadOnly, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RO_ACCESS)]),
    run: |db, args, out| report(db, args, out, Unit::UnixMilliseconds),
};

fn report(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply, unit: Unit) -> Outcome {
    let (hash, now) = (db.read_hash(args.key()?)?, db.now());
    let names = only_fields(args)?;
    out.array(names.len());
    for name in names {
        out.integer(match hash.get(name).map(|field| field.deadline) {
            Some(Some(deadline)) if deadline >= now => unit.express(deadline, now),
            Some(None) => NO_DEADLINE,
            _ => NO_FIELD,
        });
    }
    Ok(())
}

pub(super) const HGETEX: Command = Command {
spec: Spec::new("hgetex", -5, "key [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | PERSIST] FIELDS numfields field [field ...]", "Returns the values of fields, and changes when they expire.").flags(&[Flag::Write, Flag::Fast]).acl(&[Acl::Hash]).keys(&[Keys::at(1, Access::RW_ACCESS_UPDATE)]),
run: hgetex,
};

fn hgetex(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    db.check::<Hash>(key)?;
    let AccessOptions { lifetime, fields, .. } = AccessOptions::parse(args, db.now(), false)?;
    let change = lifetime.map(|lifetime| match lifetime {
        Lifetime::Until(deadline) => Change::for_deadline(db, deadline),
        _ => Change::Persist,
    });
    let mut hash = db.write_hash(key, &args)?;
    let mut changed = Vec::new();
    out.array(fields.len());
    for name in fields {
        reply_value(hash.get(name), out);
        if change.is_some_and(|change| change.apply(&mut hash, name)) {
            changed.push(name);
        }
    }
    if let Some(change) = change {
        change.commit(hash, key, &changed);
    }
    Ok(())
}

pub(super) const HSETEX: Command = Command {
spec: Spec::new("hsetex", -6, "key [FNX | FXX] [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | KEEPTTL] FIELDS numfields field value [field value ...]", "Sets fields and when they expire, if none or all of them exist when so asked.").flags(&[Flag::Write, Flag::DenyOom, Flag::Fast]).acl(&[Acl::Hash]).keys(&[Keys::at(1, Access::RW_UPDATE)]),
run: hsetex,
};

fn hsetex(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, limits) = (args.key()?, db.limits());
    let AccessOptions { lifetime, must_exist, fields } =
        AccessOptions::parse(args, db.now(), true)?;
    let change = match lifetime {
        Some(Lifetime::Until(deadline)) => Some(Change::for_deadline(db, deadline)),
        _ => None,
    };
    let mut hash = db.write_hash(key, &args)?;
    let pairs = fields.clone().pairs();
    let is_as_required = |exists| pairs.clone().all(|(name, _)| hash.get(name).is_some() == exists);
    if !must_exist.is_none_or(is_as_required) {
        out.count(0);
        return Ok(());
    }
    for (name, value) in pairs.clone() {
        let write = if lifetime.is_some() { Hash::update } else { Hash::insert };
        write(&mut hash, name, value, &limits);
        if let Some(change) = change {
            change.apply(&mut hash, name);
        }
    }
    out.count(1);
    let names = fields.clone().step_by(2);
    hash.touch_fields(names.clone());
    if let Some(Change::Remove) = change {
        hash.effect(|log| _ = log.command("HDEL").arg(key).args(names.clone()));
    } else {
        log_fields(&mut hash, key, pairs.clone());
    }
    let Some(change) = change else {
        hash.commit(event("hset"), pairs.len());
        return Ok(());
    };
    hash.notify(event("hset"));
    hash.touch_fields(names);
    hash.commit(event(change.event_name()), pairs.len());
    Ok(())
}
