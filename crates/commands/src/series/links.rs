//! The links between a series and the destinations of its rules.
//!
//! Each end names the other, and a link holds only while both do. So a key that is deleted, expires
//! or is overwritten needs no tidying up after: its links are dead, and are dropped when next met.

use std::borrow::Cow;

use redkite_series::{Rule, Sample, Series, Update};

use super::{event, peek};
use crate::Db;

pub(super) fn live_rules<'s>(db: &Db<'_>, key: &[u8], series: &'s Series) -> Vec<&'s Rule> {
    series.rules().iter().filter(|rule| feeds(db, key, rule.destination())).collect()
}

fn feeds(db: &Db<'_>, source: &[u8], destination: &[u8]) -> bool {
    peek(db, destination).is_some_and(|it| it.source.as_deref() == Some(source))
}

/// What `ask` makes of the rule that writes to `series`, if there is one.
pub(super) fn with_feeding_rule<T>(
    db: &Db<'_>,
    key: &[u8],
    series: &Series,
    ask: impl FnOnce(&Rule) -> T,
) -> Option<T> {
    peek(db, series.source.as_ref()?)?.rules().iter().find(|it| it.destination() == key).map(ask)
}

/// The sample that the open bucket of its source would give `series`.
pub(super) fn latest(db: &Db<'_>, key: &[u8], series: &Series) -> Option<Sample> {
    with_feeding_rule(db, key, series, Rule::latest)?
}

/// Drops the dead links of the series at `key`, if there is one.
pub(super) fn prune(db: &mut Db<'_>, key: &[u8]) {
    prune_as(db, key, key);
}

/// As [`prune`], for a series that others know as `name`.
fn prune_as(db: &mut Db<'_>, key: &[u8], name: &[u8]) {
    let Some(series) = peek(db, key) else { return };
    let live = live_rules(db, name, &series);
    let has_source = with_feeding_rule(db, name, &series, |_| ()).is_some();
    if live.len() == series.rules().len() && has_source == series.source.is_some() {
        return;
    }
    let live: Vec<_> = live.iter().map(|rule| rule.destination().to_vec()).collect();
    edit(db, key, |series| {
        series.retain_rules(|destination| live.iter().any(|it| it == destination));
        series.source.take_if(|_| !has_source);
    });
}

/// Changes a series in a way that follows from the running command, and so needs no notice.
fn edit(db: &mut Db<'_>, key: &[u8], change: impl FnOnce(&mut Series)) {
    if let Ok(Some(mut series)) = db.write::<Series>(key) {
        change(&mut series);
    }
}

/// Gives the destinations of the series at `key` what its rules ask for.
pub(super) fn pass_on(db: &mut Db<'_>, key: &[u8], updates: Vec<(usize, Update)>) {
    let mut has_dead_links = false;
    for (place, update) in updates {
        let name = peek(db, key).and_then(|it| Some(it.rules().get(place)?.destination().to_vec()));
        let Some(name) = name else { continue };
        let destination = db.write::<Series>(&name).unwrap_or(None);
        let Some(mut destination) = destination.filter(|it| it.source.as_deref() == Some(key))
        else {
            has_dead_links = true;
            continue;
        };
        let is_announced = matches!(update, Update::Closed(_));
        destination.apply(update);
        if is_announced {
            destination.commit(event("ts.add:dest"), 1)
        } else {
            destination.commit_silently(1)
        }
    }
    if has_dead_links {
        prune(db, key);
    }
}

/// After a value has been renamed. A series takes its links along.
pub(crate) fn follow_rename(db: &mut Db<'_>, old: &[u8], new: &[u8]) {
    prune_as(db, new, old);
    let Some(series) = peek(db, new).map(Cow::into_owned) else { return };
    for rule in series.rules() {
        edit(db, rule.destination(), |destination| destination.source = Some(new.into()));
    }
    if let Some(source) = &series.source {
        edit(db, source, |source| {
            source.retain_rules(|destination| destination != new);
            source.rename_destination(old, new);
        });
    }
    edit(db, new, |series| series.name = new.into());
}

/// The last sample of `series`, or its open bucket if it has one and the caller `wants_latest`.
pub(super) fn last(db: &Db<'_>, key: &[u8], series: &Series, wants_latest: bool) -> Option<Sample> {
    wants_latest.then(|| latest(db, key, series)).flatten().or(series.last())
}
