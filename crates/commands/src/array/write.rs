//! Setting and unsetting elements.

use redkite_keyspace::Array;
use redkite_protocol::Reply;

use super::{FAST, parse_index, parse_range, parse_unsigned, write_unsigned};
use crate::{
    Access, Acl, Args, Command, CommandError, Db, Event, EventClass, Flag, Keys, Outcome, Spec,
};

const fn event(name: &'static str) -> Event {
    Event::new(EventClass::Array, name)
}

const fn edits(spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RW_UPDATE)];
    spec.flags(&[Flag::Write]).acl(&[Acl::Array]).keys(KEY)
}

const fn grows(spec: Spec) -> Spec {
    edits(spec).flags(&[Flag::DenyOom])
}

const fn deletes(spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RW_DELETE)];
    edits(spec).keys(KEY)
}

pub(super) const SET: Command = Command {
    spec: grows(Spec::new(
        "arset",
        -4,
        "key index value [value ...]",
        "Sets elements in a row, and returns how many were unset.",
    ))
    .flags(FAST),
    run: |db, mut args, out| {
        let (key, first) = (args.key()?, parse_index(args.bytes()?)?);
        let count = args.len();
        let end =
            first.checked_add(count as u64).ok_or(CommandError::new("ERR array index overflow"))?;
        let mut array = db.write_or_create::<Array>(key)?;
        out.count(
            (first..end).zip(args.rest()).filter(|&(index, it)| array.set(index, it)).count(),
        );
        array.commit(event("arset"), count);
        Ok(())
    },
};

pub(super) const MSET: Command = Command {
    spec: grows(Spec::new(
        "armset",
        -4,
        "key index value [index value ...]",
        "Sets elements at any indexes, and returns how many were unset.",
    ))
    .flags(FAST),
    run: |db, mut args, out| {
        if args.len().is_multiple_of(2) {
            return Err(CommandError::arity("armset"));
        }
        let key = args.key()?;
        let pairs = args.rest().pairs().map(|(index, element)| Ok((parse_index(index)?, element)));
        let pairs: Vec<_> = pairs.collect::<Result<_, CommandError>>()?;
        let mut array = db.write_or_create::<Array>(key)?;
        out.count(pairs.iter().filter(|&&(index, element)| array.set(index, element)).count());
        array.commit(event("armset"), pairs.len());
        Ok(())
    },
};

pub(super) const INSERT: Command = Command {
    spec: grows(Spec::new(
        "arinsert",
        -3,
        "key value [value ...]",
        "Sets elements from the cursor on, and returns the last index.",
    ))
    .flags(FAST),
    run: |db, mut args, out| {
        let mut array = db.write_or_create::<Array>(args.key()?)?;
        let (first, count) = (array.cursor, args.len());
        let end = first
            .checked_add(count as u64)
            .ok_or(CommandError::new("ERR insert index overflow"))?;
        (first..end).zip(args.rest()).for_each(|(index, element)| _ = array.set(index, element));
        array.cursor = end;
        array.commit(event("arinsert"), count);
        write_unsigned(out, end - 1);
        Ok(())
    },
};

pub(super) const RING: Command = Command {
    spec: grows(Spec::new(
        "arring",
        -4,
        "key size value [value ...]",
        "As ARINSERT, going round in a ring of a given size.",
    )),
    run: ring,
};

fn ring(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let size = match args.next_or::<i64>(CommandError::new("ERR invalid size"))? {
        size @ 1.. => size as u64,
        _ => return Err(CommandError::new("ERR size must be positive")),
    };
    let (mut array, count) = (db.write_or_create::<Array>(key)?, args.len());
    array.fit_ring(size);
    for element in args.rest() {
        let index = array.cursor % size;
        array.set(index, element);
        array.cursor = index + 1;
    }
    write_unsigned(out, array.cursor - 1);
    array.commit(event("arring"), count);
    Ok(())
}

pub(super) const SEEK: Command = Command {
    spec: edits(Spec::new("arseek", 3, "key index", "Moves the cursor of ARINSERT and ARRING."))
        .flags(FAST),
    run: |db, mut args, out| {
        let (key, cursor) = (args.key()?, parse_unsigned(args.bytes()?)?);
        let array = db.write::<Array>(key)?;
        out.integer(array.is_some().into());
        if let Some(mut array) = array {
            array.cursor = cursor;
            array.commit(event("arseek"), 1);
        }
        Ok(())
    },
};

pub(super) const DEL: Command = Command {
    spec: deletes(Spec::new(
        "ardel",
        -3,
        "key index [index ...]",
        "Unsets elements, and returns how many were set.",
    ))
    .flags(FAST),
    run: |db, args, out| {
        delete(db, args, "ardel", out, |args| parse_index(args.bytes()?).map(|index| index..=index))
    },
};

pub(super) const DELRANGE: Command = Command {
    spec: deletes(Spec::new(
        "ardelrange",
        -4,
        "key start end [start end ...]",
        "Unsets ranges of elements, and returns how many were set.",
    )),
    run: |db, args, out| {
        if args.len().is_multiple_of(2) {
            return Err(CommandError::arity("ardelrange"));
        }
        delete(db, args, "ardelrange", out, |args| Ok(parse_range(args)?.0))
    },
};

fn delete(
    db: &mut Db<'_>,
    mut args: Args<'_>,
    name: &'static str,
    out: &mut Reply,
    parse: fn(&mut Args<'_>) -> Result<std::ops::RangeInclusive<u64>, CommandError>,
) -> Outcome {
    let (key, mut ranges) = (args.key()?, Vec::new());
    while !args.is_empty() {
        ranges.push(parse(&mut args)?);
    }
    let mut removed = 0;
    if let Some(mut array) = db.write::<Array>(key)? {
        removed = ranges.into_iter().map(|indexes| array.remove(indexes)).sum();
        array.commit(event(name), removed);
    }
    out.count(removed);
    Ok(())
}
