//! Setting, counting in and removing fields.

use redkite_keyspace::hash::Hash;
use redkite_protocol::{Reply, parse_i64};

use super::event;
use super::options::only_fields;
use super::read::reply_value;
use crate::{
    Access, Acl, Args, Command, CommandError, Db, Flag, Keys, Outcome, Spec, Write, decimal,
};

pub(super) const HSET: Command = Command {
    spec: Spec::new(
        "hset",
        -4,
        "key field value [field value ...]",
        "Sets fields, and counts the new ones.",
    )
    .flags(&[Flag::Write, Flag::DenyOom, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RW_UPDATE)]),
    run: |db, args, out| set_fields(db, args, "hset").map(|added| out.count(added)),
};

pub(super) const HMSET: Command = Command {
    spec: Spec::new(
        "hmset",
        -4,
        "key field value [field value ...]",
        "Sets fields, as HSET does, but answers OK.",
    )
    .flags(&[Flag::Write, Flag::DenyOom, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RW_UPDATE)]),
    run: |db, args, out| set_fields(db, args, "hmset").map(|_| out.ok()),
};

#[inline]
fn set_fields(db: &mut Db<'_>, mut args: Args<'_>, command: &str) -> Result<usize, CommandError> {
    let (key, limits) = (args.key()?, db.limits());
    if !args.len().is_multiple_of(2) {
        return Err(CommandError::arity(command));
    }
    let mut hash = db.write_hash(key, &args)?;
    let written = args.len() / 2;
    hash.touch_fields(args.clone().rest().step_by(2));
    let added =
        args.rest().pairs().filter(|(name, value)| hash.insert(name, value, &limits)).count();
    hash.commit(event("hset"), written);
    Ok(added)
}

pub(super) const HSETNX: Command = Command {
    spec: Spec::new("hsetnx", 4, "key field value", "Sets a field unless it exists.")
        .flags(&[Flag::Write, Flag::DenyOom, Flag::Fast])
        .acl(&[Acl::Hash])
        .keys(&[Keys::at(1, Access::RW_INSERT)]),
    run: hsetnx,
};

fn hsetnx(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, name, value, limits) = (args.key()?, args.bytes()?, args.bytes()?, db.limits());
    let mut hash = db.write_hash(key, &args)?;
    let is_new = hash.get(name).is_none();
    if is_new {
        hash.insert(name, value, &limits);
        hash.touch_fields([name]);
        hash.commit(event("hset"), 1);
    }
    out.count(is_new.into());
    Ok(())
}

pub(super) const HINCRBY: Command = Command {
    spec: Spec::new(
        "hincrby",
        4,
        "key field increment",
        "Adds an integer to a field, which starts at zero.",
    )
    .flags(&[Flag::Write, Flag::DenyOom, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RW_ACCESS_UPDATE)]),
    run: hincrby,
};

fn hincrby(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, name, increment, limits) = (args.key()?, args.bytes()?, args.next()?, db.limits());
    let mut hash = db.write_hash(key, &args)?;
    let old = hash.get(name).map_or(Some(0), |field| parse_i64(&field.value));
    let old = old.ok_or(CommandError::new("ERR hash value is not an integer"))?;
    let new = old.checked_add(increment).ok_or(CommandError::OVERFLOW)?;
    hash.update(name, itoa::Buffer::new().format(new).as_bytes(), &limits);
    hash.touch_fields([name]);
    hash.commit(event("hincrby"), 1);
    out.integer(new);
    Ok(())
}

pub(super) const HINCRBYFLOAT: Command = Command {
    spec: Spec::new(
        "hincrbyfloat",
        4,
        "key field increment",
        "Adds a decimal number to a field, which starts at zero.",
    )
    .flags(&[Flag::Write, Flag::DenyOom, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RW_ACCESS_UPDATE)]),
    run: hincrbyfloat,
};

fn hincrbyfloat(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, name, limits) = (args.key()?, args.bytes()?, db.limits());
    let increment = decimal::parse(args.bytes()?).ok_or(CommandError::NOT_FLOAT)?;
    if !increment.is_finite() {
        return Err(CommandError::new("ERR value is NaN or Infinity"));
    }
    let mut hash = db.write_hash(key, &args)?;
    let old = decimal::parse(hash.get(name).map(|field| field.value).as_deref().unwrap_or(b"0"));
    let old = old.ok_or(CommandError::new("ERR hash value is not a float"))?;
    let new = old.checked_add(increment).ok_or(CommandError::NOT_FINITE)?.to_string().into_bytes();
    hash.update(name, &new, &limits);
    // The result is logged, since another server's arithmetic may round differently.
    super::expiry::log_fields(&mut hash, key, [(name, &new[..])].into_iter());
    hash.touch_fields([name]);
    hash.commit(event("hincrbyfloat"), 1);
    out.bulk(&new);
    Ok(())
}

fn remove(hash: &mut Write<'_, '_, Hash>, name: &[u8]) -> bool {
    let was_there = hash.remove(name);
    hash.touch_fields(was_there.then_some(name));
    was_there
}

pub(super) const HDEL: Command = Command {
    spec: Spec::new(
        "hdel",
        -3,
        "key field [field ...]",
        "Removes fields, and counts those that were there.",
    )
    .flags(&[Flag::Write, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RW_DELETE)]),
    run: hdel,
};

fn hdel(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let mut hash = db.write_hash(args.key()?, &args)?;
    let removed = args.rest().filter(|name| remove(&mut hash, name)).count();
    hash.commit(event("hdel"), removed);
    out.count(removed);
    Ok(())
}

pub(super) const HGETDEL: Command = Command {
    spec: Spec::new(
        "hgetdel",
        -5,
        "key FIELDS numfields field [field ...]",
        "Removes fields and returns their values.",
    )
    .flags(&[Flag::Write, Flag::Fast])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RW_ACCESS_DELETE)]),
    run: hgetdel,
};

fn hgetdel(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let mut hash = db.write_hash(key, &args)?;
    let names = only_fields(args)?;
    out.array(names.len());
    let take = |name: &&[u8]| {
        reply_value(hash.get(name), out);
        remove(&mut hash, name)
    };
    let removed = names.clone().filter(take).count();
    if removed > 0 {
        hash.effect(|log| {
            log.command("HDEL").arg(key).args(names);
        });
    }
    hash.commit(event("hdel"), removed);
    Ok(())
}
