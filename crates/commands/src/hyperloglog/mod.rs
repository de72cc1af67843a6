//! HyperLogLog commands. A sketch is an ordinary string, which any string command may damage.

mod debug;

use std::borrow::Cow;

use redkite_keyspace::{Str, StrRef};
use redkite_protocol::Reply;
use redkite_sketches::{HyperLogLog, HyperLogLogError, Registers};

use crate::{
    Access, Acl, Args, Command, CommandError, Db, Event, EventClass, Flag, Keys, Outcome, Rest,
    Spec,
};

pub(crate) const COMMANDS: &[Command] =
    &[PFADD, PFCOUNT, PFMERGE, debug::PFDEBUG, debug::PFSELFTEST];

const ADDED: Event = Event::new(EventClass::String, "pfadd");

const PFADD: Command = Command {
    spec: Spec::new(
        "pfadd",
        -2,
        "key [element [element ...]]",
        "Adds elements to a HyperLogLog, and says whether it changed.",
    )
    .flags(&[Flag::Write, Flag::DenyOom, Flag::Fast])
    .acl(&[Acl::HyperLogLog])
    .keys(&[Keys::at(1, Access::RW_INSERT)]),
    run: pfadd,
};

fn pfadd(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, elements) = (args.key()?, args.rest());
    let limit = db.limits().hll_sparse_bytes;
    let mut string = db.write_or_insert_with(key, empty_sketch)?;
    let is_new = string.is_new();
    // Taking a string for editing is enough to change how it is held.
    if !matches!(&*string, Str::Paged(_)) {
        HyperLogLog::from_bytes(string.view().to_bytes())?;
    }
    // A damaged sparse sketch may take some elements before it refuses one.
    let backup = (elements.len() > 1 && !is_dense(&string)).then(|| string.clone());
    let added = edit(&mut string, |sketch| {
        let mut sketch = sketch.with_sparse_limit(limit);
        if is_new {
            sketch.forget_count();
        }
        elements.map(|element| sketch.insert(element).map(usize::from)).sum::<Result<usize, _>>()
    });
    if let (Err(_), Some(backup)) = (&added, backup) {
        *string = backup;
    }
    let changes = added? + usize::from(is_new);
    string.commit(ADDED, changes);
    out.integer((changes > 0).into());
    Ok(())
}

const PFCOUNT: Command = Command {
    spec: Spec::new(
        "pfcount",
        -2,
        "key [key ...]",
        "Estimates how many distinct elements one or more HyperLogLogs have seen.",
    )
    .flags(&[Flag::ReadOnly, Flag::MayReplicate])
    .acl(&[Acl::HyperLogLog])
    .keys(&[Keys::from(1, Access::RW.union(Access::ACCESS))]),
    run: pfcount,
};

fn pfcount(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let count = match args.len() {
        1 => count_and_cache(db, args.key()?)?,
        _ => union(db, args.rest())?.count(),
    };
    out.integer(count as i64);
    Ok(())
}

fn count_and_cache(db: &mut Db<'_>, key: &[u8]) -> Result<u64, CommandError> {
    let Some(sketch) = read(db, key)? else { return Ok(0) };
    let (count, was_cached) = (sketch.count()?, sketch.cached_count().is_some());
    if !was_cached && let Some(mut string) = db.write::<Str>(key)? {
        edit(&mut string, |mut sketch| {
            sketch.cache_count(count);
            Ok(())
        })?;
        string.commit_silently(1);
    }
    Ok(count)
}

const PFMERGE: Command = Command {
    spec: Spec::new(
        "pfmerge",
        -2,
        "destkey [sourcekey [sourcekey ...]]",
        "Adds everything that some HyperLogLogs have seen to another.",
    )
    .flags(&[Flag::Write, Flag::DenyOom])
    .acl(&[Acl::HyperLogLog])
    .keys(&[Keys::at(1, Access::RW_ACCESS_INSERT), Keys::from(2, Access::RO_ACCESS)]),
    run: pfmerge,
};

fn pfmerge(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let registers = union(db, args.clone().rest())?;
    let limit = db.limits().hll_sparse_bytes;
    let mut string = db.write_or_insert_with(args.key()?, empty_sketch)?;
    edit(&mut string, |sketch| sketch.with_sparse_limit(limit).merge(&registers))?;
    string.commit(ADDED, 1);
    out.ok();
    Ok(())
}

fn union(db: &Db<'_>, keys: Rest<'_>) -> Result<Registers, CommandError> {
    let mut registers = Registers::new();
    for key in keys {
        if let Some(sketch) = read(db, key)? {
            registers.merge(&sketch)?;
        }
    }
    Ok(registers)
}

fn empty_sketch() -> Str {
    HyperLogLog::new().into_bytes().into()
}

fn is_dense(string: &Str) -> bool {
    matches!(string, Str::Flat(bytes) if HyperLogLog::from_bytes(bytes).is_ok_and(|it| it.is_dense()))
}

fn read<'a>(
    db: &'a Db<'_>,
    key: &[u8],
) -> Result<Option<HyperLogLog<Cow<'a, [u8]>>>, CommandError> {
    db.read_string(key)?.map(|string| Ok(HyperLogLog::from_bytes(flatten(string)?)?)).transpose()
}

/// Runs `change` on the sketch in `string`: in place, unless the string is paged.
fn edit<T>(
    string: &mut Str,
    change: impl FnOnce(HyperLogLog<&mut Vec<u8>>) -> Result<T, HyperLogLogError>,
) -> Result<T, CommandError> {
    let mut bytes = match string {
        Str::Flat(bytes) => std::mem::take(bytes),
        Str::Paged(_) => flatten(string.view())?.into_owned(),
    };
    let outcome = HyperLogLog::from_bytes(&mut bytes).and_then(change);
    *string = bytes.into();
    Ok(outcome?)
}

/// The bytes of a string. A large one is not copied only to find that it is no sketch.
fn flatten(string: StrRef<'_>) -> Result<Cow<'_, [u8]>, HyperLogLogError> {
    if let StrRef::Paged(bitmap) = string {
        let mut header = [0; 16];
        bitmap.bits().read(0, &mut header);
        HyperLogLog::from_bytes(header)?;
    }
    Ok(string.to_bytes())
}

impl From<HyperLogLogError> for CommandError {
    fn from(error: HyperLogLogError) -> Self {
        Self::new(match error {
            HyperLogLogError::Corrupt => "INVALIDOBJ Corrupted HLL object detected",
            _ => "WRONGTYPE Key is not a valid HyperLogLog string value.",
        })
    }
}
