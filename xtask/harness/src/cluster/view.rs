//! What one node says about its cluster.

use std::ops::RangeInclusive;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::Client;

/// How many hash slots there are.
pub const SLOTS: usize = 16_384;
const PATIENCE: Duration = Duration::from_secs(60);

/// One line of CLUSTER NODES, without what differs from one observer to the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its identity.
    pub id: String,
    /// Its port for clients.
    pub port: u16,
    /// The identity of its primary, if it is a replica.
    pub follows: Option<String>,
    /// Whether it is taken to have failed.
    pub has_failed: bool,
    /// The slots that it serves.
    pub slots: Vec<RangeInclusive<u16>>,
}

impl Member {
    fn parse(line: &str) -> Result<Self> {
        let fields: Vec<_> = line.split(' ').collect();
        let [id, address, flags, primary, _, _, _, _, slots @ ..] = &fields[..] else {
            bail!("too few fields");
        };
        let port = address.split_once('@').and_then(|(address, _)| address.rsplit_once(':'));
        let range = |text: &&str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            Ok(first.parse()?..=last.parse()?)
        };
        let settled = slots.iter().filter(|text| !text.starts_with('['));
        Ok(Self {
            id: (*id).into(),
            port: port.context("no port")?.1.parse()?,
            follows: (*primary != "-").then(|| (*primary).into()),
            has_failed: flags.contains("fail"),
            slots: settled.map(range).collect::<Result<_>>()?,
        })
    }

    /// How many slots it serves.
    pub fn slot_count(&self) -> usize {
        self.slots.iter().map(ExactSizeIterator::len).sum()
    }
}

/// The reply to CLUSTER NODES.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    /// In order of identity.
    pub members: Vec<Member>,
}

impl View {
    /// Asks the node on `port`.
    pub fn of(port: u16) -> Result<Self> {
        let text = Client::connect(port)?.ok(["CLUSTER", "NODES"])?.text()?;
        let parse = |line| Member::parse(line).with_context(|| format!("CLUSTER NODES: {line}"));
        let mut members = text.lines().map(parse).collect::<Result<Vec<_>>>()?;
        members.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(Self { members })
    }

    /// The member on `port`.
    pub fn at(&self, port: u16) -> Result<&Member> {
        let member = self.members.iter().find(|member| member.port == port);
        member.with_context(|| format!("no member has port {port}"))
    }

    /// The primary of `slot`.
    pub fn owner(&self, slot: u16) -> Result<&Member> {
        let owns = |member: &&Member| member.slots.iter().any(|range| range.contains(&slot));
        self.members.iter().find(owns).with_context(|| format!("slot {slot} has no primary"))
    }

    /// A replica of `primary`.
    pub fn replica_of(&self, primary: &Member) -> Result<&Member> {
        let follows = |member: &&Member| member.follows.as_ref() == Some(&primary.id);
        self.members.iter().find(follows).with_context(|| format!("{primary:?} has no replica"))
    }
}

/// Repeats `attempt` until it succeeds. After a minute, fails with its last error.
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(_) if start.elapsed() < PATIENCE => thread::sleep(Duration::from_millis(20)),
            outcome => return outcome.with_context(|| format!("gave up waiting for {what}")),
        }
    }
}
