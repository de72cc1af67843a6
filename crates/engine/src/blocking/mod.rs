//! Clients that wait: for a key, for the host, or for a pause to end.
//!
//! A command that finds nothing asks to be run again when one of its keys changes. Each waiter
//! holds a ticket, and a changed key serves tickets in order, so the first to come is the first
//! served. A waiter that finds nothing again keeps its ticket and its deadline.

mod serve;

use std::mem;

use redkite_commands::{CommandError, Wait};
use redkite_protocol::{Reply, Request};

use crate::client::Modes;
use crate::client::waiting::{KeyWait, Waiting};
use crate::registry::NAME_OVERHEAD;
use crate::table::Entry;
use crate::{Client, ClientId, ClientState, Core};

impl Core {
    /// Leaves the caller of a host's command with no reply, until [`unpark`](Self::unpark), or
    /// [`Host::wait_ended`](crate::Host::wait_ended) after `deadline`. Check
    /// [`may_block`](Self::may_block) first.
    pub fn park(&mut self, deadline: Option<i64>) {
        self.start_waiting(Waiting::Parked { deadline });
    }

    /// Answers a parked client. Does nothing if it has gone or has been answered.
    pub fn unpark(&mut self, id: ClientId, reply: impl FnOnce(&mut Reply)) {
        let waiting = self.clients.get(id).and_then(|client| client.waiting.as_deref());
        if let Some(Waiting::Parked { .. }) = waiting {
            self.stop_waiting(id);
            self.answer(id, reply);
        }
    }

    /// Ends the wait of each client blocked on keys for which `judge` has an error.
    pub fn fail_waits(
        &mut self,
        mut judge: impl FnMut(&Client, &[Vec<u8>]) -> Option<CommandError>,
    ) {
        let verdict =
            |client: &Client| Some((client.id, judge(client, &client.key_wait()?.wait.keys)?));
        for (id, error) in self.clients.iter().filter_map(verdict).collect::<Vec<_>>() {
            self.fail_wait(id, &error);
        }
    }

    pub(crate) fn fail_wait(&mut self, id: ClientId, error: &CommandError) {
        match self.stop_waiting(id) {
            Some(Waiting::Keys(waiting)) => {
                self.count_unblocked_call(waiting.entry, waiting.nanos);
                self.count_failure(waiting.entry, error.as_ref());
            }
            _ => self.stats.count_error(error.as_ref()),
        }
        self.answer(id, |out| out.error(error));
    }

    fn answer(&mut self, id: ClientId, reply: impl FnOnce(&mut Reply)) {
        let is_wanted = !self.clients[id].modes.contains(Modes::REPLY_OFF);
        self.send(id, |out| {
            if is_wanted {
                reply(out)
            }
        });
    }

    pub(crate) fn postpone(&mut self) {
        self.blocked.postponed.push(self.caller);
        self.start_waiting(Waiting::Postponed);
    }

    pub(crate) fn resume_postponed(&mut self) {
        for id in mem::take(&mut self.blocked.postponed) {
            if self.clients.get(id).is_some_and(|client| client.waiting.is_some()) {
                self.stop_waiting(id);
                self.clients.wake(id);
            }
        }
    }

    /// Makes the caller wait as its command has asked.
    #[inline(never)]
    pub(crate) fn block(&mut self, entry: Entry, request: Request<'_>, mut wait: Wait, nanos: u64) {
        let request = wait.retry_as.take().unwrap_or_else(|| request.into());
        let (ticket, nanos) = match self.blocked.retried.take() {
            Some(earlier) => {
                wait.deadline = earlier.wait.deadline;
                (earlier.ticket, earlier.nanos + nanos)
            }
            None => {
                self.blocked.last_ticket += 1;
                (self.blocked.last_ticket, nanos)
            }
        };
        // Time must pass before a retry, or it could spin.
        wait.retry_at = wait.retry_at.map(|time| time.max(self.time.millis + 1));
        let key_bytes: usize = wait.keys.iter().map(|key| 2 * key.len() + NAME_OVERHEAD).sum();
        let (db, bytes) = (self.client_mut().db, request.heap_bytes() + key_bytes);
        self.start_waiting(Waiting::Keys(KeyWait {
            entry,
            request,
            wait,
            db,
            ticket,
            nanos,
            bytes,
        }));
    }

    fn start_waiting(&mut self, waiting: Waiting) {
        let (id, blocked) = (self.caller, &mut self.blocked);
        let client = &mut self.clients[id];
        if client.state != ClientState::Runnable {
            return;
        }
        if let Waiting::Keys(on_keys @ KeyWait { wait, db, ticket, .. }) = &waiting {
            if let Some(line) = on_keys.line() {
                blocked.lines.join(line, wait.retry_at);
            }
            for key in &wait.keys {
                blocked.by_key.insert(*db, key, (*ticket, id));
                if wait.wakes_on_delete {
                    blocked.on_delete.insert(*db, key, (*ticket, id));
                }
            }
        }
        blocked.alarms.extend(waiting.alarm().map(|time| (time, id)));
        blocked.count += 1;
        (client.waiting, client.state) = (Some(Box::new(waiting)), ClientState::Waiting);
        self.refresh_journal();
    }

    pub(crate) fn stop_waiting(&mut self, id: ClientId) -> Option<Waiting> {
        let (client, blocked) = (&mut self.clients[id], &mut self.blocked);
        let waiting = *client.waiting.take()?;
        if let Waiting::Parked { .. } = waiting {
            self.search.forget(id);
        }
        if let Waiting::Keys(on_keys @ KeyWait { wait, db, ticket, .. }) = &waiting {
            if let Some(line) = on_keys.line() {
                blocked.lines.leave(line);
            }
            for key in &wait.keys {
                blocked.by_key.remove(*db, key, (*ticket, id));
                blocked.on_delete.remove(*db, key, (*ticket, id));
            }
        }
        if let Some(time) = waiting.alarm() {
            blocked.alarms.remove(&(time, id));
        }
        blocked.count -= 1;
        client.last_active = self.time.millis;
        if client.state == ClientState::Waiting {
            client.state = ClientState::Runnable;
        }
        self.refresh_journal();
        Some(waiting)
    }
}
