//! Operating a cluster with the stock `redis-cli --cluster`.

use std::process::Command;

use anyhow::{Result, ensure};

use super::{Member, View, wait_for};
use crate::{Client, Peer, output};

/// An operator who enters the cluster at one node.
#[derive(Clone, Copy, Debug)]
pub struct Admin {
    /// That node's port.
    pub port: u16,
}

impl Admin {
    /// Runs `redis-cli --cluster OPERATION ADDRESS REST`, and returns what it prints.
    pub fn run(self, operation: &str, rest: &str) -> Result<String> {
        // It would wait for ever for nodes that never agree.
        let mut cli = Command::new("timeout");
        cli.args(["--foreground", "120"]).arg(Peer::Redis.tool("cli")?);
        cli.args(["--cluster-yes", "--cluster", operation, &format!("127.0.0.1:{}", self.port)]);
        // The addresses must come before the options.
        let (addresses, options): (Vec<_>, Vec<_>) =
            rest.split_whitespace().partition(|word| word.starts_with("127.0.0.1:"));
        output(cli.args(addresses).args(options))
    }

    /// Moves the `count` lowest slots of one primary to another.
    pub fn reshard(self, from: &Member, to: &Member, count: usize) -> Result<()> {
        let (from, to) = (&from.id, &to.id);
        let rest = format!("--cluster-from {from} --cluster-to {to} --cluster-slots {count}");
        self.run("reshard", &rest).map(drop)
    }

    /// Waits until there are `size` members that agree and serve, with every replica in step.
    pub fn settle(self, size: usize) -> Result<()> {
        wait_for("the cluster to settle", || {
            let view = View::of(self.port)?;
            ensure!(view.members.len() == size, "expected {size} members: {view:?}");
            view.members.iter().try_for_each(|member| {
                let (port, mut client) = (member.port, Client::connect(member.port)?);
                ensure!(!member.has_failed, "port {port} has failed");
                let other = View::of(port)?;
                ensure!(other == view, "port {port} sees {other:?}, not {view:?}");
                let info = client.ok(["CLUSTER", "INFO"])?.text()?;
                ensure!(info.contains("cluster_state:ok"), "port {port} says {info}");
                let is_in_step =
                    member.follows.is_none() || client.info("master_link_status")? == "up";
                ensure!(is_in_step, "port {port} is not in step with its primary");
                Ok(())
            })
        })
    }
}
