//! Loading the data files, while clients are answered with LOADING.
//!
//! The saver thread reads the snapshot into a keyspace of its own, which then replaces the
//! engine's. The log's commands run on the owner's thread, a slice for each turn of its loop.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use redkite_commands::CommandError;
use redkite_engine::config::Config;
use redkite_engine::{ClientId, Core, Engine, Host, Peer, Role};
use redkite_persistence::log::{Replay, Transaction};
use redkite_persistence::{FileError, Loader, Progress, StreamPlace};
use redkite_protocol::Reply;

use crate::load::{Load, Occasion, Phase, Reload, ReloadFrom};
use crate::worker::Patience;
use crate::{NodeError, NodeHost, redact};

/// Files this small load faster than a client could make use of being told so.
const QUICK_BYTES: u64 = 4 << 20;
/// Unless they hold slow commands, which are given this long.
const QUICK_NANOS: u64 = 1_000_000_000;
const TRANSACTIONS_PER_SLICE: usize = 2048;
/// Slow commands end a slice early, so that clients and probes are still answered.
const NANOS_PER_SLICE: u64 = 10_000_000;
const EXPIRY_STEPS_PER_SLICE: usize = 4096;

/// What to load.
enum Files {
    Snapshot(PathBuf, u64),
    Log(Box<Replay>),
    None,
}

impl Files {
    fn of_snapshot(engine: &Engine<NodeHost>) -> Result<Self, NodeError> {
        let found = engine.host.storage.snapshots.file().find()?;
        Ok(found.map_or(Self::None, |(path, len)| Self::Snapshot(path, len)))
    }

    fn for_reload(engine: &mut Engine<NodeHost>, from: ReloadFrom) -> Result<Self, NodeError> {
        let Engine { core, host, .. } = engine;
        host.pass_on_effects(core);
        host.storage.finish_save(core);
        host.storage.settle_log(core).map_err(NodeError::Log)?;
        if from == ReloadFrom::NewSnapshot {
            host.storage.save_now(core)?;
        }
        let (files, place) = match from {
            ReloadFrom::Log => {
                let replay = Replay::open(host.storage.log.folder())?;
                (
                    replay.map_or(Self::None, |replay| Self::Log(replay.into())),
                    &core.config().appenddirname,
                )
            }
            _ => (Self::of_snapshot(engine)?, &engine.core.config().dbfilename),
        };
        match files {
            Self::None => {
                let missing = std::io::Error::from(std::io::ErrorKind::NotFound);
                Err(FileError::new(Path::new(place), missing).into())
            }
            files => Ok(files),
        }
    }
}

/// Puts what has been read from `path` in the place of the engine's data.
pub(crate) fn install(
    engine: &mut Engine<NodeHost>,
    loader: Loader,
    path: &Path,
) -> Result<(), NodeError> {
    let sources: Vec<_> = loader.libraries.iter().map(Vec::as_slice).collect();
    let compiled = engine.core.set_function_libraries(&sources);
    compiled
        .map_err(|error| NodeError::Library { path: path.to_owned(), reason: error.to_string() })?;
    engine.host.storage.snapshots.last_load = (loader.keys_loaded, loader.keys_expired);
    engine.core.replace_keyspace(loader.keyspace);
    crate::storage::indexes::restore(&mut engine.core, &loader.attributes)
        .map_err(|reason| NodeError::Indexes { path: path.to_owned(), reason })?;
    engine.core.store.effects.enable(false);
    engine.host.storage.log.restart_if(false);
    engine.host.storage.note_place(&engine.core, None);
    Ok(())
}

/// Returns whether no expired key is left.
fn expire_slice(core: &mut Core, host: &mut NodeHost) -> bool {
    let (now, before) = (core.now(), core.store.stats.expired_keys);
    let is_any_left = core.store.expire_due(now, EXPIRY_STEPS_PER_SLICE);
    let removed = std::mem::replace(&mut core.store.stats.expired_keys, before) - before;
    let (loaded, expired) = &mut host.storage.snapshots.last_load;
    (*loaded, *expired) = (*loaded - removed, *expired + removed);
    host.pass_on_effects(core);
    !is_any_left
}

/// Returns whether the log has ended.
fn replay_slice(
    engine: &mut Engine<NodeHost>,
    replay: &mut Replay,
    client: ClientId,
) -> Result<bool, NodeError> {
    let started = engine.host.nanos();
    for _ in 0..TRANSACTIONS_PER_SLICE {
        if !replay_next(engine, replay, client, |_| {})? {
            return Ok(true);
        }
        if engine.host.nanos().saturating_sub(started) > NANOS_PER_SLICE {
            break;
        }
    }
    Ok(false)
}

