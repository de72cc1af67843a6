//! When each page next needs attention, as a tree of minimums.
//!
//! The leaves are indexed by page id, and each time above them is the least of eight below. Unlike
//! a heap's, the nodes that a change touches follow from the id alone, so they can be prefetched,
//! and nothing has to record where a page is.

use rand::{Rng, seq::IteratorRandom};
use redkite_pages::{allocated, prefetch};

const FAN_OUT: usize = 8;
const NEVER: i64 = i64::MAX;
/// The latest time that an agenda tells apart from none.
pub(super) const LATEST: i64 = NEVER - 1;

/// One cache line.
type Node = [i64; FAN_OUT];

fn least(node: &Node) -> i64 {
    node.iter().copied().fold(NEVER, i64::min)
}

/// Invariant: the last level is one node, and `first` is its least time.
#[derive(Clone)]
pub(super) struct Agenda {
    /// Leaves first.
    levels: Vec<Box<[Node]>>,
    first: i64,
    heap_bytes: usize,
}

impl Default for Agenda {
    fn default() -> Self {
        Self::over(vec![[NEVER; FAN_OUT]])
    }
}

impl Agenda {
    fn over(leaves: Vec<Node>) -> Self {
        let parent = |children: &[Node]| {
            std::array::from_fn(|child| children.get(child).map_or(NEVER, least))
        };
        let (mut levels, mut level) = (Vec::new(), leaves.into_boxed_slice());
        while level.len() > 1 {
            let parents = level.chunks(FAN_OUT).map(parent).collect();
            levels.push(std::mem::replace(&mut level, parents));
        }
        let first = least(&level[0]);
        levels.push(level);
        let heap_bytes = levels.iter().map(|level| allocated(size_of_val(&**level))).sum();
        Self { levels, first, heap_bytes }
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }

    /// Where its allocations are.
    pub(super) fn addresses(&self) -> impl Iterator<Item = *const u8> {
        self.levels.iter().map(|level| level.as_ptr().cast()).chain([self.levels.as_ptr().cast()])
    }

    /// Every page with a time is below this.
    pub(super) fn pages(&self) -> usize {
        self.levels[0].len() * FAN_OUT
    }

    /// Makes room for `pages` pages, and forgets any beyond them.
    pub(super) fn resize(&mut self, pages: usize) {
        let mut leaves = std::mem::take(&mut self.levels[0]).into_vec();
        leaves.resize(pages.div_ceil(FAN_OUT).max(1), [NEVER; FAN_OUT]);
        *self = Self::over(leaves);
    }

    /// The earliest time of any page.
    #[inline]
    pub(super) fn first(&self) -> Option<i64> {
        (self.first != NEVER).then_some(self.first)
    }

    /// Whether `page` has a time, and none is earlier.
    pub(super) fn is_first(&self, page: usize) -> bool {
        self.first != NEVER && self.levels[0].as_flattened().get(page) == Some(&self.first)
    }

    pub(super) fn set(&mut self, page: usize, time: Option<i64>) {
        if page >= self.pages() {
            self.resize((page + 1).next_power_of_two());
        }
        let (mut index, mut time) = (page, time.map_or(NEVER, |time| time.min(LATEST)));
        for level in &mut self.levels {
            let node = &mut level[index / FAN_OUT];
            if std::mem::replace(&mut node[index % FAN_OUT], time) == time {
                return;
            }
            (index, time) = (index / FAN_OUT, least(node));
        }
        self.first = time;
    }

    /// Fills `pages` with the lowest ids whose time is the [`first`](Self::first), and returns
    /// those found. The search goes a level at a time, so that its cache misses overlap.
    pub(super) fn first_pages<'a, const N: usize>(&self, pages: &'a mut [u32; N]) -> &'a [u32] {
        let mut len = usize::from(self.first != NEVER);
        pages[0] = 0;
        for level in self.levels.iter().rev() {
            let (nodes, count) = (*pages, std::mem::take(&mut len));
            nodes[..count].iter().for_each(|&node| prefetch(&level[node as usize]));
            for &node in &nodes[..count] {
                for (child, &time) in (node * FAN_OUT as u32..).zip(&level[node as usize]) {
                    if let Some(place) = pages.get_mut(len) {
                        *place = child;
                        len += usize::from(time == self.first);
                    }
                }
            }
        }
        &pages[..len]
    }

    /// The pages whose time is at or before `now`.
    pub(super) fn due_pages(&self, now: i64) -> impl Iterator<Item = usize> {
        let mut nodes = vec![(self.levels.len(), 0)];
        std::iter::from_fn(move || {
            loop {
                let (height, node) = nodes.pop()?;
                let Some(below) = height.checked_sub(1) else { return Some(node) };
                let children = (node * FAN_OUT..).zip(self.levels[below][node]);
                let due = children.filter(|&(_, time)| time <= now.min(LATEST));
                nodes.extend(due.map(|(child, _)| (below, child)));
            }
        })
    }

    /// A page that has a time. The choice is uniform unless few pages have one.
    pub(super) fn random_page(&self, rng: &mut impl Rng) -> Option<usize> {
        let leaves = self.levels[0].as_flattened();
        let mut guesses = (0..32).map(|_| rng.random_range(0..leaves.len()));
        guesses.find(|&page| leaves[page] != NEVER).or_else(|| {
            self.levels.iter().rev().try_fold(0, |node: usize, level| {
                let children = (0..FAN_OUT).filter(|&child| level[node][child] != NEVER);
                Some(node * FAN_OUT + children.choose(rng)?)
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::{SeedableRng, rngs::SmallRng};

    use super::*;

    #[test]
    fn matches_a_map_as_it_grows_and_shrinks() {
        let (mut agenda, mut model) = (Agenda::default(), BTreeMap::new());
        let mut rng = SmallRng::seed_from_u64(1);
        for step in 0..5000 {
            let page = rng.random_range(0..=step % 1000);
            let time = rng.random_bool(0.6).then(|| rng.random_range(-20..20));
            agenda.set(page, time);
            model.remove(&page);
            model.extend(time.map(|time| (page, time)));
            if step % 1000 == 999 {
                agenda.resize(16);
                model.retain(|&page, _| page < 16);
            }
            let first = model.values().copied().min();
            assert_eq!(agenda.first(), first);
            let due = model.iter().filter(|(_, time)| Some(**time) == first);
            let due: Vec<_> = due.map(|(&page, _)| page as u32).take(4).collect();
            assert_eq!(agenda.first_pages(&mut [0; 4]), due);
            let lapsed = model.iter().rev().filter(|(_, time)| **time <= -15);
            assert!(agenda.due_pages(-15).eq(lapsed.map(|(&page, _)| page)));
            let chosen = agenda.random_page(&mut rng);
            assert!(chosen.map_or(model.is_empty(), |page| model.contains_key(&page)));
        }
    }

    #[test]
    fn a_lone_page_is_found_even_with_the_last_time_there_is() {
        let mut agenda = Agenda::default();
        agenda.set(70_000, Some(i64::MAX));
        assert_eq!(agenda.random_page(&mut SmallRng::seed_from_u64(1)), Some(70_000));
        assert_eq!(agenda.first_pages(&mut [0; 4]), [70_000]);
    }
}
