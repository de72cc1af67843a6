//! Writing RDB, in the oldest version that can hold the data.

use std::io::Write;

use redkite_keyspace::Kind;

use super::{ATTRIBUTE, DATABASE, DATABASE_SIZES, END, LIBRARY};
use crate::error::{Error, Result};
use crate::value::codecs::Codec;
use crate::value::{COMMON_VERSION, Dialect, Outgoing, VALKEY_VERSION, tag};
use crate::wire::{CRC_64, Output};
use crate::{Progress, Snapshot, record};

const WRITE_BYTES: usize = 128 << 10;

pub(crate) fn write(
    snapshot: Snapshot,
    stream: &mut dyn Write,
    dialect: Dialect,
    progress: &Progress,
) -> Result<()> {
    let version = version_for(&snapshot, dialect)?;
    let mut digest = CRC_64.digest();
    let mut sink = |bytes: &mut Vec<u8>, _| {
        digest.update(bytes);
        stream.write_all(bytes)?;
        progress.advance(0, bytes.len() as u64)
    };
    let out = &mut Output::spilling(2 * WRITE_BYTES, snapshot.compresses, &mut sink);
    out.bytes(
        match version {
            VALKEY_VERSION => format!("VALKEY{version:03}"),
            _ => format!("REDIS{version:04}"),
        }
        .as_bytes(),
    );
    for (name, value) in &snapshot.attributes {
        out.byte(ATTRIBUTE);
        out.string(name);
        out.string(value);
    }
    for source in &snapshot.libraries {
        out.byte(LIBRARY);
        out.string(source);
    }
    for database in snapshot.frozen.into_databases() {
        out.byte(DATABASE);
        out.count(database.index);
        out.byte(DATABASE_SIZES);
        out.count(database.keys);
        out.count(database.expiring);
        record::write_all(out, database, dialect, WRITE_BYTES, &[], progress)?;
    }
    out.byte(END);
    out.flush()?;
    stream.write_all(&digest.finalize().to_le_bytes())?;
    progress.advance(0, 8)
}

/// The version comes first in the file, so finding it takes a pass over the keys.
fn version_for(snapshot: &Snapshot, dialect: Dialect) -> Result<u16> {
    let mut version = COMMON_VERSION;
    for database in snapshot.frozen.databases() {
        if database.hashes_with_timed_fields > 0 {
            version = version.max(tag::version_for(dialect.timed_hash_tag()));
        }
        for item in database.iter() {
            let refuse = |kind| Err(Error::NotPortable { key: item.key().to_vec(), kind });
            match item.kind() {
                Kind::Stream => {
                    let needed = tag::version_for(Outgoing::from(item.value()).tag(dialect));
                    if dialect == Dialect::Valkey && needed > COMMON_VERSION {
                        return refuse("stream with idempotent producers or released entries");
                    }
                    version = version.max(needed);
                }
                _ => {
                    let Some(value) = item.extension() else { continue };
                    let recipient = snapshot.recipient.as_ref();
                    if let Some(noun) = recipient.and_then(|it| it.lacks_value(value)) {
                        return refuse(noun);
                    }
                    let tag = Codec::of(value).map_or(tag::MODULE, Codec::tag);
                    version = version.max(tag::version_for(tag));
                }
            }
        }
    }
    Ok(version)
}
