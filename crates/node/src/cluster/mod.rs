//! Cluster mode: this node's share of the slots, and its part in failovers.
//!
//! The [`Coordinator`]'s threads talk to etcd. Each tick adopts their latest view, and requests are
//! routed by that alone, so none waits for etcd.

pub(crate) mod changes;
mod failover;
mod gate;
mod identity;
mod in_sync;
mod relay;
mod route;
pub(crate) mod search;
pub(crate) mod settings;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use std::{mem, thread};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use redkite_cluster::{Coordinator, Moment, NodeId, SLOTS, SlotMap, SlotSet, Topology, key_slot};
use redkite_commands::CommandError;
use redkite_engine::config::{Config, Primary};
use redkite_engine::{Core, Info};
use tracing::{info, warn};

use self::changes::Pending;
use self::failover::Failover;
use self::gate::Gate;
use self::identity::Identity;
use self::in_sync::Upkeep;
use self::relay::Relay;
use crate::NodeError;
use crate::worker::Waker;
pub(crate) use search::{Round, Runner};

pub(crate) const DISABLED: CommandError =
    CommandError::new("ERR This instance has cluster support disabled");
const FIRST_LEASE_WAIT: Duration = Duration::from_secs(2);
/// How long FORGET goes on accepting a node that has left. Tools send it to every node in turn.
const FAREWELL: Duration = Duration::from_secs(60);
/// How often a failover that is under way is looked at.
const FAILOVER_POLL: Duration = Duration::from_millis(10);
/// A replica acknowledges every second, so one that has for this long is still following.
pub(crate) const IN_TOUCH_SECONDS: u64 = 1;

pub(crate) struct Cluster {
    pub map: SlotMap,
    pub gate: Gate,
    /// How many turns have ended with output held.
    rounds_held: u64,
    identity: Identity,
    /// A lone node has none.
    pub coordinator: Option<Coordinator>,
    /// The map as of the last time that blocked clients and subscribers were brought in line.
    settled: Option<SlotMap>,
    /// Tells this process from the node's earlier ones.
    pub run: u64,
    pub failover: Failover,
    pub upkeep: Upkeep,
    pub pending: Vec<Pending>,
    departed: BTreeMap<NodeId, Moment>,
    /// Whether the gate was up at the last tick. A request can bring it down between two.
    pub was_up: bool,
    pub holds_writes: bool,
    pub relay: Relay,
    pub waker: Waker,
}

impl Cluster {
    pub(crate) fn start(config: &Config, waker: &Waker) -> Result<Option<Box<Self>>, NodeError> {
        if !config.cluster_enabled {
            return Ok(None);
        } else if config.replicaof.is_some() {
            return Err(NodeError::Cluster("replicaof is not allowed in cluster mode".into()));
        }
        let identity = Identity::open(config.dir.join(&config.cluster_config_file))?;
        info!("This is cluster node {}", identity.id());
        let coordinator = settings::coordinator(config, identity.id(), waker)?;
        match &coordinator {
            Some(coordinator) => await_first_lease(coordinator),
            None => identity.check_can_own_every_slot()?,
        }
        Ok(Some(Box::new(Self {
            map: first_map(config, identity.id(), coordinator.is_none()),
            gate: Gate::new(coordinator.is_none()),
            rounds_held: 0,
            identity,
            coordinator,
            settled: None,
            // Tools that read JSON numbers as floats keep 53 bits.
            run: SmallRng::from_os_rng().random_range(1..1 << 53),
            failover: Failover::default(),
            upkeep: Upkeep::default(),
            pending: Vec::new(),
            departed: BTreeMap::new(),
            was_up: false,
            holds_writes: false,
            relay: Relay::default(),
            waker: waker.clone(),
        })))
    }

    pub(crate) fn reconfigure(&mut self, old: &Config, config: &Config) {
        let mut login = ["masteruser", "masterauth", "requirepass", "tls-cluster"].into_iter();
        if login.any(|name| old.get(name) != config.get(name)) {
            self.relay.reset();
        }
        match &self.coordinator {
            Some(coordinator) => settings::announce(coordinator, config),
            None if self.gate.is_lone() => self.map = first_map(config, self.map.me(), true),
            None => {}
        }
        self.gate.follow_coverage(&self.map, config);
    }

    pub fn adopt(&mut self, topology: Option<Arc<Topology>>, core: &mut Core) {
        let me = self.map.me();
        let is_news = |new: &Arc<Topology>| !Arc::ptr_eq(new, self.map.topology());
        if let Some(topology) = topology.filter(|new| is_news(new) && new.get(me).is_some()) {
            let old = mem::replace(&mut self.map, SlotMap::new(topology, me));
            let (old, new) = (old.myself(), self.map.myself());
            // Another node may have taken, or be about to take, a write for a leased key.
            if (&old.slots, &old.migrating, &old.importing)
                != (&new.slots, &new.migrating, &new.importing)
            {
                core.cancel_leases();
            }
            self.gate.follow_coverage(&self.map, core.config());
        }
    }

