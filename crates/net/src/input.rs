//! The bytes that a connection has sent and that have not run yet.

use std::mem;

use crate::pool::{ORDINARY, Pool};

/// An unfinished request up to this long moves to an allocation of its own size between reads.
const SMALL_REMAINDER: usize = 8 << 10;
/// Room after a long argument, for the options that may follow it.
const SLACK: usize = 128;
/// A declared length is only the sender's word, so it may reserve no more than this many times
/// what has arrived, and no more than [`TRUSTED_BYTES`] beyond doubling.
const TRUST: usize = 64;
const TRUSTED_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Input {
    pub buffer: Vec<u8>,
    /// The bytes before this have run.
    pub start: usize,
}

impl Input {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.buffer.len() - self.start
    }

    #[inline]
    pub fn room(&self) -> usize {
        self.buffer.capacity() - self.buffer.len()
    }

    /// `needed` is the length at which the first request may be whole, if that is known.
    #[inline]
    pub fn append(&mut self, bytes: &[u8], needed: usize, pool: &mut Pool) {
        self.reserve(bytes.len(), needed, pool);
        self.buffer.extend_from_slice(bytes);
    }

    /// Makes room for at least `extra` bytes.
    #[inline]
    pub fn reserve(&mut self, extra: usize, needed: usize, pool: &mut Pool) {
        if self.buffer.capacity() == 0 {
            self.buffer = pool.take(extra);
        } else if self.room() < extra {
            self.grow(extra, needed, pool);
        }
    }

    /// Stops at a long argument's end, so that the buffer fits the value and can be kept as it.
    fn grow(&mut self, extra: usize, needed: usize, pool: &mut Pool) {
        let len = self.len();
        let capacity = if needed > len + len / 8 {
            (needed + SLACK).min(len * TRUST).min(len + len.max(TRUSTED_BYTES))
        } else {
            2 * len
        };
        let capacity = capacity.max(len + extra);
        if self.start >= len && capacity <= self.buffer.capacity() {
            self.buffer.drain(..mem::take(&mut self.start));
        } else {
            self.move_to(pool.take(capacity), pool);
        }
    }

    /// Gives back the buffer, if little of it is in use.
    #[inline]
    pub fn release(&mut self, pool: &mut Pool) {
        let capacity = kept_capacity(&self.buffer, self.start);
        if capacity < self.buffer.capacity() {
            self.move_to(Vec::with_capacity(capacity), pool);
        }
    }

    #[inline]
    fn move_to(&mut self, mut buffer: Vec<u8>, pool: &mut Pool) {
        if self.len() > 0 {
            buffer.extend_from_slice(self.bytes());
        }
        self.start = 0;
        pool.keep(mem::replace(&mut self.buffer, buffer));
    }
}

/// The memory that an input holds once it is [released](Input::release).
#[inline]
pub fn kept_capacity(buffer: &Vec<u8>, start: usize) -> usize {
    let (len, capacity) = (buffer.len() - start, buffer.capacity());
    let is_spent = capacity > ORDINARY && len < start / 8;
    if len <= SMALL_REMAINDER || is_spent { len } else { capacity }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The capacities that an input passes through as a request of `needed` bytes arrives.
    fn capacities(needed: usize, sent: usize, piece: usize) -> Vec<usize> {
        let (mut input, mut pool, mut seen) = (Input::default(), Pool::default(), Vec::new());
        while input.len() < sent {
            input.append(&vec![7; piece.min(sent - input.len())], needed, &mut pool);
            input.release(&mut pool);
            seen.push(input.buffer.capacity());
        }
        assert_eq!(input.bytes(), vec![7; sent]);
        seen.dedup();
        seen
    }

    #[test]
    fn a_large_value_moves_once_and_ends_in_a_buffer_of_its_size() {
        assert_eq!(capacities(1 << 20, 1 << 20, 64 << 10), [64 << 10, (1 << 20) + SLACK]);
    }

    #[test]
    fn a_declared_length_reserves_little_before_its_bytes_arrive() {
        assert_eq!(capacities(512 << 20, 30, 10), [10, 20, 30]);
        assert_eq!(capacities(512 << 20, 5 << 20, 1 << 20), [1 << 20, 5 << 20]);
    }

    #[test]
    fn a_request_of_many_arguments_grows_by_doubling() {
        assert_eq!(capacities(0, 8 << 20, 1 << 20), [1 << 20, 2 << 20, 4 << 20, 8 << 20]);
    }
}
