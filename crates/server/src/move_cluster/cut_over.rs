//! The switch: close the old cluster, let the new one have its last write, and open that.
//!
//! The old nodes are paused first, so that their clients see nothing if this has to be undone.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::arrange::Heirs;
use super::connection::Connections;
use super::layout::Address;
use super::progress::Mark;
use super::source::{CLOSED, Source};

/// It ends by itself if this program is interrupted.
const PAUSE: &str = "CLIENT PAUSE 10000 WRITE";
const LASTING_PAUSE: &str = "CLIENT PAUSE 31536000000 WRITE";
const DRAIN_LIMIT: Duration = Duration::from_secs(5);
const CLOSING: [(&str, &str); 2] =
    [("min-replicas-max-lag", "10"), ("min-replicas-to-write", CLOSED)];

struct Switch<'a> {
    connections: &'a mut Connections,
    entry: &'a Address,
    source: &'a Source,
    heirs: &'a [Heirs],
    /// The commands that open the old cluster again.
    undo: Vec<(&'a Address, String)>,
}

pub fn cut_over(
    connections: &mut Connections,
    entry: &Address,
    source: &Source,
    heirs: &[Heirs],
) -> Result<()> {
    let mut switch = Switch { connections, entry, source, heirs, undo: Vec::new() };
    if let Err(error) = switch.close() {
        return Err(error.context(switch.reopen()));
    }
    switch.open().context("the old cluster is closed for writes; run this again to finish")
}

impl Switch<'_> {
    fn close(&mut self) -> Result<()> {
        let source = self.source;
        // This also finds any node that is out of reach, before a client has had to wait.
        let mut restore = Vec::new();
        for (node, (name, _)) in source.nodes.iter().flat_map(|it| CLOSING.map(|to| (it, to))) {
            let value = self.connections.setting(node, name)?;
            restore.push((node, format!("CONFIG SET {name} {value}")));
        }
        for shard in &source.shards {
            self.undo.push((&shard.primary, "CLIENT UNPAUSE".into()));
            self.connections.call(&shard.primary, PAUSE)?;
        }
        self.drain()?;
        self.undo.extend(restore);
        // The replicas too, since one could take over.
        for (node, (name, value)) in source.nodes.iter().flat_map(|it| CLOSING.map(|to| (it, to))) {
            self.connections.call(node, &format!("CONFIG SET {name} {value}"))?;
        }
        // The pause may have run out meanwhile, so only what is seen from here on is final.
        let now = Source::survey(self.connections, self.entry)?;
        ensure!(now.shards == source.shards, "the old cluster's slots or primaries have changed");
        self.drain()
    }

    fn drain(&mut self) -> Result<()> {
        let start = Instant::now();
        let shards = self.source.shards.iter().zip(self.heirs);
        for (shard, heirs) in shards.filter(|(_, heirs)| !heirs.is_cut_over) {
            let end = Mark::of(self.connections, &shard.primary)?;
            for node in std::iter::once(&heirs.primary).chain(&heirs.replicas) {
                while let progress = end.progress(self.connections, node)?
                    && !progress.is_within(0)
                {
                    ensure!(start.elapsed() < DRAIN_LIMIT, "{node} is still {progress}");
                    thread::sleep(Duration::from_millis(1));
                }
            }
        }
        Ok(())
    }

    /// Undoes all that it can, and says how things stand.
    fn reopen(&mut self) -> String {
        let mut failures = String::new();
        for (node, command) in self.undo.iter().rev() {
            if let Err(error) = self.connections.call(node, command) {
                failures += &format!("; could not undo: {error:#}");
            }
        }
        format!("no shard was cut over in this run{failures}")
    }

    fn open(&mut self) -> Result<()> {
        let mut paused = Vec::new();
        for node in &self.source.nodes {
            // Before Redis 7, a script may write whatever `min-replicas-to-write` says.
            if self.connections.info(node, "server")?.get("redis_version").starts_with("6.") {
                self.connections.call(node, LASTING_PAUSE)?;
            } else {
                paused.push(node);
            }
        }
        for heirs in self.heirs.iter().filter(|heirs| !heirs.is_cut_over) {
            self.connections.call(&heirs.primary, "CLUSTER FOLLOW NO ONE")?;
        }
        paused.iter().try_for_each(|node| self.connections.call(node, "CLIENT UNPAUSE").map(drop))
    }
}
