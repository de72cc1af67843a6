//! A hierarchical navigable small world, with removal in place.
//!
//! Links go one way, and no list of incoming ones is kept. A removal searches around the node for
//! those that link to it, and joins the nodes around it to each other. A link that the search
//! misses leads to a vacant slot and is ignored, or to that slot's next tenant and is as good as
//! any long link. Such a link is dropped when its node's links are next changed.
//!
//! Copies of one vector would link only to each other, and trap a search. So they form a chain in
//! the bottom layer, each linked to the one before and the one after, and otherwise outwards.

use super::links::Links;
use super::points::{Points, Slot};
use super::walk::{Candidate, Walk};
use crate::space::Point;

/// No level is higher.
pub(crate) const MAX_LEVEL: usize = 16;
/// How widely a removal searches, and how many links it makes for each one that it breaks.
const REPAIR_WIDTH: usize = 64;
const REPAIR_LINKS: usize = 2;

#[derive(Clone, Debug)]
pub(crate) struct Graph {
    pub links: Links,
    /// A node of the highest level, where every search starts.
    entry: Option<Slot>,
    /// Seeds each level, so that the same writes build the same graph.
    insertions: u64,
}

impl Graph {
    pub fn new(m: usize) -> Self {
        Self { links: Links::new(m), entry: None, insertions: 0 }
    }

    pub fn insertions(&self) -> u64 {
        self.insertions
    }

    pub fn top(&self) -> usize {
        self.entry.map_or(0, |entry| self.links.level(entry))
    }

