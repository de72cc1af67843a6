//! What the program calls as connections come, carry bytes and go.

use redkite_protocol::{ParserLimits, ProtocolError, Reply, Version};

use crate::Core;
use crate::client::{Client, ClientId, ClientState, Modes, Peer, Role};

/// An idle client gives back its output buffer after this many milliseconds.
const KEEP_BUFFER_MS: i64 = 2000;

impl Core {
    /// Adds a client. [`Engine::disconnect`](crate::Engine::disconnect) removes it.
    pub fn connect(&mut self, peer: Peer) -> ClientId {
        self.stats.connections += u64::from(!peer.role.is_replayed());
        let id = self.clients.add(peer, self.users.default_user(), self.time.millis);
        self.log_out(id);
        id
    }

    /// The client, unless it has been disconnected.
    pub fn client(&self, id: ClientId) -> Option<&Client> {
        self.clients.get(id)
    }

    /// The connected clients, oldest first.
    pub fn clients(&self) -> impl Iterator<Item = &Client> {
        self.clients.iter()
    }

    /// The number of connected clients.
    pub fn client_count(&self) -> usize {
        self.clients.len()
    }

    /// What to do with a connection next.
    #[inline]
    pub fn state(&self, id: ClientId) -> ClientState {
        self.clients.get(id).map_or(ClientState::Killed, |client| client.state)
    }

    /// A client's unsent output.
    ///
    /// # Panics
    /// If the client has been disconnected.
    #[inline]
    pub fn output(&mut self, id: ClientId) -> &mut Reply {
        &mut self.clients[id].out
    }

    /// Moves the output that may be sent now to the end of `into`, until that is about `limit` bytes
    /// long, and counts it as sent. Tell [`note_unsent`](Self::note_unsent) of what then waits.
    #[inline]
    pub fn take_output(&mut self, id: ClientId, into: &mut Reply, limit: usize) {
        let Some(client) = self.clients.get_mut(id) else { return };
        let before = into.len();
        into.append_front(&mut client.out, limit);
        if into.len() > before {
            self.note_output(id, into.len() - before);
        }
    }

    /// Whether any of a client's output has yet to be [taken](Self::take_output).
    #[inline]
    pub fn has_output(&self, id: ClientId) -> bool {
        self.clients.get(id).is_some_and(|client| !client.out.is_empty())
    }

    /// Records that `bytes` of the output that was taken wait for room in the socket. They count
    /// toward the client's limits.
    pub fn note_unsent(&mut self, id: ClientId, bytes: usize) {
        let Some(client) = self.clients.get_mut(id) else { return };
        if bytes < std::mem::replace(&mut client.traffic.unsent, bytes) {
            client.last_active = self.time.millis;
        }
        if client.state != ClientState::Killed {
            self.clients.check_output(id, self.time.millis);
            self.evict_clients();
        }
    }

    /// Writes to a client that has not just asked, within its output limits. Returns `false`,
    /// having written nothing, if it has gone or is going.
    pub fn send(&mut self, id: ClientId, write: impl FnOnce(&mut Reply)) -> bool {
        self.clients.send(id, self.time.millis, write)
    }

    /// A client that got output, was resumed or must close, other than by its own request.
    #[inline]
    pub fn next_ready(&mut self) -> Option<ClientId> {
        self.clients.next_ready()
    }

    /// How large a request the client may send.
    #[inline]
    pub fn parser_limits(&self, id: ClientId) -> ParserLimits {
        match self.clients.get(id) {
            Some(client) if client.peer.role.is_replayed() => ParserLimits::NONE,
            client => ParserLimits::new(
                self.config.proto_max_bulk_len,
                client.is_some_and(|client| !client.modes.contains(Modes::LOCKED_OUT)),
            ),
        }
    }

    /// Answers input that is not a request, and closes the connection.
    pub fn protocol_error(&mut self, id: ClientId, error: ProtocolError) {
        let text = format!("ERR {error}");
        if self.send(id, |out| out.error(&text)) {
            self.stats.count_error(text.as_bytes());
            self.close(id);
        }
    }

    /// Records a read of `bytes`, after which the read buffer holds `buffered` of `capacity`.
    #[inline]
    pub fn note_input(&mut self, id: ClientId, bytes: usize, buffered: usize, capacity: usize) {
        let Some(client) = self.clients.get_mut(id) else { return };
        (client.traffic.buffered, client.traffic.buffer_capacity) = (buffered, capacity);
        if bytes > 0 {
            client.traffic.bytes_in += bytes as u64;
            client.last_active = self.time.millis;
            self.stats.reads += 1;
            self.stats.bytes_in += bytes as u64;
        }
        self.clients.recount(id);
        self.evict_clients();
    }

