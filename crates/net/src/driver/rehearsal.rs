//! A driver whose clients are in memory, and answer each reply at once with a request. What is left
//! is the work of the reactor, the hand-over and the owner, without the kernel's.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use socket2::Socket;

use super::poll::Poller;
use super::{Bell, Driver, Event, Happenings, Sending};

/// The clients of one reactor in a [rehearsal](crate::Hub::rehearse).
pub trait Understudy: Send {
    /// Writes a connection's next request.
    fn ask(&mut self, request: &mut Vec<u8>);

    /// Takes the reply to one.
    fn hear(&mut self, reply: &[u8]);
}

pub struct Rehearsal {
    clients: Box<dyn Understudy>,
    /// For sleeping in.
    poller: Poller,
    slot_of_descriptor: Vec<usize>,
    answered: Vec<usize>,
    request: Vec<u8>,
}

impl Rehearsal {
    pub fn new(clients: Box<dyn Understudy>) -> io::Result<Self> {
        let (slot_of_descriptor, answered, request) = Default::default();
        Ok(Self { clients, poller: Poller::new()?, slot_of_descriptor, answered, request })
    }
}

impl Driver for Rehearsal {
    fn bell(&self) -> Bell {
        self.poller.bell()
    }

    fn watch(&mut self, _: BorrowedFd<'_>) -> io::Result<()> {
        Ok(())
    }

    fn add(&mut self, slot: usize, socket: &Socket) -> io::Result<()> {
        let descriptor = socket.as_raw_fd() as usize;
        self.slot_of_descriptor.resize(self.slot_of_descriptor.len().max(descriptor + 1), 0);
        self.slot_of_descriptor[descriptor] = slot;
        self.answered.push(slot);
        Ok(())
    }

    fn close(&mut self, _: usize, _: Socket) {}

    fn await_input(&mut self, _: usize, _: &Socket, _: bool) {}

    fn leave_reading(&mut self, _: usize) {}

    fn await_room(&mut self, _: usize, _: &Socket) -> io::Result<()> {
        Ok(())
    }

    fn send(
        &mut self,
        sends: &mut dyn ExactSizeIterator<Item = Sending<'_>>,
        results: &mut Vec<io::Result<usize>>,
    ) {
        for (socket, reply) in sends {
            self.clients.hear(reply);
            self.answered.push(self.slot_of_descriptor[socket.as_raw_fd() as usize]);
            results.push(Ok(reply.len()));
        }
    }

    fn wait(
        &mut self,
        timeout: Duration,
        report: &mut dyn FnMut(usize, Event<'_>),
    ) -> io::Result<Happenings> {
        if self.answered.is_empty() && !timeout.is_zero() {
            return self.poller.wait(timeout, report);
        }
        for slot in self.answered.drain(..) {
            self.request.clear();
            self.clients.ask(&mut self.request);
            report(slot, Event::Received(&self.request));
        }
        Ok(Happenings::default())
    }
}
