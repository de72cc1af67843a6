//! What the command line asks for, and the settings that it leads to.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use redkite_engine::config::{self, Config, Loader};
use redkite_engine::{REDIS_VERSION, command_reference};
use redkite_node::NodeHost;

use crate::move_cluster::Move;
use crate::preflight::{self, Preflight};
use crate::settings_file::{Includes, SettingsFile};

const HELP: &str = "\
A Redis-compatible server.

Usage:
  redkite-server [FILE] [--SETTING VALUE...]...   serve, with the settings of a redis.conf
  redkite-server - [--SETTING VALUE...]...        the same, reading it from standard input
  redkite-server check FILE                       verify a snapshot or an append-only log
  redkite-server check FILE.conf | FILE.acl       list every problem in settings or users
  redkite-server preflight HOST:PORT [OPTION...]  say whether a running Redis can move here
  redkite-server convert IN OUT                   write a snapshot or a log as .snap or .rdb
  redkite-server restore --until TIME DIR NEW     make NEW a data folder as DIR was before TIME
  redkite-server move-cluster OLD NEW... [--cut-over] [--SETTING VALUE...]...
                                                  move a Redis Cluster; nodes are HOST:PORT
  redkite-server ceiling [KEYS]                   measure the most that one server can do here
  redkite-server ping [PORT]                      exit with 0 if the server on this machine serves
  redkite-server entrypoint [ARGUMENT...]         serve, taking arguments as Redis's image does
  redkite-server commands                         list every command, with its syntax
  redkite-server settings                         list every setting, with its default
  redkite-server --help | --version

check, convert and restore take a server's [FILE] [--SETTING VALUE...]... at their end.

Examples:
  redkite-server
  redkite-server --port 7000 --maxmemory 2gb --maxmemory-policy allkeys-s3fifo
  redkite-server /etc/redis/redis.conf --loglevel verbose
";

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub enum Invocation {
    Print(String),
    Check(PathBuf, Sources),
    Convert { from: PathBuf, to: PathBuf, sources: Sources },
    Restore { from: PathBuf, to: PathBuf, until: String, sources: Sources },
    MoveCluster(Move, Sources),
    CheckSettings(SettingsFile),
    Preflight(Box<Preflight>),
    Ceiling { keys: u32 },
    Ping(u16),
    Serve(Sources),
}

/// Where the settings come from, weakest first.
#[derive(Default)]
pub struct Sources {
    file: Option<PathBuf>,
    /// What was read from standard input.
    pub piped: Vec<u8>,
    options: Vec<Vec<u8>>,
    /// A container's port is closed until it is published, so protected mode starts off.
    is_in_container: bool,
}

