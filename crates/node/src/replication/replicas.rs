//! A primary's side: the connected replicas, and what each is sent next.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use redkite_engine::{ClientId, Core, Role};
use redkite_replication::{Follower, History, Patience, Phase, Piece, StreamId};

use super::foreign::Probe;
use super::transfer::{Shared, Transfer, Wanted};
use super::{millis, portable};

/// A replica's output queue is topped up to this. The rest waits in the shared backlog.
const WINDOW: usize = 1 << 20;
/// How often to look at a full output queue.
const RECHECK: Duration = Duration::from_millis(1);
const KEEPALIVE_MS: i64 = 1000;

/// What a client has said of itself with REPLCONF.
#[derive(Debug, Default)]
pub(crate) struct Traits {
    pub ip: Option<String>,
    pub port: u16,
    pub knows_branches: bool,
    pub process: Option<redkite_cluster::Process>,
    pub told_version: bool,
    /// Whether it has a capability that came with Redis 8.0.
    pub is_redis_8: bool,
    pub wanted: Wanted,
}

pub(crate) struct Replica {
    pub client: ClientId,
    pub ip: String,
    pub traits: Traits,
    pub follower: Follower,
    pub probe: Option<Probe>,
    /// If it is not Redkite, the stream up to here holds nothing that it would not know.
    pub checked: u64,
}

#[derive(Default)]
pub(crate) struct Stats {
    pub full_syncs: u64,
    pub partial_syncs: u64,
    pub refused_partial_syncs: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

pub(crate) struct Replicas {
    pub all: Vec<Replica>,
    pub transfer: Option<Transfer>,
    pub stats: Stats,
    /// Why this node last dropped a replica.
    pub last_error: Option<String>,
    pub longest_sleep: Duration,
    /// The addresses of replicas that stopped at a write which they could not apply.
    pub in_need_of_snapshot: HashSet<String>,
    candidates: HashMap<ClientId, Traits>,
    kept_alive_at: i64,
}

impl Default for Replicas {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            transfer: None,
            stats: Stats::default(),
            last_error: None,
            longest_sleep: Duration::MAX,
            candidates: HashMap::new(),
            in_need_of_snapshot: HashSet::new(),
            kept_alive_at: 0,
        }
    }
}

impl Replicas {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn followers(&self) -> impl Iterator<Item = &Follower> {
        self.all.iter().map(|replica| &replica.follower)
    }

    pub fn online(&self) -> impl Iterator<Item = &Follower> {
        self.followers().filter(|follower| follower.phase() == Phase::Streaming)
    }

    pub fn find(&mut self, client: ClientId) -> Option<&mut Replica> {
        self.all.iter_mut().find(|replica| replica.client == client)
    }

    pub fn traits_of(&mut self, client: ClientId) -> &mut Traits {
        self.candidates.entry(client).or_default()
    }

    /// Makes the caller a replica from `offset` on, if it can follow from there. Returns the reply.
    pub fn resume(
        &mut self,
        core: &mut Core,
        history: &History,
        (id, wanted): (StreamId, u64),
    ) -> Option<String> {
        let offset = history.resume_point(id, wanted)?;
        let traits = self.candidates.entry(core.caller()).or_default();
        let is_stuck = match traits.needs_probe() {
            true => self.in_need_of_snapshot.contains(&format!(
                "{}:{}",
                ip_of(core, traits),
                traits.port
            )),
            false => {
                traits.wanted.is_foreign()
                    && portable::objection(history, offset, traits.wanted.abilities).is_some()
            }
        };
        if is_stuck {
            return None;
        }
        let name = if traits.knows_branches { format!(" {}", history.id()) } else { String::new() };
        self.stats.partial_syncs += 1;
        let missed = history.offset() - offset;
        let replica = self.admit(core, Follower::resumed(offset, core.now()));
        tracing::info!("Replica {replica} resumes, {missed} bytes behind");
        Some(format!("CONTINUE{name}"))
    }

    /// Makes the caller a replica that waits for a snapshot.
    pub fn queue(&mut self, core: &mut Core, acknowledges: bool) {
        self.stats.full_syncs += 1;
        let replica = self.admit(core, Follower::queued(acknowledges, core.now()));
        tracing::info!("Replica {replica} needs a full sync");
    }

    fn admit(&mut self, core: &mut Core, follower: Follower) -> &Replica {
        let client = core.caller();
        let traits = self.candidates.remove(&client).unwrap_or_default();
        let ip = ip_of(core, &traits);
        core.set_role(client, Role::Replica);
        self.all.push_mut(Replica { client, ip, traits, follower, probe: None, checked: 0 })
    }

