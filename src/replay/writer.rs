//! The thread that writes every zone's recording, and what waits for it.

use std::{
    io, mem,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;
use prometheus::IntCounter;
use prost::Message;
use sightgrid_support::threads;

use super::{
    frames::Framer,
    recording_folder::{RecordingFolder, RecordingFolders},
    wire::{self, frame::Body},
};

const WRITE_EVERY: Duration = Duration::from_millis(500);

/// This limit is for all zones together. A disk that falls further behind ends recordings, and never holds up a tick.
const MAX_WAITING_BYTES: usize = 64 << 20;

/// A stop waits this long for a disk that hangs.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

/// A tape is one recording, which its zone's recorder shares with the writer's thread.
pub(super) struct Tape {
    path: PathBuf,
    zone: String,
    state: Mutex<TapeState>,
}

#[derive(Default)]
struct TapeState {
    framer: Framer,
    waiting: Vec<u8>,
    /// This counts all its bytes, written or not.
    bytes: u64,
    has_ended: bool,
    ends_in_panic: bool,
}

impl Tape {
    pub(super) fn new(folder: &Path, zone: &str) -> Arc<Self> {
        Arc::new(Self { path: RecordingFolder::new_path(folder, zone), zone: zone.into(), state: Mutex::default() })
    }

    pub(super) fn note_panic(&self) {
        self.state.lock().ends_in_panic = true;
    }

    pub(super) fn is_running(&self) -> bool {
        !self.state.lock().has_ended
    }
}

enum WriterTask {
    /// This is sent when a tape gets its first waiting bytes, so the queue is no longer than there are tapes.
    Write(Arc<Tape>),
    Stop(Sender<()>),
}

/// Recorders hand in their frames here.
#[derive(Clone)]
pub(crate) struct Archive {
    tasks: Sender<WriterTask>,
    waiting_bytes: Arc<AtomicUsize>,
    /// This is half a folder, so that a zone's next run does not at once push out its last.
    max_tape_bytes: u64,
    stopped_early: IntCounter,
}

impl Archive {
    pub(super) fn append(&self, tape: &Arc<Tape>, frame: &[u8]) {
        if tape.state.lock().bytes + frame.len() as u64 > self.max_tape_bytes {
            self.end(tape, "it had taken half of `recording_mib`");
        } else if self.waiting_bytes.load(Ordering::Relaxed) + frame.len() > MAX_WAITING_BYTES {
            self.end(tape, "the disk was too slow");
        } else {
            self.put(tape, frame, false);
        }
    }

    /// `cause` is empty if the zone has ended too.
    pub(super) fn end(&self, tape: &Arc<Tape>, cause: &str) {
        let end = wire::Frame { body: Some(Body::End(wire::End { stopped_because: cause.into() })) };
        if self.put(tape, &end.encode_to_vec(), true) && !cause.is_empty() {
            self.report_stop(tape, cause);
        }
    }

    fn report_stop(&self, tape: &Tape, cause: &str) {
        self.stopped_early.inc();
        log::warn!("zone {:?} is no longer recorded, in {:?}: {cause}", tape.zone, tape.path);
    }

    /// Returns whether the tape was still running.
    fn put(&self, tape: &Arc<Tape>, frame: &[u8], is_last: bool) -> bool {
        let TapeState { framer, waiting, bytes, has_ended, .. } = &mut *tape.state.lock();
        if *has_ended {
            return false;
        }
        let before = waiting.len();
        framer.put(frame, waiting);
        *has_ended = is_last;
        let added = waiting.len() - before;
        *bytes += added as u64;
        self.waiting_bytes.fetch_add(added, Ordering::Relaxed);
        if before == 0 {
            // Once the writer has stopped, so has the server.
            let _ = self.tasks.send(WriterTask::Write(tape.clone()));
        }
        true
    }

    fn write(&self, tape: &Arc<Tape>, folders_in_use: &mut RecordingFolders) {
        let (bytes, has_ended, ends_in_panic) = {
            let mut state = tape.state.lock();
            (mem::take(&mut state.waiting), state.has_ended, state.ends_in_panic)
        };
        self.waiting_bytes.fetch_sub(bytes.len(), Ordering::Relaxed);
        if bytes.is_empty() {
            return;
        }
        let recording_folder = folders_in_use.of(&tape.path);
        let outcome = recording_folder.append(&tape.path, &bytes);
        if let Err(cause) = &outcome {
            // Nothing may follow a gap, not even the last frame.
            let lost =
                mem::replace(&mut *tape.state.lock(), TapeState { has_ended: true, ..TapeState::default() }).waiting;
            self.waiting_bytes.fetch_sub(lost.len(), Ordering::Relaxed);
            self.report_stop(tape, &cause.to_string());
        }
        if has_ended || outcome.is_err() {
            recording_folder.finish(&tape.path, ends_in_panic && outcome.is_ok());
        }
    }

    fn run(&self, tasks: &Receiver<WriterTask>, mut folders_in_use: RecordingFolders) {
        let (mut due, mut next_write) = (Vec::new(), Instant::now());
        loop {
            let task = if due.is_empty() { tasks.recv().ok() } else { tasks.recv_deadline(next_write).ok() };
            if let Some(WriterTask::Write(tape)) = task {
                due.push(tape);
                continue;
            }
            next_write = Instant::now() + WRITE_EVERY;
            due.drain(..).for_each(|tape| self.write(&tape, &mut folders_in_use));
            // Dropping the sender tells whoever waits that all is written.
            if let Some(WriterTask::Stop(_done)) = task {
                return;
            }
        }
    }
}

/// Dropping the writer writes what is waiting.
pub(crate) struct Writer {
    pub(crate) archive: Archive,
}

impl Writer {
    /// Each of `folders` is made if need be, and kept to `max_bytes` of recordings.
    pub(crate) fn start<'a>(
        folders: impl IntoIterator<Item = &'a Path>,
        max_bytes: u64,
        stopped_early: IntCounter,
    ) -> io::Result<Self> {
        let folders_in_use = RecordingFolders::open(folders, max_bytes)?;
        let (sender, tasks) = crossbeam_channel::unbounded();
        let archive =
            Archive { tasks: sender, waiting_bytes: Arc::default(), max_tape_bytes: max_bytes / 2, stopped_early };
        let own = archive.clone();
        threads::spawn_vital("recorder".into(), move || own.run(&tasks, folders_in_use))?;
        Ok(Self { archive })
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let (done, is_done) = crossbeam_channel::bounded(0);
        if self.archive.tasks.send(WriterTask::Stop(done)).is_ok()
            && is_done.recv_timeout(STOP_TIMEOUT).is_err_and(|error| error.is_timeout())
        {
            log::warn!("the recordings lack their ends, because the disk is not answering");
        }
    }
}
