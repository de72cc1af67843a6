//! FT.SEARCH.

mod write;

use std::cmp::Ordering;

use redkite_protocol::Reply;

use super::envelope::{self, Warnings, label};
use super::excerpt::Excerpts;
use super::options::{Options, aliased, limit, property};
use super::part::{Part, Role, at};
use super::source::{Reader, Source};
use crate::args::{self, Args};
use crate::budget::{Budget, LOAD_STEPS};
use crate::error::{refusal, refuse, shown};
use crate::index::{Doc, Index};
use crate::matching::{Hit, Hits, Matcher, Ruler, Top};
use crate::query::{self, Node, Query};
use crate::value::Value;
use crate::{Result, Surroundings};

pub(super) struct Search<'a> {
    pub options: Options<'a>,
    text: &'a [u8],
    offset: usize,
    count: usize,
    /// The name, and whether it is descending.
    sort: Option<(&'a [u8], bool)>,
    returns: Option<Vec<(&'a [u8], &'a [u8])>>,
    has_content: bool,
    has_scores: bool,
    explains_scores: bool,
    has_payloads: bool,
    has_sort_keys: bool,
    only: Option<Hits>,
    filters: Vec<Node<'a>>,
    excerpts: Excerpts<'a>,
}

/// What a result shows or sorts by.
enum Column<'a> {
    Distance(Ruler<'a>),
    Read(Source),
}

impl Column<'_> {
    #[inline]
    fn value(&self, reader: &Reader<'_>, doc: Doc) -> Value {
        match self {
            Self::Distance(ruler) => ruler.distance(doc).map_or(Value::Absent, Value::Number),
            Self::Read(source) => reader.read_one(source, doc),
        }
    }
}

/// One match, with its place among them all and its sort key.
type Ranked = (usize, Hit, Value);

impl<'a> Search<'a> {
    pub fn parse(index: &'a Index, mut args: Args<'a>, around: &Surroundings<'_>) -> Result<Self> {
        let mut search = Self {
            options: Options::new(index, &around.settings),
            text: args.bytes("the query")?,
            offset: 0,
            count: 10,
            sort: None,
            returns: None,
            has_content: true,
            has_scores: false,
            explains_scores: false,
            has_payloads: false,
            has_sort_keys: false,
            only: None,
            filters: Vec::new(),
            excerpts: Excerpts::default(),
        };
        while let Some((word, keyword)) = args.keyword() {
            match &*keyword {
                "NOCONTENT" => search.has_content = false,
                "WITHSCORES" => search.has_scores = true,
                "EXPLAINSCORE" => search.explains_scores = true,
                "WITHPAYLOADS" => search.has_payloads = true,
                "WITHSORTKEYS" => search.has_sort_keys = true,
                "LIMIT" => {
                    (search.offset, search.count) =
                        limit(&mut args, around.settings.max_search_results)?
                }
                "SORTBY" => {
                    let name = property(args.bytes("SORTBY")?);
                    search.sort = Some((name, !args.eat("ASC") && args.eat("DESC")));
                }
                "RETURN" => {
                    let names = aliased(args.counted("RETURN")?, "RETURN")?;
                    search.has_content &= !names.is_empty();
                    search.returns = Some(names);
                }
                "INKEYS" => {
                    let docs = args.counted("INKEYS")?.filter_map(|key| index.doc(key));
                    let mut only: Hits = docs.map(|doc| Hit { doc, score: 0.0 }).collect();
                    only.sort_unstable_by_key(|hit| hit.doc);
                    only.dedup_by_key(|hit| hit.doc);
                    search.only = Some(only);
                }
                "FILTER" | "GEOFILTER" => search.filters.push(filter(index, &keyword, &mut args)?),
                "HIGHLIGHT" => search.excerpts.parse_highlight(index, &mut args)?,
                "SUMMARIZE" => search.excerpts.parse_summary(index, &mut args)?,
                _ => search.options.take(word, &keyword, &mut args)?,
            }
        }
        if search.explains_scores && !search.has_scores {
            refuse!("EXPLAINSCORE must be accompanied with WITHSCORES");
        }
        Ok(search)
    }

