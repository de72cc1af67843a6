//! The engine's outer surface: what a program calls to run requests.

use std::time::Duration;

use redkite_commands::{Outcome, Spec};
use redkite_protocol::{Batch, Request};

use crate::config::Config;
use crate::context::Context;
use crate::families::table_for;
use crate::state::time::Time;
use crate::{Busy, ClientId, ClientState, Core, Host, StartError, acl};

/// The data, the clients and the commands.
pub struct Engine<H> {
    /// All the state that commands reach.
    pub core: Core,
    /// The program around the engine.
    pub host: H,
}

impl<H: Host> Engine<H> {
    /// An engine with no data. Every random choice, and the hashing of keys, follows from `seed`,
    /// so a server must keep it secret.
    pub fn new(config: Config, host: H, seed: u64) -> Result<Self, StartError> {
        let table = table_for::<H>(&config.renamed_commands)?;
        let mut time = Time::default();
        time.sync(&host);

        let mut core = Core::new(config, table, time, seed)?;

        acl::load_file(&mut core, &host).map_err(StartError::Users)?;
        Ok(Self { core, host })
    }

    fn context(&mut self) -> Context<'_> {
        Context { core: &mut self.core, host: &mut self.host, busy: None }
    }

    /// Runs a client's requests, and returns how many it took. It stops early when the client's
    /// [`state`](Core::state) changes or much output has built up; offer the rest again once the
    /// client is [`Runnable`](ClientState::Runnable).
    pub fn execute(&mut self, id: ClientId, batch: &Batch, input: &[u8]) -> usize {
        self.context().execute(id, batch, input)
    }

    /// As [`execute`](Self::execute), but while a script runs past `busy-reply-threshold`, calls
    /// `busy` again and again to serve the other clients.
    pub fn execute_with(
        &mut self,
        id: ClientId,
        batch: &Batch,
        input: &[u8],
        mut busy: &mut dyn FnMut(&mut Busy<'_>),
    ) -> usize {
        Context { busy: Some(&mut busy), ..self.context() }.execute(id, batch, input)
    }

    /// Runs one request. Returns `false` if it must be offered again once the client is
    /// [`Runnable`](ClientState::Runnable).
    pub fn call(&mut self, id: ClientId, request: Request<'_>) -> bool {
        self.core.state(id) == ClientState::Runnable
            && self.context().serve(id, |cx, out| cx.process(request, out))
    }

    /// Runs a command from the log or from a primary, whose client is `id`, with no reply.
    ///
    /// # Errors
    /// If the command failed, or is an EXEC in which one did.
    pub fn apply(&mut self, id: ClientId, request: Request<'_>) -> Outcome {
        self.context().apply(id, request)
    }

    /// Forgets a client. Call it once for each [`Core::connect`], whatever the client's state.
    pub fn disconnect(&mut self, id: ClientId) {
        if self.core.clients.get(id).is_some() {
            self.host.client_closed(&mut self.core, id);
            self.core.release(id);
            self.core.clients.remove(id);
        }
    }

    /// Does a bounded slice of what is due: timeouts, expiry, eviction and statistics. Returns how
    /// long the program may wait before the next call, if no request comes first.
    pub fn tick(&mut self) -> Duration {
        self.context().tick()
    }

    /// Runs `body` on behalf of no client, then serves whoever waits on the keys that it changed.
    pub fn change<T>(&mut self, body: impl FnOnce(&mut Core, &mut H) -> T) -> T {
        let result = body(&mut self.core, &mut self.host);
        self.core.read_journal(None);
        self.context().serve_ready_keys();
        result
    }

    /// What INFO would answer for `sections`.
    pub fn info(&mut self, sections: &[&str]) -> String {
        self.context().info(sections.iter().map(|section| section.as_bytes()))
    }

    /// Every command and subcommand, with the name of its group.
    pub fn commands(&self) -> impl Iterator<Item = (&'static str, &'static Spec)> {
        let table = &self.core.table;
        table.entries().map(|entry| (table.group(entry), entry.spec))
    }
}
