//! The owner's half of a turn: from the reactors' notices, through the engine, to its answers.
//!
//! ```text
//! wait -> receive: admit, prefetch, execute -> due -> send: take output, answer, flush
//! ```
//! The sockets are with the reactors of [`redkite_net`]. A connection's token there is its
//! client's index in the engine.
//!
//! A script that overruns calls [`Network::serve_while_busy`] from inside a turn. So no step keeps
//! state in local variables across an `execute`, apart from the running client's own requests.

mod admission;
mod dial;
mod receive;
mod routes;
mod send;

use std::time::Duration;
use std::{io, mem};

pub use dial::dial;
use redkite_engine::{Busy, ClientId, Core, Engine, Host};
use redkite_net::Hub;
use redkite_protocol::Batch;
use routes::Routes;
use tracing::warn;

/// What runs requests: the engine, or its stand-in while a script is busy.
pub trait Executor {
    fn core(&mut self) -> &mut Core;

    /// Returns how many requests of the batch ran.
    fn run(&mut self, client: ClientId, batch: &Batch, input: &[u8], rest: &mut Network) -> usize;

    /// Forgets a client, or returns false if that must wait.
    fn forget(&mut self, client: ClientId) -> bool;
}

impl<H: Host> Executor for Engine<H> {
    #[inline]
    fn core(&mut self) -> &mut Core {
        &mut self.core
    }

    #[inline]
    fn run(&mut self, client: ClientId, batch: &Batch, input: &[u8], rest: &mut Network) -> usize {
        self.execute_with(client, batch, input, &mut |busy| rest.serve_while_busy(busy))
    }

    fn forget(&mut self, client: ClientId) -> bool {
        self.disconnect(client);
        true
    }
}

impl Executor for Busy<'_> {
    fn core(&mut self) -> &mut Core {
        self.core()
    }

    fn run(&mut self, client: ClientId, batch: &Batch, input: &[u8], _: &mut Network) -> usize {
        self.execute(client, batch, input)
    }

    fn forget(&mut self, _: ClientId) -> bool {
        false
    }
}

pub struct Network {
    pub hub: Hub,
    routes: Routes,
    /// How many of the next notices have had their keys prefetched.
    prefetched: usize,
    /// Clients whose sockets are closed, and whom the engine has yet to forget.
    departed: Vec<ClientId>,
    /// The last thing to do. It is kept here because the end may come inside a script.
    pub farewell: Box<dyn FnOnce()>,
}

impl Network {
    pub fn new(hub: Hub) -> Self {
        let (routes, farewell) = (Routes::default(), Box::new(|| {}));
        Self { hub, routes, prefetched: 0, departed: Vec::new(), farewell }
    }

    /// Waits for up to `timeout`, unless there is work.
    pub fn wait(&mut self, core: &mut Core, timeout: Duration) -> io::Result<()> {
        self.queue_ready(core);
        self.hub.wait(if self.routes.has_due() { Duration::ZERO } else { timeout })
    }

    /// Stops listening, and lets the reactors write the answers that they have been given.
    pub fn finish(&mut self) {
        self.hub.finish();
        mem::replace(&mut self.farewell, Box::new(|| {}))();
    }

    /// One turn with no waiting, on behalf of a script that has overrun.
    fn serve_while_busy(&mut self, busy: &mut Busy<'_>) {
        if let Err(error) = self.hub.wait(Duration::ZERO) {
            warn!("Cannot poll: {error}");
        }
        self.receive(busy);
        self.send(busy.core());
        if busy.core().status().disk_error == Some(redkite_node::SHUT_DOWN) {
            self.finish();
            std::process::exit(0);
        }
    }

    /// Queues the clients that something other than their own request has affected.
    fn queue_ready(&mut self, core: &mut Core) {
        while let Some(client) = core.next_ready() {
            self.routes.make_due(client.index());
        }
    }
}
