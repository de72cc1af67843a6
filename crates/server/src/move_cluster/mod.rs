//! `move-cluster`: copies a running Redis or Valkey Cluster to new nodes, and cuts over to them.
//!
//! ```text
//! old primary --PSYNC--> new primary (CLUSTER FOLLOW, same slots) --PSYNC--> new replicas
//! ```
//! The data never passes through this program, and it keeps no state: each round looks at both
//! clusters and does what is missing. So it can be stopped and run again at any point.

mod arrange;
mod connection;
mod cut_over;
mod layout;
mod progress;
mod source;

use std::ffi::OsString;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use redkite_engine::config::Config;

use self::arrange::{Heirs, arrange};
use self::connection::Connections;
use self::layout::{Address, describe};
use self::progress::Mark;
use self::source::Source;
use crate::tools::print;

const ROUND: Duration = Duration::from_secs(1);
/// A node that is no further behind than this catches up within moments of a pause.
const SMALL_LAG: u64 = 1 << 20;

/// What to move, and where.
pub struct Move {
    from: Address,
    to: Vec<Address>,
    cuts_over: bool,
}

impl Move {
    /// Reads `OLD NEW... [--cut-over]`, and returns the arguments that are left, which are settings.
    pub fn parse(arguments: &[OsString]) -> Result<(Self, Vec<OsString>)> {
        let (flags, mut operands): (Vec<_>, Vec<_>) =
            arguments.iter().cloned().partition(|argument| argument == "--cut-over");
        let is_option = |argument: &OsString| argument.as_encoded_bytes().starts_with(b"-");
        let settings =
            operands.split_off(operands.iter().position(is_option).unwrap_or(operands.len()));
        let nodes = operands.iter().map(|node| node.to_string_lossy().parse());
        let mut to = nodes.collect::<Result<Vec<Address>>>()?;
        ensure!(
            to.len() >= 2,
            "move-cluster needs an old node, and then every new one; see --help"
        );
        Ok((Self { from: to.remove(0), to, cuts_over: !flags.is_empty() }, settings))
    }

    pub fn run(&self, config: Config) -> Result<()> {
        let connections = &mut Connections::new(config);
        let (source, heirs) = loop {
            let source = Source::survey(connections, &self.from)?;
            let heirs = arrange(connections, &source, &self.to)?;
            if report(connections, &source, &heirs)? {
                break (source, heirs);
            }
            thread::sleep(ROUND);
        };
        if heirs.iter().all(|heirs| heirs.is_cut_over) {
            return print("The cluster has been moved already.\n");
        } else if !self.cuts_over {
            return print("The new nodes are in step, and stay so. Add --cut-over to switch.\n");
        }
        let start = Instant::now();
        cut_over::cut_over(connections, &self.from, &source, &heirs)?;
        print(&format!(
            "Cut over in {} ms. The old nodes refuse writes: point the clients at {}, then stop \
             the old nodes.\n",
            start.elapsed().as_millis(),
            heirs[0].primary
        ))
    }
}

/// Prints a line for each shard, and returns whether every node is in step.
fn report(connections: &mut Connections, source: &Source, heirs: &[Heirs]) -> Result<bool> {
    let mut is_ready = true;
    for (shard, heirs) in source.shards.iter().zip(heirs) {
        let mut line = format!("slots {} from {}", describe(&shard.slots), shard.primary);
        if heirs.is_cut_over {
            line += &format!(" | {}: cut over", heirs.primary);
        } else {
            let end = Mark::of(connections, &shard.primary)?;
            for node in std::iter::once(&heirs.primary).chain(&heirs.replicas) {
                let progress = end.progress(connections, node)?;
                is_ready &= progress.is_within(SMALL_LAG);
                line += &format!(" | {node}: {progress}");
            }
        }
        print(&(line + "\n"))?;
    }
    Ok(is_ready)
}
