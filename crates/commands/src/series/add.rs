//! Adding samples and removing them.

use redkite_protocol::{Reply, Request, parse_i64};
use redkite_series::{Duplicates, Error, Sample, Series, Update};

use super::create::new_series;
use super::{WRONG_TYPE, editing, edits, error, event, links, number, options, query, writes};
use crate::{Access, Args, Command, CommandError, Db, Event, EventClass, Keys, Outcome, Spec};

const NOT_A_SERIES: CommandError = CommandError::new("ERR TSDB: the key is not a TSDB key");
const BAD_TIME: CommandError = CommandError::new("ERR TSDB: invalid timestamp");
const ADDED: Event = event("ts.add");
const NOW: &[u8] = b"*";

fn parse_time(text: &[u8], now: i64) -> Result<u64, CommandError> {
    let time = if text == NOW { now } else { parse_i64(text).ok_or(BAD_TIME)? };
    time.try_into().map_err(|_| error("invalid timestamp, must be a nonnegative integer"))
}

fn parse_sample(time: &[u8], value: &[u8], now: i64) -> Result<Sample, CommandError> {
    let value = number::parse(value).ok_or_else(|| error("invalid value"))?;
    Ok(Sample { time: parse_time(time, now)?, value })
}

/// Logs `request` with the time in place of each `*` at `places`.
fn log_with_times(db: &mut Db<'_>, request: Request<'_>, is_time: impl Fn(usize) -> bool) {
    let now = db.now();
    db.effect(|log| {
        log.command(&String::from_utf8_lossy(&request[0]).to_ascii_uppercase());
        for at in 1..request.len() {
            if is_time(at) && &request[at] == NOW {
                log.integer(now)
            } else {
                log.arg(&request[at])
            };
        }
    });
}

/// Adds the sample that `choose` gives to the series at `key`, and tells its rules' destinations.
/// Returns `None` if there is no such key.
#[inline]
fn add_to(
    db: &mut Db<'_>,
    key: &[u8],
    event: Option<Event>,
    choose: impl FnOnce(&Series) -> Result<(Sample, Option<Duplicates>), CommandError>,
) -> Result<Option<u64>, CommandError> {
    let Some(mut series) = db.write::<Series>(key).map_err(|_| NOT_A_SERIES)? else {
        return Ok(None);
    };
    let (sample, duplicates) = choose(&series)?;
    let added = series.add(sample, duplicates).map_err(refusal)?;
    series.commit_silently(1);
    finish(db, key, added.updates, event);
    Ok(Some(added.time))
}

/// A destination's event comes before its source's.
#[inline]
fn finish(db: &mut Db<'_>, key: &[u8], updates: Vec<(usize, Update)>, event: Option<Event>) {
    if !updates.is_empty() {
        links::pass_on(db, key, updates);
    }
    if let Some(event) = event {
        db.notify(key, event);
    }
}

fn refusal(refusal: Error) -> CommandError {
    error(match refusal {
        Error::TooOld => "Timestamp is older than retention",
        _ => concat!(
            "Error at upsert, update is not supported when DUPLICATE_POLICY is set to BLOCK mode, ",
            "or either current or new value is NaN and DUPLICATE_POLICY is MAX/MIN/SUM"
        ),
    })
}

fn create_with(
    db: &mut Db<'_>,
    key: &[u8],
    args: Args<'_>,
    sample: Sample,
    event: Event,
) -> Result<u64, CommandError> {
    let mut series = new_series(key, args)?;
    series.add(sample, None).map_err(refusal)?;
    db.write_or_insert_with(key, || series)?.commit(event, 1);
    Ok(sample.time)
}

pub(super) const ADD: Command = Command {
    spec: writes(Spec::new(
        "ts.add",
        -4,
        "key timestamp value [RETENTION milliseconds] [ENCODING <COMPRESSED | UNCOMPRESSED>] [CHUNK_SIZE bytes] [DUPLICATE_POLICY policy] [ON_DUPLICATE policy] [IGNORE time change] [LABELS label value [label value ...]]",
        "Adds a sample to a time series, first creating it if need be.",
    )),
    run: add,
};

fn add(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    let (key, time) = (args.key()?, args.bytes()?);
    let sample = parse_sample(time, args.bytes()?, db.now())?;
    let choose = |_: &Series| Ok((sample, options::duplicates(args, "ON_DUPLICATE")?));
    let added = match add_to(db, key, Some(ADDED), choose)? {
        Some(time) => time,
        None => create_with(db, key, args, sample, ADDED)?,
    };
    if time == NOW {
        log_with_times(db, args.request(), |at| at == 2);
    }
    out.integer(added as i64);
    Ok(())
}