impl Invocation {
    pub fn parse(arguments: impl Iterator<Item = OsString>) -> Result<Self> {
        let arguments: Vec<_> = arguments.collect();
        let first = arguments.first().and_then(|first| first.to_str());
        if let (Some("check"), [_, path]) = (first, &arguments[..])
            && let Some(file) = SettingsFile::recognise(path.as_ref())
        {
            return Ok(Self::CheckSettings(file));
        }
        Ok(match (first, arguments.get(1..).unwrap_or_default()) {
            (Some("-h" | "--help" | "help"), _) => Self::Print(HELP.into()),
            (Some("-v" | "--version"), _) => Self::Print(version_line()),
            (Some("move-cluster"), rest) => {
                let (order, settings) = Move::parse(rest)?;
                Self::MoveCluster(order, Sources::parse(settings)?)
            }
            (Some("preflight"), [flag]) if flag == "--help" => Self::Print(preflight::HELP.into()),
            (Some("preflight"), rest) => Self::Preflight(Preflight::parse(rest)?.into()),
            (Some("ceiling"), []) => Self::Ceiling { keys: crate::ceiling::USUAL_KEYS },
            (Some("ceiling"), [keys]) => {
                Self::Ceiling { keys: keys.to_string_lossy().parse().context("KEYS is a number")? }
            }
            (Some("ping"), []) => Self::Ping(Config::default().port),
            (Some("ping"), [port]) => {
                Self::Ping(port.to_string_lossy().parse().context("ping takes a port number")?)
            }
            (Some("entrypoint"), rest) => Self::in_container(rest)?,
            (Some("commands"), []) => Self::Print(command_reference::<NodeHost>()),
            (Some("settings"), []) => Self::Print(config::reference()),
            (Some("check"), [file, rest @ ..]) => {
                Self::Check(file.into(), Sources::parse(rest.into())?)
            }
            (Some("convert"), [from, to, rest @ ..]) => Self::Convert {
                from: from.into(),
                to: to.into(),
                sources: Sources::parse(rest.into())?,
            },
            (
                Some("restore"),
                [option, until, from, to, rest @ ..] | [from, to, option, until, rest @ ..],
            ) if option == "--until" => {
                let (until, sources) = (until.display().to_string(), Sources::parse(rest.into())?);
                Self::Restore { from: from.into(), to: to.into(), until, sources }
            }
            (Some("restore"), _) => bail!("expected: restore --until TIME DIR NEW"),
            (Some(tool @ ("ceiling" | "check" | "commands" | "convert" | "settings")), _) => {
                bail!("wrong number of arguments for '{tool}'; see --help")
            }
            _ => Self::Serve(Sources::parse(arguments)?),
        })
    }

    fn in_container(arguments: &[OsString]) -> Result<Self> {
        let program = arguments.first().and_then(|first| Path::new(first).file_name()?.to_str());
        let is_named = matches!(program, Some("redis-server" | "valkey-server" | "redkite-server"));
        let rest: Vec<_> = arguments[usize::from(is_named)..].into();
        Ok(match Self::parse(rest.into_iter())? {
            Self::Serve(sources) => Self::Serve(Sources { is_in_container: true, ..sources }),
            tool => tool,
        })
    }
}

/// Launchers that run `redis-server` take the first number on the line for Redis's version.
fn version_line() -> String {
    let program = PathBuf::from(env::args_os().next().unwrap_or_default());
    if program.file_name().is_some_and(|name| name == "redis-server") {
        let details = format!("sha=00000000:0 malloc=mimalloc bits={}", usize::BITS);
        format!("Redis server v={REDIS_VERSION} {details} build=redkite-{VERSION}\n")
    } else {
        format!("redkite-server {VERSION}\n")
    }
}

impl Sources {
    fn parse(arguments: Vec<OsString>) -> Result<Self> {
        let mut sources = Self::default();
        let mut arguments = arguments.into_iter().peekable();
        sources.file =
            arguments.next_if(|first| !first.as_encoded_bytes().starts_with(b"-")).map(Into::into);
        if arguments.next_if(|first| first == "-").is_some() {
            io::stdin().read_to_end(&mut sources.piped).context("cannot read standard input")?;
        }
        sources.options = arguments.map(OsString::into_vec).collect();
        Ok(sources)
    }

    /// With no settings given, a file may use as many databases as any server could have.
    pub fn load_for_tool(&self) -> Result<Config> {
        let mut config = self.load()?;
        if self.file.is_none() && self.piped.is_empty() && self.options.is_empty() {
            config.databases = 1 << 16;
        }
        Ok(config)
    }

    pub fn load(&self) -> Result<Config> {
        let mut loader = Loader::new(Includes);
        if self.is_in_container {
            loader.text("the image's defaults", b"protected-mode no")?;
        }
        if let Some(file) = &self.file {
            let name = file.display().to_string();
            loader.text(&name, &fs::read(file).with_context(|| format!("cannot read {name}"))?)?;
        }
        loader.text("standard input", &self.piped)?;
        loader.arguments(&self.options)?;
        let mut config = loader.finish();
        config.file = self.file.as_ref().map(path::absolute).transpose()?;
        Ok(config)
    }
}
