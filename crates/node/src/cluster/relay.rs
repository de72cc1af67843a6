//! Carrying PUBLISH to the other nodes, as CLUSTER RELAY on their client ports.
//!
//! Each node that is published to gets a connection and a thread. A message arrives at most once,
//! and in order with the others from this node.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;
use std::{mem, thread};

use redkite_cluster::{NodeId, SlotMap};
use redkite_engine::Core;
use redkite_engine::config::Config;
use redkite_protocol::{Reply, Request, write_command};

use super::Cluster;
use crate::dial::{Destination, Dialer};

/// Once this many bytes wait for one node, further messages to it are dropped.
const QUEUE_LIMIT: usize = 64 << 20;
/// The most messages between two reads of their replies, which must fit the socket's buffer.
const WINDOW: usize = 4096;
const TIMEOUT: Duration = Duration::from_secs(5);

/// Encoded commands, shared by all the links.
#[derive(Default)]
struct Parcel {
    bytes: Vec<u8>,
    messages: usize,
}

#[derive(Default)]
pub(crate) struct Relay {
    links: BTreeMap<NodeId, Link>,
    /// Whether `links` has every live node.
    is_complete: bool,
    parcel: Parcel,
    pub sent: u64,
    pub received: u64,
    pub dropped: u64,
}

struct Link {
    destination: Destination,
    parcels: Sender<Arc<Parcel>>,
    queued_bytes: Arc<AtomicUsize>,
    created_at: i64,
}

impl Cluster {
    pub(crate) fn published(&mut self, core: &Core, dialer: &Dialer, request: Request<'_>) {
        let relay = &mut self.relay;
        if !request[0].eq_ignore_ascii_case(b"PUBLISH") {
            return;
        } else if !mem::replace(&mut relay.is_complete, true) {
            relay.link_all(&self.map, core, dialer);
        }
        if !relay.links.is_empty() {
            let command = [&b"CLUSTER"[..], b"RELAY", &request[1], &request[2]];
            write_command(&mut relay.parcel.bytes, command);
            relay.parcel.messages += 1;
        }
        if relay.parcel.messages == WINDOW {
            relay.flush();
        }
    }
}

impl Relay {
    /// Drops the links to nodes that have left or moved.
    pub fn retain(&mut self, map: &SlotMap) {
        self.is_complete = false;
        self.links.retain(|&id, Link { destination: to, .. }| {
            let address = map.topology().peer(map.me(), id).map(|member| &member.address);
            address.is_some_and(|it| it.ip == to.host && it.port_for(to.tls) == to.port)
        });
    }

    /// Drops every link, so that new settings take effect.
    pub fn reset(&mut self) {
        self.flush();
        (self.links, self.is_complete) = (BTreeMap::new(), false);
    }

    /// A node with no lease may only have lost etcd, and still have subscribers.
    fn link_all(&mut self, map: &SlotMap, core: &Core, dialer: &Dialer) {
        let config = Arc::new(core.config().clone());
        for (id, member) in map.topology().known_to(map.me()) {
            if id == map.me() || self.links.contains_key(&id) {
                continue;
            }
            let (host, tls) = (member.address.ip.clone(), config.tls_cluster);
            let destination =
                Destination { host, port: member.address.port_for(tls), tls, timeout: TIMEOUT };
            let (parcels, inbox) = mpsc::channel();
            let link =
                Link { destination, parcels, queued_bytes: Arc::default(), created_at: core.now() };
            let courier = Courier {
                dialer: dialer.clone(),
                config: config.clone(),
                destination: link.destination.clone(),
                queued_bytes: link.queued_bytes.clone(),
            };
            match thread::Builder::new().name("relay".into()).spawn(move || courier.run(&inbox)) {
                Ok(_) => drop(self.links.insert(id, link)),
                Err(error) => tracing::warn!("PUBLISH cannot reach node {id}: {error}"),
            }
        }
    }

    pub fn flush(&mut self) {
        if self.parcel.messages == 0 {
            return;
        }
        let parcel = Arc::new(mem::take(&mut self.parcel));
        for link in self.links.values() {
            if link.queued_bytes.load(Relaxed) < QUEUE_LIMIT {
                link.queued_bytes.fetch_add(parcel.bytes.len(), Relaxed);
                link.parcels.send(parcel.clone()).ok();
                self.sent += parcel.messages as u64;
            } else {
                self.dropped += parcel.messages as u64;
            }
        }
    }

