//! Keeping from each Redis or Valkey replica what it would not understand.

use redkite_engine::Core;
use redkite_engine::config::RedisRelease;
use redkite_replication::History;

use super::foreign::{Abilities, Probe};
use super::portable;
use super::replicas::{Replica, Replicas, Traits};
use crate::dial::Dialer;
use crate::worker::Waker;

/// The most addresses of dropped replicas that are remembered.
const MOST_DROPPED: usize = 1024;

impl Traits {
    /// Whether it introduced itself as every Redis server does, and told no version.
    pub fn needs_probe(&self) -> bool {
        self.wanted.is_foreign() && self.knows_branches && self.port != 0 && !self.told_version
    }
}

impl Replica {
    /// Whether it may be sent data. It may not until its abilities are known.
    pub fn is_vetted(&self) -> bool {
        self.probe.is_none()
    }
}

impl Replicas {
    /// Starts to find out what the caller, which has just become a replica, can take.
    pub fn probe_caller(&mut self, core: &Core, dialer: &Dialer, waker: &Waker) {
        if let Some(replica) = self.find(core.caller()).filter(|it| it.traits.needs_probe()) {
            let (config, to) = (core.config().clone(), (replica.ip.clone(), replica.traits.port));
            replica.probe =
                Some(Probe::start(dialer.clone(), config, to, waker.clone(), core.now()));
        }
    }

    pub fn collect_probes(&mut self, core: &Core) {
        for replica in &mut self.all {
            let Some(answer) = replica.probe.as_ref().and_then(|it| it.poll(core.now())) else {
                continue;
            };
            let abilities = answer.unwrap_or_else(|error| {
                let shown =
                    if replica.traits.is_redis_8 { RedisRelease::V8_0 } else { RedisRelease::V6_2 };
                tracing::warn!(
                    "Cannot ask replica {replica} for its version, so replica-assumed-version \
                     decides what it is sent: {error}"
                );
                Abilities::of_redis(core.config().replica_assumed_version.max(shown))
            });
            (replica.traits.wanted.abilities, replica.probe) = (abilities, None);
        }
    }

    pub fn drop_those_who_cannot_follow(&mut self, core: &mut Core, history: &History) {
        let mut dropped = Vec::new();
        self.drop_if(core, |_, replica| {
            let wanted = replica.traits.wanted;
            let from =
                replica.follower.needs().filter(|_| wanted.is_foreign() && replica.is_vetted())?;
            let from = from.max(std::mem::replace(&mut replica.checked, history.offset()));
            let unchecked = (from < history.offset()).then_some(from)?;
            let objection = portable::objection(history, unchecked, wanted.abilities)?;
            dropped.push(replica.to_string());
            Some(objection)
        });
        if self.in_need_of_snapshot.len() + dropped.len() > MOST_DROPPED {
            self.in_need_of_snapshot.clear();
        }
        self.in_need_of_snapshot.extend(dropped);
    }
}
