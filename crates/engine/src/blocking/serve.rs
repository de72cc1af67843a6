//! Running a blocked command again, when its key changes or its time comes.

use std::collections::BTreeSet;
use std::mem;

use redkite_commands::Outcome;
use redkite_keyspace::Kind;
use redkite_protocol::{Reply, Request};

use crate::client::Modes;
use crate::client::waiting::{KeyWait, LineId, Waiting};
use crate::context::{Context, Origin};
use crate::state::blocked::Ticket;
use crate::table::Entry;
use crate::{ClientId, ClientState, Core, acl};

impl Context<'_> {
    /// Serves the waiters of every key that has changed, and of those that they change in turn.
    #[inline]
    pub(crate) fn serve_ready_keys(&mut self) {
        if !self.core.blocked.ready.is_empty() && !self.core.is_busy {
            self.serve_each_ready_key();
        }
    }

    #[inline(never)]
    fn serve_each_ready_key(&mut self) {
        // Serving a waiter may write, so the keys stay ready until the pause is over.
        while !self.core.pause.stops_writes()
            && let Some(ready) = self.core.blocked.ready.pop_front()
        {
            self.core.blocked.is_ready.remove(&ready);
            let (db, key) = ready;
            let (mut served, mut stalled, mut dry_groups) = (0, None, BTreeSet::new());
            while let Some((ticket, id)) =
                self.core.next_waiter(db, &key, served, stalled.as_ref(), &dry_groups)
            {
                served = ticket;
                self.retry(id);
                let still_waiting = self.core.clients[id].key_wait();
                stalled = still_waiting.and_then(KeyWait::line).or(stalled);
                dry_groups.extend(still_waiting.and_then(|waiting| waiting.wait.group.clone()));
            }
        }
    }

    fn retry(&mut self, id: ClientId) {
        let Some(Waiting::Keys(mut waiting)) = self.core.stop_waiting(id) else { return };
        let (entry, request) = (waiting.entry, mem::take(&mut waiting.request));
        self.core.blocked.retried = Some(waiting);
        let is_admitted = self.turn(id, |cx, out| {
            let mark = out.mark();
            out.set_limit(out.len().saturating_add(cx.core.config.max_reply_size));
            let admitted = cx.readmit(entry, request.as_request());
            match &admitted {
                Ok(()) => _ = cx.invoke(entry, request.as_request(), out, Origin::Retry),
                Err(error) => cx.refuse(Some(entry), error, out),
            }
            if cx.core.client_mut().modes.contains(Modes::REPLY_OFF) {
                out.rollback(mark);
            }
            admitted.is_ok()
        });
        if let Some(earlier) = self.core.blocked.retried.take() {
            if is_admitted {
                self.core.stats.commands[entry.id].nanos += earlier.nanos;
            }
            self.core.clients.wake(id);
        }
    }

    /// Permissions may have changed during the wait.
    fn readmit(&mut self, entry: Entry, request: Request<'_>) -> Outcome {
        if self.core.client_mut().modes.contains(Modes::RESTRICTED) {
            acl::check(self.core, entry, request, Origin::Client)?;
        }
        Ok(())
    }

    /// Ends the waits whose time is up, and retries those that asked to be.
    pub(crate) fn ring_alarms(&mut self) {
        let now = self.core.time.millis;
        self.core.blocked.ring_lines(now);
        while let Some(&(_, id)) = self.core.blocked.alarms.first().filter(|(time, _)| *time <= now)
        {
            let client = &self.core.clients[id];
            let has_time = |waiting: &KeyWait| waiting.wait.deadline.is_none_or(|end| end >= now);
            if client.state != ClientState::Waiting {
                self.core.stop_waiting(id);
            } else if !client.key_wait().is_some_and(has_time) {
                self.time_out(id);
            } else if self.core.pause.stops_writes() {
                self.core.put_off_retry(id);
            } else {
                self.retry(id);
            }
        }
    }

    /// Gives a blocked client the answer for having waited in vain.
    pub(crate) fn time_out(&mut self, id: ClientId) {
        let mut reply = Reply::new(self.core.clients[id].out.version());
        if let Some(Waiting::Keys(waiting)) = self.core.stop_waiting(id) {
            self.core.count_unblocked_call(waiting.entry, waiting.nanos);
            self.core.clients[id].traffic.commands += 1;
            (waiting.wait.give_up)(&mut reply);
        } else {
            self.host.wait_ended(self.core, id, &mut reply);
        }
        self.core.answer(id, |out| out.append(&mut reply));
    }
}

impl Core {
    /// The first waiter after ticket `after` that the key, as it is now, may satisfy. It is not
    /// from the `stalled` line, whose first has just found nothing, nor from such a group.
    fn next_waiter(
        &self,
        db: usize,
        key: &[u8],
        after: u64,
        stalled: Option<&LineId>,
        dry_groups: &BTreeSet<Vec<u8>>,
    ) -> Option<Ticket> {
        let waiters = self.blocked.by_key.get(db, key)?.len();
        if stalled.is_some_and(|line| self.blocked.lines.len(line) == waiters) {
            return None;
        }
        let item =
            self.store.keyspace[db].get(key).filter(|item| !item.is_expired(self.time.millis));
        let kind: Option<Kind> = item.map(|item| item.kind());
        let registry = if kind.is_some() { &self.blocked.by_key } else { &self.blocked.on_delete };
        let tickets = registry.get(db, key)?;
        let later = tickets.range(tickets.partition_point(|&(ticket, _)| ticket <= after)..);
        later.copied().find(|&(_, id)| {
            let client = &self.clients[id];
            let is_woken = |KeyWait { wait, entry, .. }: &KeyWait| {
                (wait.wakes_on_delete || Some(wait.kind) == kind)
                    && stalled.is_none_or(|line| line.command != entry.id)
                    && wait.group.as_ref().is_none_or(|group| !dry_groups.contains(group))
            };
            client.state == ClientState::Waiting && client.key_wait().is_some_and(is_woken)
        })
    }

    /// Moves the earliest alarm, which is this client's retry, past some of a pause.
    fn put_off_retry(&mut self, id: ClientId) {
        const DELAY_MS: i64 = 100;
        let Some(waiting) = self.clients[id].waiting.as_deref_mut() else { return };
        self.blocked.alarms.pop_first();
        if let Waiting::Keys(KeyWait { wait, .. }) = waiting {
            wait.retry_at = Some(self.time.millis + DELAY_MS);
        }
        self.blocked.alarms.extend(waiting.alarm().map(|time| (time, id)));
    }
}
