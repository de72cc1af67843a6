//! Working on data files with no server. Nothing here locks or changes the files that it reads.
//!
//! They are loaded into an engine as a start would load them, so all of the data is held in memory.

mod check;
mod loaded;
mod restore;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use redkite_engine::config::Config;
use redkite_persistence::fs::FileSystem;
use redkite_persistence::log::Replay;
use redkite_persistence::{FileError, Format, Progress};

use crate::NodeError;
pub use check::Checked;
use loaded::Loaded;
pub use restore::Restored;

/// The last millisecond of the year 9999.
const LAST_SHOWN_MS: i64 = 253_402_300_799_999;

/// The surroundings of one piece of work.
#[non_exhaustive]
pub struct Offline<'a> {
    /// Where the files are.
    pub fs: Arc<dyn FileSystem>,
    /// The settings of the server that would load them.
    pub config: Config,
    /// How far the work has come.
    pub progress: &'a Progress,
}

impl<'a> Offline<'a> {
    /// Works on the files in `fs`.
    pub fn new(fs: impl FileSystem + 'static, config: Config, progress: &'a Progress) -> Self {
        Self { fs: Arc::new(fs), config, progress }
    }

    /// Writes a snapshot or a log as the snapshot `to`, whose name decides its [`Format`]. Returns
    /// the number of keys.
    pub fn convert(&self, from: &Path, to: &Path) -> Result<u64, NodeError> {
        let Some(mut replay) = Replay::find(self.fs.clone(), from)? else {
            let converted =
                redkite_persistence::convert(&*self.fs, from, to, Format::of(to), self.progress);
            return Ok(converted?);
        };
        if to.parent() == replay.path().parent() && to.file_name() == replay.path().file_name() {
            let clash = std::io::Error::other("this is a part of the log that is being converted");
            return Err(FileError::new(to, clash).into());
        }
        let loaded = Loaded::from_log(self, &mut replay, u64::MAX, |_| {})?;
        loaded.write(self, to, loaded.place)
    }
}

/// A time in Unix milliseconds, as RFC 3339 has it.
fn shown(millis: i64) -> impl std::fmt::Display {
    let since_epoch = Duration::from_millis(millis.clamp(0, LAST_SHOWN_MS).unsigned_abs());
    humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + since_epoch)
}
