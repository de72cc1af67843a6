//! The nearest labels met so far.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};

/// A label that a search found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbor {
    /// The label.
    pub label: u32,
    /// The distance of its nearest vector.
    pub distance: f64,
}

/// Sorts by distance, and then by label.
#[derive(Clone, Copy, PartialEq)]
struct Ranked(Neighbor);

impl Eq for Ranked {}

impl Ord for Ranked {
    fn cmp(&self, Self(other): &Self) -> Ordering {
        self.0.distance.total_cmp(&other.distance).then(self.0.label.cmp(&other.label))
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

pub(crate) struct Best {
    limit: usize,
    radius: f64,
    ranked: BTreeSet<Ranked>,
    /// The distance of each label in `ranked`, if a label may come twice.
    distances: Option<HashMap<u32, f64>>,
}

impl Best {
    /// Keeps at most `limit` labels, none of them farther than `radius`.
    pub fn new(limit: usize, radius: f64, labels_repeat: bool) -> Self {
        Self { limit, radius, ranked: BTreeSet::new(), distances: labels_repeat.then(HashMap::new) }
    }

    pub fn is_full(&self) -> bool {
        self.ranked.len() >= self.limit
    }

    /// The distance past which nothing more is wanted.
    pub fn horizon(&self) -> f64 {
        self.ranked.last().filter(|_| self.is_full()).map_or(self.radius, |worst| worst.0.distance)
    }

    pub fn wants(&self, neighbor: Neighbor) -> bool {
        let beats_worst = || self.ranked.last().is_some_and(|&worst| Ranked(neighbor) < worst);
        neighbor.distance <= self.radius && (!self.is_full() || beats_worst())
    }

    /// Keeps `neighbor` if it is near enough and then passes `filter`.
    pub fn offer(&mut self, neighbor: Neighbor, filter: impl FnOnce(u32) -> bool) {
        if !self.wants(neighbor) || !filter(neighbor.label) {
            return;
        }
        if let Some(distances) = &mut self.distances {
            let distance = distances.entry(neighbor.label).or_insert(neighbor.distance);
            if *distance < neighbor.distance {
                return;
            }
            self.ranked.remove(&Ranked(Neighbor { distance: *distance, ..neighbor }));
            *distance = neighbor.distance;
        }
        self.ranked.insert(Ranked(neighbor));
        if self.ranked.len() > self.limit
            && let (Some(worst), Some(distances)) = (self.ranked.pop_last(), &mut self.distances)
        {
            distances.remove(&worst.0.label);
        }
    }

    pub fn into_sorted(self) -> Vec<Neighbor> {
        self.ranked.into_iter().map(|ranked| ranked.0).collect()
    }
}
