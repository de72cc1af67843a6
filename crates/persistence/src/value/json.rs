//! JSON documents, as RedisJSON stores them: one string, of text in version 3 and of CBOR in 4.
//!
//! Text is written where it can be, since older modules read only that.

use redkite_json::Document;
use redkite_keyspace::{Extension, Limits, Structure, Value};

use super::codecs::{Codec, Frame, Holders};
use crate::error::Result;
use crate::wire::{Input, Output};

const CBOR_VERSION: u64 = 4;

/// For a document with a rounded array, whose precision text would lose.
pub(super) const CBOR_CODEC: Codec = Codec {
    frame: Frame::Module { name: Document::NAME, oldest: CBOR_VERSION, version: CBOR_VERSION },
    takes: |value| value.get::<Document>().is_some_and(|it| it.root().has_rounded_array()),
    write: |out, value| write(out, &value, |root, bytes| root.write_cbor(bytes)),
    ..CODEC
};

pub(super) const CODEC: Codec = Codec {
    type_name: Document::NAME,
    noun: "JSON document",
    frame: Frame::Module { name: Document::NAME, oldest: 3, version: 3 },
    holders: Holders::WithModule("ReJSON"),
    commands: &["JSON."],
    takes: |value| value.get::<Document>().is_some(),
    write: |out, value| write(out, &value, |root, bytes| root.write(bytes)),
    read,
};

fn write(
    out: &mut Output<'_>,
    value: &Extension,
    encode: fn(redkite_json::Value<'_>, &mut Vec<u8>),
) {
    let root = value.get::<Document>().expect("the codec takes only this type").root();
    let mut bytes = Vec::with_capacity(2 * root.stored_bytes());
    encode(root, &mut bytes);
    out.module_string(&bytes);
}

fn read(input: &mut Input<'_>, version: u64, _: &Limits) -> Result<Value> {
    let decode = if version == CBOR_VERSION { Document::from_cbor } else { Document::parse };
    let document = decode(input.module_string(&mut Vec::new())?);
    let document = document.map_err(|_| input.damaged("a JSON document is malformed"))?;
    input.module_end()?;
    Ok(document.into())
}
