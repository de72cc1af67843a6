//! The versions of RDB before and after the usual one.

use redkite_keyspace::{Keyspace, Limits, Value};
use redkite_persistence::{Error, Format, Progress, Snapshot, dump};

use crate::sample::{self, NOW, contents, describe, load, put};

/// A listpack of `age` and `name`, and one of the template's id 7, 42 and `Ann`.
const NAMES: &[u8] = b"\x12\x12\0\0\0\x02\0\x83age\x04\x84name\x05\xff";
const VALUES: &[u8] = b"\x10\x10\0\0\0\x03\0\x07\x01\x2a\x01\x83Ann\x04\xff";
const PLAIN_NAMES: &[u8] = b"\x02\x03age\x04name";
const PLAIN_VALUES: &[u8] = b"\xc0\x2a\x03Ann";

fn assert_is_ann(value: Value) {
    let Value::Hash(hash) = value else { panic!("not a hash") };
    let field = |name: &[u8]| hash.get(name).unwrap().value.to_vec();
    assert_eq!((hash.len(), field(b"age"), field(b"name")), (2, b"42".into(), b"Ann".into()));
}

#[test]
fn a_payload_with_its_own_template_is_a_hash() {
    for (tag, values) in [(29, VALUES), (31, PLAIN_VALUES)] {
        for (form, names) in [(0, NAMES), (1, PLAIN_NAMES)] {
            let body = [&[tag, form], names, values].concat();
            let unsummed = [&body[..], &[15, 0], &[0; 8]].concat();
            for payload in [dump::seal(body, 15), unsummed] {
                assert_is_ann(dump::deserialize(&payload, &Limits::default()).unwrap());
            }
        }
    }
    let too_few = dump::seal([&[29, 1], &b"\x01\x03age"[..], VALUES].concat(), 15);
    assert!(dump::deserialize(&too_few, &Limits::default()).is_err());
}

#[test]
fn a_files_hashes_find_their_template() {
    let file = |id: u8| {
        let keys = [&b"\xfe\0\x1e\x01a"[..], VALUES, b"\x20\x01b\x07", PLAIN_VALUES].concat();
        [&b"REDIS0015\xf2"[..], &[id], PLAIN_NAMES, &keys, b"\xff", &[0; 8]].concat()
    };
    let keyspace = load(&file(7)).unwrap().keyspace;
    for key in [b"a", b"b"] {
        assert_is_ann(keyspace[0].get(key).unwrap().value().into_owned());
    }
    let missing = load(&file(8)).err().unwrap();
    assert!(missing.to_string().ends_with("a hash's template is missing"));
}

#[test]
fn the_oldest_version_loses_nothing_and_a_reader_is_never_sent_a_newer_one() {
    let mut versions = Vec::new();
    for (key, value) in sample::values(6) {
        let mut keyspace = Keyspace::new(16, 1);
        put(&mut keyspace, 0, "key", value, None);
        let write = |newest| {
            let (snapshot, mut file) = (Snapshot::new(keyspace.freeze(), NOW), Vec::new());
            snapshot.oldest_up_to(newest).write(&mut file, Format::Rdb, &Progress::default())?;
            Ok((str::from_utf8(&file[5..9]).unwrap().parse::<u16>().unwrap(), file))
        };
        let (needed, file) = write(u16::MAX).unwrap();
        assert_eq!(contents(&load(&file).unwrap().keyspace), contents(&keyspace), "{key}");
        for newest in 9..needed {
            match write(newest) {
                Ok((version, file)) => assert!(version == newest && load(&file).is_ok(), "{key}"),
                Err(error) => assert!(needed > 11 && matches!(error, Error::NotPortable { .. })),
            }
        }
        versions.push(needed);

        let original = keyspace[0].get(b"key").unwrap().value();
        let (expected, payload) =
            (describe(original.clone()), dump::serialize_oldest(original, true));
        assert_eq!(dump::version(&payload), Some(needed));
        let mut copy = Keyspace::new(1, 1);
        put(&mut copy, 0, "key", dump::deserialize(&payload, &Limits::default()).unwrap(), None);
        assert_eq!(describe(copy[0].get(b"key").unwrap().value()), expected, "{key}");
    }
    assert!([9, 11, 12].iter().all(|version| versions.contains(version)));
}
