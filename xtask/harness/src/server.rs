//! A server process on a free loopback port, in a folder of its own.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};
use tempfile::TempDir;

use crate::{Client, Value};

const LOG: &str = "output.log";
/// Long enough to load a benchmark's data set on a busy machine.
const PATIENCE: Duration = Duration::from_secs(300);

/// A running Redkite, Redis or Valkey. Dropping it kills the process and removes its folder.
#[derive(Debug)]
pub struct Server {
    child: Child,
    program: PathBuf,
    args: Vec<String>,
    port: u16,
    dir: TempDir,
}

impl Server {
    /// Starts `program` in an empty folder and waits until it answers.
    ///
    /// Automatic snapshots are off, unless `args` has a `--save`. A Redkite also gets the arguments
    /// in the variable `REDKITE_SETTINGS`, before `args`.
    pub fn start(program: &Path, args: &[&str]) -> Result<Self> {
        Self::start_in(TempDir::with_prefix("redkite-")?, program, args)
    }

    /// Like [`start`](Self::start), in a folder that the caller has put files in.
    ///
    /// A first argument that does not start with `--` is a config file, and stays first.
    pub fn start_in(dir: TempDir, program: &Path, args: &[&str]) -> Result<Self> {
        let port = free_port()?;
        let has_file = args.first().is_some_and(|first| !first.starts_with("--"));
        let (file, settings) = args.split_at(usize::from(has_file));
        let listen = ["--port", &port.to_string(), "--bind", "127.0.0.1"];
        let keeps_default = settings.contains(&"--save") || settings.contains(&"--sentinel");
        let no_saves: &[&str] = if keeps_default { &[] } else { &["--save", ""] };
        let is_ours = program.file_name().is_some_and(|name| name == "redkite-server");
        let extra = std::env::var("REDKITE_SETTINGS").ok().filter(|_| is_ours).unwrap_or_default();
        let extra: Vec<_> = extra.split_whitespace().collect();
        let args = [file, &listen, no_saves, &extra, settings].concat();
        let args: Vec<String> = args.into_iter().map(String::from).collect();
        let child = spawn(program, &args, dir.path())?;
        let mut server = Self { child, program: program.to_owned(), args, port, dir };
        server.wait_until_ready()?;
        Ok(server)
    }

    /// The program that it runs.
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Its process id, which a restart changes.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Its working folder, which holds its data files.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// A new RESP2 connection.
    pub fn connect(&self) -> Result<Client> {
        Client::connect(self.port)
    }

    /// The last lines that it has printed.
    pub fn log_tail(&self) -> String {
        log_tail(self.dir())
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    /// Whether the process is still there.
    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Asks it to shut down with SIGTERM and waits for that. The folder stays.
    pub fn terminate(&mut self) -> Result<ExitStatus> {
        self.signal(Signal::TERM)?;
        Ok(self.child.wait()?)
    }

    /// Ends it with SIGKILL, if it still runs. The folder stays.
    pub fn kill(&mut self) -> Result<ExitStatus> {
        self.child.kill()?;
        Ok(self.child.wait()?)
    }

    /// Kills it, starts it on the same port and folder, and waits until its data is loaded.
    pub fn restart(&mut self) -> Result<()> {
        self.kill()?;
        self.child = spawn(&self.program, &self.args, self.dir.path())?;
        self.wait_until_ready()
    }

    /// As [`restart`](Self::restart), with another program.
    pub fn restart_as(&mut self, program: &Path) -> Result<()> {
        self.program = program.to_owned();
        self.restart()
    }

    /// Adds arguments for every later restart.
    pub fn add_settings(&mut self, settings: &[&str]) {
        self.args.extend(settings.iter().map(|&setting| setting.to_owned()));
    }

    fn wait_until_ready(&mut self) -> Result<()> {
        wait_until("the server answers", PATIENCE, || {
            if let Some(status) = self.child.try_wait()? {
                bail!("{} ended with {status}:\n{}", self.program.display(), self.log_tail());
            }
            Ok(match self.connect().and_then(|mut client| client.call(["PING"])) {
                Ok(Value::Error(text)) => !text.starts_with(b"LOADING"),
                reply => reply.is_ok(),
            })
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Err(error) = self.kill() {
            eprintln!("cannot stop server {}: {error}", self.pid());
        }
    }
}

pub(crate) fn spawn(program: &Path, args: &[String], dir: &Path) -> Result<Child> {
    let log = File::options().create(true).append(true).open(dir.join(LOG))?;
    Command::new(program)
        .args(args)
        .current_dir(dir)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .spawn()
        .with_context(|| format!("cannot start {}", program.display()))
}

/// The last lines of the program that was [`spawn`]ed in `dir`.
pub(crate) fn log_tail(dir: &Path) -> String {
    let log = fs::read(dir.join(LOG)).unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    let lines: Vec<_> = log.lines().collect();
    lines[lines.len().saturating_sub(15)..].join("\n")
}

/// A loopback port that nothing listened on a moment ago.
pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

/// Polls `holds` until it is true. Past `limit`, fails with `condition` in the message.
pub fn wait_until(
    condition: &str,
    limit: Duration,
    mut holds: impl FnMut() -> Result<bool>,
) -> Result<()> {
    let start = Instant::now();
    while !holds()? {
        ensure!(start.elapsed() < limit, "gave up after {limit:?} of waiting until {condition}");
        thread::sleep(Duration::from_millis(3));
    }
    Ok(())
}
