//! The node as its driver sees it.

use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use redkite_cluster::key_slot;
use redkite_engine::config::{Config, ShutdownFlags};
use redkite_engine::{ClientId, ClientState, Engine, Host};
use redkite_keyspace::Keyspace;
use redkite_protocol::OwnedRequest;

use crate::load::Load;
use crate::replication::Replication;
use crate::worker::Patience;
use crate::{NodeError, NodeHost, Options};

/// How often [`Node::call`] looks at a command that is waiting.
const CALL_POLL: Duration = Duration::from_millis(1);

/// An engine that keeps its data on disk.
///
/// Each turn of the driver's loop runs requests on [`engine`](Self::engine), calls
/// [`tick`](Self::tick) and [`before_write`](Self::before_write), and only then sends replies.
/// Dropping a node saves nothing; [`shutdown`](Self::shutdown) does.
#[non_exhaustive]
pub struct Node {
    /// Takes requests and gives replies.
    pub engine: Engine<NodeHost>,
}

impl Node {
    /// Claims the data files and starts to load them. Until that ends, most commands get LOADING.
    /// A cluster node first waits up to two seconds for its lease from etcd.
    pub fn start(config: Config, options: Options) -> Result<Self, NodeError> {
        let seed = options.seed.unwrap_or_else(|| SmallRng::from_os_rng().random());
        let has_threads = options.has_threads;
        let host = NodeHost::new(&config, options)?;
        let mut node = Self { engine: Engine::new(config, host, seed)? };
        if has_threads {
            node.engine.core.allow_long_queries();
        }
        if node.engine.host.cluster.as_ref().is_some_and(|cluster| cluster.has_peers()) {
            node.engine.core.search_across_shards();
        }
        if node.engine.host.cluster.is_some() {
            let core = &mut node.engine.core;
            let mut keyspace = Keyspace::with_slots(key_slot, core.store.next_seed());
            keyspace.set_tracker(core.store.keyspace.tracker());
            core.store.keyspace = keyspace;
            node.engine.host.publish_status(core);
        }
        Load::at_start(&mut node.engine)?;
        Ok(node)
    }

    /// Blocks until the data has loaded.
    pub fn finish_loading(&mut self) -> Result<(), NodeError> {
        Load::advance(&mut self.engine, Patience::Wait).map(drop)
    }

    /// Does whatever is due, and returns how long the driver may sleep unless it is woken.
    ///
    /// # Errors
    /// If the data could not be loaded. The node is then of no use, and has changed no file.
    pub fn tick(&mut self) -> Result<Duration, NodeError> {
        Load::serve_reload(&mut self.engine)?;
        let has_work = Load::advance(&mut self.engine, Patience::Poll)?
            || Replication::receive(&mut self.engine);
        // An expired key's DEL would cost a cluster's replica its place, so the role comes first.
        if self.engine.host.replication.is_restored() {
            self.engine.host.tick_cluster(&mut self.engine.core);
        }
        let idle = self.engine.tick();
        self.engine.host.tick(&mut self.engine.core);
        let has_work = self.engine.host.storage.compressor.tick(&mut self.engine.core) || has_work;
        let idle = idle.min(self.engine.host.replication.longest_sleep());
        let idle =
            self.engine.host.cluster.as_ref().map_or(idle, |it| idle.min(it.longest_sleep()));
        Ok(if has_work { Duration::ZERO } else { idle })
    }

    /// Whether large values are being freed on another thread.
    pub fn is_freeing(&self) -> bool {
        self.engine.host.storage.freer.is_busy()
    }

    /// Writes the log, and under `appendfsync always` waits for one sync of all the writes since
    /// the last call. If that fails, the clients that made them are killed, and must get no reply.
    pub fn before_write(&mut self) {
        self.engine.host.commit(&mut self.engine.core, Patience::Wait);
    }

    /// As [`before_write`](Self::before_write), but never waits. Output that is not safe yet is
    /// [held](redkite_engine::Core::holds_output), and its client is
    /// [ready](redkite_engine::Core::next_ready) after a later call. Returns how long the driver
    /// may sleep unless it is woken.
    pub fn release_replies(&mut self) -> Duration {
        let Engine { core, host } = &mut self.engine;
        host.commit(core, Patience::Poll);
        host.gate.longest_sleep(core, &host.storage.log, || host.nanos())
    }

    /// Runs one command as `client`, and returns its reply once it may be trusted. A command that
    /// waits, such as WAITAOF, blocks the thread. A client that has been killed gets no bytes.
    pub fn call(
        &mut self,
        client: ClientId,
        arguments: impl IntoIterator<Item: AsRef<[u8]>>,
    ) -> Result<Vec<u8>, NodeError> {
        let request: OwnedRequest = arguments.into_iter().collect();
        let mut has_run = false;
        loop {
            has_run = has_run || self.engine.call(client, request.as_request());
            let idle = self.tick()?;
            self.before_write();
            let is_held = self.engine.core.holds_output(client);
            match self.engine.core.state(client) {
                ClientState::Killed => return Ok(Vec::new()),
                _ if is_held && !self.is_shut_down() => std::thread::sleep(idle.min(CALL_POLL)),
                ClientState::Runnable if !has_run => {}
                ClientState::Waiting if !self.is_shut_down() => {
                    if !(0..3).any(|worker| self.run_background_job(worker)) {
                        std::thread::sleep(idle.min(CALL_POLL));
                    }
                }
                _ => return Ok(self.engine.core.output(client).take_bytes()),
            }
        }
    }

    /// Syncs the log and saves, as SHUTDOWN does. On failure the node goes on serving.
    ///
    /// If a replica is behind, this only starts a wait for it, which a later
    /// [`tick`](Self::tick) ends: see [`is_shut_down`](Self::is_shut_down).
    pub fn shutdown(&mut self, flags: ShutdownFlags) -> Result<(), NodeError> {
        self.engine.host.shut_down(&mut self.engine.core, flags)
    }

    /// Whether the node has shut down, and the driver should send what is queued and end.
    pub fn is_shut_down(&self) -> bool {
        self.engine.host.is_shut_down
    }

    /// In a node [without threads](Options::without_threads), runs the next job of the saver (0),
    /// the sync thread (1), the free thread (2) or the compressor (3). Returns whether there was one.
    pub fn run_background_job(&mut self, worker: usize) -> bool {
        self.engine.host.storage.workers().get(worker).is_some_and(|worker| worker.run_here())
    }
}