    /// Records that `bytes` of a client's output have been sent.
    #[inline]
    pub fn note_output(&mut self, id: ClientId, bytes: usize) {
        let Some(client) = self.clients.get_mut(id) else { return };
        client.traffic.bytes_out += bytes as u64;
        if bytes > 0 {
            client.last_active = self.time.millis;
        }
        self.stats.writes += 1;
        self.stats.bytes_out += bytes as u64;
        self.clients.recount(id);
    }

    /// Records a connection that was turned away.
    pub fn note_rejected_connection(&mut self) {
        self.stats.rejected_connections += 1;
    }

    /// Records a client that was closed for passing `client-query-buffer-limit`.
    pub fn note_query_buffer_overflow(&mut self) {
        self.stats.query_buffer_disconnections += 1;
    }

    /// Changes what a client is, as PSYNC does.
    pub fn set_role(&mut self, id: ClientId, role: Role) {
        if self.clients.get(id).is_some() {
            self.clients.set_role(id, role);
        }
    }

    /// Has the program disconnect a client. One that is running a command gets its reply first.
    pub fn kill(&mut self, id: ClientId) {
        if self.running.contains(&id) {
            self.close(id);
        } else if self.clients.get(id).is_some() {
            self.release(id);
            self.clients.kill(id);
        }
    }

    /// Has the program disconnect a client once its output is sent.
    ///
    /// # Panics
    /// If the client has been disconnected.
    pub fn close(&mut self, id: ClientId) {
        self.release(id);
        if self.clients[id].state != ClientState::Killed {
            self.clients[id].state = ClientState::Closing;
        }
    }

    /// Takes a client out of everything that it waits for or listens to.
    pub(crate) fn release(&mut self, id: ClientId) {
        self.stop_waiting(id);
        self.end_transaction(id);
        self.unsubscribe_from_everything(id);
        self.stop_tracking(id);
        if self.clients[id].modes.contains(Modes::MONITOR) {
            self.clients[id].modes.remove(Modes::MONITOR);
            self.monitors.retain(|&monitor| monitor != id);
            self.refresh();
        }
    }

    /// Acts on RESET.
    pub(super) fn reset_client(&mut self, id: ClientId, out: &mut Reply) {
        self.release(id);
        self.log_out(id);
        self.set_version(Version::Resp2, out);
        let client = &mut self.clients[id];
        client.modes &= Modes::LOCKED_OUT | Modes::RESTRICTED;
        client.db = 0;
        client.name.clear();
    }

    /// Changes the caller's protocol.
    pub(super) fn set_version(&mut self, version: Version, out: &mut Reply) {
        out.set_version(version);
        self.client_mut().out.set_version(version);
    }

    fn log_out(&mut self, id: ClientId) {
        let client = &mut self.clients[id];
        client.user = self.users.default_user();
        client.is_authenticated = self.users.default_is_open();
        self.refresh_access_of(id);
    }

    /// Whether anyone may connect with no password, which protected mode guards against.
    pub fn default_user_is_open(&self) -> bool {
        self.users.default_is_open()
    }

    /// Works out again which clients need ACL checks, after any change to users.
    pub(crate) fn refresh_access(&mut self) {
        let ids: Vec<_> = self.clients.iter().map(Client::id).collect();
        ids.into_iter().for_each(|id| self.refresh_access_of(id));
    }

    /// As [`refresh_access`](Self::refresh_access), after one client has changed its user.
    pub(crate) fn refresh_access_of(&mut self, id: ClientId) {
        let client = &mut self.clients[id];
        let is_checked = !client.peer.role.is_replayed();
        let is_locked_out = !client.is_authenticated && !self.users.default_is_open();
        client.modes.set(Modes::LOCKED_OUT, is_checked && is_locked_out);
        client.modes.set(Modes::RESTRICTED, is_checked && !self.users.is_unrestricted(client.user));
    }

    /// Applies `timeout` and the soft output limit to one client.
    pub(crate) fn review_client(&mut self, id: ClientId) {
        let now = self.time.millis;
        let client = &mut self.clients[id];
        if client.state == ClientState::Killed {
            return;
        }
        let idle = now - client.last_active;
        let may_idle = client.peer.role != Role::Normal
            || client.state == ClientState::Waiting
            || client.modes.intersects(Modes::SUBSCRIBED | Modes::MONITOR);
        let timeout = self.config.timeout as i64;
        if !may_idle && timeout > 0 && idle > timeout.saturating_mul(1000) {
            return self.kill(id);
        }
        if idle > KEEP_BUFFER_MS {
            client.out.shrink();
        }
        self.clients.check_output(id, now);
    }

    /// Applies `maxmemory-clients`.
    #[inline]
    pub(crate) fn evict_clients(&mut self) {
        while self.clients.bytes - self.clients.replica_bytes > self.client_memory_limit
            && let Some(id) = self.clients.largest_evictable()
        {
            tracing::warn!("Evicting client {} to stay under maxmemory-clients", id.number());
            self.stats.evicted_clients += 1;
            self.clients.kill(id);
        }
    }
}
