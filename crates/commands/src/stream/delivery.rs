//! Handing entries to a consumer, which reads and claims share, and the effects of that.

use redkite_keyspace::stream::{Group, Id, Log, Stream};

use super::{IdText, edit_group, event};
use crate::{EffectLog, Write};

/// The most deliveries that are counted, which XNACK FATAL uses as a mark.
pub(super) const MAX_DELIVERIES: u64 = i64::MAX as u64;

pub(super) fn one_more(deliveries: u64) -> u64 {
    deliveries.saturating_add(1).min(MAX_DELIVERIES)
}

/// Who is asking for entries, and when.
#[derive(Clone, Copy)]
pub(super) struct Recipient<'a> {
    pub(super) key: &'a [u8],
    pub(super) group: &'a [u8],
    pub(super) consumer: &'a [u8],
    pub(super) now: i64,
}

#[derive(Default)]
struct Changes {
    is_new_consumer: bool,
    is_active: bool,
    delivered_at: i64,
    /// Each id with its count of deliveries.
    assigned: Vec<(Id, u64)>,
    dropped: Vec<Id>,
    /// How many entries were read that the group had not seen.
    advanced: usize,
    /// The group's last delivered id and entries read, if they moved.
    progress: Option<(Id, Option<u64>)>,
}

impl Changes {
    fn count(&self) -> usize {
        let ids = self.assigned.len() + self.dropped.len();
        ids + usize::from(self.is_new_consumer) + usize::from(self.progress.is_some())
    }
}

/// One consumer's turn at a group.
pub(super) struct Delivery<'a> {
    pub(super) group: &'a mut Group,
    pub(super) now: i64,
    consumer: &'a [u8],
    changes: &'a mut Changes,
}

impl Delivery<'_> {
    /// Sets the time that entries get, before any is assigned.
    pub(super) fn backdate(&mut self, time: i64) {
        self.changes.delivered_at = time;
    }

    /// Moves the group past its next entry.
    pub(super) fn advance(&mut self, id: Id, log: &Log) {
        self.group.advance(id, log);
        self.changes.advanced += 1;
    }

    /// Gives the consumer a new or claimed entry.
    pub(super) fn assign(&mut self, id: Id, deliveries: u64) {
        self.repeat(id, deliveries);
        self.changes.is_active = true;
    }

    /// Gives the consumer an entry that it holds already.
    pub(super) fn repeat(&mut self, id: Id, deliveries: u64) {
        self.group.assign(id, self.consumer, self.changes.delivered_at, deliveries);
        self.changes.assigned.push((id, deliveries));
    }

    /// Takes an id whose entry is gone off the pending list.
    pub(super) fn drop_deleted(&mut self, id: Id) {
        if self.group.acknowledge(id) {
            self.changes.dropped.push(id);
        }
    }
}

impl Recipient<'_> {
    /// Runs `serve` on the group, which must exist, and commits and logs what it did.
    pub(super) fn deliver<T>(
        self,
        mut stream: Write<'_, '_, Stream>,
        serve: impl FnOnce(&mut Delivery<'_>, &Log) -> T,
    ) -> T {
        let Self { consumer, now, .. } = self;
        let progress = |group: &Group| (group.last_delivered, group.entries_read);
        let mut changes = Changes { delivered_at: now, ..Changes::default() };
        let result = edit_group(&mut stream, self.group, |group, log| {
            changes.is_new_consumer = group.add_consumer(consumer, now);
            let before = progress(group);
            let result = serve(&mut Delivery { group, now, consumer, changes: &mut changes }, log);
            changes.progress = Some(progress(group)).filter(|&after| after != before);
            if let Some(consumer) = group.consumer_mut(consumer) {
                consumer.seen_at = now;
                consumer.active_at = changes.is_active.then_some(now).or(consumer.active_at);
            }
            result
        });
        if changes.count() > 0 {
            stream.effect(|log| self.describe(&changes, log));
            if changes.is_new_consumer {
                stream.notify(event("xgroup-createconsumer"));
            }
            stream.commit_unwatched(changes.count());
        }
        result
    }

    fn describe(self, changes: &Changes, log: &mut EffectLog) {
        let Self { key, group, consumer, .. } = self;
        if changes.is_new_consumer {
            log.command("XGROUP").arg("CREATECONSUMER").args([key, group, consumer]);
        }
        for alike in changes.assigned.chunk_by(|a, b| a.1 == b.1) {
            log.command("XCLAIM").args([key, group, consumer]).arg("0");
            log.args(alike.iter().map(|&(id, _)| IdText::from(id)));
            log.arg("TIME").integer(changes.delivered_at).arg("RETRYCOUNT").integer(alike[0].1);
            log.args(["FORCE", "JUSTID"]);
        }
        if !changes.dropped.is_empty() {
            log.command("XACK").args([key, group]);
            log.args(changes.dropped.iter().map(|&id| IdText::from(id)));
        }
        // Redis 6.2 refuses ENTRIESREAD, but any version moves a group alike for the same read.
        if changes.advanced > 0 {
            log.command("XREADGROUP").arg("GROUP").args([group, consumer]);
            log.arg("COUNT").integer(changes.advanced).args(["NOACK", "STREAMS"]).arg(key).arg(">");
        } else if let Some((last, read)) = changes.progress {
            log.command("XGROUP").arg("SETID").args([key, group]).arg(IdText::from(last));
            log.arg("ENTRIESREAD")
                .integer(read.and_then(|read| read.try_into().ok()).unwrap_or(-1_i64));
        }
    }
}
