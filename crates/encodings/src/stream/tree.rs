//! An ordered map whose clone shares every node.
//!
//! A B+ tree that copies the path to what it writes. Invariant: no node is empty, and the key
//! beside a child is at or before every key under it and after every key under the child before.
//! A first child's key is never consulted, since the level above holds that bound.

use std::borrow::Borrow;
use std::iter::successors;
use std::ops::Bound;

use redkite_pages::{Arc, ShouldMove, allocated};

const MAX_ITEMS: usize = 32;

/// A copy-on-write ordered map that knows its own size.
#[derive(Clone, Debug)]
pub struct Tree<K, V> {
    root: Option<Arc<Node<K, V>>>,
    len: usize,
    bytes: usize,
}

type Child<K, V> = (K, Arc<Node<K, V>>);

#[derive(Debug)]
enum Node<K, V> {
    Leaf(Vec<(K, V)>),
    Branch(Vec<Child<K, V>>),
}

impl<K, V> Default for Tree<K, V> {
    fn default() -> Self {
        Self { root: None, len: 0, bytes: 0 }
    }
}

impl<K: Ord + Clone, V: Clone> Tree<K, V> {
    /// The number of keys.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The memory of the nodes, apart from what keys and values own.
    pub fn heap_bytes(&self) -> usize {
        self.bytes
    }

    /// The value of `key`.
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.get_key_value(key).map(|(_, value)| value)
    }

    /// The stored key that equals `key`, and its value.
    pub fn get_key_value<Q: Ord + ?Sized>(&self, key: &Q) -> Option<(&K, &V)>
    where
        K: Borrow<Q>,
    {
        self.last_where(|other| other.borrow() <= key).filter(|&(other, _)| other.borrow() == key)
    }

    /// The value of `key`, for writing.
    pub fn get_mut<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        let mut node = self.root.as_mut()?;
        loop {
            match Arc::make_mut(node) {
                Node::Leaf(items) => return position(items, key).ok().map(|at| &mut items[at].1),
                Node::Branch(children) => {
                    let at = child(children, |other| other.borrow() <= key);
                    node = &mut children[at].1;
                }
            }
        }
    }

    /// Reallocates the nodes on the way to `key` that `should_move`, unless a clone shares them.
    pub(super) fn relocate_path(&mut self, key: &K, should_move: ShouldMove<'_>) {
        let mut next = self.root.as_mut();
        while let Some(node) = next.filter(|node| node.is_unique()) {
            let items = match &**node {
                Node::Leaf(items) => items.as_ptr().cast(),
                Node::Branch(children) => children.as_ptr().cast(),
            };
            if should_move(items) || should_move(Arc::as_ptr(node).cast()) {
                *node = Arc::new(Node::clone(node));
            }
            let Node::Branch(children) = Arc::make_mut(node) else { return };
            let at = child(children, |other| other <= key);
            next = Some(&mut children[at].1);
        }
    }

    /// The lowest key and its value.
    pub fn first(&self) -> Option<(&K, &V)> {
        self.iter().next()
    }

    /// The highest key and its value.
    pub fn last(&self) -> Option<(&K, &V)> {
        self.last_where(|_| true)
    }

    /// The highest key and its value, for writing.
    #[inline]
    pub fn last_mut(&mut self) -> Option<(&K, &mut V)> {
        let mut node = self.root.as_mut()?;
        loop {
            match Arc::make_mut(node) {
                Node::Leaf(items) => return items.last_mut().map(|(key, value)| (&*key, value)),
                Node::Branch(children) => node = &mut children.last_mut()?.1,
            }
        }
    }

    /// The highest key that satisfies `is_before`, which must hold up to some key and not after.
    pub fn last_where(&self, is_before: impl Fn(&K) -> bool) -> Option<(&K, &V)> {
        self.root.as_ref()?.last_where(&is_before).map(|(key, value)| (key, value))
    }

    /// Every key and value, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.iter_from(Bound::Unbounded)
    }

    /// The keys from `start` on and their values, in order.
    pub fn iter_from(&self, start: Bound<&K>) -> impl Iterator<Item = (&K, &V)> + use<'_, K, V> {
        let leaves = successors(self.leaf_from(start), |leaf| {
            self.leaf_from(Bound::Excluded(&leaf.last()?.0))
        });
        leaves.flatten().map(|(key, value)| (key, value))
    }

    /// Sets the value of `key`, and returns the one that it had.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        let bytes = &mut self.bytes;
        let root = self.root.get_or_insert_with(|| Node::Leaf(Vec::new()).counted(bytes));
        let (old, split) = Arc::make_mut(root).insert(key, value, true, bytes);
        if let Some(right) = split {
            let left = (root.first_key().clone(), root.clone());
            *root = Node::Branch(vec![left, right]).counted(bytes);
        }
        self.len += usize::from(old.is_none());
        old
    }

    /// Removes `key` and returns its value.
    pub fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let value = Arc::make_mut(self.root.as_mut()?).remove(key, &mut self.bytes)?;
        self.len -= 1;
        if self.len == 0 {
            *self = Self::default();
        }
        while let Some(root @ Node::Branch(children)) = self.root.as_deref()
            && let [(_, only)] = &children[..]
        {
            self.bytes -= root.heap_bytes();
            self.root = Some(only.clone());
        }
        Some(value)
    }

    /// Visits every key and value in order, and releases each node once passed.
    pub fn drain(self, mut visit: impl FnMut(K, V)) {
        let mut stack = Vec::from_iter(self.root);
        while let Some(node) = stack.pop() {
            match Arc::unwrap_or_clone(node) {
                Node::Leaf(items) => items.into_iter().for_each(|(key, value)| visit(key, value)),
                Node::Branch(children) => stack.extend(children.into_iter().rev().map(|c| c.1)),
            }
        }
    }

    /// The items from `start` to the end of their leaf.
    fn leaf_from(&self, start: Bound<&K>) -> Option<&[(K, V)]> {
        self.root.as_ref()?.leaf_from(&|key| match start {
            Bound::Included(start) => key < start,
            Bound::Excluded(start) => key <= start,
            Bound::Unbounded => false,
        })
    }
}

