//! The snapshot file and the `save` rules.

use std::sync::Arc;

use redkite_commands::CommandError;
use redkite_engine::config::Config;
use redkite_engine::{Core, Info};
use redkite_persistence::fs::FileSystem;
use redkite_persistence::{Error, FileError, Lock, Progress, Snapshot, SnapshotFile, StreamPlace};

use super::freeze;
use super::history::History;

const LONGEST_PAUSE_MS: i64 = 5000;

pub(crate) struct Snapshots {
    file: SnapshotFile,
    lock: Option<Lock>,
    /// Whether Redis's file is kept current too, for whatever backs it up.
    has_rdb_twin: bool,
    pub(super) history: History,
    /// BGSAVE was asked for when it could not start.
    pub(crate) is_scheduled: bool,
    /// The keys that the last load kept, and those that it found expired.
    pub(crate) last_load: (u64, u64),
    /// In Unix milliseconds.
    pub(crate) saved_at: i64,
    /// The store's count of changes as of the file, and as of the save under way.
    changes_saved: u64,
    changes_saving: u64,
}

impl Snapshots {
    pub(super) fn new(fs: &Arc<dyn FileSystem>, config: &Config) -> Self {
        Self {
            file: file_for(fs, config),
            lock: None,
            has_rdb_twin: false,
            history: History::default(),
            is_scheduled: false,
            last_load: (0, 0),
            saved_at: 0,
            changes_saved: 0,
            changes_saving: 0,
        }
    }

    pub(crate) fn file(&self) -> &SnapshotFile {
        &self.file
    }

    /// The new place is claimed by the next save.
    pub(super) fn relocate(&mut self, fs: &Arc<dyn FileSystem>, config: &Config) {
        (self.file, self.lock) = (file_for(fs, config), None);
        self.look_for_twin(config);
    }

    pub(super) fn look_for_twin(&mut self, config: &Config) {
        let twin = self.file.rdb_twin().filter(|_| !config.is_dbfilename_chosen());
        if let Some(twin) = &twin {
            let (own, twin) = (self.file.path().display(), twin.display());
            tracing::info!("Each save will write both {own} and {twin}, until dbfilename is set");
        }
        self.has_rdb_twin = twin.is_some();
    }

    pub(super) fn claim(&mut self) -> Result<(), FileError> {
        if self.lock.is_none() {
            self.lock = Some(self.file.lock()?);
        }
        Ok(())
    }

    pub(crate) fn note_loaded(&mut self, core: &Core) {
        (self.changes_saved, self.saved_at) = (core.store.dirty(), core.now());
    }

    pub(super) fn is_due(&self, core: &Core) -> bool {
        let changes = core.store.dirty() - self.changes_saved;
        let seconds = (core.now() - self.saved_at).max(0) as u64 / 1000;
        let mut rules = core.config().save.iter();
        // While writes are refused no rule may come due, and only a save ends the refusal.
        let is_wanted = self.stops_writes(core.config())
            || rules.any(|rule| changes >= rule.changes && seconds >= rule.seconds);
        self.is_scheduled || is_wanted && self.history.may_retry(core.now(), LONGEST_PAUSE_MS)
    }

    /// Returns the work, for any thread to do with the data as it is now.
    pub(super) fn begin(
        &mut self,
        core: &Core,
        place: Option<StreamPlace>,
    ) -> Result<impl FnOnce(Snapshot, &Progress) -> Result<(), FileError> + use<>, FileError> {
        (self.is_scheduled, self.changes_saving) = (false, core.store.dirty());
        self.history.begin(core.now());
        self.claim().inspect_err(|error| self.fail(core, error))?;
        let (file, keep) = (self.file.clone(), core.config().snapshot_keep);
        tracing::info!("Saving {}", file.path().display());
        self.has_rdb_twin &= !core.config().is_dbfilename_chosen();
        let twin = self.has_rdb_twin.then(|| freeze(core).place(place));
        Ok(move |snapshot, progress: &Progress| {
            file.save(snapshot, keep, progress)?;
            twin.map_or(Ok(()), |twin| file.save_twin(twin, progress))
        })
    }

    pub(super) fn end(&mut self, core: &Core, outcome: &Result<(), FileError>, retained: usize) {
        self.history.retained_bytes = retained;
        match outcome {
            Ok(()) => {
                tracing::info!("Saved {}", self.file.path().display());
                (self.changes_saved, self.saved_at) = (self.changes_saving, core.now());
                self.history.end(core.now(), None);
            }
            Err(FileError { error: Error::Cancelled, .. }) => self.history.cancel(),
            Err(error) => self.fail(core, error),
        }
    }

    fn fail(&mut self, core: &Core, error: &FileError) {
        tracing::warn!("Cannot save a snapshot: {error}");
        self.history.end(core.now(), Some(error.to_string()));
    }

    fn stops_writes(&self, config: &Config) -> bool {
        self.history.failure.is_some()
            && config.stop_writes_on_bgsave_error
            && !config.save.is_empty()
    }

    pub(super) fn refusal(&self, config: &Config) -> Option<CommandError> {
        let cause = self.history.failure.as_ref().filter(|_| self.stops_writes(config))?;
        Some(CommandError::formatted(format_args!(
            "MISCONF Writes are refused until a snapshot can be saved \
             (stop-writes-on-bgsave-error): {cause}"
        )))
    }

    pub(super) fn info(&self, core: &Core, info: &mut Info) {
        let history = &self.history;
        info.field("rdb_changes_since_last_save", core.store.dirty() - self.changes_saved);
        info.field("rdb_bgsave_in_progress", u8::from(history.is_running()));
        info.field("rdb_last_save_time", self.saved_at / 1000);
        info.field("rdb_last_bgsave_status", history.status());
        info.field("rdb_last_bgsave_time_sec", history.last_seconds());
        info.field("rdb_current_bgsave_time_sec", history.current_seconds(core.now()));
        info.field("rdb_saves", history.started);
        info.field("rdb_saves_consecutive_failures", history.failures_in_a_row);
        info.field("rdb_last_cow_size", history.retained_bytes);
        info.field("rdb_last_load_keys_expired", self.last_load.1);
        info.field("rdb_last_load_keys_loaded", self.last_load.0);
    }
}

fn file_for(fs: &Arc<dyn FileSystem>, config: &Config) -> SnapshotFile {
    SnapshotFile::new(fs.clone(), config.dir.join(&config.dbfilename))
}
