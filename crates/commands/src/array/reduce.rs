//! AROP: one value from a range of elements.

use std::ops::{ControlFlow, RangeInclusive};

use redkite_keyspace::Array;
use redkite_protocol::{Reply, format_f64, parse_f64, parse_i64};

use super::{parse_range, reads};
use crate::{Args, Command, CommandError, Db, Outcome, Spec};

pub(super) const OP: Command = Command {
    spec: reads(Spec::new(
        "arop",
        -5,
        "key start end <SUM | MIN | MAX | AND | OR | XOR | MATCH value | USED>",
        "Sums up, or counts, the elements of a range.",
    )),
    run: reduce,
};

#[derive(Clone, Copy)]
enum Operation<'a> {
    Sum,
    Extreme(fn(f64, f64) -> f64),
    Bits(fn(i64, i64) -> i64),
    Match(&'a [u8]),
    Used,
}

fn parse_operation<'a>(args: &mut Args<'a>) -> Result<Operation<'a>, CommandError> {
    let operation = match args.keyword().as_deref() {
        Some(b"SUM") => Operation::Sum,
        Some(b"MIN") => Operation::Extreme(|a, b| if b < a { b } else { a }),
        Some(b"MAX") => Operation::Extreme(|a, b| if b > a { b } else { a }),
        Some(b"AND") => Operation::Bits(|a, b| a & b),
        Some(b"OR") => Operation::Bits(|a, b| a | b),
        Some(b"XOR") => Operation::Bits(|a, b| a ^ b),
        Some(b"USED") => Operation::Used,
        Some(b"MATCH") if args.len() == 1 => Operation::Match(args.bytes()?),
        Some(b"MATCH") => return Err(CommandError::new("ERR MATCH requires a value argument")),
        _ => return Err(CommandError::new("ERR unknown operation")),
    };
    args.finish().map(|()| operation).map_err(|_| CommandError::arity("arop"))
}

fn reduce(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, (indexes, _)) = (args.key()?, parse_range(&mut args)?);
    let operation = parse_operation(&mut args)?;
    let array = db.read::<Array>(key)?.unwrap_or_default();
    let number = match operation {
        Operation::Sum => fold(&array, indexes, Sum::of, Sum::plus).map(Sum::total),
        Operation::Extreme(choose) => fold(&array, indexes, parse_f64, choose),
        Operation::Bits(combine) => {
            match fold(&array, indexes, whole_part, combine) {
                Some(bits) => out.integer(bits),
                None => out.null(),
            }
            return Ok(());
        }
        Operation::Match(wanted) => {
            let is_wanted = |element: &[u8]| (element == wanted).then_some(1);
            out.count(fold(&array, indexes, is_wanted, |a, b| a + b).unwrap_or(0));
            return Ok(());
        }
        Operation::Used => {
            out.count(array.count_in(indexes));
            return Ok(());
        }
    };
    out.optional_bulk(number.map(format_f64).as_ref().map(|text| text.as_bytes()));
    Ok(())
}

/// Combines the elements that `read` takes, if there are any.
fn fold<T: Copy>(
    array: &Array,
    indexes: RangeInclusive<u64>,
    read: impl Fn(&[u8]) -> Option<T>,
    combine: impl Fn(T, T) -> T,
) -> Option<T> {
    let mut all = None;
    array.scan(indexes, false, |_, element| {
        if let Some(next) = read(element) {
            all = Some(all.map_or(next, |all| combine(all, next)));
        }
        ControlFlow::Continue(())
    });
    all
}

fn whole_part(element: &[u8]) -> Option<i64> {
    let fits = |number: &f64| (i64::MIN as f64..i64::MAX as f64).contains(number);
    parse_i64(element).or_else(|| parse_f64(element).filter(fits).map(|number| number as i64))
}

/// Plain decimals are added exactly, so that 0.1 and 0.2 make 0.3, as in Redis.
#[derive(Clone, Copy)]
struct Sum {
    /// In units of the last of [`Self::DECIMALS`].
    exact: i128,
    rest: f64,
}

impl Sum {
    const DECIMALS: u32 = 9;

    fn of(element: &[u8]) -> Option<Self> {
        match Self::units(element) {
            Some(exact) => Some(Self { exact, rest: 0.0 }),
            None => parse_f64(element).map(|rest| Self { exact: 0, rest }),
        }
    }

    fn units(element: &[u8]) -> Option<i128> {
        let (sign, digits) = element.strip_prefix(b"-").map_or((1, element), |digits| (-1, digits));
        let (mut units, mut decimals) = (0_u64, None);
        for &byte in digits {
            match (byte, &mut decimals) {
                (b'.', None) => decimals = Some(0),
                (b'0'..=b'9', decimals) => {
                    units = units.checked_mul(10)?.checked_add((byte - b'0').into())?;
                    decimals.iter_mut().for_each(|count| *count += 1);
                }
                _ => return None,
            }
        }
        let scale = 10_u64.pow(Self::DECIMALS.checked_sub(decimals.unwrap_or(0))?);
        digits.last()?.is_ascii_digit().then(|| sign * i128::from(units) * i128::from(scale))
    }

    fn plus(self, other: Self) -> Self {
        Self { exact: self.exact.saturating_add(other.exact), rest: self.rest + other.rest }
    }

    fn total(self) -> f64 {
        format!("{}e-{}", self.exact, Self::DECIMALS).parse().unwrap_or(f64::NAN) + self.rest
    }
}
