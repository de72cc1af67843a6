//! Finding the documents that a plan matches, a whole list at a time.
//!
//! An intersection runs its rarest part first, and gives each later part only what is left, which
//! that part may look up one by one in place of reading all that it has.

use super::hits::{DocSet, Hit, Hits, join, merge};
use super::plan::{Merge, Step, Terms};
use super::score::{Scorer, Scoring};
use super::spacing::{Locator, fits};
use super::vectors;
use crate::Result;
use crate::budget::Budget;
use crate::index::{Doc, Index, Posting, Ranked, SHARED_BIT};
use crate::query::Spacing;
use crate::schema::{FieldSet, flag};
use crate::value::ordered;

/// The documents to choose from, unless that is all of them.
pub(super) type Among<'a> = Option<&'a [Hit]>;

#[derive(Clone, Copy)]
pub(super) struct Evaluator<'a> {
    pub index: &'a Index,
    pub budget: &'a Budget<'a>,
    /// With none, the scores mean nothing.
    pub scoring: Option<Scoring<'a>>,
}

impl Evaluator<'_> {
    /// The matches of `step`, each with what the step adds to its score.
    pub fn evaluate(&self, step: &Step<'_>, among: Among<'_>) -> Result<Hits> {
        let filter_score = self.scoring.map_or(0.0, |scoring| scoring.filter());
        match step {
            Step::Nothing => Ok(Hits::new()),
            Step::Everything => {
                let mut hits = self.each(among, 0.0)?;
                self.score(&mut hits, |scoring, hit| scoring.term(1.0, 1.0, hit.doc));
                Ok(hits)
            }
            Step::Terms(terms) => self.terms(terms, among),
            Step::Numbers(numbers, low, high) => {
                let holds = |it| (*low..=*high).contains(&ordered(it));
                self.ranked(numbers, (*low, *high), true, holds, among, filter_score)
            }
            Step::Circle(points, circle) => {
                let (south, north) = circle.latitudes();
                let ranks = (ordered(south), ordered(north));
                self.ranked(points, ranks, false, |it| circle.contains(it), among, filter_score)
            }
            Step::Shape(shapes, relation, other) => self.each_that(among, filter_score, |doc| {
                let Some(shape) = shapes.get(doc as usize) else { return Ok(false) };
                if shape.is_near(other) {
                    self.budget.spend(50 * (shape.vertices() + other.vertices()))?;
                }
                Ok(shape.is(*relation, other))
            }),
            Step::Listed(list) => {
                self.budget.spend(list.len())?;
                Ok(restrict(
                    list.iter().map(|doc| Hit { doc, score: filter_score }).collect(),
                    among,
                ))
            }
            Step::Ball(probe, radius) => {
                vectors::within(self.index, probe, *radius, among, self.budget)
            }
            Step::All(children, spacing) => self.all(children, *spacing, among),
            Step::Any(children, how) => self.any(children, *how, among),
            Step::Not(child) => {
                let unwanted = Self { scoring: None, ..*self }.evaluate(child, among)?;
                let mut hits = self.each(among, 0.0)?;
                join(&mut hits, &unwanted, |_, found| found.is_none());
                Ok(hits)
            }
            Step::Optional(child) => {
                let mut hits = self.each(among, 0.0)?;
                if self.scoring.is_some() {
                    join(&mut hits, &self.evaluate(child, among)?, |hit, score| {
                        hit.score = score.unwrap_or(0.0);
                        true
                    });
                }
                Ok(hits)
            }
            Step::Weighted(child, weight) => {
                let mut hits = self.evaluate(child, among)?;
                self.score(&mut hits, |_, hit| hit.score * weight);
                Ok(hits)
            }
        }
    }

    fn score(&self, hits: &mut Hits, score: impl Fn(&Scoring<'_>, Hit) -> f64) {
        if let Some(scoring) = &self.scoring {
            hits.iter_mut().for_each(|hit| hit.score = score(scoring, *hit));
        }
    }

    fn each(&self, among: Among<'_>, score: f64) -> Result<Hits> {
        self.budget.spend(among.map_or(self.index.len(), <[Hit]>::len))?;
        Ok(match among {
            Some(among) => among.iter().map(|hit| Hit { score, ..*hit }).collect(),
            None => {
                let mut hits = Hits::with_capacity(self.index.len());
                self.index
                    .standings
                    .iter()
                    .for_each(|(doc, _)| hits.push(Hit { doc: doc as Doc, score }));
                hits
            }
        })
    }

    fn each_that(
        &self,
        among: Among<'_>,
        score: f64,
        test: impl FnMut(Doc) -> Result<bool>,
    ) -> Result<Hits> {
        keep(self.each(among, score)?, test)
    }

    fn terms(&self, terms: &Terms<'_>, among: Among<'_>) -> Result<Hits> {
        let Index { texts, schema, .. } = self.index;
        let fields = terms.fields.filter(|_| !schema.has(flag::NOFIELDS)).unwrap_or(FieldSet::MAX);
        let later_fields = fields >> SHARED_BIT;
        let sure = match later_fields == FieldSet::MAX >> SHARED_BIT {
            true => fields as u16,
            false => fields as u16 & !(1 << SHARED_BIT),
        };
        let mut hits = Hits::new();
        for &id in &terms.ids {
            let postings = &terms.dictionary.term(id).postings;
            let visits = among.map_or(postings.len(), |among| among.len().min(postings.len()));
            self.budget.spend(visits)?;
            hits.reserve(visits);
            let mut take = |Posting { doc, frequency, fields: found }| {
                let may_be_later = found >> SHARED_BIT != 0 && later_fields != 0;
                if found & sure != 0 || may_be_later && texts.is_in_fields(doc, id, fields) {
                    hits.push(Hit { doc, score: frequency.into() });
                }
            };
            match among {
                None => postings.slices().flatten().copied().for_each(take),
                Some(mut among) if among.len() > postings.len() => {
                    postings.iter().for_each(|posting| {
                        among = &among[crate::index::gallop(among, |hit| hit.doc < posting.doc)..];
                        among
                            .first()
                            .filter(|hit| hit.doc == posting.doc)
                            .inspect(|_| take(posting));
                    })
                }
                Some(among) => {
                    let mut seeker = postings.seeker();
                    for hit in among {
                        let Some(posting) = seeker.seek(|it| it.doc < hit.doc) else { break };
                        (posting.doc == hit.doc).then(|| take(posting));
                    }
                }
            }
        }
        if terms.ids.len() > 1 {
            merge(&mut hits, |left, right| left + right);
        }
        let rarity = self.scoring.map_or(0.0, |scoring| scoring.rarity(terms.postings()));
        self.score(&mut hits, |scoring, hit| scoring.term(rarity, hit.score, hit.doc));
        Ok(hits)
    }

    /// The documents with a value that `holds`. All such are between two ranks, and if
    /// `rank_decides`, no others are.
    fn ranked<T: Copy + PartialEq>(
        &self,
        values: &Ranked<T>,
        (low, high): (u64, u64),
        rank_decides: bool,
        holds: impl Fn(T) -> bool,
        among: Among<'_>,
        score: f64,
    ) -> Result<Hits> {
        let (low, high) = ((low, 0), (high, Doc::MAX));
        let (in_range, end) = (values.by_rank.estimate(low, high), self.index.standings.len());
        let test = |doc| Ok(values.of(doc).iter().any(|&value| holds(value)));
        if among.is_some_and(|among| among.len() * 4 < in_range) {
            return self.each_that(among, score, test);
        }
        self.budget.spend(if rank_decides { in_range / 2 } else { in_range * 5 })?;
        let docs = values.by_rank.range(low, high).flatten().map(|&(_, doc)| doc);
        let hits = match among {
            _ if in_range < end / 512 => {
                let mut hits = docs.map(|doc| Hit { doc, score }).collect();
                merge(&mut hits, f64::max);
                restrict(hits, among)
            }
            None => DocSet::new(end, docs).to_hits(score),
            Some(_) => {
                let set = DocSet::new(end, docs);
                self.each_that(among, score, |doc| Ok(set.contains(doc)))?
            }
        };
        if rank_decides { Ok(hits) } else { keep(hits, test) }
    }

    fn all(&self, children: &[Step<'_>], spacing: Spacing, among: Among<'_>) -> Result<Hits> {
        let mut rarest_first: Vec<_> = children.iter().collect();
        rarest_first.sort_by_cached_key(|child| child.estimate(self.index.len()));
        let Some((first, rest)) = rarest_first.split_first() else { return Ok(Hits::new()) };
        let mut hits = self.evaluate(first, among)?;
        for child in rest {
            if hits.is_empty() {
                return Ok(hits);
            }
            let mut passed = self.evaluate(child, Some(&hits))?;
            if self.scoring.is_some() {
                join(&mut passed, &hits, |hit, before| before.map(|it| hit.score += it).is_some());
            }
            hits = passed;
        }
        if spacing == Spacing::default() || rest.is_empty() {
            return Ok(hits);
        }
        let mut locator = Locator::new(&self.index.texts, children);
        keep(hits, |doc| {
            self.budget.spend(10 + children.len() * self.index.texts.token_count(doc) / 8)?;
            Ok(fits(&mut locator.locate(doc), spacing))
        })
    }

    fn any(&self, children: &[Step<'_>], how: Merge, among: Among<'_>) -> Result<Hits> {
        let takes_best =
            how == Merge::Matches || self.scoring.is_some_and(|it| it.scorer == Scorer::Dismax);
        let combine =
            |left: f64, right: f64| if takes_best { left.max(right) } else { left + right };
        let mut hits = Hits::new();
        for (number, child) in children.iter().enumerate() {
            hits.append(&mut self.evaluate(child, among)?);
            if hits.len() > 2 * self.index.len() || number + 1 == children.len() {
                self.budget.spend(hits.len())?;
                merge(&mut hits, combine);
            }
        }
        Ok(hits)
    }
}

pub(super) fn keep(mut hits: Hits, mut test: impl FnMut(Doc) -> Result<bool>) -> Result<Hits> {
    let mut kept = 0;
    for at in 0..hits.len() {
        hits[kept] = hits[at];
        kept += usize::from(test(hits[at].doc)?);
    }
    hits.truncate(kept);
    Ok(hits)
}

fn restrict(mut hits: Hits, among: Among<'_>) -> Hits {
    if let Some(among) = among {
        join(&mut hits, among, |_, found| found.is_some());
    }
    hits
}
