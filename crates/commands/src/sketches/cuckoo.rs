//! Cuckoo filter commands.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use redkite_protocol::Reply;
use redkite_sketches::{CuckooFilter, CuckooSettings, SketchError};

use super::{CHUNK_BYTES, create, describe, reads, shrinks, writes};
use crate::Acl::Cuckoo;
use crate::{Args, Command, CommandError, Db, Outcome, Spec, Write};

pub(crate) const COMMANDS: &[Command] = &[
    RESERVE, ADD, ADDNX, INSERT, INSERTNX, EXISTS, MEXISTS, COUNT, DEL, COMPACT, INFO, SCANDUMP,
    LOADCHUNK,
];

const MAX_CAPACITY: i64 = 1 << 30;
/// A command adds nothing to a filter that has this many layers.
const MAX_LAYERS: usize = 32;
const NOT_FOUND: CommandError = CommandError::new("ERR not found");
const EXISTS_ALREADY: CommandError = CommandError::new("ERR item exists");
const BAD_CAPACITY: CommandError = CommandError::new("Bad capacity");
const BAD_POSITION: CommandError = CommandError::new("Invalid position");

const RESERVE: Command = Command {
    spec: writes(
        Cuckoo,
        Spec::new(
            "cf.reserve",
            -3,
            "key capacity [BUCKETSIZE bucketsize] [MAXITERATIONS maxiterations] [EXPANSION expansion]",
            "Creates an empty cuckoo filter.",
        ),
    ),
    run: reserve,
};

fn reserve(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if args.len() % 2 == 1 {
        return Err(CommandError::arity("cf.reserve"));
    }
    let (key, capacity) = (args.key()?, args.next_or::<i64>(BAD_CAPACITY)?);
    let mut settings = CuckooSettings::default();
    if let Some(moves) = option(args, "MAXITERATIONS", 1..=65535)? {
        settings.max_moves = moves as u16;
    }
    if let Some(size) = option(args, "BUCKETSIZE", 1..=255)? {
        settings.bucket_size = size as u8;
    }
    if let Some(expansion) = option(args, "EXPANSION", 0..=32768)? {
        settings.expansion = expansion as u16;
    }
    set_capacity(&mut settings, capacity, "2 * BUCKETSIZE")?;
    if db.check::<CuckooFilter>(key)? {
        return Err(EXISTS_ALREADY);
    }
    create(db, key, new_filter(settings)?, out)
}

/// The number after the first `name`, wherever that stands.
fn option(
    mut args: Args<'_>,
    name: &str,
    range: RangeInclusive<i64>,
) -> Result<Option<i64>, CommandError> {
    while !args.eat(name) {
        if args.optional_bytes().is_none() {
            return Ok(None);
        }
    }
    match args.next() {
        Ok(value) if range.contains(&value) => Ok(Some(value)),
        Ok(_) => Err(CommandError::formatted(format_args!(
            "{name}: value must be in the range [{}, {}]",
            range.start(),
            range.end()
        ))),
        Err(_) => Err(CommandError::formatted(format_args!("Couldn't parse {name}"))),
    }
}

fn set_capacity(settings: &mut CuckooSettings, capacity: i64, least: &str) -> Outcome {
    if !(2 * i64::from(settings.bucket_size)..=MAX_CAPACITY).contains(&capacity) {
        return Err(CommandError::formatted(format_args!(
            "Capacity must be in the range [{least}, {MAX_CAPACITY}]"
        )));
    }
    settings.capacity = capacity as u64;
    Ok(())
}

fn new_filter(settings: CuckooSettings) -> Result<CuckooFilter, CommandError> {
    CuckooFilter::new(settings).map_err(|error| {
        CommandError::formatted(format_args!("ERR could not create filter: {error}"))
    })
}

const ADD: Command = Command {
    spec: writes(
        Cuckoo,
        Spec::new("cf.add", 3, "key item", "Adds a copy of an item to a cuckoo filter."),
    ),
    run: |db, args, out| add(db, args, Copies::Any, out),
};

const ADDNX: Command = Command {
    spec: writes(
        Cuckoo,
        Spec::new(
            "cf.addnx",
            3,
            "key item",
            "Adds an item to a cuckoo filter, unless it may be there already.",
        ),
    ),
    run: |db, args, out| add(db, args, Copies::One, out),
};

#[derive(Clone, Copy, PartialEq)]
enum Copies {
    Any,
    One,
}

impl Copies {
    fn insert(self, filter: &mut CuckooFilter, item: &[u8]) -> Result<bool, SketchError> {
        if self == Self::One && filter.contains(item) {
            return Ok(false);
        }
        filter.insert(item).map(|()| true)
    }
}

