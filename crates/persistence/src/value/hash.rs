//! Hashes, whose fields may have deadlines.
//!
//! ```text
//! plain  =                    count | (field | value)*
//! Redis  = earliest: i64 LE | count | (0, or deadline - earliest + 1: length | field | value)*
//! Valkey =                    count | (field | value | -1, or deadline: i64 LE)*
//! packed = field, value[, 0 or deadline], ...
//! ```

use redkite_keyspace::{Hash, Limits, Value};

use super::tag;
use crate::error::Result;
use crate::packed::Unpack;
use crate::wire::{Input, Output};

const OUT_OF_RANGE: &str = "a field's deadline is out of range";

/// Where each field's deadline is.
#[derive(Clone, Copy)]
pub(super) enum Deadlines {
    None,
    Before { earliest: i64 },
    After,
}

pub(super) fn write(out: &mut Output<'_>, hash: Hash, tag: u8) {
    let earliest = hash.next_deadline().unwrap_or_default();
    if tag == tag::TIMED_HASH {
        out.time(earliest);
    }
    out.count(hash.len());
    hash.drain(|field| {
        if tag == tag::TIMED_HASH {
            out.length(field.deadline.map_or(0, |deadline| deadline.abs_diff(earliest) + 1));
        }
        out.string(&field.name);
        out.string(&field.value);
        if tag == tag::TIMED_HASH_ABSOLUTE {
            out.time(field.deadline.unwrap_or(-1));
        }
    });
}

pub(super) fn read(input: &mut Input<'_>, deadlines: Deadlines, limits: &Limits) -> Result<Value> {
    let (mut hash, mut bytes) = (Hash::default(), Vec::new());
    for _ in 0..input.length()? {
        let mut deadline = None;
        if let Deadlines::Before { earliest } = deadlines
            && let Some(later_by) = input.length()?.checked_sub(1)
        {
            deadline = earliest.checked_add_unsigned(later_by);
            input.require(deadline.is_some(), OUT_OF_RANGE)?;
        }
        bytes.clear();
        input.append_string(&mut bytes)?;
        let name_len = bytes.len();
        input.append_string(&mut bytes)?;
        if let Deadlines::After = deadlines {
            deadline = Some(input.time()?).filter(|&deadline| deadline != -1);
        }
        let (name, value) = bytes.split_at(name_len);
        add(&mut hash, name, value, deadline, limits).map_err(|reason| input.damaged(reason))?;
    }
    Ok(hash.into())
}

pub(super) fn read_packed(
    input: &mut Input<'_>,
    unpack: Unpack,
    is_timed: bool,
    limits: &Limits,
) -> Result<Value> {
    let mut hash = Hash::default();
    super::read_packed(input, unpack, 2 + usize::from(is_timed), |field| {
        let deadline = field.get(2).map_or(Some(0), |deadline| deadline.as_integer());
        let deadline = Some(deadline.ok_or(OUT_OF_RANGE)?).filter(|&deadline| deadline != 0);
        let [name, value] = &mut [itoa::Buffer::new(); 2];
        add(&mut hash, field[0].as_bytes(name), field[1].as_bytes(value), deadline, limits)
    })?;
    Ok(hash.into())
}

pub(super) fn add(
    hash: &mut Hash,
    name: &[u8],
    value: &[u8],
    deadline: Option<i64>,
    limits: &Limits,
) -> Result<(), &'static str> {
    if deadline.is_some_and(i64::is_negative) {
        return Err(OUT_OF_RANGE);
    }
    if !hash.insert(name, value, limits) {
        return Err("a hash's field comes twice");
    }
    if deadline.is_some() {
        hash.set_deadline(name, deadline);
    }
    Ok(())
}
