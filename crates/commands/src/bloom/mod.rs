//! Bloom filter commands, with RedisBloom's replies.

mod add;
mod dump;

use std::borrow::Cow;

use redkite_protocol::Reply;
use redkite_sketches::BloomFilter;

use crate::{Access, Acl, Args, Command, CommandError, Db, Flag, Keys, Outcome, Spec};

pub(crate) const COMMANDS: &[Command] = &[
    add::RESERVE,
    add::ADD,
    add::MADD,
    add::INSERT,
    EXISTS,
    MEXISTS,
    CARD,
    INFO,
    dump::SCANDUMP,
    dump::LOADCHUNK,
];

const NOT_FOUND: CommandError = CommandError::new("ERR not found");

const fn reads(spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RO_ACCESS)];
    spec.flags(&[Flag::ReadOnly, Flag::Fast]).acl(&[Acl::Bloom]).keys(KEY)
}

const fn writes(spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RW_ACCESS_UPDATE)];
    spec.flags(&[Flag::Write, Flag::DenyOom]).acl(&[Acl::Bloom]).keys(KEY)
}

const EXISTS: Command = Command {
    spec: reads(Spec::new(
        "bf.exists",
        3,
        "key item",
        "Says whether a Bloom filter may hold an item.",
    )),
    run: exists,
};

const MEXISTS: Command = Command {
    spec: reads(Spec::new(
        "bf.mexists",
        -3,
        "key item [item ...]",
        "Says for each item whether a Bloom filter may hold it.",
    )),
    run: |db, args, out| {
        out.array(args.len() - 1);
        exists(db, args, out)
    },
};

fn exists(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    // RedisBloom takes a key of another type for an empty filter.
    let filter = db.read::<BloomFilter>(args.key()?).unwrap_or(None);
    for item in args.rest() {
        out.boolean(filter.as_ref().is_some_and(|filter| filter.contains(item)));
    }
    Ok(())
}

const CARD: Command = Command {
    spec: reads(Spec::new(
        "bf.card",
        2,
        "key",
        "Returns how many additions to a Bloom filter found their item new.",
    )),
    run: card,
};

fn card(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    out.integer(db.read::<BloomFilter>(args.key()?)?.map_or(0, |filter| filter.len() as i64));
    Ok(())
}

const INFO: Command = Command {
    spec: reads(Spec::new(
        "bf.info",
        -2,
        "key [CAPACITY | SIZE | FILTERS | ITEMS | EXPANSION]",
        "Describes a Bloom filter.",
    )),
    run: info,
};

fn info(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if args.len() > 2 {
        return Err(CommandError::arity("bf.info"));
    }
    let filter = existing(db, args.key()?)?;
    // With the overheads that RedisBloom counts.
    let size = filter.reserved_bytes() + 32 + 64 * filter.layers() as u64;
    let all = [
        ("CAPACITY", "Capacity", Some(filter.capacity())),
        ("SIZE", "Size", Some(size)),
        ("FILTERS", "Number of filters", Some(filter.layers() as u64)),
        ("ITEMS", "Number of items inserted", Some(filter.len())),
        ("EXPANSION", "Expansion rate", filter.expansion().map(u64::from)),
    ];
    let fields = if args.is_empty() {
        &all[..]
    } else {
        let chosen = all.iter().find(|(keyword, ..)| args.eat(keyword));
        std::slice::from_ref(chosen.ok_or(CommandError::new("Invalid information value"))?)
    };
    let has_labels = fields.len() > 1 || out.is_resp3();
    if has_labels {
        out.map(fields.len())
    } else {
        out.array(1)
    }
    for &(_, label, value) in fields {
        if has_labels {
            out.simple(label);
        }
        match value {
            Some(value) => out.integer(value as i64),
            None => out.null(),
        }
    }
    Ok(())
}

fn existing<'a>(db: &'a Db<'_>, key: &[u8]) -> Result<Cow<'a, BloomFilter>, CommandError> {
    db.read(key)?.ok_or(NOT_FOUND)
}

/// Stores `filter` at a key that is known to be free.
fn create(db: &mut Db<'_>, key: &[u8], filter: BloomFilter) -> Outcome {
    db.write_or_insert_with(key, || filter)?.commit_silently(1);
    Ok(())
}
