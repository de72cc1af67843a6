//! The subcommands that work on files, with no server.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use redkite_engine::config::Config;
use redkite_node::Prefixes;
use redkite_node::offline::Offline;
use redkite_persistence::Progress;
use redkite_persistence::fs::Disk;

const PROGRESS_PERIOD: Duration = Duration::from_secs(1);

/// Writes to standard output, whose reader may stop early, as `head` does.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

pub fn check(file: &Path, config: Config) -> Result<()> {
    let checked = with_progress(config, |offline| offline.check(file))?;
    let prefixes = Prefixes::of(checked.keyspace.freeze(), &Default::default());
    let has_keys = !checked.report.keys.is_empty();
    print(&format!("{checked}\n"))?;
    if has_keys { print(&format!("\n{}\n", prefixes.to_string().trim_end())) } else { Ok(()) }
}

pub fn convert(from: &Path, to: &Path, config: Config) -> Result<()> {
    let keys = with_progress(config, |offline| offline.convert(from, to))?;
    print(&format!("Wrote {keys} keys to {}\n", to.display()))
}

pub fn restore(from: &Path, to: &Path, until: &str, config: Config) -> Result<()> {
    let time = parse_time(until).with_context(|| {
        format!("'{until}' is neither a UTC time such as 2027-01-15T08:00:00Z, nor Unix seconds")
    })?;
    ensure!(time <= SystemTime::now(), "'{until}' is in the future");
    let millis = time.duration_since(SystemTime::UNIX_EPOCH)?.as_millis().try_into()?;
    print(&format!("{}\n", with_progress(config, |offline| offline.restore(from, to, millis))?))
}

fn parse_time(text: &str) -> Option<SystemTime> {
    let unix =
        || SystemTime::UNIX_EPOCH.checked_add(humantime::parse_duration(&format!("{text}s")).ok()?);
    match text.parse::<f64>() {
        Ok(_) => unix(),
        Err(_) => humantime::parse_rfc3339(text).ok(),
    }
}

/// Reports on standard error how far `work` is, if it takes long.
fn with_progress<T>(config: Config, work: impl FnOnce(Offline<'_>) -> T) -> T {
    let progress = &Progress::default();
    thread::scope(|scope| {
        let (_is_working, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            while done.recv_timeout(PROGRESS_PERIOD) == Err(RecvTimeoutError::Timeout) {
                eprintln!("{} keys, {} MB", progress.keys(), progress.bytes() / 1_000_000);
            }
        });
        work(Offline::new(Disk, config, progress))
    })
}
