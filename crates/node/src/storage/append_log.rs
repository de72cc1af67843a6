//! The log with its sync thread: when to sync, when to rewrite, and what a failure means.

use std::sync::Arc;
use std::time::{Duration, Instant};

use redkite_commands::CommandError;
use redkite_engine::config::{AppendFsync, Config};
use redkite_engine::{Core, Info};
use redkite_persistence::fs::FileSystem;
use redkite_persistence::log::{
    Annotations, BaseJob, BaseWritten, Leftovers, Log, LogFolder, Replay, RewriteEnded, Synced,
};
use redkite_persistence::{FileError, Format, Lock, StreamPlace};

use super::freer::Freer;
use super::history::History;
use crate::worker::{Patience, Task, Worker};

const SYNC_EVERY_MS: u64 = 1000;
/// The longest pauses between failing rewrites: of a log that needs one, and of one that is long.
const LONGEST_REPAIR_PAUSE_MS: i64 = 5000;
const LONGEST_PAUSE_MS: i64 = 3_600_000;

pub(crate) struct AppendLog {
    pub(super) syncer: Worker,
    log: Log,
    lock: Option<Lock>,
    syncing: Option<Task<(Synced, Duration)>>,
    /// How long each sync took, of those since the last tick.
    sync_times: Vec<Duration>,
    sync_started_at: i64,
    is_sync_late: bool,
    late_syncs: u64,
    /// The longest write since the last tick, for LATENCY.
    slowest_write: Option<Duration>,
    pub(super) history: History,
    /// BGREWRITEAOF was asked for when it could not start.
    pub(crate) is_scheduled: bool,
    /// The size after the last load or rewrite, from which growth is measured.
    base_size: u64,
    leftovers: Vec<Leftovers>,
}

impl AppendLog {
    pub(super) fn new(fs: &Arc<dyn FileSystem>, config: &Config, syncer: Worker) -> Self {
        Self {
            syncer,
            log: Log::new(folder_for(fs, config)),
            lock: None,
            syncing: None,
            sync_times: Vec::new(),
            sync_started_at: 0,
            is_sync_late: false,
            late_syncs: 0,
            slowest_write: None,
            history: History::default(),
            is_scheduled: false,
            base_size: 0,
            leftovers: Vec::new(),
        }
    }

    pub(crate) fn folder(&self) -> &LogFolder {
        self.log.folder()
    }

    pub(super) fn relocate(&mut self, fs: &Arc<dyn FileSystem>, config: &Config) {
        self.log.move_to(folder_for(fs, config));
        self.lock = None;
    }

    pub(crate) fn claim(&mut self) -> Result<(), FileError> {
        if self.lock.is_none() {
            self.lock = Some(self.log.folder().lock()?);
        }
        Ok(())
    }

    pub(crate) fn is_on(&self) -> bool {
        self.log.is_on()
    }

    /// Whether effects have a file to go to.
    pub(crate) fn is_listening(&self) -> bool {
        self.log.is_on() && (self.log.is_whole() || self.log.is_rewriting())
    }

    pub(crate) fn lacks_base(&self) -> bool {
        self.log.is_on() && !self.log.is_whole()
    }

    pub(super) fn is_rewriting(&self) -> bool {
        self.log.is_rewriting()
    }

    pub(crate) fn appended(&self) -> u64 {
        self.log.appended()
    }

    /// The position up to which a power cut would lose nothing, if the log has ever been whole.
    pub(crate) fn durable(&self) -> Option<u64> {
        self.log.durable()
    }

    pub(crate) fn is_syncing(&self) -> bool {
        self.syncing.is_some()
    }

    pub(crate) fn is_durable(&self, position: u64) -> bool {
        self.log.durable().is_some_and(|durable| position <= durable)
    }

    pub(super) fn failure(&self) -> Option<String> {
        self.log.failure().filter(|_| self.is_on()).map(FileError::to_string)
    }

    pub(super) fn refusal(&self) -> Option<CommandError> {
        let cause = self.failure()?;
        Some(CommandError::formatted(format_args!(
            "MISCONF Errors writing to the AOF file: {cause}"
        )))
    }

    /// Lets go of the files, which no longer describe the data. If `is_on`, a rewrite follows.
    pub(crate) fn restart_if(&mut self, is_on: bool) {
        if let Some(task) = self.syncing.take()
            && let Some((synced, _)) = self.syncer.result(&task, Patience::Wait)
        {
            self.leftovers.extend(self.log.synced(synced).map(|ended| ended.leftovers));
        }
        self.history.cancel();
        if is_on { self.log.restart() } else { self.log.stop() }
    }

    /// Goes on from the end of what `replay` has read.
    pub(crate) fn resume(&mut self, replay: &Replay, freer: &Freer) -> Result<(), FileError> {
        self.leftovers.push(replay.resume(&mut self.log)?);
        self.base_size = self.log.size();
        self.discard_leftovers(freer);
        Ok(())
    }

    pub(super) fn discard_leftovers(&mut self, freer: &Freer) {
        self.leftovers.drain(..).for_each(|files| freer.worker.detach(|| files.remove()));
    }

    /// Logs `effects`, which leave the data at `place`.
    pub(crate) fn append(&mut self, core: &Core, effects: &[u8], place: Option<StreamPlace>) {
        let mut annotations = Annotations::default();
        annotations.time = core.config().aof_timestamp_enabled.then(|| core.now());
        annotations.place = place;
        let started = self.is_on().then(Instant::now);
        self.watching_for_failure(|this| this.log.append_with(effects, annotations));
        self.slowest_write = self.slowest_write.max(started.map(|started| started.elapsed()));
    }

