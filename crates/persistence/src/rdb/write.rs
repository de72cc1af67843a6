//! Writing RDB, in the oldest version that can hold the data.

use std::io::Write;

use super::{ATTRIBUTE, DATABASE, DATABASE_SIZES, END, LIBRARY, MODULE_DATA, version};
use crate::error::Result;
use crate::value::{Dialect, VALKEY_VERSION};
use crate::wire::{CRC_64, Output};
use crate::{ModuleData, Progress, Recipient, Snapshot, module_data, record};

const WRITE_BYTES: usize = 128 << 10;

pub(crate) fn write(
    snapshot: Snapshot,
    stream: &mut dyn Write,
    dialect: Dialect,
    progress: &Progress,
) -> Result<()> {
    let version = version::choose(&snapshot, dialect)?;
    let dialect = dialect.at(version);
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
    let (module_data, attributes): (Vec<_>, Vec<_>) =
        snapshot.attributes.iter().partition(|(name, _)| ModuleData::is_carried_by(name));
    for (name, value) in attributes {
        out.byte(ATTRIBUTE);
        out.string(name);
        out.string(value);
    }
    // A server refuses a file with the data of a module that it lacks.
    let has_module = |it: &Recipient| it.modules.iter().any(|name| name == module_data::MODULE);
    if dialect != Dialect::Valkey && snapshot.recipient.as_ref().is_none_or(has_module) {
        for (_, data) in module_data {
            out.byte(MODULE_DATA);
            out.bytes(data);
        }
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
