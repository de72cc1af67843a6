//! The questions that an index answers. Each answer is nearest first, with ties in label order.

use super::best::{Best, Neighbor};
use super::core::Index;
use super::walk::{Candidate, Walk};
use crate::space::{Point, Query};

/// An index this small is scanned, which is about as fast as the graph, and exact.
const SCANNED: usize = 256;
/// The width of a range search, which it widens by itself.
const RANGE_WIDTH: usize = 32;
/// How far an estimated distance may be too high, and its vector still be measured exactly.
const TOLERANCE: f64 = 0.01;

/// The limits of one search.
pub(crate) struct Search<'f> {
    pub count: usize,
    pub radius: f64,
    /// How many of the nearest nodes are explored whatever else holds. 0 asks for a scan.
    pub width: usize,
    /// How far past the farthest wanted distance to explore, as a fraction of it.
    pub slack: f64,
    /// The most nodes to explore beyond `width`.
    pub effort: usize,
    pub filter: Option<&'f dyn Fn(u32) -> bool>,
}

impl Index {
    /// The `count` nearest labels that pass `filter`. A greater `ef` is slower, and misses fewer.
    ///
    /// The search widens until enough have passed, so a filter lowers its speed and not its recall.
    pub fn nearest(
        &self,
        query: &Query,
        count: usize,
        ef: usize,
        filter: Option<&dyn Fn(u32) -> bool>,
    ) -> Vec<Neighbor> {
        let (radius, width) = (f64::INFINITY, ef.max(count));
        self.search(query, &Search { count, radius, width, slack: 0.0, effort: usize::MAX, filter })
    }

    /// The labels no farther than `radius`. A graph is explored to `radius * (1 + epsilon)`.
    pub fn within(&self, query: &Query, radius: f64, epsilon: f64) -> Vec<Neighbor> {
        let (count, effort, width) = (usize::MAX, usize::MAX, RANGE_WIDTH);
        self.search(query, &Search { count, radius, width, slack: epsilon, effort, filter: None })
    }

    /// Exactly the `count` nearest of `labels`, which must be distinct.
    pub fn nearest_among(
        &self,
        query: &Query,
        count: usize,
        labels: impl IntoIterator<Item = u32>,
    ) -> Vec<Neighbor> {
        let mut best = self.best(count, f64::INFINITY);
        let points = labels.into_iter().flat_map(|label| self.points.of_label(label));
        self.scan(query, points.map(|(_, point)| point), &mut best, |_| true);
        best.into_sorted()
    }

    /// The distance of the nearest vector of `label`.
    pub fn distance_to(&self, query: &Query, label: u32) -> Option<f64> {
        let points = self.points.of_label(label);
        points.map(|(_, point)| self.neighbor(query, point).distance).reduce(f64::min)
    }

    fn best(&self, count: usize, radius: f64) -> Best {
        Best::new(count, radius, self.points.labels() < self.len())
    }

    fn neighbor(&self, query: &Query, point: &Point) -> Neighbor {
        Neighbor { label: point.header().label, distance: self.space().between(&query.0, point) }
    }

    fn scan<'p>(
        &self,
        query: &Query,
        points: impl Iterator<Item = &'p Point>,
        best: &mut Best,
        filter: impl Fn(u32) -> bool,
    ) {
        let mut points = points.peekable();
        while let Some(point) = points.next() {
            points.peek().inspect(|next| self.points.prefetch_whole(next));
            best.offer(self.neighbor(query, point), &filter);
        }
    }

    pub(crate) fn search(&self, query: &Query, search: &Search<'_>) -> Vec<Neighbor> {
        let passes = |label| search.filter.is_none_or(|filter| filter(label));
        let is_scanned = search.width == 0 || self.len() <= SCANNED.max(search.width);
        let mut best = self.best(search.count, search.radius);
        if is_scanned || !self.explore(query, search, &mut best) {
            best = self.best(search.count, search.radius);
            self.scan(query, self.points.iter().map(|(_, point)| point), &mut best, passes);
        }
        best.into_sorted()
    }

    /// Searches the graph. Fails if there is none, or it ran out of nodes while more were wanted.
    fn explore(&self, query: &Query, search: &Search<'_>, best: &mut Best) -> bool {
        let Some(graph) = &self.graph else { return false };
        let start = graph.descend(&self.points, &query.0, 0);
        let walk = Walk { enters_copies: true, ..graph.walk(&self.points, 0, &query.0) };
        let offer = |best: &mut Best, candidate: Candidate| {
            if let Some(point) = self.points.get(candidate.slot())
                && candidate.distance() <= widen(best.horizon(), TOLERANCE)
            {
                let passes = |label| search.filter.is_none_or(|filter| filter(label));
                best.offer(self.neighbor(query, point), passes);
            }
        };
        let fills_from_beam = search.count <= search.width && self.points.labels() == self.len();
        if search.filter.is_none() && fills_from_beam {
            let beam = walk.nearest(&start, search.width);
            for (at, &candidate) in beam.iter().enumerate() {
                let next = beam.get(at + 1).filter(|_| at < search.count);
                next.and_then(|next| self.points.get(next.slot()))
                    .inspect(|next| self.points.prefetch_whole(next));
                offer(best, candidate);
            }
            return beam.len() == search.width;
        }
        let mut effort = search.effort;
        walk.roam(&start, search.width, |candidate, is_in_beam| {
            offer(best, candidate);
            let reach = widen(best.horizon(), search.slack.max(TOLERANCE));
            effort = effort.saturating_sub(usize::from(!is_in_beam));
            is_in_beam || candidate.distance() <= reach && effort > 0
        })
    }
}

fn widen(distance: f64, fraction: f64) -> f32 {
    (distance + distance.abs() * fraction) as f32
}
