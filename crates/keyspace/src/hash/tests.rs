use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use rand::{SeedableRng, rngs::SmallRng};

use super::*;

type Contents = (Vec<u8>, Option<i64>);

fn contents(field: Field<'_>) -> Contents {
    (field.value.to_vec(), field.deadline)
}

#[test]
fn matches_a_map_across_conversions_and_never_changes_a_clone() {
    let mut rng = SmallRng::seed_from_u64(1);
    let limits = crate::limits_with(|it| it.hash_entries = 30);
    let mut frozen = Vec::new();
    for spread in [5, 25, 60, 500].repeat(3) {
        let (mut hash, mut model) = (Hash::default(), BTreeMap::<Vec<u8>, Contents>::new());
        for now in 0..spread * 6 {
            let name = (rng.random_range(0..spread) * 11).to_string().into_bytes();
            let width = if rng.random_ratio(1, 200) { 300 } else { rng.random_range(0..8) };
            let value = format!("{now:0width$}").into_bytes();
            assert_eq!(hash.get(&name).map(contents).as_ref(), model.get(&name));
            match rng.random_range(0..30) {
                0 => frozen.push((hash.clone(), model.clone())),
                1..4 => assert_eq!(hash.remove(&name), model.remove(&name).is_some()),
                4..12 => {
                    let deadline = rng.random_bool(0.8).then(|| now + rng.random_range(0..spread));
                    let found = model.get_mut(&name).map(|field| field.1 = deadline);
                    assert_eq!(hash.set_deadline(&name, deadline), found.is_some());
                }
                12..14 => {
                    let is_due = |field: &Contents| field.1.is_some_and(|deadline| deadline <= now);
                    let due = model.values().filter(|field| is_due(field)).count();
                    let check = |name: &[u8]| assert!(is_due(&model.remove(name).unwrap()));
                    assert_eq!(hash.expire_due(now, 3, check), due.min(3));
                    assert!(due >= 3 || hash.next_deadline().is_none_or(|next| next > now));
                }
                14..20 => {
                    assert_eq!(hash.update(&name, &value, &limits), !model.contains_key(&name));
                    model.entry(name).or_default().0 = value;
                }
                _ => {
                    let is_new = hash.insert(&name, &value, &limits);
                    assert_eq!(is_new, model.insert(name, (value, None)).is_none());
                }
            }
            let earliest = model.values().filter_map(|field| field.1).min();
            assert!(hash.next_deadline().unwrap_or(i64::MAX) <= earliest.unwrap_or(i64::MAX));
            let live = LiveHash::new(Cow::Borrowed(&hash), Some(now));
            let is_live = |field: &&Contents| field.1.is_none_or(|deadline| deadline >= now);
            let count = model.values().filter(is_live).count();
            assert_eq!((live.len(), live.is_empty()), (count, count == 0));
            assert_eq!(
                live.random(&mut rng).map(|it| is_live(&&contents(it))),
                (count > 0).then_some(true)
            );
            let picked = hash.random(&mut rng);
            assert!(picked.map_or(model.is_empty(), |it| model[&*it.name] == contents(it)));
            if let Some((form, bytes)) = hash.packed() {
                hash = Hash::from_packed(form, bytes);
            }
        }
    }
    assert_eq!(frozen.iter().map(|(hash, _)| hash.encoding()).collect::<BTreeSet<_>>().len(), 3);
    for (hash, mut model) in frozen {
        assert_eq!((hash.len(), hash.iter().count()), (model.len(), model.len()));
        hash.drain(|field| assert_eq!(model.remove(&*field.name), Some(contents(field))));
        assert!(model.is_empty());
    }
}

#[test]
fn long_values_are_counted_while_they_are_held() {
    let (mut hash, limits) = (Hash::default(), Limits::default());
    hash.insert(b"a", &[0; 100_000], &limits);
    hash.insert(b"b", &[0; 100_000], &limits);
    assert!(hash.heap_bytes() > 200_000);
    hash.insert(b"a", b"short", &limits);
    hash.remove(b"b");
    assert!(hash.heap_bytes() < 2000);
}

#[test]
fn a_long_value_changes_the_encodings_name_and_not_the_size() {
    let (mut hash, limits) = (Hash::default(), Limits::default());
    hash.insert(b"body", &[7; 200], &limits);
    assert_eq!((hash.encoding(), hash.heap_bytes()), ("hashtable", 208));
    hash.insert(b"body", b"short", &limits);
    assert_eq!(hash.encoding(), "hashtable");
}

#[test]
fn a_big_hash_knows_whether_any_field_is_left() {
    let (mut hash, limits) = (Hash::default(), Limits::default());
    for n in 0..2000_i64 {
        hash.insert(&n.to_le_bytes(), b"", &limits);
        hash.set_deadline(&n.to_le_bytes(), Some(n));
    }
    let is_empty_at = |hash: &Hash, now| LiveHash::new(Cow::Borrowed(hash), Some(now)).is_empty();
    assert_eq!([1999, 2000].map(|now| is_empty_at(&hash, now)), [false, true]);
    hash.remove(&1999_i64.to_le_bytes());
    assert_eq!([1998, 1999].map(|now| is_empty_at(&hash, now)), [false, true]);
    hash.insert(&0_i64.to_le_bytes(), b"kept", &limits);
    assert!(!is_empty_at(&hash, 5000));
}
