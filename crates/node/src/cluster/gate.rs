//! Whether this node may serve keys now, kept ready so that asking costs a comparison.

use redkite_cluster::{Coordinator, Lease, Moment, SlotMap};
use redkite_engine::config::Config;

pub(crate) struct Gate {
    /// Whether reads may go on although the gate is down.
    pub serves_reads: bool,
    is_lone: bool,
    is_covered: bool,
    has_served: bool,
    /// The lease, while it admits writes.
    lease: Option<Lease>,
    /// When the in-sync replicas will have been silent for so long that they may have a new primary.
    in_touch_until: Option<Moment>,
    is_in_touch: bool,
    /// The engine's time at which the gate was last found to be up.
    up_at: Option<i64>,
    /// The lease under which any unacknowledged writes were admitted.
    admitted_under: Option<Lease>,
    /// The store's count of changes when replies were last let go.
    acknowledged: u64,
}

impl Gate {
    /// A node that has etcd starts fenced.
    pub fn new(is_lone: bool) -> Self {
        Self {
            serves_reads: false,
            is_lone,
            is_covered: is_lone,
            has_served: is_lone,
            lease: None,
            in_touch_until: None,
            is_in_touch: true,
            up_at: None,
            admitted_under: None,
            acknowledged: 0,
        }
    }

    pub fn is_lone(&self) -> bool {
        self.is_lone
    }

    pub fn is_covered(&self) -> bool {
        self.is_covered
    }

    pub fn has_served(&self) -> bool {
        self.has_served
    }

    pub fn has_lease(&self) -> bool {
        self.is_lone || self.lease.is_some()
    }

    pub fn is_in_touch(&self) -> bool {
        self.is_in_touch
    }

    pub fn is_up(&self) -> bool {
        self.has_lease() && self.is_covered && self.is_in_touch
    }

    pub fn refusal(&self) -> Option<&'static str> {
        let reason = match (self.has_lease(), self.is_covered) {
            (false, _) => "it has no lease",
            (_, false) => "some slots are not served",
            _ => "its in-sync replicas are silent, and may have another primary",
        };
        (!self.is_up()).then_some(reason)
    }

    pub fn lease(&self) -> Option<Lease> {
        self.lease
    }

    /// Whether the gate was up in this very millisecond. The lease's margin is far longer.
    #[inline]
    pub fn was_up_at(&self, engine_time: i64) -> bool {
        self.up_at == Some(engine_time)
    }

    /// Looks at the clock. Only a tick can raise the gate again, since that takes a fresh map.
    pub fn check(&mut self, engine_time: i64, coordinator: Option<&Coordinator>, now: Moment) {
        if let Some(lease) = self.lease.filter(|lease| !lease.admits(now)) {
            self.lease = Some(renewed(lease, coordinator, now)).filter(|lease| lease.admits(now));
        }
        self.follow_replicas(self.in_touch_until, now);
        self.up_at = self.is_up().then_some(engine_time);
    }

    pub fn follow_replicas(&mut self, in_touch_until: Option<Moment>, now: Moment) {
        self.in_touch_until = in_touch_until;
        self.is_in_touch = in_touch_until.is_none_or(|end| now < end);
        self.up_at = None;
    }

    pub fn follow_lease(&mut self, lease: Option<Lease>, now: Moment) {
        self.lease = lease.filter(|lease| lease.admits(now));
        self.has_served |= self.lease.is_some();
        self.admitted_under = self.admitted_under.or(self.lease);
        self.up_at = None;
    }

    pub fn follow_coverage(&mut self, map: &SlotMap, config: &Config) {
        self.is_covered = map.is_covered() || !config.cluster_require_full_coverage;
        self.up_at = None;
    }

    pub fn close(&mut self) {
        (self.lease, self.admitted_under, self.up_at) = (None, None, None);
    }

    /// Whether the replies since the last call may be sent. `changes` counts the store's.
    pub fn may_acknowledge(
        &mut self,
        changes: u64,
        coordinator: Option<&Coordinator>,
        clock: impl FnOnce() -> Moment,
    ) -> bool {
        let has_written = std::mem::replace(&mut self.acknowledged, changes) != changes;
        let lease = std::mem::replace(&mut self.admitted_under, self.lease);
        lease.filter(|_| has_written).is_none_or(|lease| {
            let now = clock();
            lease.acknowledges(now) || renewed(lease, coordinator, now).acknowledges(now)
        })
    }
}

fn renewed(lease: Lease, coordinator: Option<&Coordinator>, now: Moment) -> Lease {
    lease.extended_by(coordinator.and_then(|coordinator| coordinator.view(now).lease))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn at(ms: u64) -> Moment {
        Moment::default() + Duration::from_millis(ms)
    }

    fn lease(id: i64, sent: u64) -> Option<Lease> {
        Some(Lease::new(id, at(sent), Duration::from_secs(3)))
    }

    fn serving() -> Gate {
        let mut gate = Gate { is_covered: true, ..Gate::new(false) };
        assert!(!gate.is_up());
        gate.follow_lease(lease(1, 0), at(0));
        gate
    }

    #[test]
    fn a_node_that_wakes_past_its_lease_admits_nothing() {
        let mut gate = serving();
        gate.check(10, None, at(10));
        assert!(gate.was_up_at(10) && !gate.was_up_at(5000));
        gate.check(5000, None, at(5000));
        assert!(!gate.is_up() && !gate.was_up_at(5000));
    }

    #[test]
    fn a_node_that_wakes_out_of_touch_serves_nothing_although_it_has_a_lease() {
        let mut gate = serving();
        gate.follow_replicas(Some(at(1000)), at(0));
        gate.check(999, None, at(999));
        assert!(gate.was_up_at(999));
        gate.check(1000, None, at(1000));
        assert!(gate.has_lease() && !gate.is_up());
    }

    #[test]
    fn a_write_that_outlasts_its_lease_is_not_acknowledged_even_under_a_new_one() {
        let mut gate = serving();
        assert!(gate.may_acknowledge(1, None, || at(2800)));
        gate.follow_lease(lease(2, 5000), at(5000));
        assert!(!gate.may_acknowledge(2, None, || at(5001)));
        assert!(gate.may_acknowledge(3, None, || at(5002)));
        assert!(gate.may_acknowledge(3, None, || at(60_000)), "nothing was written");
    }
}
