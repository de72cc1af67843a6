//! The node's parts together. The modules here do what takes more than one part.

mod cluster;
mod following;
mod in_sync;
pub(crate) mod loading;
pub(crate) mod migration;
mod roles;
pub(crate) mod shutdown;
mod takeover;

use redkite_commands::CommandError;
use redkite_engine::config::Config;
use redkite_engine::{Core, Host, SystemClock};

use self::migration::Hold;
use self::shutdown::Stopping;
use crate::cluster::Cluster;
use crate::dial::Dialer;
use crate::gate::{Feed, Gate, Guards, Waits};
use crate::load::{Load, Reload};
use crate::migrate::link::Links;
use crate::options::{Clock, ConfigHook};
use crate::prefixes::surveys::Surveys;
use crate::replication::Replication;
use crate::searchers::Searchers;
use crate::storage::Storage;
use crate::worker::Patience;
use crate::{NodeError, Options};

/// What writes get once the node has shut down, as the engine's `Status::disk_error`. A driver can
/// look for it while a script is running, when it cannot reach the node.
pub const SHUT_DOWN: CommandError = CommandError::new("ERR The server is shutting down");

/// The [`Host`] of a [`Node`](crate::Node)'s engine.
pub struct NodeHost {
    /// First, so that dropping the node cancels a load before it waits for the saver thread.
    pub(crate) load: Option<Load>,
    pub(crate) reload: Option<Reload>,
    pub(crate) storage: Storage,
    pub(crate) replication: Replication,
    pub(crate) cluster: Option<Box<Cluster>>,
    pub(crate) stopping: Option<Stopping>,
    pub(crate) gate: Gate,
    searchers: Searchers,
    pub(crate) waits: Waits,
    pub(crate) dialer: Dialer,
    pub(crate) surveys: Surveys,
    pub(crate) migration_links: Links,
    pub(crate) migration_hold: Option<Hold>,
    pub(crate) is_shut_down: bool,
    pub(crate) clock: Time,
    pub(crate) on_config: ConfigHook,
}

pub(crate) enum Time {
    System(SystemClock),
    Given(Clock),
}

impl Time {
    pub(crate) fn now_micros(&self) -> i64 {
        match self {
            Self::System(clock) => clock.now_micros(),
            Self::Given(now) => now() * 1000,
        }
    }

    #[inline]
    pub(crate) fn nanos(&self) -> u64 {
        match self {
            Self::System(clock) => clock.nanos(),
            Self::Given(now) => now() as u64 * 1_000_000,
        }
    }
}

impl NodeHost {
    pub(crate) fn new(config: &Config, options: Options) -> Result<Self, NodeError> {
        Ok(Self {
            load: None,
            reload: None,
            storage: Storage::new(config, &options).map_err(NodeError::Thread)?,
            replication: Replication::new(config, options.waker.clone()),
            cluster: Cluster::start(config, &options.waker)?,
            stopping: None,
            gate: Gate::default(),
            searchers: Searchers::new(&options.waker),
            waits: Waits::default(),
            dialer: options.dialer,
            surveys: Surveys::new(options.waker.clone(), options.has_threads),
            migration_links: Links::default(),
            migration_hold: None,
            is_shut_down: false,
            clock: options.clock.map_or_else(|| Time::System(SystemClock::default()), Time::Given),
            on_config: options.on_config,
        })
    }

    pub(crate) fn tick(&mut self, core: &mut Core) {
        self.storage.freer.collect(&mut core.store.keyspace);
        self.searchers.tick(
            core,
            &self.storage.freer.worker,
            self.cluster.as_deref(),
            &self.dialer,
        );
        self.migration_links.close_idle(core.now());
        self.surveys.tick(core);
        if self.load.is_none() && !self.is_shut_down {
            self.pass_on_effects(core);
            self.storage.tick(core, self.waits.wants_sync());
            self.waits
                .answer(core, Feed { storage: &self.storage, replication: &self.replication });
            self.gate.follow_replicas(core, &mut self.replication);
            self.replication.tick(core);
            self.end_migration_hold(core);
            self.advance_failover(core);
            self.advance_shutdown(core);
        }
        self.tick_cluster(core);
        self.publish_status(core);
    }

    /// Lets through the gate the replies that are safe. With patience, it waits for the disk.
    pub(crate) fn commit(&mut self, core: &mut Core, patience: Patience) {
        self.pass_on_effects(core);
        let (log, cluster) = (&mut self.storage.log, self.cluster.as_deref_mut());
        let guards = Guards { log, replication: &self.replication, cluster };
        self.gate.turn(core, guards, patience, || self.clock.nanos());
        self.publish_status(core);
    }

    pub(crate) fn feed(&self) -> Feed<'_> {
        Feed { storage: &self.storage, replication: &self.replication }
    }

    /// Gives the finished effects to everything that listens. Call it before any freeze, so that
    /// the snapshot and the stream part at the same point.
    pub(crate) fn pass_on_effects(&mut self, core: &mut Core) {
        let effects = core.store.effects.finished();
        if !effects.is_empty() {
            let start = self.storage.log.appended();
            self.replication.append(effects, start);
            self.storage.log.append(core, effects, self.replication.place(core));
            core.store.effects.clear();
            self.gate.note_effects(start, self.storage.log.appended(), core);
        }
        self.storage.note_place(core, self.replication.place(core));
    }

    /// Tells the engine which commands to refuse, and whether anything listens to its effects.
    pub(crate) fn publish_status(&mut self, core: &mut Core) {
        let mut status = core.status().clone();
        status.loading = self.load.is_some();
        status.disk_error = self.storage.refusal(core.config());
        status.routed = core.config().cluster_enabled;
        self.replication.describe(core, &mut status);
        self.gate.describe(core, &self.replication, &mut status);
        if self.is_shut_down {
            status.disk_error = Some(SHUT_DOWN);
        }
        if status != *core.status() {
            core.set_status(status);
        }
        // Half a transaction must not be recorded.
        if core.store.effects.pending_len() == 0 {
            let is_heard = self.storage.log.is_listening() || self.replication.is_listening();
            core.store.effects.enable(is_heard);
        }
    }

    /// Call it when a failover or a wait before shutdown starts or ends.
    pub(crate) fn update_hold_on_writes(&self, core: &mut Core) {
        let is_handing_over = self.cluster.as_ref().is_some_and(|cluster| cluster.holds_writes());
        core.hold_writes(
            is_handing_over
                || self.migration_hold.is_some_and(|hold| hold.pauses_writes)
                || self.replication.holds_writes()
                || self.stopping.is_some(),
        );
    }
}
