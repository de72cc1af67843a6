use super::*;
use crate::testing::{A, A1, A2, B, cluster, strangers};

#[test]
fn nodes_know_only_those_that_they_have_met() {
    assert_eq!(strangers().known_to(A).count(), 1);
    let topology = cluster();
    let mut epochs: Vec<u64> = topology.known_to(B).map(|(_, member)| member.epoch).collect();
    epochs.sort_unstable();
    assert_eq!(epochs, [0, 1, 2, 3]);
}

#[test]
fn clusters_that_claim_one_slot_cannot_meet() {
    let mut topology = strangers();
    for id in [A, B] {
        Change::AddSlots(vec![5]).apply(&mut topology, id).unwrap();
    }
    let meet = Change::Meet("10.0.0.1".into(), 7000);
    assert_eq!(meet.apply(&mut topology, B), Err(Refusal::SlotInBoth(5)));
}

#[test]
fn a_refusal_changes_nothing() {
    let nobody = NodeId::from_bytes([0; 20]);
    for (me, change, refusal) in [
        (A, Change::AddSlots(vec![9000]), Refusal::SlotBusy(9000)),
        (A, Change::SetSlot(9000, SlotState::Migrating(B)), Refusal::NotOwner(9000)),
        (A, Change::SetSlot(1, SlotState::Importing(B)), Refusal::AlreadyOwner(1)),
        (A, Change::SetSlot(1, SlotState::Node(A1)), Refusal::TargetIsReplica),
        (A1, Change::SetSlot(1, SlotState::Stable), Refusal::SetSlotOnReplica),
        (A, Change::Replicate(B), Refusal::NotEmpty),
        (A1, Change::Replicate(A2), Refusal::ReplicateReplica),
        (A1, Change::Forget(A), Refusal::ForgetPrimary),
        (A, Change::Forget(B), Refusal::StillServing(B)),
        (A, Change::Forget(nobody), Refusal::UnknownNode(nobody)),
        (A, Change::SetEpoch(9), Refusal::EpochAfterMeeting),
        (A, Change::Failover { is_forced: true }, Refusal::NotReplica),
        (A1, Change::Promote { from: A, offset: u64::MAX }, Refusal::PrimaryAlive),
        (nobody, Change::BumpEpoch, Refusal::NotRegistered),
    ] {
        let mut topology = cluster();
        assert_eq!(change.apply(&mut topology, me), Err(refusal));
        assert_eq!(topology, cluster());
    }
}

#[test]
fn a_migration_survives_the_failover_of_its_source() {
    let mut topology = cluster();
    Change::SetSlot(7, SlotState::Importing(A)).apply(&mut topology, B).unwrap();
    Change::SetSlot(7, SlotState::Migrating(B)).apply(&mut topology, A).unwrap();
    topology.alive.remove(&A);
    let epoch = topology.current_epoch(A);
    Change::Promote { from: A, offset: 0 }.apply(&mut topology, A1).unwrap();
    assert_eq!(topology.get(A1).unwrap().epoch, epoch + 1);
    assert_eq!(topology.get(A1).unwrap().migrating, [(7, B)].into());
    assert_eq!(topology.get(B).unwrap().importing, [(7, A1)].into());
    let late = Change::Promote { from: A, offset: 0 };
    assert_eq!(late.apply(&mut topology, A2), Err(Refusal::Outdated));

    Change::SetSlot(7, SlotState::Node(B)).apply(&mut topology, B).unwrap();
    let (source, target) = (topology.get(A1).unwrap(), topology.get(B).unwrap());
    assert!(source.migrating.is_empty() && !source.slots.contains(7));
    assert!(target.importing.is_empty() && target.slots.contains(7));
}

#[test]
fn even_a_forced_failover_waits_for_a_live_primary_to_stop() {
    let mut topology = cluster();
    Change::Failover { is_forced: true }.apply(&mut topology, A1).unwrap();
    let promote = Change::Promote { from: A, offset: 0 };
    assert_eq!(promote.apply(&mut topology, A1), Err(Refusal::PrimaryAlive));
    Change::Offer(100).apply(&mut topology, A).unwrap();
    assert_eq!(promote.apply(&mut topology, A2), Err(Refusal::PrimaryAlive));
    assert_eq!(promote.apply(&mut topology, A1), Ok(()));
}

#[test]
fn a_forgotten_node_is_left_alone_if_alive_and_erased_if_not() {
    let mut topology = cluster();
    topology.alive.remove(&A2);
    for id in [A1, A2] {
        Change::Forget(id).apply(&mut topology, B).unwrap();
    }
    assert_eq!([A, A1, A2].map(|id| topology.known_to(id).count()), [2, 1, 0]);
    assert_eq!(topology.replicas_of(A).count(), 0);
}

#[test]
fn each_step_of_a_reshard_expects_the_one_before_and_the_last_is_old_news() {
    let steps = [
        (B, SlotState::Importing(A)),
        (A, SlotState::Migrating(B)),
        (B, SlotState::Node(B)),
        (A, SlotState::Node(B)),
    ]
    .map(|(me, state)| (me, Change::SetSlot(7, state)));
    let mut topology = cluster();
    for (at, (me, step)) in steps.iter().enumerate() {
        assert!(!step.is_ahead_of(&topology, *me));
        assert_eq!(step.is_old_news(&topology, *me), at == 3);
        assert!(steps.get(at + 1).is_none_or(|(next, step)| step.is_ahead_of(&topology, *next)));
        step.apply(&mut topology, *me).unwrap();
    }
}
