use super::*;
use crate::testing::{A, A1, A2, at, cluster, process};

/// `A`, whose replicas acknowledge the whole stream unless they are stalled.
struct Primary {
    topology: Topology,
    roster: Roster,
    report: Report,
    stalled: Vec<NodeId>,
    ms: u64,
}

impl Primary {
    fn new(acks: usize) -> Self {
        let replicas = vec![(process(A1), 0), (process(A2), 0)];
        let patience = Duration::from_secs(1);
        let report = Report { acks, patience, offset: 0, is_active: true, replicas };
        Self { topology: cluster(), roster: Roster::default(), report, stalled: vec![], ms: 0 }
    }

    /// Ten milliseconds, in which etcd does nothing.
    fn review(&mut self) -> Orders {
        self.ms += 10;
        let orders = self.roster.review(&self.topology, A, &self.report, at(self.ms));
        self.report.offset += u64::from(orders.probes);
        for (replica, applied) in &mut self.report.replicas {
            if !self.stalled.contains(&replica.node) {
                *applied = self.report.offset;
            }
        }
        orders
    }

    fn run(&mut self, ms: u64) -> Orders {
        for _ in 0..ms / 10 {
            if let Some(change) = self.review().change {
                self.roster.settle(&change.apply(&mut self.topology, A));
            }
        }
        self.review()
    }

    fn members(&self) -> Vec<NodeId> {
        self.topology.get(A).unwrap().in_sync().unwrap().members().collect()
    }
}

#[test]
fn a_replica_counts_only_once_it_has_caught_up_and_etcd_names_it() {
    let mut primary = Primary::new(1);
    primary.stalled = vec![A2];
    primary.run(10);
    for _ in 0..20 {
        let orders = primary.review();
        assert_eq!((orders.needed, orders.voters), (1, vec![]));
    }
    assert_eq!(primary.run(100).voters, [process(A1)]);
    primary.stalled.clear();
    assert_eq!(primary.run(300).voters, [process(A1), process(A2)]);
}

#[test]
fn a_member_is_dropped_only_when_the_others_have_all_that_it_acknowledged() {
    let mut primary = Primary::new(1);
    primary.run(300);
    primary.report.replicas.remove(0);
    primary.stalled = vec![A2];
    assert_eq!(primary.run(500).voters, [process(A2)]);
    assert_eq!(primary.members(), [A1, A2]);
    primary.stalled.clear();
    primary.run(50);
    assert_eq!(primary.members(), [A2]);
}

#[test]
fn the_set_never_shrinks_below_what_a_write_needs() {
    let mut primary = Primary::new(2);
    primary.run(300);
    primary.stalled = vec![A1];
    assert_eq!(primary.run(5000).needed, 2);
    assert_eq!(primary.members(), [A1, A2]);
}

#[test]
fn a_change_that_etcd_may_have_made_binds_until_it_is_known() {
    let mut primary = Primary::new(1);
    primary.run(300);
    let absent = primary.report.replicas.remove(0);
    while primary.review().change.is_none() {}
    primary.roster.settle(&Err(Refusal::Etcd("timeout".into())));
    primary.report.replicas.push(absent);
    for _ in 0..50 {
        assert_eq!(primary.review().voters, [process(A2)]);
    }
    assert_eq!(primary.run(300).voters.len(), 2);
}

#[test]
fn a_lower_setting_takes_effect_only_once_it_is_recorded() {
    let mut primary = Primary::new(2);
    primary.run(300);
    primary.report.acks = 1;
    assert_eq!(primary.review().needed, 2);
    assert_eq!(primary.run(100).needed, 1);
    primary.report.acks = 0;
    assert_eq!(primary.run(10), Orders::default());
    assert_eq!(primary.topology.get(A).unwrap().in_sync(), None);
}

#[test]
fn a_restarted_replica_is_a_stranger_and_an_unwilling_one_a_last_resort() {
    let mut primary = Primary::new(1);
    Change::Declare { run: process(A2).run, declines: true }
        .apply(&mut primary.topology, A2)
        .unwrap();
    assert_eq!(primary.run(300).voters, [process(A1)]);
    primary.report.replicas[0].0.run += 1;
    assert_eq!(primary.run(300).voters, [process(A2)]);
}

#[test]
fn a_primary_that_could_be_outvoted_stops_serving_before_its_members_may_bid() {
    let mut primary = Primary::new(1);
    assert!(primary.run(300).serves_until.unwrap() > at(primary.ms + 500));
    primary.stalled = vec![A1, A2];
    let silent_since = primary.ms;
    assert!(primary.run(500).serves_until.unwrap() < at(silent_since + 1000));

    let mut primary = Primary::new(2);
    assert_eq!(primary.run(300).serves_until, None);
}

#[test]
fn after_a_handover_nothing_is_acknowledged_while_the_old_primary_may_serve_reads() {
    for (returns, wait) in [(false, 1000), (true, 200)] {
        let mut primary = Primary::new(1);
        let set = InSync { acks: 1, grace_ms: 1000, predecessor: Some(A1), ..InSync::default() };
        primary.topology.edit(A).in_sync = Some(set);
        let predecessor = primary.report.replicas.remove(0);
        assert_eq!(primary.run(wait - 20).voters, []);
        primary.report.replicas.extend(returns.then_some(predecessor));
        assert!(primary.run(100).voters.contains(&process(A2)));
    }
}
