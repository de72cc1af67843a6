use std::collections::BTreeMap;
use std::convert::Infallible;

use rand::{Rng, SeedableRng, rngs::SmallRng};

use crate::*;

/// A key's bytes or sorted members, and its deadline.
type Model = BTreeMap<Vec<u8>, (Vec<Vec<u8>>, Option<i64>)>;

fn slot_of(key: &[u8]) -> u16 {
    key.iter().fold(0_u16, |slot, &byte| slot.wrapping_mul(31) ^ u16::from(byte)) % 50
}

fn both_shapes() -> [Keyspace; 2] {
    [Keyspace::new(1, 1), Keyspace::with_slots(slot_of, 1)]
}

fn contents(value: Value) -> Vec<Vec<u8>> {
    match value {
        Value::String(string) => vec![string.view().to_vec()],
        Value::Set(set) => {
            let mut members = Vec::new();
            set.drain(|member| members.push(member.to_vec()));
            members.sort();
            members
        }
        other => panic!("{other:?}"),
    }
}

fn drained(frozen: Frozen) -> Model {
    let mut model = Model::new();
    for database in frozen.into_databases() {
        let Ok(()) = database.drain(|item| {
            let value = match item.value {
                FrozenValue::Borrowed(value) => value.into_owned(),
                FrozenValue::Owned(value) => value,
            };
            assert!(model.insert(item.key.to_vec(), (contents(value), item.deadline)).is_none());
            Ok::<_, Infallible>(())
        });
    }
    model
}

fn set(db: &mut Database, key: &str, expiry: Expiry, now: i64) {
    db.set_string(db.locate(key.as_bytes()), key.as_bytes(), b"value", expiry, now);
}

fn change_string(db: &mut Database, model: &mut Model, rng: &mut SmallRng) {
    let key = format!("string:{}", rng.random_range(0..300)).into_bytes();
    let len = [0, 3, 200, 254, 255, 3000, 20_000][rng.random_range(0..7)];
    let (bytes, deadline) =
        (vec![[0, 1, 31, 32, b'1', 255][rng.random_range(0..6)]; len], rng.random_range(0..1000));
    match (db.locate(&key).place(), rng.random_range(0..5)) {
        (Some(place), 0) => {
            db.remove(place);
            model.remove(&key);
        }
        (Some(place), 1) => {
            db.set_deadline(place, Some(deadline), 0);
            model.get_mut(&key).unwrap().1 = Some(deadline);
        }
        (Some(place), 2) => {
            let old = &mut model.get_mut(&key).unwrap().0[0];
            db.edit::<Str>(place, &key, 0).unwrap().write(old.len(), &bytes);
            old.extend(bytes);
        }
        _ => {
            let deadline = Some(deadline).filter(|deadline| deadline % 2 == 0);
            db.set_string(db.locate(&key), &key, &bytes, deadline.into(), 0);
            model.insert(key, (vec![bytes], deadline));
        }
    }
}

fn toggle_member(db: &mut Database, model: &mut Model, rng: &mut SmallRng) {
    let spread = [2, 40, 3000][rng.random_range(0..3)];
    let key = format!("set:{spread}").into_bytes();
    let member = format!("member:{}", rng.random_range(0..spread)).into_bytes();
    let location = db.locate(&key);
    let mut set = match location.place() {
        Some(place) => db.edit::<Set>(place, &key, 0).unwrap(),
        None => db.edit_new(location, &key, Set::default(), 0),
    };
    let members = &mut model.entry(key.clone()).or_default().0;
    match members.binary_search(&member) {
        Ok(index) => assert!(set.remove(&members.remove(index))),
        Err(index) => {
            assert!(set.insert(&member, &Limits::default()));
            members.insert(index, member);
        }
    }
    model.retain(|_, (members, _)| !members.is_empty());
}

