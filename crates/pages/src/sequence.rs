//! A sequence kept in shared leaves, under branches that count the entries and bytes below them.
//!
//! Invariant: only the root may be an empty leaf, and no leaf is overfull once an edit returns.
//! An edit copies, at most, one leaf and the branches above it.

use std::mem;

use crate::{Arc, allocated};

const FAN_OUT: usize = 32;

/// The most items in a leaf that is a plain vector.
const LEAF_LEN: usize = 256;

/// A stretch of a [`Sequence`].
#[expect(clippy::len_without_is_empty, reason = "a sequence only adds lengths up")]
pub trait Leaf: Clone {
    /// The number of entries.
    fn len(&self) -> usize;
    /// The memory that the leaf owns.
    fn heap_bytes(&self) -> usize;
    /// Gives up a tail, if it is overfull. It keeps all that fits if `is_growing`, or else half.
    fn split(&mut self, is_growing: bool) -> Option<Self>;
    /// Whether this leaf and `next` are small enough to be joined.
    fn has_room_for(&self, next: &Self) -> bool;
    /// Takes on the entries of `next`.
    fn append(&mut self, next: &Self);
}

/// Entries in order, found, inserted and removed by position in logarithmic time. A clone shares
/// all of it.
///
/// ```
/// let mut sorted = redkite_pages::Sequence::new(Vec::new());
/// for number in (0..1000).rev() {
///     sorted.insert(sorted.partition_point(|&held| held < number), number);
/// }
/// let frozen = sorted.clone();
/// assert_eq!(sorted.remove(7), 7);
/// assert_eq!((sorted.get(7), frozen.get(7)), (Some(&8), Some(&7)));
/// ```
#[derive(Clone, Debug)]
pub struct Sequence<L> {
    len: usize,
    bytes: usize,
    kind: Kind<L>,
}

#[derive(Clone, Debug)]
enum Kind<L> {
    Leaf(Arc<L>),
    Branch(Arc<Vec<Sequence<L>>>),
}

impl<L: Leaf> Sequence<L> {
    /// A sequence of the entries in `leaf`, which may be empty or overfull.
    pub fn new(leaf: L) -> Self {
        let mut node = Self::of(Kind::Leaf(Arc::new(leaf)));
        node.settle_root(true);
        node
    }

    fn of(kind: Kind<L>) -> Self {
        let mut node = Self { len: 0, bytes: 0, kind };
        node.recount();
        node
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no entries.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The memory that it owns, that of its leaves included.
    pub fn heap_bytes(&self) -> usize {
        self.bytes
    }

    /// Its leaf, if it has only one.
    pub fn as_leaf(&self) -> Option<&L> {
        match &self.kind {
            Kind::Leaf(leaf) => Some(leaf),
            Kind::Branch(_) => None,
        }
    }

    /// The leaf that holds entry `index`, and the entry's place in it.
    pub fn find(&self, mut index: usize) -> (&L, usize) {
        let mut node = self;
        loop {
            match &node.kind {
                Kind::Leaf(leaf) => return (leaf, index),
                Kind::Branch(children) => node = &children[Self::child(children, &mut index)],
            }
        }
    }

    /// For a sorted sequence: the last leaf that `starts_before` holds for, or else the first,
    /// and the index of its first entry.
    pub fn search(&self, starts_before: impl Fn(&L) -> bool) -> (&L, usize) {
        let (mut node, mut start) = (self, 0);
        loop {
            match &node.kind {
                Kind::Leaf(leaf) => return (leaf, start),
                Kind::Branch(children) => {
                    let at = children[1..].partition_point(|child| starts_before(child.find(0).0));
                    start += children[..at].iter().map(Self::len).sum::<usize>();
                    node = &children[at];
                }
            }
        }
    }

    /// Changes the leaf that holds entry `index`. The end of the sequence is in the last leaf.
    pub fn edit<R>(&mut self, index: usize, change: impl FnOnce(&mut L, usize) -> R) -> R {
        let is_growing = index == self.len;
        let result = self.descend(index, is_growing, change);
        self.settle_root(is_growing);
        result
    }

    fn child(children: &[Self], index: &mut usize) -> usize {
        let mut at = 0;
        while at + 1 < children.len() && *index >= children[at].len {
            *index -= children[at].len;
            at += 1;
        }
        at
    }

    fn descend<R>(
        &mut self,
        mut index: usize,
        is_growing: bool,
        change: impl FnOnce(&mut L, usize) -> R,
    ) -> R {
        let result = match &mut self.kind {
            Kind::Leaf(leaf) => change(Arc::make_mut(leaf), index),
            Kind::Branch(children) => {
                let children = Arc::make_mut(children);
                let at = Self::child(children, &mut index);
                let before = children[at].len;
                let result = children[at].descend(index, is_growing, change);
                if children[at].len == 0 {
                    children.remove(at);
                } else if children[at].len < before {
                    Self::join(children, at);
                    Self::join(children, at.saturating_sub(1));
                } else {
                    Self::divide(children, at, is_growing);
                }
                result
            }
        };
        self.recount();
        result
    }

    /// Splits child `at` into as many as it takes.
    fn divide(children: &mut Vec<Self>, mut at: usize, is_growing: bool) {
        let mut last = at;
        while at <= last {
            match children[at].split(is_growing) {
                Some(tail) => {
                    children.insert(at + 1, tail);
                    last += 1;
                }
                None => at += 1,
            }
        }
    }

    /// Joins child `at` and the next, if they are small leaves.
    fn join(children: &mut Vec<Self>, at: usize) {
        if let Some([this, next]) = children.get_mut(at..at + 2)
            && let (Kind::Leaf(left), Kind::Leaf(right)) = (&mut this.kind, &next.kind)
            && left.has_room_for(right)
        {
            Arc::make_mut(left).append(right);
            this.recount();
            children.remove(at + 1);
        }
    }

    /// A node that is shared has not been edited, and so is not overfull.
    fn split(&mut self, is_growing: bool) -> Option<Self> {
        let tail = match &mut self.kind {
            Kind::Leaf(leaf) => Kind::Leaf(Arc::new(Arc::get_mut(leaf)?.split(is_growing)?)),
            Kind::Branch(children) => {
                let children = Arc::get_mut(children).filter(|all| all.len() > FAN_OUT)?;
                let tail = children.split_off(children.len() / 2);
                children.shrink_to_fit();
                Kind::Branch(Arc::new(tail))
            }
        };
        self.recount();
        Some(Self::of(tail))
    }

    fn settle_root(&mut self, is_growing: bool) {
        while let Some(tail) = self.split(is_growing) {
            let head = mem::replace(self, Self::of(Kind::Branch(Arc::new(Vec::new()))));
            let mut children = vec![head, tail];
            Self::divide(&mut children, 1, is_growing);
            Self::divide(&mut children, 0, is_growing);
            *self = Self::of(Kind::Branch(Arc::new(children)));
        }
        // A root has two children or more, and one edit empties at most one of them.
        while let Kind::Branch(children) = &self.kind
            && let [only] = &children[..]
        {
            *self = only.clone();
        }
    }

    fn recount(&mut self) {
        let shared = |size: usize| allocated(size_of::<usize>() + size);
        (self.len, self.bytes) = match &self.kind {
            Kind::Leaf(leaf) => (leaf.len(), shared(size_of::<L>()) + leaf.heap_bytes()),
            Kind::Branch(children) => {
                let own = shared(size_of::<Vec<Self>>())
                    + allocated(children.capacity() * size_of::<Self>());
                children.iter().fold((0, own), |sum, next| (sum.0 + next.len, sum.1 + next.bytes))
            }
        };
    }
}

impl<T: Copy> Sequence<Vec<T>> {
    /// The item at `index`.
    pub fn get(&self, index: usize) -> Option<&T> {
        let (leaf, at) = self.find(index);
        leaf.get(at)
    }