    pub fn query(&mut self, budget: &Budget<'_>) -> Result<Query<'a>> {
        let mut query = self.options.parse(self.text, budget)?;
        if !self.filters.is_empty() {
            let filters = Node::All(std::mem::take(&mut self.filters), Default::default());
            query.root = query.root.and(filters);
        }
        Ok(query)
    }

    /// The elements of a result in RESP2.
    fn width(&self) -> usize {
        let parts = [self.has_scores, self.has_payloads, self.has_sort_keys, self.has_content];
        1 + parts.into_iter().filter(|&has| has).count()
    }

    /// Returns the number of matches.
    pub fn run(
        mut self,
        mut role: Role<'_>,
        around: &Surroundings<'_>,
        out: &mut Reply,
    ) -> Result<usize> {
        let (index, budget) = (self.options.index, &Budget::new(around, self.options.timeout));
        let query = self.query(budget)?;
        let sort = self.sort.map(|(name, _)| sort_column(index, &query, name)).transpose()?;
        match (&mut role, &query.nearest) {
            (Role::Merge(part), nearest) => {
                return Ok(self.merge(part, nearest.as_ref().map(|it| it.1), out));
            }
            (Role::Whole, _) => {}
            // Any of this shard's nearest, or of its matches up to the end of the page, may be on it.
            _ if self.count == 0 => {}
            (_, Some((_, count))) => (self.offset, self.count) = (0, *count),
            (_, None) => (self.offset, self.count) = (0, self.offset.saturating_add(self.count)),
        }
        let needs_scores = self.count > 0 && (self.has_scores || sort.is_none());
        let matcher = self.options.matcher(around, budget, needs_scores);
        let matcher = Matcher { only: self.only.as_deref(), ..matcher };
        let matches = matcher.run(&query)?;
        let (total, warnings) =
            (matches.hits.len(), Warnings::new(index, matches.has_cut_expansion));

        let reader = Reader::new(index, around.documents, self.options.dialect);
        let page =
            self.rank(&matches.hits, sort.as_ref(), query.nearest.is_some(), reader, budget)?;
        let page = page.get(self.offset..).unwrap_or_default();
        let columns = self.columns(&query)?;
        let words = if self.excerpts.is_wanted() { matches.words() } else { Default::default() };
        budget.spend(page.len() * if self.has_content { 2 * LOAD_STEPS } else { 5 })?;
        let write = |hit: Hit, sort_key: &Value, out: &mut Reply| {
            let written = out.len();
            out.is_resp3().then(|| out.map(self.width() + 1));
            self.write_head(hit, sort_key, &matcher, &matches, out)?;
            if self.has_content {
                label(out, "extra_attributes");
                reader.open(hit.doc, true, |content| {
                    self.write_content(hit.doc, content, &columns, &reader, &words, out);
                });
            }
            envelope::end_result(out);
            budget.spend(columns.len() + out.len().saturating_sub(written) / 16)
        };

        if let Role::Shard(part) = role {
            let ruler =
                query.nearest.as_ref().map(|(probe, _)| Ruler::new(index, probe)).transpose()?;
            (part.total, part.warnings) = (total, warnings);
            for (_, hit, sort_key) in page {
                write(*hit, sort_key, out)?;
                let distance = ruler.as_ref().and_then(|it| it.distance(hit.doc)).unwrap_or(0.0);
                let [score, distance] = [hit.score, distance].map(Value::Number);
                part.add(
                    vec![score, sort_key.clone(), distance, Value::text(out.take_bytes())],
                    budget,
                )?;
            }
            return Ok(total);
        }
        envelope::open(out, total, page.len(), self.width());
        for (_, hit, sort_key) in page {
            write(*hit, sort_key, out)?;
            if out.is_over_limit() {
                break;
            }
        }
        envelope::close(out, warnings);
        Ok(total)
    }

    /// A row is a result's score, its sort key, its distance and its reply.
    fn merge(&self, part: &mut Part, nearest: Option<usize>, out: &mut Reply) -> usize {
        nearest.inspect(|&count| part.keep_nearest(count, 2));
        let (place, is_descending) =
            self.sort.map_or((0, true), |(_, is_descending)| (1, is_descending));
        part.rows.sort_by(|a, b| at(a, place).sort_order(at(b, place), is_descending));
        let page = part.rows.iter().skip(self.offset).take(self.count);
        envelope::open(out, part.total, page.len(), self.width());
        page.for_each(|row| out.raw(&at(row, 3).to_text().unwrap_or_default()));
        envelope::close(out, part.warnings);
        part.total
    }

    /// The matches up to the end of the page. Ties stay as they are if that `is_by_distance`, and
    /// otherwise come in the order they were written.
    fn rank(
        &self,
        hits: &[Hit],
        sort: Option<&Column<'_>>,
        is_by_distance: bool,
        reader: Reader<'_>,
        budget: &Budget<'_>,
    ) -> Result<Vec<Ranked>> {
        if self.count == 0 {
            return Ok(Vec::new());
        }
        let wanted = self.offset.saturating_add(self.count);
        let sequence = |hit: &Hit| reader.index.standing(hit.doc).sequence;
        budget.spend(hits.len() / 2 + 20 * wanted.min(hits.len()))?;
        let Some(column) = sort else {
            let mut top = Top::new(wanted, |a: &(usize, Hit), b: &(usize, Hit)| {
                let tie = || {
                    if is_by_distance { a.0.cmp(&b.0) } else { sequence(&a.1).cmp(&sequence(&b.1)) }
                };
                b.1.score.total_cmp(&a.1.score).then_with(tie)
            });
            hits.iter().copied().enumerate().for_each(|hit| top.offer(hit, drop));
            return Ok(top
                .into_sorted()
                .into_iter()
                .map(|(at, hit)| (at, hit, Value::Absent))
                .collect());
        };
        budget.spend(match column {
            Column::Distance(ruler) => ruler.steps(hits.len()),
            Column::Read(source) => {
                hits.len() * if source.needs_content() { LOAD_STEPS } else { 1 }
            }
        })?;
        let is_descending = self.sort.is_some_and(|(_, is_descending)| is_descending);
        let turned = |order: Ordering| if is_descending { order.reverse() } else { order };
        let mut top = Top::new(wanted, |a: &Ranked, b: &Ranked| {
            a.2.sort_order(&b.2, is_descending)
                .then_with(|| turned(sequence(&a.1).cmp(&sequence(&b.1))))
        });
        let reader = Reader { lists_matches: false, ..reader };
        for (at, hit) in hits.iter().enumerate() {
            budget.spend(1)?;
            top.offer((at, *hit, column.value(&reader, hit.doc)), drop);
        }
        Ok(top.into_sorted())
    }

    /// Distances come first, then the sort key, then the rest as RETURN lists them.
    fn columns<'q>(&self, query: &'q Query<'_>) -> Result<Vec<(&'q [u8], Column<'q>)>>
    where
        'a: 'q,
    {
        let (index, distances) = (self.options.index, query.distances());
        let sort = self.sort.map(|(name, _)| name);
        let usual = distances.iter().map(|&(name, _)| name).chain(sort).map(|name| (name, name));
        let mut names = self.returns.clone().unwrap_or_else(|| usual.collect());
        let distance = |name: &[u8]| distances.iter().find(|it| it.0 == name).map(|it| it.1);
        names.sort_by_key(|&(name, alias)| (distance(name).is_none(), Some(alias) != sort));
        let mut columns: Vec<(&[u8], _)> = Vec::new();
        for (name, alias) in names {
            let column = match distance(name) {
                _ if columns.iter().any(|it| it.0 == alias) => continue,
                Some(probe) => Column::Distance(Ruler::new(index, probe)?),
                None => Column::Read(Source::stored(index, name)),
            };
            columns.push((alias, column));
        }
        Ok(columns)
    }
}

fn sort_column<'q>(index: &'q Index, query: &Query<'_>, name: &[u8]) -> Result<Column<'q>> {
    match (query.distances().iter().find(|it| it.0 == name), index.schema.find(name)) {
        (Some((_, probe)), _) => Ruler::new(index, probe).map(Column::Distance),
        (_, Some(place)) => Ok(Column::Read(Source::sorting(index, place))),
        _ => refuse!("Property `{}` not loaded nor in schema", shown(name)),
    }
}

/// FILTER or GEOFILTER, which are older than the query language's ranges.
fn filter<'a>(index: &Index, option: &str, args: &mut Args<'_>) -> Result<Node<'a>> {
    let name = args.bytes(option)?;
    let field =
        index.schema.find(name).ok_or_else(|| refusal!("Unknown field `{}`", shown(name)))?;
    let bad = |text| refusal!("Bad arguments for {option}: `{}` is not a number", shown(text));
    if option == "FILTER" {
        let mut end =
            || args.bytes(option).and_then(|text| query::bound(text).ok_or_else(|| bad(text)));
        return Ok(Node::Numbers { field, low: end()?, high: end()? });
    }
    let mut number =
        || args.bytes(option).and_then(|text| args::number(text).ok_or_else(|| bad(text)));
    query::circle(field, [number()?, number()?, number()?], args.bytes(option)?)
}
