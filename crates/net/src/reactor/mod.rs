//! A share of the connections, and the turn that serves them.
//!
//! ```text
//! poll -> to_read -> collect: read, parse -> notices ... orders -> obey -> to_write -> flush
//! ```
//! A connection gets one read, one offer and one bounded write in each turn, and queues again if it
//! has more, so none can starve the rest.

mod accept;
mod connection;
mod inflow;
mod queue;

use std::io;
use std::sync::mpsc::Sender;
use std::time::Duration;

use accept::Acceptor;
use connection::{BULK, Connection, Peer, READ_SIZE};
use queue::SlotQueue;
use tracing::debug;

use crate::driver::{Bell, Driver, Event};
use crate::listeners::Listeners;
use crate::message::{Answer, Notice, Order, Status, Token};
use crate::pool::Pool;
use crate::requests::Requests;

/// A turn reads no further connection once it has read this much, so that it is still in the cache
/// when it runs.
const TURN_BYTES: usize = 256 << 10;
/// The most spare [`Requests`].
const SPARE_REQUESTS: usize = 1024;

pub struct Reactor {
    driver: Box<dyn Driver>,
    acceptor: Option<Acceptor>,
    /// How many reactors share the tokens. A connection's slot is its token divided by this.
    stride: u32,
    connections: Vec<Option<Box<Connection>>>,
    to_read: SlotQueue,
    to_offer: Vec<usize>,
    to_write: SlotQueue,
    /// Those whose output is one short piece, which the driver sends together, and the results.
    to_send: Vec<usize>,
    sent: Vec<io::Result<usize>>,
    /// Short reads land here, and move to a buffer of their own size.
    scratch: Vec<u8>,
    inputs: Pool,
    outputs: Pool,
    #[expect(clippy::vec_box, reason = "they travel boxed")]
    spare_requests: Vec<Box<Requests>>,
    confirmations: Vec<Sender<()>>,
    /// What the owner has yet to be given.
    pub notices: Vec<Notice>,
    pub is_stopped: bool,
}

impl Reactor {
    pub fn new(
        mut driver: Box<dyn Driver>,
        stride: usize,
        listeners: Option<Listeners>,
    ) -> io::Result<Self> {
        Ok(Self {
            acceptor: listeners.map(|it| Acceptor::new(it, &mut *driver)).transpose()?,
            driver,
            stride: stride as u32,
            connections: Vec::new(),
            to_read: SlotQueue::default(),
            to_offer: Vec::new(),
            to_write: SlotQueue::default(),
            to_send: Vec::new(),
            sent: Vec::new(),
            scratch: Vec::with_capacity(READ_SIZE),
            inputs: Pool::default(),
            outputs: Pool::default(),
            spare_requests: Vec::new(),
            confirmations: Vec::new(),
            notices: Vec::new(),
            is_stopped: false,
        })
    }

    pub fn bell(&self) -> Bell {
        self.driver.bell()
    }

    pub fn has_work(&self) -> bool {
        !(self.to_read.is_empty() && self.to_write.is_empty() && self.notices.is_empty())
    }

    /// Waits for up to `timeout`, unless there is work, and notes what the sockets have done.
    pub fn poll(&mut self, timeout: Duration) -> io::Result<()> {
        let timeout = match &self.acceptor {
            _ if self.has_work() => Duration::ZERO,
            Some(acceptor) => timeout.min(acceptor.longest_wait()),
            None => timeout,
        };
        let happenings = self.driver.wait(timeout, &mut |slot, event| {
            let Some(Some(connection)) = self.connections.get_mut(slot) else { return };
            match event {
                Event::Received(bytes) => {
                    connection.burst += bytes.len();
                    connection.receive(bytes, &mut self.inputs);
                }
                Event::Readable => connection.is_readable = true,
                Event::HungUp => {
                    connection.is_readable = true;
                    connection.peer = connection.peer.max(Peer::HungUp);
                }
                Event::Writable if connection.is_writable => return,
                Event::Writable => {
                    connection.is_writable = true;
                    return self.to_write.push(slot);
                }
            }
            self.to_read.push(slot);
        })?;
        if let Some(acceptor) = &mut self.acceptor {
            acceptor.accept(happenings.has_arrivals, &mut self.notices);
        }
        if happenings.has_alarm_rung {
            self.inputs.trim();
            self.outputs.trim();
            self.spare_requests.drain(..self.spare_requests.len() / 4);
        }
        Ok(())
    }

    /// Reads from the connections that are ready, and offers their requests.
    pub fn collect(&mut self) {
        let mut bytes = 0;
        for _ in 0..self.to_read.len() {
            let Some(slot) = (bytes < TURN_BYTES).then(|| self.to_read.pop()).flatten() else {
                break;
            };
            bytes += self.read(slot);
        }
        // After every hang-up, so that no element is popped for a client that has gone.
        for slot in self.to_offer.drain(..) {
            let Some(connection) = &mut self.connections[slot] else { continue };
            let (mut requests, may_run) =
                (self.spare_requests.pop().unwrap_or_default(), connection.may_run());
            connection.inflow.offer(&mut requests, may_run, &mut self.inputs);
            if requests.spare.capacity() == 0 {
                requests.spare = self.outputs.take(0);
            }
            self.notices.push(Notice::Requests(connection.token, requests));
        }
    }

