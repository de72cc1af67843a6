//! The keys: each one's type, and a sample of each type loaded as Redkite would hold it.
//!
//! SCAN goes in the order of a hash, so the first keys of a type are a fair sample of it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use redkite_keyspace::{Expiry, Keyspace, Limits};
use redkite_persistence::dump;
use redkite_protocol::Frame;

use super::options::Preflight;
use super::report::{Report, human_bytes};
use super::source::{Source, bytes, items, part, strings};

/// Dumping a larger value would stall the server, so it counts at its size there.
const LARGEST_DUMPED: i64 = 4 << 20;

/// The keys of one type.
#[derive(Default)]
struct Tally {
    keys: f64,
    bytes: f64,
    /// Why one of them did not load.
    refusal: Option<String>,
}

/// The keys of one type in one database.
#[derive(Default)]
struct Stratum {
    seen: u64,
    sample: Vec<Vec<u8>>,
}

/// Returns whether every key was seen.
pub(super) fn survey(
    source: &mut Source,
    options: &Preflight,
    report: &mut Report,
) -> Result<bool> {
    let databases = source.fields().filter_map(|(field, line)| {
        let index: u32 = field.strip_prefix("db")?.parse().ok()?;
        Some((index, part(line, "keys").ok()?.parse::<u64>().ok()?))
    });
    let (mut tallies, mut is_whole) = (BTreeMap::<_, Tally>::new(), true);
    for (index, keys) in databases.collect::<Vec<_>>() {
        source.call(&["SELECT", &index.to_string()])?;
        let (strata, has_ended) = scan(source, options)?;
        let seen: u64 = strata.values().map(|stratum| stratum.seen).sum();
        let scale = if has_ended { 1.0 } else { keys as f64 / seen.max(1) as f64 };
        is_whole &= has_ended;
        for (kind, Stratum { seen, sample }) in strata {
            let (tally, keys) = (tallies.entry(kind).or_default(), seen as f64 * scale);
            tally.keys += keys;
            tally.bytes += keys * mean_size(source, &sample, &mut tally.refusal)?;
        }
    }

    for (kind, Tally { keys, bytes, refusal }) in &tallies {
        match refusal {
            None => {
                report.line(format_args!("{kind}: {keys:.0} keys, about {}", human_bytes(*bytes)))
            }
            Some(why) => report
                .obstacle(format_args!("{kind}: {keys:.0} keys, and Redkite cannot load {why}")),
        }
    }
    if !is_whole {
        report.line(format_args!(
            "Only {} keys of a database were seen; --keys raises that.",
            options.keys
        ));
    }
    let ours = human_bytes(tallies.values().fold(0.0, |sum, tally| sum + tally.bytes));
    let theirs =
        human_bytes(source.field("used_memory").and_then(|it| it.parse().ok()).unwrap_or(0.0));
    report.line(format_args!(
        "Estimated memory for the data in Redkite: {ours}. The server uses {theirs}."
    ));
    Ok(is_whole)
}

/// Sorts the selected database's keys by type, and says whether that reached the end.
fn scan(source: &mut Source, options: &Preflight) -> Result<(BTreeMap<String, Stratum>, bool)> {
    let (mut strata, mut cursor, mut seen) = (BTreeMap::<_, Stratum>::new(), b"0".to_vec(), 0);
    loop {
        let mut page = items(source.call(&[&b"SCAN"[..], &cursor, b"COUNT", b"500"])?)?.into_iter();
        let mut next = || page.next().context("SCAN gave too little");
        cursor = bytes(next()?)?;
        let keys = strings(next()?)?;
        seen += keys.len() as u64;
        let kinds = source.remote.pipeline(keys.iter().map(|key| [&b"TYPE"[..], key]))?;
        for (key, kind) in keys.into_iter().zip(kinds) {
            let kind = String::from_utf8_lossy(&bytes(kind).context("TYPE gave")?).into_owned();
            if kind != "none" {
                let stratum = strata.entry(kind).or_default();
                stratum.seen += 1;
                stratum.sample.extend((stratum.seen <= options.sample).then_some(key));
            }
        }
        if cursor == b"0" || seen >= options.keys {
            return Ok((strata, cursor == b"0"));
        }
    }
}

/// What the keys take in Redkite, on average. The first that does not load sets `refusal`.
fn mean_size(source: &mut Source, keys: &[Vec<u8>], refusal: &mut Option<String>) -> Result<f64> {
    let (mut total, mut count) = (0, 0);
    for key in keys {
        let requests = [&[&b"MEMORY"[..], b"USAGE", key][..], &[b"PTTL", key]];
        let replies = source.remote.pipeline(requests)?;
        let expiry = if matches!(replies[1], Frame::Integer(0..)) {
            Expiry::At(i64::MAX / 2)
        } else {
            Expiry::Clear
        };
        total += match replies[0] {
            // It has gone meanwhile.
            Frame::Null => continue,
            Frame::Integer(size) if size > LARGEST_DUMPED => size as usize,
            _ => match source.call(&[&b"DUMP"[..], key])? {
                Frame::Null => continue,
                payload => size_here(key, &bytes(payload)?, expiry).unwrap_or_else(|error| {
                    refusal.get_or_insert_with(|| format!("'{}': {error}", key.escape_ascii()));
                    0
                }),
            },
        };
        count += 1;
    }
    Ok(total as f64 / f64::from(count.max(1)))
}

fn size_here(key: &[u8], payload: &[u8], expiry: Expiry) -> Result<usize> {
    let value = dump::deserialize(payload, &Limits::default())?;
    let database = &mut Keyspace::new(1, 0)[0];
    let place = database.set(database.locate(key), key, value, expiry, 0);
    Ok(database.item(place).heap_bytes())
}
