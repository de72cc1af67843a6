//! The owner's end of every connection.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, mem, thread};

use anyhow::{Context, Result};
use redkite_config::{Config, IoBackend};
use redkite_protocol::ParserLimits;
use tracing::info;

use crate::driver::{Bell, Driver, Kind, Rehearsal, Understudy};
use crate::listeners::{Arrival, Listeners};
use crate::mailbox::{Mailbox, transfer};
use crate::message::{Answer, Notice, Order, Token};
use crate::reactor::Reactor;
use crate::threads::Remote;

/// How long an exit waits for the reactors to send the last replies.
const LAST_WRITES: Duration = Duration::from_millis(200);
/// The most threads that `io-threads auto` takes. By then the owner is the limit.
const MOST_AUTOMATIC_THREADS: usize = 16;

/// The connections, as the thread that runs their requests sees them.
///
/// Each turn of that thread [waits](Self::wait), handles the [notices](Self::next_notice),
/// [answers](Self::answer), and [flushes](Self::flush).
pub struct Hub {
    reactors: Reactors,
    backend: &'static str,
    listeners: Listeners,
    notices: VecDeque<Notice>,
    waker: Waker,
}

enum Reactors {
    InLine(Box<Reactor>),
    Threads {
        /// A connection belongs to the one at its token, modulo their number.
        remotes: Vec<Remote>,
        inbox: Arc<Mailbox<Notice>>,
        /// A driver with no sockets, for the owner to sleep in.
        bed: Box<dyn Driver>,
    },
}

/// Ends [`Hub::wait`] from any thread.
#[derive(Clone)]
pub struct Waker {
    bell: Bell,
    has_rung: Arc<AtomicBool>,
}

impl Waker {
    /// Ends the present wait, or else the next.
    pub fn wake(&self) {
        self.has_rung.store(true, Ordering::Release);
        (self.bell)();
    }
}

impl Hub {
    /// Starts listening, with the reactors that `io-threads` and `io-backend` ask for.
    pub fn open(config: &Config) -> Result<Self> {
        let listeners = Listeners::open(config)?;
        let threads = thread_count(config);
        let start = |kind| Reactors::start(kind, threads - 1, &listeners).map(|it| (kind, it));
        let (kind, reactors) = match config.io_backend {
            IoBackend::Mio => start(Kind::Poll)?,
            IoBackend::Uring => start(Kind::Ring).context(
                "cannot use io_uring, which needs Linux 6.1 and which containers often forbid; \
                 io-backend auto would do without",
            )?,
            _ => start(Kind::Ring).or_else(|error| {
                info!("Doing without io_uring: {error}");
                start(Kind::Poll)
            })?,
        };
        let plural = if threads == 1 { "" } else { "s" };
        info!("Serving sockets through {}, with {threads} thread{plural} in all", kind.name());
        Ok(Self::new(reactors, kind.name(), listeners))
    }

    /// A hub for measuring the owner, with a reactor's thread for each of `clients` and nothing to
    /// listen on. Its first notices are the arrivals of that many `connections`, which lie in memory.
    ///
    /// # Panics
    /// If there are no clients.
    pub fn rehearse(
        clients: impl ExactSizeIterator<Item = Box<dyn Understudy>>,
        connections: usize,
    ) -> io::Result<Self> {
        let count = clients.len();
        assert!(count > 0, "a rehearsal needs a reactor");
        let opener =
            |clients| move || Reactor::new(Box::new(Rehearsal::new(clients)?), count, None);
        let reactors = Reactors::on_threads(clients.map(opener).collect())?;
        let mut hub = Self::new(reactors, "memory", Listeners::none()?);
        for _ in 0..connections {
            hub.notices.push_back(Notice::Arrived(Box::new(Arrival::unconnected()?)));
        }
        Ok(hub)
    }

    fn new(reactors: Reactors, backend: &'static str, listeners: Listeners) -> Self {
        let bell = match &reactors {
            Reactors::InLine(reactor) => reactor.bell(),
            Reactors::Threads { bed, .. } => bed.bell(),
        };
        let waker = Waker { bell, has_rung: Arc::default() };
        Self { reactors, backend, listeners, notices: VecDeque::new(), waker }
    }

