//! A query on any node of a cluster answers as one server with all the keys does, or fails.

use anyhow::{Result, ensure};
use redkite_harness::cluster::wait_for;
use redkite_harness::transcript::split_words;
use redkite_harness::{Client, Protocol, Server, Value};

use super::data::primaries;
use crate::compat::Subject;

const CREATE: &str = "FT.CREATE i SCHEMA t TEXT g TAG n NUMERIC \
    v VECTOR FLAT 6 TYPE UINT8 DIM 1 DISTANCE_METRIC L2";
const COUNT: &str = "FT.SEARCH i * LIMIT 0 0";
const QUERIES: &[&str] = &[
    COUNT,
    "FT.SEARCH i kite SORTBY n DESC LIMIT 5 7 HIGHLIGHT",
    "FT.SEARCH i '@g:{g1}=>[KNN 6 @v $q AS d]' PARAMS 2 q ! DIALECT 2 SORTBY d RETURN 1 d",
    "FT.SEARCH i '*=>[KNN 6 @v $q]' PARAMS 2 q ! DIALECT 2 SORTBY n DESC LIMIT 1 3 NOCONTENT",
    "FT.AGGREGATE i kite GROUPBY 1 @g REDUCE AVG 1 @n REDUCE TOLIST 1 @t SORTBY 1 @g",
    "FT.AGGREGATE i * SORTBY 2 @n DESC MAX 3 LOAD * APPLY upper(@t) AS u",
    "FT.AGGREGATE i '*=>[KNN 4 @v $q AS d]' PARAMS 2 q ! DIALECT 2 LOAD 1 @__key",
    "FT.HYBRID i SEARCH '@n:[50 50]' VSIM @v $q KNN 2 K 3 COMBINE LINEAR 0 LOAD 2 @n @__score PARAMS 2 q !",
    "FT.TAGVALS i g",
];
const LABEL_QUERIES: &[&str] = &[
    "TS.QUERYINDEX site=x",
    "TS.MGET WITHLABELS FILTER site=x room!=r1",
    "TS.MRANGE - + SELECTED_LABELS room wing FILTER site=x",
    "TS.MREVRANGE - + COUNT 2 AGGREGATION avg,max 20 FILTER room=(r0,r2)",
    "TS.MRANGE - + WITHLABELS FILTER site=x GROUPBY room REDUCE sum",
    "TS.MREVRANGE - + COUNT 2 AGGREGATION first 20 FILTER site=x GROUPBY room REDUCE max",
    "TS.MRANGE - + FILTER site=nowhere",
];

fn call(client: &mut Client, command: &str) -> Result<Value> {
    client.call(split_words(command)?)
}

/// The reply as text, without the time that FT.HYBRID ends with.
fn answer(client: &mut Client, command: &str) -> Result<String> {
    let reply = call(client, command)?.to_string();
    Ok(reply.split("execution_time").next().unwrap_or_default().into())
}

fn require_start(client: &mut Client, command: &str, start: &str) -> Result<()> {
    let reply = answer(client, command)?;
    ensure!(reply.starts_with(start), "`{command}` gave {reply}, and not {start}");
    Ok(())
}

