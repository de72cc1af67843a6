//! `cmsgpack`: MessagePack without the binary and extension types.

use rmp::{Marker, encode};

use super::map_order::write_entries;
use crate::error::Fault;
use crate::libraries::push_natives;
use crate::values::to_integer;
use crate::vm::{Kind, Native, Results, Slot, Stack};

/// Tables nested deeper than this are packed as nil, which also ends cycles.
const MAX_PACKED_DEPTH: usize = 16;

const NATIVES: &[Native] = &[
    Native { name: "pack", run: pack },
    Native { name: "unpack", run: unpack },
    Native { name: "unpack_one", run: |stack| unpack_some(stack, 1, 2) },
    Native { name: "unpack_limit", run: |stack| unpack_some(stack, stack.integer_argument(2)?, 3) },
];

pub(crate) fn push_library(stack: &mut Stack<'_>) -> Slot {
    let library = push_natives(stack, NATIVES, None);
    for (field, text) in [("_NAME", "cmsgpack"), ("_VERSION", "lua-cmsgpack 0.4.0")] {
        stack.push_bytes(text);
        stack.set_field(library, field);
    }
    library
}

fn pack(stack: &mut Stack<'_>) -> Results {
    if stack.len() == 0 {
        return Err(Fault::argument(0, "MessagePack pack needs input."));
    }
    let mut out = Vec::new();
    for slot in 1..=stack.top() {
        pack_value(stack, slot, 0, &mut out)?;
    }
    stack.push_bytes(out);
    Ok(1)
}

/// Writing to a `Vec` cannot fail, so `rmp`'s results are dropped.
fn pack_value(
    stack: &mut Stack<'_>,
    slot: Slot,
    depth: usize,
    out: &mut Vec<u8>,
) -> Result<(), Fault> {
    stack.session().step(out.len())?;
    match stack.kind(slot) {
        Kind::String => {
            let bytes = stack.bytes_argument(slot)?;
            _ = encode::write_str_len(out, bytes.len() as u32);
            out.extend_from_slice(bytes);
        }
        Kind::Boolean => _ = encode::write_bool(out, stack.is_true(slot)),
        Kind::Number => match stack.number_argument(slot)? {
            n if to_integer(n) as f64 == n => _ = encode::write_sint(out, to_integer(n)),
            n if f64::from(n as f32) == n => _ = encode::write_f32(out, n as f32),
            n => _ = encode::write_f64(out, n),
        },
        Kind::Table if depth < MAX_PACKED_DEPTH => {
            let shape = stack.shape(slot);
            if shape.last_index != Some(shape.pairs) {
                _ = encode::write_map_len(out, shape.pairs as u32);
                return write_entries(stack, slot, shape.pairs, out, |stack, key, value, out| {
                    pack_value(stack, key, depth + 1, out)?;
                    pack_value(stack, value, depth + 1, out)
                });
            }
            _ = encode::write_array_len(out, shape.pairs as u32);
            for index in 1..=shape.pairs {
                let element = stack.get_index(slot, index);
                pack_value(stack, element, depth + 1, out)?;
                stack.pop();
            }
        }
        _ => _ = encode::write_nil(out),
    }
    Ok(())
}

fn unpack(stack: &mut Stack<'_>) -> Results {
    let packed = stack.bytes_argument(1)?.to_vec();
    Input(&packed).push_values(stack, usize::MAX)
}

/// Returns the offset of what is left, or -1, and then at most `limit` values.
fn unpack_some(stack: &mut Stack<'_>, limit: i64, offset_slot: Slot) -> Results {
    let offset = stack.optional_integer(offset_slot)?.unwrap_or(0);
    let (Ok(start), Ok(limit)) = (usize::try_from(offset), usize::try_from(limit)) else {
        return Err(Fault::message(format!(
            "Invalid request to unpack with offset of {offset} and limit of {limit}."
        )));
    };
    if (start, limit) == (0, 0) {
        return unpack(stack);
    }
    let packed = stack.bytes_argument(1)?;
    let len = packed.len();
    let rest = packed.get(start..).ok_or_else(|| {
        Fault::message(format!("Start offset {offset} greater than input length {len}."))
    })?;
    // Only the values asked for are copied, or a walk through a long string would be quadratic.
    let wanted = rest[..Input(rest).measure(limit)?].to_vec();
    let end = start + wanted.len();
    stack.push_number(if end == len { -1.0 } else { end as f64 });
    Ok(1 + Input(&wanted).push_values(stack, limit)?)
}

