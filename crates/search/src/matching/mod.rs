//! From a query to the documents that match it, with their scores.

mod evaluate;
mod hits;
mod plan;
mod score;
mod spacing;
mod vectors;

use std::cmp::Ordering;

use self::evaluate::{Evaluator, keep};
pub(crate) use self::hits::{Hit, Hits};
use self::plan::{Merge, Planner, Step};
pub(crate) use self::score::Scorer;
use self::score::Scoring;
use self::spacing::{Locator, spread};
pub(crate) use self::vectors::Ruler;
use crate::budget::Budget;
use crate::index::{Doc, Index, TermId};
use crate::query::Query;
use crate::schema::{FieldSet, flag};
use crate::words::Language;
use crate::{Result, Surroundings};

/// What decides the matches of a query, besides its text.
#[derive(Clone, Copy)]
pub(crate) struct Matcher<'a> {
    pub index: &'a Index,
    pub around: &'a Surroundings<'a>,
    pub budget: &'a Budget<'a>,
    pub language: Language,
    /// With none, the scores mean nothing.
    pub scorer: Option<Scorer>,
    pub tanh_factor: f64,
    /// The only documents that may match, in order.
    pub only: Option<&'a [Hit]>,
}

pub(crate) struct Matches<'a> {
    /// The nearest first if the query asks for the nearest, and otherwise by their numbers.
    pub hits: Hits,
    pub has_cut_expansion: bool,
    plan: Step<'a>,
}

impl<'a> Matcher<'a> {
    pub fn run(&self, query: &'a Query<'a>) -> Result<Matches<'a>> {
        let Self { index, around, budget, language, .. } = *self;
        let settings = &around.settings;
        let mut planner = Planner { index, language, settings, budget, has_cut_expansion: false };
        let plan = planner.plan(&query.root)?;
        let hits = match &query.nearest {
            None => self.scored(&plan, self.only)?,
            Some((probe, count)) => {
                let is_open =
                    matches!(plan, Step::Everything) && self.only.is_none() && !self.hides_any();
                let unscored = Self { scorer: None, ..*self };
                let passing = (!is_open).then(|| unscored.scored(&plan, self.only)).transpose()?;
                let nearest = vectors::nearest(index, probe, *count, passing.as_deref(), budget)?;
                let mut hits: Hits =
                    nearest.iter().map(|it| Hit { doc: it.label, score: 0.0 }).collect();
                if self.scorer.is_some() && !matches!(plan, Step::Everything) {
                    self.score_in_place(&plan, &mut hits)?;
                }
                hits
            }
        };
        Ok(Matches { hits, has_cut_expansion: planner.has_cut_expansion, plan })
    }

    fn score_in_place(&self, plan: &Step<'_>, hits: &mut Hits) -> Result {
        let mut in_order = hits.clone();
        in_order.sort_unstable_by_key(|hit| hit.doc);
        let scored = self.scored(plan, Some(&in_order))?;
        for hit in hits {
            let found = scored.binary_search_by_key(&hit.doc, |it| it.doc);
            hit.score = found.map_or(0.0, |at| scored[at].score);
        }
        Ok(())
    }

    fn hides_any(&self) -> bool {
        self.around.may_read.is_some() || self.index.has_expired_docs(self.around.now)
    }

    fn evaluator(&self) -> Evaluator<'a> {
        let scoring = self.scorer.map(|scorer| Scoring::new(scorer, self.index));
        Evaluator { index: self.index, budget: self.budget, scoring }
    }

    fn scored(&self, plan: &Step<'_>, among: Option<&[Hit]>) -> Result<Hits> {
        let Self { index, budget, .. } = *self;
        let mut hits = self.evaluator().evaluate(plan, among)?;
        if self.hides_any() {
            hits = keep(hits, |doc| budget.spend(5).map(|()| index.shows(doc, self.around)))?;
        }
        let Some(scorer) = self.scorer else { return Ok(hits) };
        for hit in &mut hits {
            hit.score = scorer.finish(hit.score, index.standing(hit.doc), self.tanh_factor);
        }
        if let Step::All(parts, _) | Step::Any(parts, Merge::Parts) = plan
            && scorer.minds_distance()
            && !index.schema.has(flag::NOOFFSETS)
        {
            let mut locator = Locator::new(&index.texts, parts);
            for hit in &mut hits {
                budget.spend(10 + parts.len() + index.texts.token_count(hit.doc) / 4)?;
                hit.score /= spread(&locator.locate(hit.doc));
            }
        }
        if scorer == Scorer::Bm25Norm {
            let best = hits.iter().map(|hit| hit.score).fold(f64::MIN_POSITIVE, f64::max);
            hits.iter_mut().for_each(|hit| hit.score /= best);
        }
        Ok(hits)
    }

    /// What each term adds to the score of `doc`, before weights.
    pub fn contributions(&self, matches: &Matches<'_>, doc: Doc) -> Result<Vec<(Vec<u8>, f64)>> {
        let (mut every, mut found) = (Vec::new(), Vec::new());
        matches.plan.for_each_terms(&mut |terms| every.push(terms));
        for terms in every {
            let step = Step::Terms(plan::Terms { ids: terms.ids.clone(), ..*terms });
            for hit in self.evaluator().evaluate(&step, Some(&[Hit { doc, score: 0.0 }]))? {
                let words: Vec<_> =
                    terms.ids.iter().map(|&id| &terms.dictionary.term(id).text[..]).collect();
                found.push((words.join(&b'|'), hit.score));
            }
        }
        Ok(found)
    }
}

impl Matches<'_> {
    /// The words that were looked for, each with the fields that it counts in.
    pub fn words(&self) -> foldhash::HashMap<TermId, FieldSet> {
        let mut words = foldhash::HashMap::default();
        self.plan.for_each_terms(&mut |terms| {
            if let Some(fields) = terms.fields {
                terms.ids.iter().for_each(|&id| *words.entry(id).or_default() |= fields);
            }
        });
        words
    }
}

/// Keeps the first few of many items, in memory for twice that few.
pub(crate) struct Top<T, F> {
    items: Vec<T>,
    count: usize,
    /// Whether the item at `count - 1` is known to come after all before it.
    has_bar: bool,
    order: F,
}

impl<T, F: Fn(&T, &T) -> Ordering> Top<T, F> {
    pub fn new(count: usize, order: F) -> Self {
        Self { items: Vec::new(), count, has_bar: false, order }
    }

    /// Gives each item that is out of the running to `discard`.
    #[inline]
    pub fn offer(&mut self, item: T, mut discard: impl FnMut(T)) {
        if self.count == 0
            || self.has_bar && (self.order)(&item, &self.items[self.count - 1]).is_ge()
        {
            return discard(item);
        }
        self.items.push(item);
        if self.items.len() >= self.count.saturating_mul(2) {
            self.items.select_nth_unstable_by(self.count - 1, &self.order);
            self.items.drain(self.count..).for_each(discard);
            self.has_bar = true;
        }
    }

    pub fn into_sorted(mut self) -> Vec<T> {
        self.items.sort_unstable_by(self.order);
        self.items.truncate(self.count);
        self.items
    }
}
