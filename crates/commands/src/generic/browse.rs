//! Finding keys without knowing their names.

use redkite_keyspace::Item;
use redkite_protocol::Reply;

use super::{READ, generic};
use crate::scan::{Scan, Target};
use crate::{Acl, Args, Command, Db, Outcome, Spec, glob};

pub(super) const KEYS: Command = Command {
    spec: generic(
        Spec::new("keys", 2, "pattern", "Returns every key that matches a pattern."),
        READ,
        &[],
    )
    .acl(&[Acl::Dangerous])
    .tips(&["request_policy:all_shards", "nondeterministic_output_order"]),
    run: keys,
};

fn keys(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let pattern = args.bytes()?;
    let prefix = literal_prefix(pattern);
    let is_wanted = |item: &Item<'_>| {
        item.key().starts_with(prefix)
            && (pattern[prefix.len()..] == *b"*" || glob::matches(pattern, item.key()))
            && !db.has_expired(*item)
    };
    if db.is_cluster() && has_tag(prefix) {
        list_keys(db.database().iter_near(prefix).filter(is_wanted), out);
    } else {
        list_keys(db.database().iter().filter(is_wanted), out);
    }
    Ok(())
}

/// What every key that matches `pattern` starts with.
fn literal_prefix(pattern: &[u8]) -> &[u8] {
    pattern.split(|byte| b"*?[\\".contains(byte)).next().unwrap_or_default()
}

/// Whether all the keys that start with `prefix` are in its hash slot.
fn has_tag(prefix: &[u8]) -> bool {
    let mut after_brace = prefix.iter().skip_while(|&&byte| byte != b'{').skip(1);
    after_brace.position(|&byte| byte == b'}').is_some_and(|len| len > 0)
}

fn list_keys<'a>(items: impl Iterator<Item = Item<'a>>, out: &mut Reply) {
    let (start, mut count) = (out.defer(), 0);
    for item in items {
        if out.is_over_limit() {
            break;
        }
        out.bulk(item.key());
        count += 1;
    }
    out.finish_array(start, count);
}

pub(super) const SCAN: Command = Command {
    spec: generic(
        Spec::new(
            "scan",
            -2,
            "cursor [MATCH pattern] [COUNT count] [TYPE type]",
            "Walks the keys a page at a time.",
        ),
        READ,
        &[],
    )
    .tips(&["nondeterministic_output", "request_policy:special", "response_policy:special"]),
    run: scan,
};

fn scan(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let scan = Scan::parse(args.next()?, args, Target::Keys)?;
    let is_of_type = |item: Item<'_>| {
        scan.type_name.is_none_or(|name| name.eq_ignore_ascii_case(item.type_name().as_bytes()))
    };
    let tagged = scan.pattern.map(literal_prefix).filter(|it| db.is_cluster() && has_tag(it));
    scan.run(out, |cursor, found| {
        let visit = |item: Item<'_>| {
            if found.offer(item.key()) && db.is_live(item) && is_of_type(item) {
                found.add(item.key());
            }
        };
        match tagged {
            Some(prefix) => db.database().scan_near(prefix, cursor, visit),
            None => db.database().scan(cursor, visit),
        }
    });
    Ok(())
}

pub(super) const RANDOMKEY: Command = Command {
    spec: generic(Spec::new("randomkey", 1, "", "Returns a random key."), READ, &[]).tips(&[
        "request_policy:all_shards",
        "response_policy:special",
        "nondeterministic_output",
    ]),
    run: randomkey,
};

fn randomkey(db: &mut Db<'_>, _: Args<'_>, out: &mut Reply) -> Outcome {
    // When nearly every key has expired, one of those is the answer, as on a replica of Redis.
    const ATTEMPTS: usize = 100;
    let mut rng = db.rng();
    for attempts_left in (0..ATTEMPTS).rev() {
        let Some(item) = db.database().random(&mut rng).map(|place| db.database().item(place))
        else {
            break;
        };
        if db.is_live(item) || attempts_left == 0 {
            out.bulk(item.key());
            return Ok(());
        }
        db.settle();
    }
    out.null();
    Ok(())
}
