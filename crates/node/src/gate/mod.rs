//! The gate: no reply leaves before the writes that it could reveal are as safe as was promised.
//!
//! ```text
//! effects -> feed -+-> log ------- synced up to ----.
//!                  '-> replicas -- confirmed up to -+-> gate -> held replies and pushes go out
//!                      cluster --- the lease holds -'
//! ```
//! The owner goes on serving meanwhile. WAIT and WAITAOF ask the same feed, for one client.

mod disk;
mod feed;
mod quorum;
mod unconfirmed;
mod waits;

use std::collections::VecDeque;
use std::time::Duration;

use redkite_commands::{CommandError, Outcome, Spec};
use redkite_engine::config::AppendFsync;
use redkite_engine::{Core, Info, Status};
use redkite_protocol::Request;

use crate::cluster::Cluster;
use crate::replication::Replication;
use crate::storage::AppendLog;
use crate::worker::Patience;
use disk::Disk;
pub(crate) use feed::Feed;
use quorum::Quorum;
pub(crate) use quorum::Voters;
pub(crate) use waits::{Wait, Waits};

#[derive(Default)]
pub(crate) struct Gate {
    disk: Disk,
    quorum: Quorum,
    /// The position of each round that has output held, and its time in the host's nanoseconds.
    held_since: VecDeque<(u64, u64)>,
    rounds_held: u64,
    time_held: Duration,
}

/// What the gate consults.
pub(crate) struct Guards<'a> {
    pub log: &'a mut AppendLog,
    pub replication: &'a Replication,
    pub cluster: Option<&'a mut Cluster>,
}

fn syncs_always(core: &Core) -> bool {
    core.config().appendonly && core.config().appendfsync == AppendFsync::Always
}

impl Gate {
    /// Says whose acknowledgements count, in place of any `min-replicas-to-ack` replicas.
    pub fn set_voters(&mut self, voters: Option<Voters>) {
        self.quorum.voters = voters;
    }

    /// The feed has gone from `start` to `end`.
    #[inline]
    pub fn note_effects(&mut self, start: u64, end: u64, core: &Core) {
        self.quorum.note_effects(start, end, core.now());
    }

    /// Takes in the replicas' acknowledgements. Call it before they are spoken to.
    #[inline]
    pub fn follow_replicas(&mut self, core: &Core, replication: &mut Replication) {
        if !self.quorum.is_idle() {
            self.quorum.follow(core, replication);
        }
    }

    /// Adds what the gate refuses to `status`, and starts gating if a policy asks for it.
    pub fn describe(&mut self, core: &mut Core, replication: &Replication, status: &mut Status) {
        if syncs_always(core) || self.quorum.needed(core) > 0 {
            core.gate_output(true);
            status.too_few_replicas |= !self.quorum.admits_writes(core, replication);
            status.routed |= self.quorum.overdue.is_some();
        }
    }

    /// Refuses the reads that would show a write which was given up on.
    #[inline]
    pub fn check(&self, requests: &[(&Spec, Request<'_>)]) -> Outcome {
        let Some(overdue) = &self.quorum.overdue else { return Ok(()) };
        requests.iter().try_for_each(|&(spec, request)| overdue.check(spec, request))
    }

    /// ASK says that MIGRATE has deleted a key, which may be among the writes given up on.
    #[cold]
    pub fn vet_redirect(&self, redirect: CommandError) -> CommandError {
        let is_in_doubt = self.quorum.overdue.is_some() && redirect.as_str().starts_with("ASK ");
        if is_in_doubt { unconfirmed::REFUSAL } else { redirect }
    }

    /// Holds this round's output, and releases what has become safe. The effects must have been
    /// passed on. With patience, it waits for the disk.
    #[inline]
    pub fn turn(
        &mut self,
        core: &mut Core,
        mut guards: Guards<'_>,
        patience: Patience,
        nanos: impl Fn() -> u64,
    ) {
        if core.gates_output() {
            self.hold_and_release(core, &mut guards, patience, nanos);
        } else {
            self.disk.excuse(guards.log.appended());
            guards.cluster.into_iter().for_each(|cluster| cluster.withhold_late_replies(core));
        }
    }

    fn hold_and_release(
        &mut self,
        core: &mut Core,
        Guards { log, replication, cluster }: &mut Guards<'_>,
        patience: Patience,
        nanos: impl Fn() -> u64,
    ) {
        let (position, waits_for_disk) = (log.appended(), syncs_always(core));
        if !waits_for_disk {
            self.disk.excuse(position);
        }
        let held_before = core.held_batches();
        core.stamp_output(position, self.disk.settled().min(self.quorum.safe()));
        if core.held_batches() > held_before {
            self.held_since.push_back((position, nanos()));
        }
        let safe = self.disk.advance(log, core, patience, &nanos).min(self.quorum.safe());
        cluster.iter_mut().for_each(|cluster| cluster.withhold_late_replies(core));
        core.release_output(safe);
        self.quorum.review(core, replication);

        while let Some((_, since)) = self.held_since.pop_front_if(|(at, _)| *at <= safe) {
            let waited = Duration::from_nanos(nanos().saturating_sub(since));
            (self.rounds_held, self.time_held) = (self.rounds_held + 1, self.time_held + waited);
            core.record_latency("gate-wait", waited);
        }
        let is_wanted = waits_for_disk || self.quorum.needed(core) > 0 || !self.quorum.is_idle();
        core.gate_output(is_wanted || core.has_unstamped_output());
    }

    pub fn longest_sleep(
        &self,
        core: &Core,
        log: &AppendLog,
        now: impl FnOnce() -> u64,
    ) -> Duration {
        if core.gates_output() { self.disk.longest_sleep(log, now) } else { Duration::MAX }
    }

    pub fn reset_stats(&mut self) {
        (self.rounds_held, self.time_held, self.quorum.timeouts) = (0, Duration::ZERO, 0);
    }

    pub fn info(&self, core: &Core, info: &mut Info) {
        info.field("gate_held_batches", core.held_batches());
        info.field("gate_waits", self.rounds_held);
        info.field("gate_wait_usec", self.time_held.as_micros());
        info.field("replica_ack_timeouts", self.quorum.timeouts);
    }
}
