//! A sequence kept in shared leaves, under branches that count the entries and bytes below them.
//!
//! Invariant: only the root may be an empty leaf, and no leaf is overfull once an edit returns.
//! An edit copies, at most, one leaf and the branches above it.

use std::mem;

use redkite_pages::{Arc, allocated};

const FAN_OUT: usize = 32;

/// A stretch of the sequence.
pub(crate) trait Leaf: Clone {
    fn len(&self) -> usize;
    /// The memory that the leaf owns.
    fn heap_bytes(&self) -> usize;
    /// Gives up a tail, if it is overfull. It keeps all that fits if `is_growing`, or else half.
    fn split(&mut self, is_growing: bool) -> Option<Self>;
    /// Whether this leaf and `next` are small enough to be joined.
    fn has_room_for(&self, next: &Self) -> bool;
    fn append(&mut self, next: &Self);
}

#[derive(Clone)]
pub(crate) struct Tree<L> {
    len: usize,
    bytes: usize,
    kind: Kind<L>,
}

#[derive(Clone)]
enum Kind<L> {
    Leaf(Arc<L>),
    Branch(Arc<Vec<Tree<L>>>),
}

impl<L: Leaf> Tree<L> {
    pub fn new(leaf: L) -> Self {
        let mut tree = Self::of(Kind::Leaf(Arc::new(leaf)));
        tree.settle_root(true);
        tree
    }

    fn of(kind: Kind<L>) -> Self {
        let mut tree = Self { len: 0, bytes: 0, kind };
        tree.recount();
        tree
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes
    }

    pub fn as_leaf(&self) -> Option<&L> {
        match &self.kind {
            Kind::Leaf(leaf) => Some(leaf),
            Kind::Branch(_) => None,
        }
    }

    /// The leaf that holds entry `index`, and the entry's place in it.
    pub fn find(&self, mut index: usize) -> (&L, usize) {
        let mut tree = self;
        loop {
            match &tree.kind {
                Kind::Leaf(leaf) => return (leaf, index),
                Kind::Branch(children) => tree = &children[Self::child(children, &mut index)],
            }
        }
    }

    /// For a sorted sequence: the last leaf that `starts_before` holds for, or else the first,
    /// and the index of its first entry.
    pub fn search(&self, starts_before: impl Fn(&L) -> bool) -> (&L, usize) {
        let (mut tree, mut start) = (self, 0);
        loop {
            match &tree.kind {
                Kind::Leaf(leaf) => return (leaf, start),
                Kind::Branch(children) => {
                    let at = children[1..].partition_point(|child| starts_before(child.find(0).0));
                    start += children[..at].iter().map(Self::len).sum::<usize>();
                    tree = &children[at];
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
