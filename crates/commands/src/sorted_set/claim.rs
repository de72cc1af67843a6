//! A delay queue on a plain sorted set, whose scores say when each member is due in Unix
//! milliseconds. A claim is logged as ZREM or ZADD, so a replica needs neither this command nor
//! the same clock.

use redkite_keyspace::Kind;
use redkite_keyspace::sorted_set::SortedSet;
use redkite_protocol::Reply;

use super::{event, spec};
use crate::{Access, Args, Command, CommandError, Db, Flag, Keys, Outcome, Timeout, Wait};

/// Past this, a score no longer holds every millisecond.
const LATEST: i64 = 1 << 53;

const KEY: &[Keys] = &[Keys::at(1, Access::RW_ACCESS_DELETE.union(Access::UPDATE))];

pub(super) const ZCLAIM: Command = Command {
    spec: spec(
        "zclaim",
        -2,
        "key [COUNT count] [LEASE milliseconds]",
        "Takes or leases the members whose time has come, earliest first.",
    )
    .flags(&[Flag::Write, Flag::Fast])
    .tips(&["nondeterministic_output"])
    .keys(KEY),
    run: |db, mut args, out| {
        let key = args.key()?;
        if let Found::NoneDue { .. } = Claim::parse(args, db.now())?.take(db, key, out)? {
            out.array(0);
        }
        Ok(())
    },
};

pub(super) const BZCLAIM: Command = Command {
    spec: spec(
        "bzclaim",
        -3,
        "key timeout [COUNT count] [LEASE milliseconds]",
        "Takes or leases the members whose time has come, waiting until one's has.",
    )
    .flags(&[Flag::Write, Flag::Blocking, Flag::Fast])
    .tips(&["nondeterministic_output"])
    .keys(KEY),
    run: bzclaim,
};

fn bzclaim(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let deadline = args.next::<Timeout>()?.deadline(db.now())?;
    let Found::NoneDue { next } = Claim::parse(args, db.now())?.take(db, key, out)? else {
        return Ok(());
    };
    if !db.may_block() {
        out.null_array();
        return Ok(());
    }
    let mut wait = Wait::on([key], Kind::SortedSet, deadline).in_line();
    wait.retry_at = next;
    db.block(wait)
}

struct Claim {
    count: usize,
    /// When the members are due again. With none, they are removed.
    lease_end: Option<i64>,
}

enum Found {
    /// The reply has been written.
    Due,
    NoneDue {
        next: Option<i64>,
    },
}

impl Claim {
    fn parse(mut args: Args<'_>, now: i64) -> Result<Self, CommandError> {
        let mut claim = Self { count: 1, lease_end: None };
        while let Some(word) = args.keyword() {
            match &*word {
                b"COUNT" => {
                    let error = CommandError::new("ERR count should be greater than 0");
                    claim.count = args.integer_in_or(1..=i64::MAX, error)? as usize;
                }
                b"LEASE" => {
                    let error = CommandError::new("ERR lease is not positive or is out of range");
                    claim.lease_end = Some(now + args.integer_in_or(1..=LATEST - now, error)?);
                }
                _ => return Err(CommandError::SYNTAX),
            }
        }
        Ok(claim)
    }

    fn take(self, db: &mut Db<'_>, key: &[u8], out: &mut Reply) -> Result<Found, CommandError> {
        let (now, limits) = (db.now() as f64, db.limits());
        let Some(mut set) = db.write::<SortedSet>(key)? else {
            return Ok(Found::NoneDue { next: None });
        };
        let due = set.iter().take(self.count).take_while(|&(_, score)| score <= now);
        let members: Vec<_> = due.map(|(member, _)| member.to_vec()).collect();
        if members.is_empty() {
            let next = set.iter().next().map(|(_, score)| score.ceil() as i64);
            return Ok(Found::NoneDue { next });
        }
        out.array(members.len());
        members.iter().for_each(|member| out.bulk(member));
        // The jobs stay queued if the worker would not get to see them.
        if out.is_over_limit() {
            return Err(CommandError::REPLY_TOO_LARGE);
        }
        match self.lease_end {
            None => {
                set.remove_range(0..members.len());
                set.effect(|log| _ = log.command("ZREM").arg(key).args(&members));
                set.commit(event("zrem"), members.len());
            }
            Some(end) => {
                members.iter().for_each(|member| _ = set.insert(member, end as f64, &limits));
                set.effect(|log| {
                    log.command("ZADD").arg(key);
                    members.iter().for_each(|member| _ = log.integer(end).arg(member));
                });
                set.commit(event("zadd"), members.len());
            }
        }
        Ok(Found::Due)
    }
}
