//! Carrying a search command, or a query of time series, to every shard, on the nodes' client ports.
//!
//! A query goes to each shard between two CLUSTER SETTLED. If both give the same slots, and the
//! shards' slots are every slot once over, then each key was in exactly one part of the answer.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use redkite_cluster::{SLOTS, SlotSet};
use redkite_engine::Errand;
use redkite_engine::config::Config;
use redkite_protocol::{Frame, write_command};

use super::Cluster;
use crate::dial::{Destination, Dialer, Wire};

/// A shard that is silent for this much longer than `search-timeout` has failed.
const GRACE: Duration = Duration::from_secs(10);
pub(crate) const MOVING: &str =
    "TRYAGAIN Slots are moving between shards, so a query might miss keys";

impl Cluster {
    /// Whether there may be other nodes.
    pub(crate) fn has_peers(&self) -> bool {
        self.coordinator.is_some()
    }

    /// The primaries that `errand` is for.
    pub(crate) fn shards(&self, errand: &Errand, config: &Config) -> Vec<Destination> {
        let (topology, tls) = (self.map.topology(), config.tls_cluster);
        let timeout = GRACE + Duration::from_millis(config.search_timeout);
        let shards = topology.known_to(self.map.me()).filter(|&(id, member)| {
            member.primary.is_none()
                && (!member.slots.is_empty() || !errand.is_query() && topology.is_alive(id))
        });
        let addresses = shards.map(|(_, member)| &member.address);
        addresses
            .map(|it| Destination { host: it.ip.clone(), port: it.port_for(tls), tls, timeout })
            .collect()
    }
}

/// One thread's connections to the shards, kept from one query to the next.
#[derive(Default)]
pub(crate) struct Runner {
    links: Vec<Link>,
}

/// Where an errand is to go, and how.
pub(crate) struct Round {
    pub shards: Vec<Destination>,
    pub dialer: Dialer,
    pub config: Arc<Config>,
}

struct Link {
    shard: Destination,
    wire: Wire,
    unread: Vec<u8>,
}

fn name(shard: &Destination) -> String {
    format!("{}:{}", shard.host, shard.port)
}

impl Runner {
    /// Each shard's name and reply, or the error for the client.
    pub fn run(&mut self, errand: &Errand, round: &Round) -> Result<Vec<(String, Frame)>, String> {
        let mut wire = Vec::new();
        let check = |wire: &mut Vec<u8>| {
            errand.is_query().then(|| write_command(wire, ["CLUSTER", "SETTLED"]))
        };
        check(&mut wire);
        write_command(&mut wire, errand.request().iter());
        check(&mut wire);

        // A kept connection may have been closed meanwhile, and only a query is safe to send twice.
        self.links.retain(|link| errand.is_query() && round.shards.contains(&link.shard));
        let (may_retry, count) = (!self.links.is_empty(), if errand.is_query() { 3 } else { 1 });
        let replies =
            self.exchange(&wire, count, round).or_else(|(shard, error)| match error.kind() {
                ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset
                    if may_retry =>
                {
                    self.exchange(&wire, count, round)
                }
                _ => Err((shard, error)),
            });
        let replies = replies.map_err(|(shard, error)| {
            format!("CLUSTERDOWN Shard {shard} did not answer: {error}")
        })?;
        if errand.is_query() {
            require_every_slot(&replies)?;
        }
        Ok(replies
            .into_iter()
            .map(|(shard, mut frames)| (shard, frames.swap_remove(count / 2)))
            .collect())
    }

    /// Connects to all the shards before it sends to any, and sends to all before it reads.
    fn exchange(
        &mut self,
        wire: &[u8],
        count: usize,
        round: &Round,
    ) -> Result<Replies, (String, io::Error)> {
        let mut links = std::mem::take(&mut self.links);
        for shard in &round.shards {
            if !links.iter().any(|link| link.shard == *shard) {
                links.push(Link::open(shard, round).map_err(|error| (name(shard), error))?);
            }
        }
        // The same order each time keeps ties in the same order from page to page.
        links.sort_by_key(|link| (link.shard.host.clone(), link.shard.port));
        for link in &mut links {
            link.send(wire).map_err(|error| (name(&link.shard), error))?;
        }
        let read = |link: &mut Link| match (0..count).map(|_| link.read()).collect() {
            Ok(frames) => Ok((name(&link.shard), frames)),
            Err(error) => Err((name(&link.shard), error)),
        };
        let replies = links.iter_mut().map(read).collect::<Result<_, _>>()?;
        self.links = links;
        Ok(replies)
    }
}

type Replies = Vec<(String, Vec<Frame>)>;

fn require_every_slot(replies: &Replies) -> Result<(), String> {
    let (mut runs, mut count) = (Vec::new(), 0);
    for (shard, frames) in replies {
        match (&frames[0], &frames[2]) {
            (Frame::Error(error), _) | (_, Frame::Error(error)) => {
                return Err(format!("{} (on shard {shard})", String::from_utf8_lossy(error)));
            }
            (Frame::Array(before), Frame::Array(after)) if before == after => {
                for pair in before.chunks(2) {
                    if let [Frame::Integer(first @ 0..16_384), Frame::Integer(last @ 0..16_384)] =
                        pair
                    {
                        runs.push((*first as u16, *last as u16));
                        count += last - first + 1;
                    }
                }
            }
            _ => return Err(MOVING.into()),
        }
    }
    let is_whole = count == i64::from(SLOTS) && SlotSet::from(runs).len() == usize::from(SLOTS);
    if is_whole {
        Ok(())
    } else {
        Err("TRYAGAIN The shards that answered do not hold every slot once".into())
    }
}

impl Link {
    fn open(shard: &Destination, round: &Round) -> io::Result<Self> {
        let wire = round.dialer.dial(&round.config, shard)?;
        let mut link = Self { shard: shard.clone(), wire, unread: Vec::new() };
        let Config { masteruser, masterauth, requirepass, .. } = &*round.config;
        let password = if masterauth.is_empty() { requirepass } else { masterauth };
        if !password.is_empty() {
            let user = if masteruser.is_empty() { "default" } else { masteruser };
            let mut login = Vec::new();
            write_command(&mut login, [&b"AUTH"[..], user.as_bytes(), password]);
            link.send(&login)?;
            if let Frame::Error(error) = link.read()? {
                return Err(io::Error::other(String::from_utf8_lossy(&error)));
            }
        }
        Ok(link)
    }

    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.wire.writer.write_all(bytes).and_then(|()| self.wire.writer.flush())
    }

    fn read(&mut self) -> io::Result<Frame> {
        let mut chunk = [0; 16 << 10];
        loop {
            if let Some((frame, len)) = Frame::read(&self.unread).map_err(io::Error::other)? {
                self.unread = self.unread[len..].to_vec();
                return Ok(frame);
            }
            match self.wire.reader.read(&mut chunk) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(len) => self.unread.extend_from_slice(&chunk[..len]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
}