    pub fn forget(&mut self, client: ClientId) {
        if !self.candidates.is_empty() {
            self.candidates.remove(&client);
        }
        for replica in self.all.extract_if(.., |replica| replica.client == client) {
            tracing::info!("Replica {replica} has gone");
        }
        self.end_unwanted_transfer();
    }

    pub fn drop_all(&mut self, core: &mut Core) {
        self.all.drain(..).for_each(|replica| core.kill(replica.client));
        (self.transfer, self.longest_sleep) = (None, Duration::MAX);
    }

    /// Disconnects each replica that `fault` has a reason for.
    pub fn drop_if(
        &mut self,
        core: &mut Core,
        mut fault: impl FnMut(&mut Core, &mut Replica) -> Option<String>,
    ) {
        self.all.retain_mut(|replica| {
            let Some(reason) = fault(core, replica) else { return true };
            let reason = crate::redact::reason(core.config(), &reason);
            tracing::warn!("Dropping replica {replica}: {reason}");
            self.last_error = Some(format!("{replica}: {reason}"));
            core.kill(replica.client);
            false
        });
        self.end_unwanted_transfer();
    }

    fn end_unwanted_transfer(&mut self) {
        if !self.followers().any(|follower| follower.phase() == Phase::Snapshot) {
            self.transfer = None;
        }
        if self.all.is_empty() {
            self.longest_sleep = Duration::MAX;
        }
    }

    pub fn serve(&mut self, core: &mut Core, history: &History) {
        let (config, now) = (core.config(), core.now());
        let limit = config.client_output_buffer_limit.replica;
        let mut patience = Patience::new(millis(config.repl_timeout));
        if limit.hard > 0 {
            // A replica that has just resumed may be a whole backlog behind.
            patience.hard_bytes = limit.hard.max(config.repl_backlog_size);
        }
        (patience.soft_bytes, patience.soft_time) = (limit.soft, millis(limit.soft_seconds));
        let limits = [limit.hard, limit.soft].into_iter().filter(|&bytes| bytes > 0);
        let window = limits.fold(WINDOW, |window, bytes| window.min(bytes.div_ceil(2)));

        self.longest_sleep = Duration::MAX;
        self.drop_those_who_cannot_follow(core, history);
        self.send_snapshot(core, window);
        self.send_stream(core, history, window);
        self.keep_alive(core);
        self.drop_if(core, |core, replica| {
            // Redis sends blank lines while it loads a snapshot.
            if replica.follower.phase() == Phase::Loading {
                replica.follower.note_alive(core.client(replica.client)?.last_active());
            }
            let queued = core.output(replica.client).len();
            Some(replica.follower.review(history, queued, patience, now).err()?.to_string())
        });
    }

    fn send_stream(&mut self, core: &mut Core, history: &History, window: usize) {
        for Replica { client, follower, .. } in self.all.iter_mut().filter(|it| it.is_vetted()) {
            if !follower.has_more(history) {
                continue;
            }
            let has_room = core.output(*client).len() < window;
            if has_room {
                core.send(*client, |out| {
                    while out.len() < window
                        && let Some(piece) = follower.next_piece(history)
                    {
                        self.stats.bytes_sent += piece.as_ref().len() as u64;
                        match piece {
                            Piece::Block(block) => out.shared(Shared(block.clone())),
                            Piece::Part(bytes) => out.raw(bytes),
                        }
                    }
                });
            }
            if follower.has_more(history) {
                self.longest_sleep = self.longest_sleep.min(pause(has_room));
            }
        }
    }

    /// A replica gives up on a primary that is silent while it waits for its snapshot.
    fn keep_alive(&mut self, core: &mut Core) {
        if (0..KEEPALIVE_MS).contains(&(core.now() - self.kept_alive_at)) {
            return;
        }
        self.kept_alive_at = core.now();
        let has_begun = self.transfer.as_ref().is_some_and(Transfer::has_begun);
        for Replica { client, follower, .. } in &self.all {
            if follower.phase() == Phase::Queued
                || follower.phase() == Phase::Snapshot && !has_begun
            {
                core.send(*client, |out| out.raw(b"\n"));
            }
        }
    }
}

/// The address that the caller has announced, or else the one that it connects from.
fn ip_of(core: &mut Core, traits: &Traits) -> String {
    let address = &core.client_mut().peer().addr;
    let own_ip = address.rsplit_once(':').map_or("", |(ip, _)| ip.trim_matches(['[', ']']));
    traits.ip.clone().unwrap_or_else(|| own_ip.to_owned())
}

/// How soon to offer more to a replica that has more coming.
pub(super) fn pause(had_room: bool) -> Duration {
    if had_room { Duration::ZERO } else { RECHECK }
}

impl std::fmt::Display for Replica {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.ip, self.traits.port)
    }
}
