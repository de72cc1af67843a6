//! Indexes against a plain scan of the data, through writes, expiry, eviction and restarts.

use std::collections::BTreeSet;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng, rngs::SmallRng};
use redkite_engine::{ClientState, Peer};
use redkite_persistence::fs::SimulatedDisk;
use redkite_protocol::split_words;

use crate::rig::{ALWAYS, Rig, START, config};

const CREATE: &str = "FT.CREATE i PREFIX 1 d: SCHEMA t TEXT NOSTEM g TAG n NUMERIC INDEXMISSING l GEO \
    v VECTOR HNSW 8 TYPE UINT8 DIM 2 DISTANCE_METRIC L2 EF_RUNTIME 200";
const WORDS: [&str; 5] = ["kite", "kiln", "otter", "heron", "marsh"];
const KEYS: usize = 40;

impl Rig {
    /// The strings of a reply, in order. None may hold a space.
    fn strings(&mut self, command: &str) -> Vec<String> {
        let reply = self.call(command);
        assert!(!reply.starts_with('-'), "{command}: {reply}");
        reply.split(' ').filter(|it| !it.starts_with(['*', '$', ':'])).map(String::from).collect()
    }

    fn matching(&mut self, query: &str) -> BTreeSet<String> {
        let options = "NOCONTENT LIMIT 0 9999 DIALECT 2 PARAMS 2 q mm";
        self.strings(&format!("FT.SEARCH i '{query}' {options}")).into_iter().collect()
    }

    fn search_info(&mut self, field: &str) -> usize {
        let info = self.node.engine.info(&["search"]);
        info.lines().find_map(|line| line.strip_prefix(field)?[1..].parse().ok()).unwrap()
    }
}

struct Document {
    key: String,
    words: Vec<String>,
    tag: Option<String>,
    number: Option<i64>,
    latitude: Option<f64>,
    /// From the vector `mm`.
    distance: Option<i64>,
}

fn scan(rig: &mut Rig) -> Vec<Document> {
    let keys = rig.strings("KEYS d:*");
    let read = |key: String| {
        let is_hash = rig.call(&format!("TYPE {key}")) == "+hash";
        let mut field = |name| is_hash.then(|| rig.strings(&format!("HGET {key} {name}")).pop())?;
        let squares =
            |it: String| it.bytes().map(|it| (i64::from(it) - i64::from(b'm')).pow(2)).sum();
        let document = Document {
            words: field("t").iter().flat_map(|it| it.split('.')).map(String::from).collect(),
            tag: field("g"),
            number: field("n").map(|it| it.parse()).transpose().ok()?,
            latitude: field("l").map(|it| it[2..].parse().unwrap()),
            distance: field("v").map(squares),
            key: key.clone(),
        };
        is_hash.then_some(document)
    };
    keys.into_iter().filter_map(read).collect()
}

