//! Both roles of replication. A node in the middle of a chain plays both at once.
//!
//! ```text
//! link thread -> Link -> engine --effects--> History -> Replicas -> each one's output queue
//!                  '----- the primary's own bytes -^        ^- Transfer <- snapshot thread
//! ```
//! A primary's stream is its effects. A replica passes on its primary's bytes unchanged, so that an
//! offset means the same all along a chain.

mod confirmation;
pub(crate) mod connection;
pub(crate) mod failover;
pub(crate) mod foreign;
mod info;
pub(crate) mod link;
mod members;
mod portable;
pub(crate) mod replicas;
mod restart;
mod transfer;
mod vetting;

use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use redkite_engine::config::Config;
use redkite_engine::{ClientId, Core, Status};
use redkite_protocol::Request;
use redkite_replication::{History, Positions, StreamId};

use self::failover::Failover;
use self::link::Link;
use self::replicas::Replicas;
use crate::worker::Waker;

const PING: &[u8] = b"*1\r\n$4\r\nPING\r\n";
const GETACK: &[u8] = b"*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n";

pub(crate) struct Replication {
    /// Whether pings are held back, so that the offset stands still while writes do.
    pub(crate) is_quiet: bool,
    pub(crate) membership: members::Membership,
    pub history: History,
    pub positions: Positions,
    pub replicas: Replicas,
    /// Present on a replica, except while the link is applying commands.
    pub link: Option<Link>,
    pub is_replica: bool,
    /// The database that the primary's stream has selected.
    pub stream_db: usize,
    pub is_restored: bool,
    loaded_position: Option<(StreamId, u64)>,
    /// The clients of ended links, which only the whole engine can forget.
    pub departed: Vec<ClientId>,
    pub failover: Option<Failover>,
    wants_acknowledgement: bool,
    pinged_at: i64,
    /// When this was last a replica, or had one.
    needed_backlog_at: i64,
    pub waker: Waker,
}

pub(crate) fn new_id() -> StreamId {
    StreamId::from_random(SmallRng::from_os_rng().random())
}

pub(crate) fn millis(seconds: u64) -> i64 {
    i64::try_from(seconds.saturating_mul(1000)).unwrap_or(i64::MAX)
}

impl Replication {
    pub(crate) fn new(config: &Config, waker: Waker) -> Self {
        Self {
            is_quiet: false,
            membership: Default::default(),
            history: History::idle(new_id(), 0),
            positions: Positions::default(),
            replicas: Replicas::default(),
            link: config.replicaof.is_some().then(Link::default),
            is_replica: config.replicaof.is_some(),
            stream_db: 0,
            is_restored: false,
            loaded_position: None,
            departed: Vec::new(),
            failover: None,
            wants_acknowledgement: false,
            pinged_at: 0,
            needed_backlog_at: 0,
            waker,
        }
    }

    /// How far along its stream the data is.
    pub(crate) fn offset(&self) -> u64 {
        self.history.offset()
    }

    pub(crate) fn is_link_up(&self) -> bool {
        self.link.as_ref().is_some_and(Link::is_up)
    }

    /// Whether the data is a copy, however old, from the present primary.
    pub(crate) fn has_synced(&self) -> bool {
        self.is_link_up() || self.link_down_since().is_some()
    }

    /// When the link to the present primary broke, if it has ever been up and is not now.
    pub(crate) fn link_down_since(&self) -> Option<i64> {
        self.link.as_ref()?.down_since
    }

    /// Whether this node's own effects make up a stream.
    pub(crate) fn is_listening(&self) -> bool {
        !self.is_replica && self.history.backlog().is_some()
    }

    /// Takes the effects that start at `position`.
    pub(crate) fn append(&mut self, effects: &[u8], position: u64) {
        if self.is_listening() {
            self.take_over_stream();
            self.positions.note(position, self.history.offset());
            self.history.append(effects);
        }
    }

    pub(crate) fn published(&self, core: &mut Core, request: Request<'_>) {
        // A cluster has its own way to reach every node with PUBLISH.
        let is_wanted =
            !core.config().cluster_enabled || request[0].eq_ignore_ascii_case(b"SPUBLISH");
        if self.is_listening() && is_wanted {
            core.propagate(request);
        }
    }

    /// How many replicas have the effects up to `position`: applied, or else safe in their logs.
    pub(crate) fn replicas_at(&self, position: u64, is_durable: bool) -> usize {
        let offset = Some(self.positions.offset_of(position));
        let followers = self.replicas.followers();
        followers
            .filter(|it| offset <= if is_durable { it.durable() } else { it.applied() })
            .count()
    }

