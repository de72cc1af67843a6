//! FAILOVER: a primary and one of its replicas change places, and no acknowledged write is lost.
//!
//! The primary holds back writes until the replica has them all. It then follows that replica, with
//! a PSYNC that tells it to take over. If that is refused, it is the primary again.

use redkite_engine::config::Primary;

use super::Replication;
use super::replicas::Replica;

#[derive(Default)]
pub(crate) struct Failover {
    pub target: Option<Primary>,
    pub deadline: Option<i64>,
    /// Whether to go ahead at the deadline, rather than give up.
    pub is_forced: bool,
}

impl Replica {
    pub fn address(&self) -> Primary {
        Primary { host: self.ip.clone(), port: self.traits.port }
    }
}

impl Replication {
    pub fn is_handing_over(&self) -> bool {
        self.failover.is_some() && self.is_replica
    }

    pub(super) fn failover_state(&self) -> &'static str {
        match self.failover {
            None => "no-failover",
            Some(_) if self.is_replica => "failover-in-progress",
            Some(_) => "waiting-for-sync",
        }
    }

    pub(crate) fn holds_writes(&self) -> bool {
        self.failover.is_some()
    }
}