    /// Reads once if that is due, decides what the input calls for, and returns the bytes read.
    #[inline]
    fn read(&mut self, slot: usize) -> usize {
        let Some(connection) = &mut self.connections[slot] else { return 0 };
        let (token, mut bytes) = (connection.token, 0);
        if connection.should_read() {
            if connection.read(&mut self.scratch, &mut self.inputs) {
                self.driver.await_input(slot, &connection.socket, connection.is_bulk());
            }
            bytes = connection.burst;
        } else if !connection.is_readable {
            if connection.is_bulk() || !connection.inflow.wants_more(connection.may_run()) {
                self.driver.leave_reading(slot);
            } else {
                connection.burst = 0;
            }
        }
        if let Some(name) = connection.tls.as_mut().and_then(|tls| tls.take_peer_name()) {
            self.notices.push(Notice::Certified(token, name));
        }
        if connection.status >= Status::Closing {
            connection.inflow.discard(&mut self.inputs);
        }
        if connection.peer > Peer::Sending && !connection.has_told_of_hang_up {
            connection.has_told_of_hang_up = true;
            self.notices.push(Notice::HungUp(token));
        }
        if connection.inflow.has_offer(connection.may_run()) {
            self.to_offer.push(slot);
        } else if connection.peer == Peer::Drained && connection.inflow.is_settled() {
            connection.peer = Peer::Ended;
            self.notices.push(Notice::Ended(token));
        }
        if connection.should_read() {
            self.to_read.push(slot);
        }
        let has_records = connection.tls.as_ref().is_some_and(|tls| tls.wants_write());
        if has_records || connection.status == Status::Killed {
            self.to_write.push(slot);
        }
        bytes
    }

    #[inline]
    pub fn obey(&mut self, order: Order) {
        match order {
            Order::Answer(token, answer) => self.take_answer(self.slot(token), answer),
            Order::Admit { token, arrival, limits, keepalive } => {
                let connection = Connection::new(token, *arrival, limits, keepalive);
                if let Err(error) = connection.and_then(|connection| self.add(connection)) {
                    debug!("Cannot set up a connection: {error}");
                    self.notices.push(Notice::Closed(token));
                }
            }
            Order::Refuse(arrival, error) => arrival.refuse(error),
            Order::Confirm(confirmation) => self.confirmations.push(confirmation),
            Order::Stop => self.is_stopped = true,
        }
    }

    #[inline]
    fn slot(&self, token: Token) -> usize {
        (token as u32 / self.stride) as usize
    }

    fn add(&mut self, connection: Connection) -> io::Result<()> {
        let slot = self.slot(connection.token);
        self.connections.resize_with(self.connections.len().max(slot + 1), || None);
        self.driver.add(slot, &connection.socket)?;
        self.connections[slot] = Some(Box::new(connection));
        Ok(())
    }

    #[inline]
    fn take_answer(&mut self, slot: usize, mut answer: Answer) {
        // It may have closed while this was on its way.
        let Some(Some(connection)) = self.connections.get_mut(slot) else { return };
        if let Some(mut requests) = answer.requests {
            connection.inflow.take_back(&mut requests, &mut self.inputs);
            if self.spare_requests.len() < SPARE_REQUESTS {
                self.spare_requests.push(requests);
            }
        }
        connection.inflow.set_limits(answer.limits);
        if connection.status < Status::Closing || answer.status > connection.status {
            connection.status = answer.status;
        }
        if connection.output.is_empty() {
            connection.output = answer.output;
        } else {
            connection.output.append(&mut answer.output);
        }
        if answer.wants_receipt {
            connection.told_unsent = None;
        }
        let has_input = connection.inflow.has_offer(connection.may_run());
        if has_input || connection.should_read() || connection.peer == Peer::Drained {
            self.to_read.push(slot);
        }
        self.to_write.push(slot);
    }

    /// Sends what the connections have to send, and closes those that are over.
    pub fn flush(&mut self) {
        for _ in 0..self.to_write.len() {
            let Some(slot) = self.to_write.pop() else { break };
            let Some(connection) = &mut self.connections[slot] else { continue };
            if connection.is_writable {
                connection.encrypt(&mut self.outputs);
                match connection.wire().as_contiguous().map(<[u8]>::len) {
                    Some(0) => {}
                    Some(..BULK) => {
                        self.to_send.push(slot);
                        continue;
                    }
                    _ => connection.write(&mut self.outputs),
                }
            }
            self.settle(slot);
        }
        if !self.to_send.is_empty() {
            self.send_together();
        }
        self.confirmations.clear();
    }

    fn send_together(&mut self) {
        let mut sends = self.to_send.iter().map(|&slot| {
            let connection = self.connections[slot].as_deref().expect("it has just been queued");
            (&connection.socket, connection.wire().as_contiguous().unwrap_or_default())
        });
        self.driver.send(&mut sends, &mut self.sent);
        while let Some((slot, sent)) = self.to_send.pop().zip(self.sent.pop()) {
            if let Some(connection) = &mut self.connections[slot] {
                connection.note_sent(connection.wire().len(), sent);
            }
            self.settle(slot);
        }
    }

    /// After a write, closes a connection or queues it for whatever it has left to send.
    #[inline]
    fn settle(&mut self, slot: usize) {
        let Some(connection) = &mut self.connections[slot] else { return };
        let unsent = connection.unsent();
        if !connection.is_writable
            && let Err(error) = self.driver.await_room(slot, &connection.socket)
        {
            connection.fail(&error);
        }
        if connection.status == Status::Killed
            || (connection.status == Status::Finished && unsent == 0)
        {
            return self.close(slot);
        }
        connection.release_output(&mut self.outputs);
        if connection.told_unsent.replace(unsent) != Some(unsent) {
            self.notices.push(Notice::Unsent(connection.token, unsent));
        }
        if unsent > 0 && connection.is_writable {
            self.to_write.push(slot);
        }
    }

    fn close(&mut self, slot: usize) {
        if let Some(connection) = self.connections[slot].take() {
            self.notices.push(Notice::Closed(connection.token));
            self.driver.close(slot, connection.socket);
        }
    }
}
