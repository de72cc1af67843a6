//! A query over several shards: each finds its part of the answer, and one merges the parts.
//!
//! A part travels between servers as one value, a list of its total, its warnings and its rows.
//!
//! ```text
//! value = 0 absent | 1 null | 2 f64 LE | 3 length: u32 LE | bytes | 4 count: u32 LE | value*
//! ```

use super::envelope::Warnings;
use crate::Result;
use crate::budget::Budget;
use crate::error::refusal;
use crate::value::Value;

/// A list of rows, in which a value may be a list.
const MAX_DEPTH: usize = 5;

/// What this server does for a query.
pub(super) enum Role<'a> {
    /// It has every document.
    Whole,
    /// It adds what it finds to a part, and writes no reply.
    Shard(&'a mut Part),
    /// It answers from the parts of all the shards, put end to end.
    Merge(Part),
}

#[derive(Default)]
pub(super) struct Part {
    /// The number of matches, which may be more than the rows.
    pub total: usize,
    pub warnings: Warnings,
    /// What a row holds is up to the command.
    pub rows: Vec<Vec<Value>>,
}

/// The value at `place` of a row. A row from another server may be short.
pub(super) fn at(row: &[Value], place: usize) -> &Value {
    row.get(place).unwrap_or(&Value::Absent)
}

impl Part {
    pub fn add(&mut self, row: Vec<Value>, budget: &Budget<'_>) -> Result {
        let bytes = row.iter().map(Value::bytes).sum();
        self.rows.push(row);
        budget.hold(bytes).and(budget.spend(10 + bytes / 16))
    }

    /// Keeps the `count` rows that are nearest by the distance at `place`, in that order.
    pub fn keep_nearest(&mut self, count: usize, place: usize) {
        self.rows.sort_by(|a, b| at(a, place).sort_order(at(b, place), false));
        self.rows.truncate(count);
        self.total = self.total.min(count);
    }

    pub fn encode(self) -> Vec<u8> {
        let Warnings { is_filling, has_cut_expansion } = self.warnings;
        let rows = Value::List(self.rows.into_iter().map(|row| Value::List(row.into())).collect());
        let all =
            [Value::Number(self.total as f64), is_filling.into(), has_cut_expansion.into(), rows];
        let mut bytes = Vec::new();
        write(&Value::List(all.into()), &mut bytes);
        bytes
    }

    pub fn join(encoded: &[Vec<u8>]) -> Result<Self> {
        let mut joined = Self::default();
        for bytes in encoded {
            let part = read(&mut &bytes[..], 0).unwrap_or_default();
            let [Value::Number(total), is_filling, has_cut_expansion, Value::List(rows)] =
                part.items()
            else {
                return Err(refusal!("A shard's part of the answer cannot be read"));
            };
            joined.total = joined.total.saturating_add(*total as usize);
            joined.warnings.is_filling |= is_filling.is_true();
            joined.warnings.has_cut_expansion |= has_cut_expansion.is_true();
            joined.rows.extend(rows.iter().map(|row| row.items().to_vec()));
        }
        Ok(joined)
    }
}

fn write(value: &Value, out: &mut Vec<u8>) {
    let mut start =
        |tag: u8, len: usize| out.extend([tag].into_iter().chain((len as u32).to_le_bytes()));
    match value {
        Value::Absent => out.push(0),
        Value::Null => out.push(1),
        Value::Number(number) => out.extend([2].into_iter().chain(number.to_le_bytes())),
        Value::Text(text) => {
            start(3, text.len());
            out.extend_from_slice(text);
        }
        Value::List(items) => {
            start(4, items.len());
            items.iter().for_each(|item| write(item, out));
        }
    }
}

fn read(input: &mut &[u8], depth: usize) -> Option<Value> {
    let len = |input: &mut &[u8]| {
        Some(u32::from_le_bytes(input.split_off(..4)?.try_into().ok()?) as usize)
    };
    Some(match input.split_off_first()? {
        0 => Value::Absent,
        1 => Value::Null,
        2 => Value::Number(f64::from_le_bytes(input.split_off(..8)?.try_into().ok()?)),
        3 => Value::text(len(input).and_then(|len| input.split_off(..len))?),
        4 if depth < MAX_DEPTH => {
            let items: Option<Vec<_>> = (0..len(input)?).map(|_| read(input, depth + 1)).collect();
            Value::List(items?.into())
        }
        _ => return None,
    })
}
