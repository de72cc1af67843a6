//! A stored sketch, time series or array, as a RESTORE payload without its version and checksum, or
//! as the header of a filter's chunks. Whatever loads is then put to work.

#![no_main]

use libfuzzer_sys::fuzz_target;
use redkite_engine::config::Config;
use redkite_engine::{Engine, ManualClock, Peer};
use redkite_fuzz::{NOW, assert_framed};
use redkite_keyspace::{Expiry, Limits};
use redkite_persistence::dump::{deserialize, seal, serialize};
use redkite_protocol::OwnedRequest;

/// Those for other types are refused, which costs little.
const WORK: &[&str] = &[
    "BF.MADD k a b c",
    "BF.INFO k",
    "BF.SCANDUMP k 1",
    "CF.INSERT k ITEMS a a a a a b",
    "CF.DEL k a",
    "CF.COMPACT k",
    "CF.INFO k",
    "CF.SCANDUMP k 1",
    "CMS.INCRBY k a 7",
    "CMS.MERGE k 2 k k",
    "TOPK.INCRBY k a 9 b 1 c 300",
    "TOPK.LIST k",
    "TOPK.COUNT k a",
    "TDIGEST.QUANTILE k 0 0.1 0.9 1",
    "TDIGEST.CDF k -1 0 7",
    "TDIGEST.ADD k 1",
    "TDIGEST.MERGE k 1 k",
    "TDIGEST.TRIMMED_MEAN k 0.1 0.9",
    "TS.MADD k 5 1 k 77 2 k 9223372036854775807 3",
    "TS.REVRANGE k - + AGGREGATION twa,avg 7 EMPTY COUNT 99",
    "TS.DEL k 10 50",
    "TS.INFO k DEBUG",
    "TS.GET k LATEST",
    "ARLASTITEMS k 9",
    "ARINSERT k a",
    "AROP k 0 99 SUM",
    "ARRING k 3 a",
];

fuzz_target!(|body: &[u8]| {
    let mut engine =
        Engine::new(Config::default(), ManualClock::new(NOW), 1).expect("a valid config");
    let (client, limits) = (engine.core.connect(Peer::default()), Limits::default());
    let loaded = deserialize(&seal(body.to_vec(), 14), &limits);
    let is_payload = loaded.is_ok();
    if let Ok(value) = loaded {
        let db = &mut engine.core.store.keyspace[0];
        db.set(db.locate(b"k"), b"k", value, Expiry::Clear, NOW);
    }
    for name in ["BF.LOADCHUNK", "CF.LOADCHUNK"] {
        let request: OwnedRequest = [name.as_bytes(), b"k", b"1", body].into_iter().collect();
        engine.call(client, request.as_request());
    }
    if engine.core.store.keyspace[0].is_empty() {
        return;
    }
    for line in WORK {
        engine.call(client, line.split(' ').collect::<OwnedRequest>().as_request());
    }
    assert_framed(&engine.core.output(client).take_bytes());
    // A filter may reserve gigabytes that it has not touched, and DUMP writes those out.
    let item = engine.core.store.keyspace[0]
        .get(b"k")
        .filter(|item| !item.type_name().starts_with("MBbloom"));
    if let Some(item) = item.filter(|_| is_payload) {
        deserialize(&serialize(item.value(), true), &limits).expect("our own payload");
    }
});
