//! The payloads of DUMP, RESTORE and MIGRATE: one value in RDB's encoding.
//!
//! ```text
//! type: u8 | value | RDB version: u16 LE | CRC-64 of all that: u64 LE
//! ```

use redkite_keyspace::{Limits, Value, ValueRef};

use crate::Error;
use crate::rdb::LIBRARY;
use crate::value::{self, COMMON_VERSION, Dialect, NEWEST_VERSION, Outgoing, VALKEY_VERSION, tag};
use crate::wire::{CRC_64, Input, Output};

/// From this version on, Redis leaves a zero for the sum of a payload that it replicates.
const FIRST_UNSUMMED_VERSION: u16 = 15;

/// Why a payload cannot be restored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// It was changed on its way, or comes from a newer server.
    #[error("the payload's version or checksum is wrong")]
    Envelope,
    /// It arrived whole, but does not hold a value that can be loaded.
    #[error(transparent)]
    Value(#[from] Error),
}

/// The payload for `value`, marked with the oldest version from 11 on that can hold it.
pub fn serialize(value: ValueRef<'_>, compress: bool) -> Vec<u8> {
    let (value, mut out) = (Outgoing::from(value), Output::in_memory(compress));
    let tag = value.tag(Dialect::Redis);
    out.byte(tag);
    value.write(&mut out, tag);
    seal(out.into_bytes(), tag::version_for(tag))
}

/// As [`serialize`], in the oldest version from that of Redis 6.2 on.
pub fn serialize_oldest(value: ValueRef<'_>, compress: bool) -> Vec<u8> {
    let (value, mut out) = (Outgoing::from(value), Output::in_memory(compress));
    let version = value.oldest_version();
    let tag = value.tag(Dialect::Redis.at(version));
    out.byte(tag);
    value.write(&mut out, tag);
    seal(out.into_bytes(), version)
}

/// The version of RDB that a payload is marked with.
pub fn version(payload: &[u8]) -> Option<u16> {
    payload.last_chunk::<10>().map(|&[low, high, ..]| u16::from_le_bytes([low, high]))
}

/// The value in a payload from Redis, Valkey or [`serialize`].
pub fn deserialize(payload: &[u8], limits: &Limits) -> Result<Value, RestoreError> {
    let (mut input, dialect) = unseal(payload)?;
    let (tag, mut short) = (input.byte()?, Vec::new());
    let value = value::read(&mut input, tag, dialect, limits, &mut short)?;
    let value = value.unwrap_or_else(|| Value::String(short.into()));
    input.require(!value.is_void(), "the collection is empty")?;
    Ok(value)
}

/// The payload of FUNCTION DUMP, for libraries with these sources.
pub fn serialize_libraries(sources: &[&[u8]]) -> Vec<u8> {
    let mut out = Output::in_memory(true);
    for source in sources {
        out.byte(LIBRARY);
        out.string(source);
    }
    seal(out.into_bytes(), COMMON_VERSION)
}

/// The sources in a payload of FUNCTION DUMP.
pub fn deserialize_libraries(payload: &[u8]) -> Result<Vec<Vec<u8>>, RestoreError> {
    let ((mut input, _), mut sources) = (unseal(payload)?, Vec::new());
    while !input.is_at_end()? {
        let opcode = input.byte()?;
        input.require(opcode == LIBRARY, "not a function library")?;
        sources.push(input.owned_string()?);
    }
    Ok(sources)
}

/// Makes a payload of a type and a value that are already encoded.
pub fn seal(mut body: Vec<u8>, version: u16) -> Vec<u8> {
    body.extend(version.to_le_bytes());
    body.extend(CRC_64.checksum(&body).to_le_bytes());
    body
}

fn unseal(payload: &[u8]) -> Result<(Input<'_>, Dialect), RestoreError> {
    let (summed, sum) = payload.split_last_chunk().ok_or(RestoreError::Envelope)?;
    let (body, version) = summed.split_last_chunk().ok_or(RestoreError::Envelope)?;
    match u16::from_le_bytes(*version) {
        FIRST_UNSUMMED_VERSION..=NEWEST_VERSION if *sum == [0; 8] => {
            Ok((Input::from_slice(body), Dialect::Redis))
        }
        _ if CRC_64.checksum(summed) != u64::from_le_bytes(*sum) => Err(RestoreError::Envelope),
        0..=NEWEST_VERSION => Ok((Input::from_slice(body), Dialect::Redis)),
        VALKEY_VERSION => Ok((Input::from_slice(body), Dialect::Valkey)),
        _ => Err(RestoreError::Envelope),
    }
}