/// Runs `add` on the filter. A missing one is created if there are `settings` for it.
fn with_filter(
    db: &mut Db<'_>,
    key: &[u8],
    settings: Option<CuckooSettings>,
    add: impl FnOnce(Write<'_, '_, CuckooFilter>) -> Outcome,
) -> Outcome {
    match db.write::<CuckooFilter>(key)? {
        Some(filter) if filter.layers() >= MAX_LAYERS => {
            return Err(CommandError::new("Maximum expansions reached"));
        }
        Some(filter) => return add(filter),
        None => {}
    }
    let filter = new_filter(settings.ok_or(NOT_FOUND)?)?;
    add(db.write_or_insert_with(key, || filter)?)
}

fn add(db: &mut Db<'_>, mut args: Args<'_>, copies: Copies, out: &mut Reply) -> Outcome {
    let (key, item) = (args.key()?, args.bytes()?);
    with_filter(db, key, Some(CuckooSettings::default()), |mut filter| {
        let is_added =
            copies.insert(&mut filter, item).map_err(|_| CommandError::new("Filter is full"))?;
        filter.commit_silently(is_added.into());
        out.boolean(is_added);
        Ok(())
    })
}

const INSERT_SYNTAX: &str = "key [CAPACITY capacity] [NOCREATE] ITEMS item [item ...]";

const INSERT: Command = Command {
    spec: writes(
        Cuckoo,
        Spec::new("cf.insert", -4, INSERT_SYNTAX, "Adds copies of items to a cuckoo filter."),
    ),
    run: |db, args, out| insert(db, args, Copies::Any, out),
};

const INSERTNX: Command = Command {
    spec: writes(
        Cuckoo,
        Spec::new(
            "cf.insertnx",
            -4,
            INSERT_SYNTAX,
            "Adds the items that a cuckoo filter does not seem to hold.",
        ),
    ),
    run: |db, args, out| insert(db, args, Copies::One, out),
};

fn insert(db: &mut Db<'_>, mut args: Args<'_>, copies: Copies, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let (mut settings, mut creates) = (CuckooSettings::default(), true);
    // RedisBloom knows each option by its first letter.
    while let Some(word) = args.optional_bytes() {
        match word.first().map(u8::to_ascii_uppercase) {
            Some(b'I') => break,
            Some(b'N') => creates = false,
            Some(b'C') if args.is_empty() => break,
            Some(b'C') => {
                set_capacity(&mut settings, args.next_or(BAD_CAPACITY)?, "cf-bucket-size * 2")?
            }
            _ => return Err(CommandError::new("Unknown argument received")),
        }
    }
    if args.is_empty() {
        return Err(CommandError::arity(if copies == Copies::One {
            "cf.insertnx"
        } else {
            "cf.insert"
        }));
    }
    with_filter(db, key, creates.then_some(settings), |mut filter| {
        let mut added = 0;
        out.array(args.len());
        for item in args.rest() {
            let outcome = copies.insert(&mut filter, item);
            added += usize::from(outcome == Ok(true));
            if copies == Copies::Any && out.is_resp3() {
                out.boolean(outcome.is_ok());
            } else {
                out.integer(outcome.map_or(-1, i64::from));
            }
        }
        filter.commit_silently(added);
        Ok(())
    })
}

const EXISTS: Command = Command {
    spec: reads(
        Cuckoo,
        Spec::new("cf.exists", 3, "key item", "Says whether a cuckoo filter may hold an item."),
    ),
    run: exists,
};

const MEXISTS: Command = Command {
    spec: reads(
        Cuckoo,
        Spec::new(
            "cf.mexists",
            -3,
            "key item [item ...]",
            "Says for each item whether a cuckoo filter may hold it.",
        ),
    ),
    run: |db, args, out| {
        out.array(args.len() - 1);
        exists(db, args, out)
    },
};

/// RedisBloom takes a key of another type for an empty filter.
fn filter_or_none<'a>(db: &'a Db<'_>, key: &[u8]) -> Option<Cow<'a, CuckooFilter>> {
    db.read(key).unwrap_or(None)
}

fn exists(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let filter = filter_or_none(db, args.key()?);
    for item in args.rest() {
        out.boolean(filter.as_ref().is_some_and(|filter| filter.contains(item)));
    }
    Ok(())
}

const COUNT: Command = Command {
    spec: reads(
        Cuckoo,
        Spec::new(
            "cf.count",
            3,
            "key item",
            "Estimates how many copies of an item a cuckoo filter holds.",
        ),
    ),
    run: |db, mut args, out| {
        let (filter, item) = (filter_or_none(db, args.key()?), args.bytes()?);
        out.integer(filter.map_or(0, |filter| filter.count(item) as i64));
        Ok(())
    },
};

