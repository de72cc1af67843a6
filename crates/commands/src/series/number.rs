//! Sample values as text, which RedisTimeSeries reads and writes in its own way.

use redkite_protocol::Reply;

/// Reads a finite number as JSON spells it, or NaN.
pub(super) fn parse(text: &[u8]) -> Option<f64> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    if !unsigned.first()?.is_ascii_digit() {
        let word = text.strip_prefix(b"+").unwrap_or(unsigned);
        return word.eq_ignore_ascii_case(b"nan").then_some(f64::NAN);
    }
    let whole = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let has_bare_point = match unsigned[whole..] {
        [b'.', next, ..] => !next.is_ascii_digit(),
        [b'.'] => true,
        _ => false,
    };
    if has_bare_point || whole > 1 && unsigned[0] == b'0' {
        return None;
    }
    str::from_utf8(text).ok()?.parse().ok().filter(|value: &f64| value.is_finite())
}

/// Writes a time and its values. RESP2 gets each value as a status line.
pub(super) fn write_row(out: &mut Reply, time: u64, values: &[f64]) {
    out.array(1 + values.len());
    out.integer(time as i64);
    for &value in values {
        if out.is_resp3() { out.double(value) } else { write_text(out, value) }
    }
}

/// `12.5` and `300`, but `2.5E-1` and `9E15`.
fn write_text(out: &mut Reply, value: f64) {
    const PLAIN_BELOW: f64 = (1_u64 << 52) as f64;
    if (1.0..PLAIN_BELOW).contains(&value.abs()) || value == 0.0 {
        let mut buffer = ryu::Buffer::new();
        let text = buffer.format_finite(value);
        return out.simple(text.strip_suffix(".0").unwrap_or(text));
    }
    if value.is_infinite() {
        return out.simple(if value > 0.0 { "Infinity" } else { "-Infinity" });
    }
    let text = format!("{value:E}");
    // A large number that needs every one of its digits stays plain.
    let needs_every_digit = text
        .split_once('.')
        .and_then(|(_, rest)| rest.split_once('E'))
        .is_some_and(|(fraction, exponent)| exponent.parse() == Ok(fraction.len()));
    out.simple(&if needs_every_digit { value.to_string() } else { text });
}
