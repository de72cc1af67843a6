//! Where in a document the words of a query lie: phrases, slop, and the distance that lowers a
//! score.

use smallvec::SmallVec;

use super::plan::Step;
use crate::index::{Doc, TermId, Texts};
use crate::query::Spacing;
use crate::schema::FieldSet;

type Positions = SmallVec<[u32; 4]>;

/// Finds the positions of each of some steps.
pub(super) struct Locator<'a> {
    texts: &'a Texts,
    /// In the order of their terms, with the step that each is for.
    wanted: Vec<(TermId, FieldSet, usize)>,
    /// A bit for each wanted term, modulo 64, which rules most words out at once.
    sieve: u64,
    positions: Vec<Positions>,
}

impl<'a> Locator<'a> {
    pub fn new(texts: &'a Texts, steps: &[Step<'_>]) -> Self {
        let mut wanted = Vec::new();
        for (place, step) in steps.iter().enumerate() {
            step.for_each_terms(&mut |terms| {
                if let Some(fields) = terms.fields {
                    wanted.extend(terms.ids.iter().map(|&id| (id, fields, place)));
                }
            });
        }
        wanted.sort_unstable();
        let sieve = wanted.iter().fold(0, |sieve, (id, ..)| sieve | 1 << (id % 64));
        Self { texts, wanted, sieve, positions: vec![Positions::new(); steps.len()] }
    }

    /// The positions in `doc` of each step that has any.
    pub fn locate(&mut self, doc: Doc) -> SmallVec<[&[u32]; 8]> {
        self.positions.iter_mut().for_each(Positions::clear);
        for token in self.texts.tokens(doc).filter(|it| self.sieve >> (it.term % 64) & 1 == 1) {
            let from = self.wanted.partition_point(|&(id, ..)| id < token.term);
            for &(_, fields, place) in
                self.wanted[from..].iter().take_while(|it| it.0 == token.term)
            {
                if fields >> token.field & 1 == 1 {
                    self.positions[place].push(token.position);
                }
            }
        }
        self.positions.iter().map(|it| &it[..]).filter(|it| !it.is_empty()).collect()
    }
}

/// Whether one position can be taken from each list so that they lie as `spacing` asks.
pub(super) fn fits(lists: &mut [&[u32]], spacing: Spacing) -> bool {
    if lists.len() < 2 {
        return true;
    }
    let widest = spacing.slop.map_or(u32::MAX, |slop| slop.saturating_add(lists.len() as u32 - 1));
    loop {
        if spacing.is_ordered {
            for later in 1..lists.len() {
                let before = lists[later - 1][0];
                lists[later] = &lists[later][lists[later].partition_point(|&at| at <= before)..];
                if lists[later].is_empty() {
                    return false;
                }
            }
        }
        let last = lists.iter().map(|list| list[0]).max().unwrap_or(0);
        let Some(first) = lists.iter_mut().min_by_key(|list| list[0]) else { return false };
        if last - first[0] <= widest {
            return true;
        }
        *first = &first[1..];
        if first.is_empty() {
            return false;
        }
    }
}

/// The root of the summed squares of the least distance from each list to the next, and at least 1.
pub(super) fn spread(lists: &[&[u32]]) -> f64 {
    let least = |pair: &[&[u32]]| {
        let distances = pair[0].iter().flat_map(|&at| {
            let after = pair[1].partition_point(|&other| other < at);
            pair[1][after.saturating_sub(1)..].iter().take(2).map(move |it| it.abs_diff(at))
        });
        f64::from(distances.min().unwrap_or(0))
    };
    lists.windows(2).map(|pair| least(pair).powi(2)).sum::<f64>().sqrt().floor().max(1.0)
}
