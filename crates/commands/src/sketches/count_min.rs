//! Count-min sketch commands.

use std::borrow::Cow;

use redkite_protocol::{Reply, parse_i64};
use redkite_sketches::{CountMin, SketchError};

use super::{MERGED_KEYS, create, describe, reads, writes};
use crate::{Acl, Args, Command, CommandError, Db, Outcome, Spec};

pub(crate) const COMMANDS: &[Command] = &[INITBYDIM, INITBYPROB, INCRBY, QUERY, MERGE, INFO];

const NO_KEY: CommandError = CommandError::new("CMS: key does not exist");
const MISMATCH: CommandError = CommandError::new("CMS: width/depth is not equal");

const INITBYDIM: Command = Command {
    spec: writes(
        Acl::CountMin,
        Spec::new(
            "cms.initbydim",
            4,
            "key width depth",
            "Creates a count-min sketch of a given size.",
        ),
    ),
    run: |db, args, out| {
        init(db, args, out, |args| {
            let width =
                args.integer_in_or(1..=i64::MAX, CommandError::new("CMS: invalid width"))?;
            let depth =
                args.integer_in_or(1..=i64::MAX, CommandError::new("CMS: invalid depth"))?;
            Ok(CountMin::new(width as u64, depth as u64))
        })
    },
};

const INITBYPROB: Command = Command {
    spec: writes(
        Acl::CountMin,
        Spec::new(
            "cms.initbyprob",
            4,
            "key error probability",
            "Creates a count-min sketch of a given accuracy.",
        ),
    ),
    run: |db, args, out| {
        init(db, args, out, |args| {
            let mut share = |error| {
                args.next()
                    .ok()
                    .filter(|&it: &f64| it > 0.0 && it < 1.0)
                    .ok_or(CommandError::new(error))
            };
            let error = share("CMS: invalid overestimation value")?;
            Ok(CountMin::with_error(error, share("CMS: invalid prob value")?))
        })
    },
};

fn init(
    db: &mut Db<'_>,
    mut args: Args<'_>,
    out: &mut Reply,
    parse: fn(&mut Args<'_>) -> Result<Result<CountMin, SketchError>, CommandError>,
) -> Outcome {
    let key = args.key()?;
    if db.peek(key).is_some() {
        return Err(CommandError::new("CMS: key already exists"));
    }
    let sketch = parse(&mut args)?.map_err(|_| CommandError::new("CMS: invalid init arguments"))?;
    create(db, key, sketch, out)
}

const INCRBY: Command = Command {
    spec: writes(
        Acl::CountMin,
        Spec::new(
            "cms.incrby",
            -4,
            "key item increment [item increment ...]",
            "Adds to the counts of items in a count-min sketch, and returns them.",
        ),
    ),
    run: increment,
};

fn increment(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if args.len().is_multiple_of(2) {
        return Err(CommandError::arity("cms.incrby"));
    }
    let mut sketch = db.write::<CountMin>(args.key()?)?.ok_or(NO_KEY)?;
    let pairs = args.rest().pairs().map(|(item, times)| match parse_i64(times) {
        Some(times @ 0..) => Ok((item, times as u64)),
        Some(_) => Err(CommandError::new("CMS: Number cannot be negative")),
        None => Err(CommandError::new("CMS: Cannot parse number")),
    });
    pairs.clone().try_for_each(|pair| pair.map(drop))?;
    out.array(pairs.len());
    for (item, times) in pairs.flatten() {
        match sketch.add(item, times) {
            u32::MAX => out.error("CMS: INCRBY overflow"),
            count => out.integer(count.into()),
        }
    }
    sketch.commit_silently(1);
    Ok(())
}

const QUERY: Command = Command {
    spec: reads(
        Acl::CountMin,
        Spec::new(
            "cms.query",
            -3,
            "key item [item ...]",
            "Estimates the counts of items in a count-min sketch.",
        ),
    ),
    run: |db, mut args, out| {
        let sketch = existing(db, args.key()?)?;
        out.array(args.len());
        args.rest().for_each(|item| out.integer(sketch.count(item).into()));
        Ok(())
    },
};

const MERGE: Command = Command {
    spec: writes(
        Acl::CountMin,
        Spec::new(
            "cms.merge",
            -4,
            "destination numkeys source [source ...] [WEIGHTS weight [weight ...]]",
            "Replaces a count-min sketch with the weighted sum of others.",
        ),
    )
    .keys(MERGED_KEYS),
    run: merge,
};

fn merge(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let target = existing(db, key)?;
    let count = match args.next_or::<i64>(CommandError::new("CMS: invalid numkeys"))? {
        ..=0 => return Err(CommandError::new("CMS: Number of keys must be positive")),
        count => count as usize,
    };
    match args.clone().rest().position(|word| word.eq_ignore_ascii_case(b"WEIGHTS")) {
        None if args.len() != count => return Err(CommandError::new("CMS: wrong number of keys")),
        Some(at) if at != count || args.len() != 2 * count + 1 => {
            return Err(CommandError::new("CMS: wrong number of keys/weights"));
        }
        _ => {}
    }
    let (names, mut weights) = (args.take(count)?, args.rest().skip(1));
    let mut sources = Vec::new();
    for name in names {
        let weight = weights.next().map_or(Some(1), parse_i64);
        let weight = weight.ok_or(CommandError::new("CMS: invalid weight value"))?;
        let source = existing(db, name)?;
        if (source.width(), source.depth()) != (target.width(), target.depth()) {
            return Err(MISMATCH);
        }
        sources.push((source, weight));
    }
    let sources: Vec<_> = sources.iter().map(|(source, weight)| (&**source, *weight)).collect();
    let sum =
        CountMin::weighted_sum(&sources).map_err(|_| CommandError::new("CMS: MERGE overflow"))?;
    let mut target = db.write(key)?.ok_or(NO_KEY)?;
    *target = sum;
    target.commit_silently(1);
    out.ok();
    Ok(())
}

const INFO: Command = Command {
    spec: reads(Acl::CountMin, Spec::new("cms.info", 2, "key", "Describes a count-min sketch.")),
    run: |db, mut args, out| {
        let sketch = existing(db, args.key()?)?;
        describe(
            out,
            &[("width", sketch.width()), ("depth", sketch.depth()), ("count", sketch.total())],
        );
        Ok(())
    },
};

fn existing<'a>(db: &'a Db<'_>, key: &[u8]) -> Result<Cow<'a, CountMin>, CommandError> {
    db.read(key)?.ok_or(NO_KEY)
}
