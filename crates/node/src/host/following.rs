//! A replica's turn: connecting to the primary, and applying what it sends.

use std::mem;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::TryRecvError;
use std::time::Duration;

use redkite_engine::{ClientState, Core, Engine};
use redkite_persistence::{Loader, Progress};
use redkite_protocol::{OwnedRequest, parse_i64};
use redkite_replication::{Agreement, History, Inbox, Introduction, Step, StreamId};

use super::loading;
use crate::dial::Destination;
use crate::replication::connection::{Attempt, Event, Synced, silence};
use crate::replication::link::{Connection, Link, Stage, Stream};
use crate::replication::{Replication, millis};
use crate::{NodeHost, redact};

/// The most of the stream that is applied before clients have a turn.
const BYTES_PER_TURN: usize = 64 << 10;

impl Replication {
    /// Applies a slice of what the primary has sent. Returns whether there may be more at once.
    pub(crate) fn receive(engine: &mut Engine<NodeHost>) -> bool {
        while let Some(client) = engine.host.replication.departed.pop() {
            engine.disconnect(client);
        }
        let may_run = engine.host.load.is_none()
            && !engine.host.is_shut_down
            && !engine.host.replication.membership.stands_still;
        let Some(mut link) = engine.host.replication.link.take_if(|_| may_run) else {
            return false;
        };
        let outcome = link.advance(engine);
        let Engine { core, host, .. } = engine;
        if let Err(error) = &outcome {
            link.fail(&mut host.replication, core, &redact::reason(core.config(), error));
        }
        let is_accepted = link.connection.as_ref().is_some_and(|connection| {
            matches!(connection.stage, Stage::Syncing { .. } | Stage::Streaming(_))
        });
        host.replication.link = Some(link);
        if is_accepted || outcome.is_err() {
            host.settle_handover(core, is_accepted);
        }
        outcome.unwrap_or(true)
    }
}

impl Connection {
    fn open(core: &mut Core, host: &NodeHost) -> Result<Self, String> {
        let config = core.config().clone();
        let primary = config.replicaof.clone().expect("only a replica has a link");
        let (tls, timeout) = (config.tls_replication, Duration::from_secs(config.repl_timeout));
        let mut introduction = Introduction::default();
        introduction.user.clone_from(&config.masteruser);
        introduction.password.clone_from(&config.masterauth);
        introduction.ip.clone_from(&config.replica_announce_ip);
        introduction.port = match config.replica_announce_port {
            0 if tls && config.tls_port != 0 => config.tls_port,
            0 => config.port,
            port => port,
        };
        introduction.resume = host.replication.history.resume_request();
        introduction.name.extend(host.replication.membership.process.map(|it| it.to_string()));
        introduction.hands_over = host.replication.is_handing_over();

        let progress = Arc::new(Progress::default());
        let attempt = Attempt {
            dialer: host.dialer.clone(),
            destination: Destination { host: primary.host, port: primary.port, tls, timeout },
            loader: crate::storage::loader(core).keeping_expired(),
            progress: progress.clone(),
            config,
            introduction,
        };
        let events = attempt.start(host.replication.waker.clone()).map_err(|it| it.to_string())?;
        Ok(Self { stage: Stage::Connecting, progress, heard_at: core.now(), events, closer: None })
    }

    fn take_events(&mut self, engine: &mut Engine<NodeHost>) -> Result<bool, String> {
        let mut applied = 0;
        while applied < BYTES_PER_TURN {
            if let Stage::Streaming(stream) = &self.stage
                && engine.core.state(stream.client) != ClientState::Runnable
            {
                return Err("its client has been killed".into());
            }
            let event = match self.events.try_recv() {
                Ok(event) => event,
                Err(TryRecvError::Empty) => return Ok(false),
                Err(TryRecvError::Disconnected) => return Err("its thread has panicked".into()),
            };
            match (event, &mut self.stage) {
                (Event::Connected(closer), stage) => {
                    (self.closer, *stage) = (Some(closer), Stage::Handshake);
                }
                (Event::Syncing, stage) => *stage = Stage::Syncing { total_bytes: None },
                (Event::Sized(bytes), stage) => {
                    *stage = Stage::Syncing { total_bytes: Some(bytes) }
                }
                (Event::Synced(synced), stage) => {
                    engine.host.replication.replicas.stats.bytes_received += self.progress.bytes();
                    *stage = Stage::Streaming(Stream::begin(engine, *synced)?.into());
                }
                (Event::Bytes(bytes), Stage::Streaming(stream)) => {
                    applied += bytes.len();
                    stream.apply(engine, &bytes)?;
                }
                (Event::Bytes(_), _) => unreachable!("the stream follows the sync"),
                (Event::Failed(error), _) => return Err(error),
            }
            self.heard_at = engine.core.now();
        }
        Ok(true)
    }
}

