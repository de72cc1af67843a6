//! A replica's side: the state of its connection to the primary, and its acknowledgements.

use std::mem;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender};

use redkite_engine::{ClientId, Core};
use redkite_persistence::Progress;
use redkite_protocol::write_command;
use redkite_replication::Inbox;

use super::Replication;
use super::connection::{Closer, Event};
use crate::storage::Storage;

/// The pause before another attempt doubles from the first of these to the second.
const RETRY_MS: (i64, i64) = (50, 2000);
const ACKNOWLEDGE_EVERY_MS: i64 = 1000;

#[derive(Default)]
pub(crate) struct Link {
    pub connection: Option<Connection>,
    pub down_since: Option<i64>,
    /// Why the latest attempt ended. A later success does not hide it.
    pub last_error: Option<String>,
    pub attempts: u64,
    pub pause: i64,
    pub failed_at: i64,
}

pub(crate) struct Connection {
    pub stage: Stage,
    pub progress: Arc<Progress>,
    pub heard_at: i64,
    pub events: Receiver<Event>,
    pub closer: Option<Closer>,
}

pub(crate) enum Stage {
    Connecting,
    Handshake,
    Syncing { total_bytes: Option<u64> },
    Streaming(Box<Stream>),
}

pub(crate) struct Stream {
    pub inbox: Inbox,
    pub client: ClientId,
    pub acknowledgements: SyncSender<Vec<u8>>,
    pub acknowledged_at: i64,
    pub is_acknowledgement_due: bool,
    /// The offset at the primary's latest request, which a WAITAOF may be waiting for.
    pub asked_at: u64,
    /// The offset that is safe in the log.
    pub durable: Option<u64>,
    /// A position in the log that is not safe yet, and the offset that it stands for.
    pub awaited: Option<(u64, u64)>,
}

impl Link {
    pub fn stream(&self) -> Option<&Stream> {
        match &self.connection.as_ref()?.stage {
            Stage::Streaming(stream) => Some(stream),
            _ => None,
        }
    }

    pub fn is_up(&self) -> bool {
        self.stream().is_some()
    }

    pub fn hang_up(&mut self, replication: &mut Replication, core: &mut Core) {
        if let Some(Connection { stage: Stage::Streaming(stream), .. }) = self.connection.take() {
            core.kill(stream.client);
            replication.departed.push(stream.client);
            self.down_since = Some(core.now());
        }
    }

    pub fn fail(&mut self, replication: &mut Replication, core: &mut Core, error: &str) {
        if self.is_up() || self.last_error.as_deref() != Some(error) {
            tracing::warn!("The link to the primary is down: {error}");
        }
        // A link that breaks as soon as it is up must not make the primary sync without a pause.
        let has_lasted = self.is_up() && core.now() - self.failed_at > 2 * RETRY_MS.1;
        self.pause = if has_lasted { 0 } else { (self.pause * 2).clamp(RETRY_MS.0, RETRY_MS.1) };
        (self.last_error, self.failed_at) = (Some(error.to_owned()), core.now());
        self.hang_up(replication, core);
    }
}

impl Stream {
    pub fn acknowledge(&mut self, offset: u64, storage: &Storage, now: i64) {
        let durable = self.durable_offset(offset, storage);
        let is_news = durable > self.durable && self.durable < Some(self.asked_at);
        self.durable = durable;
        let is_late = !(0..ACKNOWLEDGE_EVERY_MS).contains(&(now - self.acknowledged_at));
        if mem::take(&mut self.is_acknowledgement_due) || is_news || is_late {
            let mut words = vec!["REPLCONF".into(), "ACK".into(), offset.to_string()];
            words.extend(durable.into_iter().flat_map(|at| ["FACK".into(), at.to_string()]));
            let mut bytes = Vec::new();
            write_command(&mut bytes, words);
            // If the queue is full the primary is not reading, and a later one will do.
            _ = self.acknowledgements.try_send(bytes);
            self.acknowledged_at = now;
        }
    }

    fn durable_offset(&mut self, offset: u64, storage: &Storage) -> Option<u64> {
        let log = &storage.log;
        if !log.is_on() || log.lacks_base() {
            return self.awaited.take().and(None);
        }
        let present = (log.appended(), offset);
        let reached = self.awaited.take_if(|(position, _)| log.is_durable(*position));
        if log.is_durable(present.0) {
            return Some(offset);
        }
        self.awaited.get_or_insert(present);
        reached.map(|(_, offset)| offset).or(self.durable)
    }
}
