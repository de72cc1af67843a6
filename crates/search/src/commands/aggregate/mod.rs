//! FT.AGGREGATE.

mod cursor;
mod pipeline;
mod reduce;
mod run;
mod supply;

use redkite_protocol::Reply;

pub use self::cursor::Cursor;
pub(super) use self::cursor::write_record;
pub(super) use self::pipeline::Pipeline;
pub(super) use self::supply::{Row, Supply};
use super::envelope::Warnings;
use super::options::Options;
use super::part::{Role, at};
use super::source::Reader;
use crate::args::Args;
use crate::budget::Budget;
use crate::index::Index;
use crate::matching::{Hit, Ruler};
use crate::value::Value;
use crate::{Result, Surroundings};

const USUAL_BATCH: usize = 1000;

/// Writes the reply, or returns the rows if they are to be read through a cursor. Also returns the
/// number of matches.
pub(super) fn aggregate<'a>(
    index: &'a Index,
    mut args: Args<'a>,
    role: Role<'_>,
    around: &Surroundings<'_>,
    out: &mut Reply,
) -> Result<(usize, Option<Cursor>)> {
    let (text, settings) = (args.bytes("the query")?, &around.settings);
    let (mut options, mut stages) = (Options::new(index, settings), Vec::new());
    let (mut has_scores, mut has_cursor) = (false, false);
    let (mut batch, mut max_idle) = (USUAL_BATCH, settings.cursor_max_idle);
    while let Some((word, keyword)) = args.keyword() {
        let start = args;
        match &*keyword {
            "ADDSCORES" => has_scores = true,
            "WITHCURSOR" => has_cursor = true,
            "COUNT" if has_cursor => batch = args.parsed("COUNT")?,
            "MAXIDLE" if has_cursor => {
                max_idle = args.parsed::<u64>("MAXIDLE")?.min(settings.cursor_max_idle)
            }
            _ if Pipeline::skip(&keyword, &mut args)? => stages.push((keyword, start)),
            _ => options.take(word, &keyword, &mut args)?,
        }
    }
    let budget = &Budget::new(around, options.timeout);
    let query = options.parse(text, budget)?;
    let distances = query.distances();
    let given =
        distances.iter().map(|&(name, _)| name).chain(has_scores.then_some(&b"__score"[..]));
    let mut pipeline = Pipeline::new(index, given);
    stages.into_iter().try_for_each(|(keyword, args)| pipeline.add(&keyword, args, settings))?;

    let (given, seed) = (distances.len() + usize::from(has_scores), around.now as u64);
    let (found, mut cursor) = if let Role::Merge(mut part) = role {
        query.nearest.as_ref().inspect(|(_, count)| part.keep_nearest(*count, 1));
        let start = |(doc, row): (usize, &Vec<Value>)| Row {
            doc: doc as u32,
            values: (1..=given).map(|place| at(row, place).clone()).collect(),
        };
        let rows = part.rows.iter().enumerate().map(start);
        let results = pipeline.run(rows, Supply::Shipped(&part.rows), budget, seed)?;
        (part.total, Cursor::new(results, part.warnings))
    } else {
        let mut matches = options.matcher(around, budget, has_scores).run(&query)?;
        let (found, warnings) =
            (matches.hits.len(), Warnings::new(index, matches.has_cut_expansion));
        let rulers = distances
            .iter()
            .map(|(_, probe)| Ruler::new(index, probe))
            .collect::<Result<Vec<_>>>()?;
        budget.spend(found + rulers.iter().map(|ruler| ruler.steps(found)).sum::<usize>())?;
        if query.nearest.is_none() {
            matches.hits.sort_by_key(|hit| index.standing(hit.doc).sequence);
        }
        let mut rows = matches.hits.iter().map(|&Hit { doc, score }| {
            let distances =
                rulers.iter().map(|it| it.distance(doc).map_or(Value::Absent, Value::Number));
            Row {
                doc,
                values: distances.chain(has_scores.then_some(Value::Number(score))).collect(),
            }
        });
        let reader = Reader::new(index, around.documents, options.dialect);
        if let Role::Shard(part) = role {
            (part.total, part.warnings) = (found, warnings);
            rows.try_for_each(|row| part.add(pipeline.ship(row, reader, budget)?, budget))?;
            return Ok((found, None));
        }
        (found, Cursor::new(pipeline.run(rows, Supply::Documents(reader), budget, seed)?, warnings))
    };
    if !has_cursor {
        cursor.write_batch(out);
        return Ok((found, None));
    }
    (cursor.batch, cursor.max_idle) = (if batch == 0 { USUAL_BATCH } else { batch }, max_idle);
    Ok((found, Some(cursor)))
}
