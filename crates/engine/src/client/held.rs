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

use super::{Client, ClientId, Clients, Role};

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
    pub in_round: Vec<ClientId>,
    /// One entry for each batch, by position.
    pub waiting: VecDeque<(u64, ClientId)>,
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

    pub fn stamp(&mut self, id: ClientId, position: u64, safe: u64) {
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

    pub fn release_batch(&mut self, id: ClientId) {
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
