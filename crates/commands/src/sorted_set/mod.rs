//! Sorted sets.

mod add;
mod bounds;
mod claim;
mod combine;
mod members;
mod pop;
mod range;

pub(crate) use add::{Conditions, add_all};
use redkite_keyspace::sorted_set::Entry;
use redkite_protocol::Reply;

use crate::{Access, Acl, Command, Event, EventClass, Flag, Keys, Spec};

pub(crate) const COMMANDS: &[Command] = &[
    add::ZADD,
    add::ZINCRBY,
    members::ZCARD,
    members::ZSCORE,
    members::ZMSCORE,
    members::ZRANK,
    members::ZREVRANK,
    members::ZREM,
    members::ZRANDMEMBER,
    members::ZSCAN,
    range::ZRANGE,
    range::ZRANGESTORE,
    range::ZREVRANGE,
    range::ZRANGEBYSCORE,
    range::ZREVRANGEBYSCORE,
    range::ZRANGEBYLEX,
    range::ZREVRANGEBYLEX,
    range::ZCOUNT,
    range::ZLEXCOUNT,
    range::ZREMRANGEBYRANK,
    range::ZREMRANGEBYSCORE,
    range::ZREMRANGEBYLEX,
    pop::ZPOPMIN,
    pop::ZPOPMAX,
    pop::BZPOPMIN,
    pop::BZPOPMAX,
    pop::ZMPOP,
    pop::BZMPOP,
    claim::ZCLAIM,
    claim::BZCLAIM,
    combine::ZUNION,
    combine::ZUNIONSTORE,
    combine::ZINTER,
    combine::ZINTERSTORE,
    combine::ZINTERCARD,
    combine::ZDIFF,
    combine::ZDIFFSTORE,
];

/// A command of this family.
const fn spec(name: &'static str, arity: i32, syntax: &'static str, summary: &'static str) -> Spec {
    Spec::new(name, arity, syntax, summary).acl(&[Acl::SortedSet])
}

/// A command that reads its one key.
const fn reader(
    name: &'static str,
    arity: i32,
    syntax: &'static str,
    summary: &'static str,
) -> Spec {
    const KEYS: &[Keys] = &[Keys::at(1, Access::RO_ACCESS)];
    spec(name, arity, syntax, summary).flags(&[Flag::ReadOnly]).keys(KEYS)
}

const fn event(name: &'static str) -> Event {
    Event::new(EventClass::SortedSet, name)
}

/// Replies with members, alone or paired with their scores.
fn reply_entries<'a>(
    out: &mut Reply,
    entries: impl ExactSizeIterator<Item = Entry<'a>>,
    with_scores: bool,
) {
    if with_scores {
        let mut pairs = out.pairs(entries.len());
        entries.for_each(|(member, score)| pairs.scored(member, score));
    } else {
        out.array(entries.len());
        entries.for_each(|(member, _)| out.bulk(member));
    }
}

fn reply_score(out: &mut Reply, score: Option<f64>) {
    match score {
        Some(score) => out.double(score),
        None => out.null(),
    }
}
