//! A query by labels, in two steps: reading each series that matches, and making the reply.

use std::borrow::Cow;
use std::collections::BTreeMap;

use redkite_protocol::Reply;
use redkite_series::{Aggregator, Labels, Rows, Series};

use super::filter::{Filter, Shown, begin_entry, begin_named};
use super::options::{after, arity};
use super::query::{RangeQuery, write_rows};
use super::{error, links, number};
use crate::{Args, CommandError, Db, Outcome};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Question {
    Keys,
    Last,
    Range,
    ReversedRange,
}

/// `TS.QUERYINDEX`, `TS.MGET`, `TS.MRANGE` or `TS.MREVRANGE`, for a caller that has the shards of
/// a cluster answer `TS._PART`, and merges their replies.
pub struct LabelQuery<'a> {
    filter: Filter<'a>,
    wanted: Wanted<'a>,
}

enum Wanted<'a> {
    Keys,
    Last { shown: Shown<'a>, wants_latest: bool },
    Ranges { shown: Shown<'a>, query: RangeQuery, grouping: Option<Grouping<'a>> },
}

struct Grouping<'a> {
    label: &'a [u8],
    reducer: Aggregator,
    is_reversed: bool,
    limit: usize,
}

/// What a query takes from one series.
pub(super) struct Reading<'d> {
    pub key: Cow<'d, [u8]>,
    pub labels: Labels,
    pub rows: Rows,
}

impl<'a> LabelQuery<'a> {
    pub(super) fn of(question: Question, mut args: Args<'a>) -> Result<Self, CommandError> {
        match question {
            Question::Keys => {
                Ok(Self { filter: Filter::parse(args.rest())?, wanted: Wanted::Keys })
            }
            Question::Last => {
                let mut filters = after(args, "FILTER").ok_or_else(|| arity(args))?;
                let (shown, wants_latest) = (Shown::parse(args)?, after(args, "LATEST").is_some());
                let filter = Filter::parse(filters.rest())?;
                Ok(Self { filter, wanted: Wanted::Last { shown, wants_latest } })
            }
            _ => Self::of_ranges(args, question == Question::ReversedRange),
        }
    }

    fn of_ranges(args: Args<'a>, is_reversed: bool) -> Result<Self, CommandError> {
        let mut query = RangeQuery::parse(args, is_reversed)?;
        let mut filters = after(args, "FILTER").ok_or_else(|| error("missing FILTER argument"))?;
        let (shown, grouping) = (Shown::parse(args)?, after(args, "GROUPBY"));
        let count = filters.len().checked_sub(grouping.map_or(0, |rest| rest.len() + 1));
        let filter = match count.ok_or_else(|| error("GROUPBY should always come after filter"))? {
            0 => return Err(error("missing labels for filter argument")),
            count => Filter::parse(filters.take(count)?)?,
        };
        let grouping = grouping.map(|rest| Grouping::parse(rest, &query)).transpose()?;

        // Unlike a lone series, a group has its first and last by time, whichever way it is read.
        let has_order = |it: &Aggregator| matches!(it, Aggregator::First | Aggregator::Last);
        if grouping.is_some() && is_reversed && query.aggregators().iter().any(has_order) {
            (query.query.is_reversed, query.query.limit) = (false, usize::MAX);
        }
        Ok(Self { filter, wanted: Wanted::Ranges { shown, query, grouping } })
    }

    /// The values in each row.
    pub(super) fn width(&self) -> usize {
        match &self.wanted {
            Wanted::Ranges { query, .. } => query.aggregators().len().max(1),
            _ => 1,
        }
    }

    /// Leaves out of `matches` what the caller may not read, or fails if samples would be missed.
    pub(super) fn admit<T>(&self, matches: &mut Vec<T>, may_read: impl Fn(&T) -> bool) -> Outcome {
        let count = matches.len();
        matches.retain(may_read);
        if matches.len() < count && !matches!(self.wanted, Wanted::Keys) {
            return Err(CommandError::new(concat!(
                "NOPERM TSDB: current user doesn't have read permission to one or more keys ",
                "that match the specified filter"
            )));
        }
        Ok(())
    }

