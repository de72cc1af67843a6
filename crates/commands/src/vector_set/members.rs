//! Reading a set's members and its shape.

use std::borrow::Cow;

use rand::Rng;
use redkite_protocol::Reply;
use redkite_vectors::set::{Member, Quantization, VectorSet};

use super::vector::reads;
use crate::{Args, Command, CommandError, Db, Flag, Outcome, Spec};

const fn fast(name: &'static str, arity: i32, syntax: &'static str, summary: &'static str) -> Spec {
    reads(Spec::new(name, arity, syntax, summary)).flags(&[Flag::Fast])
}

fn member<'s>(set: &'s Option<Cow<'_, VectorSet>>, name: &[u8]) -> Option<Member<'s>> {
    set.as_ref()?.get(name)
}

fn quantization_name(set: &VectorSet) -> &'static str {
    match set.quantization() {
        Quantization::Q8 => "int8",
        Quantization::Binary => "bin",
        _ => "f32",
    }
}

pub(super) const CARD: Command = Command {
    spec: fast("vcard", 2, "key", "Counts the elements of a vector set."),
    run: |db, mut args, out| {
        out.count(db.read::<VectorSet>(args.key()?)?.map_or(0, |set| set.len()));
        Ok(())
    },
};

pub(super) const DIM: Command = Command {
    spec: fast("vdim", 2, "key", "Returns the dimensions of the vectors that a vector set keeps."),
    run: |db, mut args, out| {
        let set = db.read::<VectorSet>(args.key()?)?;
        out.count(set.ok_or(CommandError::new("ERR key does not exist"))?.dimensions());
        Ok(())
    },
};

pub(super) const INFO: Command =
    Command { spec: fast("vinfo", 2, "key", "Describes a vector set."), run: info };

fn info(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let Some(set) = db.read::<VectorSet>(args.key()?)? else {
        out.null_array();
        return Ok(());
    };
    let counts = [
        ("hnsw-m", set.m()),
        ("vector-dim", set.dimensions()),
        ("projection-input-dim", set.projection().map_or(0, |matrix| matrix.inputs())),
        ("size", set.len()),
        ("max-level", set.top_layer()),
        ("attributes-count", set.with_attributes()),
        ("vset-uid", 0),
        ("hnsw-max-node-uid", set.insertions() as usize),
    ];
    out.map(1 + counts.len());
    out.simple("quant-type");
    out.simple(quantization_name(&set));
    for (label, count) in counts {
        out.simple(label);
        out.count(count);
    }
    Ok(())
}

pub(super) const ISMEMBER: Command = Command {
    spec: fast("vismember", 3, "key element", "Says whether a vector set has an element."),
    run: |db, mut args, out| {
        out.boolean(member(&db.read(args.key()?)?, args.bytes()?).is_some());
        Ok(())
    },
};

pub(super) const GETATTR: Command = Command {
    spec: fast(
        "vgetattr",
        3,
        "key element",
        "Returns the attributes of an element of a vector set.",
    ),
    run: |db, mut args, out| {
        out.optional_bulk(
            member(&db.read(args.key()?)?, args.bytes()?).and_then(Member::attributes),
        );
        Ok(())
    },
};

pub(super) const EMB: Command = Command {
    spec: fast(
        "vemb",
        -3,
        "key element [RAW]",
        "Returns the vector of an element of a vector set.",
    ),
    run: emb,
};

fn emb(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, name, is_raw) = (args.key()?, args.bytes()?, !args.is_empty());
    while args.eat("RAW") {}
    args.finish().map_err(|_| CommandError::new("ERR invalid option"))?;
    let set = db.read(key)?;
    match set.as_ref().zip(member(&set, name)) {
        None => out.null(),
        Some((set, member)) if is_raw => {
            let (kept, has_range) = (member.quantized(), set.quantization() == Quantization::Q8);
            out.array(3 + usize::from(has_range));
            out.simple(quantization_name(set));
            out.bulk(&kept.bytes);
            out.double(kept.norm.into());
            if has_range {
                out.double(kept.range.into());
            }
        }
        Some((set, member)) => {
            out.array(set.dimensions());
            member.vector().into_iter().for_each(|number| out.double(number.into()));
        }
    }
    Ok(())
}

