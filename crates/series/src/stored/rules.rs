//! A stored rule. Each aggregator keeps only what it needs of its open bucket.

use redkite_pages::{FieldReader, FieldWriter};

use super::write_string;
use crate::Aggregator::{self, *};
use crate::aggregate::{SMALL, Tally};
use crate::{Buckets, Rule, Sample};

const NOT_OPEN: u64 = u64::MAX;

pub(super) fn save(rule: &Rule, out: &mut impl FieldWriter) {
    let Rule { ref destination, aggregator, buckets, ref open, ref tally } = *rule;
    let (start, serves) = (open.as_ref().map(|open| *open.start()), tally.serves(aggregator));
    write_string(out, destination);
    out.integers([buckets.duration(), buckets.origin(), aggregator as u64]);
    out.integers([start.unwrap_or(NOT_OPEN), serves.into()]);
    match aggregator {
        Min | Max | Range => {
            out.float(tally.max.max(f64::MIN));
            out.float(tally.min.min(f64::MAX));
        }
        Sum | Count | Last | CountNan | CountAll => out.float(tally.value(aggregator)),
        First => {
            out.float(if serves { tally.first.value } else { 0.0 });
            out.integer((!serves).into());
        }
        Avg => {
            // Once the sum has overflowed, the mean is stored in its place.
            let has_overflowed = !tally.sum.is_finite();
            out.float(if has_overflowed { tally.value(Avg) } else { tally.sum });
            out.float(tally.numbers as f64);
            out.integer(has_overflowed.into());
        }
        StdP | StdS | VarP | VarS => {
            out.float(tally.sum);
            out.float(tally.squares);
            out.integer(tally.numbers);
        }
        Twa => {
            out.float(tally.area);
            out.integer(tally.last.time);
            out.float(if serves { tally.last.value } else { 0.0 });
            let end = open.as_ref().map_or(0, |open| open.end().saturating_add(1));
            out.integers([start.unwrap_or(0), end, tally.first.time, tally.last.time]);
            out.integers([(!serves).into(), tally.numbers, 0]);
        }
    }
}

pub(super) fn load(fields: &mut impl FieldReader, version: u64) -> Option<Rule> {
    let destination = fields.string()?.into();
    let duration = fields.integer().filter(|&duration| duration > 0)?;
    let buckets = Buckets::new(duration, if version >= 6 { fields.integer()? } else { 0 });
    let aggregator = *Aggregator::ALL.get(fields.narrow::<usize>()?.checked_sub(1)?)?;
    let open = Some(fields.integer()?).filter(|&it| it != NOT_OPEN).map(|it| buckets.around(it));
    let serves = if version >= 9 { fields.integer()? != 0 } else { open.is_some() };
    let mut tally = Tally { numbers: 1, ..Tally::EMPTY };
    match aggregator {
        Min | Max | Range => {
            (tally.max, tally.min) = (fields.float()?, fields.float()?);
            if version < 6 {
                fields.integer()?;
            }
        }
        Sum => tally.sum = fields.float()?,
        Count | CountAll => tally.numbers = fields.float()? as u64,
        CountNan => (tally.numbers, tally.nans) = (0, fields.float()? as u64),
        Last => tally.last.value = fields.float()?,
        First => (tally.first.value, _) = (fields.float()?, fields.integer()?),
        Avg => {
            let (sum, count) = (fields.float()?, fields.float()?);
            tally.numbers = count as u64;
            (tally.sum, tally.small_sum) = match fields.integer()? {
                0 => (sum, sum * SMALL),
                _ => (f64::INFINITY, sum * SMALL * count),
            };
        }
        StdP | StdS | VarP | VarS => {
            (tally.sum, tally.squares, tally.numbers) =
                (fields.float()?, fields.float()?, fields.integer()?);
        }
        Twa => {
            tally.area = fields.float()?;
            tally.last = Sample { time: fields.integer()?, value: fields.float()? };
            let mut rest = [0; 7];
            rest.iter_mut().try_for_each(|field| fields.integer().map(|number| *field = number))?;
            tally.first = Sample { time: rest[2], ..tally.last };
        }
    }
    if version < 7 && matches!(aggregator, Sum | Count | Last) {
        fields.integer()?;
    }
    let tally = if serves { tally } else { Tally::EMPTY };
    (tally.numbers.max(tally.nans) < 1 << 62).then_some(Rule {
        destination,
        aggregator,
        buckets,
        open,
        tally,
    })
}
