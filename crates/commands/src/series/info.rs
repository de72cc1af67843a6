//! TS.INFO.

use redkite_keyspace::Structure;
use redkite_protocol::Reply;
use redkite_series::Series;

use super::filter::{Shown, begin_entry, begin_named};
use super::{existing, links, reads};
use crate::{Args, Command, CommandError, Db, Flag, Outcome, Spec};

pub(super) const INFO: Command = Command {
    spec: reads(Spec::new("ts.info", -2, "key [DEBUG]", "Describes a time series."))
        .flags(&[Flag::Fast]),
    run: info,
};

fn figure(out: &mut Reply, name: &str, figure: u64) {
    out.simple(name);
    out.integer(figure as i64);
}

fn info(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if args.len() > 2 {
        return Err(CommandError::arity("ts.info"));
    }
    let (key, shows_chunks) = (args.key()?, args.eat("DEBUG"));
    let series = existing(db, key)?;
    let (settings, (count, first)) = (series.settings, series.retained());
    out.map(if shows_chunks { 16 } else { 14 });
    figure(out, "totalSamples", count as u64);
    figure(out, "memoryUsage", (size_of::<Series>() + series.heap_bytes()) as u64);
    figure(out, "firstTimestamp", first.unwrap_or(0));
    figure(out, "lastTimestamp", series.last().map_or(0, |last| last.time));
    figure(out, "retentionTime", settings.retention);
    figure(out, "chunkCount", series.chunks().len().max(1) as u64);
    figure(out, "chunkSize", settings.chunk_bytes.into());
    let encoding = if settings.stores_compressed { "compressed" } else { "uncompressed" };
    for word in ["chunkType", encoding, "duplicatePolicy", settings.duplicates.name(), "labels"] {
        out.simple(word);
    }
    Shown::All.write(&series.labels, out);
    out.simple("sourceKey");
    out.optional_bulk(
        links::with_feeding_rule(db, key, &series, |_| ()).and(series.source.as_deref()),
    );
    out.simple("rules");
    let rules = links::live_rules(db, key, &series);
    begin_named(out, rules.len());
    for rule in rules {
        begin_entry(out, rule.destination(), 3);
        out.integer(rule.buckets().duration() as i64);
        out.simple(&rule.aggregator().name().to_ascii_uppercase());
        out.integer(rule.buckets().origin() as i64);
    }
    figure(out, "ignoreMaxTimeDiff", settings.ignored_time);
    out.simple("ignoreMaxValDiff");
    out.double(settings.ignored_change);
    if shows_chunks {
        out.simple("keySelfName");
        out.bulk(&series.name);
        out.simple("Chunks");
        write_chunks(&series, out);
    }
    Ok(())
}

/// An empty series shows one empty chunk, from -1 to -1, as clients expect.
fn write_chunks(series: &Series, out: &mut Reply) {
    let chunks = series.chunks().map(|it| [it.first, it.last, it.samples as u64, it.bytes as u64]);
    out.array(chunks.len().max(1));
    for [first, last, samples, bytes] in
        chunks.chain(series.last().is_none().then_some([u64::MAX, u64::MAX, 0, 0]))
    {
        out.map(5);
        figure(out, "startTimestamp", first);
        figure(out, "endTimestamp", last);
        figure(out, "samples", samples);
        figure(out, "size", bytes);
        out.simple("bytesPerSample");
        out.double(bytes as f64 / samples.max(1) as f64);
    }
}
