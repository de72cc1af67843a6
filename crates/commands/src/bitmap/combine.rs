//! Bitwise operations across keys.

use redkite_bitops::{Bits, Operation};
use redkite_keyspace::Str;
use redkite_protocol::Reply;

use super::bits_of;
use crate::{
    Access, Acl, Args, Command, CommandError, Db, Event, EventClass, Flag, Keys, Outcome, Rest,
    Spec,
};

pub(super) const BITOP: Command = Command {
    spec: Spec::new(
        "bitop",
        -4,
        "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destkey key [key ...]",
        "Combines strings bit by bit, and stores the result.",
    )
    .flags(&[Flag::Write, Flag::DenyOom])
    .acl(&[Acl::Bitmap])
    .keys(&[Keys::at(2, Access::OW_UPDATE), Keys::from(3, Access::RO_ACCESS)]),
    run: bitop,
};

fn bitop(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (name, destination, keys) = (args.bytes()?, args.key()?, args.rest());
    let operation = parse_operation("BITOP", name, keys.len())?;
    let result = with_sources(db, keys, |sources| operation.apply(sources))?;
    out.count(result.len());
    if result.is_empty() {
        db.delete(destination);
    } else {
        db.store(destination, Str::from(result), Event::new(EventClass::String, "set"));
    }
    Ok(())
}

pub(super) const BITOPCOUNT: Command = Command {
    spec: Spec::new(
        "bitopcount",
        -3,
        "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> key [key ...]",
        "Counts the set bits of what BITOP would give, and stores nothing.",
    )
    .flags(&[Flag::ReadOnly])
    .acl(&[Acl::Bitmap])
    .keys(&[Keys::from(2, Access::RO_ACCESS)]),
    run: bitopcount,
};

fn bitopcount(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (name, keys) = (args.bytes()?, args.rest());
    let operation = parse_operation("BITOPCOUNT", name, keys.len())?;
    out.integer(with_sources(db, keys, |sources| operation.count(sources))? as i64);
    Ok(())
}

const OPERATIONS: [(&str, Operation); 8] = [
    ("AND", Operation::And),
    ("OR", Operation::Or),
    ("XOR", Operation::Xor),
    ("NOT", Operation::Not),
    ("DIFF", Operation::Diff),
    ("DIFF1", Operation::Diff1),
    ("ANDOR", Operation::AndOr),
    ("ONE", Operation::One),
];

fn parse_operation(command: &str, name: &[u8], sources: usize) -> Result<Operation, CommandError> {
    let known =
        OPERATIONS.into_iter().find(|(known, _)| name.eq_ignore_ascii_case(known.as_bytes()));
    let (name, operation) = known.ok_or(CommandError::SYNTAX)?;
    let needed = match operation {
        Operation::Not if sources > 1 => "a single source key",
        Operation::Diff | Operation::Diff1 | Operation::AndOr if sources < 2 => {
            "at least two source keys"
        }
        _ => return Ok(operation),
    };
    Err(CommandError::formatted(format_args!("ERR {command} {name} must be called with {needed}.")))
}

fn with_sources<T>(
    db: &Db<'_>,
    keys: Rest<'_>,
    combine: impl FnOnce(&[Bits<'_>]) -> T,
) -> Result<T, CommandError> {
    let mut digits = vec![itoa::Buffer::new(); keys.len()];
    let sources =
        keys.zip(&mut digits).map(|(key, digits)| Ok(bits_of(db.read_bits(key)?, digits)));
    Ok(combine(&sources.collect::<Result<Vec<_>, CommandError>>()?))
}
