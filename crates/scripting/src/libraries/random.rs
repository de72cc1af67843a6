//! `math.random` on POSIX's 48-bit generator, so that a seed gives the numbers it gives in Redis.

use crate::error::Fault;
use crate::vm::{Results, Stack};

pub(crate) fn seeded(seed: u32) -> u64 {
    u64::from(seed) << 16 | 0x330e
}

/// A number from 0 up to, but not including, 1.
fn fraction(state: &mut u64) -> f64 {
    const RANGE: u64 = i32::MAX as u64;
    *state = state.wrapping_mul(0x5_deec_e66d).wrapping_add(0xb) & ((1 << 48) - 1);
    ((*state >> 17) % RANGE) as f64 / RANGE as f64
}

pub(super) fn random(stack: &mut Stack<'_>) -> Results {
    let fraction = fraction(&mut stack.session().scratch.borrow_mut().random);
    let (low, high) = match stack.len() {
        0 => {
            stack.push_number(fraction);
            return Ok(1);
        }
        1 => (1.0, stack.number_argument(1)?.trunc()),
        2 => (stack.number_argument(1)?.trunc(), stack.number_argument(2)?.trunc()),
        _ => return Err(Fault::message("wrong number of arguments")),
    };
    if low > high {
        return Err(Fault::argument(stack.top(), "interval is empty"));
    }
    stack.push_number((fraction * (high - low + 1.0)).floor() + low);
    Ok(1)
}

pub(super) fn random_seed(stack: &mut Stack<'_>) -> Results {
    let seed = stack.integer_argument(1)? as u32;
    stack.session().scratch.borrow_mut().random = seeded(seed);
    Ok(0)
}
