//! One socket, with the bytes that wait on either side of it.

use std::io::{self, ErrorKind, IoSlice};
use std::time::Duration;

use redkite_protocol::{ParserLimits, Reply};
use rustix::buffer::spare_capacity;
use rustix::io::Errno;
use rustix::net::{RecvFlags, recv};
use socket2::{Socket, TcpKeepalive};
use tracing::debug;

use super::inflow::Inflow;
use crate::listeners::Arrival;
use crate::message::{Status, Token};
use crate::pool::Pool;
use crate::tls::Filter;

/// The size of a read, unless a long argument is arriving.
pub const READ_SIZE: usize = 64 << 10;
/// The most that further reads add to a long argument before the others have a turn.
const LONG_READ: usize = 2 << 20;
/// A connection that sends this much at once is worth reading without a copy.
pub const BULK: usize = 16 << 10;
/// The most pieces in one `writev`.
const MAX_SLICES: usize = 256;
/// The most bytes that one connection sends before the others have a turn.
const SEND_BUDGET: usize = 1 << 20;
/// The longest idle time that Linux accepts for TCP keep-alive, in seconds.
const MAX_KEEPALIVE: u64 = 32767;

/// How much of the peer's sending is over. The owner is told of the first and the last step.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Peer {
    Sending,
    /// It has finished, though some of its bytes may be unread.
    HungUp,
    /// All its bytes have been read.
    Drained,
    /// All its requests have run.
    Ended,
}

/// A driver reports only changes, so a connection remembers whether its socket is ready.
pub struct Connection {
    pub token: Token,
    pub socket: Socket,
    pub tls: Option<Box<Filter>>,
    pub inflow: Inflow,
    pub output: Reply,
    pub status: Status,
    pub peer: Peer,
    pub is_readable: bool,
    pub is_writable: bool,
    /// The bytes of the latest read, or those that the driver has received in this turn.
    pub burst: usize,
    pub has_told_of_hang_up: bool,
    /// The unsent bytes that the owner last heard of, or `None` if it awaits a receipt.
    pub told_unsent: Option<usize>,
}

impl Connection {
    pub fn new(
        token: Token,
        arrival: Arrival,
        limits: ParserLimits,
        keepalive: u64,
    ) -> io::Result<Self> {
        if arrival.addresses().is_some() {
            arrival.socket.set_tcp_nodelay(true)?;
            if keepalive > 0 {
                let seconds = keepalive.min(MAX_KEEPALIVE);
                let probes = TcpKeepalive::new()
                    .with_time(Duration::from_secs(seconds))
                    .with_interval(Duration::from_secs(seconds.div_ceil(3)))
                    .with_retries(3);
                arrival.socket.set_tcp_keepalive(&probes)?;
            }
        }
        Ok(Self {
            token,
            socket: arrival.socket,
            tls: arrival.tls.map(Filter::accept).transpose()?.map(Box::new),
            inflow: Inflow::new(limits),
            output: Reply::default(),
            status: Status::Runnable,
            peer: Peer::Sending,
            is_readable: false,
            is_writable: true,
            burst: 0,
            has_told_of_hang_up: false,
            told_unsent: Some(0),
        })
    }

    #[inline]
    pub fn may_run(&self) -> bool {
        self.status == Status::Runnable
    }

    #[inline]
    pub fn should_read(&self) -> bool {
        self.is_readable && self.peer < Peer::Drained && self.inflow.wants_more(self.may_run())
    }

    /// Whether the next read is likely to be long.
    #[inline]
    pub fn is_bulk(&self) -> bool {
        self.burst >= BULK || self.missing() >= BULK
    }

    #[inline]
    fn missing(&self) -> usize {
        self.inflow.needed().saturating_sub(self.inflow.input.len())
    }

    /// Takes bytes that have come from the socket.
    #[inline]
    pub fn receive(&mut self, bytes: &[u8], pool: &mut Pool) {
        let Some(tls) = &mut self.tls else { return self.inflow.append(bytes, pool) };
        match tls.decrypt(bytes, |plain| self.inflow.append(plain, pool)) {
            Ok(has_ended) if has_ended => self.peer = self.peer.max(Peer::Drained),
            Ok(_) => {}
            Err(error) => self.fail(&error),
        }
    }