pub(super) const MADD: Command = Command {
    spec: writes(Spec::new(
        "ts.madd",
        -4,
        "key timestamp value [key timestamp value ...]",
        "Adds samples to time series that exist, and replies for each.",
    ))
    .keys(&[Keys::range(1, -1, 3, Access::RW_ACCESS_UPDATE)]),
    run: add_many,
};

fn add_many(db: &mut Db<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if !args.len().is_multiple_of(3) {
        return Err(CommandError::arity("ts.madd"));
    }
    out.array(args.len() / 3);
    let (mut reads_clock, mut changed) = (false, Vec::with_capacity(args.len() / 3));
    while let (Ok(key), Ok(time), Ok(value)) = (args.key(), args.bytes(), args.bytes()) {
        reads_clock |= time == NOW;
        let added = parse_sample(time, value, db.now())
            .and_then(|sample| add_to(db, key, None, |_| Ok((sample, None)))?.ok_or(NOT_A_SERIES));
        changed.extend(added.is_ok().then_some(key));
        match added {
            Ok(time) => out.integer(time as i64),
            Err(error) => out.error(error),
        }
    }
    // These follow the events of all the destinations.
    changed.into_iter().for_each(|key| db.notify(key, ADDED));
    if reads_clock {
        log_with_times(db, args.request(), |at| at % 3 == 2);
    }
    Ok(())
}

const CHANGE_SYNTAX: &str = "key amount [TIMESTAMP timestamp] [RETENTION milliseconds] [ENCODING <COMPRESSED | UNCOMPRESSED>] [CHUNK_SIZE bytes] [DUPLICATE_POLICY policy] [IGNORE time change] [LABELS label value [label value ...]]";

pub(super) const INCRBY: Command = Command {
    spec: writes(Spec::new(
        "ts.incrby",
        -3,
        CHANGE_SYNTAX,
        "Adds a sample that is greater than the last by an amount.",
    )),
    run: |db, args, out| change(db, args, 1.0, Event::new(EventClass::Generic, "ts.incrby"), out),
};

pub(super) const DECRBY: Command = Command {
    spec: writes(Spec::new(
        "ts.decrby",
        -3,
        CHANGE_SYNTAX,
        "Adds a sample that is less than the last by an amount.",
    )),
    run: |db, args, out| change(db, args, -1.0, Event::new(EventClass::Generic, "ts.decrby"), out),
};

fn change(
    db: &mut Db<'_>,
    mut args: Args<'_>,
    sign: f64,
    event: Event,
    out: &mut Reply,
) -> Outcome {
    let (key, text) = (args.key()?, args.peek());
    let amount = sign * args.next::<f64>().map_err(|_| error("invalid increase/decrease value"))?;
    let given = options::after(args, "TIMESTAMP").and_then(|it| it.peek()).filter(|&it| it != NOW);
    let time = parse_time(given.unwrap_or(NOW), db.now())?;
    db.check::<Series>(key).map_err(|_| WRONG_TYPE)?;
    let choose = |series: &Series| match series.last().unwrap_or_default() {
        last if time < last.time => Err(CommandError::new(
            "TSDB: timestamp must be equal to or higher than the maximum existing timestamp",
        )),
        last if last.value.is_nan() => Err(error("cannot increment/decrement NaN value")),
        last => Ok((Sample { time, value: last.value + amount }, Some(Duplicates::Last))),
    };
    let added = match add_to(db, key, Some(event), choose)? {
        Some(time) => time,
        None => create_with(db, key, args, Sample { time, value: 0.0 + amount }, event)?,
    };
    if given.is_none() {
        // Ahead of the other options, so that it is the one found, and is no label.
        db.effect(|log| {
            log.command(&event.name.to_ascii_uppercase()).arg(key).args(text);
            log.arg("TIMESTAMP").integer(time).args(args.rest());
        });
    }
    out.integer(added as i64);
    Ok(())
}

pub(super) const DEL: Command = Command {
    spec: edits(Spec::new(
        "ts.del",
        4,
        "key from to",
        "Removes the samples of a time series between two times.",
    )),
    run: |db, mut args, out| {
        let (key, times) = (args.key()?, query::times(&mut args)?);
        links::prune(db, key);
        let mut series = editing(db, key)?;
        let (removed, updates) = series.remove(times).map_err(|_| {
            error(concat!(
                "When a series has compactions, deleting samples or compaction buckets beyond ",
                "the series retention period is not possible"
            ))
        })?;
        series.commit_silently(1);
        finish(db, key, updates, Some(event("ts.del")));
        out.count(removed);
        Ok(())
    },
};
