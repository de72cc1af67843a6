//! Finding the writes that a Redis or Valkey replica could not apply.
//!
//! It would log such a command, skip it, and go on acknowledging. So nothing is sent to it unless
//! it is listed here, or belongs to a type that the replica can hold.

use std::collections::HashMap;
use std::sync::LazyLock;

use redkite_engine::config::RedisRelease::{self, V6_2, V7_0, V7_4, V8_0, V8_2, V8_4, V8_6, V8_8};
use redkite_persistence::{Error, Recipient, dump};
use redkite_protocol::{Batch, Parser, ParserLimits, Request};
use redkite_replication::History;

use super::foreign::Abilities;

/// What a stream may hold, by the first release that knows it. A replica passes on its primary's
/// stream, so some of these are not among our own effects.
const COMMANDS: [(RedisRelease, &str); 8] = [
    (
        V6_2,
        "append bitfield bitop copy decr decrby del eval evalsha exec expire expireat flushall \
         flushdb geoadd georadius georadiusbymember geosearchstore getdel getset hdel hincrby \
         hmset hset hsetnx incr incrby linsert lmove lpop lpush lpushx lrem lset ltrim move mset \
         msetnx multi persist pexpire pexpireat pfadd pfcount pfdebug pfmerge ping psetex publish \
         rename renamenx replconf restore restore-asking rpop rpoplpush rpush rpushx sadd script \
         sdiffstore select set setbit setex setnx setrange sinterstore smove sort srem \
         sunionstore swapdb unlink xack xadd xclaim xdel xgroup xreadgroup xsetid xtrim zadd \
         zdiffstore zincrby zinterstore zpopmax zpopmin zrangestore zrem zremrangebylex \
         zremrangebyrank zremrangebyscore zunionstore",
    ),
    (V7_0, "function lmpop spublish zmpop"),
    (V7_4, "hpersist hpexpireat"),
    (V8_0, "hgetdel hgetex hsetex"),
    (V8_2, "xackdel xdelex"),
    (V8_4, "delex msetex"),
    (V8_6, "xcfgset xidmprecord"),
    (V8_8, "increx xnack"),
];
const VALKEY_RDB: u16 = 80;

static FIRST_RELEASES: LazyLock<HashMap<&[u8], RedisRelease>> = LazyLock::new(|| {
    let each = |(release, names): (_, &'static str)| {
        names.split(' ').map(move |it| (it.as_bytes(), release))
    };
    COMMANDS.into_iter().flat_map(each).collect()
});

/// Why a replica with these `abilities` cannot take the stream from `offset` on, if it cannot.
pub(super) fn objection(history: &History, offset: u64, abilities: Abilities) -> Option<String> {
    let (stream, recipient) = (history.backlog()?.copy_from(offset), abilities.recipient());
    let (mut parser, mut batch, mut rest) = (Parser::default(), Batch::default(), &stream[..]);
    let mut name = Vec::new();
    while parser.parse(rest, ParserLimits::NONE, &mut batch).is_ok() && batch.consumed() > 0 {
        for request in batch.requests(rest) {
            name.clear();
            name.extend(request[0].iter().map(u8::to_ascii_lowercase));
            if let Err(objection) = review(&name, request, abilities, &recipient) {
                return Some(objection);
            }
        }
        rest = &rest[batch.consumed()..];
    }
    None
}

fn review(
    name: &[u8],
    request: Request<'_>,
    abilities: Abilities,
    recipient: &Recipient,
) -> Result<(), String> {
    let key = request.get(1).unwrap_or_default();
    let lacks = |kind| Err(Error::NotPortable { key: key.to_vec(), kind }.to_string());
    let is_understood = match (FIRST_RELEASES.get(name), payload(name, request)) {
        (Some(&release), _) if release.max(of_options(name, request)) > abilities.release => false,
        (Some(_), None) => !abilities.is_valkey || !has_hexadecimal_score(name, request),
        (Some(_), Some(payload)) => {
            recipient.lacks_payload(payload).map_or(Ok(()), lacks)?;
            let version = dump::version(payload).unwrap_or_default();
            version <= recipient.rdb_version || version == VALKEY_RDB && abilities.has_valkey_rdb
        }
        (None, _) => {
            recipient.lacks_command(name).map_or(Ok(()), lacks)?;
            Recipient::is_typed_command(name)
        }
    };
    is_understood.then_some(()).ok_or_else(|| {
        let (command, key) = (request[0].escape_ascii(), key[..key.len().min(200)].escape_ascii());
        format!("it cannot apply this {command} of \"{key}\"")
    })
}

fn payload<'a>(name: &[u8], request: Request<'a>) -> Option<&'a [u8]> {
    match name {
        b"restore" | b"restore-asking" => request.get(3),
        b"function" if request.get(1)?.eq_ignore_ascii_case(b"restore") => request.get(2),
        _ => None,
    }
}

