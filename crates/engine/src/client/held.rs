//! Output that waits until the writes that it could reveal are safe.
//!
//! While the host [gates output](Core::gate_output), a client's bytes go through three places:
//!
//! ```text
//! written this round --stamp_output--> batches, each with a position --release_output--> output
//! ```
//! The host says what a position is, and when it is safe.

use std::collections::VecDeque;
use std::mem;

use redkite_commands::{Acl, Flag, Spec};
use redkite_protocol::Reply;

use super::{Client, ClientId, ClientState, Clients, Role};
use crate::Core;

/// What one client has at the gate.
#[derive(Default)]
pub(crate) struct Held {
    /// Released output, put aside while the client's queue collects this round's.
    released: Reply,
    batches: VecDeque<(u64, Reply)>,
    batched_bytes: usize,
    round: Round,
}

/// What a client has been given since output was last stamped.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Round {
    #[default]
    Nothing,
    /// Replies such as PING's, which wait only for those before them.
    Blind,
    Revealing,
}

/// The clients that have anything at the gate.
#[derive(Default)]
pub(crate) struct Gate {
    pub is_on: bool,
    in_round: Vec<ClientId>,
    /// One entry for each batch, by position.
    waiting: VecDeque<(u64, ClientId)>,
}

impl Client {
    /// The bytes of output that it may not be sent yet.
    #[inline]
    pub(crate) fn held_len(&self) -> usize {
        self.held.as_ref().map_or(0, |held| held.batched_bytes + held.released.len())
    }
}

impl Clients {
    /// Call it before anything is written to a client, if the gate is on.
    pub fn enter_round(&mut self, id: ClientId, is_revealing: bool) {
        let client = &mut self[id];
        if client.peer.role != Role::Normal {
            return;
        }
        let held = client.held.get_or_insert_default();
        let is_first = held.round == Round::Nothing;
        if is_first {
            held.round = Round::Blind;
            if !client.out.is_empty() {
                held.released.append(&mut client.out);
            }
        }
        if is_revealing {
            held.round = Round::Revealing;
        }
        if is_first {
            self.gate.in_round.push(id);
        }
    }

    fn stamp(&mut self, id: ClientId, position: u64, safe: u64) {
        let Some(client) = self.get_mut(id) else { return };
        let Some(held) = &mut client.held else { return };
        let is_revealing = mem::take(&mut held.round) == Round::Revealing;
        let is_unsafe = is_revealing && position > safe && client.peer.role == Role::Normal;
        let must_wait = (is_unsafe || !held.batches.is_empty()) && !client.out.is_empty();
        let mut is_new_batch = false;
        if must_wait {
            is_new_batch = is_unsafe && held.batches.back().is_none_or(|&(at, _)| at < position);
            if is_new_batch {
                held.batches.push_back((position, Reply::default()));
            }
            held.batched_bytes += client.out.len();
            held.batches.back_mut().expect("one was there or added").1.append(&mut client.out);
        }
        if !held.released.is_empty() {
            held.released.append(&mut client.out);
            client.out.append(&mut held.released);
        }
        if is_new_batch {
            self.gate.waiting.push_back((position, id));
        }
    }

    fn release_batch(&mut self, id: ClientId) {
        let Some(client) = self.get_mut(id) else { return };
        let Some(held) = &mut client.held else { return };
        let Some((_, mut batch)) = held.batches.pop_front() else { return };
        held.batched_bytes -= batch.len();
        // Only a client whose script overruns is still in a round.
        let queue = if held.round == Round::Nothing { &mut client.out } else { &mut held.released };
        queue.append(&mut batch);
        self.wake(id);
    }
}

/// Whether a command's reply can tell of a write. EXEC's can, by failing on a watched key.
pub(crate) fn reveals_data(spec: &Spec) -> bool {
    spec.has(Flag::Write)
        || spec.has(Flag::ReadOnly)
        || spec.categories().contains(Acl::Transaction)
}

impl Core {
    /// Starts or stops gating the output of ordinary clients. While it is on, the host must call
    /// [`stamp_output`](Self::stamp_output) before any is sent. Release it all before stopping.
    pub fn gate_output(&mut self, is_on: bool) {
        self.clients.gate.is_on = is_on;
    }

    /// Whether output is gated.
    #[inline]
    pub fn gates_output(&self) -> bool {
        self.clients.gate.is_on
    }

    /// Ends a round whose writes reach `position`. Unless that is within `safe`, what could
    /// reveal them is held.
    pub fn stamp_output(&mut self, position: u64, safe: u64) {
        let mut in_round = mem::take(&mut self.clients.gate.in_round);
        for id in in_round.extract_if(.., |id| !self.running.contains(id)) {
            self.clients.stamp(id, position, safe);
        }
        self.clients.gate.in_round = in_round;
    }

    /// Lets go the output stamped up to `safe`, and returns how many batches that was.
    pub fn release_output(&mut self, safe: u64) -> usize {
        let before = self.held_batches();
        while let Some((_, id)) = self.clients.gate.waiting.pop_front_if(|(at, _)| *at <= safe) {
            self.clients.release_batch(id);
        }
        before - self.held_batches()
    }

    /// Whether any client has gated output that is yet to be stamped, as one has whose script runs.
    pub fn has_unstamped_output(&self) -> bool {
        !self.clients.gate.in_round.is_empty()
    }

    /// How many batches of output are held.
    #[inline]
    pub fn held_batches(&self) -> usize {
        self.clients.gate.waiting.len()
    }

    /// Kills the clients that have output held and that `chosen` picks, since closing a connection
    /// is the only way to take a reply back. Returns how many there were.
    pub fn kill_held(&mut self, chosen: impl Fn(&Client) -> bool) -> usize {
        let (mut waiting, mut killed) = (mem::take(&mut self.clients.gate.waiting), 0);
        waiting.retain(|&(_, id)| match self.clients.get(id) {
            Some(client) if client.state == ClientState::Killed => false,
            Some(client) if chosen(client) => {
                self.clients.kill(id);
                killed += 1;
                false
            }
            client => client.is_some(),
        });
        self.clients.gate.waiting = waiting;
        killed
    }

    /// Whether a client has output at the gate. Its connection must stay open for that, even if
    /// it is [closing](ClientState::Closing) or has sent its last request.
    #[inline]
    pub fn holds_output(&self, id: ClientId) -> bool {
        self.clients.get(id).is_some_and(|client| client.held_len() > 0)
    }
}
