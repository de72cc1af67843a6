//! Bloom filters in our own layout, as the value of a module. So RDB tools can pass over one, and
//! Redis, which cannot use its bits, names what it lacks.
//!
//! ```text
//! id | 5 header: string | (2 offset: length | 5 chunk: string)* | 0
//! ```

use std::convert::Infallible;

use redkite_keyspace::{BloomFilter, Extension, Limits, Structure, Value};

use super::codecs::{Codec, Frame, Holders};
use super::module::{END, UNSIGNED};
use crate::error::Result;
use crate::wire::{Input, Output};

const MALFORMED: &str = "a Bloom filter is malformed";

pub(super) const CODEC: Codec = Codec {
    type_name: BloomFilter::NAME,
    noun: "Bloom filter",
    frame: Frame::Module { name: "redkiteBF", oldest: 1, version: 1 },
    holders: Holders::Nobody,
    commands: &[],
    takes: |value| value.get::<BloomFilter>().is_some_and(|filter| !filter.is_portable()),
    write,
    read,
};

fn write(out: &mut Output<'_>, value: Extension) {
    let filter: BloomFilter = value.into_inner().expect("the codec takes only this type");
    out.module_string(&filter.header());
    let Ok(()) = filter.drain::<Infallible>(|offset, chunk| {
        out.module_unsigned(offset);
        out.module_noise(chunk);
        Ok(())
    });
}

fn read(input: &mut Input<'_>, _version: u64, _: &Limits) -> Result<Value> {
    let mut scratch = Vec::new();
    let filter = BloomFilter::from_header(input.module_string(&mut scratch)?);
    let mut filter = filter.map_err(|_| input.damaged(MALFORMED))?;
    loop {
        match input.length()? {
            END => return Ok(filter.into()),
            item => input.require(item == UNSIGNED, MALFORMED)?,
        }
        let offset = input.length()?;
        let loaded = filter.load_chunk(offset, input.module_string(&mut scratch)?);
        input.require(loaded.is_ok(), MALFORMED)?;
    }
}
