//! The one function of `bit` in which LuaJIT, with its 64-bit integers, differs from Redis.

use crate::vm::{Kind, Native, Results, Stack};

pub(crate) const NATIVES: &[Native] = &[Native { name: "tohex", run: to_hex }];

/// Adding 2^52 + 2^51 leaves a number, rounded, in the low bits. All of `bit` converts this way.
const TO_LOW_BITS: f64 = (3u64 << 51) as f64;

fn to_hex(stack: &mut Stack<'_>) -> Results {
    let low_bits = |slot| stack.number_argument(slot).map(|it| (it + TO_LOW_BITS).to_bits() as u32);
    let (bits, width) =
        (low_bits(1)?, if stack.kind(2) == Kind::Nil { 8 } else { low_bits(2)? as i32 });
    let digits = if width < 0 { format!("{bits:08X}") } else { format!("{bits:08x}") };
    stack.push_bytes(&digits[8 - width.unsigned_abs().min(8) as usize..]);
    Ok(1)
}
