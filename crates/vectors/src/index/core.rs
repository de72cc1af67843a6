//! An index, and the changes to it.

use super::graph::Graph;
use super::points::Points;
use crate::error::Error;
use crate::space::{Point, Query, Space};

/// Labelled vectors, searched by a scan or through a graph. A clone shares all of its pages.
///
/// A label may have several vectors, and is then as near as the nearest. Labels index a sparse
/// table, so they should be dense.
#[derive(Clone, Debug)]
pub struct Index {
    pub(crate) points: Points,
    pub(crate) graph: Option<Graph>,
    /// How widely an insertion searches for neighbours.
    pub(crate) ef_construction: usize,
}

impl Index {
    /// An index whose searches measure every vector, and so are exact.
    pub fn flat(space: Space) -> Self {
        Self { points: Points::new(space), graph: None, ef_construction: 0 }
    }

    /// An index whose searches follow a graph. Each vector links to `m` others, from 2 to 4,096,
    /// which are chosen from the `ef_construction` nearest that a search finds.
    pub fn hnsw(space: Space, m: usize, ef_construction: usize) -> Self {
        Self { graph: Some(Graph::new(m.clamp(2, 4096))), ef_construction, ..Self::flat(space) }
    }

    /// What its vectors are.
    pub fn space(&self) -> &Space {
        &self.points.space
    }

    /// The number of vectors.
    pub fn len(&self) -> usize {
        self.points.len()
    }

    /// Whether it has no vectors.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory that it owns.
    pub fn heap_bytes(&self) -> usize {
        self.points.heap_bytes() + self.graph.as_ref().map_or(0, |graph| graph.links.heap_bytes())
    }

    /// Whether `label` has a vector.
    pub fn contains(&self, label: u32) -> bool {
        self.points.of_label(label).next().is_some()
    }

    /// Whether `label` has exactly these vectors, inserted in this order.
    pub fn holds(&self, label: u32, blobs: &[&[u8]]) -> bool {
        let held = self.points.of_label(label).map(|(_, point)| self.space().blob(point));
        held.eq(blobs.iter().rev().copied())
    }

    /// Gives `label` one more vector.
    pub fn insert(&mut self, label: u32, blob: &[u8]) -> Result<(), Error> {
        self.insert_point(label, self.space().point(blob, None)?)
    }

    pub(crate) fn insert_point(&mut self, label: u32, point: Point) -> Result<(), Error> {
        let slot = self.points.insert(label, point)?;
        if let Some(graph) = &mut self.graph {
            graph.insert(&self.points, slot, self.ef_construction);
        }
        Ok(())
    }

    /// Removes and frees the vectors of `label`, and says whether it had any.
    pub fn remove(&mut self, label: u32) -> bool {
        let had_any = self.contains(label);
        while let Some((slot, point)) = self.points.pop(label) {
            if let Some(graph) = &mut self.graph {
                graph.remove(&self.points, slot, &point);
            }
        }
        if self.is_empty() {
            self.points = Points::new(*self.space());
            self.graph = self.graph.take().map(|graph| Graph::new(graph.links.m()));
        }
        had_any
    }

    /// Makes `blob` ready to be searched for, in this index or any other of its space.
    pub fn query(&self, blob: &[u8]) -> Result<Query, Error> {
        self.space().point(blob, None).map(Query)
    }
}
