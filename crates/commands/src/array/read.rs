//! Reading elements by index, and describing an array.

use std::ops::ControlFlow;

use redkite_keyspace::Array;
use redkite_protocol::Reply;

use super::{FAST, parse_index, parse_limit, parse_range, reads, write_unsigned};
use crate::{Args, Command, CommandError, Db, Outcome, Spec};

/// Unset elements cost a reply that no stored data accounts for.
const MOST_IN_A_RANGE: u64 = 1_000_000;

fn write_element(array: Option<&Array>, index: u64, out: &mut Reply) {
    match array {
        Some(array) => array.with(index, |element| out.optional_bulk(element)),
        None => out.null(),
    }
}

pub(super) const GET: Command = Command {
    spec: reads(Spec::new("arget", 3, "key index", "Returns the element at an index.")).flags(FAST),
    run: |db, mut args, out| {
        let array = db.read(args.key()?)?;
        write_element(array.as_deref(), parse_index(args.bytes()?)?, out);
        Ok(())
    },
};

pub(super) const MGET: Command = Command {
    spec: reads(Spec::new(
        "armget",
        -3,
        "key index [index ...]",
        "Returns the elements at several indexes.",
    ))
    .flags(FAST),
    run: |db, mut args, out| {
        let array = db.read(args.key()?)?;
        let indexes: Vec<_> = args.rest().map(parse_index).collect::<Result<_, _>>()?;
        out.array(indexes.len());
        indexes.into_iter().for_each(|index| write_element(array.as_deref(), index, out));
        Ok(())
    },
};

pub(super) const GETRANGE: Command = Command {
    spec: reads(Spec::new(
        "argetrange",
        4,
        "key start end",
        "Returns every element of a range, set or not.",
    )),
    run: get_range,
};

fn get_range(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, (indexes, is_reversed)) = (args.key()?, parse_range(&mut args)?);
    let (array, len) = (db.read::<Array>(key)?, indexes.end() - indexes.start() + 1);
    if len > MOST_IN_A_RANGE {
        return Err(CommandError::formatted(format_args!(
            "ERR range exceeds maximum of {MOST_IN_A_RANGE} items"
        )));
    }
    let (first, mut written) = (if is_reversed { *indexes.end() } else { *indexes.start() }, 0);
    out.array(len as usize);
    if let Some(array) = array {
        array.scan(indexes, is_reversed, |index, element| {
            (written..index.abs_diff(first)).for_each(|_| out.null());
            written = index.abs_diff(first) + 1;
            out.bulk(element);
            ControlFlow::Continue(())
        });
    }
    (written..len).for_each(|_| out.null());
    Ok(())
}

pub(super) const SCAN: Command = Command {
    spec: reads(Spec::new(
        "arscan",
        -4,
        "key start end [LIMIT limit]",
        "Returns the elements of a range that are set, with their indexes.",
    )),
    run: scan,
};

fn scan(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, (indexes, is_reversed)) = (args.key()?, parse_range(&mut args)?);
    let array = db.read::<Array>(key)?.unwrap_or_default();
    let limit = match args.len() {
        0 => usize::MAX,
        2 => args.expect("LIMIT").and_then(|()| parse_limit(&mut args))?,
        _ => return Err(CommandError::arity("arscan")),
    };
    let mut left = array.count_in(indexes.clone()).min(limit);
    out.array(left);
    array.scan(indexes, is_reversed, |index, element| {
        out.array(2);
        write_unsigned(out, index);
        out.bulk(element);
        left -= 1;
        if left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    Ok(())
}

pub(super) const LASTITEMS: Command = Command {
    spec: reads(Spec::new(
        "arlastitems",
        -3,
        "key count [REV]",
        "Returns the elements that were appended last.",
    )),
    run: |db, mut args, out| {
        let (key, count) =
            (args.key()?, args.next_or::<i64>(CommandError::new("ERR invalid COUNT"))?);
        if count <= 0 {
            out.array(0);
            return Ok(());
        }
        if args.len() > 1 {
            return Err(CommandError::arity("arlastitems"));
        }
        let is_newest_first = args.eat("REV");
        args.finish()?;
        let array = db.read::<Array>(key)?.unwrap_or_default();
        let mut indexes: Vec<_> =
            array.newest_first().take(array.count().min(count as usize)).collect();
        if !is_newest_first {
            indexes.reverse();
        }
        out.array(indexes.len());
        indexes.into_iter().for_each(|index| write_element(Some(&array), index, out));
        Ok(())
    },
};

pub(super) const LEN: Command = Command {
    spec: reads(Spec::new(
        "arlen",
        2,
        "key",
        "Returns one more than the highest index that is set.",
    ))
    .flags(FAST),
    run: |db, mut args, out| {
        write_unsigned(out, db.read::<Array>(args.key()?)?.map_or(0, |array| array.end()));
        Ok(())
    },
};

pub(super) const COUNT: Command = Command {
    spec: reads(Spec::new("arcount", 2, "key", "Returns how many elements are set.")).flags(FAST),
    run: |db, mut args, out| {
        out.count(db.read::<Array>(args.key()?)?.map_or(0, |array| array.count()));
        Ok(())
    },
};

pub(super) const NEXT: Command = Command {
    spec: reads(Spec::new("arnext", 2, "key", "Returns the index that ARINSERT would set next."))
        .flags(FAST),
    run: |db, mut args, out| {
        match db.read::<Array>(args.key()?)?.map_or(0, |array| array.cursor) {
            cursor @ ..=Array::MAX_INDEX => write_unsigned(out, cursor),
            _ => out.null(),
        }
        Ok(())
    },
};

pub(super) const INFO: Command = Command {
    spec: reads(Spec::new("arinfo", -2, "key [FULL]", "Describes an array.")),
    run: info,
};

/// A run stands for one of Redis's slices.
fn info(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, is_full) = (args.key()?, args.eat("FULL"));
    args.finish()?;
    let array = db.read::<Array>(key)?.ok_or(CommandError::NO_SUCH_KEY)?;
    let (mut runs, mut elements) = ([0; 2], [0; 2]);
    for (len, is_dense) in array.runs() {
        runs[usize::from(is_dense)] += 1;
        elements[usize::from(is_dense)] += len;
    }
    let [sparse, dense] = runs;
    let figures = [
        ("count", array.count() as u64),
        ("len", array.end()),
        ("next-insert-index", array.cursor % u64::MAX),
        ("slices", sparse + dense),
        ("directory-size", sparse + dense),
        ("super-dir-entries", 0),
        ("slice-size", Array::RUN_LEN as u64),
        ("dense-slices", dense),
        ("sparse-slices", sparse),
    ];
    let mean = |kind: usize| elements[kind] as f64 / runs[kind].max(1) as f64;
    let means = [
        ("avg-dense-size", mean(1)),
        ("avg-dense-fill", dense.min(1) as f64),
        ("avg-sparse-size", mean(0)),
    ];
    let (figures, means) =
        if is_full { (&figures[..], &means[..]) } else { (&figures[..7], &[][..]) };
    out.map(figures.len() + means.len());
    for &(name, figure) in figures {
        out.bulk(name.as_bytes());
        write_unsigned(out, figure);
    }
    for &(name, mean) in means {
        out.bulk(name.as_bytes());
        out.double(mean);
    }
    Ok(())
}