    /// The system's interface that is in use: `io_uring`, `epoll` or `kqueue`.
    pub fn backend(&self) -> &'static str {
        self.backend
    }

    /// The threads in all, counting the owner.
    pub fn threads(&self) -> usize {
        match &self.reactors {
            Reactors::InLine(_) => 1,
            Reactors::Threads { remotes, .. } => remotes.len() + 1,
        }
    }

    /// The listening sockets, for following a change of settings.
    pub fn listeners(&self) -> &Listeners {
        &self.listeners
    }

    /// Lets other threads end a wait.
    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Whether a [`Waker`] has rung since the last call.
    #[inline]
    pub fn take_wakeup(&mut self) -> bool {
        let has_rung = &self.waker.has_rung;
        has_rung.load(Ordering::Relaxed) && has_rung.swap(false, Ordering::Acquire)
    }

    /// Gathers notices, waiting for up to `timeout` if there are none.
    pub fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        // A wait inside a turn may have used up the bell of a wake-up that is yet to be taken.
        let is_due = !self.notices.is_empty() || self.waker.has_rung.load(Ordering::Relaxed);
        let timeout = if is_due { Duration::ZERO } else { timeout };
        let mut notices = Vec::from(mem::take(&mut self.notices));
        let outcome = self.reactors.gather(timeout, &mut notices);
        self.notices = notices.into();
        outcome
    }

    /// The oldest of the gathered notices.
    #[inline]
    pub fn next_notice(&mut self) -> Option<Notice> {
        self.notices.pop_front()
    }

    /// The gathered notices, oldest first, for looking ahead.
    #[inline]
    pub fn notices(&self) -> impl ExactSizeIterator<Item = &Notice> + Clone {
        self.notices.iter()
    }

    /// Starts serving a connection under a `token` that no other has. TCP checks that the peer is
    /// alive after `keepalive` seconds of silence, unless that is 0.
    pub fn admit(
        &mut self,
        token: Token,
        arrival: Box<Arrival>,
        limits: ParserLimits,
        keepalive: u64,
    ) {
        self.order(token, Order::Admit { token, arrival, limits, keepalive });
    }

    /// Sends a connection `error`, outside any TLS, and closes it.
    pub fn refuse(&mut self, arrival: Box<Arrival>, error: &'static str) {
        self.order(0, Order::Refuse(arrival, error));
    }

    /// Queues an answer for the next [`flush`](Self::flush). A closed connection ignores it.
    #[inline]
    pub fn answer(&mut self, token: Token, answer: Answer) {
        self.order(token, Order::Answer(token, answer));
    }

    #[inline]
    fn order(&mut self, token: Token, order: Order) {
        match &mut self.reactors {
            Reactors::InLine(reactor) => reactor.obey(order),
            Reactors::Threads { remotes, .. } => {
                let index = token as u32 % remotes.len() as u32;
                remotes[index as usize].orders.push(order);
            }
        }
    }

    /// Has the reactors act on this turn's answers.
    pub fn flush(&mut self) {
        match &mut self.reactors {
            Reactors::InLine(reactor) => reactor.flush(),
            Reactors::Threads { remotes, .. } => remotes.iter_mut().for_each(Remote::hand_over),
        }
    }

    /// Stops listening, and waits a moment for the answers so far to be written. The connections
    /// stay open until the hub is dropped.
    pub fn finish(&mut self) {
        self.listeners.close();
        let (confirmation, confirmed) = mpsc::channel();
        for token in 0..self.threads() {
            self.order(token, Order::Confirm(confirmation.clone()));
        }
        drop(confirmation);
        self.flush();
        // It ends early once every reactor has dropped its sender.
        let _ = confirmed.recv_timeout(LAST_WRITES);
    }
}

impl Reactors {
    fn start(kind: Kind, count: usize, listeners: &Listeners) -> io::Result<Self> {
        let opener = |index| {
            let listeners = (index == 0).then(|| listeners.clone());
            move || Reactor::new(kind.open()?, count.max(1), listeners)
        };
        match count {
            0 => Ok(Self::InLine(Box::new(opener(0)()?))),
            _ => Self::on_threads((0..count).map(opener).collect()),
        }
    }

    fn on_threads(
        openers: Vec<impl FnOnce() -> io::Result<Reactor> + Send + 'static>,
    ) -> io::Result<Self> {
        let bed = Kind::Poll.open()?;
        let bell = bed.bell();
        let inbox = Arc::new(Mailbox::new(move || bell()));
        // The first accepts, and so starts last: nobody is accepted by a start that fails.
        let start = |(index, open)| Remote::start(index, open, inbox.clone());
        let mut remotes: Vec<_> =
            openers.into_iter().enumerate().rev().map(start).collect::<io::Result<_>>()?;
        remotes.reverse();
        Ok(Self::Threads { remotes, inbox, bed })
    }

    fn gather(&mut self, timeout: Duration, notices: &mut Vec<Notice>) -> io::Result<()> {
        match self {
            Self::InLine(reactor) => {
                reactor.poll(timeout)?;
                reactor.collect();
                transfer(&mut reactor.notices, notices);
            }
            Self::Threads { inbox, bed, .. } => {
                if !timeout.is_zero() && inbox.may_sleep() {
                    bed.wait(timeout, &mut |_, _| {})?;
                }
                inbox.take(notices);
            }
        }
        Ok(())
    }
}

/// The threads in all that `io-threads` stands for. `auto` heeds CPU affinity and a container's quota.
pub fn thread_count(config: &Config) -> usize {
    match config.io_threads {
        0 => automatic_threads(thread::available_parallelism().map_or(1, NonZero::get)),
        threads => threads,
    }
}

/// One reactor does no more than the owner alone would, so threads start at two reactors. A core is
/// left for the kernel's share of the network, and for saving.
fn automatic_threads(cores: usize) -> usize {
    if cores < 4 { 1 } else { (cores - 1).min(MOST_AUTOMATIC_THREADS) }
}

#[test]
fn threads_start_at_four_cores() {
    assert_eq!([1, 2, 3, 4, 8, 16, 96].map(automatic_threads), [1, 1, 1, 3, 7, 15, 16]);
}
