//! A client that follows a cluster's redirects.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Result, bail};

use crate::{Client, Value, show_command};

const MOST_REDIRECTS: usize = 16;

/// A MOVED or an ASK.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Redirect {
    /// Where to go.
    pub port: u16,
    /// Whether to say ASKING first.
    pub is_ask: bool,
}

impl Redirect {
    /// The redirect that `reply` is, if any.
    pub fn of(reply: &Value) -> Option<Self> {
        let Value::Error(text) = reply else { return None };
        let (code, rest) = str::from_utf8(text).ok()?.split_once(' ')?;
        let port = rest.rsplit_once(':')?.1.parse().ok()?;
        matches!(code, "MOVED" | "ASK").then_some(Self { port, is_ask: code == "ASK" })
    }
}

/// It keeps no slot map: each command starts at the node that answered the last.
#[derive(Debug)]
pub struct Router {
    seeds: Vec<u16>,
    current: u16,
    clients: HashMap<u16, Client>,
}

impl Router {
    /// A client of the nodes on these ports, of which there must be one.
    pub fn new(seeds: Vec<u16>) -> Self {
        Self { current: seeds[0], seeds, clients: HashMap::new() }
    }

    /// Sends a command to the node that serves it. An error reply is a failure, after which the
    /// next command starts at another node.
    pub fn ok(&mut self, command: &[&str]) -> Result<Value> {
        self.follow(command).inspect_err(|_| {
            self.clients.remove(&self.current);
            self.seeds.rotate_left(1);
            self.current = self.seeds[0];
        })
    }

    fn follow(&mut self, command: &[&str]) -> Result<Value> {
        let mut is_asking = false;
        for _ in 0..MOST_REDIRECTS {
            let client = match self.clients.entry(self.current) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(Client::connect(self.current)?),
            };
            if is_asking {
                client.ok(["ASKING"])?;
            }
            let reply = client.call(command)?;
            match (Redirect::of(&reply), reply) {
                (Some(to), _) => (self.current, is_asking) = (to.port, to.is_ask),
                (None, error @ Value::Error(_)) => bail!("{} gave {error}", show_command(command)),
                (None, reply) => return Ok(reply),
            }
        }
        bail!("{} was redirected {MOST_REDIRECTS} times", show_command(command))
    }
}
