//! Arrays.
//!
//! ```text
//! count: length | 0, or 1 and the index last appended to: length | (index: length | element)*
//! element: 0 string | 1 i64 | 2 f64 | 3 string of up to seven bytes
//! ```

use std::ops::ControlFlow;

use redkite_keyspace::{Array, Extension, Limits, Structure, Value};
use redkite_protocol::{format_f64, parse_i64};

use super::codecs::{Codec, Frame, Holders};
use super::{fields, tag};
use crate::error::Result;
use crate::wire::{Input, Output};

const STRING: u64 = 0;
const INTEGER: u64 = 1;
const FLOAT: u64 = 2;
const SHORT_STRING: u64 = 3;
/// Redis keeps an integer beside a tag, in one word.
const INTEGER_LIMIT: u64 = 1 << 59;
const MALFORMED: &str = "an array is malformed";

pub(super) const CODEC: Codec = Codec {
    type_name: Array::NAME,
    noun: "sparse array",
    frame: Frame::Tag(tag::ARRAY),
    holders: Holders::RedisFrom(14),
    commands: &["ARSET", "ARMSET", "ARINSERT", "ARRING", "ARSEEK", "ARDEL"],
    takes: |value| value.get::<Array>().is_some(),
    write,
    read,
};

fn write(out: &mut Output<'_>, value: Extension) {
    let array: &Array = fields::inner(&value);
    out.count(array.count());
    out.length((array.cursor > 0).into());
    array.cursor.checked_sub(1).into_iter().for_each(|last| out.length(last));
    array.scan(0..=u64::MAX, false, |index, element| {
        out.length(index);
        if let Some(integer) = parse_i64(element).filter(|it| it.unsigned_abs() < INTEGER_LIMIT) {
            out.length(INTEGER);
            out.bytes(&integer.to_le_bytes());
        } else {
            out.length(if element.len() < 8 { SHORT_STRING } else { STRING });
            out.string(element);
        }
        ControlFlow::Continue(())
    });
}

fn read(input: &mut Input<'_>, _version: u64, _: &Limits) -> Result<Value> {
    let (count, mut array, mut scratch) = (input.length()?, Array::default(), Vec::new());
    input.require(count > 0, MALFORMED)?;
    if input.length()? != 0 {
        array.cursor = input.length()?.wrapping_add(1);
    }
    for _ in 0..count {
        let index = input.length()?;
        input.require(index <= Array::MAX_INDEX, MALFORMED)?;
        match input.length()? {
            STRING | SHORT_STRING => array.set(index, input.string(&mut scratch)?),
            INTEGER => array.set(
                index,
                itoa::Buffer::new().format(i64::from_le_bytes(input.array()?)).as_bytes(),
            ),
            FLOAT => {
                // A whole number that was kept as a float was written with a fraction.
                let text = format_f64(f64::from_le_bytes(input.array()?));
                let is_whole =
                    text.as_bytes().iter().all(|byte| matches!(byte, b'0'..=b'9' | b'-'));
                array.set(index, &[text.as_bytes(), if is_whole { b".0" } else { b"" }].concat())
            }
            _ => return Err(input.damaged(MALFORMED)),
        };
    }
    Ok(array.into())
}
