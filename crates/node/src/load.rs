//! A load under way: its phase, and how far it has come.

use std::path::PathBuf;
use std::sync::Arc;

use redkite_engine::{ClientId, Core, Info};
use redkite_persistence::log::Replay;
use redkite_persistence::{FileError, Loader, Progress, StreamPlace};

use crate::worker::Task;

const REPORT_EVERY_MS: i64 = 2000;

/// A load under way.
pub(crate) struct Load {
    pub phase: Phase,
    pub occasion: Occasion,
    pub path: PathBuf,
    pub progress: Arc<Progress>,
    pub total_bytes: u64,
    pub started_at: i64,
    pub reported_at: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    /// The files also say where in a replication stream to go on.
    Start,
    Reload,
}

pub(crate) enum Phase {
    Snapshot(Task<Result<(Loader, Option<Replay>), FileError>>),
    Commands {
        replay: Box<Replay>,
        client: ClientId,
        base_place: Option<StreamPlace>,
    },
    /// A primary that goes on with its stream puts a DEL on it for each key that has expired.
    Expiring,
    /// The log is on but has no files, so it gets a base before any write is accepted.
    FirstBase,
}

/// A DEBUG RELOAD or DEBUG LOADAOF. It needs the whole engine, which a command does not get.
pub(crate) struct Reload {
    pub(crate) client: ClientId,
    pub(crate) from: ReloadFrom,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReloadFrom {
    NewSnapshot,
    OldSnapshot,
    Log,
}

impl Load {
    fn loaded_bytes(&self) -> u64 {
        match &self.phase {
            Phase::Snapshot(_) => self.progress.bytes(),
            Phase::Commands { replay, .. } => replay.read_bytes(),
            Phase::Expiring | Phase::FirstBase => self.total_bytes,
        }
    }

    fn fraction(&self) -> f64 {
        self.loaded_bytes() as f64 / self.total_bytes.max(1) as f64
    }

    pub fn report(&mut self, now: i64) {
        if now - self.reported_at >= REPORT_EVERY_MS {
            self.reported_at = now;
            tracing::info!("Loading: {:.0}% done", self.fraction() * 100.0);
        }
    }

    pub(crate) fn info(load: Option<&Self>, core: &Core, info: &mut Info) {
        info.field("loading", u8::from(load.is_some()));
        info.field("async_loading", 0);
        let Some(load) = load else { return };
        let (elapsed, done) = ((core.now() - load.started_at) as f64 / 1000.0, load.fraction());
        info.field("loading_start_time", load.started_at / 1000);
        info.field("loading_total_bytes", load.total_bytes);
        info.field("loading_loaded_bytes", load.loaded_bytes());
        info.field("loading_loaded_perc", format_args!("{:.2}", done * 100.0));
        let left = if done > 0.0 { elapsed * (1.0 - done) / done } else { 1.0 };
        info.field("loading_eta_seconds", left.ceil() as u64);
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}
