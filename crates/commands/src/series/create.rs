//! Creating a series, and changing its settings.

use redkite_series::{Series, Settings};

use super::{editing, error, event, existing, options, writes};
use crate::{Args, Command, CommandError, Spec};

/// An empty series with the options in `args`.
pub(super) fn new_series(key: &[u8], args: Args<'_>) -> Result<Series, CommandError> {
    let (labels, mut settings) = (options::labels(args)?, Settings::default());
    options::apply(args, &mut settings)?;
    Ok(Series::new(key, settings, labels.unwrap_or_default()))
}

pub(super) const CREATE: Command = Command {
    spec: writes(Spec::new(
        "ts.create",
        -2,
        "key [RETENTION milliseconds] [ENCODING <COMPRESSED | UNCOMPRESSED>] [CHUNK_SIZE bytes] [DUPLICATE_POLICY policy] [IGNORE time change] [LABELS label value [label value ...]]",
        "Creates an empty time series.",
    )),
    run: |db, mut args, out| {
        let key = args.key()?;
        let series = new_series(key, args)?;
        if db.peek(key).is_some() {
            return Err(error("key already exists"));
        }
        db.write_or_insert_with(key, || series)?.commit(event("ts.create"), 1);
        out.ok();
        Ok(())
    },
};

pub(super) const ALTER: Command = Command {
    spec: writes(Spec::new(
        "ts.alter",
        -2,
        "key [RETENTION milliseconds] [CHUNK_SIZE bytes] [DUPLICATE_POLICY policy] [IGNORE time change] [LABELS [label value ...]]",
        "Changes the settings of a time series, or replaces its labels.",
    )),
    run: |db, mut args, out| {
        let (key, labels) = (args.key()?, options::labels(args)?);
        options::apply(args, &mut Settings::default())?;
        let mut settings = existing(db, key)?.settings;
        let stores_compressed = settings.stores_compressed;
        options::apply(args, &mut settings)?;
        settings.stores_compressed = stores_compressed;

        let mut series = editing(db, key)?;
        series.settings = settings;
        if let Some(labels) = labels {
            // The database finds a series by its labels, and learns them when it takes a value in.
            let mut relabelled = series.clone();
            drop(series);
            relabelled.labels = labels;
            db.slot(key).revise(relabelled.into(), event("ts.alter"));
        } else {
            series.commit(event("ts.alter"), 1);
        }
        out.ok();
        Ok(())
    },
};