    pub fn write_links(&self, out: &mut Reply) {
        out.array(self.links.len());
        for (id, link) in &self.links {
            let queued = link.queued_bytes.load(Relaxed);
            out.map(6);
            for text in ["direction", "to", "node", &id.to_string(), "create-time"] {
                out.bulk(text.as_bytes());
            }
            out.integer(link.created_at);
            out.bulk(b"events");
            out.bulk(if queued > 0 { b"rw" } else { b"r" });
            for name in ["send-buffer-allocated", "send-buffer-used"] {
                out.bulk(name.as_bytes());
                out.count(queued);
            }
        }
    }
}

/// The thread of one link.
struct Courier {
    dialer: Dialer,
    config: Arc<Config>,
    destination: Destination,
    queued_bytes: Arc<AtomicUsize>,
}

impl Courier {
    fn run(self, inbox: &Receiver<Arc<Parcel>>) {
        let (mut connection, mut is_failing) = (None, false);
        while let Ok(first) = inbox.recv() {
            let (mut messages, mut parcels) = (first.messages, vec![first]);
            while let Some(next) = (messages < WINDOW).then(|| inbox.try_recv().ok()).flatten() {
                messages += next.messages;
                parcels.push(next);
            }
            let outcome = self.deliver(&mut connection, &parcels);
            if let Err(error) = &outcome {
                let Destination { host, port, .. } = &self.destination;
                if !is_failing {
                    tracing::warn!("PUBLISH cannot reach {host}:{port}: {error}");
                }
                // What has piled up meanwhile is stale.
                parcels.extend(inbox.try_iter());
            }
            is_failing = outcome.is_err();
            self.queued_bytes.fetch_sub(parcels.iter().map(|it| it.bytes.len()).sum(), Relaxed);
        }
    }

    fn deliver(&self, kept: &mut Option<Connection>, parcels: &[Arc<Parcel>]) -> io::Result<()> {
        // One that the other node closed while it was idle has delivered nothing.
        let mut connection = match kept.take().map(|old| old.send(parcels)) {
            Some(Err(error)) if !has_hung_up(&error) => return Err(error),
            Some(Ok(connection)) => connection,
            _ => self.connect()?.send(parcels)?,
        };
        connection.read_replies(parcels.iter().map(|parcel| parcel.messages).sum())?;
        *kept = Some(connection);
        Ok(())
    }

    fn connect(&self) -> io::Result<Connection> {
        let wire = self.dialer.dial(&self.config, &self.destination)?;
        let mut connection =
            Connection { reader: BufReader::new(wire.reader), writer: wire.writer };
        let Config { masteruser, masterauth, requirepass, .. } = &*self.config;
        let password = if masterauth.is_empty() { requirepass } else { masterauth };
        if !password.is_empty() {
            let user = if masteruser.is_empty() { "default" } else { masteruser };
            let mut login = Parcel::default();
            write_command(&mut login.bytes, [&b"AUTH"[..], user.as_bytes(), password]);
            connection = connection.send(&[Arc::new(login)])?;
            connection.read_replies(1)?;
        }
        Ok(connection)
    }
}

fn has_hung_up(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionReset | UnexpectedEof)
}

struct Connection {
    reader: BufReader<Box<dyn Read + Send>>,
    writer: Box<dyn Write + Send>,
}

impl Connection {
    /// Returns once the first reply has begun to arrive.
    fn send(mut self, parcels: &[Arc<Parcel>]) -> io::Result<Self> {
        parcels.iter().try_for_each(|parcel| self.writer.write_all(&parcel.bytes))?;
        self.writer.flush()?;
        loop {
            match self.reader.fill_buf() {
                Ok([]) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(_) => return Ok(self),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Each is one line.
    fn read_replies(&mut self, count: usize) -> io::Result<()> {
        let mut line = String::new();
        for _ in 0..count {
            line.clear();
            if self.reader.by_ref().take(1024).read_line(&mut line)? == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            } else if !line.starts_with([':', '+']) {
                return Err(io::Error::other(line.trim().escape_debug().to_string()));
            }
        }
        Ok(())
    }
}
