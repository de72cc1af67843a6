//! The indexes, and the queries that wait.

use std::collections::VecDeque;

use redkite_protocol::{OwnedRequest, Reply, Request, Version};
use redkite_search::{
    Catalog, Cursor, Error, FrozenReading, Question, Reading, Settings, Surroundings,
};

use crate::ClientId;
use crate::users::rights::KeyRights;

pub(crate) struct Search {
    pub catalog: Catalog,
    /// Queries that wait for an index to fill or for a thread, oldest first.
    pub queue: VecDeque<Parked>,
    /// The clients whose queries are on other threads, each with its query's ticket.
    pub away: Vec<(ClientId, u64)>,
    pub has_threads: bool,
    /// Commands that wait to be sent to every shard.
    pub errands: VecDeque<Errand>,
    pub has_shards: bool,
    /// Whether queries of time series by label go to every shard too.
    pub spreads_labels: bool,
    pub long_queries: u64,
    pub next_round: i64,
    pub garbage: Vec<Box<dyn Send>>,
}

impl Search {
    pub fn new(seed: u64) -> Self {
        Self {
            catalog: Catalog::new(seed),
            queue: VecDeque::new(),
            away: Vec::new(),
            has_threads: false,
            errands: VecDeque::new(),
            has_shards: false,
            spreads_labels: false,
            long_queries: 0,
            next_round: 0,
            garbage: Vec::new(),
        }
    }

    /// A client no longer waits, so no answer may be sent to it.
    pub fn forget(&mut self, client: ClientId) {
        self.queue.retain(|parked| parked.client != client);
        self.away.retain(|&(waiter, _)| waiter != client);
    }

    /// Notes that a client's command is leaving this thread, and returns its ticket.
    pub fn ticket_for(&mut self, client: ClientId) -> u64 {
        self.long_queries += 1;
        self.away.push((client, self.long_queries));
        self.long_queries
    }

    pub fn discard(&mut self, garbage: impl Send + 'static) {
        if self.has_threads {
            self.garbage.push(Box::new(garbage));
        }
    }
}

pub(crate) struct Parked {
    pub client: ClientId,
    pub user: Vec<u8>,
    pub terms: Terms,
    /// From the index's name on.
    pub request: OwnedRequest,
    pub version: Version,
    pub max_reply_size: usize,
}

impl Parked {
    pub fn name(&self) -> &[u8] {
        self.request.as_request().get(0).unwrap_or_default()
    }

    pub fn blank_reply(&self) -> Reply {
        let mut reply = Reply::new(self.version);
        reply.set_limit(self.max_reply_size);
        reply
    }
}

/// What a query takes from the server and from its user, besides the data.
pub(crate) struct Terms {
    pub question: Question,
    pub settings: Settings,
    pub rights: Option<KeyRights>,
    /// The protocol of the client, if the answer is this shard's part for another node.
    pub part: Option<Version>,
}

impl Terms {
    pub fn may_read(&self, key: &[u8]) -> bool {
        self.rights.as_ref().is_none_or(|rights| rights.covers(key))
    }

    /// `request` starts at the index's name.
    pub fn answer(
        &self,
        reading: Reading<'_>,
        request: Request<'_>,
        around: Surroundings<'_>,
        out: &mut Reply,
    ) -> Result<Option<Cursor>, Error> {
        let may_read = |key: &[u8]| self.may_read(key);
        let mut around = around;
        around.settings = self.settings;
        around.may_read = self.rights.is_some().then_some(&may_read);
        let Some(version) = self.part else {
            return reading.answer(self.question, request.skip(1), &around, out);
        };
        out.bulk(&reading.answer_part(self.question, request.skip(1), version, &around)?);
        Ok(None)
    }
}

/// A command that must reach every shard. Send them its [`request`](Self::request) on any thread,
/// and [`finish`](Self::finish) it with their replies.
pub struct Errand {
    pub(crate) parked: Parked,
    pub(crate) ticket: u64,
    pub(crate) request: OwnedRequest,
    pub(crate) purpose: Purpose,
    pub(crate) now: i64,
}

pub(crate) enum Purpose {
    Change,
    /// A query of the index that has this definition.
    Search(Box<FrozenReading>),
    /// A query of time series by their labels.
    Labels,
}
