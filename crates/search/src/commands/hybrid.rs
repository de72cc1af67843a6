//! FT.HYBRID: a text search and a vector search, fused into one ranking.

use std::collections::BTreeMap;

use redkite_protocol::Reply;
use redkite_vectors::Metric;

use super::aggregate::{Pipeline, Row, write_record};
use super::envelope::Warnings;
use super::options::{Options, property};
use super::source::Reader;
use crate::args::{self, Args, unknown};
use crate::budget::Budget;
use crate::error::{refusal, refuse, shown};
use crate::index::{Doc, Index};
use crate::matching::{Hit, Matcher, Ruler, Top};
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

    let (fused, has_cut_expansion) = hybrid.fuse(around, budget)?;
    let rows = fused.iter().map(|&(doc, scores)| {
        let score = |side: usize| scores[side].map_or(Value::Absent, Value::Number);
        let named = (0..3).filter(|&side| hybrid.aliases[side].is_some()).map(score);
        Row {
            doc,
            values: [Value::text(index.key(doc)), score(FUSED)].into_iter().chain(named).collect(),
        }
    });
    let reader = Reader::new(index, around.documents, hybrid.options.dialect);
    let (records, total) = pipeline.run(rows, reader, budget, around.now as u64)?;

    out.map(4);
    out.simple("total_results");
    out.count(total);
    out.simple("results");
    out.array(records.len());
    records.iter().for_each(|record| write_record(record, out));
    out.simple("warnings");
    Warnings::new(index, has_cut_expansion).write(out);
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

    /// The best of both sides, best first, and whether an expansion was cut short.
    fn fuse(&self, around: &Surroundings<'_>, budget: &Budget<'_>) -> Result<(Vec<Fused>, bool)> {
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

        let by_age = |a: Doc, b: Doc| index.standing(a).sequence.cmp(&index.standing(b).sequence);
        let mut scores = BTreeMap::<Doc, [Option<f64>; 3]>::new();
        for (side, hits) in [(TEXT, &by_text.hits), (VECTOR, &by_vector.hits)] {
            let best_first =
                |a: &Hit, b: &Hit| b.score.total_cmp(&a.score).then_with(|| by_age(a.doc, b.doc));
            let mut top = Top::new(self.window, best_first);
            hits.iter().for_each(|&hit| top.offer(hit, drop));
            for (rank, hit) in (1..).zip(top.into_sorted()) {
                budget.spend(20)?;
                let scores = scores.entry(hit.doc).or_default();
                scores[side] = Some(hit.score);
                *scores[FUSED].get_or_insert(0.0) += match self.fusion {
                    Fusion::Ranks { constant } => 1.0 / (constant + f64::from(rank)),
                    Fusion::Linear(weights) => weights[side] * hit.score,
                };
            }
        }
        let mut fused = Vec::from_iter(scores);
        let score = |it: &Fused| it.1[FUSED].unwrap_or(0.0);
        fused.sort_by(|a, b| score(b).total_cmp(&score(a)).then_with(|| by_age(a.0, b.0)));
        Ok((fused, by_text.has_cut_expansion || by_vector.has_cut_expansion))
    }
}
