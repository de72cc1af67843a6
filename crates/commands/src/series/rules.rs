//! Compaction rules.

use redkite_protocol::Reply;
use redkite_series::{Buckets, Rule};

use super::{editing, edits, error, event, existing, links, query};
use crate::{Access, Args, Command, CommandError, Db, Keys, Outcome, Spec};

const BOTH_KEYS: &[Keys] = &[Keys::range(1, 2, 1, Access::RW_ACCESS_UPDATE)];

pub(super) const CREATERULE: Command = Command {
    spec: edits(Spec::new(
        "ts.createrule",
        -5,
        "source destination AGGREGATION aggregator duration [alignment]",
        "Has a time series downsampled into another from now on.",
    ))
    .keys(BOTH_KEYS),
    run: create,
};

fn create(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (from, to) = (args.key()?, args.key()?);
    if !(3..=4).contains(&args.len()) || !args.eat("AGGREGATION") {
        return Err(CommandError::arity("ts.createrule"));
    }
    let (aggregators, duration) = query::aggregators(&mut args)?;
    let origin = match args.is_empty() {
        true => 0,
        false => args.integer_in_or(0..=i64::MAX, error("Couldn't parse alignTimestamp"))? as u64,
    };
    let [aggregator] = aggregators[..] else {
        return Err(error("CREATERULE requires exactly one aggregation type"));
    };
    if from == to {
        return Err(error("the source key and destination key should be different"));
    }
    if links::with_feeding_rule(db, from, &*existing(db, from)?, |_| ()).is_some() {
        return Err(error("the source key already has a source rule"));
    }
    let destination = existing(db, to)?;
    if !links::live_rules(db, to, &destination).is_empty() {
        return Err(error("the destination key already has a dst rule"));
    }
    if links::with_feeding_rule(db, to, &destination, |_| ()).is_some() {
        return Err(error("the destination key already has a src rule"));
    }

    links::prune(db, from);
    links::prune(db, to);
    let mut source = editing(db, from)?;
    source.add_rule(Rule::new(to, aggregator, Buckets::new(duration, origin)));
    source.commit(event("ts.createrule:src"), 1);
    let mut destination = editing(db, to)?;
    destination.source = Some(from.into());
    destination.commit(event("ts.createrule:dest"), 1);
    out.ok();
    Ok(())
}

pub(super) const DELETERULE: Command = Command {
    spec: edits(Spec::new(
        "ts.deleterule",
        3,
        "source destination",
        "Stops a time series being downsampled into another.",
    ))
    .keys(BOTH_KEYS),
    run: |db, mut args, out| {
        let (from, to) = (args.key()?, args.key()?);
        if !links::live_rules(db, from, &*existing(db, from)?)
            .iter()
            .any(|it| it.destination() == to)
        {
            return Err(error("compaction rule does not exist"));
        }
        let mut source = editing(db, from)?;
        source.retain_rules(|destination| destination != to);
        source.commit(event("ts.deleterule:src"), 1);
        let mut destination = editing(db, to)?;
        destination.source = None;
        destination.commit(event("ts.deleterule:dest"), 1);
        out.ok();
        Ok(())
    },
};
