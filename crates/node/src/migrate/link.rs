//! Connections to the targets of MIGRATE, kept open between calls.

use std::io::{self, ErrorKind};
use std::iter;

use redkite_engine::Core;
use redkite_protocol::{Frame, write_command};

use crate::dial::{Destination, Dialer, Wire};

const MOST_LINKS: usize = 64;
const IDLE_MILLIS: i64 = 10_000;
/// Far more than any reply that is expected.
const LONGEST_REPLY: usize = 256 << 10;

/// Why keys did not move, as the reply says it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("IOERR error or timeout connecting to the client")]
    Connecting,
    #[error("IOERR error or timeout writing to target instance")]
    Writing(ErrorKind),
    #[error("IOERR error or timeout reading to target instance")]
    Reading(ErrorKind),
    #[error("IOERR timeout waiting for the replicas of the target instance")]
    NotReplicated,
    #[error("ERR Target instance replied with error: {}", String::from_utf8_lossy(.0))]
    Refused(Vec<u8>),
}

impl Fault {
    fn is_hang_up(&self) -> bool {
        use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        let (Self::Writing(kind) | Self::Reading(kind)) = self else { return false };
        matches!(kind, BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
    }
}

/// The open connections, the most recently used last.
#[derive(Default)]
pub(crate) struct Links(Vec<Link>);

impl Links {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn close_idle(&mut self, now: i64) {
        self.0.retain(|link| now - link.last_used <= IDLE_MILLIS);
    }

    /// Runs `work` on a connection to `target`. If a kept one turns out to have been closed before
    /// it gave any reply, `work` runs again on a new one.
    pub fn with(
        &mut self,
        dialer: &Dialer,
        core: &mut Core,
        target: &Destination,
        mut work: impl FnMut(&mut Link, &mut Core) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut kept = self.take(target);
        loop {
            let is_new = kept.is_none();
            let mut link = match kept.take() {
                Some(link) => link,
                None => Link::open(dialer, core, target)?,
            };
            link.has_replied = false;
            let outcome = work(&mut link, core);
            match &outcome {
                Err(fault) if fault.is_hang_up() && !is_new && !link.has_replied => continue,
                Ok(()) | Err(Fault::Refused(_)) => self.keep(link, core.now()),
                Err(_) => {}
            }
            return outcome;
        }
    }

    /// A connection's timeout is fixed, so one that has another is closed.
    fn take(&mut self, target: &Destination) -> Option<Link> {
        let leads_there = |to: &Destination| (&to.host, to.port) == (&target.host, target.port);
        let at = self.0.iter().position(|link| leads_there(&link.target))?;
        Some(self.0.remove(at)).filter(|link| link.target == *target)
    }

    fn keep(&mut self, mut link: Link, now: i64) {
        if self.0.len() == MOST_LINKS {
            self.0.remove(0);
        }
        link.last_used = now;
        self.0.push(link);
    }
}

/// Commands in their wire form.
#[derive(Default)]
pub(crate) struct Pipeline(Vec<u8>);

impl Pipeline {
    pub fn push(&mut self, command: &[impl AsRef<[u8]>]) {
        write_command(&mut self.0, command);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

pub(crate) struct Link {
    target: Destination,
    wire: Wire,
    unread: Vec<u8>,
    selected: Option<i64>,
    /// How many replicas the target had when it was last asked.
    pub replicas: usize,
    last_used: i64,
    has_replied: bool,
}

impl Link {
    fn open(dialer: &Dialer, core: &Core, target: &Destination) -> Result<Self, Fault> {
        let wire = dialer.dial(core.config(), target).map_err(|error| {
            let host = target.host.escape_debug();
            tracing::warn!("MIGRATE cannot connect to {host}:{}: {error}", target.port);
            Fault::Connecting
        })?;
        Ok(Self {
            target: target.clone(),
            wire,
            unread: Vec::new(),
            selected: None,
            replicas: 0,
            last_used: core.now(),
            has_replied: false,
        })
    }

    /// Logs in and selects `db`. Both are confirmed first, so no key lands in the wrong database.
    pub fn prepare(&mut self, credentials: &[&[u8]], db: i64) -> Result<(), Fault> {
        if !credentials.is_empty() {
            let command = iter::once(&b"AUTH"[..]).chain(credentials.iter().copied());
            self.call(&command.collect::<Vec<_>>()).and_then(require_ok)?;
        }
        if self.selected != Some(db) {
            self.call(&["SELECT", &db.to_string()]).and_then(require_ok)?;
            self.selected = Some(db);
        }
        Ok(())
    }

    pub fn call(&mut self, command: &[impl AsRef<[u8]>]) -> Result<Frame, Fault> {
        let mut pipeline = Pipeline::default();
        pipeline.push(command);
        self.send(&pipeline)?;
        self.reply()
    }

    pub fn send(&mut self, pipeline: &Pipeline) -> Result<(), Fault> {
        let writer = &mut self.wire.writer;
        let sent = writer.write_all(&pipeline.0).and_then(|()| writer.flush());
        sent.map_err(|error| Fault::Writing(error.kind()))
    }

    pub fn expect_ok(&mut self) -> Result<(), Fault> {
        self.reply().and_then(require_ok)
    }

    pub fn reply(&mut self) -> Result<Frame, Fault> {
        let frame = self.read_frame().map_err(|error| Fault::Reading(error.kind()))?;
        self.has_replied = true;
        Ok(frame)
    }

    fn read_frame(&mut self) -> io::Result<Frame> {
        let mut chunk = [0; 4096];
        while self.unread.len() <= LONGEST_REPLY {
            if let Some((frame, used)) = Frame::read(&self.unread).map_err(io::Error::other)? {
                self.unread.drain(..used);
                return Ok(frame);
            }
            match self.wire.reader.read(&mut chunk) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(len) => self.unread.extend_from_slice(&chunk[..len]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Err(ErrorKind::InvalidData.into())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        (self.wire.close)();
    }
}

fn require_ok(reply: Frame) -> Result<(), Fault> {
    match reply {
        Frame::Simple(status) if status == b"OK" => Ok(()),
        Frame::Error(text) => Err(Fault::Refused(text)),
        _ => Err(Fault::Reading(ErrorKind::InvalidData)),
    }
}