    pub fn walk<'a>(&'a self, points: &'a Points, layer: usize, target: &'a Point) -> Walk<'a> {
        Walk { points, links: &self.links, layer, target, enters_copies: false }
    }

    /// Goes down greedily from the top, to a place to start from in `layer`.
    pub fn descend(&self, points: &Points, target: &Point, layer: usize) -> Vec<Candidate> {
        let entry = self.entry.and_then(|entry| self.walk(points, 0, target).measure(entry));
        (layer + 1..=self.top()).rfold(Vec::from_iter(entry), |start, above| {
            self.walk(points, above, target).nearest(&start, 1)
        })
    }

    /// Adds a node with no links.
    pub fn place(&mut self, slot: Slot, level: usize) {
        self.links.add(slot, level);
        self.insertions += 1;
        if self.entry.is_none() || level > self.top() {
            self.entry = Some(slot);
        }
    }

    /// Adds a node for a vector that `points` has, searching `width` wide for its neighbours.
    pub fn insert(&mut self, points: &Points, slot: Slot, width: usize) {
        let Some(point) = points.get(slot) else { return };
        let level = self.draw_level();
        let mut nearest = self.descend(points, point, level);
        let mut layers = Vec::new();
        for layer in (0..=level.min(self.top())).rev() {
            nearest = self.walk(points, layer, point).nearest(&nearest, width.max(self.links.m()));
            nearest.retain(|candidate| candidate.slot() != slot);
            let is_other = |near: &&Candidate| !points.are_copies(near.slot(), slot);
            let others: Vec<_> = nearest.iter().filter(is_other).copied().collect();
            layers.push((layer, diverse(points, &others, self.links.m())));
        }
        let copy = nearest.iter().map(|near| near.slot()).find(|&it| points.are_copies(it, slot));
        if let (Some(copy), Some((_, outward))) = (copy, layers.last()) {
            self.place(slot, 0);
            self.links.set(slot, 0, outward.iter().copied());
            return self.chain(points, slot, copy);
        }
        self.place(slot, level);
        for (layer, neighbours) in layers {
            self.links.set(slot, layer, neighbours.iter().copied());
            neighbours.iter().for_each(|&other| self.link(points, layer, other, &[slot]));
        }
    }

    /// Puts a new node into the chain of its copies, next to `copy`.
    fn chain(&mut self, points: &Points, slot: Slot, copy: Slot) {
        let mut links = self.links.get(copy, 0).iter().copied();
        let next = links.find(|&to| to != slot && points.are_copies(to, copy));
        for (end, other_end) in [(Some(copy), next), (next, Some(copy))] {
            let Some(end) = end else { continue };
            let mut links = self.links.get(end, 0).to_vec();
            links.retain(|&to| Some(to) != other_end);
            self.links.set(end, 0, links);
            self.link(points, 0, end, &[slot]);
            self.link(points, 0, slot, &[end]);
        }
    }

    /// Each level is `m` times rarer than the one below.
    fn draw_level(&self) -> usize {
        // Multiples of the golden ratio spread evenly, with no runs of bad luck.
        let draw = (self.insertions + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (u64::MAX / draw.max(1)).ilog(self.links.m() as u64).min(MAX_LEVEL as u32) as usize
    }

    /// Links `from` to `more`, drops its dead links, and thins them out if there are too many.
    fn link(&mut self, points: &Points, layer: usize, from: Slot, more: &[Slot]) {
        let Some(point) = points.get(from) else { return };
        let (walk, old) = (self.walk(points, layer, point), self.links.get(from, layer));
        let all = old.iter().chain(more.iter().filter(|slot| !old.contains(slot))).copied();
        let mut links: Vec<_> = all.filter(|&to| to != from && walk.point(to).is_some()).collect();
        if links.len() > self.links.capacity(layer) {
            let others;
            (links, others) = links.iter().rev().partition(|&&to| points.are_copies(from, to));
            links.truncate(2);
            let room = self.links.capacity(layer) - links.len();
            links.extend(diverse(points, &ranked(walk, others), room));
        }
        self.links.set(from, layer, links);
    }

    /// Removes the node of a vector that `points` no longer has.
    pub fn remove(&mut self, points: &Points, slot: Slot, point: &Point) {
        for layer in 0..=self.links.level(slot) {
            self.bridge(points, layer, slot, point);
        }
        let (level, is_entry) = (self.links.level(slot), self.entry == Some(slot));
        let is_peer =
            |&other: &Slot| self.links.level(other) >= level && points.get(other).is_some();
        let peer = self.links.get(slot, level).iter().copied().find(is_peer);
        self.links.remove(slot, |other| points.get(other).is_some());
        if is_entry {
            let any = || points.iter().next().map(|(slot, _)| slot);
            self.entry = peer.or_else(|| self.links.highest()).or_else(any);
        }
    }

    /// Replaces the ways that lead through a node in one layer.
    fn bridge(&mut self, points: &Points, layer: usize, slot: Slot, point: &Point) {
        let walk = self.walk(points, layer, point);
        let onward = ranked(walk, self.links.get(slot, layer).to_vec());
        let nearby = walk.nearest(&onward, REPAIR_WIDTH);
        let mut around: Vec<_> = nearby.iter().chain(&onward).map(|near| near.slot()).collect();
        around.sort_unstable();
        around.dedup();
        let is_copy = |&to: &Slot| points.get(to).is_some_and(|it| it.bytes() == point.bytes());
        let chained: Vec<_> = onward.iter().map(|near| near.slot()).filter(is_copy).collect();
        chained.iter().for_each(|&from| self.link(points, layer, from, &chained));
        let nearest_to = |graph: &Self, one: Slot, is_new: &dyn Fn(Slot) -> bool| -> Vec<Slot> {
            let Some(point) = points.get(one) else { return Vec::new() };
            let others = around
                .iter()
                .copied()
                .filter(|&other| !points.are_copies(one, other) && is_new(other));
            let others = ranked(graph.walk(points, layer, point), others.collect());
            diverse(points, &others, REPAIR_LINKS)
        };
        for &from in &around {
            let links = self.links.get(from, layer);
            if links.contains(&slot) {
                let more = nearest_to(self, from, &|other| !links.contains(&other));
                self.link(points, layer, from, &more);
            }
        }
        for to in onward.iter().map(|candidate| candidate.slot()) {
            for from in nearest_to(self, to, &|_| true) {
                self.link(points, layer, from, &[to]);
            }
        }
    }
}

/// Those of `slots` that are in the walk's layer, nearest first.
fn ranked(walk: Walk<'_>, slots: Vec<Slot>) -> Vec<Candidate> {
    let mut ranked: Vec<_> = slots.into_iter().filter_map(|slot| walk.measure(slot)).collect();
    ranked.sort_unstable();
    ranked
}

/// At most `limit` of `ranked`, passing over any that is nearer to a chosen one than to the target.
fn diverse(points: &Points, ranked: &[Candidate], limit: usize) -> Vec<Slot> {
    let mut chosen: Vec<(Candidate, &Point)> = Vec::with_capacity(limit.min(ranked.len()));
    for &candidate in ranked {
        let Some(point) = points.get(candidate.slot()) else { continue };
        let distance = candidate.distance();
        // A crowd at one distance would otherwise take every link.
        let ties = chosen.iter().rev().take_while(|kept| kept.0.distance() == distance).count();
        let is_nearer =
            |kept: &(_, &Point)| (points.space.estimate(point, kept.1) as f32) < distance;
        if ties < (limit / 4).max(2) && !chosen.iter().any(is_nearer) {
            chosen.push((candidate, point));
        }
        if chosen.len() >= limit {
            break;
        }
    }
    chosen.into_iter().map(|(candidate, _)| candidate.slot()).collect()
}
