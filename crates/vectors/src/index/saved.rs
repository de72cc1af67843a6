//! A graph's links as bytes, since finding them is most of the work of building an index.
//!
//! ```text
//! version | m | nodes | nodes x (label | nth | level) | for each node and layer: count | links
//! ```
//! Each item is a little-endian `u32`. `nth` says which of its label's vectors a node is, and a
//! link is a node's position. A label's nodes come together, oldest first.

use super::core::Index;
use super::graph::MAX_LEVEL;
use super::points::Slot;
use crate::error::Error;
use crate::space::Space;

const VERSION: u32 = 1;

impl Index {
    /// Appends the graph with no vectors. `relabel` gives the labels that a load will use.
    pub fn save_graph(&self, out: &mut Vec<u8>, mut relabel: impl FnMut(u32) -> u32) {
        let Some(graph) = &self.graph else { return };
        let mut put = |words: &[u32]| out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        put(&[VERSION, graph.links.m() as u32, self.len() as u32]);
        let (mut order, mut positions) = (Vec::new(), vec![0; self.points.end()]);
        for (slot, point) in self.points.iter() {
            let label = point.header().label;
            let mut slots = self.points.of_label(label).map(|(slot, _)| slot).peekable();
            if slots.peek() == Some(&slot) {
                let label = relabel(label);
                for (nth, slot) in (0..).zip(slots.collect::<Vec<_>>().into_iter().rev()) {
                    put(&[label, nth, graph.links.level(slot) as u32]);
                    positions[slot as usize] = order.len() as u32;
                    order.push(slot);
                }
            }
        }
        for slot in order {
            for layer in 0..=graph.links.level(slot) {
                let links: Vec<_> =
                    self.links(slot, layer).map(|to| positions[to as usize]).collect();
                put(&[links.len() as u32]);
                put(&links);
            }
        }
    }

    /// The links of a node that lead somewhere.
    pub(crate) fn links(&self, slot: Slot, layer: usize) -> impl Iterator<Item = Slot> {
        self.graph.iter().flat_map(move |graph| {
            let links = graph.links.get(slot, layer).iter().copied();
            links.filter(move |&to| self.points.get(to).is_some() && graph.links.reaches(to, layer))
        })
    }

    /// Rebuilds an index from [`save_graph`](Self::save_graph)'s bytes, and from `blob`, which
    /// gives a label's nth vector.
    ///
    /// # Errors
    /// If the bytes are malformed or were saved with another `m`, or a vector is missing or of the
    /// wrong size. The caller can then insert the vectors afresh.
    pub fn load_graph<B: AsRef<[u8]>>(
        space: Space,
        m: usize,
        ef_construction: usize,
        bytes: &[u8],
        mut blob: impl FnMut(u32, usize) -> Option<B>,
    ) -> Result<Self, Error> {
        let mut index = Self::hnsw(space, m, ef_construction);
        let (points, graph) = (&mut index.points, index.graph.as_mut().ok_or(Error::Malformed)?);
        let mut words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        let mut next = |most: usize| {
            words.next().filter(|&word| word as usize <= most).ok_or(Error::Malformed)
        };
        let any = usize::MAX;
        if (next(any)?, next(any)?) != (VERSION, graph.links.m() as u32) {
            return Err(Error::Malformed);
        }
        let len = next(any)?;
        for _ in 0..len {
            let (label, nth, level) = (next(any)?, next(any)?, next(MAX_LEVEL)?);
            let blob = blob(label, nth as usize).ok_or(Error::Malformed)?;
            graph.place(points.insert(label, space.point(blob.as_ref(), None)?)?, level as usize);
        }
        for slot in 0..len {
            for layer in 0..=graph.links.level(slot) {
                let links = (0..next(graph.links.capacity(layer))?).map(|_| next(len as usize - 1));
                graph.links.set(slot, layer, links.collect::<Result<Vec<_>, _>>()?);
            }
        }
        Ok(index)
    }
}
