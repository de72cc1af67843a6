//! A blocking connection to one node of either cluster.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use redkite_engine::config::Config;
use redkite_protocol::Frame;

use super::layout::Address;
use crate::remote::Remote;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Keeps one connection to each node, so that the pause is not spent on handshakes.
pub struct Connections {
    config: Config,
    open: HashMap<Address, Remote>,
}

/// The fields of an INFO reply.
pub struct Info(String);

impl Connections {
    pub fn new(config: Config) -> Self {
        Self { config, open: HashMap::new() }
    }

    /// Runs a command whose words are separated by spaces, and returns the reply as text.
    pub fn call(&mut self, node: &Address, command: &str) -> Result<String> {
        let reply = self.connect(node).and_then(|mut remote| {
            let reply = remote.call(command.split(' '))?;
            self.open.insert(node.clone(), remote);
            text(reply)
        });
        reply.with_context(|| format!("{command:.60} on {node}"))
    }

    pub fn info(&mut self, node: &Address, section: &str) -> Result<Info> {
        self.call(node, &format!("INFO {section}")).map(Info)
    }

    pub fn setting(&mut self, node: &Address, name: &str) -> Result<String> {
        let pair = self.call(node, &format!("CONFIG GET {name}"))?;
        Ok(pair.split_once(' ').with_context(|| format!("{node} has no {name}"))?.1.into())
    }

    fn connect(&mut self, node: &Address) -> Result<Remote> {
        if let Some(remote) = self.open.remove(node) {
            return Ok(remote);
        }
        let Config { masteruser, masterauth, tls_replication: tls, .. } = &self.config;
        let mut remote = Remote::dial(&self.config, (&node.host, node.port), *tls, TIMEOUT)?;
        if !masterauth.is_empty() {
            let words = [b"AUTH", masteruser.as_bytes(), masterauth];
            text(remote.call(words.into_iter().filter(|word| !word.is_empty()))?)?;
        }
        Ok(remote)
    }
}

fn text(reply: Frame) -> Result<String> {
    Ok(match reply {
        Frame::Simple(bytes) | Frame::Bulk(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Frame::Integer(number) => number.to_string(),
        Frame::Array(items) => items.into_iter().map(text).collect::<Result<Vec<_>>>()?.join(" "),
        Frame::Error(error) => bail!("{}", error.escape_ascii()),
        other => bail!("unexpected reply {other:?}"),
    })
}

impl Info {
    /// A field that is absent is empty.
    pub fn get(&self, field: &str) -> &str {
        let mut lines = self.0.lines();
        lines.find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap_or_default()
    }

    pub fn number(&self, field: &str) -> u64 {
        self.get(field).parse().unwrap_or(0)
    }
}
