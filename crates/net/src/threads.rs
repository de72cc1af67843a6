//! Reactors on threads of their own.

use std::io;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::mailbox::Mailbox;
use crate::message::{Notice, Order};
use crate::reactor::Reactor;
use crate::vigil::Vigil;

/// How often an idle reactor wakes, to free its spare buffers.
const LONGEST_SLEEP: Duration = Duration::from_millis(250);

/// The owner's end of a reactor's thread.
pub struct Remote {
    inbox: Arc<Mailbox<Order>>,
    /// This turn's orders, which are sent together.
    pub orders: Vec<Order>,
    thread: Option<JoinHandle<()>>,
}

impl Remote {
    /// Starts a thread, which builds its reactor with `open`.
    pub fn start(
        index: usize,
        open: impl FnOnce() -> io::Result<Reactor> + Send + 'static,
        outbox: Arc<Mailbox<Notice>>,
    ) -> io::Result<Self> {
        let (report, started) = mpsc::channel();
        let run = move || match open() {
            Err(error) => drop(report.send(Err(error))),
            Ok(reactor) => {
                let bell = reactor.bell();
                let inbox = Arc::new(Mailbox::new(move || bell()));
                if report.send(Ok(inbox.clone())).is_ok() {
                    serve(reactor, &inbox, &outbox).expect("a reactor can wait for its sockets");
                }
            }
        };
        let thread = thread::Builder::new().name(format!("io-{}", index + 1)).spawn(run)?;
        let inbox = started.recv().map_err(io::Error::other)??;
        Ok(Self { inbox, orders: Vec::new(), thread: Some(thread) })
    }

    pub fn hand_over(&mut self) {
        self.inbox.send(&mut self.orders);
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.orders.push(Order::Stop);
        self.hand_over();
        if let Some(Err(panic)) = self.thread.take().map(JoinHandle::join)
            && !thread::panicking()
        {
            std::panic::resume_unwind(panic);
        }
    }
}

fn serve(mut reactor: Reactor, inbox: &Mailbox<Order>, outbox: &Mailbox<Notice>) -> io::Result<()> {
    let (mut orders, mut vigil) = (Vec::new(), Vigil::default());
    while !reactor.is_stopped {
        let may_sleep = !reactor.has_work() && !vigil.is_kept(Instant::now) && inbox.may_sleep();
        reactor.poll(if may_sleep { LONGEST_SLEEP } else { Duration::ZERO })?;
        inbox.take(&mut orders);
        if !orders.is_empty() {
            vigil.note_answer();
        }
        orders.drain(..).for_each(|order| reactor.obey(order));
        reactor.collect();
        let awaits_answer = matches!(reactor.notices.last(), Some(Notice::Requests(..)));
        // Before the writes, so that the owner works meanwhile.
        outbox.send(&mut reactor.notices);
        if awaits_answer {
            vigil.note_hand_over(Instant::now);
        }
        reactor.flush();
    }
    Ok(())
}
