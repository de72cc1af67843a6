//! The framing that Redis gives to a module's data: an id, then tagged items.

use crate::error::Result;
use crate::wire::{Input, Output};

pub(crate) const END: u64 = 0;
pub(crate) const SIGNED: u64 = 1;
pub(crate) const UNSIGNED: u64 = 2;
pub(crate) const FLOAT: u64 = 3;
pub(crate) const DOUBLE: u64 = 4;
pub(crate) const STRING: u64 = 5;

/// An id is nine letters of this alphabet, at six bits each, and then ten bits of version.
const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

pub(crate) fn id(name: &str, version: u64) -> u64 {
    let letters = name.bytes().filter_map(|letter| memchr::memchr(letter, ALPHABET));
    letters.fold(0, |id, letter| id << 6 | letter as u64) << 10 | version
}

pub(crate) fn name(id: u64) -> String {
    (0..9).map(|place| char::from(ALPHABET[(id >> (58 - 6 * place)) as usize & 63])).collect()
}

pub(crate) fn version(id: u64) -> u64 {
    id & 0x3ff
}

impl Output<'_> {
    pub(crate) fn module_unsigned(&mut self, number: u64) {
        self.length(UNSIGNED);
        self.length(number);
    }

    pub(crate) fn module_double(&mut self, number: f64) {
        self.length(DOUBLE);
        self.bytes(&number.to_le_bytes());
    }

    pub(crate) fn module_string(&mut self, string: &[u8]) {
        self.length(STRING);
        self.string(string);
    }

    /// A string in which LZF would find nothing.
    pub(crate) fn module_noise(&mut self, bytes: &[u8]) {
        self.module_string_of(bytes.len());
        self.bytes(bytes);
    }

    /// Starts a string whose `len` bytes the caller then writes.
    pub(crate) fn module_string_of(&mut self, len: usize) {
        self.length(STRING);
        self.count(len);
    }
}

impl Input<'_> {
    fn module_item(&mut self, wanted: u64) -> Result<()> {
        let found = self.length()?;
        self.require(found == wanted, "an item of a module's value is not of the expected kind")
    }

    pub(crate) fn module_unsigned(&mut self) -> Result<u64> {
        self.module_item(UNSIGNED)?;
        self.length()
    }

    pub(crate) fn module_double(&mut self) -> Result<f64> {
        self.module_item(DOUBLE)?;
        self.array().map(f64::from_le_bytes)
    }

    pub(crate) fn module_string<'s>(&'s mut self, scratch: &'s mut Vec<u8>) -> Result<&'s [u8]> {
        self.module_item(STRING)?;
        self.string(scratch)
    }

    pub(crate) fn module_end(&mut self) -> Result<()> {
        self.module_item(END)
    }
}
