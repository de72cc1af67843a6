//! Sums over the databases, as a tree, so that no command's cost grows with their number.

use crate::Database;

/// What a run of databases comes to.
#[derive(Clone, Copy)]
pub(crate) struct Total {
    pub bytes: usize,
    pub evictable: usize,
    pub next_expiry: Option<i64>,
}

impl Total {
    pub const NONE: Self = Self { bytes: 0, evictable: 0, next_expiry: None };

    pub fn of(database: &Database) -> Self {
        Self {
            bytes: database.heap_bytes(),
            evictable: database.evictable(),
            next_expiry: database.next_expiry(),
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            bytes: self.bytes + other.bytes,
            evictable: self.evictable + other.evictable,
            next_expiry: self.next_expiry.into_iter().chain(other.next_expiry).min(),
        }
    }
}

/// Node `n` is the sum of nodes `2n` and `2n + 1`. The second half of the nodes is the databases.
pub(crate) struct Totals(Vec<Total>);

impl Totals {
    const ROOT: usize = 1;

    pub fn new(databases: usize) -> Self {
        Self(vec![Total::NONE; 2 * databases.next_power_of_two()])
    }

    #[inline]
    pub fn all(&self) -> Total {
        self.0[Self::ROOT]
    }

    pub fn set(&mut self, database: usize, total: Total) {
        let mut node = self.first_leaf() + database;
        self.0[node] = total;
        while node > Self::ROOT {
            node /= 2;
            self.0[node] = self.0[2 * node].plus(self.0[2 * node + 1]);
        }
    }

    /// The database that holds the evictable key of this `rank` among all.
    pub fn holder_of(&self, mut rank: usize) -> usize {
        let mut node = Self::ROOT;
        while node < self.first_leaf() {
            let on_the_left = self.0[2 * node].evictable;
            (node, rank) = match rank.checked_sub(on_the_left) {
                Some(rest) => (2 * node + 1, rest),
                None => (2 * node, rank),
            };
        }
        node - self.first_leaf()
    }

    /// The databases in which something may have expired by `now`.
    pub fn due(&self, now: i64) -> Vec<usize> {
        let (mut due, mut nodes) = (Vec::new(), vec![Self::ROOT]);
        while let Some(node) = nodes.pop() {
            if self.0[node].next_expiry.is_some_and(|expiry| expiry <= now) {
                match node.checked_sub(self.first_leaf()) {
                    Some(database) => due.push(database),
                    None => nodes.extend([2 * node + 1, 2 * node]),
                }
            }
        }
        due
    }

    fn first_leaf(&self) -> usize {
        self.0.len() / 2
    }
}
