use std::collections::{BTreeSet, HashMap};

use rand::{Rng, SeedableRng, rngs::SmallRng};

use super::*;

/// Scores are whole numbers here, so that the standard collections can order them.
#[derive(Clone, Default)]
struct Model {
    scores: HashMap<Vec<u8>, i32>,
    order: BTreeSet<(i32, Vec<u8>)>,
}

impl Model {
    fn insert(&mut self, member: &[u8], score: i32) -> Option<f64> {
        let old = self.remove(member);
        self.scores.insert(member.to_vec(), score);
        self.order.insert((score, member.to_vec()));
        old
    }

    fn remove(&mut self, member: &[u8]) -> Option<f64> {
        let score = self.scores.remove(member)?;
        self.order.remove(&(score, member.to_vec()));
        Some(score.into())
    }

    fn entries(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        self.order.iter().map(|(score, member)| (&member[..], f64::from(*score)))
    }

    fn check(&self, list: &Skiplist) {
        assert_eq!(list.len(), self.order.len());
        assert!(list.iter().eq(self.entries()));
        assert!(list.iter().rev().eq(self.entries().rev()));
        for (rank, entry) in self.entries().enumerate() {
            assert_eq!(list.rank(entry.0), Some((rank, entry.1)));
            assert_eq!(list.partition_point(|other| precedes(other, entry)), rank);
        }
    }
}

/// Mostly `padding` bytes long before the number, and now and then longer than a run.
fn member(number: u32, padding: usize) -> Vec<u8> {
    let padding = if number % 499 == 7 { 70_000 } else { padding };
    [vec![b'm'; padding], number.to_string().into_bytes()].concat()
}

#[test]
fn matches_a_model_and_never_changes_a_clone() {
    // Long members make short runs, and so three levels of lanes from few members.
    for (seed, scores, padding) in [(1, 1_000_000, 0), (2, 1, 30), (3, 20, 3), (4, 50, 1500)] {
        let mut rng = SmallRng::seed_from_u64(seed);
        let (mut list, mut model) = (Skiplist::new(seed), Model::default());
        let mut frozen = Vec::new();
        for step in 0..36_000 {
            let member = member(rng.random_range(0..9000), padding);
            let growing = step < 18_000;
            if step % 6000 == 0 {
                frozen.push((list.clone(), model.clone()));
            } else if step % 1500 == 1 {
                let start = rng.random_range(0..=list.len());
                let ranks = start..start + rng.random_range(0..if growing { 90 } else { 400 });
                for (_, member) in model.order.clone().iter().take(ranks.end).skip(start) {
                    model.remove(member);
                }
                list.remove_range(ranks);
            } else if rng.random_bool(if growing { 0.9 } else { 0.05 }) {
                let score = rng.random_range(0..scores);
                assert_eq!(list.insert(&member, score.into()), model.insert(&member, score));
            } else {
                assert_eq!(list.remove(&member), model.remove(&member));
            }
        }
        frozen.push((list, model));
        for (mut list, model) in frozen {
            model.check(&list);
            let mut drained = Model::default();
            list.clone().drain(|(member, score)| {
                assert_eq!(drained.insert(member, score as i32), None);
            });
            assert!(drained.order == model.order);
            for (member, _) in model.entries() {
                list.remove(member);
            }
            assert!(list.heap_bytes() < 20_000, "{} bytes are left", list.heap_bytes());
        }
    }
}

#[test]
fn a_bulk_build_equals_inserts_and_takes_more() {
    for len in [0, 1, 35, 36, 700, 9000] {
        let mut model = Model::default();
        for number in 0..len {
            model.insert(&member(number, 4), (number % 37) as i32);
        }
        let mut list = Skiplist::from_sorted(model.entries(), 5).unwrap();
        model.check(&list);
        for number in len / 2..len * 2 {
            let member = member(number, 4);
            assert_eq!(list.insert(&member, 9.0), model.insert(&member, 9));
        }
        model.check(&list);
    }
}

#[test]
fn a_bulk_build_refuses_a_repeated_member() {
    let members: Vec<_> = (0..500).map(|number| member(number, 1)).collect();
    for (first, second) in [(0, 1), (3, 400), (34, 35)] {
        for step in [0.0, 1.0] {
            let mut entries: Vec<_> =
                members.iter().zip(0..).map(|(member, n)| (&member[..], f64::from(n))).collect();
            entries[second] = (entries[first].0, entries[first].1 + step * second as f64);
            entries.sort_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(b.0)));
            assert_eq!(Skiplist::from_sorted(entries, 1).err(), Some(DuplicateMember));
        }
    }
}

#[test]
fn a_scan_meets_each_lasting_member_once_through_growth_and_shrinking() {
    let mut list = Skiplist::new(6);
    for number in 0..2000 {
        list.insert(&member(number, 0), number.into());
    }
    let (mut seen, mut cursor, mut round) = (Vec::new(), 0, 0);
    while cursor != 0 || round == 0 {
        cursor = list.scan(cursor, 40, |(_, score)| seen.push(score as u32));
        assert!(cursor < 1 << 31, "some clients keep a cursor in an int");
        if round % 16 == 15 {
            list.remove_range(2000..usize::MAX);
        }
        for number in (0..400).map(|n| 2000 + round % 16 * 400 + n) {
            list.insert(&member(number, 0), number.into());
        }
        round += 1;
    }
    seen.retain(|&number| number < 2000);
    seen.sort_unstable();
    assert!(seen.into_iter().eq(0..2000));
}

#[test]
fn members_with_one_hash_stay_apart() {
    let mut seen = HashMap::new();
    let twins = (0_u32..).find_map(|n| Some([seen.insert(hash(8, &n.to_le_bytes()), n)?, n]));
    let [first, second] = twins.unwrap().map(u32::to_le_bytes);
    let mut list = Skiplist::from_sorted([(&first[..], 1.0), (&second[..], 2.0)], 8).unwrap();
    let mut scanned = Vec::new();
    assert_eq!(list.scan(0, 1, |(_, score)| scanned.push(score)), 0);
    assert_eq!(scanned, [1.0, 2.0]);
    for number in 0..300 {
        list.insert(&member(number, 5), 1.5);
    }
    assert_eq!(list.rank(&second), Some((301, 2.0)));
    assert_eq!(list.remove(&first), Some(1.0));
    assert_eq!((list.score(&first), list.score(&second)), (None, Some(2.0)));
}

#[test]
fn memory_follows_the_members() {
    let mut rng = SmallRng::seed_from_u64(7);
    let mut list = Skiplist::new(7);
    let name = |number: u32| format!("player:{number:09}");
    for number in 0..30_000 {
        list.insert(name(number).as_bytes(), rng.random());
    }
    assert!(list.heap_bytes() <= 46 * list.len(), "{} bytes", list.heap_bytes());
    for number in (0..30_000).filter(|number| number % 30 != 0) {
        list.remove(name(number).as_bytes());
    }
    assert!(list.heap_bytes() <= 100 * list.len(), "{} bytes", list.heap_bytes());
}
