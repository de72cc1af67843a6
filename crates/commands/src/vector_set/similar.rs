//! Searching a set, and looking at its graph.

use redkite_protocol::{Reply, parse_f64};
use redkite_vectors::Error;
use redkite_vectors::set::{Filter, Member, Similar, VectorSet};

use super::vector::{ef, input_mismatch, reads, size_mismatch, vector};
use crate::{Args, Command, CommandError, Db, Flag, Outcome, Spec};

pub(super) const SIM: Command = Command {
    spec: reads(Spec::new(
        "vsim",
        -4,
        "key <ELE element | FP32 vector | VALUES num value [value ...]> [WITHSCORES] [WITHATTRIBS] [COUNT count] [EPSILON delta] [EF search-exploration-factor] [FILTER expression] [FILTER-EF max-filtering-effort] [TRUTH] [NOTHREAD]",
        "Returns the elements of a vector set that are most like a vector or an element.",
    )),
    run: sim,
};

/// What is given beside each name.
#[derive(Clone, Copy, Default)]
struct Extras {
    scores: bool,
    attributes: bool,
}

fn sim(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let Some(set) = db.read::<VectorSet>(args.key()?)? else {
        out.array(0);
        return Ok(());
    };
    let target = if args.eat("ELE") {
        set.get(args.bytes()?).ok_or(CommandError::new("ERR element not found in set"))?.vector()
    } else {
        vector(&mut args)?
    };
    let (len, kept) = (target.len(), set.dimensions());
    match set.projection().map(|matrix| matrix.inputs()) {
        Some(inputs) if len != kept && len != inputs => return Err(input_mismatch(len, inputs)),
        None if len != kept => return Err(size_mismatch(len, kept)),
        _ => {}
    }
    let (options, extras) = options(args)?;
    let found = set.similar(&target, &options).map_err(|_| size_mismatch(len, kept))?;
    reply(out, &found, extras);
    Ok(())
}

fn options(mut args: Args<'_>) -> Result<(Similar, Extras), CommandError> {
    let (mut options, mut extras, mut is_exact) = (Similar::default(), Extras::default(), false);
    let positive = |args: &mut Args<'_>, refusal| {
        args.integer_in_or(1..=i64::MAX, CommandError::new(refusal)).map(|number| number as usize)
    };
    while let Some(word) = args.keyword() {
        match (&*word, args.is_empty()) {
            (b"WITHSCORES", _) => extras.scores = true,
            (b"WITHATTRIBS", _) => extras.attributes = true,
            (b"TRUTH", _) => is_exact = true,
            (b"NOTHREAD", _) => {}
            (b"COUNT", false) => options.count = positive(&mut args, "ERR invalid COUNT")?,
            (b"EF", false) => options.ef = Some(ef(&mut args)?),
            (b"FILTER", false) => options.filter = Some(filter(args.bytes()?)?),
            (b"FILTER-EF", false) => {
                options.filter_effort = Some(positive(&mut args, "ERR invalid FILTER-EF")?);
            }
            (b"EPSILON", false) => {
                let epsilon = parse_f64(args.bytes()?).filter(|&epsilon| epsilon > 0.0);
                options.epsilon = epsilon.ok_or(CommandError::new("ERR invalid EPSILON"))?;
            }
            _ => return Err(CommandError::new("ERR syntax error in VSIM command")),
        }
    }
    options.ef = options.ef.filter(|_| !is_exact);
    Ok((options, extras))
}

fn filter(text: &[u8]) -> Result<Filter, CommandError> {
    Filter::parse(text).map_err(|error| {
        let position = if let Error::Filter { position } = error { position } else { 0 };
        let near = String::from_utf8_lossy(&text[position..]);
        CommandError::formatted(format_args!(
            "ERR syntax error in FILTER expression near: {near:.128}"
        ))
    })
}

fn reply(out: &mut Reply, found: &[(Member<'_>, f64)], extras: Extras) {
    let extra_count = usize::from(extras.scores) + usize::from(extras.attributes);
    let is_map = out.is_resp3() && extra_count > 0;
    if is_map {
        out.map(found.len())
    } else {
        out.array(found.len() * (1 + extra_count))
    }
    for &(member, score) in found {
        out.bulk(member.name());
        if is_map && extra_count > 1 {
            out.array(extra_count);
        }
        if extras.scores {
            out.double(score);
        }
        if extras.attributes {
            out.optional_bulk(member.attributes());
        }
    }
}

pub(super) const LINKS: Command = Command {
    spec: reads(Spec::new(
        "vlinks",
        -3,
        "key element [WITHSCORES]",
        "Returns the neighbours of an element in each layer of a vector set's graph.",
    ))
    .flags(&[Flag::Fast]),
    run: links,
};

fn links(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, name) = (args.key()?, args.bytes()?);
    let extras = Extras { scores: args.eat("WITHSCORES"), attributes: false };
    args.finish().map_err(|_| CommandError::arity("VLINKS"))?;
    let set = db.read::<VectorSet>(key)?;
    let Some(member) = set.as_ref().and_then(|set| set.get(name)) else {
        out.null();
        return Ok(());
    };
    out.array(member.level() + 1);
    for layer in (0..=member.level()).rev() {
        reply(out, &member.links(layer).collect::<Vec<_>>(), extras);
    }
    Ok(())
}
