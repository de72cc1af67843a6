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

fn write_text(out: &mut Reply, value: f64) {
    let mut buffer = ryu::Buffer::new();
    if (1.0..1e16).contains(&value.abs()) || value == 0.0 {
        let text = buffer.format_finite(value);
        return out.simple(text.strip_suffix(".0").unwrap_or(text));
    }
    let text = match value {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => &scientific(buffer.format(value)),
    };
    out.simple(text);
}

/// Rewrites `0.25` as `2.5E-1`. Seventeen digits that make a whole number stay plain.
fn scientific(text: &str) -> String {
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with('-')));
    let Some(fraction) = unsigned.strip_prefix("0.") else {
        return match unsigned.strip_suffix("e16") {
            Some(digits) if digits.len() == 18 => [sign, &digits[..1], &digits[2..]].concat(),
            _ => text.replace('e', "E"),
        };
    };
    let digits = fraction.trim_start_matches('0');
    let (mut exponent, point) = (itoa::Buffer::new(), if digits.len() > 1 { "." } else { "" });
    let exponent = exponent.format(fraction.len() - digits.len() + 1);
    [sign, &digits[..1], point, &digits[1..], "E-", exponent].concat()
}
