//! A full sync: a thread encodes a frozen view, no faster than the replicas read it.
//!
//! Replicas that wait for the same kind of snapshot share one transfer, and its chunks.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender, TryRecvError};
use std::thread;

use redkite_engine::{ClientId, Core};
use redkite_persistence::{Error, Format, Progress, Snapshot, StreamPlace};
use redkite_protocol::Reply;
use redkite_replication::{Framing, History, Phase};

use super::foreign::Abilities;
use super::replicas::{Replica, Replicas, pause};
use super::{Replication, new_id};
use crate::storage::freeze;
use crate::worker::Waker;

const CHUNK: usize = 64 << 10;
const QUEUED_CHUNKS: usize = 32;

/// The kind of snapshot that a replica has asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Wanted {
    pub is_ours: bool,
    /// What it can take, unless it is ours.
    pub abilities: Abilities,
    /// Whether it can find the end by a mark.
    pub is_marked: bool,
    /// Whether it is a backup tool, which takes no commands afterwards.
    pub is_backup: bool,
    pub omits_keys: bool,
}

impl Wanted {
    /// Whether it is a server that lacks our own types.
    pub fn is_foreign(self) -> bool {
        !self.is_ours && !self.is_backup
    }

    fn format(self) -> Format {
        match self {
            Self { is_ours: true, .. } => Format::Snap,
            _ if self.abilities.has_valkey_rdb => Format::ValkeyRdb,
            _ => Format::Rdb,
        }
    }
}

