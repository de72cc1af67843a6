//! The set and its members. A member's id is both its label and its slot in the index.

use std::borrow::Cow;

use redkite_pages::Structure;

use super::filter::Filter;
use super::names::{self, Names};
use super::projection::Projection;
use super::quantize::{Quantization, Quantized};
use crate::error::Error;
use crate::index::{Index, Search};
use crate::space::{Point, Query};

/// How many members a filtered search explores by default, for each one that is asked for.
const EFFORT_PER_RESULT: usize = 500;

/// Named vectors, searched by cosine through an HNSW graph. A clone shares all of its pages.
#[derive(Clone, Debug)]
pub struct VectorSet {
    pub(super) index: Index,
    pub(super) names: Names,
    quantization: Quantization,
    projection: Option<Projection>,
}

/// A member of a set.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub(super) set: &'a VectorSet,
    pub(super) id: u32,
}

/// The options of [`VectorSet::similar`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Similar {
    /// The most members to give: 10 by default.
    pub count: usize,
    /// How widely to search: 100 by default. `None` measures every member.
    pub ef: Option<usize>,
    /// How far below 1 a score may be.
    pub epsilon: f64,
    /// What a member's attributes must satisfy.
    pub filter: Option<Filter>,
    /// The most members to explore for the filter: by default 500 for each of `count`.
    pub filter_effort: Option<usize>,
}

impl Default for Similar {
    fn default() -> Self {
        Self { count: 10, ef: Some(100), epsilon: 1.0, filter: None, filter_effort: None }
    }
}

impl VectorSet {
    /// An empty set whose members each link to `m` others.
    pub fn new(dimensions: usize, quantization: Quantization, m: usize) -> Self {
        let index = Index::hnsw(quantization.space(dimensions), m, 0);
        Self { index, names: Names::new(), quantization, projection: None }
    }

    /// An empty set that takes vectors of either size of `projection`, and keeps the smaller.
    pub fn projected(projection: Projection, quantization: Quantization, m: usize) -> Self {
        let plain = Self::new(projection.outputs(), quantization, m);
        Self { projection: Some(projection), ..plain }
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// Whether it has no members.
    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// How many members have attributes.
    pub fn with_attributes(&self) -> usize {
        self.names.with_attributes()
    }

    /// The dimensions of the vectors that it keeps.
    pub fn dimensions(&self) -> usize {
        self.index.space().dimensions()
    }

    /// How it keeps them.
    pub fn quantization(&self) -> Quantization {
        self.quantization
    }

    /// How it shortens them, if it does.
    pub fn projection(&self) -> Option<&Projection> {
        self.projection.as_ref()
    }

    /// How many links a member has in an upper layer. It has twice as many in the bottom one.
    pub fn m(&self) -> usize {
        self.index.graph.as_ref().map_or(0, |graph| graph.links.m())
    }

    /// The graph's highest layer.
    pub fn top_layer(&self) -> usize {
        self.index.graph.as_ref().map_or(0, |graph| graph.top())
    }

    /// How many vectors have been put in since it was last empty or was loaded.
    pub fn insertions(&self) -> u64 {
        self.index.graph.as_ref().map_or(0, |graph| graph.insertions())
    }

    /// The member called `name`.
    pub fn get(&self, name: &[u8]) -> Option<Member<'_>> {
        self.names.find(name).map(|id| Member { set: self, id })
    }

    /// How many members' names come before `name`, in the order of their bytes.
    pub fn rank(&self, name: &[u8]) -> usize {
        self.names.rank(name)
    }

