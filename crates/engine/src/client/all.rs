//! Every client: finding one, giving it output, and bounding what it holds.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Index, IndexMut};

use redkite_protocol::Reply;

use super::held::Gate;
use super::{Class, Client, ClientId, ClientState, Modes, Peer, Role};
use crate::config::{OutputLimit, OutputLimits};
use crate::users::UserId;

/// As in Redis, output limits apply only to what is beyond this, so that no limit, however low,
/// keeps a client from connecting to raise it.
const UNCOUNTED_OUTPUT: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Clients {
    slots: Vec<Option<Box<Client>>>,
    free_slots: Vec<u32>,
    by_number: BTreeMap<u64, ClientId>,
    last_number: u64,
    /// Those that the program has yet to look at.
    ready: VecDeque<ClientId>,
    /// The memory that all hold, as of each one's latest [`recount`](Self::recount).
    pub bytes: usize,
    /// The replicas' share of `bytes`.
    pub replica_bytes: usize,
    pub gate: Gate,
    pub output_limits: OutputLimits,
    pub output_limit_disconnections: u64,
}

impl Clients {
    pub fn add(&mut self, peer: Peer, user: UserId, now: i64) -> ClientId {
        let index = self.free_slots.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        self.last_number += 1;
        let id = ClientId { number: self.last_number, index };
        if peer.role != Role::Log {
            self.by_number.insert(id.number, id);
        }
        self.slots[id.index()] = Some(Box::new(Client::new(id, peer, user, now)));
        self.recount(id);
        id
    }

    pub fn remove(&mut self, id: ClientId) {
        self.set_counted_bytes(id, 0);
        self.slots[id.index()] = None;
        self.free_slots.push(id.index);
        self.by_number.remove(&id.number);
    }

    #[inline]
    pub fn get(&self, id: ClientId) -> Option<&Client> {
        self.slots.get(id.index())?.as_deref().filter(|client| client.id == id)
    }

    #[inline]
    pub fn get_mut(&mut self, id: ClientId) -> Option<&mut Client> {
        self.slots.get_mut(id.index())?.as_deref_mut().filter(|client| client.id == id)
    }

    #[inline]
    pub fn prefetch(&self, id: ClientId) {
        if let Some(Some(client)) = self.slots.get(id.index()) {
            redkite_pages::prefetch_whole::<Client>(client);
        }
    }

    pub fn by_number(&self, number: i64) -> Option<&Client> {
        self.get(*self.by_number.get(&u64::try_from(number).ok()?)?)
    }

    /// The connected clients, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &Client> {
        self.by_number.values().map(|&id| &self[id])
    }

    /// The client in a slot, counted round and round, for a sweep that takes a few at a time.
    pub fn in_slot(&self, turn: usize) -> Option<ClientId> {
        Some(self.slots[turn.checked_rem(self.slots.len())?].as_ref()?.id)
    }

    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    pub fn len(&self) -> usize {
        self.by_number.len()
    }

    pub fn set_role(&mut self, id: ClientId, role: Role) {
        self.set_counted_bytes(id, 0);
        self[id].peer.role = role;
        self.recount(id);
    }

    /// Has the program look at a client.
    #[inline]
    pub fn wake(&mut self, id: ClientId) {
        if !std::mem::replace(&mut self[id].is_ready, true) {
            self.ready.push_back(id);
        }
    }

    pub fn next_ready(&mut self) -> Option<ClientId> {
        loop {
            let id = self.ready.pop_front()?;
            if let Some(client) = self.get_mut(id) {
                client.is_ready = false;
                return Some(id);
            }
        }
    }

    /// Writes to a client that has not just asked. Returns whether it is there to be written to.
    #[inline]
    pub fn send(&mut self, id: ClientId, now: i64, write: impl FnOnce(&mut Reply)) -> bool {
        if self.get(id).is_none_or(Client::is_leaving) {
            return false;
        }
        if self.gate.is_on {
            self.enter_round(id, true);
        }
        write(&mut self[id].out);
        self.wake(id);
        self.check_output(id, now);
        true
    }

    /// Drops a client's output, and has the program disconnect it.
    pub fn kill(&mut self, id: ClientId) {
        let client = &mut self[id];
        client.state = ClientState::Killed;
        client.held = None;
        client.out.clear();
        client.out.shrink();
        self.by_number.remove(&id.number);
        self.set_counted_bytes(id, 0);
        self.wake(id);
    }

    /// Counts a client's memory again, and kills it if its output is past the limit of its class.
    #[inline]
    pub fn check_output(&mut self, id: ClientId, now: i64) {
        self.recount(id);
        let limit = match self[id].class() {
            Class::Normal => self.output_limits.normal,
            Class::Replica => self.output_limits.replica,
            Class::PubSub => self.output_limits.pubsub,
            Class::Primary => return,
        };
        if self[id].exceeds(limit, now) {
            self.kill_for_output(id);
        }
    }

    #[cold]
    fn kill_for_output(&mut self, id: ClientId) {
        let client = &self[id];
        tracing::warn!(
            "Closing client {} at {}: {} bytes of unsent output pass client-output-buffer-limit",
            id.number,
            client.peer.addr,
            client.unsent_len()
        );
        self.output_limit_disconnections += 1;
        self.kill(id);
    }

    #[inline]
    pub fn recount(&mut self, id: ClientId) {
        let client = &self[id];
        let bytes = if client.state == ClientState::Killed { 0 } else { client.bytes() };
        self.set_counted_bytes(id, bytes);
    }

    #[inline]
    fn set_counted_bytes(&mut self, id: ClientId, bytes: usize) {
        let client = &mut self[id];
        let before = std::mem::replace(&mut client.counted_bytes, bytes);
        if client.peer.role == Role::Replica {
            self.replica_bytes = self.replica_bytes - before + bytes;
        }
        self.bytes = self.bytes - before + bytes;
    }

    /// The client that `maxmemory-clients` takes first.
    pub fn largest_evictable(&self) -> Option<ClientId> {
        let evictable = self.iter().filter(|client| {
            client.peer.role == Role::Normal && !client.modes.contains(Modes::NO_EVICT)
        });
        evictable.max_by_key(|client| client.counted_bytes).map(|client| client.id)
    }
}

impl Client {
    #[inline]
    fn exceeds(&mut self, limit: OutputLimit, now: i64) -> bool {
        let counted = self.unsent_len().saturating_sub(UNCOUNTED_OUTPUT);
        let reaches = |bytes: usize| bytes != 0 && counted >= bytes;
        if !reaches(limit.soft) {
            self.over_soft_limit_since = None;
            return reaches(limit.hard);
        }
        let since = *self.over_soft_limit_since.get_or_insert(now);
        reaches(limit.hard) || now.saturating_sub(since) / 1000 > limit.soft_seconds as i64
    }
}

impl Index<ClientId> for Clients {
    type Output = Client;

    #[inline]
    fn index(&self, id: ClientId) -> &Client {
        self.slots[id.index()].as_deref().expect("the client is connected")
    }
}

impl IndexMut<ClientId> for Clients {
    #[inline]
    fn index_mut(&mut self, id: ClientId) -> &mut Client {
        self.slots[id.index()].as_deref_mut().expect("the client is connected")
    }
}
