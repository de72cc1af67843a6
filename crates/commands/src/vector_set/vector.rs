//! What the commands share: their declarations, and the arguments that give a vector.

use redkite_protocol::parse_f64;

use crate::{Access, Args, CommandError, Flag, Keys, Spec};

const MAX_DIMENSIONS: usize = 1 << 16;

pub(super) const INVALID: CommandError = CommandError::new("ERR invalid vector specification");

pub(super) const fn reads(spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RO_ACCESS)];
    spec.flags(&[Flag::ReadOnly]).keys(KEY)
}

pub(super) const fn writes(spec: Spec) -> Spec {
    const KEY: &[Keys] = &[Keys::at(1, Access::RW_ACCESS_UPDATE)];
    spec.flags(&[Flag::Write]).keys(KEY)
}

/// `FP32 blob` or `VALUES count value ...`
pub(super) fn vector(args: &mut Args<'_>) -> Result<Vec<f32>, CommandError> {
    let mut read = || -> Option<Vec<f32>> {
        if args.eat("FP32") {
            let (numbers @ [_, ..], []) = args.optional_bytes()?.as_chunks() else { return None };
            let numbers = Some(numbers).filter(|numbers| numbers.len() <= MAX_DIMENSIONS)?;
            return Some(numbers.iter().copied().map(f32::from_le_bytes).collect());
        }
        args.expect("VALUES").ok()?;
        let count = args.integer_in(1..=MAX_DIMENSIONS as i64).ok()?;
        args.take(count as usize).ok()?.map(|text| Some(parse_f64(text)? as f32)).collect()
    };
    read().ok_or(INVALID)
}

/// The value of `EF`.
pub(super) fn ef(args: &mut Args<'_>) -> Result<usize, CommandError> {
    Ok(args.integer_in_or(1..=1_000_000, CommandError::new("ERR invalid EF"))? as usize)
}

pub(super) fn size_mismatch(found: usize, kept: usize) -> CommandError {
    CommandError::formatted(format_args!(
        "ERR Vector dimension mismatch - got {found} but set has {kept}"
    ))
}

pub(super) fn input_mismatch(found: usize, inputs: usize) -> CommandError {
    CommandError::formatted(format_args!(
        "ERR Input dimension mismatch for projection - got {found} but projection expects {inputs}"
    ))
}