#[test]
fn a_frozen_view_never_changes_and_every_byte_is_counted_back() {
    for mut keyspace in both_shapes() {
        let (mut rng, mut model, mut views) =
            (SmallRng::seed_from_u64(1), Model::new(), Vec::new());
        let mut cursor = CompactionCursor::default();
        for step in 0..3000 {
            change_string(&mut keyspace[0], &mut model, &mut rng);
            toggle_member(&mut keyspace[0], &mut model, &mut rng);
            toggle_member(&mut keyspace[0], &mut model, &mut rng);
            keyspace[0].compact(&mut cursor, |_| rng.random());
            if step % 500 == 0 {
                views.push((keyspace.freeze(), model.clone()));
            }
        }
        let db = &mut keyspace[0];
        assert_eq!(
            db.expiring(),
            model.values().filter(|(_, deadline)| deadline.is_some()).count()
        );
        model.keys().for_each(|key| db.remove(db.locate(key).place().unwrap()));
        assert_eq!((db.len(), db.heap_bytes(), db.next_expiry()), (0, 0, None));
        for (frozen, model) in views {
            assert!(model.is_empty() || keyspace.is_shared());
            assert_eq!(drained(frozen), model);
        }
        assert!(!keyspace.is_shared());
    }
}

#[test]
fn a_sweep_finds_each_key_in_the_millisecond_after_its_deadline() {
    for mut keyspace in both_shapes() {
        let db = &mut keyspace[0];
        (0..3000).for_each(|n| set(db, &format!("key:{n}"), Expiry::At(n % 100), 0));
        for now in 0..=100 {
            while db.next_expiry().is_some_and(|expiry| expiry <= now) {
                if let Some(place) = db.sweep(now) {
                    assert_eq!(db.item(place).deadline(), Some(now - 1));
                    db.remove(place);
                }
            }
            assert_eq!(db.len() as i64, 3000 - 30 * now);
        }
    }
}

#[test]
fn every_policy_drains_what_it_may_and_spares_the_rest() {
    for &policy in &Policy::ALL[1..] {
        for mut keyspace in both_shapes() {
            let mut rng = SmallRng::seed_from_u64(2);
            for n in 0..1000 {
                if n == 500 {
                    keyspace.set_tracker(Tracker::new(policy));
                }
                let expiry = if n % 4 == 0 { Expiry::At(5000 + n) } else { Expiry::Clear };
                set(&mut keyspace[0], &format!("key:{n}"), expiry, n);
            }
            let db = &mut keyspace[0];
            while db.evictable() > 0 {
                db.victim(5, 1000, &mut rng).inspect(|&place| db.remove(place));
            }
            assert_eq!(db.len(), if policy.is_volatile() { 750 } else { 0 }, "{policy}");
        }
    }
}

#[test]
fn policies_that_track_use_keep_the_keys_in_use() {
    for policy in [Policy::AllKeysLru, Policy::AllKeysLfu, Policy::AllKeysS3Fifo] {
        let (mut keyspace, mut rng) = (Keyspace::new(1, 3), SmallRng::seed_from_u64(3));
        keyspace.set_tracker(Tracker::new(policy));
        let db = &mut keyspace[0];
        (0..2000).for_each(|n| set(db, &format!("key:{n}"), Expiry::Clear, 0));
        let hot = || (0..500).map(|n| format!("key:{n}").into_bytes());
        hot().for_each(|key| db.note_read(db.get(&key).unwrap(), 5000));
        while db.len() > 1200 {
            db.victim(5, 6000, &mut rng).inspect(|&place| db.remove(place));
        }
        assert!(hot().filter(|key| db.get(key).is_some()).count() > 475, "{policy}");
    }
}

#[test]
fn a_slot_lists_its_own_keys_and_a_scan_crosses_every_table() {
    let mut keyspace = Keyspace::with_slots(slot_of, 4);
    let db = &mut keyspace[0];
    (0..2000).for_each(|n| set(db, &format!("key:{n}"), Expiry::Clear, 0));
    let (mut scanned, mut cursor) = (0, db.scan(0, |_| {}));
    db.scan(0, |_| scanned += 1);
    while cursor != 0 {
        cursor = db.scan(cursor, |_| scanned += 1);
    }
    assert_eq!(scanned, 2000);

    let in_slot = db.iter().filter(|item| slot_of(item.key()) == 7).count();
    assert_eq!(db.count_in_slot(7), in_slot);
    while let Some(key) = db.items_in_slot(7, 3).first().map(|item| item.key().to_vec()) {
        assert_eq!(slot_of(&key), 7);
        db.remove(db.locate(&key).place().unwrap());
    }
    assert_eq!(db.len(), 2000 - in_slot);
}

