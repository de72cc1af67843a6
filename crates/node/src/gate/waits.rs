//! Clients that wait for their writes to become durable or replicated.

use std::collections::BTreeMap;

use redkite_engine::{ClientId, Core};
use redkite_protocol::Reply;

use super::feed::Feed;

/// What one WAIT or WAITAOF asks for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wait {
    /// Where the client's last write ends in the stream of effects.
    pub(crate) position: u64,
    pub(crate) replicas: i64,
    /// For WAITAOF, whether the local log must have been synced. `None` for WAIT.
    pub(crate) local: Option<bool>,
}

impl Wait {
    pub(crate) fn is_over(self, feed: Feed<'_>) -> bool {
        self.replicas <= self.replicas_reached(feed) && !self.lacks_local(feed)
    }

    pub(crate) fn reply(self, feed: Feed<'_>, out: &mut Reply) {
        if self.local.is_some() {
            out.array(2);
            out.integer(feed.is_synced(self.position).into());
        }
        out.integer(self.replicas_reached(feed));
    }

    fn replicas_reached(self, feed: Feed<'_>) -> i64 {
        feed.replicas_at(self.position, self.local.is_some()) as i64
    }

    fn lacks_local(self, feed: Feed<'_>) -> bool {
        // With the log switched off, there is nothing left to wait for.
        self.local == Some(true) && feed.is_logged() && !feed.is_synced(self.position)
    }
}

/// The parked clients, by their CLIENT ID.
#[derive(Default)]
pub(crate) struct Waits(BTreeMap<u64, (ClientId, Wait)>);

impl Waits {
    pub(crate) fn add(&mut self, client: ClientId, wait: Wait) {
        self.0.insert(client.number(), (client, wait));
    }

    pub(crate) fn forget(&mut self, client: ClientId) -> Option<Wait> {
        self.0.remove(&client.number()).map(|(_, wait)| wait)
    }

    /// Whether a sync of the log should start now, whatever `appendfsync` says.
    pub(crate) fn wants_sync(&self) -> bool {
        self.0.values().any(|(_, wait)| wait.local == Some(true))
    }

    pub(crate) fn answer(&mut self, core: &mut Core, feed: Feed<'_>) {
        for (_, (client, wait)) in self.0.extract_if(.., |_, (_, wait)| wait.is_over(feed)) {
            core.unpark(client, |out| wait.reply(feed, out));
        }
    }

    /// Ends every wait, as the node is no longer a primary.
    pub(crate) fn abort(&mut self, core: &mut Core) {
        let error = "UNBLOCKED force unblock from blocking operation, instance state changed \
                     (master -> replica?)";
        for (client, _) in std::mem::take(&mut self.0).into_values() {
            core.unpark(client, |out| out.error(error));
        }
    }

    /// Answers with how far the write has got.
    pub(crate) fn give_up(&mut self, client: ClientId, feed: Feed<'_>, out: &mut Reply) {
        match self.forget(client) {
            Some(wait) => wait.reply(feed, out),
            None => out.null_array(),
        }
    }
}
