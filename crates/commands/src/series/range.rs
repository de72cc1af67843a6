//! Reading one series.

use redkite_protocol::Reply;

use super::query::{RangeQuery, write_rows};
use super::{error, existing, links, number, reads};
use crate::{Args, Command, CommandError, Db, Flag, Outcome, Spec};

pub(super) const GET: Command = Command {
    spec: reads(Spec::new(
        "ts.get",
        -2,
        "key [LATEST]",
        "Returns the last sample of a time series.",
    ))
    .flags(&[Flag::Fast]),
    run: |db, mut args, out| {
        if args.len() > 2 {
            return Err(CommandError::arity("ts.get"));
        }
        let key = args.key()?;
        let (series, wants_latest) = (existing(db, key)?, args.eat("LATEST"));
        args.finish().map_err(|_| error("wrong 3rd argument"))?;
        match links::last(db, key, &series, wants_latest) {
            Some(sample) => number::write_row(out, sample.time, &[sample.value]),
            None => out.array(0),
        }
        Ok(())
    },
};

const SYNTAX: &str = "key from to [LATEST] [FILTER_BY_TS timestamp [timestamp ...]] [FILTER_BY_VALUE min max] [COUNT count] [ALIGN align] [AGGREGATION aggregators duration] [BUCKETTIMESTAMP time] [EMPTY]";

pub(super) const RANGE: Command = Command {
    spec: reads(Spec::new(
        "ts.range",
        -4,
        SYNTAX,
        "Returns the samples between two times, or their aggregates.",
    )),
    run: |db, args, out| range(db, args, false, out),
};

pub(super) const REVRANGE: Command = Command {
    spec: reads(Spec::new(
        "ts.revrange",
        -4,
        SYNTAX,
        "As TS.RANGE, from the latest to the earliest.",
    )),
    run: |db, args, out| range(db, args, true, out),
};

fn range(db: &mut Db<'_>, mut args: Args<'_>, is_reversed: bool, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let series = existing(db, key)?;
    write_rows(out, &RangeQuery::parse(args, is_reversed)?.run(db, key, &series)?);
    Ok(())
}
