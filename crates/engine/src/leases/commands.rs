//! GETLEASE and SETLEASE.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use redkite_commands::{
    Access, Acl, Args, CommandError, Event, EventClass, Expiry, Flag, Keys, Outcome, Spec,
    TimeoutMs, Wait,
};
use redkite_keyspace::Kind;
use redkite_protocol::Reply;

use super::NANOS_PER_MILLI;
use crate::Core;
use crate::context::{Command, Context};

pub(crate) const COMMANDS: &[Command] = &[GETLEASE, SETLEASE];

const LONGEST_LEASE_MS: i64 = 365 * 24 * 3600 * 1000;

pub(super) fn is_own(spec: &Spec) -> bool {
    spec.name == GETLEASE.spec.name || spec.name == SETLEASE.spec.name
}

/// It counts as a write, since only a primary can give a lease, and a lease holds others up.
const GETLEASE: Command = Command {
    spec: Spec::new(
        "getlease",
        -3,
        "key milliseconds [WAIT milliseconds]",
        "Gives a string, or else gives one client the right to fill it in.",
    )
    .flags(&[Flag::Write, Flag::Blocking, Flag::Fast])
    .acl(&[Acl::String])
    .tips(&["nondeterministic_output"])
    .keys(&[Keys::at(1, Access::RW_ACCESS_UPDATE)]),
    run: get_lease,
};

fn get_lease(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (core, key) = (&mut *cx.core, args.key()?);
    let bad_lease = CommandError::new("ERR lease is not positive or is out of range");
    let millis = args.integer_in_or(1..=LONGEST_LEASE_MS, bad_lease)?;
    let wait = args.eat("WAIT").then(|| args.next::<TimeoutMs>()?.deadline(core.now()));
    let wait = wait.transpose()?;
    args.finish()?;

    if let Some(value) = core.db().read_string(key)? {
        answer(out, "hit", Some(&value.to_bytes()));
        return Ok(());
    }
    // The read may have removed an expired value, and that must not cancel the new lease.
    core.read_journal(Some(core.caller));
    let db = core.client_mut().db;
    if core.leases.token(db, key, core.time.nanos).is_none() {
        let token = grant(core, db, key, millis as u64)?;
        answer(out, "fill", Some(spell(token).as_bytes()));
        return Ok(());
    }
    let busy = |out: &mut Reply| answer(out, "busy", None);
    match wait.filter(|_| core.may_block()) {
        Some(deadline) => {
            let wait = Wait::on([key], Kind::String, deadline).wake_on_delete();
            core.db().block(wait.in_line().give_up_with(busy))
        }
        None => {
            busy(out);
            Ok(())
        }
    }
}

fn grant(core: &mut Core, db: usize, key: &[u8], millis: u64) -> Result<u64, CommandError> {
    core.leases.remove(db, key);
    if core.leases.len() >= core.config.max_leases {
        core.end_leases();
    }
    if core.leases.len() >= core.config.max_leases {
        return Err(CommandError::new("ERR too many keys are leased (max-leases)"));
    } else if core.is_out_of_memory() {
        return Err(CommandError::OUT_OF_MEMORY);
    }
    // Random, so that a token from before a restart or from another node matches nothing here.
    let token = BuildHasherDefault::<DefaultHasher>::default().hash_one(core.store.next_seed());
    core.leases.insert(db, key, token, core.time.nanos + millis * NANOS_PER_MILLI);
    core.refresh_for_leases();
    Ok(token)
}

fn spell(token: u64) -> String {
    format!("{token:016x}")
}

fn answer(out: &mut Reply, verdict: &str, detail: Option<&[u8]>) {
    out.array(2);
    out.bulk(verdict.as_bytes());
    out.optional_bulk(detail);
}

const SETLEASE: Command = Command {
    spec: Spec::new(
        "setlease",
        -4,
        "key token value [EX seconds | PX milliseconds]",
        "Stores a string if the token from GETLEASE still holds.",
    )
    .flags(&[Flag::Write, Flag::DenyOom, Flag::Fast])
    .acl(&[Acl::String])
    .keys(&[Keys::at(1, Access::OW_INSERT)]),
    run: set_lease,
};

fn set_lease(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let core = &mut *cx.core;
    let (key, token, value) = (args.key()?, args.bytes()?, args.bytes()?);
    let deadline = read_deadline(&mut args, core.now())?;
    args.finish()?;

    let index = core.client_mut().db;
    let held = core.leases.token(index, key, core.time.nanos);
    let holds = held.is_some_and(|held| spell(held).as_bytes() == token);
    if holds {
        let dirty = core.store.begin_command();
        let mut db = core.db();
        let expiry = deadline.map_or(Expiry::Clear, Expiry::At);
        db.set_string(key, value, expiry, Event::new(EventClass::String, "set"));
        db.effect(|log| _ = log.command("SET").arg(key).arg(value));
        if let Some(deadline) = deadline {
            db.effect(|log| _ = log.arg("PXAT").integer(deadline));
            db.notify(key, Event::EXPIRE);
        }
        drop(db);
        core.store.end_command(index, args.request(), dirty);
    }
    out.integer(holds.into());
    Ok(())
}

fn read_deadline(args: &mut Args<'_>, now: i64) -> Result<Option<i64>, CommandError> {
    if args.is_empty() {
        return Ok(None);
    }
    let unit = args.one_of(&[("EX", 1000), ("PX", 1)])?;
    let amount = Some(args.next::<i64>()?).filter(|&amount| amount > 0);
    let deadline = amount.and_then(|amount| amount.checked_mul(unit)?.checked_add(now));
    deadline.map(Some).ok_or_else(|| CommandError::invalid_expire_time("setlease"))
}
