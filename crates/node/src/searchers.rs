//! The threads of long queries, and of commands that go to every shard.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use redkite_engine::{Core, LongAnswer};

use crate::cluster::{Cluster, Round, Runner};
use crate::dial::Dialer;
use crate::worker::{Patience, Task, Waker, Worker};

/// They only wait for the shards, and each keeps a connection to every one.
const ERRAND_THREADS: usize = 8;

/// Errands have threads of their own, since a shard may need a query thread to answer one.
pub(crate) struct Searchers {
    queries: Pool,
    errands: Pool,
}

/// Threads that start when they are first needed, and take one job at a time.
struct Pool {
    name: &'static str,
    threads: Vec<Thread>,
    waker: Waker,
}

struct Thread {
    worker: Worker,
    task: Option<Task<LongAnswer>>,
    runner: Arc<Mutex<Runner>>,
}

impl Searchers {
    pub(crate) fn new(waker: &Waker) -> Self {
        let pool = |name| Pool { name, threads: Vec::new(), waker: waker.clone() };
        Self { queries: pool("search"), errands: pool("search-shards") }
    }

    pub(crate) fn tick(
        &mut self,
        core: &mut Core,
        freer: &Worker,
        cluster: Option<&Cluster>,
        dialer: &Dialer,
    ) {
        if let Some(garbage) = core.take_index_garbage() {
            freer.detach(move || drop(garbage));
        }
        self.queries.collect(core);
        while self.queries.has_room(core.config().search_workers as usize)
            && let Some(query) = core.next_long_query()
        {
            self.queries.start(core, move |_| {
                let started = Instant::now();
                query.run(&|| started.elapsed())
            });
        }
        let Some(cluster) = cluster else { return };
        self.errands.collect(core);
        while self.errands.has_room(ERRAND_THREADS)
            && let Some(errand) = core.next_errand()
        {
            let (shards, config) =
                (cluster.shards(&errand, core.config()), Arc::new(core.config().clone()));
            let round = Round { shards, dialer: dialer.clone(), config };
            self.errands.start(core, move |runner| {
                let replies = runner
                    .map_or(Err("ERR Cannot start a thread".into()), |it| it.run(&errand, &round));
                errand.finish(replies)
            });
        }
    }
}

impl Pool {
    fn collect(&mut self, core: &mut Core) {
        for Thread { worker, task, .. } in &mut self.threads {
            if let Some(answer) = task.as_ref().and_then(|it| worker.result(it, Patience::Poll)) {
                *task = None;
                core.finish_long_query(answer);
            }
        }
    }

    fn has_room(&self, most: usize) -> bool {
        self.threads.len() < most || self.threads.iter().any(|thread| thread.task.is_none())
    }

    /// If no thread can be started, `job` runs here, and is given no connections.
    fn start(
        &mut self,
        core: &mut Core,
        job: impl FnOnce(Option<&mut Runner>) -> LongAnswer + Send + 'static,
    ) {
        if self.threads.iter().all(|thread| thread.task.is_some()) {
            match Worker::start(self.name, self.waker.clone(), true) {
                Ok(worker) => {
                    self.threads.push(Thread { worker, task: None, runner: Arc::default() })
                }
                Err(error) => tracing::warn!("Cannot start a thread for search: {error}"),
            }
        }
        let Some(thread) = self.threads.iter_mut().find(|thread| thread.task.is_none()) else {
            return core.finish_long_query(job(None));
        };
        let runner = thread.runner.clone();
        let run = move || job(Some(&mut runner.lock().unwrap_or_else(PoisonError::into_inner)));
        thread.task = Some(thread.worker.submit(run));
    }
}
