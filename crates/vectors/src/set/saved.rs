//! A set taken apart and put together again, graph and all, in the terms of Redis's files.
//!
//! There every link goes both ways. So a member's own links are given first, and then the members
//! that link to it; a load keeps as many as there is room for.

use std::collections::HashMap;

use super::names;
use super::quantize::Quantized;
use super::vector_set::{Member, VectorSet};
use crate::error::Error;
use crate::index::MAX_LEVEL;

/// A member's links in one layer, as they are saved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Layer {
    /// The ids of the members that it links to or is linked from.
    pub links: Vec<u64>,
    /// The position in `links` of the farthest, and its distance.
    pub farthest: (usize, f32),
}

impl VectorSet {
    /// Each member with a unique id, and its layers from the bottom up.
    pub fn unpack(&self) -> impl Iterator<Item = (Member<'_>, u64, Vec<Layer>)> {
        let members = || self.index.points.iter().map(|(id, _)| Member { set: self, id });
        let own = |id, layer| self.index.links(id, layer);
        let mut one_way = Vec::new();
        for from in members() {
            for layer in 0..=from.level() {
                let unreturned = |&to: &u32| own(to, layer).all(|back| back != from.id);
                one_way.extend(
                    own(from.id, layer).filter(unreturned).map(|to| (to, layer as u8, from.id)),
                );
            }
        }
        one_way.sort_unstable();
        let mut one_way = one_way.into_iter().peekable();
        members().map(move |member| {
            let layers = (0..=member.level()).map(|layer| {
                let mut links: Vec<_> = own(member.id, layer).collect();
                while let Some(link) =
                    one_way.next_if(|it| (it.0, it.1) == (member.id, layer as u8))
                {
                    links.push(link.2);
                }
                let distances =
                    links.iter().map(|&id| member.distance_to(Member { id, ..member }) as f32);
                let farthest = distances.enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
                let links = links.into_iter().map(|id| u64::from(id) + 1).collect();
                Layer { links, farthest: farthest.unwrap_or_default() }
            });
            (member, u64::from(member.id) + 1, layers.collect())
        })
    }
}

/// Fills a set from saved members, with no search.
#[derive(Debug)]
pub struct Loader {
    set: VectorSet,
    slots: HashMap<u64, u32>,
    /// For each member and layer: a count, and that many saved ids.
    links: Vec<u64>,
}

impl Loader {
    /// The most layers that a member may have.
    pub const MAX_LAYERS: usize = MAX_LEVEL + 1;

    /// A loader for `set`.
    ///
    /// # Panics
    /// If the set is not empty.
    pub fn new(set: VectorSet) -> Self {
        assert!(set.is_empty());
        Self { set, slots: HashMap::new(), links: Vec::new() }
    }

    /// Adds a member, with the ids that it links to in each layer from the bottom up.
    pub fn push(
        &mut self,
        (name, attributes): (&[u8], &[u8]),
        vector: Quantized<impl AsRef<[u8]>>,
        id: u64,
        layers: &[Vec<u64>],
    ) -> Result<(), Error> {
        let (set, point) = (&self.set, self.set.point(&vector)?);
        let slot = set.index.points.next_slot()?;
        let is_new = set.get(name).is_none() && self.slots.insert(id, slot).is_none();
        if !is_new || !(1..=Self::MAX_LAYERS).contains(&layers.len()) {
            return Err(Error::Malformed);
        }
        let VectorSet { index, names, .. } = &mut self.set;
        let graph = index.graph.as_mut().ok_or(Error::Malformed)?;
        graph.place(index.points.insert(slot, point)?, layers.len() - 1);
        names.put(slot, names::record(name, attributes, vector.norm, vector.range));
        for (layer, links) in layers.iter().enumerate() {
            let kept = &links[..links.len().min(graph.links.capacity(layer))];
            self.links.push(kept.len() as u64);
            self.links.extend_from_slice(kept);
        }
        Ok(())
    }

    /// The set, unless a link leads nowhere, to its own member, or where another does.
    pub fn finish(mut self) -> Result<VectorSet, Error> {
        let (len, mut saved) = (self.set.len() as u32, self.links.into_iter());
        let graph = self.set.index.graph.as_mut().ok_or(Error::Malformed)?;
        let mut links = Vec::new();
        for slot in 0..len {
            for layer in 0..=graph.links.level(slot) {
                links.clear();
                let count = saved.next().unwrap_or_default() as usize;
                for id in saved.by_ref().take(count) {
                    let to = self.slots.get(&id).filter(|&to| *to != slot && !links.contains(to));
                    links.push(*to.ok_or(Error::Malformed)?);
                }
                graph.links.set(slot, layer, links.iter().copied());
            }
        }
        Ok(self.set)
    }
}
