//! Reading a hash.

use redkite_keyspace::hash::Field;
use redkite_protocol::Reply;

use crate::scan::{Scan, Target};
use crate::set::pick::{Pick, Picks};
use crate::{Access, Acl, Args, Command, Db, Flag, Keys, Outcome, Spec};

/// Replies with a field's value, or null.
#[inline]
pub(super) fn reply_value(field: Option<Field<'_>>, out: &mut Reply) {
    out.optional_bulk(field.map(|field| field.value).as_deref());
}

pub(super) const HGET: Command = Command {
    spec: Spec::new("hget", 3, "key field", "Returns the value of a field.")
        .flags(&[Flag::ReadOnly, Flag::Fast])
        .acl(&[Acl::Hash])
        .keys(&[Keys::at(1, Access::RO_ACCESS)]),
    run: hget,
};

fn hget(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let hash = db.read_hash(args.key()?)?;
    reply_value(hash.get(args.bytes()?), out);
    Ok(())
}

pub(super) const HMGET: Command = Command {
    spec: Spec::new("hmget", -3, "key field [field ...]", "Returns the values of several fields.")
        .flags(&[Flag::ReadOnly, Flag::Fast])
        .acl(&[Acl::Hash])
        .keys(&[Keys::at(1, Access::RO_ACCESS)]),
    run: hmget,
};

fn hmget(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let hash = db.read_hash(args.key()?)?;
    out.array(args.len());
    args.rest().for_each(|name| reply_value(hash.get(name), out));
    Ok(())
}

pub(super) const HEXISTS: Command = Command {
    spec: Spec::new("hexists", 3, "key field", "Says whether a hash has a field.")
        .flags(&[Flag::ReadOnly, Flag::Fast])
        .acl(&[Acl::Hash])
        .keys(&[Keys::at(1, Access::RO)]),
    run: hexists,
};

fn hexists(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let hash = db.read_hash(args.key()?)?;
    out.count(hash.get(args.bytes()?).is_some().into());
    Ok(())
}

pub(super) const HSTRLEN: Command = Command {
    spec: Spec::new("hstrlen", 3, "key field", "Returns the length of a field's value.")
        .flags(&[Flag::ReadOnly, Flag::Fast])
        .acl(&[Acl::Hash])
        .keys(&[Keys::at(1, Access::RO)]),
    run: hstrlen,
};

fn hstrlen(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let hash = db.read_hash(args.key()?)?;
    out.count(hash.get(args.bytes()?).map_or(0, |field| field.value.len()));
    Ok(())
}

pub(super) const HLEN: Command = Command {
    spec: Spec::new("hlen", 2, "key", "Counts the fields of a hash.")
        .flags(&[Flag::ReadOnly, Flag::Fast])
        .acl(&[Acl::Hash])
        .keys(&[Keys::at(1, Access::RO)]),
    run: hlen,
};

fn hlen(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    out.count(db.read_hash(args.key()?)?.quick_len());
    Ok(())
}

pub(super) const HGETALL: Command = Command {
    spec: Spec::new("hgetall", 2, "key", "Lists the fields of a hash with their values.")
        .flags(&[Flag::ReadOnly])
        .acl(&[Acl::Hash])
        .keys(&[Keys::at(1, Access::RO_ACCESS)])
        .tips(&["nondeterministic_output_order"]),
    run: hgetall,
};

fn hgetall(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let hash = db.read_hash(args.key()?)?;
    out.map(hash.len());
    hash.iter().for_each(|field| {
        out.bulk(&field.name);
        out.bulk(&field.value);
    });
    Ok(())
}

pub(super) const HKEYS: Command = Command {
    spec: Spec::new("hkeys", 2, "key", "Lists the field names of a hash.")
        .flags(&[Flag::ReadOnly])
        .acl(&[Acl::Hash])
        .keys(&[Keys::at(1, Access::RO_ACCESS)])
        .tips(&["nondeterministic_output_order"]),
    run: |db, args, out| list(db, args, out, |field| &field.name),
};

pub(super) const HVALS: Command = Command {
    spec: Spec::new("hvals", 2, "key", "Lists the values of a hash.")
        .flags(&[Flag::ReadOnly])
        .acl(&[Acl::Hash])
        .keys(&[Keys::at(1, Access::RO_ACCESS)])
        .tips(&["nondeterministic_output_order"]),
    run: |db, args, out| list(db, args, out, |field| &field.value),
};

fn list(
    db: &mut Db<'_>,
    mut args: Args<'_>,
    out: &mut Reply,
    part: impl for<'a> Fn(&'a Field<'_>) -> &'a [u8],
) -> Outcome {
    let hash = db.read_hash(args.key()?)?;
    out.array(hash.len());
    hash.iter().for_each(|field| out.bulk(part(&field)));
    Ok(())
}

pub(super) const HRANDFIELD: Command = Command {
    spec: Spec::new(
        "hrandfield",
        -2,
        "key [count [WITHVALUES]]",
        "Returns random fields, which may repeat if the count is negative.",
    )
    .flags(&[Flag::ReadOnly])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RO_ACCESS)])
    .tips(&["nondeterministic_output"]),
    run: hrandfield,
};

fn hrandfield(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, picks) = (args.key()?, Picks::parse(args, "WITHVALUES")?);
    let hash = db.read_hash(key)?;
    let Some(picks) = picks else {
        out.optional_bulk(hash.random(&mut db.rng()).map(|field| field.name).as_deref());
        return Ok(());
    };
    picks.reply(out, db.rng(), hash.len(), hash.iter(), |rng| hash.random(rng))
}

impl Pick for Field<'_> {
    fn name(&self) -> &[u8] {
        &self.name
    }

    fn write_value(&self, out: &mut Reply) {
        out.bulk(&self.value);
    }
}

pub(super) const HSCAN: Command = Command {
    spec: Spec::new(
        "hscan",
        -3,
        "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
        "Walks the fields of a hash, some at a time.",
    )
    .flags(&[Flag::ReadOnly])
    .acl(&[Acl::Hash])
    .keys(&[Keys::at(1, Access::RO_ACCESS)])
    .tips(&["nondeterministic_output"]),
    run: hscan,
};

fn hscan(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, cursor) = (args.key()?, args.next()?);
    let hash = db.read_hash(key)?;
    if hash.is_empty() {
        Scan::reply_empty(out);
        return Ok(());
    }
    let scan = Scan::parse(cursor, args, Target::Fields)?;
    scan.run(out, |cursor, found| {
        hash.scan(cursor, |field| {
            if found.offer(&field.name) {
                found.add(&field.name);
                if scan.with_values {
                    found.add(&field.value);
                }
            }
        })
    });
    Ok(())
}
