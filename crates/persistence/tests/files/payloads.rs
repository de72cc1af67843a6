//! DUMP payloads. The literal ones are what Redis 8.8 and Valkey 9.1 returned.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use redkite_keyspace::stream::Id;
use redkite_keyspace::{Keyspace, Limits, Value};
use redkite_persistence::dump::{self, RestoreError};

use crate::sample::{self, LATER, describe, put};

fn restore(payload: &[u8]) -> Result<Value, RestoreError> {
    dump::deserialize(payload, &Limits::default())
}

/// The value's description and its payload.
fn dump(value: Value) -> (Vec<String>, Vec<u8>) {
    let mut keyspace = Keyspace::new(1, 1);
    put(&mut keyspace, 0, "key", value, None);
    let item = keyspace[0].get(b"key").unwrap();
    (describe(item.value()), dump::serialize(item.value(), true))
}

#[test]
fn each_peers_hash_with_a_deadline_loads() {
    let listpack =
        b"\x19\x00\xd8\xc3,\xbb\x03\0\0\x1d\x1d\0\0\0\x06\0\x81a\x02\x01\x01\xf4\0\xd8\xc3,\
        \xbb\x03\0\0\t\x81b\x02\x02\x01\0\x01\xff\x0e\0\xfc\x89\x95\xe3:\x83\x16<";
    let table = b"\x18\0\xd8\xc3,\xbb\x03\0\0\x02\0\x01b\xc0\x02\x01\x01a\xc0\x01\x0e\0\
        \x10\x1b\x8bz\xb8\xd7\x04\x92";
    let valkey = b"\x16\x02\x01a\xc0\x01\0\xd8\xc3,\xbb\x03\0\0\x01b\xc0\x02\
        \xff\xff\xff\xff\xff\xff\xff\xffP\0__+\xc0\xa7\xe3\xb8\xd3";
    for payload in [&listpack[..], table, valkey] {
        let Ok(Value::Hash(hash)) = restore(payload) else { panic!("not a hash") };
        let [a, b] = [b"a", b"b"].map(|name| hash.get(name).unwrap());
        assert_eq!((&*a.value, a.deadline), (&b"1"[..], Some(LATER)));
        assert_eq!((&*b.value, b.deadline), (&b"2"[..], None));
    }
}

#[test]
fn rediss_stream_with_idempotent_producers_loads() {
    let payload = b"\x1b\x01\x10\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x01@DD\0\0\0\x14\0\x03\x01\0\x01\
        \x01\x01\x81f\x02\0\x01\x02\x01\0\x01\0\x01\x81v\x02\x04\x01\x02\x01\xf4\xc3O\xac\xae\xa2\
        \x01\0\0\t\xdf\xff\x02\x81v\x02\x04\x01\x02\x01\xf4\xc3O\xac\xae\xa2\x01\0\0\t\0\x01\x81v\
        \x02\x04\x01\xff\x03\x81\0\0\x01\xa2\xae\xacO\xc4\x01\x01\x01\0\0\x03\0@M\t\x01\x04prod\x02\
        \x04iid1\x81\0\0\x01\xa2\xae\xacO\xc4\0\x04iid2\x81\0\0\x01\xa2\xae\xacO\xc4\x01\x02\x01\
        \x0e\0\xfa\xfd\xe8\xaa6\xab\xb4v";
    let Ok(Value::Stream(stream)) = restore(payload) else { panic!("not a stream") };
    let (last, producers) = (Id::new(1_798_226_857_924, 1), &stream.producers);
    assert_eq!((stream.len(), stream.log.last().unwrap().id), (3, last));
    assert_eq!((producers.retention.seconds, producers.retention.entries), (77, 9));
    assert_eq!((producers.get(b"prod", b"iid2"), producers.duplicates), (Some(last), 1));
}

#[test]
fn a_group_from_before_redis_7_gets_its_count_of_entries_read() {
    let body = b"\x0f\x01\x10\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x01\x1d\x1d\0\0\0\n\0\x01\x01\0\x01\
        \x01\x01\x81f\x02\0\x01\x02\x01\0\x01\0\x01\x81v\x02\x04\x01\xff\x01\x01\x01\
        \x01\x01g\x01\x01\0\0";
    let Ok(Value::Stream(stream)) = restore(&dump::seal(body.to_vec(), 9)) else { panic!() };
    assert_eq!(stream.groups.get(b"g").unwrap().entries_read, Some(1));
}

#[test]
fn the_envelope_is_checked() {
    let payload = b"\0\x01y\x0e\0\xee\xe3\x1e\xee\xc7\x8aNU";
    assert_eq!(dump::seal(b"\0\x01y".to_vec(), 14), payload);
    for wrong in [&b""[..], &payload[2..], &dump::seal(b"\0\x01y".to_vec(), 16)] {
        assert!(matches!(restore(wrong), Err(RestoreError::Envelope)));
    }
}

#[test]
fn values_that_break_an_invariant_are_refused() {
    let nan = [&b"\x05\x01\x01m"[..], &f64::NAN.to_le_bytes()].concat();
    let twice =
        [&b"\x02\x02\x01a\x01a"[..], b"\x04\x02\x01f\0\x01f\0", b"\x03\x02\x01m\xfe\x01m\xff"];
    for body in twice.into_iter().chain([&nan[..], b"\x01\0", b"\x01\x80\xff\xff\xff\xff\0"]) {
        assert!(matches!(restore(&dump::seal(body.to_vec(), 11)), Err(RestoreError::Value(_))));
    }
}

#[test]
fn whatever_is_accepted_comes_back_the_same() {
    let mut rng = SmallRng::seed_from_u64(7);
    for (key, value) in sample::values(6) {
        let (description, payload) = dump(value);
        assert_eq!(dump(restore(&payload).unwrap()).0, description, "{key}");
        for _ in 0..300 {
            let mut body = payload[..payload.len() - 10].to_vec();
            let at = rng.random_range(0..body.len());
            body[at] = rng.random();
            if let Ok(value) = restore(&dump::seal(body, 14)) {
                let (description, payload) = dump(value);
                assert_eq!(dump(restore(&payload).unwrap()).0, description, "{key} at {at}");
            }
        }
    }
}

#[test]
fn function_libraries_round_trip() {
    let payload = dump::serialize_libraries(&[b"one", b"two"]);
    assert_eq!(dump::deserialize_libraries(&payload).unwrap(), [b"one", b"two"]);
    assert!(dump::deserialize_libraries(&dump::seal(b"\0\x01y".to_vec(), 11)).is_err());
}
