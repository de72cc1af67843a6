use rand::{Rng, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use redkite_encodings::skiplist::precedes;

use super::*;

const SCORES: [f64; 12] = [
    f64::NEG_INFINITY,
    -1e300,
    -4e16,
    -129.0,
    -0.0,
    0.0,
    0.1,
    1.0,
    3e16,
    9.3e18,
    1e19,
    f64::INFINITY,
];

#[test]
fn both_forms_match_a_sorted_vector() {
    for (sorted_set_entries, encoding) in [(0, "skiplist"), (10, "skiplist"), (128, "listpack")] {
        let limits = crate::limits_with(|it| it.sorted_set_entries = sorted_set_entries);
        let mut rng = SmallRng::seed_from_u64(1);
        let (mut set, mut model) = (SortedSet::default(), Vec::<Entry<'_>>::new());
        let members: Vec<_> = (0..40).map(|n| "m".repeat(n % 3) + &n.to_string()).collect();
        for _ in 0..3000 {
            let member = members.choose(&mut rng).unwrap().as_bytes();
            let ranked = model.iter().position(|entry| entry.0 == member).map(|n| (n, model[n].1));
            assert_eq!(set.rank(member), ranked);
            let old = ranked.map(|(rank, _)| model.remove(rank).1);
            if rng.random_bool(0.7) {
                let entry = (member, *SCORES.choose(&mut rng).unwrap());
                assert_eq!(set.insert(member, entry.1, &limits), old);
                let rank = model.partition_point(|&other| precedes(other, entry));
                assert_eq!(set.partition_point(|other| precedes(other, entry)), rank);
                model.insert(rank, entry);
            } else {
                assert_eq!(set.remove(member), old);
            }
            let start = rng.random_range(0..=model.len());
            let ranks = start..rng.random_range(start..=model.len());
            assert!(set.range(ranks.clone()).rev().eq(model[ranks.clone()].iter().rev().copied()));
            if rng.random_bool(0.02) {
                set.remove_range(ranks.clone());
                model.drain(ranks);
            }
            if let Some((form, bytes)) = set.packed() {
                set = SortedSet::from_packed(form, bytes);
            }
        }
        assert!(set.iter().eq(model.iter().copied()));
        assert_eq!(set.encoding(), encoding);
    }
}

#[test]
fn the_builder_sorts_and_refuses_a_repeated_member() {
    for sorted_set_entries in [0, 128] {
        let build = |entries: &[(&str, f64)]| {
            let mut builder = SortedSetBuilder::default();
            entries.iter().for_each(|(member, score)| builder.push(member.as_bytes(), *score));
            builder.finish(&crate::limits_with(|it| it.sorted_set_entries = sorted_set_entries))
        };
        let set = build(&[("c", -0.0), ("a", 2.0), ("b", 0.0)]).unwrap();
        assert!(set.iter().map(|(member, _)| member).eq([b"b", b"c", b"a"]));
        assert_eq!(build(&[("a", 1.0), ("b", 2.0), ("a", 3.0)]).err(), Some(DuplicateMember));
    }
}

#[test]
fn a_long_member_keeps_the_set_packed_but_as_precise_as_a_skiplist() {
    let (mut set, limits) = (SortedSet::default(), Limits::default());
    set.insert(b"short", -0.0, &limits);
    set.insert(&[7; 90], -0.0, &limits);
    assert!(set.encoding() == "skiplist" && set.heap_bytes() <= 128);
    assert!(set.iter().map(|(_, score)| score.is_sign_negative()).eq([true, false]));
}