/// Replaces the data with a snapshot that has arrived whole.
fn install(
    engine: &mut Engine<NodeHost>,
    loader: Loader,
    id: StreamId,
    offset: u64,
) -> Result<(), String> {
    let stream_db = loader.attributes.get(&b"repl-stream-db"[..]).and_then(|db| parse_i64(db));
    let keys = loader.keys_loaded;
    engine.host.pass_on_effects(&mut engine.core);
    engine.host.storage.cancel_save(&engine.core);
    loading::install(engine, loader, Path::new("the primary's snapshot"))
        .map_err(|it| it.to_string())?;
    tracing::info!("Loaded {keys} keys from the primary, at offset {offset}");

    let Engine { core, host, .. } = engine;
    // Neither kind of file describes the data any more.
    host.storage.log.restart_if(core.config().appendonly);
    host.storage.snapshots.is_scheduled |= !core.config().save.is_empty();
    host.replication.replace_history(core, History::recording(id, offset));
    host.replication.stream_db = stream_db.and_then(|db| db.try_into().ok()).unwrap_or(0);
    Ok(())
}

impl Link {
    fn advance(&mut self, engine: &mut Engine<NodeHost>) -> Result<bool, String> {
        let now = engine.core.now();
        let Some(connection) = &mut self.connection else {
            if !(0..self.pause).contains(&(now - self.failed_at)) {
                self.attempts += 1;
                self.connection = Some(Connection::open(&mut engine.core, &engine.host)?);
            }
            return Ok(false);
        };
        let has_more = connection.take_events(engine)?;
        if let Stage::Streaming(stream) = &mut connection.stage {
            self.down_since = None;
            if now - connection.heard_at > millis(engine.core.config().repl_timeout) {
                return Err(silence().to_string());
            }
            engine.host.pass_on_effects(&mut engine.core);
            stream.acknowledge(engine.host.replication.offset(), &engine.host.storage, now);
        }
        Ok(has_more)
    }
}

impl Stream {
    fn begin(engine: &mut Engine<NodeHost>, synced: Synced) -> Result<Self, String> {
        match synced.agreement {
            Agreement::Partial(id) => {
                let replication = &mut engine.host.replication;
                tracing::info!("Resumed the primary's stream at offset {}", replication.offset());
                if id != replication.history.id() {
                    replication.branch(&mut engine.core, id);
                }
            }
            Agreement::Full { id, offset, .. } => install(engine, synced.loader, id, offset)?,
        }
        let client = engine.core.connect(synced.peer);
        let db = engine.host.replication.stream_db;
        let select: OwnedRequest = ["SELECT", &db.to_string()].into_iter().collect();
        if db != 0
            && let Err(error) = engine.apply(client, select.as_request())
        {
            engine.disconnect(client);
            return Err(format!("cannot select the primary's database {db}: {error}"));
        }
        Ok(Self {
            inbox: Inbox::default(),
            client,
            acknowledgements: synced.acknowledgements,
            acknowledged_at: 0,
            is_acknowledgement_due: true,
            asked_at: 0,
            durable: None,
            awaited: None,
        })
    }

    fn apply(&mut self, engine: &mut Engine<NodeHost>, bytes: &[u8]) -> Result<(), String> {
        let replication = &mut engine.host.replication;
        replication.replicas.stats.bytes_received += bytes.len() as u64;
        // Commands need the whole engine, so the history steps out of it while they run.
        let mut history = mem::replace(&mut replication.history, History::idle(StreamId::NONE, 0));
        self.inbox.receive(bytes);
        let mut is_asked = false;
        let outcome = self.inbox.apply(&mut history, |step| {
            match step {
                Step::Upcoming(batch, input) => engine.core.prefetch(self.client, batch, input),
                Step::Run(request) => {
                    engine.apply(self.client, request).map_err(|it| it.to_string())?
                }
                Step::Acknowledge => is_asked = true,
                _ => {}
            }
            Ok(())
        });
        if is_asked {
            (self.is_acknowledgement_due, self.asked_at) = (true, history.offset());
        }
        let Engine { core, host, .. } = engine;
        host.replication.history = history;
        host.replication.stream_db = core.client(self.client).map_or(0, |client| client.db());
        core.note_input(self.client, bytes.len(), self.inbox.unrecorded(), self.inbox.unrecorded());
        let outcome = outcome.inspect_err(|_| host.replication.forget_history(core));
        outcome.map_err(|error| redact::link_error(core.config(), error).to_string())
    }
}
