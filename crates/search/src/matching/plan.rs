//! A query's tree with its words looked up in an index.

use std::ops::Bound;

use redkite_pages::{Arc, PagedVec};
use redkite_protocol::glob;
use smallvec::{SmallVec, smallvec};

use crate::budget::Budget;
use crate::geometry::{Circle, Point, Relation, Shape};
use crate::index::{Dictionary, Doc, Index, Ranked, Sorted, Store, Term, TermId};
use crate::query::{Node, Probe, Spacing, Word};
use crate::schema::{FieldSet, flag, option};
use crate::value::ordered;
use crate::words::{Language, is_near};
use crate::{Result, Settings};

pub(crate) enum Step<'a> {
    Nothing,
    Everything,
    Terms(Terms<'a>),
    /// The bounds are [`ordered`], and included.
    Numbers(&'a Ranked<f64>, u64, u64),
    Circle(&'a Ranked<Point>, Circle),
    Shape(&'a PagedVec<Arc<Shape>>, Relation, &'a Shape),
    Listed(&'a Sorted<Doc>),
    Ball(&'a Probe<'a>, f64),
    All(Vec<Self>, Spacing),
    Any(Vec<Self>, Merge),
    Not(Box<Self>),
    Optional(Box<Self>),
    Weighted(Box<Self>, f64),
}

/// What a union's children are, which decides how their scores combine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Merge {
    /// Parts that the query names. They add up.
    Parts,
    /// The forms and synonyms of a word. They add up.
    Forms,
    /// The matches of a pattern. The best counts.
    Matches,
}

/// Terms that score as one, such as the words that have one stem.
pub(crate) struct Terms<'a> {
    pub dictionary: &'a Dictionary,
    pub ids: SmallVec<[TermId; 4]>,
    /// `None` for tags.
    pub fields: Option<FieldSet>,
}

impl Terms<'_> {
    pub fn postings(&self) -> usize {
        self.ids.iter().map(|&id| self.dictionary.term(id).postings.len()).sum()
    }
}

impl<'a> Step<'a> {
    /// About how many of `docs` documents it matches.
    pub fn estimate(&self, docs: usize) -> usize {
        let estimates = |children: &[Self]| -> SmallVec<[usize; 4]> {
            children.iter().map(|child| child.estimate(docs)).collect()
        };
        match self {
            Self::Nothing => 0,
            Self::Terms(terms) => terms.postings().min(docs),
            Self::Numbers(numbers, low, high) => {
                numbers.by_rank.estimate((*low, 0), (*high, Doc::MAX)).min(docs)
            }
            Self::Circle(points, circle) => {
                let (south, north) = circle.latitudes();
                points.by_rank.estimate((ordered(south), 0), (ordered(north), Doc::MAX)).min(docs)
            }
            Self::Listed(list) => list.len(),
            Self::Ball(..) => docs / 2,
            Self::All(children, _) => estimates(children).into_iter().min().unwrap_or(0),
            Self::Any(children, _) => estimates(children).into_iter().sum::<usize>().min(docs),
            Self::Weighted(child, _) => child.estimate(docs),
            // More than any other, so that these only see what the others have passed.
            Self::Everything | Self::Shape(..) | Self::Not(_) => docs + 1,
            Self::Optional(_) => docs + 2,
        }
    }

    /// Visits the terms that a match may hold.
    pub fn for_each_terms<'s>(&'s self, visit: &mut impl FnMut(&'s Terms<'a>)) {
        match self {
            Self::Terms(terms) => visit(terms),
            Self::All(children, _) | Self::Any(children, _) => {
                children.iter().for_each(|child| child.for_each_terms(visit));
            }
            Self::Optional(child) | Self::Weighted(child, _) => child.for_each_terms(visit),
            _ => {}
        }
    }

    fn any(mut children: Vec<Self>, merge: Merge) -> Self {
        children.retain(|child| !matches!(child, Self::Nothing));
        match children.len() {
            0 | 1 => children.pop().unwrap_or(Self::Nothing),
            _ => Self::Any(children, merge),
        }
    }
}

pub(crate) struct Planner<'a, 'p> {
    pub index: &'a Index,
    pub language: Language,
    pub settings: &'p Settings,
    pub budget: &'p Budget<'p>,
    /// Whether a pattern matched more terms than it may stand for.
    pub has_cut_expansion: bool,
}

