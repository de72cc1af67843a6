//! Counting, finding and listing the bits in a range.

use std::ops::Range;

use redkite_bitops::Bits;
use redkite_protocol::Reply;

use super::bits_of;
use crate::{Access, Acl, Args, Command, CommandError, Count, Db, Flag, Keys, Outcome, Spec};

/// Inclusive indexes, which count from the end if negative.
#[derive(Clone, Copy)]
struct Span {
    start: i64,
    end: i64,
    /// The bits to an index: 8 or 1.
    unit: u64,
}

impl Span {
    const WHOLE: Self = Self { start: 0, end: -1, unit: 8 };

    /// The bits covered. As in GETRANGE, an index before the start means the first.
    fn within(self, bits: Bits<'_>) -> Range<u64> {
        let len = bits.len() as u64 * 8 / self.unit;
        let resolve = |index| u64::try_from(index).unwrap_or(len.saturating_add_signed(index));
        resolve(self.start).min(len) * self.unit..(resolve(self.end) + 1).min(len) * self.unit
    }
}

fn parse_unit(args: &mut Args<'_>) -> Result<u64, CommandError> {
    if args.is_empty() { Ok(8) } else { args.one_of(&[("BYTE", 8), ("BIT", 1)]) }
}

pub(super) const BITCOUNT: Command = Command {
    spec: Spec::new(
        "bitcount",
        -2,
        "key [start end [BYTE | BIT]]",
        "Counts the set bits in a string, or in a range of it.",
    )
    .flags(&[Flag::ReadOnly])
    .acl(&[Acl::Bitmap])
    .keys(&[Keys::at(1, Access::RO_ACCESS)]),
    run: bitcount,
};

fn bitcount(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let span = match args.len() {
        0 => Span::WHOLE,
        2 | 3 => Span { start: args.next()?, end: args.next()?, unit: parse_unit(&mut args)? },
        _ => return Err(CommandError::SYNTAX),
    };
    let mut digits = itoa::Buffer::new();
    let bits = bits_of(db.read_bits(key)?, &mut digits);
    let is_reversed = span.end < span.start && span.start < 0;
    out.integer(if is_reversed { 0 } else { bits.count_ones(span.within(bits)) as i64 });
    Ok(())
}

pub(super) const BITPOS: Command = Command {
    spec: Spec::new(
        "bitpos",
        -3,
        "key bit [start [end [BYTE | BIT]]]",
        "Finds the first set or clear bit in a string, or in a range of it.",
    )
    .flags(&[Flag::ReadOnly])
    .acl(&[Acl::Bitmap])
    .keys(&[Keys::at(1, Access::RO_ACCESS)]),
    run: bitpos,
};

fn bitpos(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let value = match args.next::<i64>()? {
        bit @ (0 | 1) => bit == 1,
        _ => return Err(CommandError::new("ERR The bit argument must be 1 or 0.")),
    };
    if args.len() > 3 {
        return Err(CommandError::SYNTAX);
    }
    let has_end = args.len() > 1;
    let start = args.optional()?.unwrap_or(0);
    // Redis reports a bad unit before a bad end.
    let end = args.optional();
    let span = Span { start, unit: parse_unit(&mut args)?, end: end?.unwrap_or(-1) };

    let Some(string) = db.read_bits(key)? else {
        out.integer(if value { -1 } else { 0 });
        return Ok(());
    };
    let mut digits = itoa::Buffer::new();
    let bits = string.bits(&mut digits);
    let range = span.within(bits);
    // With no end given, the string counts as followed by zeroes.
    let beyond = (!value && !has_end && !range.is_empty()).then_some(range.end);
    out.integer(bits.find(value, range).or(beyond).map_or(-1, |bit| bit as i64));
    Ok(())
}

pub(super) const BITLIST: Command = Command {
    spec: Spec::new(
        "bitlist",
        -4,
        "key start end [LIMIT count]",
        "Lists the offsets of the set bits in a range of bits, ascending.",
    )
    .flags(&[Flag::ReadOnly])
    .acl(&[Acl::Bitmap])
    .keys(&[Keys::at(1, Access::RO_ACCESS)]),
    run: bitlist,
};

fn bitlist(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let span = Span { start: args.next()?, end: args.next()?, unit: 1 };
    let limit = if args.eat("LIMIT") { args.next::<Count>()?.get() } else { usize::MAX };
    args.finish()?;
    let mut digits = itoa::Buffer::new();
    let bits = bits_of(db.read_bits(key)?, &mut digits);
    let ends_before_start = span.end < -(bits.len() as i64 * 8);
    let range = if ends_before_start { 0..0 } else { span.within(bits) };

    let count = bits.count_ones(range.clone()).min(limit as u64) as usize;
    out.array(count);
    for bit in bits.ones(range).take(count) {
        if out.is_over_limit() {
            return Err(CommandError::REPLY_TOO_LARGE);
        }
        out.integer(bit as i64);
    }
    Ok(())
}
