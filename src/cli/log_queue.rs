//! Writes the log on a thread of its own, so that no other thread waits for whoever reads standard error.

use std::{
    collections::VecDeque,
    io::{self, Write},
    mem,
    sync::Arc,
    thread,
    time::Duration,
};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::metrics::LOG_LINES_DROPPED;

const MAX_QUEUED_BYTES: usize = 1 << 20;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
struct State {
    lines: VecDeque<Vec<u8>>,
    /// This includes the line that is being written.
    bytes: usize,
    /// The dropped lines that the log has not mentioned yet.
    unreported: u64,
}

impl State {
    fn count_dropped_line(&mut self) {
        self.unreported += 1;
        LOG_LINES_DROPPED.inc();
    }
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

/// The lines that wait for standard error. A line that does not fit is dropped and counted.
#[derive(Clone)]
pub(super) struct LogQueue(Arc<Shared>);

impl LogQueue {
    pub(super) fn start() -> io::Result<Self> {
        let queue = Self(Arc::default());
        let writer = queue.clone();
        thread::Builder::new().name("log".into()).spawn(move || writer.write_lines())?;
        Ok(queue)
    }

    pub(super) fn push(&self, line: Vec<u8>) {
        let mut state = self.0.state.lock();
        if state.bytes >= MAX_QUEUED_BYTES {
            state.count_dropped_line();
            return;
        }
        state.bytes += line.len();
        state.lines.push_back(line);
        self.0.changed.notify_all();
    }

    /// Waits until every line is written, but not for long.
    pub(super) fn drain(&self) {
        self.0.changed.wait_while_for(&mut self.0.state.lock(), |state| state.bytes > 0, FLUSH_TIMEOUT);
    }

    fn write_lines(&self) {
        // An old Windows console takes colours as calls, and this turns the escape codes into those.
        let mut stderr = anstream::AutoStream::always(io::stderr());
        let mut state = self.0.state.lock();
        loop {
            let Some(line) = state.lines.pop_front() else {
                self.0.changed.wait(&mut state);
                continue;
            };
            if MutexGuard::unlocked(&mut state, || stderr.write_all(&line)).is_err() {
                state.count_dropped_line();
            } else if state.unreported > 0 && state.bytes - line.len() < MAX_QUEUED_BYTES / 2 {
                let count = mem::take(&mut state.unreported);
                MutexGuard::unlocked(&mut state, || {
                    log::error!("{count} lines of the log were dropped, because standard error did not take them");
                });
            }
            state.bytes -= line.len();
            self.0.changed.notify_all();
        }
    }
}

/// `env_logger` writes each record in one call, and flushes after it, so flushing must not wait.
impl Write for LogQueue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.push(line.into());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
