//! Copying a Bloom filter in chunks.
//!
//! The first chunk is the header, at iterator 1. Each later iterator is one more than the offset
//! at which its chunk ends, so it tells SCANDUMP where to go on and LOADCHUNK where the chunk lies.

use redkite_protocol::Reply;
use redkite_sketches::BloomFilter;

use super::{NOT_FOUND, create, existing, reads, writes};
use crate::sketches::CHUNK_BYTES;
use crate::{Args, Command, CommandError, Db, Outcome, Spec};

const BAD_DATA: CommandError = CommandError::new("ERR received bad data");

pub(super) const SCANDUMP: Command = Command {
    spec: reads(Spec::new(
        "bf.scandump",
        3,
        "key iterator",
        "Returns the next chunk of a Bloom filter, for BF.LOADCHUNK.",
    )),
    run: scandump,
};

fn scandump(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let filter = existing(db, args.key()?)?;
    let iterator: i64 = args.next_or(CommandError::new("Second argument must be numeric"))?;
    let (next, chunk) = match iterator.cast_unsigned().checked_sub(1) {
        None => (1, filter.header()),
        Some(offset) => filter
            .run_from(offset, CHUNK_BYTES)
            .map_or((0, Vec::new()), |(end, run)| (end + 1, run)),
    };
    out.array(2);
    out.integer(next as i64);
    out.bulk(&chunk);
    Ok(())
}

pub(super) const LOADCHUNK: Command = Command {
    spec: writes(Spec::new(
        "bf.loadchunk",
        4,
        "key iterator data",
        "Restores a chunk that BF.SCANDUMP gave.",
    )),
    run: loadchunk,
};

fn loadchunk(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let key = args.key()?;
    let iterator: i64 = args.next_or(CommandError::new("ERR Second argument must be numeric"))?;
    let chunk = args.bytes()?;
    if iterator == 1 && !db.check::<BloomFilter>(key)? {
        create(db, key, BloomFilter::from_header(chunk).map_err(|_| BAD_DATA)?)?;
    } else {
        let mut filter = db.write::<BloomFilter>(key)?.ok_or(NOT_FOUND)?;
        let offset =
            u64::try_from(iterator).ok().and_then(|end| end.checked_sub(chunk.len() as u64 + 1));
        let offset = offset.ok_or(BAD_DATA)?;
        if filter.is_portable() && offset >= filter.reserved_bytes() {
            return Err(CommandError::new("ERR invalid offset - no link found"));
        }
        filter.load_chunk(offset, chunk).map_err(|_| BAD_DATA)?;
        filter.commit_silently(1);
    }
    out.ok();
    Ok(())
}
