//! Connections that wait their turn.

use std::collections::VecDeque;
use std::mem;

/// Slots in order of arrival, each at most once.
#[derive(Default)]
pub struct SlotQueue {
    order: VecDeque<u32>,
    is_queued: Vec<bool>,
}

impl SlotQueue {
    #[inline]
    pub fn push(&mut self, slot: usize) {
        if slot >= self.is_queued.len() {
            self.is_queued.resize(slot + 1, false);
        }
        if !mem::replace(&mut self.is_queued[slot], true) {
            self.order.push_back(slot as u32);
        }
    }

    #[inline]
    pub fn pop(&mut self) -> Option<usize> {
        let slot = self.order.pop_front()? as usize;
        self.is_queued[slot] = false;
        Some(slot)
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }
}
