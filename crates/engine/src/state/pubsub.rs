//! Who listens to what, and delivering a message to them.

use std::collections::VecDeque;
use std::sync::Arc;

use redkite_commands::glob;
use redkite_protocol::{Reply, write_bulk};

use crate::ClientId;
use crate::client::Clients;
use crate::client::subscriptions::Scope;
use crate::registry::Registry;

/// Everyone's subscriptions.
#[derive(Default)]
pub(crate) struct PubSub {
    pub subscribers: [Registry<ClientId>; 3],
    /// The parts of the message being sent, encoded once for all who get it.
    encoded: Vec<u8>,
}

impl PubSub {
    pub fn subscribers(&self, scope: Scope) -> &Registry<ClientId> {
        &self.subscribers[scope as usize]
    }

    /// Whether a message to any channel could reach anyone.
    pub fn has_listeners(&self) -> bool {
        !self.subscribers(Scope::Channel).is_empty() || !self.subscribers(Scope::Pattern).is_empty()
    }

    /// Returns the number of deliveries.
    pub fn publish(
        &mut self,
        clients: &mut Clients,
        now: i64,
        scope: Scope,
        channel: &[u8],
        message: &[u8],
    ) -> usize {
        let mut deliver = |parts: &[&[u8]], to: &VecDeque<ClientId>| {
            let encoded = &mut self.encoded;
            encoded.clear();
            parts.iter().for_each(|part| write_bulk(encoded, part));
            let shared =
                (encoded.len() > WORTH_SHARING).then(|| Arc::<[u8]>::from(std::mem::take(encoded)));
            let write = |out: &mut Reply| {
                out.push(parts.len());
                match &shared {
                    Some(shared) => out.shared(shared.clone()),
                    None => out.raw(encoded),
                }
            };
            to.iter().filter(|&&id| clients.send(id, now, write)).count()
        };
        let kind: &[u8] = if scope == Scope::Shard { b"smessage" } else { b"message" };
        let direct = self.subscribers[scope as usize].get(channel);
        let mut deliveries = direct.map_or(0, |to| deliver(&[kind, channel, message], to));
        if scope == Scope::Channel {
            for (pattern, to) in self.subscribers[Scope::Pattern as usize].iter() {
                if glob::matches(pattern, channel) {
                    deliveries += deliver(&[b"pmessage", pattern, channel, message], to);
                }
            }
        }
        deliveries
    }
}

/// A message longer than this is held once, however many subscribers have yet to read it.
const WORTH_SHARING: usize = 2048;
