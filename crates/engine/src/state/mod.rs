//! The state that commands reach, and what is derived from it to keep the common path short.

pub(crate) mod blocked;
pub(crate) mod compaction;
pub(crate) mod compression;
pub(crate) mod histogram;
pub(crate) mod hotkeys;
pub(crate) mod latency;
mod leases;
mod lines;
mod memory;
mod pause;
pub(crate) mod process;
mod pubsub;
pub(crate) mod scripting;
pub(crate) mod search;
pub(crate) mod slowlog;
pub(crate) mod stats;
pub(crate) mod status;
pub(crate) mod time;
pub(crate) mod tracking;
mod upkeep;

use rand::{Rng, SeedableRng, rngs::SmallRng};
use redkite_commands::{CommandError, Db, Expiring, Journal, Store};
use redkite_keyspace::Keyspace;
use redkite_protocol::Request;

use self::blocked::Blocked;
use self::compaction::Compaction;
use self::compression::Compression;
use self::hotkeys::Hotkeys;
use self::latency::Latency;
use self::leases::Leases;
use self::memory::Memory;
use self::pause::Pause;
use self::pubsub::PubSub;
use self::scripting::{Running, Scripting};
use self::search::Search;
use self::slowlog::Slowlog;
use self::stats::Stats;
use self::time::Time;
use self::tracking::Tracking;
use self::upkeep::Upkeep;
use crate::client::{Clients, Modes};
use crate::config::Config;
use crate::registry::KeyRegistry;
use crate::table::Table;
use crate::users::Users;
use crate::{Client, ClientId, Process, Role, StartError, Status};

/// Everything in an [`Engine`](crate::Engine) but its host.
pub struct Core {
    /// The data, and the effects that feed a log and replicas.
    pub store: Store,
    /// What INFO says about the process.
    pub process: Process,

    pub(crate) config: Config,
    pub(crate) status: Status,
    pub(crate) table: Table,
    pub(crate) time: Time,
    pub(crate) users: Users,
    pub(crate) clients: Clients,
    pub(crate) scripting: Scripting,
    pub(crate) search: Search,

    /// The client whose command is running.
    pub(crate) caller: ClientId,
    /// Those whose turn has begun and not ended. One can wake, or be busy before, another.
    pub(crate) running: Vec<ClientId>,
    /// How many transactions and scripts enclose the running command.
    pub(crate) depth: u32,
    pub(crate) running_script: Option<Running>,
    /// Whether a script has overrun, and others are being answered from inside it.
    pub(crate) is_busy: bool,
    /// [`Store::dirty`] when the caller's last write was noted.
    pub(crate) noted_dirty: u64,
    /// The first failure among the commands that the log or a primary has just sent.
    pub(crate) replay_error: Option<CommandError>,

    pub(crate) blocked: Blocked,
    pub(crate) leases: Leases,
    pub(crate) watchers: KeyRegistry<ClientId>,
    pub(crate) pubsub: PubSub,
    pub(crate) tracking: Tracking,
    pub(crate) monitors: Vec<ClientId>,
    pub(crate) pause: Pause,
    pub(crate) spare_journal: Journal,

    pub(crate) memory: Memory,
    pub(crate) compaction: Compaction,
    pub(crate) compression: Compression,
    pub(crate) upkeep: Upkeep,
    pub(crate) stats: Stats,
    pub(crate) slowlog: Slowlog,
    pub(crate) latency: Latency,
    pub(crate) hotkeys: Option<Hotkeys>,

    // The rest is derived by `refresh`.
    /// Whether any state of the server may refuse or delay a command.
    pub(crate) is_guarded: bool,
    /// Whether MONITOR, HOTKEYS or a lease wants to see commands.
    pub(crate) is_observed: bool,
    /// A command that takes this many nanoseconds may interest SLOWLOG or LATENCY.
    pub(crate) slow_nanos: u64,
    pub(crate) expiring: Expiring,
    pub(crate) client_memory_limit: usize,
}

