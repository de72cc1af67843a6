//! The clients that wait for prefixes. They take turns on one thread, and each freezes the data only when its
//! turn comes, so they never hold more than one frozen view.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use redkite_engine::{ClientId, Core};
use redkite_protocol::Reply;

use super::{PrefixOptions, Prefixes};
use crate::worker::{Patience, Task, Waker, Worker};

struct Running {
    client: ClientId,
    task: Task<Prefixes>,
    is_cancelled: Arc<AtomicBool>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }
}

pub(crate) struct Surveys {
    /// Before the worker, so that dropping cancels the walk before it waits for it.
    running: Option<Running>,
    waiting: VecDeque<(ClientId, PrefixOptions)>,
    /// Started on first use.
    worker: Option<Worker>,
    waker: Waker,
    has_thread: bool,
}

impl Surveys {
    pub(crate) fn new(waker: Waker, has_thread: bool) -> Self {
        Self { running: None, waiting: VecDeque::new(), worker: None, waker, has_thread }
    }

    /// Parks the caller until its rows are ready.
    pub(crate) fn request(&mut self, core: &mut Core, options: PrefixOptions) -> io::Result<()> {
        if self.worker.is_none() {
            self.worker = Some(Worker::start("prefixes", self.waker.clone(), self.has_thread)?);
        }
        self.waiting.push_back((core.caller(), options));
        core.park(None);
        Ok(())
    }

    pub(crate) fn tick(&mut self, core: &mut Core) {
        let Some(worker) = &self.worker else { return };
        worker.run_here();
        if let Some(running) = &self.running {
            let Some(prefixes) = worker.result(&running.task, Patience::Poll) else { return };
            if !running.is_cancelled.load(Ordering::Relaxed) {
                core.unpark(running.client, |out| reply(&prefixes, out));
            }
        }
        self.running = self.waiting.pop_front().map(|(client, options)| {
            let (frozen, is_cancelled) =
                (core.store.keyspace.freeze(), Arc::<AtomicBool>::default());
            let flag = is_cancelled.clone();
            let task = worker.submit(move || Prefixes::until_cancelled(frozen, &options, &flag));
            Running { client, task, is_cancelled }
        });
    }

    /// Drops the request of a client that no longer waits.
    pub(crate) fn forget(&mut self, client: ClientId) {
        self.waiting.retain(|(waiter, _)| *waiter != client);
        if let Some(running) = self.running.as_ref().filter(|running| running.client == client) {
            running.is_cancelled.store(true, Ordering::Relaxed);
        }
    }
}

fn reply(prefixes: &Prefixes, out: &mut Reply) {
    out.array(prefixes.0.len());
    for (prefix, sum) in &prefixes.0 {
        out.map(5);
        out.bulk(b"prefix");
        out.bulk(prefix);
        out.bulk(b"keys");
        out.integer(sum.keys as i64);
        out.bulk(b"bytes");
        out.integer(sum.bytes as i64);
        out.bulk(b"types");
        out.array(sum.kinds.len());
        sum.kinds.iter().for_each(|name| out.bulk(name.as_bytes()));
        out.bulk(b"ttl-share");
        out.double(sum.ttl_share());
    }
}
