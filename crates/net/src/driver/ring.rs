//! The io_uring driver, for Linux 6.1 and later.
//!
//! Each socket has one multishot receive, which fills [provided](super::provided) buffers with no
//! further call. A turn's sends go in one submission. They never wait for room, so all have
//! completed when it returns, and no buffer of the reactor's stays with the kernel.
//!
//! The ring defers its work: the kernel receives only while this thread is inside `enter`.

#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem};

use io_uring::types::Fd;
use io_uring::{EnterFlags, IoUring, cqueue, opcode, squeue};
use rustix::event::{EventfdFlags, PollFlags, eventfd};
use rustix::io::Errno;
use rustix::net::SendFlags;
use socket2::Socket;
use tracing::warn;

use super::alarm::Alarm;
use super::provided::{GROUP, Provided};
use super::{Bell, Driver, Event, Happenings, Sending};

const SUBMISSIONS: u32 = 256;
/// The kernel keeps any more than this aside, and ends the multishot operations that made them.
const COMPLETIONS: u32 = 2048;
/// A wait goes back to the kernel up to this often, until it has this many completions.
const MORE_CALLS: usize = 6;
const FULL_TURN: usize = 128;

/// What an operation is for. Its `user_data` is `purpose: u8 | generation: u24 | index: u32`.
mod purpose {
    pub const RECEIVE: u8 = 0;
    pub const READABLE: u8 = 1;
    pub const WRITABLE: u8 = 2;
    /// The index is the send's place among the results.
    pub const SEND: u8 = 3;
    pub const CANCEL: u8 = 4;
    /// For these three, the index is the descriptor.
    pub const BELL: u8 = 5;
    pub const ALARM: u8 = 6;
    pub const LISTENERS: u8 = 7;
}

fn label(purpose: u8, generation: u32, index: usize) -> u64 {
    u64::from(purpose) << 56 | u64::from(generation & 0xff_ffff) << 32 | index as u64
}

/// The operations in progress on a socket.
#[derive(Clone, Copy, Default)]
struct Slot {
    /// Tells their completions from those of a socket that had the slot before.
    generation: u32,
    /// `RECEIVE` or `READABLE`.
    input: Option<u8>,
    is_leaving_input: bool,
    awaits_room: bool,
}

pub struct Ring {
    ring: IoUring,
    buffers: Provided,
    bell: Arc<OwnedFd>,
    alarm: Alarm,
    slots: Vec<Slot>,
    /// Completions that the next wait reports.
    completed: Vec<cqueue::Entry>,
    /// Kept open until the next submission, so that no queued operation meets a reused descriptor.
    closed: Vec<Socket>,
    flags: EnterFlags,
}

impl Ring {
    pub fn new() -> io::Result<Self> {
        let ring = IoUring::builder()
            .setup_single_issuer()
            .setup_defer_taskrun()
            .setup_taskrun_flag()
            .setup_submit_all()
            .setup_cqsize(COMPLETIONS)
            .build(SUBMISSIONS)?;
        let mut flags = EnterFlags::GETEVENTS;
        // Or monitoring would show an idle server as waiting for its disk.
        flags.set(EnterFlags::NO_IOWAIT, ring.params().is_feature_no_iowait());
        let mut driver = Self {
            // SAFETY: the ring is dropped first, and its receives run only inside `enter`.
            buffers: unsafe { Provided::register(&ring)? },
            ring,
            bell: Arc::new(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?),
            alarm: Alarm::new()?,
            slots: Vec::new(),
            completed: Vec::new(),
            closed: Vec::new(),
            flags,
        };
        driver.watch_for(purpose::BELL, driver.bell.as_raw_fd());
        if let Some(timer) = driver.alarm.descriptor() {
            driver.watch_for(purpose::ALARM, timer);
        }
        // A sandbox may allow a ring to be made, and not to be used.
        driver.enter(0)?;
        Ok(driver)
    }

    fn watch_for(&mut self, purpose: u8, descriptor: RawFd) {
        let poll = opcode::PollAdd::new(Fd(descriptor), PollFlags::IN.bits().into()).multi(true);
        self.queue(poll.build().user_data(label(purpose, 0, descriptor as usize)));
    }

    fn poll_once(&mut self, socket: &Socket, flags: PollFlags, label: u64) {
        let poll = opcode::PollAdd::new(Fd(socket.as_raw_fd()), flags.bits().into());
        self.queue(poll.build().user_data(label));
    }

