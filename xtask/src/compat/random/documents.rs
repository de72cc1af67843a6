//! What is left open in the replies about JSON documents and vector sets.

use redkite_harness::Value;

/// Replaces the details of an error that two parsers need not word alike.
pub fn loosen_error(text: &mut Vec<u8>) {
    for start in ["Error occurred at position", "ERR syntax error in FILTER expression"] {
        if text.starts_with(start.as_bytes()) {
            text.truncate(start.len());
        }
    }
    // Redis names the vector set commands in capitals.
    if text.starts_with(b"ERR wrong number of arguments for 'V") {
        text["ERR".len()..].make_ascii_lowercase();
    }
}

pub fn loosen(name: &str, command: &[Vec<u8>], reply: &mut Value) {
    match (name, &mut *reply) {
        // Redis gives the members for several paths in no fixed order.
        ("JSON.GET", Value::Bulk(text)) if command.len() > 3 => text.sort_unstable(),
        ("JSON.GET" | "JSON.ARRPOP", _) => reply.visit(&mut |part| {
            if let Value::Map(_) = part {
                part.sort_pairs();
            }
        }),
        ("VRANDMEMBER", _) => *reply = Value::Integer(reply.items().len() as i64),
        ("VEMB", _) => reply.visit(&mut round),
        // The order of ties is open, and rounding makes more of them.
        ("VSIM", Value::Array(_) | Value::Map(_)) => {
            reply.visit(&mut round);
            reply.items_mut().sort();
        }
        _ => {}
    }
}

/// The last bits of a sum of floats depend on the order of its terms.
fn round(value: &mut Value) {
    let number = match value {
        Value::Bulk(text) => str::from_utf8(text).ok().and_then(|text| text.parse::<f64>().ok()),
        Value::Double(text) => text.parse().ok(),
        _ => None,
    };
    // The odd scale keeps round numbers away from the edges.
    if let Some(number) = number {
        *value = Value::Integer((number * 97.31).round() as i64);
    }
}

/// Whether a command is clear of Redis's faults, and of the differences in the manual.
pub fn is_comparable(name: &str, command: &[Vec<u8>]) -> bool {
    let number = |text: &Vec<u8>| str::from_utf8(text).ok()?.trim().parse::<f64>().ok();
    let numbers_from = |at: usize| command.iter().skip(at).filter_map(number);
    // A write that fails still aborts a WATCH in Redis, and a vector set cannot be copied there. So
    // only reads meet the keys of other families.
    let is_read =
        ["GET", "TYPE", "LEN", "VSIM", "VCARD", "VRANGE"].iter().any(|it| name.ends_with(it));
    let is_own =
        |at| command.get(at).is_none_or(|key: &Vec<u8>| matches!(key[..], [b'j' | b'v', _]));
    match name {
        _ if (name.starts_with("JSON.") || name.starts_with('V')) && !is_read && !is_own(1) => {
            false
        }
        // In Redis a literal matches no regular expression.
        _ if command.iter().any(|word| word.windows(3).any(|part| part == b"'=~")) => false,
        "JSON.ARRAPPEND" => numbers_from(3).next().is_none(),
        "JSON.ARRINSERT" => numbers_from(4).next().is_none(),
        "JSON.MSET" => [4, 7].contains(&command.len()) && is_own(4),
        "JSON.GET" => command.iter().skip(3).all(|word| word != b"FORMAT"),
        "VADD" if command.iter().any(Vec::is_empty) => false,
        "VADD" | "VSIM" => numbers_from(2).all(|number| number.abs() < 1e9),
        "VRANDMEMBER" => numbers_from(2).all(|count| count.abs() < 1000.0),
        _ => true,
    }
}
