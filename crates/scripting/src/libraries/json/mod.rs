//! `cjson`: the library table and its settings.

mod decode;
mod encode;

use std::ops::RangeInclusive;

use crate::error::Fault;
use crate::libraries::push_natives;
use crate::vm::{Kind, Native, Results, Slot, Stack};

/// The field of a metatable that makes even an empty table an array.
const ARRAY_MARK: &str = "__is_cjson_array";

/// An index into the table of numbers that all the functions of one `cjson` capture.
#[derive(Clone, Copy)]
enum Setting {
    SparseConvert = 1,
    SparseRatio,
    SparseSafe,
    EncodeMaxDepth,
    DecodeMaxDepth,
    Precision,
    /// Stored and returned; every call has a buffer of its own.
    KeepBuffer,
    /// 0 refuses them, 1 writes them, and 2 writes `null`.
    EncodeInvalidNumbers,
    DecodeInvalidNumbers,
    MarkArrays,
}

const DEFAULTS: [u16; 10] = [0, 2, 10, 1000, 1000, 14, 1, 0, 1, 0];
const MAX: i64 = i32::MAX as i64;

const NATIVES: &[Native] = &[
    Native { name: "encode", run: encode::encode },
    Native { name: "decode", run: decode::decode },
    Native { name: "new", run: new },
    Native { name: "encode_sparse_array", run: sparse_array },
    Native { name: "encode_max_depth", run: |stack| integer(stack, Setting::EncodeMaxDepth, MAX) },
    Native { name: "decode_max_depth", run: |stack| integer(stack, Setting::DecodeMaxDepth, MAX) },
    Native { name: "encode_number_precision", run: |stack| integer(stack, Setting::Precision, 14) },
    Native { name: "encode_keep_buffer", run: |stack| switch(stack, Setting::KeepBuffer) },
    Native { name: "encode_invalid_numbers", run: |s| switch(s, Setting::EncodeInvalidNumbers) },
    Native { name: "decode_invalid_numbers", run: |s| switch(s, Setting::DecodeInvalidNumbers) },
    Native { name: "decode_array_with_array_mt", run: |stack| switch(stack, Setting::MarkArrays) },
];

pub(crate) fn push_library(stack: &mut Stack<'_>) -> Slot {
    let settings = stack.push_table(DEFAULTS.len(), 0);
    for (index, value) in (1..).zip(DEFAULTS) {
        stack.push_number(value.into());
        stack.set_index(settings, index);
    }
    let library = push_natives(stack, NATIVES, Some(settings));
    stack.push_null();
    stack.set_field(library, "null");
    for (field, text) in [("_NAME", "cjson"), ("_VERSION", "2.1.0")] {
        stack.push_bytes(text);
        stack.set_field(library, field);
    }
    library
}

fn new(stack: &mut Stack<'_>) -> Results {
    push_library(stack);
    Ok(1)
}

impl Setting {
    fn get(self, stack: &mut Stack<'_>) -> usize {
        let settings = stack.push_captured();
        let value = stack.number(stack.get_index(settings, self as usize));
        stack.truncate(settings - 1);
        value.unwrap_or(0.0) as usize
    }

    fn set(self, stack: &mut Stack<'_>, value: usize) {
        let settings = stack.push_captured();
        stack.push_number(value as f64);
        stack.set_index(settings, self as usize);
        stack.pop();
    }

    /// Takes the argument at `slot`, if there is one, and pushes the setting.
    fn update_integer(
        self,
        stack: &mut Stack<'_>,
        slot: Slot,
        range: RangeInclusive<i64>,
    ) -> Results {
        if let Some(value) = stack.optional_integer(slot)? {
            if !range.contains(&value) {
                let (low, high) = range.into_inner();
                return Err(Fault::argument(
                    1,
                    format!("expected integer between {low} and {high}"),
                ));
            }
            self.set(stack, value as usize);
        }
        let value = self.get(stack);
        stack.push_number(value as f64);
        Ok(1)
    }

    /// Takes the first argument, if there is one, and pushes the setting.
    fn update_switch(self, stack: &mut Stack<'_>) -> Results {
        match stack.kind(1) {
            Kind::Nil => {}
            Kind::Boolean => self.set(stack, stack.is_true(1).into()),
            _ => match (stack.bytes_argument(1)?, self) {
                (b"off", _) => self.set(stack, 0),
                (b"on", _) => self.set(stack, 1),
                (b"null", Self::EncodeInvalidNumbers) => self.set(stack, 2),
                (other, _) => {
                    let problem = format!("invalid option '{}'", String::from_utf8_lossy(other));
                    return Err(Fault::argument(1, problem));
                }
            },
        }
        match self.get(stack) {
            2 => stack.push_bytes("null"),
            value => stack.push_boolean(value == 1),
        }
        Ok(1)
    }
}

/// Refuses more than `count` arguments, and makes the missing ones nil.
fn pad_arguments(stack: &Stack<'_>, count: Slot) -> Result<(), Fault> {
    if stack.top() > count {
        return Err(Fault::argument(count + 1, "found too many arguments"));
    }
    (stack.top()..count).for_each(|_| stack.push_nil());
    Ok(())
}

fn check_one_argument(stack: &Stack<'_>) -> Result<(), Fault> {
    if stack.len() == 1 { Ok(()) } else { Err(Fault::argument(1, "expected 1 argument")) }
}

fn integer(stack: &mut Stack<'_>, setting: Setting, max: i64) -> Results {
    pad_arguments(stack, 1)?;
    setting.update_integer(stack, 1, 1..=max)
}

fn switch(stack: &mut Stack<'_>, setting: Setting) -> Results {
    pad_arguments(stack, 1)?;
    setting.update_switch(stack)
}

fn sparse_array(stack: &mut Stack<'_>) -> Results {
    pad_arguments(stack, 3)?;
    Setting::SparseConvert.update_switch(stack)?;
    Setting::SparseRatio.update_integer(stack, 2, 0..=MAX)?;
    Setting::SparseSafe.update_integer(stack, 3, 0..=MAX)?;
    Ok(3)
}