impl<K: Ord + Clone, V: Clone> Node<K, V> {
    fn len(&self) -> usize {
        match self {
            Self::Leaf(items) => items.len(),
            Self::Branch(children) => children.len(),
        }
    }

    fn first_key(&self) -> &K {
        match self {
            Self::Leaf(items) => &items[0].0,
            Self::Branch(children) => &children[0].0,
        }
    }

    fn heap_bytes(&self) -> usize {
        let items = match self {
            Self::Leaf(items) => items.capacity() * size_of::<(K, V)>(),
            Self::Branch(children) => children.capacity() * size_of::<Child<K, V>>(),
        };
        allocated(size_of::<usize>() + size_of::<Self>()) + allocated(items)
    }

    fn counted(self, bytes: &mut usize) -> Arc<Self> {
        *bytes += self.heap_bytes();
        Arc::new(self)
    }

    fn last_where(&self, is_before: &impl Fn(&K) -> bool) -> Option<&(K, V)> {
        match self {
            Self::Leaf(items) => items[..items.partition_point(|item| is_before(&item.0))].last(),
            Self::Branch(children) => {
                let candidates = children[..=child(children, is_before)].iter().rev();
                candidates.take(2).find_map(|(_, child)| child.last_where(is_before))
            }
        }
    }

    fn leaf_from(&self, is_before: &impl Fn(&K) -> bool) -> Option<&[(K, V)]> {
        match self {
            Self::Leaf(items) => {
                let rest = &items[items.partition_point(|item| is_before(&item.0))..];
                (!rest.is_empty()).then_some(rest)
            }
            Self::Branch(children) => {
                let mut candidates = children[child(children, is_before)..].iter();
                candidates.find_map(|(_, child)| child.leaf_from(is_before))
            }
        }
    }