fn compare_with_scan(rig: &mut Rig, rng: &mut SmallRng) {
    let documents = scan(rig);
    let [first, second] = [(); 2].map(|()| *WORDS.choose(rng).unwrap());
    let low = rng.random_range(0..20);
    let has = |it: &Document, word: &str| it.words.iter().any(|it| it == word);
    let is_tagged = |it: &Document| it.tag.as_deref() == Some(second);
    type Test<'a> = &'a dyn Fn(&Document) -> bool;
    let queries: [(String, Test<'_>); 9] = [
        ("*".into(), &|_| true),
        (format!("{first} -@g:{{{second}}}"), &|it| has(it, first) && !is_tagged(it)),
        (format!("\"{first} {second}\""), &|it| {
            it.words.windows(2).any(|it| it == [first, second])
        }),
        ("ki*".into(), &|it| has(it, "kite") || has(it, "kiln")),
        (format!("@n:[({low} 25] | @g:{{{second}}}"), &|it| {
            it.number.is_some_and(|it| it > low && it <= 25) || is_tagged(it)
        }),
        ("ismissing(@n)".into(), &|it| it.number.is_none()),
        ("@l:[0 0 390 km]".into(), &|it| it.latitude.is_some_and(|it| it <= 3.0)),
        ("@v:[VECTOR_RANGE 60 $q]".into(), &|it| it.distance.is_some_and(|it| it <= 60)),
        ("*=>[KNN 99 @v $q]".into(), &|it| it.distance.is_some()),
    ];
    for (query, test) in queries {
        let expected = documents.iter().filter(|it| test(it)).map(|it| it.key.clone());
        assert_eq!(rig.matching(&query), expected.collect(), "{query}");
    }
}

fn random_write(rng: &mut SmallRng) -> String {
    let [key, other] = [(); 2].map(|()| {
        format!("{}:{}", ["d", "d", "d", "e"].choose(rng).unwrap(), rng.random_range(0..KEYS))
    });
    let field = ["t", "g", "n", "l", "v"].choose(rng).unwrap();
    let words = Vec::from_iter((0..rng.random_range(1..5)).map(|_| *WORDS.choose(rng).unwrap()));
    let (text, number) = (words.join("."), rng.random_range(0..30));
    let vector = String::from_iter([(); 2].map(|()| rng.random_range('a'..='z')));
    match rng.random_range(0..20) {
        0..6 => {
            format!("HSET {key} t {text} g {} n {number} l 0,{} v {vector}", words[0], number % 8)
        }
        6..8 => format!("HSET {key} t {text}"),
        8..10 => format!("HSET {key} v {vector}"),
        10 => format!("HSET {key} n {}", words[0]),
        11 => format!("HINCRBY {key} n 1"),
        12 => format!("HDEL {key} {field}"),
        13 => format!("HPEXPIRE {key} {} FIELDS 1 {field}", 1 + number * 10),
        14 => format!("PEXPIRE {key} {}", 1 + number * 10),
        15 => format!("RENAME {key} {other}"),
        16 => format!("COPY {key} {other} REPLACE"),
        17 => format!("MOVE {key} 1"),
        18 => format!("SET {key} text PX 100"),
        _ => format!("DEL {key}"),
    }
}

#[test]
fn every_index_agrees_with_a_scan() {
    for seed in 0..2 {
        let (mut rig, rng) = (Rig::new(ALWAYS), &mut SmallRng::seed_from_u64(seed));
        for step in 0..600 {
            rig.call(&random_write(rng));
            match rng.random_range(0..200) {
                _ if step == 50 => rig.run(&[CREATE]),
                0 => rig.run(&["SWAPDB 0 1"]),
                1 | 2 => rig.run(&["DEBUG RELOAD"]),
                3 | 4 => _ = (rig.call("BGREWRITEAOF"), rig.pass(0)),
                5 | 6 => {
                    rig = rig.after_power_cut();
                    rig.node.finish_loading().unwrap();
                }
                7..20 => rig.now.set(rig.now.get() + 47),
                20..26 if step > 50 => compare_with_scan(&mut rig, rng),
                _ => {}
            }
        }
    }
}

fn filled(settings: &[(&str, &str)], documents: usize) -> Rig {
    let mut rig = Rig::new(settings);
    rig.node.finish_loading().unwrap();
    rig.run(&[CREATE]);
    for n in 0..documents {
        rig.run(&[&format!("HSET d:{n} t kite.word{n} g tag{} n {n}", n % 3)]);
    }
    rig
}

#[test]
fn indexes_count_toward_maxmemory_and_follow_eviction() {
    let mut rig = filled(&[("maxmemory-policy", "allkeys-lru")], 2000);
    let (used, indexed) =
        (rig.node.engine.core.used_memory(), rig.search_info("search_used_memory_indexes"));
    assert!(indexed > 2000 * 100 && used > indexed, "{indexed} of {used}");
    rig.run(&[&format!("CONFIG SET maxmemory {}", used * 9 / 10)]);
    (0..20).for_each(|_| rig.pass(1));
    let left: BTreeSet<_> = rig.strings("KEYS *").into_iter().collect();
    assert!((1..2000).contains(&left.len()), "{} are left", left.len());
    assert_eq!(rig.matching("kite"), left);
    rig.run(&["FLUSHALL"]);
    assert_eq!(
        (rig.call("FT._LIST"), rig.search_info("search_used_memory_indexes")),
        ("*0".into(), 0)
    );
}

#[test]
fn a_user_sees_only_the_keys_that_it_may_read() {
    let mut rig = filled(&[], 12);
    rig.run(&["HSET d:1 v aa", "HSET d:2 v mm", "HSET d:0 n secret"]);
    let theirs = rig.call("FT.AGGREGATE i * LOAD 1 @t WITHCURSOR COUNT 1");
    rig.run(&["ACL SETUSER some on nopass +@all %R~d:1* %W~d:2", "AUTH some x"]);
    assert_eq!(Vec::from_iter(rig.matching("*")), ["d:1", "d:10", "d:11"]);
    assert_eq!(Vec::from_iter(rig.matching("*=>[KNN 1 @v $q]")), ["d:1"]);
    assert_eq!(rig.strings("FT.AGGREGATE i kite GROUPBY 0 REDUCE COUNT 0 AS c"), ["c", "3"]);
    assert_eq!(rig.strings("FT.TAGVALS i g"), ["tag1", "tag2"]);
    assert!(!rig.call("FT.SPELLCHECK i wordx").contains("word2"));
    assert!(!rig.call("FT.INFO i").contains("secret"));
    rig.check(
        &format!("FT.CURSOR READ i {}", theirs.rsplit(':').next().unwrap()),
        "-Cursor not found",
    );
    rig.check("FT.DROPINDEX i DD", "-NOPERM No permissions to access a key");
    rig.check("FT.CREATE mine PREFIX 1 d:10 SCHEMA t TEXT", "+OK");
    for options in ["PREFIX 1 d:", "PREFIX 1 d:10 TEMPORARY 1"] {
        assert!(
            rig.call(&format!("FT.CREATE wider {options} SCHEMA t TEXT")).starts_with("-NOPERM")
        );
    }
    rig.run(&["ACL SETUSER elsewhere on nopass +@all ~* db=1", "SELECT 1", "AUTH elsewhere x"]);
    assert!(rig.matching("*").is_empty());
}

#[test]
fn a_cursor_gives_each_row_once_and_lapses_when_idle() {
    let mut rig = filled(&[], 5);
    let open = "FT.AGGREGATE i * LOAD 1 @n WITHCURSOR COUNT 2 MAXIDLE 500";
    let read = |reply: String| format!("FT.CURSOR READ i {}", reply.rsplit(':').next().unwrap());
    let next = read(rig.call(open));
    rig.run(&["DEL d:2"]);
    assert_eq!(rig.strings(&next), ["n", "2", "n", "3"]);
    assert!(rig.call(&next).ends_with("$1 4 :0"));
    rig.check(&next, "-Cursor not found");
    let next = read(rig.call(open));
    rig.pass(600);
    rig.check(&next, "-Cursor not found");
}

#[test]
fn a_temporary_index_takes_its_documents_with_it() {
    let mut rig = filled(ALWAYS, 0);
    rig.run(&[
        "FT.CREATE brief PREFIX 1 b: TEMPORARY 2 SCHEMA t TEXT",
        "HSET b:1 t kite",
        "HSET d:1 t kite",
    ]);
    rig.pass(1500);
    rig.check("FT.SEARCH brief kite NOCONTENT", "*2 :1 $3 b:1");
    rig.pass(1500);
    rig.check("DBSIZE", ":2");
    rig.pass(1000);
    let mut rig = rig.after_power_cut();
    rig.node.finish_loading().unwrap();
    assert_eq!((rig.call("FT._LIST"), rig.strings("KEYS *")), ("*1 +i".into(), vec!["d:1".into()]));
}

#[test]
fn a_long_query_answers_as_of_its_start_and_only_its_own_wait() {
    let mut rig = filled(&[], 2000);
    rig.node.engine.core.allow_long_queries();
    let asker = rig.node.engine.core.connect(Peer::default());
    let query = split_words(b"FT.SEARCH i kite SORTBY t DESC LIMIT 0 1 RETURN 1 n").unwrap();
    let ask = |rig: &mut Rig| {
        rig.node.engine.call(asker, query.as_request());
        assert_eq!(rig.node.engine.core.state(asker), ClientState::Waiting);
        rig.node.engine.core.next_long_query().unwrap()
    };
    let abandoned = ask(&mut rig);
    rig.node.engine.core.unpark(asker, |_| ());
    let long = ask(&mut rig);
    rig.run(&["HSET d:999 n 7", "FT.DROPINDEX i DD"]);
    for (query, expected) in [(abandoned, ""), (long, "*3 :2000 $5 d:999 *2 $1 n $3 999 ")] {
        let core = &mut rig.node.engine.core;
        core.finish_long_query(query.run(&Default::default));
        assert_eq!(
            String::from_utf8(core.output(asker).take_bytes()).unwrap().replace("\r\n", " "),
            expected
        );
    }
}

#[test]
fn definitions_come_back_from_either_container() {
    for name in ["dump.snap", "dump.rdb"] {
        let mut rig = filled(&[("dbfilename", name)], 3);
        rig.run(&[
            "FT.ALTER i SCHEMA ADD x TAG",
            "FT.ALIASADD other i",
            "FT.SYNUPDATE i birds kite hawk",
        ]);
        rig.run(&["FT.DICTADD words alpha", "HSET d:1 x y", "SAVE"]);
        let mut rig = rig.after_power_cut();
        rig.node.finish_loading().unwrap();
        rig.check("FT.SEARCH other 'hawk @x:{y}' NOCONTENT", "*2 :1 $3 d:1");
        rig.check("FT.DICTDUMP words", "*1 $5 alpha");
    }
}

fn loaded(name: &str, file: &[u8]) -> Rig {
    let disk = SimulatedDisk::new(0);
    disk.put(format!("data/{name}"), file);
    let mut rig = Rig::open(disk, config(&[("dbfilename", name)]), START).unwrap();
    rig.node.finish_loading().unwrap();
    rig
}

#[test]
fn version_1_of_our_form_is_loaded() {
    let mut rig = loaded("dump.snap", include_bytes!("search-v1.snap"));
    assert_eq!(Vec::from_iter(rig.matching("hawk=>[KNN 1 @v $q]")), ["d:2"]);
    rig.check("FT.SEARCH other * NOCONTENT LIMIT 0 0", "*1 :3");
    rig.check("FT.DICTDUMP words", "*1 $5 alpha");
}

/// Redis Stack 7.4 wrote the file.
#[test]
fn the_definitions_in_a_file_of_redis_are_loaded() {
    let mut rig = loaded("dump.rdb", include_bytes!("search-definitions.rdb"));
    let query = "(hund @g:{Rot} @n:[1 2])=>[KNN 1 @v $q]";
    rig.check(
        &format!("FT.SEARCH other '{query}' PARAMS 2 q abcd DIALECT 2 NOCONTENT"),
        "*2 :1 $3 d:1",
    );
    rig.check("FT.SEARCH i 'und|@g:{rot}' DIALECT 2", "*1 :0");
    rig.check("FT.SEARCH j '@tags:{b}' NOCONTENT", "*2 :1 $3 j:1");
    rig.check("FT.SUGGET s he WITHPAYLOADS", "*2 $5 hello $1 p");
    rig.check("FT.DICTDUMP words", "*1 $5 alpha");
}

#[test]
fn a_query_past_a_limit_is_an_error() {
    let mut rig = filled(&[("max-reply-size", "1mb")], 300);
    let (deep, long) = ("(".repeat(9999), "a|".repeat(100_001));
    let doubling = "APPLY \"format('%s%s', @t, @t)\" AS t ".repeat(30);
    for (query, error) in [
        (format!("FT.SEARCH i {deep}"), "-Syntax error at offset 64: nested more than 64 deep"),
        (
            format!("FT.SEARCH i {long} DIALECT 2"),
            "-Syntax error at offset 200000: more than 100000 parts",
        ),
        (
            format!("FT.AGGREGATE i * FILTER {deep}"),
            "-Syntax error at offset 64: nested more than 64 deep",
        ),
        (
            format!("FT.AGGREGATE i * {doubling}"),
            "-The query would hold more than 1048576 bytes of results",
        ),
    ] {
        assert_eq!(rig.call(&query), error);
    }
    assert_eq!(rig.matching("word*").len(), 200);

    rig.node.engine.core.allow_long_queries();
    let query = format!("FT.SEARCH i '{}' TIMEOUT 50", "-@g:{tag1} ".repeat(9000));
    rig.node.engine.call(rig.client, split_words(query.as_bytes()).unwrap().as_request());
    let core = &mut rig.node.engine.core;
    let answer = core.next_long_query().unwrap().run(&|| Duration::from_millis(51));
    core.finish_long_query(answer);
    assert_eq!(core.output(rig.client).take_bytes(), b"-Timeout limit was reached\r\n");
}

#[test]
fn a_hybrid_query_fuses_ranks_or_scores() {
    let mut rig = filled(&[], 0);
    rig.run(&["HSET d:1 t kite.kite v aa", "HSET d:2 t kite v mn", "HSET d:3 t otter v mm"]);
    let query = "FT.HYBRID i SEARCH kite SCORER DISMAX VSIM @v $q KNN 2 K 2 PARAMS 2 q mm COMBINE";
    for (method, expected) in [
        ("RRF 2 CONSTANT 0", [("d:1", "1"), ("d:2", "1"), ("d:3", "1")]),
        ("LINEAR 4 ALPHA 0.25 BETA 2", [("d:3", "2"), ("d:2", "1.25"), ("d:1", "0.5")]),
    ] {
        let expected = expected.map(|(key, score)| ["__key", key, "__score", score]).concat();
        assert_eq!(rig.strings(&format!("{query} {method}"))[2..14], expected);
    }
}
