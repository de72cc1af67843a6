use std::collections::BTreeSet;

use rand::{SeedableRng, rngs::SmallRng};

use super::*;

#[test]
fn matches_a_tree_set_across_conversions_and_never_changes_a_clone() {
    let mut rng = SmallRng::seed_from_u64(1);
    let limits = crate::limits_with(|it| (it.intset_entries, it.set_entries) = (20, 40));
    let mut frozen = Vec::new();
    for spread in [5, 15, 30, 60, 1000].repeat(4) {
        let (mut set, mut model) = (Set::default(), BTreeSet::new());
        for _ in 0..spread * 3 {
            let number = rng.random_range(0..spread) * 37 - 300;
            let member = match rng.random_range(0..100) {
                0 => format!("{number:0300}").into_bytes(),
                1..10 => format!("+{number}").into_bytes(),
                _ => format!("{number}").into_bytes(),
            };
            assert_eq!(set.contains(&member), model.contains(&member));
            match rng.random_range(0..30) {
                0 => frozen.push((set.clone(), model.clone())),
                1..10 => assert_eq!(set.remove(&member), model.remove(&member)),
                _ => assert_eq!(set.insert(&member, &limits), model.insert(member)),
            }
            let picked = set.random(&mut rng);
            assert!(picked.map_or(model.is_empty(), |member| model.contains(&*member)));
            if let Some((form, bytes)) = set.packed() {
                set = Set::from_packed(form, bytes);
            }
        }
    }
    assert_eq!(frozen.iter().map(|(set, _)| set.encoding()).collect::<BTreeSet<_>>().len(), 3);
    for (set, mut model) in frozen {
        let (mut scanned, mut cursor) = (BTreeSet::new(), None);
        while cursor != Some(0) {
            cursor = Some(set.scan(cursor.unwrap_or(0), |it| assert!(scanned.insert(it.to_vec()))));
        }
        assert_eq!((set.len(), &scanned), (model.len(), &model));
        set.drain(|member| assert!(model.remove(member)));
        assert!(model.is_empty());
    }
}

#[test]
fn converts_at_the_limits() {
    let limits =
        crate::limits_with(|it| (it.intset_entries, it.set_entries, it.set_value) = (2, 3, 4));
    for (members, encoding) in [
        ("1 2", "intset"),
        ("1 2 3", "hashtable"),
        ("1 2 a", "listpack"),
        ("1 2 a b", "hashtable"),
        ("abcd", "listpack"),
        ("abcde", "hashtable"),
        ("12345 a", "hashtable"),
    ] {
        let mut set = Set::default();
        members.split(' ').for_each(|member| assert!(set.insert(member.as_bytes(), &limits)));
        assert_eq!(set.encoding(), encoding, "{members}");
    }
}