    /// Returns the old value, and a new right sibling if this node split.
    fn insert(
        &mut self,
        key: K,
        value: V,
        is_rightmost: bool,
        bytes: &mut usize,
    ) -> (Option<V>, Option<Child<K, V>>) {
        let before = self.heap_bytes();
        let right = match self {
            Self::Leaf(items) => match position(items, &key) {
                Ok(at) => return (Some(std::mem::replace(&mut items[at].1, value)), None),
                Err(at) => insert_item(items, at, (key, value), is_rightmost).map(Self::Leaf),
            },
            Self::Branch(children) => {
                let at = child(children, |other| *other <= key);
                let is_last = is_rightmost && at + 1 == children.len();
                match Arc::make_mut(&mut children[at].1).insert(key, value, is_last, bytes) {
                    (old, None) => return (old, None),
                    (_, Some(new)) => insert_item(children, at + 1, new, is_last).map(Self::Branch),
                }
            }
        };
        *bytes = *bytes + self.heap_bytes() - before;
        (None, right.map(|right| (right.first_key().clone(), right.counted(bytes))))
    }

    fn remove<Q: Ord + ?Sized>(&mut self, key: &Q, bytes: &mut usize) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let children = match self {
            Self::Leaf(items) => return position(items, key).ok().map(|at| items.remove(at).1),
            Self::Branch(children) => children,
        };
        let at = child(children, |other| other.borrow() <= key);
        let value = Arc::make_mut(&mut children[at].1).remove(key, bytes)?;
        let left = at.saturating_sub(1);
        if children[at].1.len() == 0 {
            *bytes -= children.remove(at).1.heap_bytes();
        } else if let Some([a, b]) = children.get(left..left + 2)
            && a.1.len() + b.1.len() <= MAX_ITEMS / 2
        {
            *bytes -= a.1.heap_bytes() + b.1.heap_bytes();
            let (bound, right) = children.remove(left + 1);
            match (Arc::make_mut(&mut children[left].1), Arc::unwrap_or_clone(right)) {
                (Self::Leaf(items), Self::Leaf(more)) => items.extend(more),
                (Self::Branch(children), Self::Branch(mut more)) => {
                    more[0].0 = bound;
                    children.extend(more);
                }
                _ => unreachable!("siblings are on one level"),
            }
            *bytes += children[left].1.heap_bytes();
        }
        Some(value)
    }
}

/// Keeps the capacity, so that a copy takes the memory that was counted for the original.
impl<K: Clone, V: Clone> Clone for Node<K, V> {
    fn clone(&self) -> Self {
        fn copy<T: Clone>(items: &Vec<T>) -> Vec<T> {
            let mut copy = Vec::with_capacity(items.capacity());
            copy.extend_from_slice(items);
            copy
        }
        match self {
            Self::Leaf(items) => Self::Leaf(copy(items)),
            Self::Branch(children) => Self::Branch(copy(children)),
        }
    }
}

fn position<K: Borrow<Q>, V, Q: Ord + ?Sized>(items: &[(K, V)], key: &Q) -> Result<usize, usize> {
    items.binary_search_by(|item| item.0.borrow().cmp(key))
}

/// The last child whose bound satisfies `is_before`, or else the first.
fn child<K, V>(children: &[Child<K, V>], is_before: impl Fn(&K) -> bool) -> usize {
    children[1..].partition_point(|child| is_before(&child.0))
}

/// Inserts `item`, and returns the upper part if there was no room.
fn insert_item<T>(items: &mut Vec<T>, at: usize, item: T, is_rightmost: bool) -> Option<Vec<T>> {
    if items.len() < MAX_ITEMS {
        items.reserve_exact((items.len() + 1).next_power_of_two() - items.len());
        items.insert(at, item);
        return None;
    }
    // Ids and times ascend, so a split at the very end leaves the full node as it is.
    let kept = if is_rightmost && at == MAX_ITEMS { MAX_ITEMS } else { MAX_ITEMS / 2 };
    let mut upper = Vec::with_capacity(MAX_ITEMS);
    upper.extend(items.drain(kept..));
    match at.checked_sub(kept) {
        Some(at) => upper.insert(at, item),
        None => items.insert(at, item),
    }
    Some(upper)
}
