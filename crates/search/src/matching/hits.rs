//! Lists of matches in the order of their documents, and the ways they combine.

use crate::index::Doc;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    pub doc: Doc,
    pub score: f64,
}

pub(crate) type Hits = Vec<Hit>;

/// Sorts runs of hits that have been put end to end, and combines those of one document.
pub(super) fn merge(hits: &mut Hits, combine: impl Fn(f64, f64) -> f64) {
    hits.sort_by_key(|hit| hit.doc);
    hits.dedup_by(|again, kept| {
        if again.doc == kept.doc {
            kept.score = combine(kept.score, again.score);
        }
        again.doc == kept.doc
    });
}

/// Keeps the hits for which `keep` holds. It is given the score, if any, in `others`.
pub(super) fn join(hits: &mut Hits, others: &[Hit], keep: impl Fn(&mut Hit, Option<f64>) -> bool) {
    let mut at = 0;
    hits.retain_mut(|hit| {
        while others.get(at).is_some_and(|other| other.doc < hit.doc) {
            at += 1;
        }
        keep(hit, others.get(at).filter(|other| other.doc == hit.doc).map(|other| other.score))
    });
}

/// A bit for each document.
pub(super) struct DocSet(Vec<u64>);

impl DocSet {
    /// Every document must be below `end`.
    pub fn new(end: usize, docs: impl Iterator<Item = Doc>) -> Self {
        let mut words = vec![0; end.div_ceil(64)];
        docs.for_each(|doc| words[doc as usize / 64] |= 1 << (doc % 64));
        Self(words)
    }

    #[inline]
    pub fn contains(&self, doc: Doc) -> bool {
        self.0.get(doc as usize / 64).is_some_and(|word| word >> (doc % 64) & 1 == 1)
    }

    pub fn to_hits(&self, score: f64) -> Hits {
        let mut hits = Vec::with_capacity(self.0.iter().map(|it| it.count_ones() as usize).sum());
        for (base, mut word) in (0..).step_by(64).zip(self.0.iter().copied()) {
            while word != 0 {
                hits.push(Hit { doc: base + word.trailing_zeros(), score });
                word &= word - 1;
            }
        }
        hits
    }
}
