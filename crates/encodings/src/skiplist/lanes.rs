//! The runs and the express lanes above them.
//!
//! Level 0 is the runs, and the one node of the top level is the root. Invariant: there is always
//! a run, no node is empty, and a link's span is the number of entries under it.

use redkite_pages::{Arc, ShouldMove, allocated};

use super::node::{Link, MAX_LINKS, Node, Separator};
use super::run::Run;
use super::slab::{Id, Slab};
use super::{Entry, Place};

const NODE_BYTES: usize = allocated(size_of::<usize>() + size_of::<Node>());

#[derive(Clone)]
pub(super) struct Lanes {
    runs: Slab<Run>,
    nodes: Slab<Arc<Node>>,
    root: Id,
    /// The root's level. At 0 it is the only run.
    height: usize,
    /// The memory of the runs and of long separators.
    page_bytes: usize,
}

impl Lanes {
    pub fn new() -> Self {
        let mut lanes =
            Self { runs: Slab::new(), nodes: Slab::new(), root: 0, height: 0, page_bytes: 0 };
        lanes.root = lanes.add_run(Run::default());
        lanes
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        let slabs = self.runs.heap_bytes() + self.nodes.heap_bytes();
        slabs + self.page_bytes + self.nodes.len() * NODE_BYTES
    }

    #[inline]
    pub fn run(&self, id: Id) -> &Run {
        &self.runs[id].page
    }

    /// Starts loading a run and the links above it.
    #[inline]
    pub fn prefetch(&self, run: Id) {
        let slot = &self.runs[run];
        slot.page.prefetch();
        if self.height > 0 {
            self.node(slot.parent).prefetch();
        }
    }

    /// Reallocates among the runs and nodes whose ids are at `cursor` and a little beyond.
    pub fn compact(&mut self, cursor: usize, should_move: ShouldMove<'_>) -> Option<usize> {
        let next_node = self.nodes.compact(cursor, should_move, |node, should_move| {
            if should_move(Arc::as_ptr(node).cast()) && node.is_unique() {
                *node = Arc::new(Node::clone(node));
            }
        });
        self.runs.compact(cursor, should_move, Run::relocate).into_iter().chain(next_node).min()
    }

    pub fn into_runs(self) -> impl Iterator<Item = Run> {
        self.runs.into_pages()
    }

    /// The run whose bounds enclose `entry`.
    #[inline]
    pub fn run_for(&self, entry: Entry<'_>) -> Id {
        let run = (0..self.height).fold(self.root, |id, _| self.node(id).link_for(entry));
        self.run(run).prefetch();
        run
    }

