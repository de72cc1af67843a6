//! Threads that run jobs in order.
//!
//! A job owns what it works on, and gives it back through its [`Task`]. The waker is called after
//! the result is stored, so an owner that polls whenever it is woken never misses one.

use std::collections::VecDeque;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::PoisonError;

// The standard library's here, and loom's where the tests include this file.
use super::sync::{Arc, Condvar, Mutex, MutexGuard};
use super::thread;

pub(crate) type Waker = std::sync::Arc<dyn Fn() + Send + Sync>;
type Job = Box<dyn FnOnce() + Send>;

/// A value that one thread changes while another may be waiting for it to.
struct Watched<T> {
    value: Mutex<T>,
    changed: Condvar,
}

impl<T> Watched<T> {
    fn new(value: T) -> Arc<Self> {
        Arc::new(Self { value: Mutex::new(value), changed: Condvar::new() })
    }

    fn lock(&self) -> MutexGuard<'_, T> {
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut T)) {
        change(&mut self.lock());
        self.changed.notify_one();
    }

    fn wait_for<R>(&self, mut take: impl FnMut(&mut T) -> Option<R>) -> R {
        let mut value = self.lock();
        loop {
            if let Some(taken) = take(&mut value) {
                return taken;
            }
            value = self.changed.wait(value).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

/// One thread and its queue. Dropping it waits for the queued jobs.
pub(crate) struct Worker {
    /// `None` tells the thread to end.
    queue: Arc<Watched<VecDeque<Option<Job>>>>,
    thread: Option<thread::JoinHandle<()>>,
    waker: Waker,
}

/// The result of a job, once it has run. A job's panic resumes where its result is taken.
#[must_use]
pub(crate) struct Task<T>(Arc<Watched<Option<std::thread::Result<T>>>>);

impl Worker {
    pub(crate) fn start(name: &str, waker: Waker, has_thread: bool) -> io::Result<Self> {
        let queue = Watched::new(VecDeque::<Option<Job>>::new());
        let jobs = Arc::clone(&queue);
        let run = move || {
            while let Some(job) = jobs.wait_for(VecDeque::pop_front) {
                job();
            }
        };
        let thread = has_thread.then(|| thread::Builder::new().name(name.to_owned()).spawn(run));
        Ok(Self { queue, thread: thread.transpose()?, waker })
    }

    /// Queues a job whose end nobody needs to hear of.
    pub(crate) fn detach(&self, job: impl FnOnce() + Send + 'static) {
        self.queue.change(|queue| queue.push_back(Some(Box::new(job))));
    }

    pub(crate) fn submit<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Task<T> {
        let (result, wake) = (Watched::new(None), self.waker.clone());
        let task = Task(Arc::clone(&result));
        self.detach(move || {
            let outcome = panic::catch_unwind(AssertUnwindSafe(job));
            result.change(|result| *result = Some(outcome));
            wake();
        });
        task
    }

    /// The result of one of this worker's tasks, if it is ready or worth waiting for. Each result
    /// is given once.
    pub(crate) fn result<T>(&self, task: &Task<T>, patience: Patience) -> Option<T> {
        let outcome = match patience {
            Patience::Poll => task.0.lock().take()?,
            Patience::Wait => {
                while self.run_here() {}
                task.0.wait_for(Option::take)
            }
        };
        Some(outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    }

    /// Runs the next job of a worker that has no thread, and says whether there was one.
    pub(crate) fn run_here(&self) -> bool {
        let job = self.thread.is_none().then(|| self.queue.lock().pop_front());
        job.flatten().flatten().map(|job| job()).is_some()
    }
}

/// Whether to block for a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Patience {
    Poll,
    Wait,
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take() {
            self.queue.change(|queue| queue.push_back(None));
            let _ = thread.join();
        }
    }
}
