//! The few calls beneath a reactor, by readiness or through io_uring.
//!
//! A driver may receive a socket's bytes itself, which saves a system call for each small request.
//! Once it says [`Event::Readable`], it leaves the reading to the reactor, until that has emptied
//! the socket and calls [`Driver::await_input`]. So the two never read out of order, and a large
//! value goes straight to its own buffer.

mod alarm;
mod poll;
#[cfg(target_os = "linux")]
mod provided;
mod rehearsal;
#[cfg(target_os = "linux")]
mod ring;

use std::io;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

pub use rehearsal::{Rehearsal, Understudy};
use socket2::Socket;

/// Ends a driver's present wait, or else its next, from any thread.
pub type Bell = Arc<dyn Fn() + Send + Sync>;

/// A socket, and bytes to send on it.
pub type Sending<'a> = (&'a Socket, &'a [u8]);

/// What has happened to a socket.
pub enum Event<'a> {
    Received(&'a [u8]),
    /// There are bytes for the reactor to read.
    Readable,
    /// As `Readable`, and no event will follow: read until the end.
    HungUp,
    Writable,
}

/// What has happened apart from the sockets.
#[derive(Default)]
pub struct Happenings {
    pub has_arrivals: bool,
    /// A wait's time has run out, though perhaps an earlier wait's.
    pub has_alarm_rung: bool,
}

pub trait Driver {
    fn bell(&self) -> Bell;

    /// Reports `has_arrivals` whenever `listeners` becomes readable.
    fn watch(&mut self, listeners: BorrowedFd<'_>) -> io::Result<()>;

    /// Starts to report a non-blocking socket's input.
    fn add(&mut self, slot: usize, socket: &Socket) -> io::Result<()>;

    fn close(&mut self, slot: usize, socket: Socket);

    /// The socket is empty. `is_bulk` asks for the next input as [`Event::Readable`].
    fn await_input(&mut self, slot: usize, socket: &Socket, is_bulk: bool);

    /// Soon stops receiving for the reactor, and says [`Event::Readable`].
    fn leave_reading(&mut self, slot: usize);

    /// The socket is full.
    fn await_room(&mut self, slot: usize, socket: &Socket) -> io::Result<()>;

    /// Tries each send once, without blocking, and pushes its result.
    fn send(
        &mut self,
        sends: &mut dyn ExactSizeIterator<Item = Sending<'_>>,
        results: &mut Vec<io::Result<usize>>,
    );

    /// Waits for up to `timeout`, and reports each event with its socket's slot.
    fn wait(
        &mut self,
        timeout: Duration,
        report: &mut dyn FnMut(usize, Event<'_>),
    ) -> io::Result<Happenings>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Poll,
    Ring,
}

impl Kind {
    /// The driver belongs to the thread that opens it.
    pub fn open(self) -> io::Result<Box<dyn Driver>> {
        match self {
            Self::Poll => Ok(Box::new(poll::Poller::new()?)),
            #[cfg(target_os = "linux")]
            Self::Ring => Ok(Box::new(ring::Ring::new()?)),
            #[cfg(not(target_os = "linux"))]
            Self::Ring => Err(io::Error::new(io::ErrorKind::Unsupported, "only Linux has it")),
        }
    }

    /// The name of the system's interface.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ring => "io_uring",
            Self::Poll if cfg!(target_os = "linux") => "epoll",
            Self::Poll => "kqueue",
        }
    }
}
