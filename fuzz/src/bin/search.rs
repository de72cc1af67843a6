//! The languages of search: the input is tried as a query in each dialect, as an expression, and
//! as a document's text and shape.

#![no_main]

use libfuzzer_sys::fuzz_target;
use redkite_engine::config::Config;
use redkite_engine::{Engine, ManualClock, Peer};
use redkite_protocol::{OwnedRequest, split_words};

/// `?` stands for the input.
const COMMANDS: &[&str] = &[
    "FT.CREATE i SCHEMA t TEXT INDEXEMPTY g TAG n NUMERIC INDEXMISSING l GEO s GEOSHAPE FLAT \
     v VECTOR HNSW 6 TYPE INT8 DIM 2 DISTANCE_METRIC COSINE",
    "HSET a t 'red kites soar' g x,y n 1 l 2,48 v ab s 'POINT(1 1)'",
    "HSET b t ? g ? v cd",
    "HSET c s ?",
    "FT.SEARCH i ? SCORER TFIDF HIGHLIGHT SUMMARIZE",
    "FT.SEARCH i ? DIALECT 2 PARAMS 4 q 12 p 'POLYGON((0 0, 0 2, 2 2, 2 0, 0 0))'",
    "FT.EXPLAIN i ? DIALECT 2 PARAMS 2 q 12",
    "FT.AGGREGATE i * APPLY ? AS x GROUPBY 1 @x SORTBY 1 @x",
    "DEL a b c",
    "FT.SEARCH i *",
];

fuzz_target!(|input: &[u8]| {
    let mut engine = Engine::new(Config::default(), ManualClock::new(0), 1).unwrap();
    let (client, mut reply) = (engine.core.connect(Peer::default()), Vec::new());
    for command in COMMANDS {
        let words = split_words(command.as_bytes()).unwrap();
        let words = words.as_request().iter().map(|word| if word == b"?" { input } else { word });
        engine.call(client, OwnedRequest::from_iter(words).as_request());
        reply = engine.core.output(client).take_bytes();
        redkite_fuzz::assert_framed(&reply);
    }
    assert_eq!(reply, b"*1\r\n:0\r\n");
});