    /// The last run whose lower bound satisfies `is_before`, or else the first.
    #[inline]
    pub fn search(&self, is_before: impl Fn(Entry<'_>) -> bool) -> Id {
        (0..self.height).fold(self.root, |id, _| self.node(id).search(&is_before))
    }

    /// The place of the entry with this rank, which must exist.
    pub fn seek(&self, mut rank: usize) -> Place {
        let mut id = self.root;
        for _ in 0..self.height {
            let node = self.node(id);
            for (&child, &span) in node.ids().iter().zip(node.spans()) {
                id = child;
                let Some(rest) = rank.checked_sub(span as usize) else { break };
                rank = rest;
            }
        }
        Place { run: id, position: rank }
    }

    /// The number of entries before a run.
    #[inline]
    pub fn rank_of(&self, run: Id) -> usize {
        let (mut child, mut parent, mut rank) = (run, self.runs[run].parent, 0);
        for _ in 0..self.height {
            let slot = &self.nodes[parent];
            rank += slot.page.span_before(slot.page.position_of(child));
            (child, parent) = (parent, slot.parent);
        }
        rank as usize
    }

    /// The runs before and after this one, where they have the same parent.
    pub fn neighbours(&self, run: Id) -> [Option<Id>; 2] {
        self.siblings(0, run)
    }

    /// Changes a run and keeps the spans above it true.
    #[inline]
    pub fn edit(&mut self, id: Id, change: impl FnOnce(&mut Run)) {
        let slot = &mut self.runs[id];
        let before = slot.page.len() as u32;
        self.page_bytes -= slot.page.heap_bytes();
        change(&mut slot.page);
        self.page_bytes += slot.page.heap_bytes();
        let growth = (slot.page.len() as u32).wrapping_sub(before);
        let (mut child, mut parent) = (id, slot.parent);
        for _ in 0..self.height {
            let slot = &mut self.nodes[parent];
            let node = Arc::make_mut(&mut slot.page);
            let span = node.span_mut(node.position_of(child));
            *span = span.wrapping_add(growth);
            (child, parent) = (parent, slot.parent);
        }
    }

    /// Stores a run that [`Lanes::split`] is about to link.
    pub fn add_run(&mut self, run: Run) -> Id {
        self.page_bytes += run.heap_bytes();
        self.runs.add(run)
    }

    /// Swaps a run's contents and leaves the spans to the caller.
    pub fn replace_run(&mut self, id: Id, run: Run) {
        self.page_bytes += run.heap_bytes();
        self.page_bytes -= std::mem::replace(&mut self.runs[id].page, run).heap_bytes();
    }

    /// Replaces the link to the run `old` by two that together span as much.
    pub fn split(&mut self, old: Id, left: Link, separator: Separator, right: Link) {
        self.page_bytes += separator.heap_bytes();
        self.split_link(0, old, left, separator, right);
    }

    /// Drops the run `gone`, whose entries are now part of `merged` in its neighbour `into`.
    pub fn merge(&mut self, gone: Id, into: Id, merged: Run) {
        self.replace_run(into, merged);
        let separator = self.absorb_link(0, gone, into);
        self.page_bytes -= separator.heap_bytes();
        self.discard(0, gone);
    }

    /// Drops an empty run, unless it is the only one.
    pub fn unlink(&mut self, run: Id) {
        self.unlink_at(0, run);
    }

    fn split_link(&mut self, level: usize, old: Id, left: Link, separator: Separator, right: Link) {
        if level == self.height {
            let mut root = Node::new();
            root.insert(0, Separator::default(), Link::new(old, 0));
            self.root = self.nodes.add(Arc::new(root));
            self.height += 1;
            self.set_parent(level, old, self.root);
        }
        let parent = self.parent(level, old);
        self.set_parent(level, left.id, parent);
        self.set_parent(level, right.id, parent);
        let node = self.node_mut(parent);
        let position = node.position_of(old);
        node.set_link(position, left);
        node.insert(position + 1, separator, right);
        if node.ids().len() < MAX_LINKS {
            return;
        }
        let mut upper = Node::new();
        node.move_tail(MAX_LINKS / 2, &mut upper);
        let separator = upper.replace_separator(0, Separator::default());
        let [kept, moved] = [&*node, &upper].map(|node| node.spans().iter().sum());
        let new = self.nodes.add(Arc::new(upper));
        self.adopt_children(level + 1, new);
        let (left, right) = (Link { id: parent, span: kept }, Link { id: new, span: moved });
        self.split_link(level + 1, parent, left, separator, right);
    }

    fn unlink_at(&mut self, level: usize, id: Id) {
        if level == self.height {
            return;
        }
        match self.siblings(level, id) {
            [Some(other), _] | [_, Some(other)] => {
                let separator = self.absorb_link(level, id, other);
                self.page_bytes -= separator.heap_bytes();
            }
            [None, None] => drop(self.node_mut(self.parent(level, id)).remove(0)),
        }
        self.discard(level, id);
    }

    /// Gives the span and range of `gone` to its sibling, and returns the bound that parted them.
    fn absorb_link(&mut self, level: usize, gone: Id, into: Id) -> Separator {
        let node = self.node_mut(self.parent(level, gone));
        let first = node.position_of(gone).min(node.position_of(into));
        let (separator, second) = node.remove(first + 1);
        node.set_link(first, Link { id: into, span: node.spans()[first] + second.span });
        separator
    }

    /// Frees an unlinked page, and then deals with a parent left sparse.
    fn discard(&mut self, level: usize, id: Id) {
        let parent = self.parent(level, id);
        if level == 0 {
            self.page_bytes -= self.runs.remove(id).heap_bytes();
        } else {
            self.nodes.remove(id);
        }
        match self.node(parent).ids().len() {
            0 => self.unlink_at(level + 1, parent),
            links if links < MAX_LINKS / 4 => self.merge_node(level + 1, parent, links),
            _ => {}
        }
        while self.height > 0
            && let &[only] = self.node(self.root).ids()
        {
            self.nodes.remove(self.root);
            (self.root, self.height) = (only, self.height - 1);
        }
    }

    fn merge_node(&mut self, level: usize, id: Id, links: usize) {
        let fits = |&other: &Id| links + self.node(other).ids().len() <= MAX_LINKS * 3 / 4;
        let (left, right) = match self.siblings(level, id).map(|other| other.filter(fits)) {
            [Some(before), _] => (before, id),
            [_, Some(after)] => (id, after),
            [None, None] => return,
        };
        let mut gone = self.node(right).clone();
        gone.replace_separator(0, self.absorb_link(level, right, left));
        gone.move_tail(0, self.node_mut(left));
        self.adopt_children(level, left);
        self.discard(level, right);
    }

    fn siblings(&self, level: usize, id: Id) -> [Option<Id>; 2] {
        if level == self.height {
            return [None; 2];
        }
        let node = self.node(self.parent(level, id));
        let position = node.position_of(id);
        [position.wrapping_sub(1), position + 1].map(|position| node.ids().get(position).copied())
    }

    fn adopt_children(&mut self, level: usize, id: Id) {
        for position in 0..self.node(id).ids().len() {
            self.set_parent(level - 1, self.node(id).ids()[position], id);
        }
    }

    fn parent(&self, level: usize, id: Id) -> Id {
        if level == 0 { self.runs[id].parent } else { self.nodes[id].parent }
    }

    fn set_parent(&mut self, level: usize, id: Id, parent: Id) {
        *if level == 0 { &mut self.runs[id].parent } else { &mut self.nodes[id].parent } = parent;
    }

    #[inline]
    fn node(&self, id: Id) -> &Node {
        &self.nodes[id].page
    }

    fn node_mut(&mut self, id: Id) -> &mut Node {
        Arc::make_mut(&mut self.nodes[id].page)
    }
}
