//! Reading RDB of any version.

use std::io::BufRead;

use super::{
    ATTRIBUTE, DATABASE, DATABASE_SIZES, DEADLINE_SECONDS, END, FREQUENCY, HASH_TEMPLATE,
    IDLE_SECONDS, KEY_METADATA, LIBRARY, LIBRARY_PREVIEW, MODULE_DATA, SLOT_SIZES,
};
use crate::error::{Error, Result};
use crate::record::{Batch, DEADLINE_MS};
use crate::value::{Dialect, NEWEST_VERSION, VALKEY_VERSION};
use crate::wire::{Input, saturated};
use crate::{ModuleData, Progress, Sink};

const FIRST_SUMMED_VERSION: u16 = 5;
/// A batch is delivered once it has taken this much of the file.
const BATCH_BYTES: u64 = 32 << 10;

/// Reads one RDB and nothing after it. Returns its length.
pub(crate) fn read(
    stream: &mut dyn BufRead,
    sink: &mut dyn Sink,
    progress: &Progress,
) -> Result<u64> {
    let input = &mut Input::from_stream(stream).summed();
    let (dialect, version) = read_magic(input)?;
    let mut batch = Batch::new(dialect, sink.limits(), 0);
    let deliver = |batch: &mut Batch, sink: &mut dyn Sink, offset: u64| {
        progress.advance(batch.len() as u64, offset - batch.offset)?;
        batch.deliver(sink, true)?;
        batch.offset = offset;
        Ok::<_, Error>(())
    };
    let mut deadline = None;
    loop {
        match input.byte()? {
            DEADLINE_MS => deadline = Some(input.time()?),
            DEADLINE_SECONDS => {
                deadline = Some(i64::from(i32::from_le_bytes(input.array()?)) * 1000)
            }
            IDLE_SECONDS => drop(input.length()?),
            FREQUENCY => drop(input.byte()?),
            DATABASE => {
                deliver(&mut batch, sink, input.offset())?;
                batch.database = saturated(input.length()?);
            }
            DATABASE_SIZES => {
                let (keys, _expiring) = (input.length()?, input.length()?);
                sink.reserve(batch.database, saturated(keys), None);
            }
            SLOT_SIZES => drop([input.length()?, input.length()?, input.length()?]),
            ATTRIBUTE => sink.attribute(&input.owned_string()?, &input.owned_string()?),
            LIBRARY => sink.library(&input.owned_string()?),
            MODULE_DATA => ModuleData::read(input)?.deliver(sink),
            LIBRARY_PREVIEW => return Err(input.unsupported("functions from a preview of Redis 7")),
            KEY_METADATA if dialect == Dialect::Valkey => {
                return Err(input.unsupported("a slot migration that was under way"));
            }
            KEY_METADATA => return Err(input.unsupported("a module's metadata on a key")),
            HASH_TEMPLATE if dialect == Dialect::Redis => batch.templates.declare(input)?,
            END => break,
            tag => batch.read(input, tag, deadline.take())?,
        }
        if input.offset() - batch.offset >= BATCH_BYTES {
            deliver(&mut batch, sink, input.offset())?;
        }
    }
    if version >= FIRST_SUMMED_VERSION {
        let (computed, stored) = (input.sum(), u64::from_le_bytes(input.array()?));
        // Zero means that the writer had `rdbchecksum no`.
        input.require(
            stored == 0 || stored == computed,
            "the checksum of the whole file is wrong",
        )?;
    }
    deliver(&mut batch, sink, input.offset())?;
    Ok(input.offset())
}

/// Reads only the attributes at the start.
pub(crate) fn read_attributes(stream: &mut dyn BufRead, sink: &mut dyn Sink) -> Result<()> {
    let input = &mut Input::from_stream(stream);
    read_magic(input)?;
    while input.byte()? == ATTRIBUTE {
        sink.attribute(&input.owned_string()?, &input.owned_string()?);
    }
    Ok(())
}

fn read_magic(input: &mut Input<'_>) -> Result<(Dialect, u16)> {
    let magic = input.array::<9>()?;
    let version_after =
        |name: &str| str::from_utf8(magic.strip_prefix(name.as_bytes())?).ok()?.parse::<u16>().ok();
    match (version_after("REDIS"), version_after("VALKEY")) {
        (Some(version @ 1..=NEWEST_VERSION), _) => Ok((Dialect::Redis, version)),
        (_, Some(VALKEY_VERSION)) => Ok((Dialect::Valkey, VALKEY_VERSION)),
        (Some(version), _) | (_, Some(version)) => {
            Err(Error::Unsupported { offset: 0, what: format!("version {version} of RDB") })
        }
        (None, None) => Err(Error::Damaged { offset: 0, reason: "not a snapshot or an RDB file" }),
    }
}