enum Item<'a> {
    Nil,
    Boolean(bool),
    Number(f64),
    String(&'a [u8]),
    Array(usize),
    Map(usize),
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8], Fault> {
        self.0.split_off(..len).ok_or_else(|| Fault::message("Missing bytes in input."))
    }

    fn unsigned(&mut self, len: usize) -> Result<u64, Fault> {
        Ok(self.take(len)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn signed(&mut self, len: usize) -> Result<Item<'a>, Fault> {
        let unused = 64 - 8 * len;
        Ok(Item::Number(((self.unsigned(len)? << unused) as i64 >> unused) as f64))
    }

    fn string(&mut self, header_len: usize) -> Result<Item<'a>, Fault> {
        let len = self.unsigned(header_len)?;
        self.take(len as usize).map(Item::String)
    }

    fn item(&mut self) -> Result<Item<'a>, Fault> {
        Ok(match Marker::from_u8(self.take(1)?[0]) {
            Marker::Null => Item::Nil,
            Marker::True => Item::Boolean(true),
            Marker::False => Item::Boolean(false),
            Marker::FixPos(n) => Item::Number(n.into()),
            Marker::FixNeg(n) => Item::Number(n.into()),
            Marker::U8 => Item::Number(self.unsigned(1)? as f64),
            Marker::U16 => Item::Number(self.unsigned(2)? as f64),
            Marker::U32 => Item::Number(self.unsigned(4)? as f64),
            Marker::U64 => Item::Number(self.unsigned(8)? as f64),
            Marker::I8 => self.signed(1)?,
            Marker::I16 => self.signed(2)?,
            Marker::I32 => self.signed(4)?,
            Marker::I64 => self.signed(8)?,
            Marker::F32 => Item::Number(f32::from_bits(self.unsigned(4)? as u32).into()),
            Marker::F64 => Item::Number(f64::from_bits(self.unsigned(8)?)),
            Marker::FixStr(len) => Item::String(self.take(len.into())?),
            Marker::Str8 => self.string(1)?,
            Marker::Str16 => self.string(2)?,
            Marker::Str32 => self.string(4)?,
            Marker::FixArray(len) => Item::Array(len.into()),
            Marker::Array16 => Item::Array(self.unsigned(2)? as usize),
            Marker::Array32 => Item::Array(self.unsigned(4)? as usize),
            Marker::FixMap(len) => Item::Map(len.into()),
            Marker::Map16 => Item::Map(self.unsigned(2)? as usize),
            Marker::Map32 => Item::Map(self.unsigned(4)? as usize),
            _ => return Err(Fault::message("Bad data format in input.")),
        })
    }

    /// The length in bytes of the first `limit` values.
    fn measure(mut self, limit: usize) -> Result<usize, Fault> {
        let (len, mut values) = (self.0.len(), 0);
        while values < limit && !self.0.is_empty() {
            let mut pending: u64 = 1;
            while pending > 0 {
                pending = (pending - 1).saturating_add(match self.item()? {
                    Item::Array(len) => len as u64,
                    Item::Map(len) => 2 * len as u64,
                    _ => 0,
                });
            }
            values += 1;
        }
        Ok(len - self.0.len())
    }

    fn push_values(mut self, stack: &mut Stack<'_>, limit: usize) -> Results {
        let mut values = 0;
        while values < limit && !self.0.is_empty() {
            self.push_value(stack)?;
            values += 1;
        }
        Ok(values)
    }

    fn push_value(&mut self, stack: &mut Stack<'_>) -> Result<(), Fault> {
        /// A length is only a claim, so little room is reserved on its word.
        const MAX_RESERVED: usize = 16;

        stack.session().check_depth()?;
        match self.item()? {
            Item::Nil => stack.push_nil(),
            Item::Boolean(value) => stack.push_boolean(value),
            Item::Number(value) => stack.push_number(value),
            Item::String(bytes) => stack.push_bytes(bytes),
            Item::Array(len) => {
                let array = stack.push_table(len.min(MAX_RESERVED), 0);
                for index in 1..=len {
                    self.push_value(stack)?;
                    stack.set_index(array, index);
                }
            }
            Item::Map(len) => {
                let map = stack.push_table(0, len.min(MAX_RESERVED));
                for _ in 0..len {
                    self.push_value(stack)?;
                    self.push_value(stack)?;
                    stack.set(map);
                }
            }
        }
        Ok(())
    }
}