impl Core {
    pub(crate) fn new(
        config: Config,
        table: Table,
        time: Time,
        seed: u64,
    ) -> Result<Self, StartError> {
        let mut seeds = SmallRng::seed_from_u64(seed);
        let mut core = Self {
            store: Store::new(Keyspace::new(config.databases, seeds.random()), seeds.random()),
            process: Process::new(run_id(seeds.random())),
            status: Status::default(),
            users: Users::new(&config, &table).map_err(StartError::Users)?,
            clients: Clients::default(),
            scripting: Scripting::new(&config, seeds.random()),
            search: Search::new(seeds.random()),
            caller: ClientId::default(),
            running: Vec::new(),
            depth: 0,
            running_script: None,
            is_busy: false,
            noted_dirty: 0,
            replay_error: None,
            blocked: Blocked::default(),
            leases: Leases::default(),
            watchers: KeyRegistry::default(),
            pubsub: PubSub::default(),
            tracking: Tracking::default(),
            monitors: Vec::new(),
            pause: Pause::default(),
            spare_journal: Journal::default(),
            memory: Memory::default(),
            compaction: Compaction::default(),
            compression: Compression::default(),
            upkeep: Upkeep::new(time.millis),
            stats: Stats::new(table.len()),
            slowlog: Slowlog::default(),
            latency: Latency::default(),
            hotkeys: None,
            is_guarded: false,
            is_observed: false,
            slow_nanos: u64::MAX,
            expiring: Expiring::Remove,
            client_memory_limit: usize::MAX,
            config,
            table,
            time,
        };
        core.adopt_config();
        Ok(core)
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Changes settings, with no call of [`Host::apply_config`](crate::Host::apply_config).
    pub fn update_config(&mut self, change: impl FnOnce(&mut Config)) {
        change(&mut self.config);
        self.adopt_config();
    }

    fn adopt_config(&mut self) {
        let config = &self.config;
        self.store.limits = config.limits();
        let tracker = self.store.keyspace.tracker();
        let mut tracker = tracker.switched_to(config.maxmemory_policy, self.time.millis);
        (tracker.log_factor, tracker.decay_minutes) =
            (config.lfu_log_factor, config.lfu_decay_time);
        self.store.keyspace.set_tracker(tracker);
        self.clients.output_limits = config.client_output_buffer_limit;
        self.scripting.apply_config(config);
        self.slowlog.trim(config.slowlog_max_len);
        self.refresh();
    }

    /// The host's state, as last set.
    pub fn status(&self) -> &Status {
        &self.status
    }

    /// Tells the engine the host's state. Becoming a replica ends every client's wait on keys.
    pub fn set_status(&mut self, status: Status) {
        if status.replica && !self.status.replica {
            let error = CommandError::new(
                "UNBLOCKED force unblock from blocking operation, instance state changed \
                 (master -> replica?)",
            );
            self.fail_waits(|_, _| Some(error.clone()));
        }
        if status.replica != self.status.replica {
            self.cancel_leases();
        }
        self.status = status;
        self.refresh();
    }

    /// Derives the switches that the common path reads. Call it when what they follow changes.
    pub(crate) fn refresh(&mut self) {
        let config = &self.config;
        let is_paused = self.pause.stops_writes();
        // Routing has its own place on the common path.
        let usual = Status { routed: self.status.routed, ..Status::default() };
        self.is_guarded = self.status != usual || is_paused || self.is_busy || config.maxmemory > 0;
        self.expiring =
            if is_paused || self.status.replica { Expiring::Hide } else { Expiring::Remove };
        self.memory.is_exhausted &= config.maxmemory > 0;
        self.memory.settled_at = None;

        let slowlog_micros = u64::try_from(config.slowlog_log_slower_than).unwrap_or(u64::MAX);
        let latency_micros = match config.latency_monitor_threshold {
            0 => u64::MAX,
            millis => millis.saturating_mul(1000),
        };
        self.slow_nanos = slowlog_micros.min(latency_micros).saturating_mul(1000);
        self.client_memory_limit = match config.maxmemory_clients.bytes(config.maxmemory) {
            0 => usize::MAX,
            // Below this, no client could connect to raise it.
            bytes => bytes.max(128 << 10),
        };
        self.refresh_observers();
        self.refresh_journal();
    }

    /// Unix time in milliseconds, as of the running command or the latest tick.
    pub fn now(&self) -> i64 {
        self.time.millis
    }

    /// The client whose command is running.
    pub fn caller(&self) -> ClientId {
        self.caller
    }

    /// The caller's state.
    ///
    /// # Panics
    /// If no command is running.
    #[inline]
    pub fn client_mut(&mut self) -> &mut Client {
        &mut self.clients[self.caller]
    }

    /// The caller's database, for a host's command.
    ///
    /// # Panics
    /// If no command is running.
    pub fn db(&mut self) -> Db<'_> {
        let (index, context) = self.data_context();
        self.store.db(index, context)
    }

    /// The caller's database, and the circumstances of its command.
    #[inline]
    pub(crate) fn data_context(&self) -> (usize, redkite_commands::Context) {
        let client = &self.clients[self.caller];
        let mut context = redkite_commands::Context::at(self.time.millis);
        context.may_block = self.depth == 0 && client.peer.role == Role::Normal;
        context.expiring =
            if client.peer.role.is_replayed() { Expiring::Ignore } else { self.expiring };
        context.no_touch = client.modes.contains(Modes::NO_TOUCH);
        context.has_key_restrictions = client.modes.contains(Modes::RESTRICTED);
        (client.db, context)
    }

    /// The limit on one reply to the caller. What a log or a primary holds has happened already.
    pub(crate) fn longest_reply(&self) -> usize {
        let is_replayed = self.clients[self.caller].peer.role.is_replayed();
        if is_replayed { usize::MAX } else { self.config.max_reply_size }
    }

    /// Whether the caller can wait: it is an application, outside MULTI and scripts.
    pub fn may_block(&self) -> bool {
        self.data_context().1.may_block
    }

    /// Whether the running command is inside a transaction or a script.
    pub fn is_nested(&self) -> bool {
        self.depth > 0
    }

    /// Adds a request that needs no database to the effects, as it is.
    pub fn propagate(&mut self, request: Request<'_>) {
        if self.store.effects.is_enabled() {
            self.store.effects.record(None, request);
        }
    }

    pub(crate) fn database_index(&self, index: i32) -> Result<usize, CommandError> {
        let index = usize::try_from(index).ok();
        let count = self.store.keyspace.databases().len();
        index.filter(|&index| index < count).ok_or(CommandError::DB_OUT_OF_RANGE)
    }

    pub(crate) fn mode(&self) -> &'static str {
        if self.config.cluster_enabled { "cluster" } else { "standalone" }
    }
}

/// Every client can read it, so it is made from a hash that does not give the seed away.
fn run_id(seed: u64) -> String {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    (0..5).map(|part| format!("{:08x}", hasher.hash_one((seed, part)) as u32)).collect()
}
