//! Whole snapshots, in both containers.

use std::collections::BTreeSet;
use std::path::Path;

use rand::rngs::SmallRng;
use rand::{RngCore, SeedableRng};
use redkite_keyspace::{Keyspace, Kind, Limits, Str};
use redkite_persistence::fs::SimulatedDisk;
use redkite_persistence::{Error, Format, Loader, Progress, Snapshot, read, read_file};

use crate::sample::{self, LIBRARY, NOW, contents, load, put, save, text};

fn load_mapped(file: &[u8]) -> Result<Loader, Error> {
    let (disk, mut loader) = (SimulatedDisk::new(0), sample::loader());
    disk.put("dump", file);
    read_file(&disk, Path::new("dump"), &mut loader, &Progress::default()).map_err(|e| e.error)?;
    Ok(loader)
}

#[test]
fn the_sample_has_every_kind() {
    let kinds: BTreeSet<_> = sample::values(8).iter().map(|(_, value)| value.kind()).collect();
    assert!(kinds.iter().eq(Kind::ALL));
}

#[test]
fn every_type_survives_both_containers_in_every_size() {
    for size in [8, 3000] {
        let keyspace = sample::keyspace(size);
        let expected = contents(&keyspace);
        for file in [Format::Snap, Format::Rdb].map(|format| save(&keyspace, format)) {
            for loader in [load(&file).unwrap(), load_mapped(&file).unwrap()] {
                assert!(contents(&loader.keyspace) == expected);
                assert_eq!(loader.libraries, [LIBRARY.as_bytes()]);
            }
        }
    }
}

#[test]
fn values_that_span_many_blocks_load_out_of_turn() {
    let (mut keyspace, mut rng) = (Keyspace::new(16, 1), SmallRng::seed_from_u64(1));
    for db in 0..3 {
        let mut noise = vec![0; 4_300_000];
        rng.fill_bytes(&mut noise[..300_000]);
        noise[300_000..].fill(b'x');
        put(&mut keyspace, db, "huge", Str::from(noise).into(), None);
        put(&mut keyspace, db, "small", text("x"), None);
    }
    let file = save(&keyspace, Format::Snap);
    let huge = |all: &Keyspace, db: usize| all[db].get(b"huge").unwrap().string().unwrap().to_vec();
    for loader in [load(&file).unwrap(), load_mapped(&file).unwrap()] {
        assert_eq!(loader.keys_loaded, 6);
        assert!((0..3).all(|db| huge(&loader.keyspace, db) == huge(&keyspace, db)));
    }
}

#[test]
fn version_1_of_the_format_still_loads() {
    let loader = load_mapped(include_bytes!("fixtures/version-1.snap")).unwrap();
    assert_eq!(contents(&loader.keyspace), contents(&sample::keyspace(8)));
    assert_eq!(loader.attributes[&b"ctime"[..]], b"1800000000");
    assert_eq!(loader.libraries, [LIBRARY.as_bytes()]);
}

#[test]
fn rdb_has_the_oldest_version_that_holds_the_data() {
    let refused = "is a stream with idempotent producers";
    for (key, value) in sample::values(8) {
        let expected = match key {
            "timed" => ["REDIS0012", "VALKEY080"],
            "idempotent" => ["REDIS0013", refused],
            "released" => ["REDIS0014", refused],
            "bloom" => ["key \"bloom\" is a Bloom filter"; 2],
            _ => ["REDIS0011"; 2],
        };
        let mut keyspace = Keyspace::new(1, 1);
        put(&mut keyspace, 0, key, value, None);
        for (format, expected) in [Format::Rdb, Format::ValkeyRdb].into_iter().zip(expected) {
            let (mut file, snapshot) = (Vec::new(), Snapshot::new(keyspace.freeze(), NOW));
            match snapshot.portable().write(&mut file, format, &Progress::default()) {
                Ok(()) => {
                    assert!(file.starts_with(expected.as_bytes()), "{key}");
                    assert_eq!(contents(&load(&file).unwrap().keyspace), contents(&keyspace));
                }
                Err(error) => assert!(error.to_string().contains(expected) && file.is_empty()),
            }
        }
    }
}

#[test]
fn a_reader_takes_nothing_past_the_end_of_a_snapshot() {
    for format in [Format::Snap, Format::Rdb] {
        let file = save(&sample::keyspace(8), format);
        let mut stream = &[&file[..], b"PING"].concat()[..];
        let progress = Progress::default();
        let len = read(&mut stream, &mut sample::loader(), &progress).unwrap();
        assert_eq!((len, progress.bytes(), stream), (file.len() as u64, len, &b"PING"[..]));
    }
}

#[test]
fn any_changed_or_missing_byte_is_noticed() {
    for format in [Format::Snap, Format::Rdb] {
        let file = save(&sample::keyspace(4), format);
        for at in (0..file.len()).step_by(3) {
            let mut changed = file.clone();
            changed[at] ^= 1 << (at % 8);
            let outcome = load_mapped(&changed).err();
            assert!(outcome.is_some() && load(&file[..at]).is_err(), "{format:?} at {at}");
            if let (Format::Snap, Some(Error::Damaged { offset, .. })) = (format, outcome) {
                assert!(offset <= at as u64 + 13);
            }
        }
    }
}

#[test]
fn what_cannot_be_held_is_named() {
    let unknown_module = b"\x07\x02bf\x81\x34\x16\xe5\xa2\x89\xbe\xf8\x04";
    for (body, expected) in [
        (&b"REDIS0014\x3c\x02ar\x01"[..], "unknown type 60 in key \"ar\""),
        (&[b"REDIS0012", &unknown_module[..]].concat(), "module type NBbloom-- in key \"bf\""),
        (b"VALKEY080\x18\x01h\x01", "unknown type 24 in key \"h\""),
        (b"REDIS0011\x80\x01s\x00\x00", "unknown type 128"),
        (b"REDIS0004\xfe\x10\x00\x01k\x01v\xff", "database 16"),
        (b"REDIS0016", "version 16"),
        (b"RKSNAP\x02\x00", "version 2"),
    ] {
        let error = load(body).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn expired_keys_are_left_out_unless_commands_may_follow() {
    // Version 2 had deadlines in seconds.
    let file = b"REDIS0002\xfe\x00\xfd\x01\0\0\0\x00\x03old\x01v\x00\x03new\x01v\xff";
    let loader = load(file).unwrap();
    assert_eq!((loader.keys_loaded, loader.keys_expired), (1, 1));
    let mut loader = Loader::new(Keyspace::new(1, 1), Limits::default(), NOW).keeping_expired();
    read(&mut &file[..], &mut loader, &Progress::default()).unwrap();
    assert_eq!(loader.keyspace[0].get(b"old").unwrap().deadline(), Some(1000));
}

#[test]
fn a_sparse_bitmap_stays_small_in_both_containers() {
    let (mut keyspace, mut bitmap) = (Keyspace::new(1, 1), Str::default());
    bitmap.set_bit((1 << 24) - 1, true);
    put(&mut keyspace, 0, "bits", bitmap.into(), None);
    for (format, most) in [(Format::Snap, 400), (Format::Rdb, 40_000)] {
        let file = save(&keyspace, format);
        assert!(file.len() < most, "{format:?} took {}", file.len());
        assert!(load(&file).unwrap().keyspace.heap_bytes() < 100_000);
    }
}