impl<'a> Planner<'a, '_> {
    pub fn plan(&mut self, node: &'a Node<'a>) -> Result<Step<'a>> {
        let index = self.index;
        let store = |field: &usize| &index.columns[*field].store;
        let mut each =
            |nodes: &'a [Node<'a>]| -> Result<_> { nodes.iter().map(|it| self.plan(it)).collect() };
        Ok(match node {
            Node::Nothing => Step::Nothing,
            Node::Everything => Step::Everything,
            Node::All(children, spacing) if !index.schema.has(flag::NOOFFSETS) => {
                Step::All(each(children)?, *spacing)
            }
            Node::All(children, _) => Step::All(each(children)?, Spacing::default()),
            Node::Any(children) => Step::any(each(children)?, Merge::Parts),
            Node::Not(child) => Step::Not(self.plan(child)?.into()),
            Node::Optional(child) => Step::Optional(self.plan(child)?.into()),
            Node::Weighted(child, weight) => Step::Weighted(self.plan(child)?.into(), *weight),
            Node::Word { word, fields } => self.word(word, &index.texts.terms, Some(*fields))?,
            Node::Missing { field } => Step::Listed(&index.columns[*field].missing),
            Node::Ball(probe, radius) => Step::Ball(probe, *radius),
            Node::Tags { field, words } => {
                let Store::Tags(tags) = store(field) else { return Ok(Step::Nothing) };
                let tags = words.iter().map(|word| self.word(word, &tags.dictionary, None));
                Step::any(tags.collect::<Result<_>>()?, Merge::Parts)
            }
            Node::Numbers { field, low, high } => match store(field) {
                Store::Numbers(numbers) => {
                    Step::Numbers(numbers, included(*low, 1), included(*high, -1))
                }
                _ => Step::Nothing,
            },
            Node::Circle { field, circle, .. } => match store(field) {
                Store::Points(points) => Step::Circle(points, *circle),
                _ => Step::Nothing,
            },
            Node::Shape { field, relation, shape } => match store(field) {
                Store::Shapes(shapes) => Step::Shape(shapes, *relation, shape),
                _ => Step::Nothing,
            },
        })
    }

    fn word(
        &mut self,
        word: &Word<'_>,
        dictionary: &'a Dictionary,
        fields: Option<FieldSet>,
    ) -> Result<Step<'a>> {
        let single = |id| Step::Terms(Terms { dictionary, ids: smallvec![id], fields });
        let is_too_short = |text: &[u8]| text.len() < self.settings.min_prefix;
        let everywhere = |test: &dyn Fn(&[u8]) -> bool| self.matching(dictionary, b"", 1, test);
        self.budget.spend(20)?;
        let mut found = match word {
            Word::Exact(text) => return Ok(dictionary.find(text).map_or(Step::Nothing, single)),
            Word::Expanded(text) => return self.expanded(text, fields.unwrap_or_default()),
            Word::Prefix(text) | Word::Suffix(text) | Word::Infix(text) if is_too_short(text) => {
                Vec::new()
            }
            Word::Prefix(text) => self.matching(dictionary, text, 1, &|it| it.starts_with(text))?,
            Word::Suffix(text) => everywhere(&|it| it.ends_with(text))?,
            Word::Infix(text) => {
                let finder = memchr::memmem::Finder::new(text);
                everywhere(&|it| finder.find(it).is_some())?
            }
            Word::Fuzzy(text, distance) => {
                let word = String::from_utf8_lossy(text);
                self.matching(dictionary, b"", word.len(), &|it| is_near(&word, it, *distance))?
            }
            Word::Wildcard(pattern) => {
                let literal =
                    pattern.split(|byte| b"*?\\".contains(byte)).next().unwrap_or_default();
                let pattern = as_glob(pattern);
                self.matching(dictionary, literal, pattern.len(), &|it| {
                    glob::matches(&pattern, it)
                })?
            }
        };
        let most = self.settings.max_expansions;
        if found.len() > most {
            found.select_nth_unstable_by_key(most, |&(_, term)| &term.text);
            found.truncate(most);
            self.has_cut_expansion = true;
        }
        self.budget.hold(found.len() * size_of::<Step<'_>>())?;
        Ok(Step::any(found.into_iter().map(|(id, _)| single(id)).collect(), Merge::Matches))
    }

    /// `cost` is the steps of testing each byte of a term.
    fn matching(
        &self,
        dictionary: &'a Dictionary,
        prefix: &[u8],
        cost: usize,
        test: &dyn Fn(&[u8]) -> bool,
    ) -> Result<Vec<(TermId, &'a Term)>> {
        let mut found = Vec::new();
        let mut consider = |(id, term): (TermId, &'a Term)| {
            self.budget.spend(2 + cost * term.text.len() / 16)?;
            found.extend(test(&term.text).then_some((id, term)));
            Ok(())
        };
        if prefix.is_empty() {
            self.budget.spend(dictionary.len())?;
            dictionary.iter().try_for_each(consider)?;
        } else {
            dictionary.around(prefix).try_for_each(&mut consider)?;
        }
        Ok(found)
    }

    /// The word itself, the words that share its stem, the stem as a word, and its synonyms.
    fn expanded(&self, word: &[u8], fields: FieldSet) -> Result<Step<'a>> {
        let Index { texts, schema, synonyms, .. } = self.index;
        let terms = |ids: SmallVec<_>, fields| match ids.is_empty() || fields == 0 {
            true => Step::Nothing,
            false => Step::Terms(Terms { dictionary: &texts.terms, ids, fields: Some(fields) }),
        };
        let exactly = |text: &[u8]| texts.terms.find(text).into_iter().collect();
        let mut forms = vec![terms(exactly(word), fields)];
        let stemmed = fields & schema.texts_where(|field| !field.has(option::NOSTEM));
        if stemmed != 0 {
            let stem = self.language.stem(word);
            forms.push(terms(texts.forms(&stem).collect(), stemmed));
            forms.extend((stem != word).then(|| terms(exactly(&stem), fields)));
        }
        if let Some(groups) = synonyms.get(word) {
            self.budget.spend(4 * synonyms.len())?;
            let alike = synonyms.iter().filter(|(_, theirs)| !groups.is_disjoint(theirs));
            forms.push(terms(alike.filter_map(|(it, _)| texts.terms.find(it)).collect(), fields));
        }
        Ok(Step::any(forms, Merge::Forms))
    }
}

/// The [`ordered`] number that is just inside a bound. `inward` is 1 for a lower one.
fn included(bound: Bound<f64>, inward: i64) -> u64 {
    match bound {
        Bound::Included(number) => ordered(number),
        Bound::Excluded(number) => ordered(number).wrapping_add_signed(inward),
        Bound::Unbounded => ordered(-inward as f64 * f64::INFINITY),
    }
}

/// A wildcard has no character classes.
fn as_glob(pattern: &[u8]) -> Vec<u8> {
    let (mut glob, mut is_escaped) = (Vec::new(), false);
    for &byte in pattern {
        glob.extend((byte == b'[' && !is_escaped).then_some(b'\\'));
        glob.push(byte);
        is_escaped = byte == b'\\' && !is_escaped;
    }
    glob
}
