//! `tonumber` and the functions of `math` in which LuaJIT differs from Lua 5.1.

use std::f64::consts::PI;

use super::random;
use crate::error::Fault;
use crate::vm::{Native, Results, Stack};

pub(crate) const MATH: &[Native] = &[
    Native { name: "deg", run: |stack| answer(stack, stack.number_argument(1)? / (PI / 180.0)) },
    // There is no second argument for a base.
    Native { name: "log", run: |stack| answer(stack, stack.number_argument(1)?.ln()) },
    Native { name: "max", run: |stack| extreme(stack, f64::gt) },
    Native { name: "min", run: |stack| extreme(stack, f64::lt) },
    Native { name: "random", run: random::random },
    Native { name: "randomseed", run: random::random_seed },
];

fn answer(stack: &Stack<'_>, number: f64) -> Results {
    stack.push_number(number);
    Ok(1)
}

/// A NaN wins only if it comes first.
fn extreme(stack: &Stack<'_>, beats: impl Fn(&f64, &f64) -> bool) -> Results {
    let mut best = stack.number_argument(1)?;
    for slot in 2..=stack.top() {
        let number = stack.number_argument(slot)?;
        if beats(&number, &best) {
            best = number;
        }
    }
    answer(stack, best)
}

pub(super) fn to_number(stack: &mut Stack<'_>) -> Results {
    let number = match stack.optional_integer(2)?.unwrap_or(10) {
        10 => stack.plain_number(stack.any_argument(1)?),
        base @ 2..=36 => in_base(stack.bytes_argument(1)?, base as u32),
        _ => return Err(Fault::argument(2, "base out of range")),
    };
    match number {
        Some(number) => stack.push_number(number),
        None => stack.push_nil(),
    }
    Ok(1)
}

/// As C's `strtoul` reads it: a negative number wraps around, and a huge one is the largest.
fn in_base(text: &[u8], base: u32) -> Option<f64> {
    let text = text.split(|&byte| byte == 0).next()?.trim_ascii();
    let unsigned = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let digits = match unsigned {
        [b'0', b'x' | b'X', digits @ ..] if base == 16 => digits,
        digits => digits,
    };
    let mut number = Some(0_u64);
    for &digit in Some(digits).filter(|digits| !digits.is_empty())? {
        let digit = char::from(digit).to_digit(base)?;
        number = number.and_then(|it| it.checked_mul(base.into())?.checked_add(digit.into()));
    }
    let signed = number.map(|it| if text.starts_with(b"-") { it.wrapping_neg() } else { it });
    Some(signed.unwrap_or(u64::MAX) as f64)
}
