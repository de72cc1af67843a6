//! Passing rows through a pipeline. They stream from one sort or grouping to the next.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use rand::{SeedableRng, rngs::SmallRng};
use smallvec::SmallVec;

use super::pipeline::{Arrange, Pipeline, Stage};
use super::reduce::{Reducer, State};
use super::supply::{Row, Supply};
use crate::Result;
use crate::budget::Budget;
use crate::matching::Top;
use crate::value::Value;

/// A row as it is sent: each name and value.
pub(in crate::commands) type Record = Vec<(Arc<[u8]>, Value)>;

type Sink<'a> = &'a mut dyn FnMut(Row) -> Result;

struct Runner<'a> {
    supply: Supply<'a>,
    budget: &'a Budget<'a>,
    /// How many rows there would be with no limit.
    total: usize,
}

impl Pipeline<'_> {
    /// Returns the rows at the end, and how many there would be with no limit.
    pub fn run(
        &self,
        rows: impl ExactSizeIterator<Item = Row>,
        supply: Supply<'_>,
        budget: &Budget<'_>,
        seed: u64,
    ) -> Result<(VecDeque<Record>, usize)> {
        let mut runner = Runner { supply, budget, total: rows.len() };
        let mut rows: Box<dyn Iterator<Item = Row>> = Box::new(rows);
        let mut stages = &self.stages[..];
        let gathers = |stage: &Stage| match stage {
            Stage::Arrange(arrange) => !arrange.keys.is_empty(),
            stage => matches!(stage, Stage::Group(..)),
        };
        while let Some(at) = stages.iter().position(gathers) {
            let mut feed = |sink: Sink<'_>| runner.stream(&mut rows, &stages[..at], sink);
            let gathered = match &stages[at] {
                Stage::Group(keys, reducers) => group(keys, reducers, &mut feed, budget, seed)
                    .inspect(|it| runner.total = it.len())?,
                Stage::Arrange(arrange) => sort(arrange, &mut feed, budget)?,
                _ => Vec::new(),
            };
            (rows, stages) = (Box::new(gathered.into_iter()), &stages[at + 1..]);
        }

        let names: Vec<_> =
            self.columns.iter().map(|it| it.is_shown.then(|| Arc::from(&*it.name))).collect();
        let mut records = VecDeque::new();
        runner.stream(&mut rows, stages, &mut |row| {
            let named = names.iter().zip(row.values).filter(|(_, value)| !value.is_absent());
            let mut record: Record =
                named.filter_map(|(name, it)| Some((name.clone()?, it))).collect();
            let named = record.len();
            if self.loads_all {
                supply.load_all(row.doc, &mut |name, value| {
                    if !record[..named].iter().any(|(known, _)| **known == *name) {
                        record.push((name.into(), value));
                    }
                });
            }
            let bytes = record_bytes(&record);
            records.push_back(record);
            budget.spend(10 + bytes / 16).and(budget.hold(bytes))
        })?;
        Ok((records, runner.total))
    }
}

pub(in crate::commands) fn record_bytes(record: &Record) -> usize {
    size_of::<Record>()
        + record.iter().map(|(name, value)| 16 + name.len() + value.bytes()).sum::<usize>()
}

impl Runner<'_> {
    fn stream(
        &mut self,
        rows: &mut dyn Iterator<Item = Row>,
        stages: &[Stage],
        sink: Sink<'_>,
    ) -> Result {
        let Self { supply, budget, .. } = *self;
        let mut reached = vec![0; stages.len()];
        'rows: for mut row in rows {
            budget.spend(2)?;
            for (stage, reached) in stages.iter().zip(&mut reached) {
                *reached += 1;
                match stage {
                    Stage::Load(loads) => supply.load(loads, &mut row, budget)?,
                    Stage::Apply(column, expression) => {
                        let value = expression.evaluate(&row.values, budget)?;
                        row.set(*column, if value.is_absent() { Value::Null } else { value });
                        budget.hold(row.bytes()).map(|()| budget.release(row.bytes()))?;
                    }
                    Stage::Filter(test) if !test.evaluate(&row.values, budget)?.is_true() => {
                        self.total = self.total.saturating_sub(1);
                        continue 'rows;
                    }
                    Stage::Arrange(limit) if *reached <= limit.offset => continue 'rows,
                    Stage::Arrange(limit) if *reached - limit.offset > limit.count => return Ok(()),
                    _ => {}
                }
            }
            sink(row)?;
        }
        Ok(())
    }
}

type Feed<'a> = &'a mut dyn FnMut(Sink<'_>) -> Result;

fn sort(arrange: &Arrange, feed: Feed<'_>, budget: &Budget<'_>) -> Result<Vec<Row>> {
    let ends_descending = arrange.keys.last().is_some_and(|key| key.1);
    let mut top = Top::new(
        arrange.offset.saturating_add(arrange.count),
        |a: &(usize, Row), b: &(usize, Row)| {
            let mut orders =
                arrange.keys.iter().map(|&(at, down)| a.1.get(at).sort_order(b.1.get(at), down));
            let tie = if ends_descending { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) };
            orders.find(|&order| order != Ordering::Equal).unwrap_or(tie)
        },
    );
    let mut arrivals = 0;
    feed(&mut |row| {
        budget.spend(5 * arrange.keys.len()).and(budget.hold(row.bytes()))?;
        arrivals += 1;
        top.offer((arrivals, row), |(_, row)| budget.release(row.bytes()));
        Ok(())
    })?;
    Ok(top.into_sorted().into_iter().skip(arrange.offset).map(|(_, row)| row).collect())
}

fn group(
    keys: &[usize],
    reducers: &[Reducer],
    feed: Feed<'_>,
    budget: &Budget<'_>,
    seed: u64,
) -> Result<Vec<Row>> {
    type Key = SmallVec<[Value; 4]>;
    let mut groups = HashMap::<Key, (usize, Vec<State>)>::default();
    let mut rng = SmallRng::seed_from_u64(seed);
    feed(&mut |row| {
        // A list puts its row in a group for each of its items.
        let choices = |column: &usize| match row.get(*column).items() {
            [] => &[Value::Null][..],
            items => items,
        };
        let combinations = keys.iter().map(|it| choices(it).len()).fold(1, usize::saturating_mul);
        for mut combination in 0..combinations {
            budget.spend(5 + keys.len() + reducers.len())?;
            let pick = |items: &[Value]| {
                let item = items[combination % items.len()].clone();
                combination /= items.len();
                item
            };
            let key: Key = keys.iter().map(choices).map(pick).collect();
            let (number, bytes) = (groups.len(), key.iter().map(Value::bytes).sum::<usize>());
            let start = || (number, reducers.iter().map(Reducer::start).collect());
            let (found, states) = groups.entry(key).or_insert_with(start);
            if *found == number {
                budget.hold(2 * size_of::<Row>() + bytes + size_of_val(&states[..]))?;
            }
            for (reducer, state) in reducers.iter().zip(states) {
                reducer.add(state, &row.values, &mut rng, budget)?;
            }
        }
        Ok(())
    })?;
    let mut groups = Vec::from_iter(groups);
    groups.sort_unstable_by_key(|(_, (number, _))| *number);
    let finish = |(mut values, (_, states)): (Key, (usize, Vec<State>))| {
        values.extend(reducers.iter().zip(states).map(|(reducer, state)| reducer.finish(state)));
        Row { doc: 0, values }
    };
    Ok(groups.into_iter().map(finish).collect())
}