    fn cancel(&mut self, purpose: u8, slot: usize) {
        let cancel = opcode::AsyncCancel::new(label(purpose, self.slots[slot].generation, slot));
        let cancel = cancel.build().flags(squeue::Flags::SKIP_SUCCESS);
        self.queue(cancel.user_data(label(purpose::CANCEL, 0, 0)));
    }

    /// Queues an operation that refers to no memory.
    fn queue(&mut self, entry: squeue::Entry) {
        // SAFETY: there is nothing that could be freed under it.
        unsafe { self.queue_borrowing(&entry) }
    }

    /// # Safety
    /// The memory that `entry` refers to must stay as it is until its completion.
    #[inline]
    unsafe fn queue_borrowing(&mut self, entry: &squeue::Entry) {
        // SAFETY: the caller's promise.
        while unsafe { self.ring.submission().push(entry) }.is_err() {
            self.enter_or_abort();
        }
    }

    /// For when the kernel may hold borrowed memory, so that returning or unwinding is no option.
    fn enter_or_abort(&mut self) {
        if let Err(error) = self.enter(0) {
            tracing::error!("io_uring has failed: {error}");
            std::process::abort();
        }
    }

    /// Submits what is queued, waits for `wanted` completions, and collects all that there are.
    fn enter(&mut self, wanted: u32) -> io::Result<()> {
        let queued = self.ring.submission().len() as u32;
        // SAFETY: these flags take no argument.
        let entered =
            unsafe { self.ring.submitter().enter::<()>(queued, wanted, self.flags.bits(), None) };
        self.completed.extend(self.ring.completion());
        if !self.closed.is_empty() && self.ring.submission().is_empty() {
            self.closed.clear();
        }
        let passes = [Errno::INTR, Errno::AGAIN, Errno::BUSY].map(Some);
        match entered {
            Err(error) if !passes.contains(&Errno::from_io_error(&error)) => Err(error),
            _ => Ok(()),
        }
    }

    #[inline]
    fn complete(
        &mut self,
        completion: &cqueue::Entry,
        happenings: &mut Happenings,
        report: &mut dyn FnMut(usize, Event<'_>),
    ) {
        let (data, result) = (completion.user_data(), completion.result());
        let (purpose, index) = ((data >> 56) as u8, data as u32 as usize);
        let is_last = !cqueue::more(completion.flags());
        if purpose >= purpose::SEND {
            happenings.has_alarm_rung |= purpose == purpose::ALARM;
            happenings.has_arrivals |= purpose == purpose::LISTENERS;
            if is_last && purpose >= purpose::BELL {
                self.watch_for(purpose, index as RawFd);
            }
            return;
        }
        let slot = &mut self.slots[index];
        let is_current = data == label(purpose, slot.generation, index);
        if let Some(id) = cqueue::buffer_select(completion.flags()) {
            let show = |bytes: &[u8]| {
                if is_current && !bytes.is_empty() {
                    report(index, Event::Received(bytes));
                }
            };
            // SAFETY: both come from this completion, which is looked at once.
            unsafe { self.buffers.read(id, result.max(0) as usize, show) };
        }
        if !is_current || !is_last {
            return;
        }
        if purpose == purpose::WRITABLE {
            slot.awaits_room = false;
            return report(index, Event::Writable);
        }
        (slot.input, slot.is_leaving_input) = (None, false);
        let is_interrupted =
            [Errno::NOBUFS, Errno::CANCELED].iter().any(|it| it.raw_os_error() == -result);
        report(index, if result > 0 || is_interrupted { Event::Readable } else { Event::HungUp });
    }
}

impl Driver for Ring {
    fn bell(&self) -> Bell {
        let bell = self.bell.clone();
        Arc::new(move || {
            if let Err(error) = rustix::io::write(&bell, &1_u64.to_ne_bytes()) {
                warn!("Cannot wake a thread: {error}");
            }
        })
    }

    fn watch(&mut self, listeners: BorrowedFd<'_>) -> io::Result<()> {
        self.watch_for(purpose::LISTENERS, listeners.as_raw_fd());
        Ok(())
    }

    fn add(&mut self, slot: usize, socket: &Socket) -> io::Result<()> {
        self.slots.resize(self.slots.len().max(slot + 1), Slot::default());
        self.await_input(slot, socket, false);
        Ok(())
    }

