//! Queries whose clients wait: for an index to fill, or for another thread.

use std::time::Duration;

use redkite_commands::CommandError;
use redkite_keyspace::DatabaseView;
use redkite_protocol::{Reply, Request};
use redkite_search::{Cursor, Error, FrozenReading, Surroundings};

use super::documents::Stored;
use super::refused;
use crate::Core;
use crate::acl::user_name;
use crate::context::Context;
use crate::state::search::{Parked, Terms};

/// A query with a frozen copy of all that it reads, to be [run](Self::run) on any thread.
pub struct LongQuery {
    parked: Parked,
    ticket: u64,
    frozen: Result<FrozenReading, Error>,
    database: DatabaseView,
    now: i64,
}

/// What a [`LongQuery`] or an [`Errand`](crate::Errand) found, for [`Core::finish_long_query`].
pub struct LongAnswer {
    pub(super) parked: Parked,
    pub(super) ticket: u64,
    pub(super) reply: Reply,
    pub(super) outcome: Result<Option<Cursor>, Error>,
}

impl LongQuery {
    /// `elapsed` says how long it has run.
    pub fn run(self, elapsed: &dyn Fn() -> Duration) -> LongAnswer {
        let Self { parked, ticket, frozen, database, now } = self;
        let (documents, mut reply) = (Stored { database: &database, now }, parked.blank_reply());
        let mut around = Surroundings::new(&documents, now);
        around.elapsed = elapsed;
        let outcome = frozen.and_then(|frozen| {
            parked.terms.answer(frozen.reading(), parked.request.as_request(), around, &mut reply)
        });
        LongAnswer { parked, ticket, reply, outcome }
    }
}

impl Core {
    /// Promises that the host will take each [`next_long_query`](Self::next_long_query) and the
    /// [garbage](Self::take_index_garbage). Otherwise every query runs on the engine's thread.
    pub fn allow_long_queries(&mut self) {
        self.search.has_threads = true;
    }

    pub(super) fn parked(&self, terms: Terms, request: Request<'_>, out: &Reply) -> Parked {
        let (client, user, max_reply_size) =
            (self.caller, user_name(self), self.config.max_reply_size);
        Parked {
            client,
            user,
            terms,
            request: request.into(),
            version: out.version(),
            max_reply_size,
        }
    }

    pub(super) fn queue_query(&mut self, terms: Terms, request: Request<'_>, out: &Reply) {
        self.search.queue.push_back(self.parked(terms, request, out));
        self.park(None);
    }

    /// The oldest query that does not wait for a fill.
    fn dequeue_query(&mut self) -> Option<Parked> {
        let is_ready = |it: &Parked| !self.search.catalog.is_awaited(it.name(), self.time.millis);
        let at = self.search.queue.iter().position(is_ready)?;
        self.search.queue.remove(at)
    }

    /// Call it when a thread is free. The data is frozen only then, so a queue holds no pages.
    pub fn next_long_query(&mut self) -> Option<LongQuery> {
        let parked = self.dequeue_query()?;
        let search = &mut self.search;
        let ticket = search.ticket_for(parked.client);
        let frozen = search.catalog.read(parked.name()).map(|reading| reading.freeze());
        let (database, now) = (self.store.keyspace[0].view(), self.time.millis);
        Some(LongQuery { parked, ticket, frozen, database, now })
    }

    /// Sends the answer, if its client still waits for it.
    pub fn finish_long_query(&mut self, answer: LongAnswer) {
        if self.search.away.contains(&(answer.parked.client, answer.ticket)) {
            self.deliver_answer(&answer.parked, answer.outcome, answer.reply);
        }
    }

    fn deliver_answer(
        &mut self,
        parked: &Parked,
        outcome: Result<Option<Cursor>, Error>,
        mut reply: Reply,
    ) {
        let (catalog, now) = (&mut self.search.catalog, self.time.millis);
        let open =
            |cursor| catalog.open_cursor(parked.name(), &parked.user, cursor, now, &mut reply);
        let error = match outcome.and_then(|cursor| cursor.map_or(Ok(()), open)) {
            Err(error) => Some(refused(error)),
            Ok(()) => reply.is_over_limit().then_some(CommandError::REPLY_TOO_LARGE),
        };
        self.unpark(parked.client, |out| match error {
            Some(error) => out.error(&error),
            None => out.append(&mut reply),
        });
    }
}

impl Context<'_> {
    /// Answers the queries whose indexes have filled, for a host that has no threads.
    pub(super) fn answer_queued(&mut self) {
        while let Some(parked) = self.core.dequeue_query() {
            let mut reply = parked.blank_reply();
            let outcome =
                self.answer_here(&parked.terms, parked.request.as_request(), None, &mut reply);
            self.core.deliver_answer(&parked, outcome, reply);
        }
    }
}
