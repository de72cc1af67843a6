//! From a position among a primary's writes to an offset in its stream.

use std::collections::VecDeque;

const KEPT_MARKS: usize = 1024;

/// The stream holds a primary's writes, and also its pings and requests for acknowledgement. So
/// the two counts drift apart, and this remembers where they last did.
#[derive(Debug, Default)]
pub struct Positions {
    /// The writes from each position on start at the offset beside it.
    marks: VecDeque<(u64, u64)>,
}

impl Positions {
    /// Notes that the writes from `position` on start at `offset`.
    #[inline]
    pub fn note(&mut self, position: u64, offset: u64) {
        let drift = offset.wrapping_sub(position);
        if self.marks.back().is_none_or(|&(from, start)| start.wrapping_sub(from) != drift) {
            if self.marks.len() == KEPT_MARKS {
                self.marks.pop_front();
            }
            self.marks.push_back((position, offset));
        }
    }

    /// The offset at which the writes from `position` on start, if that is remembered.
    pub fn start_of(&self, position: u64) -> Option<u64> {
        let index = self.marks.partition_point(|&(from, _)| from <= position).checked_sub(1)?;
        Some(self.marks[index].1 + (position - self.marks[index].0))
    }

    /// The offset at which a replica has the writes up to `position`, all of which have been noted.
    /// For a position older than is remembered it errs on the late, and safe, side.
    pub fn offset_of(&self, position: u64) -> u64 {
        match self.marks.partition_point(|&(from, _)| from < position).checked_sub(1) {
            Some(index) => self.marks[index].1 + (position - self.marks[index].0),
            None if self.marks.len() == KEPT_MARKS => self.marks[0].1,
            None => 0,
        }
    }
}
