//! Creating t-digests, adding to them and merging them.

use redkite_protocol::{Reply, parse_f64};
use redkite_sketches::TDigest;

use super::{NO_KEY, error};
use crate::sketches::{MERGED_KEYS, create, writes};
use crate::{Acl, Args, Command, CommandError, Db, Outcome, Spec};

const DEFAULT_COMPRESSION: u64 = 100;

pub(super) const CREATE: Command = Command {
    spec: writes(
        Acl::TDigest,
        Spec::new(
            "tdigest.create",
            -2,
            "key [COMPRESSION compression]",
            "Creates an empty t-digest.",
        ),
    ),
    run: |db, mut args, out| {
        if ![1, 3].contains(&args.len()) {
            return Err(CommandError::arity("tdigest.create"));
        }
        let key = args.key()?;
        if db.check::<TDigest>(key)? {
            return Err(error("key already exists"));
        }
        let compression = match args.keyword().as_deref() {
            None => DEFAULT_COMPRESSION,
            Some(b"COMPRESSION") => compression(&mut args)?,
            Some(_) => return Err(error("wrong keyword")),
        };
        create(db, key, new_digest(compression)?, out)
    },
};

fn compression(args: &mut Args<'_>) -> Result<u64, CommandError> {
    match args.next::<i64>() {
        Ok(compression @ 1..) => Ok(compression as u64),
        Ok(_) => Err(error("compression parameter needs to be a positive integer")),
        Err(_) => Err(error("error parsing compression parameter")),
    }
}

fn new_digest(compression: u64) -> Result<TDigest, CommandError> {
    TDigest::new(compression).map_err(|_| error("allocation failed"))
}

pub(super) const RESET: Command = Command {
    spec: writes(Acl::TDigest, Spec::new("tdigest.reset", 2, "key", "Empties a t-digest.")),
    run: |db, mut args, out| {
        let mut digest = db.write::<TDigest>(args.key()?)?.ok_or(NO_KEY)?;
        digest.clear();
        digest.commit_silently(1);
        out.ok();
        Ok(())
    },
};

pub(super) const ADD: Command = Command {
    spec: writes(
        Acl::TDigest,
        Spec::new("tdigest.add", -3, "key value [value ...]", "Adds observations to a t-digest."),
    ),
    run: add,
};

fn add(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let mut digest = db.write::<TDigest>(args.key()?)?.ok_or(NO_KEY)?;
    let parse = |text| match parse_f64(text) {
        Some(value) if value.is_finite() => Ok(value),
        Some(_) => Err(error("val parameter needs to be a finite number")),
        None => Err(error("error parsing val parameter")),
    };
    // The first needs no waiting room, so the usual lone value allocates nothing.
    let first = parse(args.bytes()?)?;
    let rest: Vec<_> = args.rest().map(parse).collect::<Result<_, _>>()?;
    for value in [first].into_iter().chain(rest) {
        digest.add(value).expect("the value is finite");
    }
    digest.commit_silently(1);
    out.ok();
    Ok(())
}

pub(super) const MERGE: Command = Command {
    spec: writes(
        Acl::TDigest,
        Spec::new(
            "tdigest.merge",
            -4,
            "destination numkeys source [source ...] [COMPRESSION compression] [OVERRIDE]",
            "Merges t-digests into one.",
        ),
    )
    .keys(MERGED_KEYS),
    run: merge,
};

fn merge(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let arity = || CommandError::arity("tdigest.merge");
    let key = args.key()?;
    let exists = db.check::<TDigest>(key)?;
    let names = match args.next::<i64>() {
        Ok(count @ 1..) => args.take(count as usize).map_err(|_| arity())?,
        Ok(_) => return Err(error("numkeys needs to be a positive integer")),
        Err(_) => return Err(error("error parsing numkeys")),
    };
    let (mut chosen, mut overrides, has_options) = (None, false, !args.is_empty());
    while let Some(word) = args.keyword() {
        match &*word {
            b"COMPRESSION" if args.is_empty() => return Err(arity()),
            b"COMPRESSION" if chosen.is_none() => chosen = Some(compression(&mut args)?),
            b"OVERRIDE" => overrides = true,
            _ => {}
        }
    }
    if has_options && chosen.is_none() && !overrides {
        return Err(error("wrong keyword"));
    }

    let kept = (exists && !overrides).then_some(key);
    let sources =
        kept.into_iter().chain(names.clone()).map(|name| db.read::<TDigest>(name)?.ok_or(NO_KEY));
    let sources: Vec<_> = sources.collect::<Result<_, _>>()?;
    let inherited = if kept.is_some() { &sources[..1] } else { &sources };
    let compression = chosen.or(inherited.iter().map(|source| source.compression()).max());
    let mut merged = new_digest(compression.unwrap_or(DEFAULT_COMPRESSION))?;
    for source in sources {
        merged.absorb(&source).map_err(|_| error("overflow detected"))?;
    }
    for name in names {
        super::estimate::settle(db, name)?;
    }
    let mut target = db.write_or_insert_with(key, || merged.clone())?;
    *target = merged;
    target.commit_silently(1);
    out.ok();
    Ok(())
}