#[test]
fn compaction_reaches_the_pages_of_big_values_in_small_steps() {
    let (mut keyspace, limits) = (Keyspace::new(1, 5), Limits::default());
    let (mut list, mut set, mut hash) = (List::default(), Set::default(), Hash::default());
    let (mut sorted_set, mut stream) = (SortedSet::default(), Stream::default());
    for n in 1..=5000 {
        let member = format!("{n:0400}").into_bytes();
        list.push(list::End::Back, &member, &limits);
        set.insert(&member, &limits);
        hash.insert(&member[390..], &member, &limits);
        sorted_set.insert(&member, n as f64, &limits);
        let field = (&b"f"[..], &member[..]);
        stream.append(stream::Id { ms: n, seq: 0 }, [field].into_iter(), &limits).unwrap();
    }
    let string = Str::from(vec![1; 2 << 20]);
    let db = &mut keyspace[0];
    let values: [Value; _] =
        [list.into(), set.into(), hash.into(), sorted_set.into(), stream.into(), string.into()];
    for value in values {
        let name = value.type_name();
        db.set(db.locate(b"big"), b"big", value, Expiry::Clear, 0);
        let (bytes, mut cursor, mut steps) = (db.heap_bytes(), Default::default(), Vec::new());
        while steps.last() != Some(&0) {
            let mut offered = 0;
            db.compact(&mut cursor, |_| {
                offered += 1;
                true
            });
            steps.push(offered);
        }
        assert!(steps.iter().sum::<usize>() > 250 && steps.iter().all(|&it| it < 300), "{name}");
        assert!(db.heap_bytes().abs_diff(bytes) < bytes / 20, "{name}");
        db.remove(db.locate(b"big").place().unwrap());
        assert_eq!(db.heap_bytes(), 0, "{name}");
    }
}

#[test]
fn the_keyspaces_sums_follow_every_database() {
    let (mut keyspace, mut rng) = (Keyspace::new(11, 6), SmallRng::seed_from_u64(6));
    keyspace.set_tracker(Tracker::new(Policy::VolatileLru));
    for step in 0..2000 {
        let [index, other] = [(); 2].map(|()| rng.random_range(0..11));
        match rng.random_range(0..4) {
            0 => keyspace.flush(index),
            1 => keyspace.swap(index, other),
            2 => set(&mut keyspace[index], &format!("{step}"), Expiry::Clear, 0),
            _ => set(&mut keyspace[index], &format!("{step}"), Expiry::At(step % 100), 0),
        }
        let all = keyspace.databases();
        assert_eq!(keyspace.heap_bytes(), all.iter().map(Database::heap_bytes).sum());
        assert_eq!(keyspace.next_expiry(), all.iter().filter_map(Database::next_expiry).min());
        let due = (0..11).filter(|&index| all[index].next_expiry().is_some_and(|it| it <= 50));
        assert!(due.eq(keyspace.databases_due(50)));
        match keyspace.database_to_evict_from(&mut rng) {
            Some(index) => assert!(all[index].evictable() > 0),
            None => assert!(all.iter().all(|database| database.evictable() == 0)),
        }
    }
}

#[test]
fn an_adopted_string_reads_the_same_before_and_after_it_is_paged() {
    let (mut keyspace, bytes) = (Keyspace::new(1, 7), vec![b'x'; 1 << 20]);
    assert!(Adopted::new(bytes.clone(), 2 << 20).is_none(), "half of the buffer would be waste");
    let (db, string) = (&mut keyspace[0], Adopted::new(bytes.clone(), 1 << 20).unwrap());
    let place = db.set_adopted(db.locate(b"k"), b"k", string, Expiry::At(9), 0);
    for is_adopted in [true, false] {
        let item = db.get(b"k").unwrap();
        assert_eq!((item.adopted().is_some(), item.deadline()), (is_adopted, Some(9)));
        assert!(item.encoding() == "raw" && item.string().unwrap().to_vec() == bytes);
        db.page_string(place);
    }
    db.remove(place);
    assert_eq!(db.heap_bytes(), 0);
}
