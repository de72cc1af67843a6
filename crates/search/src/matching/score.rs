//! The scorers.

use crate::Result;
use crate::args::{choose, name_of};
use crate::error::{refusal, shown};
use crate::index::{Doc, Index, Standing};

const K1: f64 = 1.2;
const B: f64 = 0.75;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Scorer {
    #[default]
    Bm25,
    /// Divided by the best score.
    Bm25Norm,
    Bm25Tanh,
    /// What Redis calls plain BM25, which takes no account of a document's length.
    Bm25Legacy,
    Tfidf,
    TfidfDocnorm,
    Dismax,
    Docscore,
}

const SCORERS: &[(&str, Scorer)] = &[
    ("BM25STD", Scorer::Bm25),
    ("BM25STD.NORM", Scorer::Bm25Norm),
    ("BM25STD.TANH", Scorer::Bm25Tanh),
    ("BM25", Scorer::Bm25Legacy),
    ("TFIDF", Scorer::Tfidf),
    ("TFIDF.DOCNORM", Scorer::TfidfDocnorm),
    ("DISMAX", Scorer::Dismax),
    ("DOCSCORE", Scorer::Docscore),
];

impl Scorer {
    pub fn named(name: &[u8]) -> Result<Self> {
        choose(name, SCORERS).ok_or_else(|| refusal!("No such scorer {}", shown(name)))
    }

    pub fn name(self) -> &'static str {
        name_of(self, SCORERS)
    }

    fn is_standard(self) -> bool {
        matches!(self, Self::Bm25 | Self::Bm25Norm | Self::Bm25Tanh)
    }

    /// Whether words that lie far apart score less.
    pub(super) fn minds_distance(self) -> bool {
        matches!(self, Self::Bm25Legacy | Self::Tfidf | Self::TfidfDocnorm)
    }

    /// The score of a document whose terms have scored `sum`.
    #[inline]
    pub(super) fn finish(self, sum: f64, standing: &Standing, tanh_factor: f64) -> f64 {
        let weighted = sum * f64::from(standing.score);
        match self {
            Self::Bm25 | Self::Bm25Norm | Self::Bm25Legacy => weighted,
            Self::Bm25Tanh => (weighted / tanh_factor).tanh(),
            Self::Tfidf => weighted / f64::from(standing.lengths.top_frequency.max(1)),
            Self::TfidfDocnorm => weighted / f64::from(standing.lengths.words.max(1)),
            Self::Dismax => sum,
            Self::Docscore => standing.score.into(),
        }
    }
}

/// A scorer, with what it needs to know of an index.
#[derive(Clone, Copy)]
pub(super) struct Scoring<'a> {
    pub scorer: Scorer,
    index: &'a Index,
    average_words: f64,
}

impl<'a> Scoring<'a> {
    pub fn new(scorer: Scorer, index: &'a Index) -> Self {
        Self { scorer, index, average_words: index.total_words as f64 / index.len().max(1) as f64 }
    }

    /// The inverse document frequency of a term that is in `holders` documents.
    pub fn rarity(&self, holders: usize) -> f64 {
        let docs = self.index.len() as f64;
        let holders = (holders as f64).min(docs).max(1.0);
        match self.scorer {
            Scorer::Dismax | Scorer::Docscore => 1.0,
            scorer if scorer.is_standard() => ((docs - holders + 0.5) / (holders + 0.5)).ln_1p(),
            _ => (1.0 + docs / holders).log2().floor(),
        }
    }

    #[inline]
    pub fn term(&self, rarity: f64, frequency: f64, doc: Doc) -> f64 {
        if !self.scorer.is_standard() {
            return self.plain_term(rarity, frequency);
        }
        let words = f64::from(self.index.standing(doc).lengths.words);
        let length = if words > 0.0 { words / self.average_words } else { 0.0 };
        rarity * frequency * (K1 + 1.0) / (frequency + K1 * (1.0 - B + B * length))
    }

    fn plain_term(&self, rarity: f64, frequency: f64) -> f64 {
        match self.scorer {
            Scorer::Bm25Legacy => {
                rarity * frequency / (frequency + K1 * (0.5 + 0.5 * self.average_words))
            }
            _ => rarity * frequency,
        }
    }

    /// What a match of a range, or of anything else that is no term, adds.
    pub fn filter(&self) -> f64 {
        if self.scorer.is_standard() { 0.0 } else { self.plain_term(1.0, 1.0) }
    }
}
