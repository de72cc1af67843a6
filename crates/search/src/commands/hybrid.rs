//! FT.HYBRID: a text search and a vector search, fused into one ranking.

use std::collections::BTreeMap;

use redkite_protocol::Reply;
use redkite_vectors::Metric;

use super::aggregate::{Pipeline, Row, Supply, write_record};
use super::envelope::Warnings;
use super::options::{Options, property};
use super::part::{Part, Role, at};
use super::source::Reader;
use crate::args::{self, Args, unknown};
use crate::budget::Budget;
use crate::error::{refusal, refuse, shown};
use crate::index::{Doc, Index};
use crate::matching::{Hit, Hits, Matcher, Ruler, Top};
use crate::query::{Node, Probe, Query};
use crate::schema::Kind;
use crate::value::Value;
use crate::{Result, Surroundings};

const TEXT: usize = 0;
const VECTOR: usize = 1;
const FUSED: usize = 2;

enum Fusion {
    /// The sum of `1 / (constant + rank)`.
    Ranks { constant: f64 },
    /// The weights of the two scores.
    Linear([f64; 2]),
}

struct Hybrid<'a> {
    options: Options<'a>,
    text: &'a [u8],
    field: &'a [u8],
    vector: &'a [u8],
    filter: &'a [u8],
    count: usize,
    radius: Option<f64>,
    /// Options for the probe.
    tuning: Vec<(&'a [u8], &'a [u8])>,
    fusion: Fusion,
    /// How many of each side's best are fused.
    window: usize,
    /// What to call the score of each side, and the fused one.
    aliases: [Option<&'a [u8]>; 3],
    stages: Vec<(String, Args<'a>)>,
}

/// Returns the number of fused results.
pub(super) fn hybrid(
    index: &Index,
    args: Args<'_>,
    role: Role<'_>,
    around: &Surroundings<'_>,
    out: &mut Reply,
) -> Result<usize> {
    let hybrid = Hybrid::parse(index, args, around)?;
    let budget = &Budget::new(around, hybrid.options.timeout);
    let given = [Some(&b"__key"[..]), Some(b"__score")].into_iter().chain(hybrid.aliases).flatten();
    let mut pipeline = Pipeline::new(index, given);
    if hybrid.stages.iter().any(|(keyword, _)| keyword == "LOAD") {
        (0..2).for_each(|column| pipeline.hide(column));
    }
    for (keyword, args) in &hybrid.stages {
        pipeline.add(keyword, *args, &around.settings)?;
    }
    pipeline.limit_by_default(10);

    let reader = Reader::new(index, around.documents, hybrid.options.dialect);
    let key = |doc| Value::text(index.key(doc));
    let (sides, warnings) = match &role {
        Role::Merge(part) => (hybrid.sides_of(part), part.warnings),
        _ => hybrid.sides(around, budget)?,
    };
    let fused = hybrid.fuse(&sides, budget)?;
    let score = |score: Option<f64>| score.map_or(Value::Absent, Value::Number);
    let shipped = match role {
        Role::Whole => None,
        Role::Merge(part) => Some(part.rows),
        Role::Shard(part) => {
            part.warnings = warnings;
            for &(doc, scores) in &fused {
                let mut row = pipeline.ship(
                    Row { doc, values: [key(doc)].into_iter().collect() },
                    reader,
                    budget,
                )?;
                row.extend([TEXT, VECTOR].map(|side| score(scores[side])));
                part.add(row, budget)?;
            }
            return Ok(fused.len());
        }
    };
    let rows = fused.iter().map(|&(doc, scores)| {
        let key =
            shipped.as_ref().map_or_else(|| key(doc), |rows| at(&rows[doc as usize], 1).clone());
        let named =
            (0..3).filter(|&side| hybrid.aliases[side].is_some()).map(|it| score(scores[it]));
        Row { doc, values: [key, score(scores[FUSED])].into_iter().chain(named).collect() }
    });
    let supply = shipped.as_deref().map_or(Supply::Documents(reader), Supply::Shipped);
    let (records, total) = pipeline.run(rows, supply, budget, around.now as u64)?;

    out.map(4);
    out.simple("total_results");
    out.count(total);
    out.simple("results");
    out.array(records.len());
    records.iter().for_each(|record| write_record(record, out));
    out.simple("warnings");
    warnings.write(out);
    out.simple("execution_time");
    out.double((around.elapsed)().as_secs_f64() * 1000.0);
    Ok(fused.len())
}

/// A document, with its score on each side and the fused one.
type Fused = (Doc, [Option<f64>; 3]);

impl<'a> Hybrid<'a> {
    fn parse(index: &'a Index, mut args: Args<'a>, around: &Surroundings<'_>) -> Result<Self> {
        if !args.eat("SEARCH") {
            refuse!("SEARCH argument is required");
        }
        let mut it = Self {
            options: Options::new(index, &around.settings),
            text: args.bytes("SEARCH")?,
            field: b"",
            vector: b"",
            filter: b"*",
            count: 10,
            radius: None,
            tuning: Vec::new(),
            fusion: Fusion::Ranks { constant: 60.0 },
            window: 20,
            aliases: [None; 3],
            stages: Vec::new(),
        };
        it.options.dialect = 2;
        while !args.eat("VSIM") {
            match args.keyword().ok_or_else(|| refusal!("VSIM argument is required"))? {
                (_, keyword) if keyword == "YIELD_SCORE_AS" => {
                    it.aliases[TEXT] = Some(args.bytes(&keyword)?)
                }
                (word, keyword) => it.options.take(word, &keyword, &mut args)?,
            }
        }
        (it.field, it.vector) = (property(args.bytes("VSIM")?), args.bytes("VSIM")?);
        let mut side = VECTOR;
        while let Some((word, keyword)) = args.keyword() {
            let (start, is_in_vector_clause) = (args, side == VECTOR && it.stages.is_empty());
            match &*keyword {
                "KNN" | "RANGE" if is_in_vector_clause => it.take_reach(args.counted(&keyword)?)?,
                "FILTER" if is_in_vector_clause && it.filter == b"*" => {
                    it.take_filter(&mut args)?
                }
                "POLICY" | "BATCH_SIZE" if is_in_vector_clause => {
                    it.tuning.push((word, args.bytes(&keyword)?))
                }
                "YIELD_SCORE_AS" => it.aliases[side] = Some(args.bytes(&keyword)?),
                "COMBINE" => it.take_fusion(&mut args).map(|()| side = FUSED)?,
                // The rows are in the order of their fused scores at no cost.
                "NOSORT" => {}
                "WITHCURSOR" => refuse!("FT.HYBRID does not support WITHCURSOR"),
                _ if Pipeline::skip(&keyword, &mut args)? => it.stages.push((keyword, start)),
                _ => it.options.take(word, &keyword, &mut args)?,
            }
        }
        Ok(it)
    }

    fn take_reach(&mut self, mut args: Args<'a>) -> Result {
        while let Some((word, keyword)) = args.keyword() {
            match &*keyword {
                "K" => self.count = args.parsed("K")?,
                "RADIUS" => self.radius = Some(args.amount("RADIUS")?),
                "YIELD_SCORE_AS" => self.aliases[VECTOR] = Some(args.bytes(&keyword)?),
                _ => self.tuning.push((word, args.bytes(&keyword)?)),
            }
        }
        Ok(())
    }

    /// The filter may come with a count of its arguments.
    fn take_filter(&mut self, args: &mut Args<'a>) -> Result {
        if args.peek().and_then(args::parse::<usize>).is_none() {
            return args.bytes("FILTER").map(|filter| self.filter = filter);
        }
        let mut counted = args.counted("FILTER")?;
        self.filter = counted.bytes("FILTER")?;
        self.take_reach(counted)
    }

    fn take_fusion(&mut self, args: &mut Args<'a>) -> Result {
        let methods = [("RRF", false), ("LINEAR", true)];
        match args::choose(args.bytes("COMBINE")?, &methods) {
            Some(true) => self.fusion = Fusion::Linear([0.3, 0.7]),
            Some(false) => {}
            None => refuse!("COMBINE takes RRF or LINEAR"),
        }
        if args.peek().and_then(args::parse::<usize>).is_none() {
            return Ok(());
        }
        let mut args = args.counted("COMBINE")?;
        while let Some((word, keyword)) = args.keyword() {
            match (&*keyword, &mut self.fusion) {
                ("CONSTANT", Fusion::Ranks { constant }) => *constant = args.amount(&keyword)?,
                ("ALPHA", Fusion::Linear(weights)) => weights[TEXT] = args.amount(&keyword)?,
                ("BETA", Fusion::Linear(weights)) => weights[VECTOR] = args.amount(&keyword)?,
                ("WINDOW", _) => self.window = args.parsed(&keyword)?,
                ("YIELD_SCORE_AS", _) => self.aliases[FUSED] = Some(args.bytes(&keyword)?),
                _ => return Err(unknown(word)),
            }
        }
        Ok(())
    }

    fn probe(&self) -> Result<Probe<'a>> {
        let schema = &self.options.index.schema;
        let field = schema
            .find(self.field)
            .ok_or_else(|| refusal!("Unknown field `{}`", shown(self.field)))?;
        let blob =
            match self.vector.strip_prefix(b"$").map(|it| self.options.grammar().parameter(it)) {
                Some(Ok(blob)) => blob,
                // A vector given in place may start with that byte too.
                Some(Err(error)) if Probe::new(schema, field, b"", self.vector).is_err() => {
                    return Err(error);
                }
                _ => self.vector,
            };
        let mut probe = Probe::new(schema, field, b"", blob)?;
        self.tuning.iter().try_for_each(|&(name, value)| probe.set(name, value.into()))?;
        Ok(probe)
    }

    /// The window of each side, best first.
    fn sides(
        &self,
        around: &Surroundings<'_>,
        budget: &Budget<'_>,
    ) -> Result<([Hits; 2], Warnings)> {
        let index = self.options.index;
        let (text, filter) =
            (self.options.parse(self.text, budget)?, self.options.parse(self.filter, budget)?);
        if text.nearest.is_some() || filter.nearest.is_some() {
            refuse!("Vector expressions are not allowed in FT.HYBRID SEARCH or FILTER");
        }
        let probe = self.probe()?;
        let ruler = Ruler::new(index, &probe)?;
        let is_euclidean = matches!(index.schema.fields[probe.field].kind, Kind::Vector(it) if it.metric == Metric::L2);
        let vector = match self.radius {
            Some(radius) => {
                Query { root: filter.root.and(Node::Ball(probe.into(), radius)), nearest: None }
            }
            None => Query { root: filter.root, nearest: Some((probe, self.count)) },
        };
        let matcher = self.options.matcher(around, budget, true);
        let (by_text, mut by_vector) =
            (matcher.run(&text)?, Matcher { scorer: None, ..matcher }.run(&vector)?);
        budget.spend(by_text.hits.len() + ruler.steps(by_vector.hits.len()))?;
        for hit in &mut by_vector.hits {
            let distance = ruler.distance(hit.doc).unwrap_or(f64::INFINITY);
            hit.score = if is_euclidean { 1.0 / (1.0 + distance) } else { 1.0 - distance / 2.0 };
        }

        let age = |hit: &Hit| index.standing(hit.doc).sequence;
        let best_first =
            |a: &Hit, b: &Hit| b.score.total_cmp(&a.score).then_with(|| age(a).cmp(&age(b)));
        let sides = [&by_text.hits, &by_vector.hits].map(|hits| {
            let mut top = Top::new(self.window, best_first);
            hits.iter().for_each(|&hit| top.offer(hit, drop));
            top.into_sorted()
        });
        Ok((sides, Warnings::new(index, by_text.has_cut_expansion || by_vector.has_cut_expansion)))
    }

    /// The same from the rows of shards, each of which ends with its score on either side.
    fn sides_of(&self, part: &Part) -> [Hits; 2] {
        [TEXT, VECTOR].map(|side| {
            let hit = |(doc, row): (Doc, &Vec<Value>)| {
                Some(Hit { doc, score: row.last_chunk::<2>()?[side].to_number()? })
            };
            let mut hits: Hits = (0..).zip(&part.rows).filter_map(hit).collect();
            hits.sort_by(|a, b| b.score.total_cmp(&a.score));
            let is_counted = side == VECTOR && self.radius.is_none();
            hits.truncate(if is_counted { self.window.min(self.count) } else { self.window });
            hits
        })
    }

    /// Best first.
    fn fuse(&self, sides: &[Hits; 2], budget: &Budget<'_>) -> Result<Vec<Fused>> {
        let (mut fused, mut places) = (Vec::<Fused>::new(), BTreeMap::new());
        for (side, hits) in sides.iter().enumerate() {
            budget.spend(20 * hits.len())?;
            for (rank, hit) in (1..).zip(hits) {
                let place = *places.entry(hit.doc).or_insert(fused.len());
                fused.extend((place == fused.len()).then_some((hit.doc, [None; 3])));
                let scores = &mut fused[place].1;
                scores[side] = Some(hit.score);
                *scores[FUSED].get_or_insert(0.0) += match self.fusion {
                    Fusion::Ranks { constant } => 1.0 / (constant + f64::from(rank)),
                    Fusion::Linear(weights) => weights[side] * hit.score,
                };
            }
        }
        let score = |it: &Fused| it.1[FUSED].unwrap_or(0.0);
        fused.sort_by(|a, b| score(b).total_cmp(&score(a)));
        Ok(fused)
    }
}
