//! Writing whole strings.

use redkite_keyspace::Item;
use redkite_protocol::{Reply, Request};

use super::condition::Comparison;
use super::options::{Ttl, Unit};
use super::{FAST_GROW, GROW, event, reply, string};
use crate::db::Slot;
use crate::{
    Access, Args, Begin, Command, CommandError, Db, EffectLog, Event, Expiry, Find, Keys, Outcome,
    Rest, Spec,
};

const WRITTEN: Event = event("set");

/// NX or XX: whether the key must exist.
fn read_presence(must_exist: &mut Option<bool>, word: &[u8]) -> Outcome {
    let wanted = word == b"XX";
    if must_exist.replace(wanted) == Some(!wanted) { Err(CommandError::SYNTAX) } else { Ok(()) }
}

pub(super) fn log_expiry(log: &mut EffectLog, expiry: Expiry) {
    match expiry {
        Expiry::At(deadline) => log.arg("PXAT").integer(deadline),
        Expiry::Keep => log.arg("KEEPTTL"),
        Expiry::Clear => log,
    };
}

/// Stores a string, and logs that as an unconditional SET with an absolute deadline.
#[inline]
fn store(slot: Slot<'_, '_, '_>, value: &[u8], request: Request<'_>, expiry: Expiry) {
    let key = slot.key();
    if !slot.is_dead_on_arrival(expiry) {
        let db = slot.set_argument(value, request, expiry, WRITTEN);
        db.effect(|log| log_expiry(log.command("SET").arg(key).arg(value), expiry));
        if let Expiry::At(_) = expiry {
            db.notify(key, Event::EXPIRE);
        }
    } else {
        slot.expire_at(0);
    }
}

pub(super) const SET: Command = Command {
    spec: string(
        Spec::new(
            "set",
            -3,
            "key value [NX | XX | IFEQ ifeq-value | IFNE ifne-value | IFDEQ ifdeq-digest | IFDNE ifdne-digest] [GET] [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | KEEPTTL]",
            "Stores a string, whatever the key held.",
        ),
        GROW,
        &[Keys::at(1, Access::RW_ACCESS_UPDATE.union(Access::VARIABLE_FLAGS))],
    )
    .find_keys(|request, visit| visit(1, set_access(request))),
    run: set,
};

fn set_access(request: Request<'_>) -> Access {
    let says = |word: &[u8]| request.skip(3).iter().any(|option| option.eq_ignore_ascii_case(word));
    if says(b"GET") {
        Access::RW_ACCESS_UPDATE
    } else if [&b"IFEQ"[..], b"IFNE", b"IFDEQ", b"IFDNE"].into_iter().any(says) {
        Access::RW_UPDATE
    } else {
        Access::OW_UPDATE
    }
}

fn set(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, value) = (args.key()?, args.bytes()?);
    if args.is_empty() {
        db.slot(key).set_argument(value, args.request(), Expiry::Clear, WRITTEN);
        out.ok();
        return Ok(());
    }
    let (mut must_exist, mut condition, mut returns_old, mut ttl) =
        (None, None, false, Ttl::default());
    while let Some(word) = args.keyword() {
        match (&*word, Comparison::named(&word)) {
            (b"NX" | b"XX", _) => read_presence(&mut must_exist, &word)?,
            (b"GET", _) => returns_old = true,
            (_, Some(new))
                if must_exist.is_none() && condition.is_none_or(|(old, _)| old == new) =>
            {
                condition = Some((new, args.bytes()?));
            }
            _ => ttl.read(&word, b"KEEPTTL", &mut args)?,
        }
    }
    let expiry = ttl.expiry(Expiry::Clear, db.now(), "set")?;

    let slot = db.slot(key);
    if returns_old {
        reply(out, slot.read())?;
    }
    let mut passes = must_exist.is_none_or(|must_exist| must_exist == slot.item().is_some());
    if let (true, Some((comparison, operand))) = (passes, condition) {
        passes = comparison.holds(slot.item().map(Item::string).transpose()?, operand)?;
    }
    if passes {
        store(slot, value, args.request(), expiry);
    }
    match (returns_old, passes) {
        (true, _) => {}
        (false, true) => out.ok(),
        (false, false) => out.null(),
    }
    Ok(())
}

pub(super) const SETNX: Command = Command {
    spec: string(
        Spec::new("setnx", 3, "key value", "Stores a string if the key is absent."),
        FAST_GROW,
        &[Keys::at(1, Access::OW_INSERT)],
    ),
    run: setnx,
};

fn setnx(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let slot = db.slot(args.key()?);
    let is_absent = slot.item().is_none();
    if is_absent {
        slot.set_argument(args.bytes()?, args.request(), Expiry::Clear, WRITTEN);
    }
    out.integer(is_absent.into());
    Ok(())
}

pub(super) const SETEX: Command = Command {
    spec: string(
        Spec::new("setex", 4, "key seconds value", "Stores a string that expires in some seconds."),
        GROW,
        &[Keys::at(1, Access::OW_UPDATE)],
    ),
    run: |db, args, out| set_expiring(db, args, out, Unit::EX, "setex"),
};

