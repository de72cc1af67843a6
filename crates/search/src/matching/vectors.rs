//! The nearest vectors, and those within a radius.

use redkite_vectors::Neighbor;

use super::hits::{DocSet, Hit, Hits, join};
use crate::Result;
use crate::budget::Budget;
use crate::error::{refusal, refuse};
use crate::index::{Doc, Index, Store};
use crate::query::Probe;
use crate::schema::{Kind, Vector};

/// A probe, ready to measure with.
pub(crate) struct Ruler<'a> {
    vectors: &'a redkite_vectors::Index,
    query: redkite_vectors::Query,
    field: Vector,
}

impl<'a> Ruler<'a> {
    pub fn new(index: &'a Index, probe: &Probe<'_>) -> Result<Self> {
        let (Store::Vectors(vectors), Kind::Vector(field)) =
            (&index.columns[probe.field].store, index.schema.fields[probe.field].kind)
        else {
            refuse!("Expected a VECTOR field");
        };
        let query = vectors.query(probe.blob);
        let query =
            query.map_err(|error| refusal!("Error parsing vector similarity query: {error}"))?;
        Ok(Self { vectors, query, field })
    }

    pub fn distance(&self, doc: Doc) -> Option<f64> {
        self.vectors.distance_to(&self.query, doc)
    }

    /// The steps of measuring that many vectors.
    pub fn steps(&self, vectors: usize) -> usize {
        vectors.saturating_mul(2 + self.field.blob_len() / 200)
    }

    /// About how many vectors a search for `ef` of them measures, if one in `rarity` passes.
    fn visits(&self, ef: usize, rarity: usize) -> usize {
        let in_graph = ef.saturating_mul(rarity).saturating_mul(self.field.links / 2);
        if self.field.is_graph { in_graph.min(self.vectors.len()) } else { self.vectors.len() }
    }
}

/// The `count` nearest of `among`, or of all the documents.
pub(super) fn nearest(
    index: &Index,
    probe: &Probe<'_>,
    count: usize,
    among: Option<&[Hit]>,
    budget: &Budget<'_>,
) -> Result<Vec<Neighbor>> {
    let ruler = Ruler::new(index, probe)?;
    let Ruler { vectors, query, field } = &ruler;
    let count = count.min(among.map_or(vectors.len(), <[Hit]>::len));
    let ef = probe.ef.unwrap_or(field.ef_runtime).max(count).min(vectors.len());
    let among = match among {
        _ if count == 0 => return Ok(Vec::new()),
        Some(among) => among,
        None => {
            budget.spend(ruler.steps(ruler.visits(ef, 1)))?;
            return Ok(vectors.nearest(query, count, ef, None));
        }
    };
    // A filter makes the graph harder to follow, so it is searched more widely.
    let ef = ef.saturating_mul(2).max(64);
    let visits = ruler.visits(ef, vectors.len().div_ceil(among.len()));
    if field.is_graph && !probe.is_exhaustive.unwrap_or(among.len() <= 2 * visits) {
        budget.spend(ruler.steps(visits))?;
        let passing = DocSet::new(index.standings.len(), among.iter().map(|hit| hit.doc));
        let found = vectors.nearest(query, count, ef, Some(&|doc| passing.contains(doc)));
        if found.len() == count {
            return Ok(found);
        }
    }
    budget.spend(ruler.steps(among.len()))?;
    Ok(vectors.nearest_among(query, count, among.iter().map(|hit| hit.doc)))
}

pub(super) fn within(
    index: &Index,
    probe: &Probe<'_>,
    radius: f64,
    among: Option<&[Hit]>,
    budget: &Budget<'_>,
) -> Result<Hits> {
    let ruler = Ruler::new(index, probe)?;
    let hit = |doc| Hit { doc, score: 0.0 };
    // How much of the graph is inside the radius cannot be told beforehand.
    let visits = ruler.visits(ruler.vectors.len() / 64, 1);
    if let Some(among) = among.filter(|among| among.len() <= visits.max(1000)) {
        budget.spend(ruler.steps(among.len()))?;
        let is_inside = |doc: &Doc| ruler.distance(*doc).is_some_and(|distance| distance <= radius);
        return Ok(among.iter().map(|it| it.doc).filter(is_inside).map(hit).collect());
    }
    budget.spend(ruler.steps(visits))?;
    let found =
        ruler.vectors.within(&ruler.query, radius, probe.epsilon.unwrap_or(ruler.field.epsilon));
    let mut hits: Hits = found.iter().map(|neighbor| hit(neighbor.label)).collect();
    hits.sort_unstable_by_key(|hit| hit.doc);
    if let Some(among) = among {
        join(&mut hits, among, |_, found| found.is_some());
    }
    Ok(hits)
}
