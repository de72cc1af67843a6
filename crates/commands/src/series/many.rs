//! Reading the series that a filter chooses.

use std::collections::BTreeMap;

use redkite_protocol::Reply;
use redkite_series::{Aggregator, Labels, Rows};

use super::filter::{Filter, Shown, begin_entry, begin_named};
use super::options::{after, arity};
use super::query::{RangeQuery, write_rows};
use super::range::write_last;
use super::{error, searches};
use crate::{Args, Command, CommandError, Db, Outcome, Spec};

pub(super) const QUERYINDEX: Command = Command {
    spec: searches(Spec::new(
        "ts.queryindex",
        -2,
        "filter [filter ...]",
        "Returns the keys of the time series whose labels match.",
    )),
    run: |db, mut args, out| {
        let mut found = Filter::parse(args.rest())?.find(db);
        found.retain(|(key, _)| db.may_read(key));
        out.set(found.len());
        found.iter().for_each(|(key, _)| out.bulk(key));
        Ok(())
    },
};

pub(super) const MGET: Command = Command {
    spec: searches(Spec::new(
        "ts.mget",
        -3,
        "[LATEST] [WITHLABELS | SELECTED_LABELS label [label ...]] FILTER filter [filter ...]",
        "Returns the last sample of each time series whose labels match.",
    )),
    run: |db, args, out| {
        let mut filters = after(args, "FILTER").ok_or_else(|| arity(args))?;
        let (shown, wants_latest) = (Shown::parse(args)?, after(args, "LATEST").is_some());
        let found = Filter::parse(filters.rest())?.read(db)?;
        begin_named(out, found.len());
        for (key, series) in found {
            begin_entry(out, key, 2);
            shown.write(&series.labels, out);
            write_last(db, key, &series, wants_latest, out);
        }
        Ok(())
    },
};

const SYNTAX: &str = "from to [LATEST] [FILTER_BY_TS timestamp [timestamp ...]] [FILTER_BY_VALUE min max] [WITHLABELS | SELECTED_LABELS label [label ...]] [COUNT count] [ALIGN align] [AGGREGATION aggregators duration] [BUCKETTIMESTAMP time] [EMPTY] FILTER filter [filter ...] [GROUPBY label REDUCE reducer]";

pub(super) const MRANGE: Command = Command {
    spec: searches(Spec::new(
        "ts.mrange",
        -4,
        SYNTAX,
        "As TS.RANGE, for each time series whose labels match, or for groups of them.",
    )),
    run: |db, args, out| ranges(db, args, false, out),
};

pub(super) const MREVRANGE: Command = Command {
    spec: searches(Spec::new(
        "ts.mrevrange",
        -4,
        SYNTAX,
        "As TS.MRANGE, from the latest to the earliest.",
    )),
    run: |db, args, out| ranges(db, args, true, out),
};

fn ranges(db: &mut Db<'_>, args: Args<'_>, is_reversed: bool, out: &mut Reply) -> Outcome {
    let mut query = RangeQuery::parse(args, is_reversed)?;
    let mut filters = after(args, "FILTER").ok_or_else(|| error("missing FILTER argument"))?;
    let (shown, grouping) = (Shown::parse(args)?, after(args, "GROUPBY"));
    let count = filters.len().checked_sub(grouping.map_or(0, |rest| rest.len() + 1));
    let filter = match count.ok_or_else(|| error("GROUPBY should always come after filter"))? {
        0 => return Err(error("missing labels for filter argument")),
        count => Filter::parse(filters.take(count)?)?,
    };
    let grouping = grouping.map(|rest| parse_grouping(rest, &query)).transpose()?;

    let found = filter.read(db)?;
    let Some((label, reducer)) = grouping else {
        let all = found.iter().map(|(key, series)| query.run(db, key, series));
        let all: Vec<_> = all.collect::<Result<_, _>>()?;
        begin_named(out, found.len());
        for ((key, series), rows) in found.iter().zip(all) {
            begin_entry(out, key, if out.is_resp3() { 3 } else { 2 });
            shown.write(&series.labels, out);
            write_note(
                out,
                "aggregators",
                query.aggregators().iter().map(|it| it.name().as_bytes()),
            );
            write_rows(out, &rows);
        }
        return Ok(());
    };

    // Unlike a lone series, a group has its first and last by time, whichever way it is read.
    let limit = query.query.limit;
    if query.aggregators().iter().any(|it| matches!(it, Aggregator::First | Aggregator::Last))
        && is_reversed
    {
        (query.query.is_reversed, query.query.limit) = (false, usize::MAX);
    }
    let mut groups: BTreeMap<_, (Vec<&[u8]>, Vec<Rows>)> = BTreeMap::new();
    for (key, series) in &found {
        let Some(value) = series.labels.get(label) else { continue };
        let (keys, rows) = groups.entry(value).or_default();
        keys.push(key);
        rows.push(query.run(db, key, series)?);
    }
    begin_named(out, groups.len());
    for (value, (keys, rows)) in groups {
        let (sources, reducer_name) = (keys.join(&b','), reducer.name().as_bytes());
        let labels = [(label, value), (b"__reducer__", reducer_name), (b"__source__", &sources)];
        // RESP3 has places of its own for the last two.
        let count = if out.is_resp3() && matches!(shown, Shown::All) { 1 } else { 3 };
        begin_entry(out, &[label, value].join(&b'='), if out.is_resp3() { 4 } else { 2 });
        shown.write(&labels.into_iter().take(count).collect::<Labels>(), out);
        write_note(out, "reducers", [reducer_name].into_iter());
        write_note(out, "sources", keys.into_iter());
        let mut rows = Rows::reduce(&rows, reducer, is_reversed);
        rows.truncate(limit);
        write_rows(out, &rows);
    }
    Ok(())
}

fn parse_grouping<'a>(
    mut args: Args<'a>,
    query: &RangeQuery,
) -> Result<(&'a [u8], Aggregator), CommandError> {
    let (Ok(label), true, Ok(name), true) =
        (args.bytes(), args.eat("REDUCE"), args.bytes(), args.is_empty())
    else {
        return Err(arity(args));
    };
    let reducer = Aggregator::from_name(name).filter(|reducer| reducer.ignores_order());
    let reducer = reducer.ok_or_else(|| error("Invalid reducer type"))?;
    if query.aggregators().len() > 1 {
        return Err(error("GROUPBY is not allowed when multiple aggregators are specified"));
    }
    Ok((label, reducer))
}

/// A part of an entry that only RESP3 has.
fn write_note<'a>(out: &mut Reply, name: &str, words: impl ExactSizeIterator<Item = &'a [u8]>) {
    if out.is_resp3() {
        out.map(1);
        out.bulk(name.as_bytes());
        out.array(words.len());
        words.for_each(|word| out.bulk(word));
    }
}
