//! The expected replies are RedisBloom's.

use redkite_protocol::{OwnedRequest, Version};

use crate::{Session, WRONG_TYPE};

#[test]
fn a_filter_is_made_on_first_use_and_grows() {
    Session::new().check(&[
        ("BF.EXISTS f a", ":0"),
        ("BF.CARD f", ":0"),
        ("BF.INFO f", "-ERR not found"),
        ("BF.ADD f a", ":1"),
        ("BF.MADD f a b b", "*3 :0 :1 :0"),
        ("BF.MEXISTS f a b c", "*3 :1 :1 :0"),
        ("BF.CARD f", ":2"),
        ("BF.INFO f capacity", "*1 :100"),
        ("TYPE f", "+MBbloom--"),
        ("BF.INSERT g CAPACITY 2 ERROR 0.001 EXPANSION 3 ITEMS a b c", "*3 :1 :1 :1"),
        ("BF.INFO g CAPACITY", "*1 :8"),
        ("BF.INFO g FILTERS", "*1 :2"),
        ("BF.INSERT g NOCREATE CAPACITY 9 ITEMS ITEMS", "*1 :1"),
        ("BF.INSERT h NOCREATE ITEMS a", "-ERR not found"),
    ]);
}

#[test]
fn a_full_filter_that_does_not_scale_refuses_new_items() {
    let mut session = Session::new();
    session.check(&[
        ("BF.RESERVE f 0.001 2 NONSCALING", "+OK"),
        ("BF.RESERVE f 0.1 9", "-ERR item exists"),
        ("BF.MADD f a b c d", "*3 :1 :1 -ERR non scaling filter is full"),
        ("BF.ADD f a", ":0"),
        ("BF.ADD f c", "-ERR non scaling filter is full"),
    ]);
    let size = session.run("BF.INFO f SIZE").split_off(3);
    let expected = format!(
        "*10 +Capacity :2 +Size {size} +Number of filters :1 +Number of items inserted :2 +Expansion rate $-1"
    );
    session.check(&[("BF.INFO f", &expected)]);
}

#[test]
fn resp3_has_booleans_and_maps() {
    Session { version: Version::Resp3, ..Session::new() }.check(&[
        ("BF.ADD f a", "#t"),
        ("BF.MEXISTS f a b", "*2 #t #f"),
        ("BF.INFO f EXPANSION", "%1 +Expansion rate :2"),
    ]);
}

#[test]
fn bad_requests_create_nothing() {
    Session::new().check(&[
        ("BF.RESERVE f x 1", "-ERR bad error rate"),
        ("BF.RESERVE f 1 1", "-ERR error rate must be in the range (0.000000, 1.000000)"),
        ("BF.RESERVE f 0.1 x", "-ERR bad capacity"),
        ("BF.RESERVE f 0.1 0", "-ERR capacity must be in the range [1, 1073741824]"),
        ("BF.RESERVE f 0.1 1 EXPANSION", "-ERR no expansion"),
        ("BF.RESERVE f 0.1 1 EXPANSION -1", "-ERR expansion must be in the range [0, 32768]"),
        ("BF.RESERVE f 0.1 1 EXPANSION 2 NONSCALING", "-Nonscaling filters cannot expand"),
        ("BF.INSERT f ERROR 2 ITEMS a", "-Bad error rate"),
        ("BF.INSERT f CAPACITY 0 ITEMS a", "-Bad capacity"),
        ("BF.INSERT f WHAT ITEMS a", "-Unknown argument received"),
        ("BF.INSERT f NOCREATE ITEMS", "-ERR wrong number of arguments for 'bf.insert' command"),
        ("BF.LOADCHUNK f 1 junk", "-ERR received bad data"),
        ("BF.LOADCHUNK f 5 junk", "-ERR not found"),
        ("EXISTS f", ":0"),
        ("SET s v", "+OK"),
        ("BF.ADD s a", WRONG_TYPE),
        ("BF.RESERVE s 0.1 1", WRONG_TYPE),
        ("BF.EXISTS s a", ":0"),
    ]);
}

#[test]
fn scandump_and_loadchunk_copy_a_filter() {
    let items = (0..200).map(|n| n.to_string()).collect::<Vec<_>>().join(" ");
    for capacity in [10, 1_000_000] {
        let mut session = Session::new();
        session.run(&format!("BF.INSERT from CAPACITY {capacity} ERROR 0.00001 ITEMS {items}"));
        let mut iterator = String::from("0");
        loop {
            let reply = session.call(&["BF.SCANDUMP", "from", &iterator].into_iter().collect());
            let lines: Vec<_> = reply.splitn(4, |&byte| byte == b'\n').collect();
            iterator = str::from_utf8(&lines[1][1..]).unwrap().trim_end().into();
            if iterator == "0" {
                break;
            }
            let mut load: OwnedRequest = ["BF.LOADCHUNK", "to", &iterator].into_iter().collect();
            load.push(lines[3].strip_suffix(b"\r\n").unwrap());
            assert_eq!(session.call(&load), b"+OK\r\n");
        }
        let info = session.run("BF.INFO from");
        session.check(&[
            ("BF.INFO to", &info),
            (&format!("BF.MEXISTS to {items} absent"), &format!("*201{} :0", " :1".repeat(200))),
            ("BF.LOADCHUNK to 3 junk", "-ERR received bad data"),
            ("BF.LOADCHUNK to -1 junk", "-ERR received bad data"),
            ("BF.SCANDUMP to -1", "*2 :0 $0"),
        ]);
    }
}
