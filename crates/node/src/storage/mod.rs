//! When to save and when to rewrite. The saver thread does one of them at a time.

mod append_log;
mod compressor;
mod freer;
mod history;
pub(crate) mod indexes;
mod reconfigure;
mod retained;
mod snapshots;

use std::io;
use std::sync::Arc;

use redkite_commands::CommandError;
use redkite_engine::config::{Config, ValueCompression};
use redkite_engine::{Core, Info};
use redkite_persistence::fs::FileSystem;
use redkite_persistence::log::BaseWritten;
use redkite_persistence::{Error, FileError, Format, Loader, Progress, Snapshot, StreamPlace};

use self::compressor::Compressor;
use self::freer::Freer;
use self::retained::Retained;
use self::snapshots::Snapshots;
use crate::Options;
use crate::worker::{Patience, Task, Worker};
pub(crate) use append_log::AppendLog;

/// The snapshot, the log, and the threads that serve them.
pub(crate) struct Storage {
    /// Before the saver, so that dropping the node cancels the job before it waits for the thread.
    running: Option<Running>,
    pub(crate) saver: Worker,
    pub(crate) freer: Freer,
    pub(crate) compressor: Compressor,
    pub(crate) snapshots: Snapshots,
    pub(crate) log: AppendLog,
    pub(crate) fs: Arc<dyn FileSystem>,
    /// A script has overrun since the last tick, and may still be running.
    pub(crate) is_mid_script: bool,
    /// Where in a replication stream the data stood, at this count of changes.
    place: Option<(StreamPlace, u64)>,
}

/// What the saver thread is writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Snapshot,
    Rewrite,
}

struct Running {
    purpose: Purpose,
    task: Task<Written>,
    progress: Arc<Progress>,
    keys: u64,
    retained: Retained,
}

enum Written {
    Snapshot(Result<(), FileError>),
    Base(BaseWritten),
}

impl Drop for Running {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

/// The data and the function libraries, as they are now.
pub(crate) fn freeze(core: &Core) -> Snapshot {
    let keyspace = &core.store.keyspace;
    let mut snapshot = Snapshot::new(keyspace.freeze(), core.now());
    if keyspace.compression().totals().values > 0 {
        snapshot = snapshot.compressed_in_memory(keyspace.heap_bytes());
    }
    crate::storage::indexes::with_indexes(snapshot, core)
        .libraries(core.function_libraries().iter().map(|source| source.to_vec()))
        .compress(core.config().rdbcompression)
        .oldest_up_to(u16::MAX)
}

/// What a snapshot is loaded into, beside the present data.
pub(crate) fn loader(core: &mut Core) -> Loader {
    let mut limits = core.store.limits;
    limits.seed = core.store.next_seed();
    let loader = Loader::new(core.store.keyspace.empty_like(), limits, core.now());
    match (core.config().value_compression, core.config().maxmemory) {
        (ValueCompression::No, _) => loader,
        (_, 0) => loader.compressing(usize::MAX),
        (_, limit) => loader.compressing(limit / 2),
    }
}

impl Storage {
    pub(crate) fn new(config: &Config, options: &Options) -> io::Result<Self> {
        let worker = |name| Worker::start(name, options.waker.clone(), options.has_threads);
        let fs = options.fs.clone();
        Ok(Self {
            running: None,
            saver: worker("saver")?,
            freer: Freer::new(worker("free")?),
            compressor: Compressor::new(worker("compress")?, options.clock.is_none()),
            snapshots: Snapshots::new(&fs, config),
            log: AppendLog::new(&fs, config, worker("sync")?),
            fs,
            is_mid_script: false,
            place: None,
        })
    }

    pub(crate) fn workers(&self) -> [&Worker; 4] {
        [&self.saver, &self.log.syncer, &self.freer.worker, &self.compressor.worker]
    }

    /// A server that keeps nothing may share a folder, and claims the snapshot only to save.
    pub(crate) fn claim_at_start(
        &mut self,
        config: &Config,
        exists: bool,
    ) -> Result<(), FileError> {
        self.snapshots.look_for_twin(config);
        if !exists && config.save.is_empty() {
            return Ok(());
        }
        self.snapshots.claim().or_else(|failure| match failure.error {
            Error::Locked => Err(FileError::new(self.snapshots.file().path(), Error::Locked)),
            _ => {
                tracing::warn!("Snapshots cannot be saved as things are: {failure}");
                Ok(())
            }
        })
    }

    #[inline]
    pub(crate) fn note_place(&mut self, core: &Core, place: Option<StreamPlace>) {
        self.place = place.map(|place| (place, core.store.dirty()));
    }

    /// The noted place, if the data is still there.
    fn place(&self, core: &Core) -> Option<StreamPlace> {
        let (place, dirty) = self.place?;
        (dirty == core.store.dirty() && core.store.effects.pending_len() == 0).then_some(place)
    }

    pub(crate) fn busy_with(&self) -> Option<Purpose> {
        let rewrite = self.log.is_rewriting().then_some(Purpose::Rewrite);
        self.running.as_ref().map(|running| running.purpose).or(rewrite)
    }

