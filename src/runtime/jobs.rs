//! The threads that run one zone's jobs. Each zone has its own, so that one whose jobs hang starves no other,
//! and they exist only while there is work.

use std::{
    collections::VecDeque,
    panic::{self, AssertUnwindSafe},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use sightgrid_zone::{Input, Job, JobError};

use super::ZonePort;

const MAX_THREADS: usize = 16;

/// Less than the zone's timeout, so that no job starts after the rules have been told that it failed.
const MAX_WAIT: Duration = Duration::from_secs(20);

#[derive(Default)]
struct Queue {
    /// The zone bounds it.
    jobs: VecDeque<(Instant, Job)>,
    threads: usize,
}

pub(super) struct JobPool {
    queue: Mutex<Queue>,
    port: Arc<ZonePort>,
    is_recorded: bool,
}

impl JobPool {
    pub(super) fn new(port: Arc<ZonePort>, is_recorded: bool) -> Arc<Self> {
        Arc::new(Self { queue: Mutex::default(), port, is_recorded })
    }

    pub(super) fn run(self: &Arc<Self>, job: Job) {
        let (mut queue, pool) = (self.queue.lock(), self.clone());
        queue.jobs.push_back((Instant::now(), job));
        if queue.threads < MAX_THREADS {
            match thread::Builder::new().name("job".into()).spawn(move || pool.work()) {
                Ok(_) => queue.threads += 1,
                Err(error) => log::warn!("a job has to wait for a thread: {error}"),
            }
        }
    }

    fn work(&self) {
        while let Some((queued_at, job)) = self.next() {
            let result = match queued_at.elapsed() < MAX_WAIT {
                true => panic::catch_unwind(AssertUnwindSafe(|| (job.work)(self.is_recorded)))
                    .map_err(|_| JobError::Panicked),
                false => Err(JobError::Busy),
            };
            self.port.submit([Input::JobDone(job.id, result)]);
        }
    }

    fn next(&self) -> Option<(Instant, Job)> {
        let mut queue = self.queue.lock();
        let job = queue.jobs.pop_front().filter(|_| !self.port.is_retired());
        queue.threads -= usize::from(job.is_none());
        job
    }
}
