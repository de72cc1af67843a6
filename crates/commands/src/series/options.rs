//! The options of a series.
//!
//! RedisTimeSeries looks for each keyword anywhere, and passes over other words. Clients rely on
//! that: some send options after LABELS, which then become labels as well.

use redkite_series::{Duplicates, Labels, Settings};

use super::error;
use crate::{Args, CommandError, Outcome};

/// The arguments after the first `keyword`, if it is there.
pub(super) fn after<'a>(mut args: Args<'a>, keyword: &str) -> Option<Args<'a>> {
    while !args.eat(keyword) {
        args.optional_bytes()?;
    }
    Some(args)
}

pub(super) fn arity(args: Args<'_>) -> CommandError {
    CommandError::arity(&String::from_utf8_lossy(&args.request()[0]).to_ascii_lowercase())
}

pub(super) fn labels(args: Args<'_>) -> Result<Option<Labels>, CommandError> {
    let Some(mut args) = after(args, "LABELS") else { return Ok(None) };
    let pairs = args.rest().pairs();
    // A filter could not name such a value.
    let is_bad = |value: &[u8]| value.is_empty() || value.iter().any(|byte| b"(),".contains(byte));
    if pairs.clone().any(|(name, value)| name.is_empty() || is_bad(value)) {
        return Err(error("Couldn't parse LABELS"));
    }
    Ok(Some(pairs.collect()))
}

pub(super) fn duplicates(
    args: Args<'_>,
    keyword: &str,
) -> Result<Option<Duplicates>, CommandError> {
    let parse = |args: Args<'_>| {
        let name = args.peek().ok_or_else(|| error("Couldn't parse DUPLICATE_POLICY"))?;
        Duplicates::from_name(name).ok_or_else(|| error("Unknown DUPLICATE_POLICY"))
    };
    after(args, keyword).map(parse).transpose()
}

/// Changes the settings that `args` name.
pub(super) fn apply(args: Args<'_>, settings: &mut Settings) -> Outcome {
    if let Some(mut args) = after(args, "RETENTION") {
        let retention: i64 = args.next().map_err(|_| error("Couldn't parse RETENTION"))?;
        settings.retention = retention
            .try_into()
            .map_err(|_| CommandError::new("TSDB: Couldn't parse RETENTION"))?;
    }
    if let Some(mut args) = after(args, "CHUNK_SIZE") {
        settings.chunk_bytes =
            match args.next::<i64>().map_err(|_| error("Couldn't parse CHUNK_SIZE"))? {
                bytes @ 48..=1_048_576 if bytes % 8 == 0 => bytes as u32,
                _ => {
                    return Err(error(
                        "CHUNK_SIZE value must be a multiple of 8 in the range [48 .. 1048576]",
                    ));
                }
            };
    }
    settings.stores_compressed = match after(args, "ENCODING") {
        Some(rest) if rest.is_empty() => return Err(arity(args)),
        Some(mut rest) => rest
            .one_of(&[("COMPRESSED", true), ("UNCOMPRESSED", false)])
            .map_err(|_| error("unknown ENCODING parameter"))?,
        None => settings.stores_compressed && after(args, "UNCOMPRESSED").is_none(),
    };
    settings.duplicates = duplicates(args, "DUPLICATE_POLICY")?.unwrap_or(settings.duplicates);
    if let Some(mut args) = after(args, "IGNORE") {
        let (Ok(time), Ok(change)) = (args.next::<i64>(), args.next::<f64>()) else {
            return Err(error("Couldn't parse IGNORE"));
        };
        if time < 0 || change < 0.0 {
            return Err(error("IGNORE arguments cannot be negative"));
        }
        (settings.ignored_time, settings.ignored_change) = (time as u64, change);
    }
    Ok(())
}