const DEL: Command = Command {
    spec: shrinks(
        Cuckoo,
        Spec::new("cf.del", 3, "key item", "Removes one copy of an item from a cuckoo filter."),
    ),
    run: |db, mut args, out| {
        let filter = db.write::<CuckooFilter>(args.key()?).unwrap_or(None);
        let mut filter = filter.ok_or(CommandError::new("Not found"))?;
        let is_removed = filter.remove(args.bytes()?);
        filter.commit_silently(is_removed.into());
        out.boolean(is_removed);
        Ok(())
    },
};

const COMPACT: Command = Command {
    spec: shrinks(
        Cuckoo,
        Spec::new(
            "cf.compact",
            2,
            "key",
            "Empties a cuckoo filter's newer layers into room that removals have left.",
        ),
    ),
    run: |db, mut args, out| {
        let filter = db.write::<CuckooFilter>(args.key()?).unwrap_or(None);
        let mut filter = filter.ok_or(CommandError::new("Cuckoo filter was not found"))?;
        filter.compact();
        filter.commit_silently(1);
        out.ok();
        Ok(())
    },
};

const INFO: Command = Command {
    spec: reads(Cuckoo, Spec::new("cf.info", 2, "key", "Describes a cuckoo filter.")),
    run: |db, mut args, out| {
        let filter = db.read::<CuckooFilter>(args.key()?)?.ok_or(NOT_FOUND)?;
        let (settings, layers) = (filter.settings(), filter.layers() as u64);
        describe(
            out,
            &[
                // With the overheads that RedisBloom counts.
                ("Size", filter.reserved_bytes() + 40 + 16 * layers),
                ("Number of buckets", settings.capacity / u64::from(settings.bucket_size)),
                ("Number of filters", layers),
                ("Number of items inserted", filter.len()),
                ("Number of items deleted", filter.removals()),
                ("Bucket size", settings.bucket_size.into()),
                ("Expansion rate", settings.expansion.into()),
                ("Max iterations", settings.max_moves.into()),
            ],
        );
        Ok(())
    },
};

/// The iterators are as in `BF.SCANDUMP`.
const SCANDUMP: Command = Command {
    spec: reads(
        Cuckoo,
        Spec::new(
            "cf.scandump",
            3,
            "key iterator",
            "Returns the next chunk of a cuckoo filter, for CF.LOADCHUNK.",
        ),
    ),
    run: |db, mut args, out| {
        let (key, iterator) = (args.key()?, args.integer_in_or(0..=i64::MAX, BAD_POSITION)?);
        let filter = db.read::<CuckooFilter>(key)?.ok_or(NOT_FOUND)?;
        let chunk = match (iterator as u64).checked_sub(1) {
            _ if filter.is_empty() => None,
            None => Some((0, filter.header())),
            Some(offset) => filter.run_from(offset, CHUNK_BYTES),
        };
        out.array(2);
        out.integer(chunk.as_ref().map_or(0, |(end, _)| *end as i64 + 1));
        out.optional_bulk(chunk.as_ref().map(|(_, bytes)| &bytes[..]));
        Ok(())
    },
};

const LOADCHUNK: Command = Command {
    spec: writes(
        Cuckoo,
        Spec::new(
            "cf.loadchunk",
            4,
            "key iterator data",
            "Restores a chunk that CF.SCANDUMP gave.",
        ),
    ),
    run: load_chunk,
};

fn load_chunk(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, iterator, chunk) = (args.key()?, args.next_or::<i64>(BAD_POSITION)?, args.bytes()?);
    match iterator {
        0 => return Err(BAD_POSITION),
        1 if db.check::<CuckooFilter>(key)? => return Err(EXISTS_ALREADY),
        1 => {
            let filter = CuckooFilter::from_header(chunk);
            return create(db, key, filter.map_err(|_| CommandError::new("Invalid header"))?, out);
        }
        _ => {}
    }
    let mut filter = db.write::<CuckooFilter>(key)?.ok_or(NOT_FOUND)?;
    let offset =
        u64::try_from(iterator).ok().and_then(|end| end.checked_sub(chunk.len() as u64 + 1));
    let loaded =
        offset.filter(|_| !chunk.is_empty()).and_then(|at| filter.load_chunk(at, chunk).ok());
    loaded.ok_or(CommandError::new("Couldn't load chunk!"))?;
    filter.commit_silently(1);
    out.ok();
    Ok(())
}
