//! Starting the memory loads of a batch of requests before any of them runs.

use std::iter;

use redkite_protocol::{Batch, Request};

use crate::{ClientId, Core};

impl Core {
    /// Starts loading a client's own state, which among many clients is seldom in the cache.
    #[inline]
    pub fn prefetch_client(&self, id: ClientId) {
        self.clients.prefetch(id);
    }

    /// Starts loading the keys of a batch into the processor's cache. Doing so for every ready
    /// connection before executing any lets the misses overlap.
    pub fn prefetch(&self, id: ClientId, batch: &Batch, input: &[u8]) {
        let Some(client) = self.clients.get(id) else { return };
        let database = &self.store.keyspace[client.db];
        let key_of = |request| self.table.first_key(request);
        let mut requests = batch.requests(input);
        let Some(first) = requests.clone().next() else { return };
        let last = (batch.len() > 1).then(|| batch.request(batch.len() - 1, input));
        match (key_of(first), last.and_then(key_of)) {
            // A run of commands on one key, as in filling a set, misses inside the value instead.
            (Some(key), Some(same)) if key == same && requests.all(|it| it.get(1) == Some(key)) => {
                let members = batch.requests(input).filter_map(|request| request.get(2));
                database
                    .get(key)
                    .into_iter()
                    .for_each(|item| item.prefetch_members(members.clone()));
            }
            _ => database.prefetch(batch.requests(input).filter_map(key_of)),
        }
    }

    /// As [`prefetch`](Self::prefetch), for one request from each of several clients. A lookup is a
    /// chain of loads, and only side by side do the later links of the chains overlap.
    pub fn prefetch_across<'a>(&'a self, requests: impl Iterator<Item = (ClientId, Request<'a>)>) {
        let mut keys = requests
            .filter_map(|(id, request)| {
                Some((self.clients.get(id)?.db, self.table.first_key(request)?))
            })
            .peekable();
        while let Some(&(db, _)) = keys.peek() {
            let run = iter::from_fn(|| keys.next_if(|key| key.0 == db).map(|(_, key)| key));
            self.store.keyspace[db].prefetch(run.fuse());
        }
    }
}
