//! Reading whole strings.

use redkite_protocol::Reply;

use super::options::Ttl;
use super::{FAST_READ, FAST_WRITE, reply, string};
use crate::{Access, Args, Command, Db, Event, Expiry, Keys, Outcome, Spec};

pub(super) const GET: Command = Command {
    spec: string(
        Spec::new("get", 2, "key", "Returns a string."),
        FAST_READ,
        &[Keys::at(1, Access::RO_ACCESS)],
    ),
    run: get,
};

fn get(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    reply(out, db.lookup(args.key()?))
}

pub(super) const MGET: Command = Command {
    spec: string(
        Spec::new(
            "mget",
            -2,
            "key [key ...]",
            "Returns several strings; other types read as null.",
        ),
        FAST_READ,
        &[Keys::from(1, Access::RO_ACCESS)],
    )
    .tips(&["request_policy:multi_shard"]),
    run: mget,
};

fn mget(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    out.array(args.len());
    let mut keys = db.prefetching(args.rest());
    while let Some(key) = keys.next(db).filter(|_| !out.is_over_limit()) {
        reply(out, db.lookup(key)).unwrap_or_else(|_| out.null());
    }
    Ok(())
}

pub(super) const GETDEL: Command = Command {
    spec: string(
        Spec::new("getdel", 2, "key", "Returns a string and deletes its key."),
        FAST_WRITE,
        &[Keys::at(1, Access::RW_ACCESS_DELETE)],
    ),
    run: getdel,
};

fn getdel(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let slot = db.slot(key);
    reply(out, slot.read())?;
    if slot.delete(Event::DEL) {
        db.log_del(key);
    }
    Ok(())
}

pub(super) const GETEX: Command = Command {
    spec: string(
        Spec::new(
            "getex",
            -2,
            "key [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | PERSIST]",
            "Returns a string and changes when it expires.",
        ),
        FAST_WRITE,
        &[Keys::at(1, Access::RW_ACCESS_UPDATE)],
    ),
    run: getex,
};

fn getex(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, mut ttl) = (args.key()?, Ttl::default());
    while let Some(word) = args.keyword() {
        ttl.read(&word, b"PERSIST", &mut args)?;
    }
    let Some(item) = db.lookup(key) else {
        out.null();
        return Ok(());
    };
    item.string()?;
    let expiry = ttl.expiry(Expiry::Keep, db.now(), "getex")?;
    reply(out, Some(item))?;
    match expiry {
        Expiry::Keep => {}
        Expiry::At(deadline) => db.slot(key).expire_at(deadline),
        Expiry::Clear => _ = db.slot(key).persist(),
    }
    Ok(())
}
