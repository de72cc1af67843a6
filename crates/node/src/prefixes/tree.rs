//! Sums by prefix, in bounded memory.
//!
//! Ids that look like names, such as logins, show by their number: a node with too many children
//! keeps the heavier half, and sums the others under `*`. A key is always counted once, but some
//! keys of a light prefix may be counted under `*` and not under their own name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use super::segments::Segment;

const MAX_CHILDREN: usize = 256;
/// Past this many nodes in all, no new name is told apart.
const MAX_NODES: usize = 50_000;
/// Among siblings that were too many, a name is shown if it has one part in this many of their
/// bytes.
const NOTABLE_SHARE: u64 = 100;

#[derive(Clone, Default)]
pub(super) struct Sum {
    pub keys: u64,
    pub bytes: u64,
    pub expiring: u64,
    pub kinds: BTreeSet<&'static str>,
}

impl Sum {
    fn add_key(&mut self, kind: &'static str, bytes: u64, is_expiring: bool) {
        self.keys += 1;
        self.bytes += bytes;
        self.expiring += u64::from(is_expiring);
        self.kinds.insert(kind);
    }

    fn add(&mut self, other: Self) {
        self.keys += other.keys;
        self.bytes += other.bytes;
        self.expiring += other.expiring;
        self.kinds.extend(other.kinds);
    }
}

#[derive(Default)]
struct Node {
    /// The keys that end here.
    own: Sum,
    /// The bytes of those and of all below.
    weight: u64,
    children: BTreeMap<Vec<u8>, Node>,
    was_crowded: bool,
}

pub(super) struct Tree {
    root: Node,
    nodes: usize,
    depth: usize,
    delimiters: Vec<u8>,
    name: Vec<u8>,
}

impl Tree {
    pub fn new(depth: usize, delimiters: &[u8]) -> Self {
        let delimiters = BTreeSet::from_iter(delimiters).into_iter().copied().collect();
        Self { root: Node::default(), nodes: 0, depth, delimiters, name: Vec::new() }
    }

    pub fn add(&mut self, mut key: &[u8], kind: &'static str, bytes: u64, is_expiring: bool) {
        let Self { root, nodes, depth, delimiters, name } = self;
        let (mut node, mut level) = (root, 0);
        node.weight += bytes;
        while !key.is_empty() {
            name.clear();
            if level < *depth {
                Segment::take(&mut key, delimiters).write_folded(name);
            } else {
                (key, *name) = (b"", b"*".into());
            }
            if !node.children.contains_key(name) {
                if node.children.len() >= MAX_CHILDREN {
                    *nodes -= node.keep_heaviest(MAX_CHILDREN / 2, delimiters);
                }
                if *nodes >= MAX_NODES {
                    (key, *name) = (b"", b"*".into());
                }
                node.children.entry(name.clone()).or_insert_with(|| {
                    *nodes += 1;
                    Node::default()
                });
            }
            node = node.children.get_mut(name).expect("it has just been made");
            node.weight += bytes;
            level += 1;
        }
        node.own.add_key(kind, bytes, is_expiring);
    }

    /// Each prefix with its sum, in no order.
    pub fn into_sums(self) -> Vec<(Vec<u8>, Sum)> {
        let mut sums = Vec::new();
        self.root.collect(Vec::new(), &self.delimiters, &mut sums);
        sums
    }
}

impl Node {
    /// Returns how many nodes that saves.
    fn keep_heaviest(&mut self, count: usize, delimiters: &[u8]) -> usize {
        let mut children = Vec::from_iter(mem::take(&mut self.children));
        children.sort_by_key(|(_, child)| Reverse(child.weight));
        let light = children.split_off(count.min(children.len()));
        (self.children, self.was_crowded) = (children.into_iter().collect(), true);
        let fold = |(name, child): (Vec<u8>, Self)| {
            // `alice:` joins `*:`, so that what follows it is still told apart.
            let delimiter = name.last().filter(|last| delimiters.contains(last));
            let folded = b"*".iter().chain(delimiter).copied().collect();
            self.adopt(folded, child, delimiters)
        };
        light.into_iter().map(fold).sum()
    }

    /// Returns how many nodes merged with others.
    fn adopt(&mut self, name: Vec<u8>, child: Self, delimiters: &[u8]) -> usize {
        let Some(twin) = self.children.get_mut(&name) else {
            self.children.insert(name, child);
            return 0;
        };
        twin.own.add(child.own);
        twin.weight += child.weight;
        twin.was_crowded |= child.was_crowded;
        let adopt = |(name, grandchild)| twin.adopt(name, grandchild, delimiters);
        let mut merged = 1 + child.children.into_iter().map(adopt).sum::<usize>();
        if twin.children.len() > MAX_CHILDREN {
            merged += twin.keep_heaviest(MAX_CHILDREN / 2, delimiters);
        }
        merged
    }

    fn collect(mut self, prefix: Vec<u8>, delimiters: &[u8], sums: &mut Vec<(Vec<u8>, Sum)>) {
        if self.was_crowded {
            let is_notable = |child: &&Self| child.weight * NOTABLE_SHARE >= self.weight;
            self.keep_heaviest(self.children.values().filter(is_notable).count(), delimiters);
        }
        for (name, child) in self.children {
            child.collect([&prefix[..], &name].concat(), delimiters, sums);
        }
        if self.own.keys > 0 {
            sums.push((prefix, self.own));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A word of letters that no other number gives.
    fn word(number: usize) -> String {
        number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'k')).collect()
    }

    #[test]
    fn names_that_are_many_fold_and_a_heavy_one_stays() {
        let mut tree = Tree::new(3, b":");
        tree.add(b"user:admin:feed", "list", 1_000_000, false);
        for number in 0..5000 {
            tree.add(format!("user:{}:feed", word(number)).as_bytes(), "list", 100, false);
            tree.add(format!("user:{}", word(number)).as_bytes(), "hash", 10, true);
        }
        let sums = tree.into_sums().into_iter();
        let sums = sums.map(|(prefix, sum)| (String::from_utf8(prefix).unwrap(), sum.bytes));
        let expected =
            [("user:*", 50_000), ("user:*:feed", 500_000), ("user:admin:feed", 1_000_000)];
        assert_eq!(
            Vec::from_iter(sums),
            expected.map(|(prefix, bytes)| (prefix.to_owned(), bytes))
        );
    }

    #[test]
    fn the_tree_is_bounded_and_loses_no_key() {
        let mut tree = Tree::new(4, b":");
        for number in 0..60_000 {
            let key = [number % 200, number / 200, number, number].map(word).join(":");
            tree.add(key.as_bytes(), "string", 1, false);
        }
        assert!(tree.nodes < 2 * MAX_NODES, "{}", tree.nodes);
        assert_eq!(tree.into_sums().iter().map(|(_, sum)| sum.keys).sum::<u64>(), 60_000);
    }
}
