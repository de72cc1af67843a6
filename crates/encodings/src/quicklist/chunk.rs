//! A shared run of nodes, with the totals that let a search skip it.

use std::collections::VecDeque;
use std::ptr;

use redkite_pages::{Arc, ShouldMove};

use super::End;
use super::node::{NODE_BYTES, Node};
use crate::ziplist::entry;

/// The nodes at which pushes start a new chunk. Tests use few, to cross many boundaries.
pub(super) const CHUNK_NODES: usize = if cfg!(test) { 4 } else { 128 };

/// Invariant between edits: no node is empty, and the totals are the nodes' sums.
#[derive(Clone, Debug, Default)]
pub(super) struct Chunk {
    pub(super) nodes: Arc<VecDeque<Node>>,
    pub(super) totals: Totals,
}

/// Sums over nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Totals {
    pub(super) len: usize,
    pub(super) size: usize,
    pub(super) heap_bytes: usize,
}

impl Totals {
    #[inline]
    pub(super) fn of(node: &Node) -> Self {
        Self { len: node.len(), size: node.size(), heap_bytes: node.heap_bytes() }
    }

    /// Accounts for a part that was `old` and is now `new`.
    #[inline]
    pub(super) fn replace(&mut self, old: Self, new: Self) {
        self.len = self.len + new.len - old.len;
        self.size = self.size + new.size - old.size;
        self.heap_bytes = self.heap_bytes + new.heap_bytes - old.heap_bytes;
    }
}

impl Chunk {
    /// Runs `edit` on the node at `index`, keeping the totals right.
    #[inline]
    pub(super) fn edit(&mut self, index: usize, edit: impl FnOnce(&mut Node)) {
        let node = &mut Arc::make_mut(&mut self.nodes)[index];
        let old = Totals::of(node);
        edit(node);
        self.totals.replace(old, Totals::of(node));
    }

    pub(super) fn insert(&mut self, index: usize, node: Node) {
        self.totals.replace(Totals::default(), Totals::of(&node));
        Arc::make_mut(&mut self.nodes).insert(index, node);
    }

    pub(super) fn remove(&mut self, index: usize) -> Node {
        let node = Arc::make_mut(&mut self.nodes).remove(index).expect("the node exists");
        self.totals.replace(Totals::of(&node), Totals::default());
        node
    }

    /// The node that holds entry `index`, and the entry's index in it.
    pub(super) fn locate(&self, index: usize) -> (usize, usize) {
        super::locate(self.nodes.iter().map(Node::len), self.totals.len, index)
    }

    /// Forgets `count` entries at `end`, which must be fewer than all.
    #[inline]
    pub(super) fn discard(&mut self, end: End, mut count: usize) {
        while count > 0 {
            let at = end.index(self.nodes.len());
            if count < self.nodes[at].len() {
                return self.edit(at, |node| node.discard(end, count));
            }
            count -= self.remove(at).len();
        }
    }

    /// Puts `entry` in place of the `removed` entries, none or one, at `index`.
    pub(super) fn splice(&mut self, index: usize, removed: usize, entry: &[u8]) {
        let nodes = self.nodes.len();
        loop {
            let (at, offset) = self.locate(index);
            let (node, range) = (&self.nodes[at], offset..offset + removed);
            let kept = node.size() - node.range(range.clone()).span().len();
            if kept == 0 || kept + entry::size(entry.len()) <= NODE_BYTES {
                self.edit(at, |node| node.splice(range, entry));
                break;
            } else if node.len() == 1 {
                self.insert(at, Node::of([entry].into_iter()));
                break;
            }
            let node = self.remove(at);
            let half = node.len() / 2;
            self.insert(at, Node::of(node.range(half..node.len())));
            self.insert(at, Node::of(node.range(0..half)));
        }
        if self.nodes.len() > nodes {
            self.coalesce();
        }
    }

    /// Removes up to `limit` entries equal to `entry`, nearest to `from` first, and counts them.
    pub(super) fn remove_equal(&mut self, entry: &[u8], from: End, limit: usize) -> usize {
        let (mut removed, mut has_small_node) = (0, false);
        for at in from.walk(self.nodes.len()) {
            if self.nodes[at].contains(entry, from) {
                self.edit(at, |node| removed += node.remove_equal(entry, from, limit - removed));
                // A node at an end is about to fill or to empty, so joining it would be in vain.
                let is_inner = 0 < at && at + 1 < self.nodes.len();
                let size = self.nodes[at].size();
                has_small_node |= size == 0 || is_inner && size <= NODE_BYTES / 2;
            }
            if removed == limit {
                break;
            }
        }
        if has_small_node {
            self.coalesce();
        }
        removed
    }

    /// Reallocates what `should_move` the address of, unless a clone shares it.
    pub(super) fn compact(&mut self, should_move: ShouldMove<'_>) {
        let own = [Arc::as_ptr(&self.nodes).cast(), ptr::from_ref(&self.nodes[0]).cast()];
        let Some(nodes) = Arc::get_mut(&mut self.nodes) else { return };
        nodes.iter_mut().for_each(|node| node.relocate(should_move));
        if own.into_iter().any(should_move) {
            self.nodes = Arc::new(nodes.clone());
        }
    }

    /// Gives up the second half of the nodes.
    pub(super) fn split(&mut self) -> Self {
        let mut second = Self::default();
        for _ in 0..self.nodes.len() / 2 {
            second.insert(0, self.remove(self.nodes.len() - 1));
        }
        second
    }

    /// Drops empty nodes and joins small neighbours.
    fn coalesce(&mut self) {
        for at in (0..self.nodes.len()).rev() {
            let node = &self.nodes[at];
            let next = self.nodes.get(at + 1);
            if node.len() == 0 {
                self.remove(at);
            } else if next.is_some_and(|next| node.size() + next.size() <= NODE_BYTES / 2) {
                let next = self.remove(at + 1);
                self.edit(at, |node| *node = Node::joined(&[node, &next]));
            }
        }
    }
}
