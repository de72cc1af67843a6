//! Removes from replies what two correct servers need not agree on: order, chance and the time.

use redkite_harness::Value;

use super::sequence::relayed;
use super::{Command, has_word, name_of};

/// Deadlines from here on were given as absolute times, and must match exactly.
const FAR_SECONDS: i64 = 4_000_000_000;

/// Pairs each reply with its command, taking the results of an `EXEC` apart, and normalises it.
pub fn normalise(commands: &[Command], replies: Vec<Value>) -> Vec<(&Command, Value)> {
    let (mut results, mut queued) = (Vec::new(), Vec::new());
    for (command, reply) in commands.iter().zip(replies) {
        match (name_of(command).as_str(), reply) {
            (_, Value::Simple(text)) if text == b"QUEUED" => queued.push(command),
            ("EXEC", Value::Array(items)) if items.len() == queued.len() => {
                results.extend(queued.drain(..).zip(items));
            }
            (name, reply) => {
                if matches!(name, "EXEC" | "DISCARD") {
                    queued.clear();
                }
                results.push((command, reply));
            }
        }
    }
    for (command, reply) in &mut results {
        match reply {
            // An argument that we quote in an error is made valid UTF-8.
            Value::Error(text) => {
                *text = String::from_utf8_lossy(text).into_owned().into();
                super::documents::loosen_error(text);
            }
            _ => loosen(relayed(command), reply),
        }
    }
    results
}

fn loosen(command: &[Vec<u8>], reply: &mut Value) {
    reply.sort_if_unordered(command);
    let name = name_of(command);
    super::documents::loosen(&name, command, reply);
    if ["AROP", "BZ", "GEO", "Z"].iter().any(|start| name.starts_with(start)) {
        reply.visit(&mut shorten_float);
    }
    match name.as_str() {
        "TTL" | "HTTL" => reply.visit(&mut |part| round(part, 100, i64::MAX)),
        "PTTL" | "HPTTL" => reply.visit(&mut |part| round(part, 100_000, i64::MAX)),
        "EXPIRETIME" | "HEXPIRETIME" => reply.visit(&mut |part| round(part, 100, FAR_SECONDS)),
        "PEXPIRETIME" | "HPEXPIRETIME" => reply.visit(&mut round_deadline),
        "DUMP" | "HRANDFIELD" | "RANDOMKEY" | "SPOP" | "SRANDMEMBER" | "ZRANDMEMBER" => {
            keep_shape(reply);
        }
        "SCAN" | "HSCAN" | "SSCAN" | "ZSCAN" if !scans_everything(command) => *reply = Value::Nil,
        "SORT" | "SORT_RO" if sort_may_tie(command) => *reply = Value::Nil,
        // Which strings Redis embeds depends on its allocator's sizes.
        "OBJECT" if reply.bytes().is_ok_and(|name| name == b"embstr") => {
            *reply = Value::Bulk("raw".into())
        }
        "TS.INFO" => forget_series_layout(reply),
        name if name.starts_with("TS.") => reply.visit(&mut round_sample),
        "XINFO" => forget_fields(reply),
        "XPENDING" if command.len() > 3 => forget_idle_times(reply),
        "XREADGROUP" => reply.visit(&mut forget_idle_times),
        name if name.starts_with("GEORADIUS") || name == "GEOSEARCH" => {
            if has_word(command, "ANY") {
                keep_shape(reply);
            } else if !["ASC", "DESC", "COUNT"].iter().any(|word| has_word(command, word)) {
                reply.items_mut().sort();
            }
        }
        _ => {}
    }
}

/// Redis now and then prints a digit more than a float needs, and some encodings keep a `-0`.
fn shorten_float(value: &mut Value) {
    let shortest = |text: &[u8]| {
        let number: f64 = str::from_utf8(text).ok()?.parse().ok()?;
        (text.len() > 16 && text.contains(&b'.') || text == b"-0")
            .then(|| (number + 0.0).to_string())
    };
    match value {
        Value::Bulk(text) if let Some(short) = shortest(text) => *text = short.into(),
        Value::Double(text) if let Some(short) = shortest(text.as_bytes()) => *text = short,
        _ => {}
    }
}

/// Does for a key's `[type, deadline, value]` what [`normalise`] does for replies.
pub fn normalise_item(item: &mut Value) {
    round_deadline(item);
    if let [Value::Simple(kind), _, members] = item.items_mut()
        && kind == b"zset"
    {
        members.items_mut().iter_mut().skip(1).step_by(2).for_each(shorten_float);
    }
}

/// Rounds a deadline in milliseconds, if it came from a relative time.
fn round_deadline(value: &mut Value) {
    if matches!(value, Value::Integer(1_000_000_000_000..)) {
        round(value, 100_000, FAR_SECONDS * 1000);
    }
}

fn round(value: &mut Value, unit: i64, below: i64) {
    if let Value::Integer(number @ 1..) = value
        && *number < below
    {
        *number = number.saturating_add(unit / 2) / unit * unit;
    }
}

fn keep_shape(reply: &mut Value) {
    reply.visit(&mut |part| match part {
        Value::Bulk(bytes) => bytes.clear(),
        Value::Double(digits) => digits.clear(),
        Value::Integer(number) => *number = 0,
        _ => {}
    });
}

fn scans_everything(command: &[Vec<u8>]) -> bool {
    let cursor = &command[if name_of(command) == "SCAN" { 1 } else { 2 }];
    cursor == b"0" && command.windows(2).any(|pair| pair[0] == b"COUNT" && pair[1] == b"10000")
}

/// With BY, the order is left open when it does not sort, and among equal weights under ALPHA.
pub fn sort_may_tie(command: &[Vec<u8>]) -> bool {
    let is_open = |pattern: &[u8]| !pattern.contains(&b'*') || has_word(command, "ALPHA");
    command.windows(2).any(|pair| pair[0] == b"BY" && is_open(&pair[1]))
}

/// Sums that are taken in another order differ in their last digits.
fn round_sample(value: &mut Value) {
    let rounded =
        |text: &[u8]| Some(format!("{:.9e}", str::from_utf8(text).ok()?.parse::<f64>().ok()?));
    match value {
        Value::Simple(text)
            if text.len() > 12
                && let Some(short) = rounded(text) =>
        {
            *text = short.into()
        }
        Value::Double(text)
            if text.len() > 12
                && let Some(short) = rounded(text.as_bytes()) =>
        {
            *text = short
        }
        _ => {}
    }
}

fn forget_series_layout(info: &mut Value) {
    for [name, field] in info.items_mut().as_chunks_mut().0 {
        if matches!(name.bytes(), Ok(b"memoryUsage" | b"chunkCount")) {
            *field = Value::Nil;
        }
    }
}

fn forget_fields(info: &mut Value) {
    info.forget_stream_timing();
    for consumer in info.items_mut() {
        for [name, field] in consumer.items_mut().as_chunks_mut().0 {
            if matches!((name.bytes(), &field), (Ok(b"idle" | b"inactive"), Value::Integer(0..))) {
                *field = Value::Nil;
            }
        }
    }
}

/// An entry that has an idle time has it as the third of four parts.
fn forget_idle_times(entries: &mut Value) {
    for entry in entries.items_mut() {
        if let [_, _, idle @ Value::Integer(0..), _] = entry.items_mut() {
            *idle = Value::Nil;
        }
    }
}
