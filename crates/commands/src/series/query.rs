//! The options of a range query, and running one.

use std::ops::RangeInclusive;

use redkite_protocol::{Reply, parse_i64};
use redkite_series::{Aggregation, Aggregator, BucketTime, Buckets, Query, Rows, Series};

use super::options::{after, arity};
use super::{error, links, number};
use crate::{Args, CommandError, Db};

const MOST_AGGREGATORS: usize = 16;
const MOST_FILTERED_TIMES: usize = 128;
/// Empty buckets cost time and memory that no stored data accounts for.
const MOST_EMPTY_BUCKETS: u64 = 10_000_000;

fn time(text: &[u8]) -> Option<u64> {
    parse_i64(text)?.try_into().ok()
}

pub(super) fn times(args: &mut Args<'_>) -> Result<RangeInclusive<u64>, CommandError> {
    let (from, to) = (args.bytes()?, args.bytes()?);
    let from = if from == b"-" { Some(0) } else { time(from) };
    let to = if to == b"+" { Some(i64::MAX as u64) } else { time(to) };
    Ok(from.ok_or_else(|| error("wrong fromTimestamp"))?
        ..=to.ok_or_else(|| error("wrong toTimestamp"))?)
}

/// What follows AGGREGATION: names between commas, and a duration.
pub(super) fn aggregators(args: &mut Args<'_>) -> Result<(Vec<Aggregator>, u64), CommandError> {
    let (Ok(names), Ok(duration)) = (args.bytes(), args.next::<i64>()) else {
        return Err(error("Couldn't parse AGGREGATION"));
    };
    let parse = |(place, name): (usize, &[u8])| match name {
        [] if !names.is_empty() => Err(error("Empty aggregation type in list")),
        _ if place == MOST_AGGREGATORS => Err(error("Too many aggregation types")),
        _ => Aggregator::from_name(name).ok_or_else(|| error("Unknown aggregation type")),
    };
    let aggregators =
        names.split(|&byte| byte == b',').enumerate().map(parse).collect::<Result<_, _>>()?;
    if duration <= 0 {
        return Err(error("bucketDuration must be greater than zero"));
    }
    Ok((aggregators, duration as u64))
}

pub(super) struct RangeQuery {
    pub query: Query,
    wants_latest: bool,
}

impl RangeQuery {
    /// Reads two times, and the options among all that follows them.
    pub fn parse(mut args: Args<'_>, is_reversed: bool) -> Result<Self, CommandError> {
        let mut ends = args;
        let (from, to) = times(&mut args)?.into_inner();
        let mut query = Query::between(from, to);
        query.is_reversed = is_reversed;
        if let Some(count) = count_option(args) {
            let count = count.peek().ok_or_else(|| error("COUNT argument is missing"))?;
            query.limit = match parse_i64(count).ok_or_else(|| error("Couldn't parse COUNT"))? {
                count @ 1.. => count as usize,
                _ => return Err(error("Invalid COUNT value")),
            };
        }
        query.aggregation = aggregation(args, [ends.bytes()?, ends.bytes()?])?;
        if let Some(mut bounds) = after(args, "FILTER_BY_VALUE") {
            if bounds.len() < 2 {
                return Err(error("FILTER_BY_VALUE one or more arguments are missing"));
            }
            let min = bounds.next().map_err(|_| error("Couldn't parse MIN"))?;
            query.only_values = Some(min..=bounds.next().map_err(|_| error("Couldn't parse MAX"))?);
        }
        if let Some(mut listed) = after(args, "FILTER_BY_TS") {
            let mut times: Vec<_> =
                listed.rest().map_while(time).take(MOST_FILTERED_TIMES).collect();
            if times.is_empty() {
                return Err(error("FILTER_BY_TS one or more arguments are missing"));
            }
            times.sort_unstable();
            query.only_times = Some(times);
        }
        Ok(Self { query, wants_latest: after(args, "LATEST").is_some() })
    }

    pub fn aggregators(&self) -> &[Aggregator] {
        self.query.aggregation.as_ref().map_or(&[], |aggregation| &aggregation.aggregators)
    }

    /// All the runs of one command share its allowance of empty buckets.
    pub fn run(&mut self, db: &Db<'_>, key: &[u8], series: &Series) -> Result<Rows, CommandError> {
        let latest = self.wants_latest.then(|| links::latest(db, key, series)).flatten();
        let rows = self.query.run(series, latest).map_err(|refusal| error(&refusal.to_string()))?;
        if let Some(aggregation) = self.query.aggregation.as_mut().filter(|it| it.most_empty > 0) {
            let empty = rows.len().saturating_sub(series.retained().0) as u64;
            aggregation.most_empty = aggregation.most_empty.saturating_sub(empty).max(1);
        }
        Ok(rows)
    }
}

/// `count` is also the name of an aggregator and of a reducer.
fn count_option(mut args: Args<'_>) -> Option<Args<'_>> {
    while !args.eat("COUNT") {
        _ = args.eat("AGGREGATION") || args.eat("REDUCE");
        args.optional_bytes()?;
    }
    Some(args)
}

fn aggregation(
    args: Args<'_>,
    [from, to]: [&[u8]; 2],
) -> Result<Option<Aggregation>, CommandError> {
    let given = after(args, "AGGREGATION").map(|mut rest| aggregators(&mut rest)).transpose()?;
    let mut bucket_time = BucketTime::Start;
    if let Some(mut rest) = after(args, "BUCKETTIMESTAMP").filter(|_| given.is_some()) {
        bucket_time = match &*rest.keyword().ok_or_else(|| arity(args))? {
            b"-" | b"START" => BucketTime::Start,
            b"~" | b"MID" => BucketTime::Middle,
            b"+" | b"END" => BucketTime::End,
            _ => return Err(error("unknown BUCKETTIMESTAMP parameter")),
        };
    }
    let mut origin = Ok(0);
    if let Some(mut rest) = after(args, "ALIGN") {
        let word = rest.keyword().ok_or_else(|| arity(args))?;
        origin = match &*word {
            b"-" | b"START" => {
                time(from).ok_or("start alignment can only be used with explicit start timestamp")
            }
            b"+" | b"END" => {
                time(to).ok_or("end alignment can only be used with explicit end timestamp")
            }
            _ => Ok(time(word.original()).ok_or_else(|| error("unknown ALIGN parameter"))?),
        };
        if given.is_none() {
            return Err(error("ALIGN parameter can only be used with AGGREGATION"));
        }
    }
    let Some((aggregators, duration)) = given else { return Ok(None) };
    let mut aggregation =
        Aggregation::new(aggregators, Buckets::new(duration, origin.map_err(error)?));
    aggregation.time = bucket_time;
    aggregation.most_empty = after(args, "EMPTY").map_or(0, |_| MOST_EMPTY_BUCKETS);
    Ok(Some(aggregation))
}

pub(super) fn write_rows(out: &mut Reply, rows: &Rows) {
    out.array(rows.len());
    rows.iter().for_each(|(time, values)| number::write_row(out, time, values));
}
