//! Finds, installs or builds the programs under test.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::show_command;

/// A server that Redkite is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    /// Redis 8.8, the source of every expected reply.
    Redis,
    /// Valkey 9.1.
    Valkey,
}

impl Peer {
    /// Every peer.
    pub const ALL: [Self; 2] = [Self::Redis, Self::Valkey];

    /// The lower-case name that its programs start with.
    pub fn name(self) -> &'static str {
        match self {
            Self::Redis => "redis",
            Self::Valkey => "valkey",
        }
    }

    fn version(self) -> &'static str {
        match self {
            Self::Redis => "8.8",
            Self::Valkey => "9.1",
        }
    }

    /// The path of its server, installed first if need be.
    pub fn server(self) -> Result<PathBuf> {
        self.tool("server")
    }

    /// The path of `server`, `cli`, `benchmark` or `sentinel`, installed first if need be.
    ///
    /// Each peer has its own prefix, as both ship a `redis-server`. The prefixes are `redis/` and
    /// `valkey/` under `$REDKITE_PEERS`, or else under `peers/` in [`cache_dir`].
    pub fn tool(self, tool: &str) -> Result<PathBuf> {
        let name = self.name();
        Ok(install(name, name, self.version())?.join(format!("bin/{name}-{tool}")))
    }
}

/// The path of an earlier release of Redis, such as `7.2`, installed first if need be. Its prefix
/// is `redis-7.2/`, beside those of the peers.
pub fn older_redis(version: &str) -> Result<PathBuf> {
    Ok(install(&format!("redis-{version}"), "redis", version)?.join("bin/redis-server"))
}

fn install(folder: &str, name: &str, version: &str) -> Result<PathBuf> {
    let prefix = match env::var_os("REDKITE_PEERS") {
        Some(peers) => PathBuf::from(peers).join(folder),
        None => cache_dir()?.join("peers").join(folder),
    };
    if !prefix.join(format!("bin/{name}-server")).exists() {
        eprintln!("installing {name} {version} in {}", prefix.display());
        run(Command::new("micromamba")
            .args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"])
            .arg(&prefix)
            .arg(format!("{name}-server={version}")))
        .with_context(|| {
            format!("install micromamba, or set REDKITE_PEERS to a folder with {folder}/bin")
        })?;
    }
    Ok(prefix)
}

/// Which build of Redkite to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// Quick to build, with overflow checks and debug assertions.
    Debug,
    /// What `cargo install` builds.
    Release,
}

/// The path of `redkite-server`: `$REDKITE_SERVER` if set, or else a fresh build.
pub fn redkite_server(profile: Profile) -> Result<PathBuf> {
    if let Some(path) = env::var_os("REDKITE_SERVER") {
        return Ok(std::path::absolute(path)?);
    }
    match profile {
        Profile::Debug => built_server(cargo()?.arg("build")),
        Profile::Release => built_server(cargo()?.args(["build", "--release"])),
    }
}

/// Runs `build`, which is some `cargo build`, for the server, and returns its path.
pub(crate) fn built_server(build: &mut Command) -> Result<PathBuf> {
    let output = build
        .args(["--package", "redkite-server", "--message-format=json-render-diagnostics"])
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "redkite-server does not build");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<serde_json::Value>()
        .filter_map(|message| Some(PathBuf::from(message.ok()?["executable"].as_str()?)))
        .last()
        .context("cargo named no executable")
}

/// Cargo in the workspace's root, without the variables that `cargo run` set for this program.
/// Some build scripts watch those, and would run again.
pub fn cargo() -> Result<Command> {
    let mut cargo = Command::new("cargo");
    for (name, _) in env::vars_os() {
        let is_ours = |prefix: &str| name.as_encoded_bytes().starts_with(prefix.as_bytes());
        if is_ours("CARGO_PKG_") || is_ours("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo.current_dir(workspace_root()?);
    Ok(cargo)
}

/// The root of the checkout that `cargo run` or `cargo test` was started in.
pub fn workspace_root() -> Result<PathBuf> {
    let package = env::var_os("CARGO_MANIFEST_DIR").context("start this program through cargo")?;
    let package = PathBuf::from(package);
    let root = package.ancestors().find(|folder| folder.join("xtask").is_dir());
    Ok(root.context("not inside a Redkite checkout")?.to_owned())
}

/// Where installed peers and clients are kept: `redkite/` in the user's cache folder.
pub fn cache_dir() -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(cache.context("there is no home folder")?.join("redkite"))
}

/// Runs a command to its end, and fails unless it succeeds.
pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    let args = command.get_args().map(OsStr::as_encoded_bytes);
    ensure!(status.success(), "{program} {} ended with {status}", show_command(args));
    Ok(())
}

/// All that a command prints, if it succeeds.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{command:?} ended with {}:\n{text}", output.status);
    Ok(text)
}
