//! Choosing the version of RDB to write. It comes first in the file, so this takes a pass over the
//! keys.

use redkite_keyspace::{Item, Kind};

use crate::Snapshot;
use crate::error::{Error, Result};
use crate::value::codecs::Codec;
use crate::value::{COMMON_VERSION, Dialect, OLDEST_VERSION, Outgoing, tag};

/// The first version that has function libraries.
const LIBRARIES_VERSION: u16 = 10;

pub(super) fn choose(snapshot: &Snapshot, dialect: Dialect) -> Result<u16> {
    let (mut version, newest) = match (dialect, snapshot.newest_version) {
        (Dialect::Redis, Some(newest)) => (OLDEST_VERSION, newest),
        _ => (COMMON_VERSION, u16::MAX),
    };
    if !snapshot.libraries.is_empty() {
        if newest < LIBRARIES_VERSION {
            return Err(Error::LibrariesNotPortable);
        }
        version = version.max(LIBRARIES_VERSION);
    }
    for item in snapshot.frozen.databases().iter().flat_map(|database| database.iter()) {
        let needed = needed_for(item, snapshot, dialect, newest);
        let refusal = |kind| Error::NotPortable { key: item.key().to_vec(), kind };
        version = version.max(needed.map_err(refusal)?);
    }
    Ok(version)
}

/// The oldest version that holds `item`, or what to call a value that the reader cannot load.
#[inline]
fn needed_for(
    item: Item<'_>,
    snapshot: &Snapshot,
    dialect: Dialect,
    newest: u16,
) -> Result<u16, &'static str> {
    let within = |needed, newest, noun| if needed <= newest { Ok(needed) } else { Err(noun) };
    if item.has_timed_fields() {
        let needed = tag::version_for(dialect.timed_hash_tag());
        within(needed, newest, "hash with deadlines on its fields")
    } else if item.kind() == Kind::Stream {
        match Outgoing::from(item.value()).oldest_version() {
            // What these versions added is statistics, which an older reader does without.
            needed @ ..=COMMON_VERSION => Ok(needed.min(newest)),
            needed => {
                let newest = if dialect == Dialect::Valkey { COMMON_VERSION } else { newest };
                within(needed, newest, "stream with idempotent producers or released entries")
            }
        }
    } else if let Some(value) = item.extension() {
        let lacked = snapshot.recipient.as_ref().and_then(|it| it.lacks_value(value));
        lacked.map_or(
            Ok(tag::oldest_version_for(Codec::of(value).map_or(tag::MODULE, Codec::tag))),
            Err,
        )
    } else {
        Ok(OLDEST_VERSION)
    }
}
