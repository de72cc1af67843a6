//! Running as a service: in the background, with a pid file, or under systemd or Upstart.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::{env, ffi::OsStr};

use anyhow::{Context, Result, bail};
use redkite_engine::config::{Config, Supervised};
use rustix::process::{Signal, getpid, kill_process};
use socket2::{Domain, SockAddr, Socket, Type};
use tracing::{info, warn};

/// Set in the environment of the copy that runs in the background.
const IN_BACKGROUND: &str = "REDKITE_IN_BACKGROUND";

/// Whether this process should start a copy of itself in the background, instead of serving.
pub fn should_daemonize(config: &Config) -> bool {
    config.daemonize
        && matches!(Supervisor::new(config), Supervisor::None)
        && env::var_os(IN_BACKGROUND).is_none()
}

/// Starts the copy, and waits until it listens, so that a failure to start is this process's too.
pub fn daemonize(standard_input: &[u8]) -> Result<()> {
    let mut child = Command::new(env::current_exe()?)
        .args(env::args_os().skip(1))
        .env(IN_BACKGROUND, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start in the background")?;
    child.stdin.take().expect("it is piped").write_all(standard_input)?;
    let mut complaint = String::new();
    child.stderr.take().expect("it is piped").read_to_string(&mut complaint)?;
    if !complaint.is_empty() {
        child.wait()?;
        bail!("{}", complaint.trim_start_matches("redkite-server: ").trim_end());
    }
    Ok(())
}

/// In the background copy, leaves the terminal and lets the waiting parent exit.
pub fn detach() -> io::Result<()> {
    if env::var_os(IN_BACKGROUND).is_some() {
        rustix::process::setsid()?;
        rustix::stdio::dup2_stderr(File::options().write(true).open("/dev/null")?)?;
    }
    Ok(())
}

/// A file that exists for as long as the server runs.
pub struct TransientFile(PathBuf);

impl TransientFile {
    /// Takes charge of a file that has just been made.
    pub fn new(path: &Path) -> io::Result<Self> {
        path::absolute(path).map(Self)
    }

    /// Writes the pid file, if there is to be one. As in Redis, a failure is only a warning: stock
    /// files name a folder that only root can write to.
    pub fn for_pid(path: &Path) -> Option<Self> {
        if path.as_os_str().is_empty() {
            return None;
        }
        fs::write(path, format!("{}\n", process::id()))
            .and_then(|()| Self::new(path))
            .inspect_err(|error| warn!("Cannot write the pid file {}: {error}", path.display()))
            .ok()
    }
}

impl Drop for TransientFile {
    fn drop(&mut self) {
        if let Err(error) = fs::remove_file(&self.0) {
            warn!("Cannot remove {}: {error}", self.0.display());
        }
    }
}

/// Whoever started the server and waits to hear that it is ready.
#[derive(Clone)]
pub enum Supervisor {
    None,
    /// With the socket that it listens on.
    Systemd(PathBuf),
    Upstart,
}

impl Supervisor {
    pub fn new(config: &Config) -> Self {
        let allows = |kind| [kind, Supervised::Auto].contains(&config.supervised);
        if allows(Supervised::Upstart) && env::var_os("UPSTART_JOB").is_some() {
            return Self::Upstart;
        }
        let name = env::var_os("NOTIFY_SOCKET").filter(|_| allows(Supervised::Systemd));
        name.map_or(Self::None, |name| {
            Self::Systemd(match name.as_bytes() {
                [b'@', abstract_name @ ..] => {
                    OsStr::from_bytes(&[b"\0", abstract_name].concat()).into()
                }
                _ => name.into(),
            })
        })
    }

    /// Says that the data has loaded. Launchers watch the log for these lines, which are Redis's.
    pub fn ready(&self, config: &Config) {
        let has_socket = !config.unixsocket.as_os_str().is_empty();
        for (kind, is_open) in
            [("tcp", config.port != 0), ("unix", has_socket), ("tls", config.tls_port != 0)]
        {
            if is_open {
                info!("Ready to accept connections {kind}");
            }
        }
        self.notify("READY=1");
        // Upstart's `expect stop` takes this for readiness, and answers with SIGCONT.
        if let Self::Upstart = self
            && let Err(error) = kill_process(getpid(), Signal::STOP)
        {
            warn!("Cannot notify Upstart: {error}");
        }
    }

    /// Sends systemd a state such as `STOPPING=1`.
    pub fn notify(&self, state: &str) {
        let Self::Systemd(path) = self else { return };
        let sent = Socket::new(Domain::UNIX, Type::DGRAM, None)
            .and_then(|socket| socket.send_to(state.as_bytes(), &SockAddr::unix(path)?));
        if let Err(error) = sent {
            warn!("Cannot notify systemd: {error}");
        }
    }
}
