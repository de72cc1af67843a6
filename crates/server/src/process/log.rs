//! The log: one line for each `tracing` event, with its time and level.

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::sync::{OnceLock, PoisonError, RwLock};
use std::time::SystemTime;

use anyhow::{Context, Result};
use redkite_engine::config::{Config, LogFormat, LogLevel};
use tracing::field::Field;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::filter::dynamic_filter_fn;
use tracing_subscriber::fmt::format::{self, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

/// The least important level that is written, and how.
static STYLE: RwLock<(LogLevel, LogFormat)> = RwLock::new((LogLevel::Notice, LogFormat::Plain));
/// Unset while the log goes to standard output.
static FILE: OnceLock<PathBuf> = OnceLock::new();

/// Starts logging as `config` says.
pub fn start(config: &Config) -> Result<()> {
    if !config.logfile.as_os_str().is_empty() {
        let path = path::absolute(&config.logfile)?;
        open(&path).with_context(|| format!("cannot open the log file {}", path.display()))?;
        FILE.get_or_init(|| path);
    }
    apply(config);
    // A full disk or a closed pipe loses the line, and must not stop the server.
    let lines = tracing_subscriber::fmt::layer().log_internal_errors(false);
    let subscriber = tracing_subscriber::registry()
        .with(dynamic_filter_fn(|metadata, _| level_of(metadata) as u8 >= style().0 as u8))
        .with(lines.event_format(Lines).with_writer(destination));
    Ok(tracing::subscriber::set_global_default(subscriber)?)
}

/// Follows `loglevel` and `log-format`.
pub fn apply(config: &Config) {
    *STYLE.write().unwrap_or_else(PoisonError::into_inner) = (config.loglevel, config.log_format);
}

/// Reports why the process ends: on standard error, and in a log that is a file or is parsed.
pub fn fatal(error: &anyhow::Error) {
    if FILE.get().is_some() || matches!(style().1, LogFormat::Json | LogFormat::Logfmt) {
        tracing::error!("{error:#}");
    }
    // There is nowhere left to report a failure to.
    let _ = writeln!(io::stderr(), "redkite-server: {error:#}");
}

fn style() -> (LogLevel, LogFormat) {
    *STYLE.read().unwrap_or_else(PoisonError::into_inner)
}

/// The file is opened for each line, so that it can be rotated with no signal.
fn destination() -> Box<dyn Write> {
    match FILE.get().map(|path| open(path)) {
        Some(Ok(file)) => Box::new(file),
        Some(Err(_)) => Box::new(io::sink()),
        None => Box::new(io::stdout()),
    }
}

fn open(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(path)
}

fn level_of(metadata: &Metadata<'_>) -> LogLevel {
    match *metadata.level() {
        Level::TRACE => LogLevel::Debug,
        Level::DEBUG => LogLevel::Verbose,
        Level::INFO => LogLevel::Notice,
        _ => LogLevel::Warning,
    }
}

/// Writes each event in the present `log-format`.
struct Lines;

impl<S, N> FormatEvent<S, N> for Lines
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let time = humantime::format_rfc3339_millis(SystemTime::now());
        let level = level_of(event.metadata()).name();
        match style().1 {
            LogFormat::Json => {
                let json = format::format().json().flatten_event(true).with_target(false);
                json.format_event(context, out, event)
            }
            LogFormat::Logfmt => {
                writeln!(out, "timestamp={time} level={level} message={:?}", text_of(event))
            }
            _ => writeln!(out, "{time} {level:<7} {}", on_one_line(&text_of(event))),
        }
    }
}

/// The message, and then any other fields.
fn text_of(event: &Event<'_>) -> String {
    let mut text = String::new();
    event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
        // Writing to a string cannot fail.
        let _ = match field.name() {
            "message" => write!(text, "{value:?}"),
            name => write!(text, " {name}={value:?}"),
        };
    });
    text
}

/// Text that can neither end its line early nor drive a terminal.
pub fn on_one_line(text: &str) -> String {
    let mut line = String::new();
    for character in text.chars() {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_stays_on_its_line() {
        assert_eq!(super::on_one_line("key 'é\r\n\x1b[2J'"), r"key 'é\r\n\u{1b}[2J'");
    }
}