/// Replies with the names at `ranks`.
fn names(out: &mut Reply, set: &VectorSet, ranks: impl ExactSizeIterator<Item = usize>) -> Outcome {
    if ranks.len() > out.room() / b"$0\r\n\r\n".len() {
        return Err(CommandError::REPLY_TOO_LARGE);
    }
    out.array(ranks.len());
    for rank in ranks {
        out.optional_bulk(set.at(rank).map(Member::name));
        if out.is_over_limit() {
            return Err(CommandError::REPLY_TOO_LARGE);
        }
    }
    Ok(())
}

pub(super) const RANDMEMBER: Command = Command {
    spec: reads(Spec::new(
        "vrandmember",
        -2,
        "key [count]",
        "Returns random elements of a vector set.",
    )),
    run: randmember,
};

fn randmember(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if args.len() > 2 {
        return Err(CommandError::arity("VRANDMEMBER"));
    }
    let (key, mut rng) = (args.key()?, db.rng());
    let count = args.optional::<i64>();
    let count = count.map_err(|_| CommandError::new("ERR COUNT value is not an integer"))?;
    let set = if count == Some(0) { None } else { db.read::<VectorSet>(key)? };
    match (set, count) {
        (None, None) => out.null(),
        (None, Some(_)) => out.array(0),
        (Some(set), None) => {
            out.optional_bulk(set.at(rng.random_range(0..set.len())).map(Member::name))
        }
        (Some(set), Some(count @ ..0)) => {
            let draws = (0..count.unsigned_abs() as usize).map(|_| rng.random_range(0..set.len()));
            names(out, &set, draws)?;
        }
        (Some(set), Some(count)) => {
            let ranks =
                rand::seq::index::sample(&mut rng, set.len(), set.len().min(count as usize));
            names(out, &set, ranks.into_iter())?;
        }
    }
    Ok(())
}

pub(super) const RANGE: Command = Command {
    spec: reads(Spec::new(
        "vrange",
        -4,
        "key start end [count]",
        "Returns the elements of a vector set in a range of names.",
    )),
    run: range,
};

fn range(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if args.len() > 4 {
        return Err(CommandError::arity("VRANGE"));
    }
    let (key, start, end) = (args.key()?, args.bytes()?, args.bytes()?);
    let count = args.optional::<i64>().map_err(|_| CommandError::new("ERR invalid COUNT value"))?;
    let is_bound = |text: &[u8]| matches!(text, b"-" | b"+" | [b'[' | b'(', _, ..]);
    let refusal = match (start, end) {
        _ if !is_bound(start) => Some("ERR invalid start range format"),
        _ if !is_bound(end) => Some("ERR invalid end range format"),
        (b"+", _) | (_, b"-") => {
            Some("ERR '-' can only be used as first argument, '+' only as second")
        }
        _ => None,
    };
    refusal.map(CommandError::new).map_or(Ok(()), Err)?;
    let Some(set) = db.read::<VectorSet>(key)? else {
        out.array(0);
        return Ok(());
    };
    // `past` is the bracket that puts a bound after the name in it.
    let rank = |bound: &[u8], past: u8| match bound {
        [bracket, name @ ..] if !name.is_empty() => {
            set.rank(name) + usize::from(*bracket == past && set.get(name).is_some())
        }
        b"-" => 0,
        _ => set.len(),
    };
    let limit = count.and_then(|count| usize::try_from(count).ok()).unwrap_or(usize::MAX);
    names(out, &set, (rank(start, b'(')..rank(end, b'[')).take(limit))
}
