//! Structures that know their own fields, as the items of a module's value.

use redkite_keyspace::{Extension, Structure, Value};
use redkite_sketches::{FieldReader, FieldWriter};

use crate::error::{Error, Result};
use crate::wire::{Input, Output};

/// A longer string is written a page at a time, and so is not compressed.
const MOST_GATHERED: u64 = 1 << 20;

pub(super) fn inner<T: Structure>(value: &Extension) -> &T {
    value.get().expect("the codec takes only this type")
}

pub(super) fn read<T: Structure>(
    input: &mut Input<'_>,
    malformed: &'static str,
    version: u64,
    load: fn(&mut Reader<'_, '_>, u64) -> Option<T>,
) -> Result<Value> {
    let mut reader = Reader { input, scratch: Vec::new(), failure: None };
    let Some(structure) = load(&mut reader, version) else {
        return Err(reader.failure.unwrap_or_else(|| input.damaged(malformed)));
    };
    input.module_end()?;
    Ok(structure.into())
}

pub(super) struct Writer<'a, 'o>(pub &'a mut Output<'o>);

impl FieldWriter for Writer<'_, '_> {
    fn integer(&mut self, number: u64) {
        self.0.module_unsigned(number);
    }

    fn float(&mut self, number: f64) {
        self.0.module_double(number);
    }

    fn string<'a>(&mut self, len: u64, parts: impl Iterator<Item = &'a [u8]>) {
        if len <= MOST_GATHERED && self.0.compresses() {
            return self.0.module_string(&parts.collect::<Vec<_>>().concat());
        }
        self.0.module_string_of(len as usize);
        parts.for_each(|part| self.0.bytes(part));
    }
}

pub(super) struct Reader<'a, 'i> {
    input: &'a mut Input<'i>,
    scratch: Vec<u8>,
    failure: Option<Error>,
}

impl FieldReader for Reader<'_, '_> {
    fn integer(&mut self) -> Option<u64> {
        self.input.module_unsigned().map_err(|error| self.failure = Some(error)).ok()
    }

    fn float(&mut self) -> Option<f64> {
        self.input.module_double().map_err(|error| self.failure = Some(error)).ok()
    }

    fn string(&mut self) -> Option<&[u8]> {
        self.input.module_string(&mut self.scratch).map_err(|error| self.failure = Some(error)).ok()
    }
}
