//! Invalidation messages for client-side caches.
//!
//! By default the server remembers which client read which key, tells it once when the key
//! changes, and forgets. In broadcast mode it remembers only prefixes, and tells of every change
//! under them. Keys are told apart by name alone, whatever their database.

mod commands;

use std::mem;

use redkite_commands::{Access, Acl, Flag, Spec};
use redkite_protocol::{Reply, Request};

use crate::client::Modes;
use crate::client::tracking::Style;
use crate::registry::Registry;
use crate::state::tracking::Tracking;
use crate::{Client, ClientId, Core};
pub(crate) use commands::COMMANDS;

/// The most keys that one call of [`Core::trim_tracking`] forgets.
const TRIM_SLICE: usize = 1000;

impl Core {
    /// Remembers the keys of a command that the caller, who is tracking, has just run.
    pub(crate) fn track_reads(&mut self, spec: &Spec, request: Request<'_>) {
        let client = &self.clients[self.caller];
        let is_wanted = match client.tracking.style {
            Style::Reads => true,
            Style::OptIn => client.modes.contains(Modes::CACHING),
            Style::OptOut => !client.modes.contains(Modes::CACHING),
            Style::Broadcast => false,
        };
        // A script's own calls are tracked, whatever keys it declares.
        if is_wanted && spec.has(Flag::ReadOnly) && !spec.categories().contains(Acl::Scripting) {
            spec.for_each_key(request, |position, access| {
                if !access.contains(Access::NOT_KEY) {
                    self.tracking.readers.insert(&request[position], self.caller);
                }
            });
        }
    }

    /// Tells those who may have cached `key` that it has changed.
    pub(crate) fn invalidate(&mut self, key: &[u8], writer: Option<ClientId>) {
        let Tracking { prefixes, unannounced, .. } = &mut self.tracking;
        for (prefix, _) in prefixes.iter().filter(|(prefix, _)| key.starts_with(prefix)) {
            let keys = unannounced.entry(prefix.into()).or_default();
            let only_writer = keys.entry(key.into()).or_insert(writer);
            *only_writer = writer.filter(|_| *only_writer == writer);
        }
        self.invalidate_readers(key, writer);
    }

    fn invalidate_readers(&mut self, key: &[u8], writer: Option<ClientId>) {
        for id in self.tracking.readers.take(key) {
            let is_interested = self.clients.get(id).is_some_and(|client| {
                let is_own_write = client.tracking.skips_own_writes && writer == Some(id);
                client.modes.contains(Modes::TRACKING)
                    && !client.tracking.is_broadcast()
                    && !is_own_write
            });
            if is_interested {
                self.send_invalidation(id, Some(&[key]));
            }
        }
    }

    /// Tells every tracking client to drop its whole cache.
    pub(crate) fn invalidate_all(&mut self) {
        if self.tracking.clients > 0 {
            let tracking =
                self.clients.iter().filter(|client| client.modes.contains(Modes::TRACKING));
            for id in tracking.map(Client::id).collect::<Vec<_>>() {
                self.send_invalidation(id, None);
            }
        }
        self.tracking.readers = Registry::default();
    }

    /// Sends each prefix's changed keys as one message.
    pub(crate) fn broadcast_invalidations(&mut self) {
        for (prefix, keys) in mem::take(&mut self.tracking.unannounced) {
            for id in self.tracking.prefixes.members(&prefix).collect::<Vec<_>>() {
                let skipped = self.clients[id].tracking.skips_own_writes.then_some(id);
                let wanted =
                    keys.iter().filter(|(_, writer)| writer.is_none() || **writer != skipped);
                let wanted: Vec<_> = wanted.map(|(key, _)| &**key).collect();
                if !wanted.is_empty() {
                    self.send_invalidation(id, Some(&wanted));
                }
            }
        }
    }

    /// Invalidates some keys early while there are more than `tracking-table-max-keys`.
    pub(crate) fn trim_tracking(&mut self) {
        let limit = self.config.tracking_table_max_keys;
        let excess = if limit == 0 { 0 } else { self.tracking.readers.len().saturating_sub(limit) };
        for _ in 0..excess.min(TRIM_SLICE) {
            let Tracking { readers, last_trimmed, .. } = &self.tracking;
            let Some(key) = readers.next_after(last_trimmed).cloned() else { break };
            self.invalidate_readers(&key, None);
            self.tracking.last_trimmed = key;
        }
    }

    fn send_invalidation(&mut self, id: ClientId, keys: Option<&[&[u8]]>) {
        let redirect = self.clients[id].tracking.redirect;
        let Some(target) = self.clients.get(redirect.unwrap_or(id)) else {
            return self.report_broken_redirect(id);
        };
        // RESP2 has no pushes, so it can only carry these to a subscriber, as messages.
        let is_subscriber = redirect.is_some() && target.modes.contains(Modes::SUBSCRIBED);
        let heading: &[&[u8]] = match target.out.is_resp3() {
            true => &[b"invalidate"],
            false if is_subscriber => &[b"message", b"__redis__:invalidate"],
            false => return,
        };
        self.send(target.id, |out: &mut Reply| {
            out.push(heading.len() + 1);
            heading.iter().for_each(|word| out.bulk(word));
            let Some(keys) = keys else { return out.null() };
            out.array(keys.len());
            keys.iter().for_each(|key| out.bulk(key));
        });
    }

    fn report_broken_redirect(&mut self, id: ClientId) {
        let client = &mut self.clients[id];
        client.tracking.is_redirect_broken = true;
        let target = client.tracking_redirect();
        if client.out.is_resp3() {
            self.send(id, |out| {
                out.push(2);
                out.bulk(b"tracking-redir-broken");
                out.integer(target);
            });
        }
    }

    pub(crate) fn stop_tracking(&mut self, id: ClientId) {
        let client = &mut self.clients[id];
        if client.modes.contains(Modes::TRACKING) {
            client.modes.remove(Modes::TRACKING | Modes::CACHING);
            for prefix in mem::take(&mut client.tracking).prefixes {
                self.tracking.prefixes.remove(&prefix, id);
            }
            self.tracking.clients -= 1;
            self.refresh();
        }
    }
}