    /// Has one turn at reading, and returns whether that has emptied the socket for now.
    #[inline]
    pub fn read(&mut self, scratch: &mut Vec<u8>, pool: &mut Pool) -> bool {
        let (missing, needed) = (self.missing(), self.inflow.needed());
        let is_direct = self.tls.is_none() && self.is_bulk();
        let is_long = is_direct && needed >= READ_SIZE && missing > 1;
        let buffer = if is_direct {
            let room = if is_long { missing.min(BULK) } else { READ_SIZE };
            self.inflow.input.reserve(room, needed, pool);
            &mut self.inflow.input.buffer
        } else {
            scratch.clear();
            &mut *scratch
        };
        let room = buffer.capacity() - buffer.len();
        // Each read makes room for more of a long argument to arrive. Finishing one before starting
        // the next keeps few large buffers in use, so their memory is reused and not faulted in.
        let wanted = if is_long { missing.min(room).min(LONG_READ) } else { 1 };
        let mut len = 0;
        while len < wanted {
            match recv(&self.socket, spare_capacity(buffer), RecvFlags::empty()) {
                Ok((bytes @ 1.., _)) => len += bytes,
                Err(Errno::AGAIN) => break,
                // What came before a reset still runs.
                _ => {
                    self.peer = Peer::Drained;
                    break;
                }
            }
        }
        if !is_direct && len > 0 {
            self.receive(scratch, pool);
        } else if len > 0 {
            self.inflow.note_appended(len);
        } else {
            self.inflow.input.release(pool);
        }
        // The short end of a long argument says nothing of what comes next.
        self.burst = if needed >= READ_SIZE || len == 0 { self.burst.max(len) } else { len };
        // A short read has emptied the socket, which saves the call that would say so. But no event
        // follows a hang-up, so then reading goes on until it meets the end.
        self.is_readable = len == room || self.peer == Peer::HungUp;
        !self.is_readable && self.peer == Peer::Sending
    }

    /// The bytes that wait to be sent.
    #[inline]
    pub fn unsent(&self) -> usize {
        self.output.len() + self.tls.as_ref().map_or(0, |tls| tls.records.len())
    }

    /// What goes into the socket next.
    #[inline]
    pub fn wire(&self) -> &Reply {
        self.tls.as_ref().map_or(&self.output, |tls| &tls.records)
    }

    /// Brings the [wire](Self::wire) up to date with the output.
    #[inline]
    pub fn encrypt(&mut self, pool: &mut Pool) {
        if let Some(tls) = &mut self.tls {
            tls.records.lend_buffer(|| Some(pool.take(0)));
            if let Err(error) = tls.encrypt(&mut self.output, self.status >= Status::Finished) {
                self.fail(&error);
            }
        }
    }

    /// Sends until the socket is full or the budget is spent.
    pub fn write(&mut self, pool: &mut Pool) {
        let mut offered_in_all = 0;
        while self.is_writable && !self.wire().is_empty() && offered_in_all < SEND_BUDGET {
            let mut slices = [IoSlice::new(&[]); MAX_SLICES];
            let slices = self.wire().io_slices(&mut slices);
            let offered = slices.iter().map(|slice| slice.len()).sum();
            let sent = self.socket.send_vectored(slices);
            self.note_sent(offered, sent);
            self.encrypt(pool);
            offered_in_all += offered;
        }
    }

    #[inline]
    pub fn note_sent(&mut self, offered: usize, sent: io::Result<usize>) {
        let sent = unless_blocked(sent).unwrap_or_else(|error| {
            self.fail(&error);
            None
        });
        let sent = sent.unwrap_or(0);
        self.tls.as_mut().map_or(&mut self.output, |tls| &mut tls.records).advance(sent);
        // The kernel takes at most 2 GB at once, with room to spare.
        self.is_writable = sent >= offered.min(1 << 30);
    }

    /// Gives back the output's buffers, if all is sent.
    #[inline]
    pub fn release_output(&mut self, pool: &mut Pool) {
        let records = self.tls.as_mut().and_then(|tls| tls.records.reclaim_buffer());
        self.output.reclaim_buffer().into_iter().chain(records).for_each(|it| pool.keep(it));
    }

    #[cold]
    pub fn fail(&mut self, error: &io::Error) {
        debug!("Closing a connection: {error}");
        self.status = Status::Killed;
    }
}

/// A call that never blocks is never interrupted, so this is the only error that passes.
#[inline]
fn unless_blocked<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        result => result.map(Some),
    }
}