/// Shows the log's next transaction to `visit`, and applies it. Returns whether there was one.
pub(crate) fn replay_next(
    engine: &mut Engine<NodeHost>,
    replay: &mut Replay,
    client: ClientId,
    visit: impl FnOnce(Transaction<'_>),
) -> Result<bool, NodeError> {
    let Some((transaction, is_old)) = replay.next_with_origin()? else { return Ok(false) };
    visit(transaction);
    let offset = transaction.offset();
    engine.core.store.replays_first_release = is_old;
    let applied = transaction.requests().try_for_each(|request| engine.apply(client, request));
    engine.core.store.replays_first_release = false;
    let path = || replay.path().to_owned();
    applied.map_err(|error| NodeError::Replay {
        path: path(),
        offset,
        reply: error.to_string(),
    })?;
    Ok(true)
}

/// Refuses a log that has been read to a torn end, if the settings say so.
pub(crate) fn check_tail(config: &Config, replay: &Replay) -> Result<(), NodeError> {
    let refused = replay.torn_tail().filter(|_| !config.aof_load_truncated);
    refused.map_or(Ok(()), |tail| Err(NodeError::TornLog { path: tail.path, offset: tail.offset }))
}

fn resume(engine: &mut Engine<NodeHost>, replay: &Replay) -> Result<(), NodeError> {
    let (config, storage) = (engine.core.config(), &mut engine.host.storage);
    check_tail(config, replay)?;
    if let Some(tail) = replay.torn_tail() {
        let (path, offset, len) = (tail.path.display(), tail.offset, tail.len);
        tracing::warn!(
            "{path} is torn at offset {offset}; dropping {len} bytes of unfinished writes"
        );
    }
    if config.appendonly {
        storage.log.resume(replay, &storage.freer)?;
        engine.core.store.effects.reselect();
    }
    Ok(())
}

impl Load {
    pub(crate) fn at_start(engine: &mut Engine<NodeHost>) -> Result<(), NodeError> {
        let (storage, core) = (&mut engine.host.storage, &engine.core);
        let mut replay = None;
        if core.config().appendonly {
            storage.log.claim()?;
            replay = Replay::open(storage.log.folder())?;
        } else if storage.log.folder().exists().unwrap_or(false) {
            tracing::warn!("There is an append-only log, which is ignored since appendonly is no");
        }
        let files = match replay {
            Some(replay) => Files::Log(replay.into()),
            None => Files::of_snapshot(engine)?,
        };
        let has_snapshot = matches!(files, Files::Snapshot(..));
        engine.host.storage.claim_at_start(engine.core.config(), has_snapshot)?;
        if Self::begin(engine, files, Occasion::Start) < QUICK_BYTES {
            Self::advance_until(engine, Patience::Wait, engine.host.nanos() + QUICK_NANOS)?;
        }
        Ok(())
    }

    /// Reloads in one step, so that no other client sees it happen.
    pub(crate) fn serve_reload(engine: &mut Engine<NodeHost>) -> Result<(), NodeError> {
        let Some(Reload { client, from }) = engine.host.reload.take() else { return Ok(()) };
        let outcome = Files::for_reload(engine, from).and_then(|files| {
            Self::begin(engine, files, Occasion::Reload);
            Self::advance(engine, Patience::Wait)
        });
        match (outcome, engine.host.load.take().as_ref().map(|load| &load.phase)) {
            // The data has been replaced, and with only a part of what it was.
            (Err(error), Some(Phase::Commands { .. })) => return Err(error),
            (Err(error), _) => {
                let error =
                    CommandError::formatted(format_args!("ERR Error trying to load: {error}"));
                engine.core.unpark(client, |out| out.error(error));
            }
            (Ok(_), _) => engine.core.unpark(client, Reply::ok),
        }
        Ok(())
    }

    /// Returns the size of the files.
    fn begin(engine: &mut Engine<NodeHost>, files: Files, occasion: Occasion) -> u64 {
        let Engine { core, host, .. } = engine;
        let (path, total_bytes) = match &files {
            Files::Snapshot(path, len) => (path.clone(), *len),
            Files::Log(replay) => (replay.path().to_owned(), replay.total_bytes()),
            Files::None => (PathBuf::new(), 0),
        };
        if total_bytes > 0 {
            tracing::info!("Loading {total_bytes} bytes, from {}", path.display());
        }
        let mut loader = crate::storage::loader(core);
        if matches!(files, Files::Log(_)) || core.config().replicaof.is_some() {
            loader = loader.keeping_expired();
        } else if occasion == Occasion::Start {
            loader = loader.keeping_expired_if_placed();
        }
        let progress = Arc::new(Progress::default());
        let (fs, watched) = (host.storage.fs.clone(), progress.clone());
        let task = host.storage.saver.submit(move || match files {
            Files::Snapshot(path, _) => {
                redkite_persistence::read_file(&*fs, &path, &mut loader, &watched)?;
                Ok((loader, None))
            }
            Files::Log(mut replay) => {
                replay.read_base(&mut loader, &watched)?;
                Ok((loader, Some(*replay)))
            }
            Files::None => Ok((loader, None)),
        });
        let (phase, started_at, reported_at) = (Phase::Snapshot(task), core.now(), core.now());
        host.load =
            Some(Self { phase, occasion, path, progress, total_bytes, started_at, reported_at });
        host.publish_status(core);
        total_bytes
    }

    /// Takes one step, or with patience all of them. Returns whether another could be taken at
    /// once. After an error the load stays in place, so that nothing is ever saved.
    pub(crate) fn advance(
        engine: &mut Engine<NodeHost>,
        patience: Patience,
    ) -> Result<bool, NodeError> {
        Self::advance_until(engine, patience, u64::MAX)
    }

    /// Patience with a replay ends when the host's clock passes `nanos`.
    fn advance_until(
        engine: &mut Engine<NodeHost>,
        patience: Patience,
        nanos: u64,
    ) -> Result<bool, NodeError> {
        while let Some(mut load) = engine.host.load.take() {
            let outcome = load.step(engine, patience);
            if let Ok(true) = outcome {
                load.finish(engine);
                break;
            }
            load.report(engine.core.now());
            let has_work = matches!(load.phase, Phase::Commands { .. } | Phase::Expiring);
            engine.host.load = Some(load);
            outcome.map_err(|error| redact::load_error(engine.core.config(), error))?;
            if patience == Patience::Poll || has_work && engine.host.nanos() > nanos {
                return Ok(has_work);
            }
        }
        Ok(false)
    }

    /// Returns whether the load is complete.
    fn step(
        &mut self,
        engine: &mut Engine<NodeHost>,
        patience: Patience,
    ) -> Result<bool, NodeError> {
        match &mut self.phase {
            Phase::Snapshot(task) => {
                let Some(read) = engine.host.storage.saver.result(task, patience) else {
                    return Ok(false);
                };
                let (loader, replay) = read?;
                let place = loader.place();
                install(engine, loader, &self.path)?;
                self.phase = match replay {
                    Some(replay) => {
                        let client = engine.core.connect(Peer::new(Role::Log));
                        Phase::Commands { replay: replay.into(), client, base_place: place }
                    }
                    None => {
                        engine.host.storage.log.restart_if(engine.core.config().appendonly);
                        self.restore_place(engine, place.map(|place| (place, true)));
                        // A cluster's node does not know yet whether it is a primary.
                        let host = &engine.host;
                        let leads = host.replication.is_restored() && host.cluster.is_none();
                        if leads { Phase::Expiring } else { Phase::FirstBase }
                    }
                };
            }
            Phase::Commands { replay, client, base_place } => {
                if replay_slice(engine, replay, *client)? {
                    engine.disconnect(*client);
                    resume(engine, replay)?;
                    let place = replay.place(*base_place);
                    self.restore_place(engine, place);
                    self.phase = Phase::FirstBase;
                }
            }
            Phase::Expiring => {
                if engine.change(expire_slice) {
                    self.phase = Phase::FirstBase;
                }
            }
            Phase::FirstBase => {
                let made = engine.host.storage.make_log_whole(&mut engine.core, patience);
                return made.map_err(NodeError::Log);
            }
        }
        Ok(false)
    }

    fn restore_place(&self, engine: &mut Engine<NodeHost>, place: Option<(StreamPlace, bool)>) {
        let Engine { core, host, .. } = engine;
        if let (Occasion::Start, Some((place, is_exact))) = (self.occasion, place) {
            host.replication.restore(core, place, is_exact);
            core.store.effects.enable(host.replication.is_listening());
            host.pass_on_effects(core);
        }
    }

    fn finish(&self, engine: &mut Engine<NodeHost>) {
        let Engine { core, host, .. } = engine;
        if self.total_bytes > 0 {
            let keys: usize = core.store.keyspace.databases().iter().map(|db| db.len()).sum();
            tracing::info!("Loaded {keys} keys");
        }
        host.storage.snapshots.note_loaded(core);
        host.publish_status(core);
    }
}
