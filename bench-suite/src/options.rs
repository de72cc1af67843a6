//! The command line.

use std::path::{self, PathBuf};

use anyhow::{Result, bail, ensure};
use pico_args::Arguments;
use redkite_harness::{Peer, Processor, workspace_root};

use crate::report::OURS;

pub const USAGE: &str = "\
usage: cargo xtask bench [OPTION ...] [MEASURE[/CASE] ...]

Runs the named measures or cases, or all of them. CASE may end in * to match by prefix.

  --list            name every case, and run none
  --report          write the table and charts again from the stored results, and run none
  --servers A,B     any of redkite, redis and valkey (default: all)
  --server PATH     the redkite-server to measure (default: a fresh build, as shipped)
  --rounds N        rounds for every case (default: 3, or 1 for the long cases)
  --quick           a hundredth of the data and one round, to check the suite itself
  --out DIR         where results are merged and written
                    (default: docs/benchmarks, or target/bench-quick with --quick)
";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Run,
    List,
    Report,
}

pub struct Options {
    pub mode: Mode,
    /// `measure` or `measure/case`. None means all.
    pub patterns: Vec<String>,
    pub rounds: Option<usize>,
    pub is_quick: bool,
    pub out: PathBuf,
    servers: String,
    server: Option<PathBuf>,
}

/// A server program under comparison.
#[derive(Clone)]
pub struct Contender {
    pub name: String,
    pub program: PathBuf,
}

impl Options {
    pub fn parse(mut args: Arguments) -> Result<Self> {
        let mode = match (args.contains("--list"), args.contains("--report")) {
            (true, _) => Mode::List,
            (_, true) => Mode::Report,
            _ => Mode::Run,
        };
        let is_quick = args.contains("--quick");
        let rounds = args.opt_value_from_str("--rounds")?.or(is_quick.then_some(1));
        ensure!(rounds != Some(0), "--rounds must be at least 1");
        let out = match args.opt_value_from_str("--out")? {
            Some(out) => out,
            None if is_quick => workspace_root()?.join("target/bench-quick"),
            None => workspace_root()?.join("docs/benchmarks"),
        };
        let servers =
            args.opt_value_from_str("--servers")?.unwrap_or("redkite,redis,valkey".into());
        let server = args.opt_value_from_str("--server")?;
        let patterns = args.finish().iter().map(|arg| arg.to_string_lossy().into()).collect();
        Ok(Self { mode, patterns, rounds, is_quick, out, servers, server })
    }

    /// Finds, installs or builds the chosen servers.
    pub fn contenders(&self) -> Result<Vec<Contender>> {
        let find = |name: &str| {
            let peer = Peer::ALL.into_iter().find(|peer| peer.name() == name);
            let program = match (name, peer, &self.server) {
                (_, Some(peer), _) => peer.server()?,
                (OURS, _, Some(program)) => path::absolute(program)?,
                (OURS, _, None) => Processor::native().shipped_server()?,
                _ => bail!("unknown server {name:?}: choose from redkite, redis and valkey"),
            };
            Ok(Contender { name: name.into(), program })
        };
        self.servers.split(',').map(find).collect()
    }
}

/// Whether `pattern` selects the case with this `measure/case` name.
pub fn selects(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => {
            name.strip_prefix(pattern).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        }
    }
}

#[test]
fn a_pattern_names_a_measure_a_case_or_a_prefix() {
    let patterns = ["speed", "speed/set", "speed/set-ex", "speed/s*", "spe", "memory"];
    let selected = patterns.map(|pattern| selects(pattern, "speed/set-ex"));
    assert_eq!(selected, [true, false, true, true, false, false]);
}
