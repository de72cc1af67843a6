//! Whether keys exist, and deleting them.

use redkite_protocol::Reply;

use super::{FAST_READ, FAST_WRITE, WRITE, generic};
use crate::{Access, Args, Command, Db, Keys, Outcome, Spec};

const SUMMED_OVER_SHARDS: &[&str] = &["request_policy:multi_shard", "response_policy:agg_sum"];

/// Replies with how many of the keys `act` is true of.
fn count_keys(
    db: &mut Db<'_>,
    mut args: Args<'_>,
    out: &mut Reply,
    act: impl Fn(&mut Db<'_>, &[u8]) -> bool,
) -> Outcome {
    let (mut keys, mut count) = (db.prefetching(args.rest()), 0);
    while let Some(key) = keys.next(db) {
        count += usize::from(act(db, key));
    }
    out.count(count);
    Ok(())
}

pub(super) const DEL: Command = Command {
    spec: generic(
        Spec::new(
            "del",
            -2,
            "key [key ...]",
            "Deletes keys. Large values are freed in the background.",
        ),
        WRITE,
        &[Keys::from(1, Access::RM_DELETE)],
    )
    .tips(SUMMED_OVER_SHARDS),
    run: |db, args, out| count_keys(db, args, out, |db, key| db.delete(key)),
};

pub(super) const UNLINK: Command = Command {
    spec: generic(
        Spec::new("unlink", -2, "key [key ...]", "Deletes keys, exactly as DEL does."),
        FAST_WRITE,
        &[Keys::from(1, Access::RM_DELETE)],
    )
    .tips(SUMMED_OVER_SHARDS),
    run: DEL.run,
};

pub(super) const EXISTS: Command = Command {
    spec: generic(
        Spec::new("exists", -2, "key [key ...]", "Counts the keys that exist."),
        FAST_READ,
        &[Keys::from(1, Access::RO)],
    )
    .tips(SUMMED_OVER_SHARDS),
    run: |db, args, out| count_keys(db, args, out, |db, key| db.inspect(key).is_some()),
};

pub(super) const TOUCH: Command = Command {
    spec: generic(
        Spec::new(
            "touch",
            -2,
            "key [key ...]",
            "Marks keys as just used, and counts those that exist.",
        ),
        FAST_READ,
        &[Keys::from(1, Access::RO)],
    )
    .tips(SUMMED_OVER_SHARDS),
    run: |db, args, out| {
        // Not `lookup`: TOUCH is the one access that CLIENT NO-TOUCH lets through.
        count_keys(db, args, out, |db, key| {
            db.inspect(key).map(|item| db.database().note_read(item, db.now())).is_some()
        })
    },
};

pub(super) const TYPE: Command = Command {
    spec: generic(
        Spec::new("type", 2, "key", "Names the type of a key's value."),
        FAST_READ,
        &[Keys::at(1, Access::RO)],
    ),
    run: |db, mut args, out| {
        out.simple(db.inspect(args.key()?).map_or("none", |item| item.type_name()));
        Ok(())
    },
};