/// Bytes that several output queues hold at once.
pub(super) struct Shared(pub Arc<Vec<u8>>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

enum Message {
    Chunk(Vec<u8>),
    End(Result<(), String>),
}

/// The owner's end of a snapshot thread. Dropping it ends the thread.
pub(crate) struct Transfer {
    messages: Receiver<Message>,
    progress: Arc<Progress>,
    has_begun: bool,
}

impl Transfer {
    fn start(snapshot: Snapshot, wanted: Wanted, wake: Waker) -> io::Result<Self> {
        let (queue, messages) = mpsc::sync_channel(QUEUED_CHUNKS);
        let progress = Arc::new(Progress::default());
        let watched = progress.clone();
        thread::Builder::new().name("full-sync".into()).spawn(move || {
            crate::panics::fail_only_this_job();
            let mut pipe = Pipe { queue, wake, header: None };
            let outcome = pipe.write_snapshot(snapshot, wanted, &watched);
            _ = pipe.send(Message::End(outcome.map_err(|error| error.to_string())));
        })?;
        Ok(Self { messages, progress, has_begun: false })
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

/// The thread's end.
struct Pipe {
    queue: SyncSender<Message>,
    wake: Waker,
    /// It is held back until there is a byte to follow it, so that an error can take its place.
    header: Option<Vec<u8>>,
}

impl Pipe {
    fn write_snapshot(
        &mut self,
        snapshot: Snapshot,
        wanted: Wanted,
        progress: &Progress,
    ) -> Result<(), Error> {
        if !wanted.is_marked {
            let mut whole = Vec::new();
            snapshot.write(&mut whole, wanted.format(), progress)?;
            self.header = Some(Framing::Length(whole.len() as u64).header());
            return Ok(self.write_all(&whole)?);
        }
        let mark = *new_id().as_bytes();
        self.header = Some(Framing::Mark(mark).header());
        let mut buffered = BufWriter::with_capacity(CHUNK, self);
        snapshot.write(&mut buffered, wanted.format(), progress)?;
        buffered.write_all(&mark)?;
        Ok(buffered.flush()?)
    }

    fn send(&self, message: Message) -> io::Result<()> {
        self.queue.send(message).map_err(|_| ErrorKind::BrokenPipe)?;
        (self.wake)();
        Ok(())
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = &bytes[..bytes.len().min(CHUNK)];
        let header = self.header.take().unwrap_or_default();
        self.send(Message::Chunk([&header, taken].concat()))?;
        Ok(taken.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Replication {
    /// Freezes the data for the replica that has waited longest, and for others like it.
    pub(super) fn start_transfer(&mut self, core: &mut Core) {
        let is_queued =
            |replica: &Replica| replica.follower.phase() == Phase::Queued && replica.is_vetted();
        let first = self.replicas.all.iter().find(|replica| is_queued(replica));
        let (None, Some(wanted)) = (&self.replicas.transfer, first.map(|it| it.traits.wanted))
        else {
            return;
        };
        if self.history.backlog().is_none() {
            self.history = History::recording(new_id(), self.history.offset());
        }
        core.store.effects.reselect();
        let (id, offset, now) = (self.history.id(), self.history.offset(), core.now());
        for replica in &mut self.replicas.all {
            if is_queued(replica) && replica.traits.wanted == wanted {
                replica.follower.begin_snapshot(offset, now);
                if replica.follower.acknowledges() {
                    core.send(replica.client, |out| {
                        out.simple(&format!("FULLRESYNC {id} {offset}"))
                    });
                }
            }
        }
        let mut snapshot = match wanted.omits_keys {
            true => Snapshot::new(core.store.keyspace.empty_like().freeze(), now)
                .libraries(core.function_libraries().iter().map(|source| source.to_vec())),
            false => freeze(core),
        };
        if wanted.is_foreign() {
            let recipient = wanted.abilities.recipient();
            snapshot = snapshot.oldest_up_to(recipient.rdb_version).portable_to(recipient);
        }
        let place = StreamPlace::new(*id.as_bytes(), offset, self.stream_db);
        let snapshot = snapshot.place((!wanted.omits_keys).then_some(place));
        match Transfer::start(snapshot, wanted, self.waker.clone()) {
            Ok(transfer) => self.replicas.transfer = Some(transfer),
            Err(error) => self.replicas.fail_transfer(core, &error.to_string(), false),
        }
    }
}

fn send_last(core: &mut Core, client: ClientId, write: impl FnOnce(&mut Reply)) {
    if core.send(client, write) {
        core.close(client);
    }
}

fn is_receiving(replica: &Replica) -> bool {
    replica.follower.phase() == Phase::Snapshot
}

impl Replicas {
    /// Moves chunks to the output queues, until one of those is full.
    pub(super) fn send_snapshot(&mut self, core: &mut Core, window: usize) {
        let mut has_moved = false;
        for _ in 0..QUEUED_CHUNKS {
            let Some(transfer) = &mut self.transfer else { return };
            let mut all_have_room = true;
            for replica in self.all.iter_mut().filter(|replica| is_receiving(replica)) {
                if core.output(replica.client).len() < window {
                    replica.follower.note_alive(core.now());
                } else {
                    all_have_room = false;
                }
            }
            if !all_have_room {
                break;
            }
            let has_begun = transfer.has_begun;
            let chunk = match transfer.messages.try_recv() {
                Ok(Message::Chunk(chunk)) => Arc::new(chunk),
                Ok(Message::End(Ok(()))) => return self.end_transfer(core),
                Ok(Message::End(Err(error))) => return self.fail_transfer(core, &error, has_begun),
                Err(TryRecvError::Empty) => return,
                Err(TryRecvError::Disconnected) => {
                    return self.fail_transfer(core, "its thread has panicked", has_begun);
                }
            };
            (transfer.has_begun, has_moved) = (true, true);
            for replica in self.all.iter().filter(|replica| is_receiving(replica)) {
                self.stats.bytes_sent += chunk.len() as u64;
                core.send(replica.client, |out| out.shared(Shared(chunk.clone())));
            }
        }
        self.longest_sleep = self.longest_sleep.min(pause(has_moved));
    }

    fn end_transfer(&mut self, core: &mut Core) {
        self.transfer = None;
        self.all.retain_mut(|replica| {
            if !is_receiving(replica) {
                return true;
            }
            tracing::info!("Sent a snapshot to replica {replica}");
            self.in_need_of_snapshot.remove(&replica.to_string());
            let Wanted { is_marked, is_backup, .. } = replica.traits.wanted;
            replica.follower.end_snapshot(is_marked, core.now());
            if is_backup {
                send_last(core, replica.client, |_| {});
            }
            !is_backup
        });
    }

    /// A replica that has had none of the snapshot is told the reason, for its own log.
    fn fail_transfer(&mut self, core: &mut Core, error: &str, has_begun: bool) {
        let error = crate::redact::reason(core.config(), error);
        self.transfer = None;
        for replica in self.all.extract_if(.., |replica| is_receiving(replica)) {
            tracing::warn!("Cannot send a snapshot to replica {replica}: {error}");
            self.last_error = Some(format!("{replica}: {error}"));
            match has_begun {
                true => core.kill(replica.client),
                false => send_last(core, replica.client, |out| out.error(format!("ERR {error}"))),
            }
        }
    }
}
