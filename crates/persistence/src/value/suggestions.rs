//! Suggestions, as Redis's search module stores them. Each string ends with a zero byte.
//!
//! ```text
//! id | 2 count | (5 text | 4 score | 5 payload)* | 0
//! ```

use redkite_keyspace::{Extension, Limits, Structure, Suggestions, Value};

use super::codecs::{Codec, Frame, Holders};
use crate::error::Result;
use crate::wire::{Input, Output};

pub(super) const CODEC: Codec = Codec {
    type_name: Suggestions::NAME,
    noun: "list of suggestions",
    frame: Frame::Module { name: Suggestions::NAME, oldest: 1, version: 1 },
    holders: Holders::WithModule("search"),
    commands: &["FT."],
    takes: |value| value.get::<Suggestions>().is_some(),
    write,
    read,
};

fn write(out: &mut Output<'_>, value: Extension) {
    let list: Suggestions = value.into_inner().expect("the codec takes only this type");
    out.module_unsigned(list.length() as u64);
    for (_, suggestion) in list.starting_with("") {
        out.module_string(&[suggestion.text.as_bytes(), b"\0"].concat());
        out.module_double(suggestion.score.into());
        out.module_string(&[suggestion.payload, b"\0"].concat());
    }
}

fn read(input: &mut Input<'_>, _version: u64, limits: &Limits) -> Result<Value> {
    let (mut list, mut scratch) = (Suggestions::new(limits.seed), Vec::new());
    let unended = |text: &[u8]| text.strip_suffix(b"\0").unwrap_or(text).to_vec();
    for _ in 0..input.module_unsigned()? {
        let text = unended(input.module_string(&mut scratch)?);
        let score = input.module_double()? as f32;
        let payload = unended(input.module_string(&mut scratch)?);
        list.insert(&String::from_utf8_lossy(&text), score, &payload);
    }
    input.module_end()?;
    Ok(list.into())
}