    /// The member at `rank` in that order.
    pub fn at(&self, rank: usize) -> Option<Member<'_>> {
        self.names.at(rank).map(|id| Member { set: self, id })
    }

    /// Adds a member or changes its vector, and says whether it is new. Its neighbours are chosen
    /// from the `ef` nearest that a search finds.
    pub fn add(&mut self, name: &[u8], vector: &[f32], ef: usize) -> Result<bool, Error> {
        let kept = self.quantize(vector, true)?;
        let point = self.point(&kept)?;
        let old = self.get(name);
        let attributes = old.and_then(Member::attributes).unwrap_or_default();
        let record = names::record(name, attributes, kept.norm, kept.range);
        let is_new = old.is_none();
        if let Some(old) = old
            && let held = old.quantized()
            && (&held.bytes[..], held.range) == (&kept.bytes[..], kept.range)
        {
            self.names.put(old.id, record);
            return Ok(false);
        }
        self.remove(name);
        let id = self.index.points.next_slot()?;
        self.index.ef_construction = ef;
        self.index.insert_point(id, point)?;
        self.names.put(id, record);
        Ok(is_new)
    }

    /// Removes a member and frees its memory. Says whether it was there.
    pub fn remove(&mut self, name: &[u8]) -> bool {
        let Some(id) = self.names.find(name) else { return false };
        self.names.remove(id);
        self.index.remove(id)
    }

    /// Sets a member's attributes, which should be a JSON object. Empty ones are none. Says
    /// whether there is such a member.
    pub fn set_attributes(&mut self, name: &[u8], attributes: &[u8]) -> bool {
        let Some(id) = self.names.find(name) else { return false };
        let old = *self.names.record(id).header();
        self.names.put(id, names::record(name, attributes, old.norm, old.range));
        true
    }

    /// The members most like `vector`, with their scores: 1 for its direction, 0 for the opposite.
    pub fn similar(
        &self,
        vector: &[f32],
        options: &Similar,
    ) -> Result<Vec<(Member<'_>, f64)>, Error> {
        let query = Query(self.point(&self.quantize(vector, vector.len() != self.dimensions())?)?);
        let member = |id| Member { set: self, id };
        let filter = options.filter.as_ref().map(|filter| {
            move |id| member(id).attributes().is_some_and(|attributes| filter.passes(attributes))
        });
        let search = Search {
            count: options.count,
            radius: if options.epsilon < 1.0 { 2.0 * options.epsilon } else { f64::INFINITY },
            width: options.ef.map_or(0, |ef| ef.max(options.count)),
            slack: 0.0,
            effort: options
                .filter_effort
                .unwrap_or(options.count.saturating_mul(EFFORT_PER_RESULT)),
            filter: filter.as_ref().map(|filter| filter as _),
        };
        let found = self.index.search(&query, &search);
        found.iter().for_each(|near| self.names.record(near.label).prefetch_header());
        Ok(found.iter().map(|near| (member(near.label), score(near.distance))).collect())
    }

    /// Projects `vector`, if it should be and it is of the size for that, and quantizes it.
    fn quantize(&self, vector: &[f32], projects: bool) -> Result<Quantized<Vec<u8>>, Error> {
        let (vector, expected) = match self.projection.as_ref().filter(|_| projects) {
            Some(matrix) if matrix.inputs() == vector.len() => (matrix.apply(vector).into(), 0),
            Some(matrix) => (Cow::Borrowed(vector), matrix.inputs()),
            None => (Cow::Borrowed(vector), self.dimensions()),
        };
        if vector.len() != self.dimensions() {
            return Err(Error::WrongSize { found: vector.len(), expected });
        }
        Ok(self.quantization.quantize(&vector))
    }

    pub(super) fn point(&self, kept: &Quantized<impl AsRef<[u8]>>) -> Result<Point, Error> {
        self.index.space().point(kept.bytes.as_ref(), Some(self.quantization.scale(kept.range)))
    }
}

fn score(distance: f64) -> f64 {
    1.0 - f64::from(distance.min(2.0) as f32) / 2.0
}

impl<'a> Member<'a> {
    /// Its name.
    pub fn name(self) -> &'a [u8] {
        names::parts(self.set.names.record(self.id)).0
    }

    /// Its attributes, as they were given.
    pub fn attributes(self) -> Option<&'a [u8]> {
        Some(names::parts(self.set.names.record(self.id)).1).filter(|text| !text.is_empty())
    }

    /// Its vector as it is kept.
    pub fn quantized(self) -> Quantized<Cow<'a, [u8]>> {
        let header = self.set.names.record(self.id).header();
        Quantized {
            bytes: self.set.index.space().blob(self.point()),
            norm: header.norm,
            range: header.range,
        }
    }

    /// Its vector, as nearly as it can be restored. It stays projected.
    pub fn vector(self) -> Vec<f32> {
        self.set.quantization.restore(&self.quantized(), self.set.dimensions())
    }

    /// The highest layer that it is in.
    pub fn level(self) -> usize {
        self.set.index.graph.as_ref().map_or(0, |graph| graph.links.level(self.id))
    }

    /// The members that it links to in `layer`, with their scores.
    pub fn links(self, layer: usize) -> impl Iterator<Item = (Self, f64)> {
        let others = self.set.index.links(self.id, layer).map(move |id| Self { id, ..self });
        others.map(move |other| (other, score(self.distance_to(other))))
    }

    pub(super) fn distance_to(self, other: Self) -> f64 {
        self.set.index.space().between(self.point(), other.point())
    }

    fn point(self) -> &'a Point {
        self.set.index.points.get(self.id).expect("a member has a vector")
    }
}

impl Structure for VectorSet {
    const NAME: &'static str = "vectorset";

    fn heap_bytes(&self) -> usize {
        let projection = self.projection.as_ref().map_or(0, Projection::heap_bytes);
        self.index.heap_bytes() + self.names.heap_bytes() + projection
    }

    fn length(&self) -> usize {
        self.len()
    }

    fn is_void(&self) -> bool {
        self.is_empty()
    }
}
