//! One attempt to follow a primary, on two threads of its own.
//!
//! The first connects, shakes hands, loads any snapshot into a keyspace that nobody else sees, and
//! then passes the stream to the owner. The second writes the owner's acknowledgements.

use std::error::Error;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use redkite_engine::config::Config;
use redkite_engine::{Peer, Role};
use redkite_persistence::{Loader, Progress};
use redkite_replication::{Agreement, Framing, Handshake, Introduction};

use crate::dial::{Destination, Dialer, Wire};
use crate::worker::Waker;

const READ_BUFFER: usize = 128 << 10;
/// Beyond this many reads, the primary's bytes wait in TCP.
const QUEUED_EVENTS: usize = 32;
const QUEUED_ACKNOWLEDGEMENTS: usize = 1024;

/// What the thread tells the owner, in this order.
pub(crate) enum Event {
    Connected(Closer),
    /// The primary has accepted PSYNC, and will send a snapshot.
    Syncing,
    /// The snapshot's length, where the primary has announced it.
    Sized(u64),
    Synced(Box<Synced>),
    Bytes(Vec<u8>),
    Failed(String),
}

pub(crate) struct Synced {
    pub agreement: Agreement,
    /// It is empty after a partial resync.
    pub loader: Loader,
    pub peer: Peer,
    pub acknowledgements: SyncSender<Vec<u8>>,
}

/// Ends the connection, and so its threads, when it is dropped.
pub(crate) struct Closer(Box<dyn Fn() + Send>);

impl Drop for Closer {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// All that an attempt needs.
pub(crate) struct Attempt {
    pub dialer: Dialer,
    pub config: Config,
    pub destination: Destination,
    pub introduction: Introduction,
    pub loader: Loader,
    pub progress: Arc<Progress>,
}

impl Attempt {
    pub fn start(self, wake: Waker) -> io::Result<Receiver<Event>> {
        let (queue, events) = mpsc::sync_channel(QUEUED_EVENTS);
        let tell = move |event| queue.send(event).map(|()| wake()).map_err(|_| ended());
        thread::Builder::new().name("link".into()).spawn(move || {
            crate::panics::fail_only_this_job();
            if let Err(error) = self.run(&tell) {
                _ = tell(Event::Failed(error.to_string()));
            }
        })?;
        Ok(events)
    }

    fn run(mut self, tell: &dyn Fn(Event) -> io::Result<()>) -> Result<(), Box<dyn Error>> {
        let Wire { reader, mut writer, close, addr, local_addr } =
            self.dialer.dial(&self.config, &self.destination)?;
        tell(Event::Connected(Closer(close)))?;
        let mut reader = BufReader::with_capacity(READ_BUFFER, reader);

        let mut handshake = Handshake::new(&self.introduction);
        let agreement = loop {
            writer.write_all(&handshake.take_output())?;
            let (mut input, was_waiting) = (fill(&mut reader)?, handshake.awaits_snapshot());
            let offered = input.len();
            let agreement = handshake.receive(&mut input)?;
            let taken = offered - input.len();
            reader.consume(taken);
            match agreement {
                Some(agreement) => break agreement,
                None if handshake.awaits_snapshot() && !was_waiting => tell(Event::Syncing)?,
                None => {}
            }
        };
        if let Agreement::Full { framing, .. } = agreement {
            if let Framing::Length(length) = framing {
                tell(Event::Sized(length))?;
            }
            let load = |body: &mut (dyn BufRead + Send)| {
                redkite_persistence::read(body, &mut self.loader, &self.progress)
            };
            framing
                .read(&mut reader, load)
                .map_err(|error| format!("full sync failed: {error}"))?;
        }

        let (acknowledgements, unsent) = mpsc::sync_channel::<Vec<u8>>(QUEUED_ACKNOWLEDGEMENTS);
        let acknowledge = move || unsent.iter().try_for_each(|bytes| writer.write_all(&bytes));
        thread::Builder::new().name("link-ack".into()).spawn(acknowledge)?;
        let mut peer = Peer::new(Role::Primary);
        (peer.addr, peer.local_addr, peer.fd) = (addr, local_addr, -1);
        tell(Event::Synced(
            Synced { agreement, loader: self.loader, peer, acknowledgements }.into(),
        ))?;
        loop {
            let bytes = fill(&mut reader)?.to_vec();
            reader.consume(bytes.len());
            tell(Event::Bytes(bytes))?;
        }
    }
}

/// At least one byte.
fn fill(reader: &mut impl BufRead) -> io::Result<&[u8]> {
    while let Err(error) = reader.fill_buf() {
        match error.kind() {
            // A read that has a timeout is not restarted after a signal.
            ErrorKind::Interrupted => {}
            ErrorKind::WouldBlock | ErrorKind::TimedOut => return Err(silence()),
            _ => return Err(error),
        }
    }
    Some(reader.fill_buf()?).filter(|bytes| !bytes.is_empty()).ok_or_else(ended)
}

pub(crate) fn silence() -> io::Error {
    io::Error::other("the primary has been silent for longer than repl-timeout")
}

fn ended() -> io::Error {
    io::Error::other("the primary has closed the connection")
}
