//! The hashes of RDB 15 whose field names are kept apart, as a template. They load as plain hashes.
//!
//! ```text
//! opcode 242 = id | count | name*               in a file, before the keys that use it
//! type 29    = names | listpack of id, value*
//! type 30    =         listpack of id, value*
//! type 31    = names | value*
//! type 32    = id    | value*
//! names      = 0 | listpack of name*, or 1 | count | name*
//! ```

use std::collections::BTreeMap;

use redkite_keyspace::{Hash, Limits, Value};

use super::tag::{TEMPLATE_HASH_LISTPACK, TEMPLATE_HASH_LISTPACK_BY_ID};
use super::{hash, read_packed};
use crate::error::Result;
use crate::packed::listpack;
use crate::wire::Input;

type Strings = Vec<Vec<u8>>;

/// The field names that a file has declared, by their id.
#[derive(Default)]
pub(crate) struct Templates(BTreeMap<u64, Strings>);

impl Templates {
    pub(crate) fn declare(&mut self, input: &mut Input<'_>) -> Result<()> {
        let (id, count) = (input.length()?, input.length()?);
        let is_new = self.0.insert(id, read_plain(input, count)?).is_none();
        input.require(is_new, "a hash template comes twice")
    }

    /// Reads a hash that names its template by id.
    pub(crate) fn read(&self, input: &mut Input<'_>, tag: u8, limits: &Limits) -> Result<Value> {
        let (id, packed) = match tag {
            TEMPLATE_HASH_LISTPACK_BY_ID => {
                read_id_and_values(input).map(|(id, all)| (id, Some(all)))?
            }
            _ => (Some(input.length()?), None),
        };
        let names = id.and_then(|id| self.0.get(&id));
        let names = names.ok_or_else(|| input.damaged("a hash's template is missing"))?;
        fill(input, names, packed, limits)
    }
}

/// Reads a hash that brings its own template.
pub(super) fn read_whole(input: &mut Input<'_>, tag: u8, limits: &Limits) -> Result<Value> {
    let names = match input.length()? {
        0 => read_listpack(input)?,
        1 => input.length().and_then(|count| read_plain(input, count))?,
        _ => return Err(input.damaged("unknown form of a hash's template")),
    };
    let packed = (tag == TEMPLATE_HASH_LISTPACK).then(|| read_id_and_values(input)).transpose()?;
    fill(input, &names, packed.map(|(_, values)| values), limits)
}

/// Pairs `names` with the `packed` values, or else with those that come next.
fn fill(
    input: &mut Input<'_>,
    names: &Strings,
    packed: Option<Strings>,
    limits: &Limits,
) -> Result<Value> {
    let values = packed.map_or_else(|| read_plain(input, names.len() as u64), Ok)?;
    input.require(values.len() == names.len(), "a hash does not fit its template")?;
    let mut filled = Hash::default();
    for (name, value) in names.iter().zip(&values) {
        hash::add(&mut filled, name, value, None, limits).map_err(|why| input.damaged(why))?;
    }
    Ok(filled.into())
}

fn read_plain(input: &mut Input<'_>, count: u64) -> Result<Strings> {
    (0..count).map(|_| input.owned_string()).collect()
}

fn read_listpack(input: &mut Input<'_>) -> Result<Strings> {
    let mut strings = Vec::new();
    read_packed(input, listpack::unpack, 1, |element| {
        strings.push(element[0].as_bytes(&mut itoa::Buffer::new()).to_vec());
        Ok(())
    })?;
    Ok(strings)
}

fn read_id_and_values(input: &mut Input<'_>) -> Result<(Option<u64>, Strings)> {
    let mut all = read_listpack(input)?.into_iter();
    let id = all.next().and_then(|id| redkite_protocol::parse_i64(&id)?.try_into().ok());
    Ok((id, all.collect()))
}
