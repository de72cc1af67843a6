//! The hand-over between threads: a queue that is filled and emptied a turn at a time.
//!
//! The receiver sleeps elsewhere, in a poll that a bell ends. It says so first, and only the first
//! sender after that rings. So a busy receiver costs its senders no system call.

use std::mem;

// The parent chooses the primitives, so that a test can run this very file on loom's.
use super::sync::{Mutex, MutexGuard};

pub struct Mailbox<T> {
    state: Mutex<State<T>>,
    bell: Box<dyn Fn() + Send + Sync>,
}

struct State<T> {
    items: Vec<T>,
    is_asleep: bool,
}

impl<T> Mailbox<T> {
    /// `bell` must end the receiver's present sleep, or else its next.
    pub fn new(bell: impl Fn() + Send + Sync + 'static) -> Self {
        let state = State { items: Vec::new(), is_asleep: false };
        Self { state: Mutex::new(state), bell: Box::new(bell) }
    }

    /// Moves `items` in.
    pub fn send(&self, items: &mut Vec<T>) {
        if items.is_empty() {
            return;
        }
        let mut state = self.lock();
        transfer(items, &mut state.items);
        if mem::take(&mut state.is_asleep) {
            drop(state);
            (self.bell)();
        }
    }

    /// Whether the receiver may sleep until the bell. It must [`take`](Self::take) afterwards.
    pub fn may_sleep(&self) -> bool {
        let mut state = self.lock();
        state.is_asleep = state.items.is_empty();
        state.is_asleep
    }

    /// Moves every item to the end of `items`.
    pub fn take(&self, items: &mut Vec<T>) {
        let mut state = self.lock();
        state.is_asleep = false;
        transfer(&mut state.items, items);
    }

    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().expect("nothing panics under the lock")
    }
}

/// Usually a swap, so the lock is held for no longer however many items there are.
pub fn transfer<T>(from: &mut Vec<T>, to: &mut Vec<T>) {
    if to.is_empty() { mem::swap(from, to) } else { to.append(from) }
}
