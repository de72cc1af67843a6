//! Asking a t-digest.

use std::borrow::Cow;

use redkite_protocol::{Reply, parse_f64, parse_i64};
use redkite_sketches::{Distribution, TDigest};

use super::{NO_KEY, error};
use crate::sketches::{describe, reads};
use crate::{Acl, Args, Command, CommandError, Db, Outcome, Spec};

const VALUES: &str = "key value [value ...]";
const RANKS: &str = "key rank [rank ...]";

fn existing<'a>(db: &'a Db<'_>, key: &[u8]) -> Result<Cow<'a, TDigest>, CommandError> {
    db.read(key)?.ok_or(NO_KEY)
}

/// Merges the buffer, so that the next question need not. As in RedisBloom, that is no write.
pub(super) fn settle(db: &mut Db<'_>, key: &[u8]) -> Outcome {
    let digest = db.peek(key).and_then(|item| item.get::<TDigest>().ok());
    if digest.is_some_and(|digest| digest.buffered().0 > 0)
        && let Some(mut digest) = db.write::<TDigest>(key)?
    {
        digest.settle();
    }
    Ok(())
}

/// Parses every question, and gives `answer` each one with the distribution and its total, which
/// an empty digest lacks.
fn ask<Q: Copy>(
    db: &mut Db<'_>,
    args: Args<'_>,
    out: &mut Reply,
    parse: impl Fn(&[u8]) -> Result<Q, CommandError>,
    answer: impl Fn(Option<(Distribution<'_>, f64)>, Q, &mut Reply),
) -> Outcome {
    ask_settling_if(db, args, out, parse, |_, _| true, answer)
}

/// As [`ask`], but leaves the buffer as it is unless some question `needs_it`.
fn ask_settling_if<Q: Copy>(
    db: &mut Db<'_>,
    mut args: Args<'_>,
    out: &mut Reply,
    parse: impl Fn(&[u8]) -> Result<Q, CommandError>,
    needs_it: impl Fn(Q, &TDigest) -> bool,
    answer: impl Fn(Option<(Distribution<'_>, f64)>, Q, &mut Reply),
) -> Outcome {
    let key = args.key()?;
    db.check::<TDigest>(key)?.then_some(()).ok_or(NO_KEY)?;
    let questions: Vec<_> = args.rest().map(parse).collect::<Result<_, _>>()?;
    let digest = db.peek(key).and_then(|item| item.get::<TDigest>().ok());
    if digest.is_some_and(|digest| questions.iter().any(|&question| needs_it(question, &digest))) {
        settle(db, key)?;
    }
    let digest = existing(db, key)?;
    out.array(questions.len());
    let mut answer_all = |known: Option<(Distribution<'_>, f64)>| {
        questions.iter().for_each(|&question| answer(known, question, out));
    };
    if digest.estimate(|all| answer_all(Some((all, digest.len() as f64)))).is_none() {
        answer_all(None);
    }
    Ok(())
}

fn number(text: &[u8], name: &str) -> Result<f64, CommandError> {
    parse_f64(text).ok_or_else(|| error(&format!("error parsing {name}")))
}

pub(super) const MIN: Command = Command {
    spec: reads(
        Acl::TDigest,
        Spec::new("tdigest.min", 2, "key", "Returns the least observation in a t-digest."),
    ),
    run: |db, mut args, out| {
        out.double(existing(db, args.key()?)?.range().map_or(f64::NAN, |(min, _)| min));
        Ok(())
    },
};

pub(super) const MAX: Command = Command {
    spec: reads(
        Acl::TDigest,
        Spec::new("tdigest.max", 2, "key", "Returns the greatest observation in a t-digest."),
    ),
    run: |db, mut args, out| {
        out.double(existing(db, args.key()?)?.range().map_or(f64::NAN, |(_, max)| max));
        Ok(())
    },
};

pub(super) const QUANTILE: Command = Command {
    spec: reads(
        Acl::TDigest,
        Spec::new(
            "tdigest.quantile",
            -3,
            "key quantile [quantile ...]",
            "Estimates the values that given fractions of the observations are below.",
        ),
    ),
    run: |db, args, out| {
        let parse = |text: &[u8]| match number(text, "quantile")? {
            fraction @ 0.0..=1.0 => Ok(fraction),
            _ => Err(error("quantile should be in [0,1]")),
        };
        ask(db, args, out, parse, |known, fraction, out| {
            out.double(known.map_or(f64::NAN, |(all, _)| all.quantile(fraction)));
        })
    },
};

pub(super) const CDF: Command = Command {
    spec: reads(
        Acl::TDigest,
        Spec::new(
            "tdigest.cdf",
            -3,
            VALUES,
            "Estimates the fractions of the observations that are below given values.",
        ),
    ),
    run: |db, args, out| {
        ask(
            db,
            args,
            out,
            |text| number(text, "cdf"),
            |known, value, out| {
                out.double(known.map_or(f64::NAN, |(all, _)| all.cdf(value)));
            },
        )
    },
};

pub(super) const RANK: Command = Command {
    spec: reads(
        Acl::TDigest,
        Spec::new(
            "tdigest.rank",
            -3,
            VALUES,
            "Estimates how many observations are below given values.",
        ),
    ),
    run: |db, args, out| {
        rank(db, args, out, |below, _| if below == 0.0 { -1.0 } else { (below - 0.5).ceil() })
    },
};

pub(super) const REVRANK: Command = Command {
    spec: reads(
        Acl::TDigest,
        Spec::new(
            "tdigest.revrank",
            -3,
            VALUES,
            "Estimates how many observations are above given values.",
        ),
    ),
    run: |db, args, out| {
        rank(
            db,
            args,
            out,
            |below, total| if below == total { -1.0 } else { total - below.round() },
        )
    },
};

/// `place` turns the observations below a value, and their total, into its rank.
fn rank(db: &mut Db<'_>, args: Args<'_>, out: &mut Reply, place: fn(f64, f64) -> f64) -> Outcome {
    let is_inside = |value, digest: &TDigest| {
        digest.range().is_some_and(|(least, greatest)| (least..=greatest).contains(&value))
    };
    let parse = |text: &[u8]| number(text, "value");
    ask_settling_if(db, args, out, parse, is_inside, |known, value, out| {
        out.integer(known.map_or(-2, |(all, total)| place(all.cdf(value) * total, total) as i64));
    })
}

pub(super) const BYRANK: Command = Command {
    spec: reads(
        Acl::TDigest,
        Spec::new(
            "tdigest.byrank",
            -3,
            RANKS,
            "Estimates the observations at given ranks, from the least.",
        ),
    ),
    run: |db, args, out| by_rank(db, args, out, f64::INFINITY, |rank, _| rank),
};

pub(super) const BYREVRANK: Command = Command {
    spec: reads(
        Acl::TDigest,
        Spec::new(
            "tdigest.byrevrank",
            -3,
            RANKS,
            "Estimates the observations at given ranks, from the greatest.",
        ),
    ),
    run: |db, args, out| {
        by_rank(db, args, out, f64::NEG_INFINITY, |rank, total| total - rank - 1.0)
    },
};

fn by_rank(
    db: &mut Db<'_>,
    args: Args<'_>,
    out: &mut Reply,
    beyond: f64,
    from_least: fn(f64, f64) -> f64,
) -> Outcome {
    let parse = |text: &[u8]| match parse_i64(text) {
        Some(rank @ 0..) => Ok(rank as f64),
        Some(_) => Err(error("rank needs to be non negative")),
        None => Err(error("error parsing rank")),
    };
    let is_inside = |rank, digest: &TDigest| 0.0 < rank && rank < digest.len() as f64;
    ask_settling_if(db, args, out, parse, is_inside, |known, rank, out| {
        out.double(match known {
            None => f64::NAN,
            Some((_, total)) if rank >= total => beyond,
            Some((all, _)) if rank == 0.0 => all.quantile(if beyond > 0.0 { 0.0 } else { 1.0 }),
            Some((all, total)) => all.quantile(from_least(rank, total) / total),
        });
    })
}

pub(super) const TRIMMED_MEAN: Command = Command {
    spec: reads(
        Acl::TDigest,
        Spec::new(
            "tdigest.trimmed_mean",
            4,
            "key low_cut_quantile high_cut_quantile",
            "Estimates the mean of the observations between two quantiles.",
        ),
    ),
    run: |db, mut args, out| {
        let key = args.key()?;
        db.check::<TDigest>(key)?.then_some(()).ok_or(NO_KEY)?;
        let low = number(args.bytes()?, "low_cut_percentile")?;
        let high = number(args.bytes()?, "high_cut_percentile")?;
        if ![low, high].iter().all(|cut| (0.0..=1.0).contains(cut)) {
            return Err(error("low_cut_percentile and high_cut_percentile should be in [0,1]"));
        }
        if low >= high {
            return Err(error("low_cut_percentile should be lower than high_cut_percentile"));
        }
        settle(db, key)?;
        out.double(
            existing(db, key)?.estimate(|all| all.trimmed_mean(low, high)).unwrap_or(f64::NAN),
        );
        Ok(())
    },
};

pub(super) const INFO: Command = Command {
    spec: reads(Acl::TDigest, Spec::new("tdigest.info", 2, "key", "Describes a t-digest.")),
    run: |db, mut args, out| {
        let digest = existing(db, args.key()?)?;
        let (merged, buffered, capacity) =
            (digest.merged(), digest.buffered(), digest.capacity() as u64);
        describe(
            out,
            &[
                ("Compression", digest.compression()),
                ("Capacity", capacity),
                ("Merged nodes", merged.0 as u64),
                ("Unmerged nodes", buffered.0 as u64),
                ("Merged weight", merged.1),
                ("Unmerged weight", buffered.1),
                ("Observations", digest.len()),
                ("Total compressions", digest.merges()),
                // When full, and with the overhead that RedisBloom counts.
                ("Memory usage", 80 + 16 * capacity),
            ],
        );
        Ok(())
    },
};
