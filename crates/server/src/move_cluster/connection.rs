//! A blocking connection to one node of either cluster.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use redkite_engine::config::Config;
use redkite_node::{Destination, Wire};
use redkite_protocol::{Frame, write_command};

use super::layout::Address;
use crate::network::dial;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Keeps one connection to each node, so that the pause is not spent on handshakes.
pub struct Connections {
    config: Config,
    open: HashMap<Address, Wire>,
}

/// The fields of an INFO reply.
pub struct Info(String);

impl Connections {
    pub fn new(config: Config) -> Self {
        Self { config, open: HashMap::new() }
    }

    /// Runs a command whose words are separated by spaces, and returns the reply as text.
    pub fn call(&mut self, node: &Address, command: &str) -> Result<String> {
        let reply = self.connect(node).and_then(|mut wire| {
            let reply = exchange(&mut wire, command.split(' '))?;
            self.open.insert(node.clone(), wire);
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

    fn connect(&mut self, node: &Address) -> Result<Wire> {
        if let Some(wire) = self.open.remove(node) {
            return Ok(wire);
        }
        let Config { masteruser, masterauth, tls_replication: tls, .. } = &self.config;
        let (host, port) = (node.host.clone(), node.port);
        let mut wire =
            dial(&self.config, &Destination { host, port, tls: *tls, timeout: TIMEOUT })?;
        if !masterauth.is_empty() {
            let words = [b"AUTH", masteruser.as_bytes(), masterauth];
            text(exchange(&mut wire, words.into_iter().filter(|word| !word.is_empty()))?)?;
        }
        Ok(wire)
    }
}

fn exchange(wire: &mut Wire, words: impl Iterator<Item: AsRef<[u8]>>) -> Result<Frame> {
    let mut bytes = Vec::new();
    write_command(&mut bytes, words.collect::<Vec<_>>());
    wire.writer.write_all(&bytes)?;
    wire.writer.flush()?;
    bytes.clear();
    let mut chunk = [0; 16 << 10];
    loop {
        if let Some((frame, _)) = Frame::read(&bytes)? {
            return Ok(frame);
        }
        let len = wire.reader.read(&mut chunk)?;
        ensure!(len > 0, "the connection was closed");
        bytes.extend_from_slice(&chunk[..len]);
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
