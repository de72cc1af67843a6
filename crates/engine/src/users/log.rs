//! ACL LOG: recent refusals, and their totals.

use std::collections::VecDeque;

use redkite_protocol::Reply;

use super::denial::Reason;

/// A refusal counts as a repeat of one among this many recent entries,
const GROUPING_DEPTH: usize = 10;
/// if that was last seen within this time.
const GROUPING_MS: i64 = 60_000;
/// Clients choose the keys and names that are logged, so they are cut to this length.
const MAX_TEXT: usize = 4096;

#[derive(PartialEq)]
pub(crate) struct Refusal {
    reason: Reason,
    context: &'static str,
    object: Vec<u8>,
    username: Vec<u8>,
}

impl Refusal {
    pub fn new(reason: Reason, context: &'static str, object: &[u8], username: &[u8]) -> Self {
        let [object, username] = [object, username].map(|it| it[..it.len().min(MAX_TEXT)].into());
        Self { reason, context, object, username }
    }
}

struct LogEntry {
    refusal: Refusal,
    id: u64,
    count: u64,
    client: String,
    created: i64,
    updated: i64,
}

#[derive(Default)]
pub(crate) struct Log {
    /// Newest first.
    entries: VecDeque<LogEntry>,
    next_id: u64,
    /// By [`Reason`].
    pub totals: [u64; 5],
}

impl Log {
    pub fn record(&mut self, refusal: Refusal, client: String, now: i64, max_len: usize) {
        self.totals[refusal.reason as usize] += 1;
        let is_repeat = |old: &LogEntry| old.refusal == refusal && now - old.updated <= GROUPING_MS;
        let repeated = self.entries.iter().take(GROUPING_DEPTH).position(is_repeat);
        let entry = match repeated.and_then(|position| self.entries.remove(position)) {
            Some(old) => LogEntry { count: old.count + 1, client, updated: now, ..old },
            None => {
                self.next_id += 1;
                LogEntry {
                    refusal,
                    id: self.next_id - 1,
                    count: 1,
                    client,
                    created: now,
                    updated: now,
                }
            }
        };
        self.entries.push_front(entry);
        self.entries.truncate(max_len);
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }

    pub fn reply(&self, count: usize, now: i64, out: &mut Reply) {
        out.array(count.min(self.entries.len()));
        for entry in self.entries.iter().take(count) {
            let Refusal { reason, context, object, username } = &entry.refusal;
            out.map(10);
            out.bulk(b"count");
            out.integer(entry.count as i64);
            for (field, text) in [
                ("reason", reason.name().as_bytes()),
                ("context", context.as_bytes()),
                ("object", object),
                ("username", username),
            ] {
                out.bulk(field.as_bytes());
                out.bulk(text);
            }
            out.bulk(b"age-seconds");
            out.double((now - entry.updated) as f64 / 1000.0);
            out.bulk(b"client-info");
            out.bulk(entry.client.as_bytes());
            for (field, number) in [
                ("entry-id", entry.id as i64),
                ("timestamp-created", entry.created),
                ("timestamp-last-updated", entry.updated),
            ] {
                out.bulk(field.as_bytes());
                out.integer(number);
            }
        }
    }
}