pub fn covers_every_shard(subject: &Subject) -> Result<()> {
    let (mut cluster, whole) = (subject.cluster(1, &[])?, Server::start(&subject.program, &[])?);
    let (ports, mut router, mut expected) = (cluster.ports(), cluster.router(), whole.connect()?);
    let shards = primaries(ports[0])?;
    let mut first = Client::connect(shards[0].port)?;
    require_start(&mut first, CREATE, "+OK")?;
    require_start(&mut first, CREATE, "(error) Index already exists")?;
    require_start(&mut expected, CREATE, "+OK")?;
    for n in 0..60u8 {
        let text = ["red.kite", "kites", "otter"][usize::from(n % 3)];
        let write = format!("HSET d:{n} t {text} g g{} n {n} v {}", n % 4, char::from(b'0' + n));
        let write = Vec::from_iter(write.split(' '));
        router.ok(&write).and(expected.ok(&write))?;
    }
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        expected = expected.speaking(protocol)?;
        for &port in &ports {
            let mut client = Client::connect(port)?.speaking(protocol)?;
            wait_for("a replica to have the index", || client.ok(["FT.INFO", "i"]))?;
            for query in QUERIES {
                let wanted = answer(&mut expected, query)?;
                ensure!(!wanted.starts_with("(error)"), "`{query}` gave {wanted}");
                require_start(&mut client, query, &wanted)?;
            }
        }
    }

    let mut restricted = Client::connect(shards[0].port)?;
    require_start(&mut restricted, "ACL SETUSER some on nopass +@all ~d:1?", "+OK")?;
    require_start(&mut restricted, "AUTH some x", "+OK")?;
    require_start(&mut restricted, COUNT, "[10]")?;
    require_start(&mut restricted, "FT._PART 2 1 * FT.SEARCH i *", "(error) NOPERM")?;

    let mut second = Client::connect(shards[1].port)?;
    require_start(&mut second, "FT._HERE FT.DROPINDEX i", "+OK")?;
    require_start(&mut first, COUNT, "(error) i: no such index (on shard")?;
    require_start(&mut first, CREATE, "+OK")?;
    require_start(&mut first, COUNT, "[60]")?;

    let slot = (0..16_384).find(|slot| {
        second.ok(["CLUSTER", "SETSLOT", &slot.to_string(), "IMPORTING", &shards[0].id]).is_ok()
    });
    require_start(&mut first, COUNT, "(error) TRYAGAIN")?;
    second.ok(["CLUSTER", "SETSLOT", &slot.unwrap_or_default().to_string(), "STABLE"])?;
    wait_for("the slot to settle", || require_start(&mut first, COUNT, "[60]"))?;

    cluster.node(shards[1].port)?.kill()?;
    let reply = answer(&mut first, COUNT)?;
    ensure!(
        reply.starts_with("(error)") || reply == "[60]",
        "with a shard down, the count was {reply}"
    );
    Ok(())
}

pub fn labels_cover_every_shard(subject: &Subject) -> Result<()> {
    const KEYS: &str = "TS.QUERYINDEX site=x";
    let (mut cluster, whole) = (subject.cluster(0, &[])?, Server::start(&subject.program, &[])?);
    let (ports, mut router, mut expected) = (cluster.ports(), cluster.router(), whole.connect()?);
    let samples = (0..120).map(|n| (n % 20, n / 20 * 10 + n % 3, f64::from(n) / 7.0));
    let adds = samples.map(|(key, time, value)| {
        format!("TS.ADD s:{key} {time} {value} LABELS site x room r{}", key % 3)
    });
    for write in adds.chain(["TS.CREATE empty LABELS site x".into()]) {
        let write = Vec::from_iter(write.split(' '));
        router.ok(&write).and(expected.ok(&write))?;
    }
    let mut first = Client::connect(ports[0])?;
    let own = first.ok(["DBSIZE"])?.integer()?;
    ensure!(call(&mut first, KEYS)?.items().len() as i64 == own, "it covered other shards unasked");

    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        expected = expected.speaking(protocol)?;
        for &port in &ports {
            let mut client = Client::connect(port)?.speaking(protocol)?;
            require_start(&mut client, "TIMESERIES.REFRESHCLUSTER", "+OK")?;
            for query in LABEL_QUERIES {
                require_start(&mut client, query, &expected.ok(split_words(query)?)?.to_string())?;
            }
        }
    }
    require_start(&mut first, "TS.MRANGE - + FILTER room!=r1", "(error) ERR TSDB: please provide")?;

    let mut restricted = Client::connect(ports[0])?;
    require_start(&mut restricted, "ACL SETUSER some on nopass +@all ~s:[12]", "+OK")?;
    require_start(&mut restricted, "AUTH some x", "+OK")?;
    require_start(&mut restricted, KEYS, r#"["s:1", "s:2"]"#)?;
    require_start(&mut restricted, "TS.MGET FILTER site=x", "(error) NOPERM")?;
    require_start(&mut restricted, &format!("TS._PART {KEYS}"), "(error) NOPERM")?;

    cluster.node(ports[1])?.kill()?;
    require_start(&mut first, KEYS, "(error) CLUSTERDOWN")
}
