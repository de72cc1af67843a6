//! The thread that compresses values for the engine.

use std::time::{Duration, Instant};

use redkite_engine::{CompressionJob, Core};

use crate::worker::{Patience, Task, Worker};

pub(crate) struct Compressor {
    pub(super) worker: Worker,
    task: Option<Task<(CompressionJob, Duration)>>,
    /// Whether the node's clock is the real one. Under any other, a job takes no time.
    is_timed: bool,
}

impl Compressor {
    pub(super) fn new(worker: Worker, is_timed: bool) -> Self {
        Self { worker, task: None, is_timed }
    }

    /// Gives back a finished job, and starts the next. Returns whether it did either.
    #[inline]
    pub(crate) fn tick(&mut self, core: &mut Core) -> bool {
        let finished = self.task.as_ref().and_then(|task| self.worker.result(task, Patience::Poll));
        let has_finished = finished.is_some();
        if let Some((job, time)) = finished {
            self.task = None;
            core.finish_compression_job(job, if self.is_timed { time } else { Duration::ZERO });
        }
        let Some(mut job) = core.take_compression_job() else { return has_finished };
        self.task = Some(self.worker.submit(move || {
            let started = Instant::now();
            job.run();
            (job, started.elapsed())
        }));
        true
    }
}
