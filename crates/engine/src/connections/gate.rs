//! The host's side of [held output](crate::client::held).

use std::mem;

use crate::Core;
use crate::client::{Client, ClientId, ClientState};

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