    /// Whether this node's data may be copied. A primary that has restarted, or a new node at its
    /// address, would wipe out the replicas that are about to take over.
    pub(crate) fn may_feed_replicas(&self) -> bool {
        let (topology, address) = (self.map.topology(), &self.map.myself().address);
        let mut predecessors = topology.all().filter(|&(id, member)| {
            id != self.map.me() && !member.slots.is_empty() && member.address.overlaps(address)
        });
        self.gate.has_served() && predecessors.all(|(id, _)| topology.heirs_of(id).count() == 0)
    }

    pub(crate) fn holds_writes(&self) -> bool {
        self.holds_writes
    }

    pub(crate) fn longest_sleep(&self) -> Duration {
        let is_failing_over = self.failover.succession.is_under_way() || self.holds_writes;
        if is_failing_over { FAILOVER_POLL } else { Duration::from_millis(100) }
    }

    /// Gives up the lease, so that a replica need not wait for it to run out.
    pub(crate) fn leave(&mut self, core: &mut Core) {
        self.withhold_late_replies(core);
        self.gate.close();
        self.coordinator = None;
    }

    /// Call it just before replies are sent. The process may have been stopped, or the disk slow,
    /// since their writes were admitted; if a replica may have taken over, nobody may hear of them.
    pub(crate) fn withhold_late_replies(&mut self, core: &mut Core) {
        // Output that is held was admitted under the lease too, however long ago.
        let holds = core.held_batches() > 0;
        self.rounds_held += u64::from(holds);
        let changes = core.store.dirty() + self.rounds_held;
        if !self.gate.may_acknowledge(changes, self.coordinator.as_ref(), Moment::now)
            || holds && !self.gate.has_lease()
        {
            warn!("The lease ran out before writes were acknowledged; closing those connections");
            core.kill_held(|_| true);
            for client in core.clients().map(|client| client.id()).collect::<Vec<_>>() {
                if !core.output(client).is_empty() {
                    core.kill(client);
                }
            }
        }
    }

    /// Keeps the lease alive while a script overruns, and nothing ticks.
    pub(crate) fn pulse(&self) {
        self.coordinator.as_ref().inspect(|coordinator| drop(coordinator.view(Moment::now())));
    }

    /// Sends away the clients that wait on slots which have left, and notes who else has.
    pub fn settle(&mut self, core: &mut Core, now: Moment) {
        let (map, topology) = (&self.map, self.map.topology());
        if self.settled.as_ref().is_some_and(|old| Arc::ptr_eq(old.topology(), topology)) {
            return;
        }
        self.redirect_waits(core);
        core.drop_shard_channels(|channel| !map.is_in_my_shard(key_slot(channel)));
        self.relay.retain(map);
        let Some(old) = self.settled.replace(map.clone()) else { return };

        self.departed.retain(|_, &mut left| now < left + FAREWELL);
        for (id, _) in old.topology().known_to(old.me()) {
            if topology.peer(map.me(), id).is_none() {
                self.departed.insert(id, now);
            } else if old.topology().is_alive(id) != topology.is_alive(id) {
                info!("Node {id} {}", if topology.is_alive(id) { "is back" } else { "has failed" });
            }
        }
        let given_up = old.myself().slots.without(&map.myself().slots);
        let lost = given_up.iter().filter(|&slot| !map.is_in_my_shard(slot));
        let stranded: usize = lost.map(|slot| core.store.keyspace[0].count_in_slot(slot)).sum();
        if stranded > 0 {
            warn!(
                "{stranded} keys are in slots that this node has lost; see redis-cli --cluster fix"
            );
        }
    }

    pub fn primary(&self, config: &Config) -> Option<Primary> {
        let address = match self.map.myself().primary {
            Some(primary) => &self.map.topology().get(primary)?.address,
            None => self.map.myself().source.as_ref()?,
        };
        Some(Primary { host: address.ip.clone(), port: address.port_for(config.tls_replication) })
    }

    /// Adds to the `cluster` section of INFO.
    pub(crate) fn info(&self, info: &mut Info) {
        if !self.gate.is_lone() {
            let left = self.gate.lease().map(|lease| lease.remaining(Moment::now()));
            info.field("cluster_lease_remaining_ms", left.unwrap_or_default().as_millis());
        }
        if let Some(count) = self.upkeep.connected_members {
            info.field("cluster_in_sync_replicas", count);
        }
        if let Some(source) = &self.map.myself().source {
            info.field("cluster_source", format_args!("{}:{}", source.ip, source.port));
        }
    }
}

/// So that a script can start a node and use it at once. Past the limit, the node starts fenced.
fn await_first_lease(coordinator: &Coordinator) {
    let limit = Moment::now() + FIRST_LEASE_WAIT;
    while coordinator.view(Moment::now()).lease.is_none() && Moment::now() < limit {
        thread::sleep(Duration::from_millis(2));
    }
}

/// The map of a node that has not heard from etcd, or never will.
fn first_map(config: &Config, me: NodeId, is_lone: bool) -> SlotMap {
    let slots = if is_lone { (0..SLOTS).collect() } else { SlotSet::default() };
    SlotMap::new(Arc::new(Topology::alone(me, settings::address(config), slots)), me)
}
