//! A sweep that moves blocks out of sparse slabs, and its counts.

use redkite_keyspace::{CompactionCursor, Keyspace};

const WORK_OF_A_MOVE: usize = 8;

#[derive(Default)]
pub(crate) struct Compaction {
    pub sweep: Option<Sweep>,
    pub last_check: i64,
    pub writes_since_check: usize,
    pub last_slice: i64,
    /// The waste that the last sweep could do nothing about.
    pub settled_waste: usize,
    /// Over all sweeps.
    pub total: Tally,
}

/// The blocks that were moved, and those that were left where they were.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub moved: usize,
    pub left: usize,
}

impl Tally {
    fn work(self) -> usize {
        self.moved * WORK_OF_A_MOVE + self.left
    }

    fn count(&mut self, moves: bool) {
        *if moves { &mut self.moved } else { &mut self.left } += 1;
    }
}

#[derive(Default)]
pub(crate) struct Sweep {
    pub database: usize,
    pub cursor: CompactionCursor,
    pub tally: Tally,
    pub work_per_write: usize,
}

impl Sweep {
    pub fn advance(
        &mut self,
        keyspace: &mut Keyspace,
        work: usize,
        is_sparse: fn(*const u8) -> bool,
        total: &mut Tally,
    ) {
        let (end, mut steps) = (self.tally.work() + work, 0);
        while self.tally.work() + steps < end && self.database < keyspace.databases().len() {
            let should_move = |address| {
                let moves = is_sparse(address);
                self.tally.count(moves);
                total.count(moves);
                moves
            };
            let has_more = !keyspace.databases()[self.database].is_empty()
                && keyspace[self.database].compact(&mut self.cursor, should_move);
            if !has_more {
                (self.database, self.cursor) = (self.database + 1, CompactionCursor::default());
            }
            steps += 1;
        }
    }
}

impl Compaction {
    pub fn is_running(&self) -> bool {
        self.sweep.is_some()
    }
}
