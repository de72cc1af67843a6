//! The first half of a turn: from notices to executed requests.

use redkite_engine::{ClientId, ClientState, Core};
use redkite_net::{Notice, Requests, Token};
use tracing::warn;

use super::{Executor, Network};

/// About how many requests are prefetched before the first of them runs.
const PREFETCH_DEPTH: usize = 24;

impl Network {
    /// Acts on what the reactors have told.
    pub fn receive(&mut self, executor: &mut impl Executor) {
        loop {
            if self.prefetched == 0 {
                self.prefetched = self.prefetch(executor.core());
            }
            let Some(notice) = self.hub.next_notice() else { break };
            self.prefetched = self.prefetched.saturating_sub(1);
            match notice {
                Notice::Requests(token, requests) => self.serve(executor, token, requests),
                notice => self.note(executor, notice),
            }
        }
        self.departed.retain(|&client| !executor.forget(client));
    }

    /// Starts loading what the next few notices need, and returns how many notices that is. Each
    /// pass follows one more pointer for all of them, so that their cache misses overlap.
    fn prefetch(&self, core: &Core) -> usize {
        let ahead = self.hub.notices().take(PREFETCH_DEPTH).map(|notice| match notice {
            Notice::Requests(token, requests) => Some((self.routes.client(*token)?, requests)),
            _ => None,
        });
        ahead.clone().flatten().for_each(|(_, requests)| requests.prefetch());

        let (mut singles, mut count) = ([Default::default(); PREFETCH_DEPTH], 0);
        let (mut notices, mut depth) = (0, 0);
        for offer in ahead {
            notices += 1;
            let Some((client, requests)) = offer else { continue };
            core.prefetch_client(client);
            requests.prefetch_buffers();
            let Some((batch, input)) = requests.next_batch() else { continue };
            if batch.len() == 1 {
                singles[count] = (client, batch.request(0, input));
                count += 1;
            } else {
                core.prefetch(client, batch, input);
            }
            depth += batch.len();
            if depth >= PREFETCH_DEPTH {
                break;
            }
        }
        core.prefetch_across(singles[..count].iter().copied());
        notices
    }

    #[inline]
    fn serve(&mut self, executor: &mut impl Executor, token: Token, mut requests: Box<Requests>) {
        let Some(route) = self.routes.get_mut(token) else { return };
        let (client, core) = (route.client, executor.core());
        core.note_input(client, requests.received(), requests.buffered(), requests.capacity());
        limit_input(core, client, &requests);
        // Otherwise they go back, to be parsed again when the client may run.
        if core.state(client) == ClientState::Runnable
            && requests.limits() == core.parser_limits(client)
        {
            route.is_running = true;
            self.run(executor, client, &mut requests);
        }
        let core = executor.core();
        core.note_input(client, 0, requests.buffered(), requests.capacity());
        if core.state(client) == ClientState::Waiting {
            limit_input(core, client, &requests);
        }
        if let Some(route) = self.routes.make_due(token) {
            (route.requests, route.is_running) = (Some(requests), false);
            if route.has_hung_up {
                stop_waiting(core, client);
            }
        }
    }

    #[inline]
    fn run(&mut self, executor: &mut impl Executor, client: ClientId, requests: &mut Requests) {
        if let Some(error) = requests.error() {
            return executor.core().protocol_error(client, error);
        }
        if requests.next_batch().is_some() {
            executor.core().output(client).lend_buffer(|| Some(requests.take_spare_buffer()));
        }
        while let Some((batch, input)) = requests.next_batch() {
            let ran = executor.run(client, batch, input, self);
            requests.advance(ran);
            if let Some((batch, input)) = requests.next_batch() {
                executor.core().prefetch(client, batch, input);
            }
        }
    }

    fn note(&mut self, executor: &mut impl Executor, notice: Notice) {
        let core = executor.core();
        match notice {
            Notice::Arrived(arrival) => self.admit(core, arrival),
            Notice::TurnedAway => core.note_rejected_connection(),
            Notice::Certified(token, name) => {
                self.routes
                    .client(token)
                    .inspect(|&client| core.log_in_by_certificate(client, &name));
            }
            Notice::Unsent(token, bytes) => {
                let Some(route) = self.routes.make_due(token) else { return };
                route.is_congested = bytes > 0;
                core.note_unsent(route.client, bytes);
            }
            Notice::HungUp(token) => {
                let Some(route) = self.routes.get_mut(token) else { return };
                route.has_hung_up = true;
                stop_waiting(core, route.client);
            }
            Notice::Ended(token) => {
                self.routes.make_due(token).inspect(|route| core.close(route.client));
            }
            Notice::Closed(token) => {
                let Some(client) = self.routes.remove(token) else { return };
                stop_waiting(core, client);
                if !executor.forget(client) {
                    self.departed.push(client);
                }
            }
            _ => {}
        }
    }
}

/// No element may be popped for a client that has gone.
fn stop_waiting(core: &mut Core, client: ClientId) {
    if core.state(client) == ClientState::Waiting {
        core.kill(client);
    }
}

/// Applies `client-query-buffer-limit`.
#[inline]
fn limit_input(core: &mut Core, client: ClientId, requests: &Requests) {
    let waiting = match (core.state(client), requests.next_batch()) {
        (ClientState::Killed, _) => 0,
        // How far a reactor has read ahead of requests that can run is not the client's doing.
        (ClientState::Runnable, Some((batch, _))) => batch.consumed(),
        _ if requests.error().is_some() => 0,
        _ => requests.buffered(),
    };
    if waiting > core.config().client_query_buffer_limit {
        warn!("Closing client {}, which passed client-query-buffer-limit", client.number());
        core.note_query_buffer_overflow();
        core.kill(client);
    }
}