pub(super) const PSETEX: Command = Command {
    spec: string(
        Spec::new(
            "psetex",
            4,
            "key milliseconds value",
            "Stores a string that expires in some milliseconds.",
        ),
        GROW,
        &[Keys::at(1, Access::OW_UPDATE)],
    ),
    run: |db, args, out| set_expiring(db, args, out, Unit::PX, "psetex"),
};

fn set_expiring(
    db: &mut Db<'_>,
    mut args: Args<'_>,
    out: &mut Reply,
    unit: Unit,
    name: &str,
) -> Outcome {
    let key = args.key()?;
    let deadline = unit.deadline(args.bytes()?, db.now(), name)?;
    store(db.slot(key), args.bytes()?, args.request(), Expiry::At(deadline));
    out.ok();
    Ok(())
}

pub(super) const GETSET: Command = Command {
    spec: string(
        Spec::new("getset", 3, "key value", "Stores a string and returns the one before."),
        FAST_GROW,
        &[Keys::at(1, Access::RW_ACCESS_UPDATE)],
    ),
    run: getset,
};

fn getset(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let slot = db.slot(args.key()?);
    reply(out, slot.read())?;
    store(slot, args.bytes()?, args.request(), Expiry::Clear);
    Ok(())
}

const SPREAD_OVER_SHARDS: &[&str] =
    &["request_policy:multi_shard", "response_policy:all_succeeded"];

pub(super) const MSET: Command = Command {
    spec: string(
        Spec::new("mset", -3, "key value [key value ...]", "Stores several strings at once."),
        GROW,
        &[Keys::range(1, -1, 2, Access::OW_UPDATE)],
    )
    .tips(SPREAD_OVER_SHARDS),
    run: |db, args, out| {
        store_all(db, all_pairs(args, "mset")?, None, Expiry::Clear);
        out.ok();
        Ok(())
    },
};

pub(super) const MSETNX: Command = Command {
    spec: string(
        Spec::new(
            "msetnx",
            -3,
            "key value [key value ...]",
            "Stores several strings if none of the keys exists.",
        ),
        GROW,
        &[Keys::range(1, -1, 2, Access::OW_INSERT)],
    ),
    run: |db, args, out| {
        out.integer(store_all(db, all_pairs(args, "msetnx")?, Some(false), Expiry::Clear).into());
        Ok(())
    },
};

pub(super) const MSETEX: Command = Command {
    spec: string(
        Spec::new(
            "msetex",
            -4,
            "numkeys key value [key value ...] [NX | XX] [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | KEEPTTL]",
            "Stores several strings with one expiry, all or none.",
        ),
        GROW,
        &[Keys::new(Begin::Index(1), Find::Counted { step: 2 }, Access::OW_UPDATE)],
    )
    .tips(SPREAD_OVER_SHARDS),
    run: msetex,
};

fn msetex(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let count =
        args.integer_in_or(1..=i32::MAX.into(), CommandError::new("ERR invalid numkeys value"))?;
    let too_few = CommandError::new("ERR wrong number of key-value pairs");
    let pairs = args.take(count as usize * 2).map_err(|_| too_few)?;
    let (mut must_exist, mut ttl) = (None, Ttl::default());
    while let Some(word) = args.keyword() {
        match &*word {
            b"NX" | b"XX" => read_presence(&mut must_exist, &word)?,
            _ => ttl.read(&word, b"KEEPTTL", &mut args)?,
        }
    }
    let expiry = ttl.expiry(Expiry::Clear, db.now(), "msetex")?;
    let is_stored = store_all(db, pairs.clone(), must_exist, expiry);
    if is_stored {
        // As SETs, which a replica of any version knows.
        db.effect(|log| {
            for (key, value) in pairs.pairs() {
                log_expiry(log.command("SET").arg(key).arg(value), expiry);
            }
        });
    }
    out.integer(is_stored.into());
    Ok(())
}

fn all_pairs<'a>(mut args: Args<'a>, name: &str) -> Result<Rest<'a>, CommandError> {
    if args.len().is_multiple_of(2) { Ok(args.rest()) } else { Err(CommandError::arity(name)) }
}

fn store_all(db: &mut Db<'_>, pairs: Rest<'_>, must_exist: Option<bool>, expiry: Expiry) -> bool {
    let keys = pairs.clone().step_by(2);
    if must_exist.is_some_and(|wanted| keys.clone().any(|key| db.peek(key).is_some() != wanted)) {
        return false;
    }
    let (mut keys, mut values) = (db.prefetching(keys), pairs.skip(1).step_by(2));
    while let (Some(key), Some(value)) = (keys.next(db), values.next()) {
        db.set_string(key, value, expiry, WRITTEN);
        if let Expiry::At(_) = expiry {
            db.notify(key, Event::EXPIRE);
        }
    }
    true
}
