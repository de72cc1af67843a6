//! Commands that give the same data on any server, in every encoding.

use anyhow::Result;
use redkite_harness::Client;

/// The newest feature that a data set uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Features {
    /// What version 11 of RDB holds.
    Common,
    FieldDeadlines,
    /// Idempotent producers and released entries.
    RedisStreams,
}

pub const LIBRARY: &str = "#!lua name=lib\nredis.register_function('f', function() return 7 end)";
const LATER: u64 = 4_102_444_800_000;

pub fn fill(client: &mut Client, features: Features) -> Result<()> {
    client.ok(["FUNCTION", "LOAD", LIBRARY])?;
    fill_keys(client, features)
}

pub fn fill_keys(client: &mut Client, features: Features) -> Result<()> {
    client.ok([&b"SET"[..], b"\0\xff\r\n", b""])?;
    for (db, size) in [(0, 6), (5, 700)] {
        for command in commands(db, size, features) {
            client.ok(command.split(' '))?;
        }
    }
    client.ok(["SELECT", "0"]).map(drop)
}

fn commands(db: u32, size: i64, features: Features) -> Vec<String> {
    let each = |item: &dyn Fn(i64) -> String| (1..=size).map(item).collect::<Vec<_>>().join(" ");
    // Every width of integer, and both signs.
    let number = |n: i64| (-3_i64).wrapping_pow(n as u32 * 7 % 40) + n;
    let long = "compressible".repeat(size as usize * 3);
    let mut commands = vec![
        format!("SELECT {db}"),
        format!("MSET small -7 wide {} padded 007 long {long}", i64::MIN),
        format!("SET expiring v PXAT {LATER}"),
        format!("SETBIT bitmap {} 1", size * 9000),
        format!("PFADD uniques {}", each(&|n| format!("user{n}"))),
        "GEOADD places 13.361389 38.115556 a 15.087269 37.502669 b".to_owned(),
        format!("RPUSH list {} {long}", each(&|n| format!("item{n} {}", number(n)))),
        format!("SADD set {}", each(&|n| format!("member{n}"))),
        format!("SADD numbers {}", each(&|n| number(n).to_string())),
        format!("ZADD ranked -inf low inf high {}", each(&|n| format!("{} m{n}", n as f64 / 3.0))),
        format!("HSET hash {}", each(&|n| format!("field{n} {}", number(n)))),
        format!("PEXPIREAT hash {LATER}"),
        "XGROUP CREATE empty nobody $ MKSTREAM".to_owned(),
    ];
    commands.extend((1..=size).map(|n| {
        let name = if n % 4 == 0 { "other" } else { "name" };
        format!("XADD stream {}-{} {name} {} text t{n}", LATER + n as u64, 1000 - n, number(n))
    }));
    let id = |n: u64| format!("{}-{}", LATER + n, 1000 - n);
    commands.extend([
        "XGROUP CREATE stream workers 0".to_owned(),
        "XGROUP CREATECONSUMER stream workers idle".to_owned(),
        "XREADGROUP GROUP workers busy COUNT 5 STREAMS stream >".to_owned(),
        format!("XACK stream workers {}", id(2)),
        format!("XDEL stream {}", id(2)),
    ]);
    if features >= Features::FieldDeadlines {
        commands.extend([
            "COPY hash timed".to_owned(),
            format!("HPEXPIREAT timed {} FIELDS 2 field1 field3", LATER - 9),
            format!("HPEXPIREAT timed {} FIELDS 1 field2", LATER - 70_000),
        ]);
    }
    if features >= Features::RedisStreams {
        commands.extend([
            "XCFGSET stream IDMP-DURATION 5000 IDMP-MAXSIZE 50".to_owned(),
            format!("XIDMPRECORD stream producer message {}", id(3)),
            "COPY stream released".to_owned(),
            format!("XNACK released workers FAIL IDS 2 {} {}", id(4), id(1)),
        ]);
    }
    commands
}
