//! The driver that always works: mio, on epoll or kqueue. It only ever reports readiness.

use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::sync::Arc;
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token, Waker};
use socket2::Socket;
use tracing::warn;

use super::alarm::Alarm;
use super::{Bell, Driver, Event, Happenings, Sending};

/// A socket's token is its slot.
const BELL: Token = Token(usize::MAX);
const LISTENERS: Token = Token(usize::MAX - 1);
const ALARM: Token = Token(usize::MAX - 2);

pub struct Poller {
    poll: Poll,
    events: Events,
    alarm: Alarm,
    waker: Arc<Waker>,
    /// The sockets whose room is reported. That waits until one first fills up, since a Unix socket
    /// would otherwise end a wait for every reply that the peer reads.
    reports_room: Vec<bool>,
}

impl Poller {
    pub fn new() -> io::Result<Self> {
        let poll = Poll::new()?;
        let poller = Self {
            waker: Arc::new(Waker::new(poll.registry(), BELL)?),
            poll,
            events: Events::with_capacity(256),
            alarm: Alarm::new()?,
            reports_room: Vec::new(),
        };
        poller.alarm.descriptor().map_or(Ok(()), |timer| poller.register(timer, ALARM))?;
        Ok(poller)
    }

    fn register(&self, descriptor: RawFd, token: Token) -> io::Result<()> {
        self.poll.registry().register(&mut SourceFd(&descriptor), token, Interest::READABLE)
    }
}

impl Driver for Poller {
    fn bell(&self) -> Bell {
        let waker = self.waker.clone();
        Arc::new(move || {
            if let Err(error) = waker.wake() {
                warn!("Cannot wake a thread: {error}");
            }
        })
    }

    fn watch(&mut self, listeners: BorrowedFd<'_>) -> io::Result<()> {
        self.register(listeners.as_raw_fd(), LISTENERS)
    }

    fn add(&mut self, slot: usize, socket: &Socket) -> io::Result<()> {
        self.reports_room.resize(self.reports_room.len().max(slot + 1), false);
        self.reports_room[slot] = false;
        self.register(socket.as_raw_fd(), Token(slot))
    }

    fn close(&mut self, _: usize, _: Socket) {}

    fn await_input(&mut self, _: usize, _: &Socket, _: bool) {}

    fn leave_reading(&mut self, _: usize) {}

    fn await_room(&mut self, slot: usize, socket: &Socket) -> io::Result<()> {
        if std::mem::replace(&mut self.reports_room[slot], true) {
            return Ok(());
        }
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.poll.registry().reregister(&mut SourceFd(&socket.as_raw_fd()), Token(slot), interest)
    }

    fn send(
        &mut self,
        sends: &mut dyn ExactSizeIterator<Item = Sending<'_>>,
        results: &mut Vec<io::Result<usize>>,
    ) {
        results.extend(sends.map(|(socket, bytes)| socket.send(bytes)));
    }

    fn wait(
        &mut self,
        timeout: Duration,
        report: &mut dyn FnMut(usize, Event<'_>),
    ) -> io::Result<Happenings> {
        let timeout = self.alarm.timeout(timeout);
        match self.poll.poll(&mut self.events, timeout) {
            Err(error) if error.kind() == ErrorKind::Interrupted => self.events.clear(),
            outcome => outcome?,
        }
        let has_alarm_rung = self.events.is_empty() && timeout.is_some_and(|it| !it.is_zero());
        let mut happenings = Happenings { has_alarm_rung, has_arrivals: false };
        for event in &self.events {
            match event.token() {
                BELL => {}
                LISTENERS => happenings.has_arrivals = true,
                ALARM => happenings.has_alarm_rung = true,
                Token(slot) => {
                    if event.is_read_closed() || event.is_error() {
                        report(slot, Event::HungUp);
                    } else if event.is_readable() {
                        report(slot, Event::Readable);
                    }
                    if event.is_writable() || event.is_write_closed() || event.is_error() {
                        report(slot, Event::Writable);
                    }
                }
            }
        }
        Ok(happenings)
    }
}