    /// For a sorted sequence: how many items `is_before` holds for.
    pub fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> usize {
        let (leaf, start) = self.search(|leaf| is_before(&leaf[0]));
        start + leaf.partition_point(is_before)
    }

    /// Inserts `item` at `index`.
    ///
    /// # Panics
    /// If that is past the end.
    pub fn insert(&mut self, index: usize, item: T) {
        self.edit(index, |leaf, at| {
            if leaf.len() == leaf.capacity() {
                leaf.reserve_exact(4 + leaf.len() / 8);
            }
            leaf.insert(at, item);
        });
    }

    /// Removes the item at `index`.
    ///
    /// # Panics
    /// If there is none.
    pub fn remove(&mut self, index: usize) -> T {
        self.edit(index, Vec::remove)
    }
}

impl<T: Copy> Leaf for Vec<T> {
    fn len(&self) -> usize {
        self.len()
    }

    fn heap_bytes(&self) -> usize {
        allocated(self.capacity() * size_of::<T>())
    }

    fn split(&mut self, _: bool) -> Option<Self> {
        let tail = (self.len() > LEAF_LEN).then(|| self.split_off(LEAF_LEN / 2))?;
        self.shrink_to_fit();
        Some(tail)
    }

    fn has_room_for(&self, next: &Self) -> bool {
        self.len() + next.len() <= LEAF_LEN / 2
    }

    fn append(&mut self, next: &Self) {
        self.extend_from_slice(next);
    }
}

#[test]
fn matches_a_vector_and_never_changes_a_clone() {
    use rand::{Rng, SeedableRng, rngs::SmallRng};
    let mut rng = SmallRng::seed_from_u64(3);
    let mut model: Vec<u32> = (0..9000).collect();
    let (mut sequence, mut frozen) = (Sequence::new(model.clone()), Vec::new());
    for step in 0.. {
        if step % 4000 == 0 || model.is_empty() {
            frozen.push((sequence.clone(), model.clone()));
        }
        if model.is_empty() {
            break;
        }
        let index = rng.random_range(0..model.len());
        if rng.random_bool(if step < 6000 { 0.9 } else { 0.1 }) {
            sequence.insert(index, step);
            model.insert(index, step);
        } else {
            assert_eq!(sequence.remove(index), model.remove(index));
        }
    }
    assert!(sequence.as_leaf().is_some());
    for (sequence, model) in frozen {
        assert_eq!(sequence.len(), model.len());
        assert!((0..=model.len()).all(|index| sequence.get(index) == model.get(index)));
    }
}
