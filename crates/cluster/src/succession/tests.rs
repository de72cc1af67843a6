use super::*;
use crate::testing::{A, A1, A2, B, at, cluster, process};
use crate::topology::Recovered;
use crate::{InSync, Refusal, SlotMap};

fn synced(offset: u64) -> Standing {
    Standing {
        offset,
        has_synced: true,
        is_willing: true,
        run: process(A).run,
        ..Standing::default()
    }
}

/// Lets a node decide at `ms`, and makes the change.
fn step(
    topology: &mut Topology,
    (me, succession): (NodeId, &mut Succession),
    standing: Standing,
    ms: u64,
) -> Option<Change> {
    let change = succession.next(topology, me, standing, at(ms))?;
    change.apply(topology, me).unwrap();
    Some(change)
}

fn vacancy() -> (Topology, Succession, Succession) {
    let mut topology = cluster();
    topology.alive.remove(&A);
    (topology, Succession::default(), Succession::default())
}

#[test]
fn the_most_advanced_replica_takes_over_as_soon_as_the_other_has_bid() {
    let (mut t, mut first, mut second) = vacancy();
    assert_eq!(step(&mut t, (A2, &mut second), synced(9), 0), Some(Change::Bid(Some(9))));
    assert_eq!(step(&mut t, (A1, &mut first), synced(5), 1), Some(Change::Bid(Some(5))));
    assert_eq!(step(&mut t, (A1, &mut first), synced(5), 2), None);
    step(&mut t, (A2, &mut second), synced(9), 3);
    assert_eq!([A, A1, A2].map(|id| t.get(id).unwrap().primary), [Some(A2), Some(A2), None]);
    assert_eq!(step(&mut t, (A1, &mut first), synced(5), 9000), None);
}

#[test]
fn a_silent_or_stalled_rival_only_delays_the_takeover() {
    for (rival_bid, turn) in [(None, 1000), (Some(9), 2000)] {
        let (mut t, mut first, _) = vacancy();
        t.edit(A2).bid = rival_bid.map(Bid::Offset);
        step(&mut t, (A1, &mut first), synced(5), 0);
        assert_eq!(step(&mut t, (A1, &mut first), synced(5), turn - 1), None);
        step(&mut t, (A1, &mut first), synced(5), turn);
        assert_eq!(t.get(A1).unwrap().primary, None);
    }
}

#[test]
fn a_replica_with_no_copy_or_no_wish_abstains_until_the_primary_returns() {
    let unwilling = Standing { is_willing: false, ..synced(9) };
    for standing in [Standing { has_synced: false, ..synced(9) }, unwilling] {
        let (mut t, mut first, _) = vacancy();
        t.edit(A1).declines = !standing.is_willing;
        assert_eq!(step(&mut t, (A1, &mut first), standing, 0), Some(Change::Bid(None)));
        assert_eq!(step(&mut t, (A1, &mut first), standing, 60_000), None);
        assert_eq!(t.heirs_of(A).count(), 1);
        t.alive.insert(A);
        assert_eq!(step(&mut t, (A1, &mut first), standing, 60_001), Some(Change::WithdrawBid));
    }
}

#[test]
fn a_handover_waits_for_the_offer_and_for_the_last_write() {
    let (mut t, mut primary, mut replica) = (cluster(), Default::default(), Default::default());
    Change::Failover { is_forced: false }.apply(&mut t, A1).unwrap();
    assert_eq!(step(&mut t, (A1, &mut replica), synced(7), 0), None);
    assert_eq!(step(&mut t, (A, &mut primary), synced(8), 1), Some(Change::Offer(8)));
    assert_eq!(step(&mut t, (A1, &mut replica), synced(7), 2), None);
    step(&mut t, (A1, &mut replica), synced(8), 3);
    assert_eq!(t.get(A).unwrap().primary, Some(A1));
}

#[test]
fn a_handover_that_stalls_is_cancelled() {
    let (mut t, mut primary) = (cluster(), Succession::default());
    Change::Failover { is_forced: false }.apply(&mut t, A1).unwrap();
    step(&mut t, (A, &mut primary), synced(8), 0);
    assert_eq!(step(&mut t, (A, &mut primary), synced(8), 4999), None);
    assert_eq!(step(&mut t, (A, &mut primary), synced(8), 5000), Some(Change::CancelHandover));
    assert!(Change::Promote { from: A, offset: 8 }.apply(&mut t, A1).is_err());
}

/// Lets a node decide from `ms` on until it has nothing more to say, and returns whether it leads.
fn takes_over(t: &mut Topology, me: NodeId, standing: Standing, ms: u64) -> bool {
    let mut succession = Succession::default();
    for ms in [ms, ms, ms + 10_000, ms + 10_000] {
        step(t, (me, &mut succession), standing, ms);
    }
    t.get(me).unwrap().primary.is_none()
}