    /// The effects so far must have been passed on.
    pub(crate) fn tick(&mut self, core: &mut Core, wants_sync: bool) {
        self.is_mid_script = false;
        self.collect(core, Patience::Poll);
        self.log.tick(core, wants_sync);
        self.log.discard_leftovers(&self.freer);
        if let Some(running) = &mut self.running {
            running.retained.sample(core);
        } else if self.log.is_rewriting() {
            // The last step of a rewrite is on the sync thread.
        } else if self.log.is_rewrite_due(core) {
            let _ = self.start_rewrite(core);
        } else if self.snapshots.is_due(core) {
            let _ = self.start_save(core);
        }
    }

    /// Why writes must be refused, if they must.
    pub(crate) fn refusal(&self, config: &Config) -> Option<CommandError> {
        self.log.refusal().or_else(|| self.snapshots.refusal(config))
    }

    pub(crate) fn start_save(&mut self, core: &mut Core) -> Result<(), FileError> {
        let save = self.snapshots.begin(core, self.place(core))?;
        self.run(core, Purpose::Snapshot, |snapshot, progress| {
            Written::Snapshot(save(snapshot, progress))
        });
        Ok(())
    }

    /// Saves on this thread.
    pub(crate) fn save_now(&mut self, core: &Core) -> Result<(), FileError> {
        let place = self.place(core);
        let save = self.snapshots.begin(core, place)?;
        let outcome = save(freeze(core).place(place), &Progress::default());
        self.snapshots.end(core, &outcome, 0);
        outcome
    }

    /// The effects so far must have been passed on, with no transaction open.
    pub(crate) fn start_rewrite(&mut self, core: &mut Core) -> Result<(), String> {
        let format = Format::of(&core.config().dbfilename);
        let job = self.log.begin_rewrite(core, format)?;
        self.run(core, Purpose::Rewrite, move |snapshot, progress| {
            let snapshot = snapshot.attribute("aof-base", "1");
            Written::Base(job.run(|out| snapshot.write(out, format, progress)))
        });
        Ok(())
    }

    fn run(
        &mut self,
        core: &Core,
        purpose: Purpose,
        write: impl FnOnce(Snapshot, &Progress) -> Written + Send + 'static,
    ) {
        let (retained, snapshot) = (Retained::from_now(core), freeze(core).place(self.place(core)));
        let (keys, progress) = (snapshot.keys(), Arc::new(Progress::default()));
        let watched = progress.clone();
        let task = self.saver.submit(move || write(snapshot, &watched));
        self.running = Some(Running { purpose, task, progress, keys, retained });
    }

    fn collect(&mut self, core: &Core, patience: Patience) {
        let Some(running) = &self.running else { return };
        let Some(written) = self.saver.result(&running.task, patience) else { return };
        match written {
            Written::Snapshot(outcome) => self.snapshots.end(core, &outcome, running.retained.peak),
            Written::Base(base) => self.log.base_written(core, base, running.retained.peak),
        }
        self.running = None;
    }

    /// Blocks until the saver thread is idle.
    pub(crate) fn finish_save(&mut self, core: &Core) {
        self.collect(core, Patience::Wait);
    }

    /// Stops the saver, unless the log is of no use without the base that it is writing.
    pub(crate) fn cancel_save(&mut self, core: &Core) {
        if let Some(running) = &self.running
            && (running.purpose == Purpose::Snapshot || !self.log.lacks_base())
        {
            running.progress.cancel();
        }
        self.finish_save(core);
    }

    /// Works toward a log whose files describe the data. Returns whether it is there.
    pub(crate) fn make_log_whole(
        &mut self,
        core: &mut Core,
        patience: Patience,
    ) -> Result<bool, String> {
        if self.log.lacks_base() && self.busy_with().is_none() {
            self.start_rewrite(core)?;
        }
        self.collect(core, patience);
        self.log.sync(core, true, patience);
        self.log.discard_leftovers(&self.freer);
        match self.log.failure() {
            Some(failure) if !self.log.is_rewriting() || patience == Patience::Wait => Err(failure),
            _ => Ok(!self.log.lacks_base()),
        }
    }

    /// Blocks until everything logged is durable. The saver thread must be idle.
    pub(crate) fn settle_log(&mut self, core: &mut Core) -> Result<(), String> {
        // Pings move the place, and come with no write that would have recorded it.
        self.log.append(core, &[], self.place(core));
        self.log.sync(core, true, Patience::Wait);
        // A base taken while a script overruns would hold half of it.
        if self.is_mid_script {
            return self.log.failure().map_or(Ok(()), Err);
        }
        self.make_log_whole(core, Patience::Wait).map(drop)
    }

    pub(crate) fn reset_stats(&mut self) {
        (self.snapshots.history.started, self.log.history.started) = (0, 0);
        self.freer.reset_stats();
    }

    pub(crate) fn info(&self, core: &Core, info: &mut Info) {
        let running = self.running.as_ref();
        let (done, total) =
            running.map_or((0, 0), |run| (run.progress.keys().min(run.keys), run.keys));
        running.map(|running| running.retained).unwrap_or_default().info(core, info);
        let percent = done as f64 * 100.0 / total.max(1) as f64;
        info.field("current_fork_perc", format_args!("{percent:.2}"));
        info.field("current_save_keys_processed", done);
        info.field("current_save_keys_total", total);
        self.snapshots.info(core, info);
        self.log.info(core, info);
    }
}