    /// Whether a replica that is taking commands has yet to confirm those up to `position`.
    pub(crate) fn has_laggards(&self, position: u64) -> bool {
        let online = self.replicas.online().filter(|follower| follower.acknowledges());
        self.is_listening() && self.replicas_at(position, false) < online.count()
    }

    /// Has the replicas report their offsets at once. One request serves a whole turn's clients.
    pub(crate) fn ask_for_acknowledgement(&mut self) {
        self.wants_acknowledgement = true;
    }

    /// Queues for the replicas what they have room for. The effects must have been passed on.
    pub(crate) fn tick(&mut self, core: &mut Core) {
        if self.history.backlog().is_none() && self.replicas.is_empty() {
            return self.wants_acknowledgement = false;
        }
        let (now, config) = (core.now(), core.config());
        if self.is_replica || !self.replicas.is_empty() {
            self.needed_backlog_at = now;
        } else if (1..now - self.needed_backlog_at).contains(&millis(config.repl_backlog_ttl)) {
            tracing::info!("Freeing the replication backlog, which no replica has used lately");
            self.forget_history(core);
        }
        self.speak_to_replicas(core);
        self.replicas.collect_probes(core);
        self.start_transfer(core);
        self.replicas.serve(core, &self.history);

        let size = core.config().repl_backlog_size;
        self.history.trim(size, self.replicas.followers().filter_map(|it| it.needs()).min());
        // What only a slow replica holds on to must not cause evictions, which would add to it.
        core.process.host_bytes = self.backlog_bytes().min(size);
    }

    /// Queues the last of the stream, as far as the replicas have room for it.
    pub(crate) fn flush(&mut self, core: &mut Core) {
        self.replicas.serve(core, &self.history);
    }

    fn speak_to_replicas(&mut self, core: &Core) {
        let is_asking = std::mem::take(&mut self.wants_acknowledgement);
        if self.is_replica || self.replicas.is_empty() {
            return self.pinged_at = core.now();
        }
        if is_asking {
            self.history.append(GETACK);
        }
        let period = millis(core.config().repl_ping_replica_period);
        let may_ping = !self.is_quiet && self.failover.is_none();
        if may_ping && !(0..period).contains(&(core.now() - self.pinged_at)) {
            self.pinged_at = core.now();
            self.history.append(PING);
        }
    }

    fn backlog_bytes(&self) -> usize {
        self.history.backlog().map_or(0, |backlog| backlog.held())
    }

    /// The longest that the driver may sleep. It hears nothing when an output queue has emptied.
    pub(crate) fn longest_sleep(&self) -> Duration {
        self.replicas.longest_sleep
    }

    /// Makes sure that nobody resumes from data that the stream no longer describes.
    pub fn forget_history(&mut self, core: &mut Core) {
        self.replace_history(core, History::idle(new_id(), self.history.offset()));
    }

    pub fn replace_history(&mut self, core: &mut Core, history: History) {
        (self.history, self.positions) = (history, Positions::default());
        (self.is_restored, core.process.host_bytes) = (false, 0);
        self.replicas.drop_all(core);
    }

    /// Goes on under another name, which the replicas learn by reconnecting.
    pub fn branch(&mut self, core: &mut Core, id: StreamId) {
        self.history.branch(id);
        self.replicas.drop_all(core);
    }

    fn good_replicas(&self, core: &Core) -> Option<usize> {
        let (wanted, longest) =
            (core.config().min_replicas_to_write, core.config().min_replicas_max_lag);
        (wanted > 0 && longest > 0).then(|| self.replicas_within(longest, core.now()))
    }

    /// How many replicas have been heard from in the last `seconds`.
    pub(crate) fn replicas_within(&self, seconds: u64, now: i64) -> usize {
        self.replicas.online().filter(|follower| follower.lag(now) <= seconds).count()
    }

    pub(crate) fn describe(&self, core: &Core, status: &mut Status) {
        status.replica = self.is_replica;
        status.link_down = self.is_replica && !self.is_link_up();
        status.too_few_replicas =
            self.good_replicas(core).is_some_and(|good| good < core.config().min_replicas_to_write);
    }

    pub(crate) fn client_closed(&mut self, client: ClientId) {
        self.replicas.forget(client);
    }

    pub(crate) fn reset_stats(&mut self) {
        self.replicas.stats = Default::default();
    }
}