/// The first release that knows the options of an older command.
fn of_options(name: &[u8], request: Request<'_>) -> RedisRelease {
    let is = |index: usize, words: &[&str]| {
        let found = request.get(index).unwrap_or_default();
        words.iter().any(|word| found.eq_ignore_ascii_case(word.as_bytes()))
    };
    let has = |from: usize, words: &[&str]| (from..request.len()).any(|index| is(index, words));
    let has_capitals = |index: usize| request[index].iter().any(u8::is_ascii_uppercase);
    match name {
        b"set" if has(3, &["ifeq", "ifne", "ifdeq", "ifdne"]) => V8_4,
        b"bitop" if !is(1, &["and", "or", "xor", "not"]) => V8_2,
        b"zunionstore" | b"zinterstore"
            if (4..request.len()).any(|at| is(at, &["aggregate"]) && is(at + 1, &["count"])) =>
        {
            V8_8
        }
        b"pexpireat" | b"xsetid" if request.len() > 3 => V7_0,
        b"geosearchstore" | b"georadius" | b"georadiusbymember"
            if (4..request.len())
                .any(|at| is(at, &["m", "km", "ft", "mi"]) && has_capitals(at)) =>
        {
            V7_0
        }
        b"xgroup" if has(5, &["entriesread"]) => V7_0,
        b"xadd" | b"xtrim" => {
            let (mut at, mut release) = (2, V6_2);
            loop {
                if is(at, &["idmp", "idmpauto"]) {
                    return V8_6;
                } else if is(at, &["keepref", "delref", "acked"]) {
                    release = V8_2;
                } else if is(at, &["maxlen", "minid", "limit"]) {
                    at += 1 + usize::from(is(at + 1, &["=", "~"]));
                } else if !is(at, &["nomkstream"]) {
                    return release;
                }
                at += 1;
            }
        }
        _ => V6_2,
    }
}

/// Redis reads `0x10` as a score, and Valkey does not. A member may well look the same.
fn has_hexadecimal_score(name: &[u8], request: Request<'_>) -> bool {
    let (len, mut words) = (request.len(), request.iter());
    let scores = match name {
        b"zadd" => {
            let options = words.skip(2).take_while(|it| {
                it.iter().all(u8::is_ascii_alphabetic)
                    && !it.to_ascii_lowercase().starts_with(b"inf")
            });
            (2 + options.count()..len).step_by(2)
        }
        b"zincrby" => (2..3).step_by(1),
        b"zremrangebyscore" => (2..4).step_by(1),
        b"zrangestore" => (3..5).step_by(1),
        b"zunionstore" | b"zinterstore" => {
            (words.position(|it| it.eq_ignore_ascii_case(b"weights")).unwrap_or(len)..len)
                .step_by(1)
        }
        _ => return false,
    };
    scores.filter_map(|index| request.get(index)).any(|score| {
        let digits = score.iter().skip_while(|byte| b"(+-".contains(byte));
        digits.take(2).map(u8::to_ascii_lowercase).eq(*b"0x")
    })
}

#[cfg(test)]
mod tests {
    use redkite_protocol::write_command;
    use redkite_replication::StreamId;

    use super::*;

    fn is_sent(words: &[&[u8]], abilities: Abilities) -> bool {
        let (mut history, mut bytes) = (History::recording(StreamId::NONE, 0), Vec::new());
        write_command(&mut bytes, words);
        history.append(&bytes);
        objection(&history, 0, abilities).is_none()
    }

    #[test]
    fn a_write_goes_to_the_releases_that_know_it_and_to_no_older_one() {
        for (command, expected) in [
            ("set k ifeq PXAT 5", Some(V6_2)),
            ("XADD k MINID = 5-0 6-0 IDMP DELREF", Some(V6_2)),
            ("XGROUP SETID k g 0 ENTRIESREAD 1", Some(V7_0)),
            ("GEORADIUS a 1 1 5 km STORE b", Some(V6_2)),
            ("GEORADIUS a 1 1 5 KM STORE b", Some(V7_0)),
            ("HPEXPIREAT k 5 FIELDS 1 f", Some(V7_4)),
            ("XADD k MINID 5-0 DELREF 6-0 f v", Some(V8_2)),
            ("BITOP DIFF a b c", Some(V8_2)),
            ("XADD k IDMP p m 6-0 f v", Some(V8_6)),
            ("ZUNIONSTORE a 1 b AGGREGATE COUNT", Some(V8_8)),
            ("BF.ADD k v", None),
            ("DELIFEQ k v", None),
        ] {
            let words: Vec<_> = command.split(' ').map(str::as_bytes).collect();
            let mut releases = COMMANDS.into_iter().map(|(release, _)| release);
            let first = releases.find(|&release| is_sent(&words, Abilities::of_redis(release)));
            assert_eq!(first, expected, "{command}");
        }
    }

    #[test]
    fn valkey_is_sent_a_hexadecimal_member_but_no_such_score() {
        for (command, expected) in
            [("ZADD z NX inf 0xab 1 0xcd", true), ("ZADD z CH 1 a -0X10 b", false)]
        {
            let words: Vec<_> = command.split(' ').map(str::as_bytes).collect();
            assert_eq!(is_sent(&words, Abilities::of_valkey(9)), expected, "{command}");
        }
    }

    #[test]
    fn a_payload_goes_only_where_its_version_is_read() {
        let takes = |version, abilities| {
            is_sent(&[b"RESTORE", b"k", b"0", &dump::seal(b"\0\x01v".to_vec(), version)], abilities)
        };
        assert!(takes(9, Abilities::of_redis(V6_2)) && !takes(10, Abilities::of_redis(V6_2)));
        assert!(takes(80, Abilities::of_valkey(9)) && !takes(12, Abilities::of_valkey(9)));
    }
}
