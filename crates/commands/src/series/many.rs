//! The commands that read the series that a filter chooses.

use redkite_protocol::Reply;

use super::label_query::{LabelQuery, Question};
use super::searches;
use crate::{Args, Command, Db, Outcome, Spec};

pub(super) const QUERYINDEX: Command = Command {
    spec: searches(Spec::new(
        "ts.queryindex",
        -2,
        "filter [filter ...]",
        "Returns the keys of the time series whose labels match.",
    )),
    run: |db, args, out| answer(Question::Keys, db, args, out),
};

pub(super) const MGET: Command = Command {
    spec: searches(Spec::new(
        "ts.mget",
        -3,
        "[LATEST] [WITHLABELS | SELECTED_LABELS label [label ...]] FILTER filter [filter ...]",
        "Returns the last sample of each time series whose labels match.",
    )),
    run: |db, args, out| answer(Question::Last, db, args, out),
};

const SYNTAX: &str = "from to [LATEST] [FILTER_BY_TS timestamp [timestamp ...]] [FILTER_BY_VALUE min max] [WITHLABELS | SELECTED_LABELS label [label ...]] [COUNT count] [ALIGN align] [AGGREGATION aggregators duration] [BUCKETTIMESTAMP time] [EMPTY] FILTER filter [filter ...] [GROUPBY label REDUCE reducer]";

pub(super) const MRANGE: Command = Command {
    spec: searches(Spec::new(
        "ts.mrange",
        -4,
        SYNTAX,
        "As TS.RANGE, for each time series whose labels match, or for groups of them.",
    )),
    run: |db, args, out| answer(Question::Range, db, args, out),
};

pub(super) const MREVRANGE: Command = Command {
    spec: searches(Spec::new(
        "ts.mrevrange",
        -4,
        SYNTAX,
        "As TS.MRANGE, from the latest to the earliest.",
    )),
    run: |db, args, out| answer(Question::ReversedRange, db, args, out),
};

fn answer(question: Question, db: &Db<'_>, args: Args<'_>, out: &mut Reply) -> Outcome {
    let mut query = LabelQuery::of(question, args)?;
    let readings = query.read(db)?;
    query.write(readings, out);
    Ok(())
}