    /// In order of key.
    pub(super) fn read<'d>(&mut self, db: &'d Db<'_>) -> Result<Vec<Reading<'d>>, CommandError> {
        let mut found = self.filter.find(db);
        self.admit(&mut found, |(key, _)| db.may_read(key))?;
        let read = |(key, series): (&'d [u8], Cow<'d, Series>)| {
            let rows = self.wanted.rows(db, key, &series)?;
            Ok(Reading { key: key.into(), labels: series.labels.clone(), rows })
        };
        found.into_iter().map(read).collect()
    }

    pub(super) fn write(&self, readings: Vec<Reading<'_>>, out: &mut Reply) {
        match &self.wanted {
            Wanted::Keys => {
                out.set(readings.len());
                readings.iter().for_each(|reading| out.bulk(&reading.key));
            }
            Wanted::Last { shown, .. } => {
                begin_named(out, readings.len());
                for Reading { key, labels, rows } in readings {
                    begin_entry(out, &key, 2);
                    shown.write(&labels, out);
                    match rows.iter().next() {
                        Some((time, values)) => number::write_row(out, time, values),
                        None => out.array(0),
                    }
                }
            }
            Wanted::Ranges { shown, query, grouping: None } => {
                begin_named(out, readings.len());
                for Reading { key, labels, rows } in readings {
                    begin_entry(out, &key, if out.is_resp3() { 3 } else { 2 });
                    shown.write(&labels, out);
                    let names = query.aggregators().iter().map(|it| it.name().as_bytes());
                    write_note(out, "aggregators", names);
                    write_rows(out, &rows);
                }
            }
            Wanted::Ranges { shown, grouping: Some(grouping), .. } => {
                grouping.write(readings, shown, out);
            }
        }
    }
}

impl Wanted<'_> {
    fn rows(&mut self, db: &Db<'_>, key: &[u8], series: &Series) -> Result<Rows, CommandError> {
        let mut rows = Rows::new(1);
        match self {
            Self::Keys => {}
            Self::Last { wants_latest, .. } => {
                db.lookup(key);
                if let Some(last) = links::last(db, key, series, *wants_latest) {
                    rows.push(last.time, &[last.value]);
                }
            }
            Self::Ranges { query, grouping, .. } => {
                db.lookup(key);
                if grouping.as_ref().is_none_or(|it| series.labels.get(it.label).is_some()) {
                    rows = query.run(db, key, series)?;
                }
            }
        }
        Ok(rows)
    }
}

impl<'a> Grouping<'a> {
    fn parse(mut args: Args<'a>, query: &RangeQuery) -> Result<Self, CommandError> {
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
        Ok(Self { label, reducer, is_reversed: query.query.is_reversed, limit: query.query.limit })
    }

    fn write(&self, readings: Vec<Reading<'_>>, shown: &Shown<'_>, out: &mut Reply) {
        let mut groups: BTreeMap<Vec<u8>, (Vec<_>, Vec<Rows>)> = BTreeMap::new();
        for Reading { key, labels, rows } in readings {
            let Some(value) = labels.get(self.label) else { continue };
            let (keys, all_rows) = groups.entry(value.into()).or_default();
            keys.push(key);
            all_rows.push(rows);
        }
        begin_named(out, groups.len());
        for (value, (keys, rows)) in groups {
            let (sources, reducer) = (keys.join(&b','), self.reducer.name().as_bytes());
            let labels =
                [(self.label, &value[..]), (b"__reducer__", reducer), (b"__source__", &sources)];
            // RESP3 has places of its own for the last two.
            let count = if out.is_resp3() && matches!(shown, Shown::All) { 1 } else { 3 };
            begin_entry(out, &[self.label, &value].join(&b'='), if out.is_resp3() { 4 } else { 2 });
            shown.write(&labels.into_iter().take(count).collect::<Labels>(), out);
            write_note(out, "reducers", [reducer].into_iter());
            write_note(out, "sources", keys.iter().map(|key| &key[..]));
            let mut rows = Rows::reduce(&rows, self.reducer, self.is_reversed);
            rows.truncate(self.limit);
            write_rows(out, &rows);
        }
    }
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
