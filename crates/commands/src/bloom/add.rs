//! Creating Bloom filters and adding to them.

use std::ops::RangeInclusive;

use redkite_protocol::Reply;
use redkite_sketches::{BloomError, BloomFilter, BloomSettings};

use super::{NOT_FOUND, create, writes};
use crate::{Args, Command, CommandError, Db, Outcome, Rest, Spec, Write};

const CAPACITIES: RangeInclusive<i64> = 1..=1 << 30;
const EXPANSIONS: RangeInclusive<i64> = 0..=32768;
const UNKNOWN_OPTION: CommandError = CommandError::new("Unknown argument received");

fn is_error_rate(rate: &f64) -> bool {
    *rate > 0.0 && *rate < 1.0
}

pub(super) const RESERVE: Command = Command {
    spec: writes(Spec::new(
        "bf.reserve",
        -4,
        "key error_rate capacity [EXPANSION expansion] [NONSCALING]",
        "Creates an empty Bloom filter.",
    )),
    run: reserve,
};

fn reserve(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if args.len() > 6 {
        return Err(CommandError::arity("bf.reserve"));
    }
    let key = args.key()?;
    let mut settings = BloomSettings::default();
    settings.error_rate = args.next_or(CommandError::new("ERR bad error rate"))?;
    if !is_error_rate(&settings.error_rate) {
        return Err(CommandError::new("ERR error rate must be in the range (0.000000, 1.000000)"));
    }
    settings.capacity = bounded(&mut args, "capacity", CAPACITIES)? as u64;
    let (mut expansion, mut scales) = (None, true);
    while let Some(word) = args.keyword() {
        match &*word {
            b"NONSCALING" => scales = false,
            b"EXPANSION" if args.is_empty() => return Err(CommandError::new("ERR no expansion")),
            b"EXPANSION" => expansion = Some(bounded(&mut args, "expansion", EXPANSIONS)? as u32),
            // RedisBloom passes over other words here.
            _ => {}
        }
    }
    settings.expansion = match expansion {
        Some(1..) if !scales => return Err(CommandError::new("Nonscaling filters cannot expand")),
        _ if !scales => 0,
        given => given.unwrap_or(settings.expansion),
    };

    if db.check::<BloomFilter>(key)? {
        return Err(CommandError::new("ERR item exists"));
    }
    create(db, key, new_filter(db, settings)?)?;
    out.ok();
    Ok(())
}

fn bounded(
    args: &mut Args<'_>,
    name: &str,
    range: RangeInclusive<i64>,
) -> Result<i64, CommandError> {
    let value = args.next().map_err(|_| CommandError::formatted(format_args!("ERR bad {name}")))?;
    if !range.contains(&value) {
        let (min, max) = range.into_inner();
        return Err(CommandError::formatted(format_args!(
            "ERR {name} must be in the range [{min}, {max}]"
        )));
    }
    Ok(value)
}

pub(super) const ADD: Command = Command {
    spec: writes(Spec::new(
        "bf.add",
        3,
        "key item",
        "Adds an item to a Bloom filter, and says whether it was new.",
    )),
    run: |db, mut args, out| {
        add_items(db, args.key()?, Some(BloomSettings::default()), args.rest(), out).map(drop)
    },
};

pub(super) const MADD: Command = Command {
    spec: writes(Spec::new(
        "bf.madd",
        -3,
        "key item [item ...]",
        "Adds items to a Bloom filter, and says for each whether it was new.",
    )),
    run: |db, mut args, out| {
        add_many(db, args.key()?, Some(BloomSettings::default()), args.rest(), out)
    },
};

pub(super) const INSERT: Command = Command {
    spec: writes(Spec::new(
        "bf.insert",
        -4,
        "key [CAPACITY capacity] [ERROR error] [EXPANSION expansion] [NOCREATE] [NONSCALING] ITEMS item [item ...]",
        "Adds items to a Bloom filter, first creating it with the given settings if need be.",
    )),
    run: insert,
};

fn insert(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let (mut settings, mut scales, mut creates) = (BloomSettings::default(), true, true);
    while let Some(word) = args.keyword() {
        match &*word {
            b"ITEMS" => break,
            b"NOCREATE" => creates = false,
            b"NONSCALING" => scales = false,
            b"CAPACITY" | b"ERROR" | b"EXPANSION" if args.is_empty() => break,
            b"CAPACITY" => {
                settings.capacity =
                    args.integer_in_or(CAPACITIES, CommandError::new("Bad capacity"))? as u64;
            }
            b"ERROR" => {
                let rate = args.next().ok().filter(is_error_rate);
                settings.error_rate = rate.ok_or(CommandError::new("Bad error rate"))?;
            }
            b"EXPANSION" => {
                settings.expansion =
                    args.integer_in_or(EXPANSIONS, CommandError::new("Bad expansion"))? as u32;
            }
            _ => return Err(UNKNOWN_OPTION),
        }
    }
    if args.is_empty() {
        return Err(CommandError::arity("bf.insert"));
    }
    if !scales {
        settings.expansion = 0;
    }
    add_many(db, key, creates.then_some(settings), args.rest(), out)
}

fn add_many(
    db: &mut Db<'_>,
    key: &[u8],
    settings: Option<BloomSettings>,
    items: Rest<'_>,
    out: &mut Reply,
) -> Outcome {
    let array = out.defer();
    let replies = add_items(db, key, settings, items, out)?;
    out.finish_array(array, replies);
    Ok(())
}

/// Replies for each item up to the first that finds no room, and returns the number of replies.
/// A missing filter is created if there are `settings` for it.
fn add_items(
    db: &mut Db<'_>,
    key: &[u8],
    settings: Option<BloomSettings>,
    items: Rest<'_>,
    out: &mut Reply,
) -> Result<usize, CommandError> {
    if let Some(filter) = db.write(key)? {
        return Ok(add_to(filter, items, out));
    }
    let filter = new_filter(db, settings.ok_or(NOT_FOUND)?)?;
    Ok(add_to(db.write_or_insert_with(key, || filter)?, items, out))
}

fn add_to(mut filter: Write<'_, '_, BloomFilter>, items: Rest<'_>, out: &mut Reply) -> usize {
    let (mut replies, mut added) = (0, 0);
    for item in items {
        replies += 1;
        match filter.insert(item) {
            Ok(is_new) => {
                added += usize::from(is_new);
                out.boolean(is_new);
            }
            Err(BloomError::Full) => {
                out.error("ERR non scaling filter is full");
                break;
            }
            Err(error) => {
                out.error(format!("ERR problem inserting into filter: {error}"));
                break;
            }
        }
    }
    filter.commit_silently(added);
    replies
}

/// A log omits the items that a filter wrongly claimed, so it must be replayed on the same layout.
/// A filter too large to be stored with its untouched bytes takes ours too, which omits them.
fn new_filter(db: &Db<'_>, settings: BloomSettings) -> Result<BloomFilter, CommandError> {
    let portable = BloomFilter::portable(settings).ok().filter(|_| !db.replays_first_release());
    portable.map_or_else(|| BloomFilter::new(settings), Ok).map_err(|error| {
        CommandError::formatted(format_args!("ERR could not create filter: {error}"))
    })
}
