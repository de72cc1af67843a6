//! Files that Redis saved with its modules loaded, and what that server then answered.

use redkite_persistence::fs::SimulatedDisk;
use redkite_protocol::OwnedRequest;
use serde_json::Value;

use crate::rig::{Rig, START, config};

/// The next RESP2 reply, as the fixture writes one.
fn parse(wire: &mut &str) -> Value {
    let line;
    (line, *wire) = wire.split_once("\r\n").unwrap();
    match (line.as_bytes()[0], line[1..].parse::<i64>()) {
        (b'$' | b'*', Ok(-1)) => Value::Null,
        (b':', Ok(number)) => number.into(),
        (b'*', Ok(len)) => (0..len).map(|_| parse(wire)).collect(),
        (b'$', Ok(len)) => {
            let (text, rest) = wire.split_at(len as usize);
            *wire = &rest[2..];
            text.into()
        }
        _ => line[1..].into(),
    }
}

#[test]
fn every_type_loads_and_goes_on_as_in_redis() {
    replay(include_bytes!("fixtures/types-8.8.rdb"), include_str!("fixtures/types-8.8.json"));
}

#[test]
fn so_do_the_types_and_the_search_index_of_redis_stack() {
    replay(include_bytes!("fixtures/search-7.4.rdb"), include_str!("fixtures/search-7.4.json"));
}

fn replay(file: &[u8], steps: &str) {
    for is_saved_again in [false, true] {
        let disk = SimulatedDisk::new(0);
        disk.put("data/dump.rdb", file);
        let mut rig = Rig::open(disk, config(&[("dbfilename", "dump.rdb")]), START).unwrap();
        if is_saved_again {
            rig.run(&["SAVE"]);
            rig = rig.after_power_cut();
        }
        let steps: Vec<Value> = serde_json::from_str(steps).unwrap();
        for step in steps {
            let words = step["command"].as_array().unwrap().iter();
            let request: OwnedRequest = words.map(|word| word.as_str().unwrap()).collect();
            let wire = rig.node.call(rig.client, request.as_request()).unwrap();
            let reply = parse(&mut str::from_utf8(&wire).unwrap());
            assert_eq!(reply, step["reply"], "{}", step["command"]);
        }
    }
}