    fn watching_for_failure(&mut self, work: impl FnOnce(&mut Self)) {
        let was_failing = self.log.failure().is_some();
        work(self);
        match (was_failing, self.log.failure()) {
            (false, Some(error)) => {
                tracing::warn!("Refusing writes, as the log has failed: {error}")
            }
            (true, None) => tracing::info!("The log works again"),
            _ => {}
        }
    }

    pub(super) fn tick(&mut self, core: &mut Core, wants_sync: bool) {
        if let Some(elapsed) = self.slowest_write.take() {
            core.record_latency("aof-write", elapsed);
        }
        self.sync_times.drain(..).for_each(|took| core.record_latency("fsync", took));
        if self.log.failure().is_some() {
            self.append(core, &[], None);
        }
        let is_periodic = core.config().appendfsync != AppendFsync::No;
        let waited = core.now().abs_diff(self.sync_started_at);
        if self.syncing.is_some() && waited >= 2 * SYNC_EVERY_MS && !self.is_sync_late {
            tracing::warn!("The disk is slow: a sync of the log has taken over two seconds");
            (self.is_sync_late, self.late_syncs) = (true, self.late_syncs + 1);
        }
        self.sync(core, wants_sync || is_periodic && waited >= SYNC_EVERY_MS, Patience::Poll);
    }

    /// Takes in a finished sync and starts the next. With patience, leaves none outstanding.
    pub(crate) fn sync(&mut self, core: &Core, is_due: bool, patience: Patience) {
        loop {
            if let Some(task) = &self.syncing {
                let Some((synced, took)) = self.syncer.result(task, patience) else { return };
                self.sync_times.push(took);
                self.syncing = None;
                self.watching_for_failure(|this| {
                    let ended = this.log.synced(synced);
                    this.end_rewrite(core, ended);
                });
            }
            let Some(job) = self.log.sync_job(is_due) else { return };
            (self.sync_started_at, self.is_sync_late) = (core.now(), false);
            self.syncing = Some(self.syncer.submit(|| {
                let started = Instant::now();
                (job.run(), started.elapsed())
            }));
        }
    }

    pub(super) fn is_rewrite_due(&self, core: &Core) -> bool {
        let (config, size) = (core.config(), self.log.size());
        let allowed =
            self.base_size.max(1).saturating_mul(config.auto_aof_rewrite_percentage) / 100;
        let has_grown = self.is_on()
            && config.auto_aof_rewrite_percentage > 0
            && size > config.auto_aof_rewrite_min_size
            && size.saturating_sub(self.base_size) >= allowed.max(1);
        self.is_scheduled
            || self.lacks_base() && self.history.may_retry(core.now(), LONGEST_REPAIR_PAUSE_MS)
            || has_grown && self.history.may_retry(core.now(), LONGEST_PAUSE_MS)
    }

    pub(super) fn begin_rewrite(
        &mut self,
        core: &mut Core,
        format: Format,
    ) -> Result<BaseJob, String> {
        tracing::info!("Rewriting the append-only log");
        self.is_scheduled = false;
        self.history.begin(core.now());
        let claimed = self.claim().map_err(|error| error.to_string());
        let job = claimed.and_then(|()| self.log.begin_rewrite(format));
        match &job {
            Ok(_) if self.is_on() => core.store.effects.enable(true),
            Ok(_) => {}
            Err(failure) => self.note_outcome(core, Some(failure.clone())),
        }
        core.store.effects.reselect();
        job
    }

    pub(super) fn base_written(&mut self, core: &Core, base: BaseWritten, retained: usize) {
        self.history.retained_bytes = retained;
        let ended = self.log.base_written(base);
        self.end_rewrite(core, ended);
    }

    fn end_rewrite(&mut self, core: &Core, ended: Option<RewriteEnded>) {
        let Some(RewriteEnded { failure, leftovers, .. }) = ended else { return };
        self.leftovers.push(leftovers);
        if self.history.is_running() {
            self.note_outcome(core, failure);
        }
    }

    fn note_outcome(&mut self, core: &Core, failure: Option<String>) {
        if let Some(failure) = &failure {
            tracing::warn!("The append-only log was not rewritten: {failure}");
        } else {
            tracing::info!("Rewrote the append-only log");
            self.base_size = self.log.size();
        }
        self.history.end(core.now(), failure);
    }

    pub(super) fn info(&self, core: &Core, info: &mut Info) {
        let history = &self.history;
        let is_scheduled = self.is_scheduled || self.log.needs_rewrite();
        info.field("aof_enabled", u8::from(core.config().appendonly));
        info.field("aof_rewrite_in_progress", u8::from(history.is_running()));
        info.field("aof_rewrite_scheduled", u8::from(is_scheduled));
        info.field("aof_last_rewrite_time_sec", history.last_seconds());
        info.field("aof_current_rewrite_time_sec", history.current_seconds(core.now()));
        info.field("aof_last_bgrewrite_status", history.status());
        info.field("aof_rewrites", history.started);
        info.field("aof_rewrites_consecutive_failures", history.failures_in_a_row);
        info.field("aof_last_write_status", if self.failure().is_some() { "err" } else { "ok" });
        info.field("aof_last_cow_size", history.retained_bytes);
        if self.is_on() {
            info.field("aof_current_size", self.log.size());
            info.field("aof_base_size", self.base_size);
            info.field("aof_pending_rewrite", u8::from(is_scheduled));
            info.field("aof_buffer_length", self.log.backlog() + core.store.effects.pending_len());
            info.field("aof_pending_bio_fsync", u8::from(self.syncing.is_some()));
            info.field("aof_delayed_fsync", self.late_syncs);
        }
    }
}

fn folder_for(fs: &Arc<dyn FileSystem>, config: &Config) -> LogFolder {
    LogFolder::new(fs.clone(), config.dir.join(&config.appenddirname), &config.appendfilename)
}