    fn close(&mut self, slot: usize, socket: Socket) {
        let Slot { generation, input, awaits_room, .. } = self.slots[slot];
        let in_progress = [input, awaits_room.then_some(purpose::WRITABLE)];
        in_progress.into_iter().flatten().for_each(|purpose| self.cancel(purpose, slot));
        self.slots[slot] = Slot { generation: generation.wrapping_add(1), ..Slot::default() };
        if in_progress != [None, None] {
            self.closed.push(socket);
        }
    }

    fn await_input(&mut self, slot: usize, socket: &Socket, is_bulk: bool) {
        let purpose = if is_bulk { purpose::READABLE } else { purpose::RECEIVE };
        let earlier = self.slots[slot].input.replace(purpose);
        debug_assert!(earlier.is_none(), "the reactor has read while the ring was receiving");
        let label = label(purpose, self.slots[slot].generation, slot);
        if is_bulk {
            self.poll_once(socket, PollFlags::IN, label);
        } else {
            self.queue(
                opcode::RecvMulti::new(Fd(socket.as_raw_fd()), GROUP).build().user_data(label),
            );
        }
    }

    fn leave_reading(&mut self, slot: usize) {
        let Slot { input, is_leaving_input, .. } = &mut self.slots[slot];
        if *input == Some(purpose::RECEIVE) && !mem::replace(is_leaving_input, true) {
            self.cancel(purpose::RECEIVE, slot);
        }
    }

    fn await_room(&mut self, slot: usize, socket: &Socket) -> io::Result<()> {
        if !mem::replace(&mut self.slots[slot].awaits_room, true) {
            let label = label(purpose::WRITABLE, self.slots[slot].generation, slot);
            self.poll_once(socket, PollFlags::OUT, label);
        }
        Ok(())
    }

    fn send(
        &mut self,
        sends: &mut dyn ExactSizeIterator<Item = Sending<'_>>,
        results: &mut Vec<io::Result<usize>>,
    ) {
        if sends.len() == 1 {
            return results.extend(sends.map(|(socket, bytes)| socket.send(bytes)));
        }
        let (mut unfinished, mut seen) = (0, self.completed.len());
        for (socket, bytes) in sends {
            let len = bytes.len().min(i32::MAX as usize) as u32;
            let send = opcode::Send::new(Fd(socket.as_raw_fd()), bytes.as_ptr(), len)
                .flags((SendFlags::DONTWAIT | SendFlags::NOSIGNAL).bits() as i32);
            let send = send.build().user_data(label(purpose::SEND, 0, results.len()));
            results.push(Ok(0));
            unfinished += 1;
            // SAFETY: the bytes are borrowed for all of this call, which outlasts every send.
            unsafe { self.queue_borrowing(&send) };
        }
        while unfinished > 0 {
            self.enter_or_abort();
            let is_send = |it: &mut cqueue::Entry| (it.user_data() >> 56) as u8 == purpose::SEND;
            for sent in self.completed.extract_if(seen.., is_send) {
                results[sent.user_data() as u32 as usize] = usize::try_from(sent.result())
                    .map_err(|_| io::Error::from_raw_os_error(-sent.result()));
                unfinished -= 1;
            }
            seen = self.completed.len();
        }
    }

    fn wait(
        &mut self,
        timeout: Duration,
        report: &mut dyn FnMut(usize, Event<'_>),
    ) -> io::Result<Happenings> {
        if self.completed.is_empty() {
            // Should the alarm fail, not sleeping is the safe way to be on time.
            let may_sleep = self.alarm.timeout(timeout).is_none();
            self.enter(may_sleep.into())?;
        } else if !self.ring.submission().is_empty() {
            self.enter(0)?;
        }
        // Newer kernels do only about twenty receives a call, and larger turns are cheaper.
        for _ in 0..MORE_CALLS {
            if self.completed.len() < FULL_TURN && self.ring.submission().taskrun() {
                self.enter(0)?;
            }
        }
        let (mut completed, mut happenings) =
            (mem::take(&mut self.completed), Happenings::default());
        for completion in completed.drain(..) {
            self.complete(&completion, &mut happenings, report);
        }
        if self.completed.is_empty() {
            self.completed = completed;
        }
        Ok(happenings)
    }
}
