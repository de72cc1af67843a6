//! The state of a failover, and of a request to etcd that is made again until it holds.

use std::time::Duration;

use redkite_cluster::{Change, Coordinator, Moment, Refusal, Succession, Ticket};
use tracing::debug;

/// The pause before a step that etcd has failed is tried again.
const RETRY: Duration = Duration::from_millis(100);

/// A change that this node has asked for of its own accord. There is one at a time.
#[derive(Default)]
pub(crate) struct Proposal {
    pub ticket: Option<Ticket>,
    not_before: Moment,
}

impl Proposal {
    /// Call it before taking a view, so that the view shows the outcome.
    pub fn take_outcome(&mut self, now: Moment) -> Option<Result<(), Refusal>> {
        let outcome = self.ticket.as_ref()?.poll()?;
        self.ticket = None;
        if let Err(refusal) = &outcome {
            debug!("A step of a failover failed: {refusal}");
        }
        if matches!(outcome, Err(Refusal::Etcd(_))) {
            self.not_before = now + RETRY;
        }
        Some(outcome)
    }

    pub fn make(&mut self, coordinator: &Coordinator, change: Option<Change>, now: Moment) {
        if self.ticket.is_none() && self.not_before <= now {
            self.ticket = change.map(|change| coordinator.submit(change));
        }
    }
}

#[derive(Default)]
pub(crate) struct Failover {
    pub succession: Succession,
    pub proposal: Proposal,
    pub stands_still: bool,
    pub has_announced_data: bool,
}