/// `A` has no lease, and needed `acks` of `members` for a write.
fn election(acks: usize, members: &[NodeId]) -> Topology {
    let mut t = cluster();
    let members = members.iter().map(|&id| (id, process(id).run)).collect();
    Change::Enlist(Some(InSync { acks, members, ..InSync::default() })).apply(&mut t, A).unwrap();
    t.alive.remove(&A);
    t
}

#[test]
fn a_replica_that_was_long_out_of_touch_when_the_lease_ended_abstains() {
    let standing = Standing { longest_silence: Some(Duration::from_secs(32)), ..synced(5) };
    for (lease_ends, bid) in [(32_000, Some(5)), (35_000, None)] {
        let (mut t, mut replica) = (cluster(), Succession::default());
        step(&mut t, (A1, &mut replica), standing, 0);
        t.alive.remove(&A);
        assert_eq!(step(&mut t, (A1, &mut replica), standing, lease_ends), Some(Change::Bid(bid)));
        step(&mut t, (A1, &mut replica), standing, 600_000);
        assert_eq!(t.get(A1).unwrap().primary.is_none(), bid.is_some());
    }
}

#[test]
fn a_replica_leaves_the_shard_to_a_restarted_primary_that_has_more() {
    for (stream, offset, is_promoted) in [(0, 6, false), (0, 5, true), (1, 6, true)] {
        let (mut t, ..) = vacancy();
        t.edit(A).recovered = Some(Recovered { stream, offset });
        assert_eq!(takes_over(&mut t, A1, synced(5), 0), is_promoted);
    }
}

#[test]
fn only_a_member_of_the_in_sync_set_takes_over() {
    let mut t = election(1, &[A2]);
    assert!(!t.must_stand_still(process(A1)) && t.must_stand_still(process(A2)));
    assert!(!takes_over(&mut t, A1, synced(9), 0));
    let promote = Change::Promote { from: A, offset: 9 };
    assert_eq!(promote.apply(&mut t, A1), Err(Refusal::NotElected));
    let long_silent = Standing { longest_silence: Some(Duration::ZERO), ..synced(5) };
    assert!(takes_over(&mut t, A2, long_silent, 0));
    assert_eq!(t.get(A2).unwrap().in_sync().unwrap().members().len(), 0);
}

#[test]
fn a_member_waits_for_as_many_offsets_as_it_takes_to_be_sure() {
    let mut t = election(1, &[A1, A2]);
    t.alive.remove(&A1);
    assert!(!takes_over(&mut t, A2, synced(9), 0));
    assert_eq!(SlotMap::new(t.clone().into(), B).failed_slots(), 8192);
    assert!(!takes_over(&mut t, A1, synced(5), 0));
    assert!(takes_over(&mut t, A2, synced(9), 0));

    assert!(takes_over(&mut election(2, &[A1, A2]), A1, synced(5), 0));
}

#[test]
fn a_restarted_member_takes_over_only_from_a_primary_that_came_back_with_less() {
    let restarted = Standing { run: 8, ..synced(5) };
    for (offset, is_promoted) in [(4, true), (6, false)] {
        let mut t = election(1, &[A1]);
        assert!(!takes_over(&mut t, A1, restarted, 0));
        t.edit(A).recovered = Some(Recovered { stream: 0, offset });
        assert_eq!(takes_over(&mut t, A1, restarted, 0), is_promoted);
    }
}

#[test]
fn a_member_outwaits_the_reads_of_a_primary_whose_lease_ended_early() {
    let (mut t, mut replica) = (election(1, &[A1]), Succession::default());
    t.edit(A).in_sync.as_mut().unwrap().grace_ms = 1500;
    assert_eq!(step(&mut t, (A1, &mut replica), synced(5), 100), None);
    assert_eq!(step(&mut t, (A1, &mut replica), synced(5), 1599), None);
    step(&mut t, (A1, &mut replica), synced(5), 1600);
    assert_eq!(t.get(A1).unwrap().primary, None);
}

#[test]
fn a_member_stands_still_for_as_long_as_its_bid_could_count() {
    let mut t = election(1, &[A1, A2]);
    takes_over(&mut t, A1, synced(5), 0);
    t.alive.insert(A);
    assert!(t.must_stand_still(process(A1)));
    takes_over(&mut t, A1, synced(5), 0);
    assert!(!t.must_stand_still(process(A1)));
    assert_eq!(Change::Bid(Some(5)).apply(&mut t, A1), Err(Refusal::PrimaryAlive));
}
