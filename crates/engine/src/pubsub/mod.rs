//! Pub/sub by channel, pattern and shard channel.

mod commands;

use redkite_protocol::Reply;

use crate::client::Modes;
use crate::client::subscriptions::{Scope, Subscriptions};
use crate::registry::{NAME_OVERHEAD, Name};
use crate::{ClientId, Core};
pub(crate) use commands::COMMANDS;

impl Core {
    /// Sends a message to this server's subscribers of a channel, and returns how many got it.
    pub fn publish(&mut self, channel: &[u8], message: &[u8]) -> usize {
        self.pubsub.publish(&mut self.clients, self.time.millis, Scope::Channel, channel, message)
    }

    /// Ends the subscriptions to the shard channels that `has_moved` picks, and tells the clients.
    pub fn drop_shard_channels(&mut self, has_moved: impl Fn(&[u8]) -> bool) {
        let channels = self.pubsub.subscribers(Scope::Shard).iter().map(|(channel, _)| channel);
        let moved: Vec<Name> = channels.filter(|it| has_moved(it)).map(Name::from).collect();
        for channel in moved {
            for id in self.pubsub.subscribers[Scope::Shard as usize].take(&channel) {
                let count = self.set_subscribed(id, Scope::Shard, &channel, false);
                self.send(id, |out| confirm(out, "sunsubscribe", Some(&channel), count));
            }
        }
    }

    /// Returns the count for the confirmation.
    fn set_subscribed(&mut self, id: ClientId, scope: Scope, name: &[u8], wanted: bool) -> usize {
        let client = &mut self.clients[id];
        let Subscriptions { names, bytes } = &mut client.subscriptions;
        let subscribers = &mut self.pubsub.subscribers[scope as usize];
        if wanted && names[scope as usize].insert(name.into()) {
            subscribers.insert(name, id);
            *bytes += 2 * name.len() + NAME_OVERHEAD;
        } else if !wanted && names[scope as usize].remove(name) {
            subscribers.remove(name, id);
            *bytes -= 2 * name.len() + NAME_OVERHEAD;
        }
        client.modes.set(Modes::SUBSCRIBED, *bytes > 0);
        let count = client.subscriptions.confirmed_count(scope);
        self.refresh_journal();
        count
    }

    fn subscriptions_of(&self, id: ClientId, scope: Scope) -> Vec<Name> {
        self.clients[id].subscriptions.names(scope).map(Name::from).collect()
    }

    pub(crate) fn unsubscribe_from_everything(&mut self, id: ClientId) {
        for scope in Scope::ALL {
            for name in self.subscriptions_of(id, scope) {
                self.set_subscribed(id, scope, &name, false);
            }
        }
    }
}

fn confirm(out: &mut Reply, verb: &str, name: Option<&[u8]>, count: usize) {
    out.push(3);
    out.bulk(verb.as_bytes());
    out.optional_bulk(name);
    out.count(count);
}
