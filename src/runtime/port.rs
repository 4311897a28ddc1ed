//! The part of a running zone that other threads may touch.

use std::{
    collections::VecDeque,
    mem,
    sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use parking_lot::{Mutex, MutexGuard};
use sightgrid_support::clock;
use sightgrid_zone::{Batch, Engine, Input, Post};

use super::Reading;
use crate::protocol::ZoneInfo;

/// A loop that has yet to write this many of a zone's batches is sent only what cannot wait.
const BATCHES_IN_FLIGHT: usize = 2;

/// What may wait for a zone of other zones' posts, each counted with a little for its envelope.
const POST_BYTES: usize = 16 << 20;
const ENVELOPE_BYTES: usize = 128;

const MAX_PROBES: usize = 64;

/// A look at a zone between two ticks.
pub(crate) type Probe = Box<dyn FnOnce(&Engine) + Send>;

/// The batches that travel between a zone and one event loop.
#[derive(Default)]
struct Lane {
    in_flight: usize,
    spare: Option<Batch>,
    sending: Duration,
    /// The zone is to be woken when no batch is in flight.
    is_awaited: bool,
}

/// Makes sure of a tick that starts after the call.
pub(super) type Waker = Box<dyn Fn() + Send + Sync>;

#[derive(Default)]
struct Inbox {
    inputs: Vec<Input>,
    probes: VecDeque<Probe>,
    /// A tick has been asked for, as it is not by a probe.
    is_called: bool,
    /// The zone has had its last tick.
    is_over: bool,
    /// A zone that is awake finds its inputs at its next tick, so adding to them wakes no thread.
    is_asleep: bool,
}

pub(crate) struct ZonePort {
    pub(crate) info: ZoneInfo,
    pub(crate) reading: Mutex<Reading>,
    born: Instant,
    inbox: Mutex<Inbox>,
    wake: Waker,
    collections: AtomicU32,
    post_bytes: AtomicUsize,
    retired: AtomicBool,
    lanes: Mutex<Vec<Lane>>,
}

impl ZonePort {
    pub(super) fn new(info: ZoneInfo, lanes: usize, wake: Waker) -> Self {
        Self {
            info,
            reading: Mutex::default(),
            born: clock::now(),
            inbox: Mutex::new(Inbox { is_asleep: true, ..Inbox::default() }),
            wake,
            collections: AtomicU32::new(0),
            post_bytes: AtomicUsize::new(0),
            retired: AtomicBool::new(false),
            lanes: Mutex::new((0..lanes).map(|_| Lane::default()).collect()),
        }
    }

    /// What becomes of the zone if it fails.
    pub(super) fn fate(&self) -> &'static str {
        if self.info.is_instance() { "closes" } else { "restarts" }
    }

    /// The zone's clock.
    pub(crate) fn time_ms(&self, at: Instant) -> u64 {
        at.saturating_duration_since(self.born).as_millis() as u64
    }

    pub(super) fn instant(&self, time_ms: u64) -> Option<Instant> {
        self.born.checked_add(Duration::from_millis(time_ms))
    }

    /// Whether this run of the zone has failed, so that nothing that it still says counts.
    pub(crate) fn is_retired(&self) -> bool {
        self.retired.load(Ordering::Acquire)
    }

    pub(super) fn retire(&self) {
        self.retired.store(true, Ordering::Release);
        self.end();
    }

    /// Returns whether there was room.
    pub(super) fn submit_post(&self, post: &Post) -> bool {
        let has_room =
            self.post_bytes.fetch_add(post.message.payload.len() + ENVELOPE_BYTES, Ordering::Relaxed) < POST_BYTES;
        if has_room {
            self.submit([Input::Post(Box::new(post.clone()))]);
        }
        has_room
    }

    pub(crate) fn submit(&self, inputs: impl IntoIterator<Item = Input>) {
        let mut inbox = self.inbox.lock();
        inbox.inputs.extend(inputs);
        inbox.is_called = true;
        self.rouse(inbox);
    }

    /// It runs after a tick that has had every earlier input. It is dropped if too many wait, or the zone ends.
    pub(crate) fn probe(&self, probe: Probe) {
        let mut inbox = self.inbox.lock();
        if inbox.probes.len() < MAX_PROBES && !inbox.is_over {
            inbox.probes.push_back(probe);
            self.rouse(inbox);
        }
    }

    pub(crate) fn is_over(&self) -> bool {
        self.inbox.lock().is_over
    }

    pub(super) fn end(&self) {
        let mut inbox = self.inbox.lock();
        inbox.is_over = true;
        inbox.probes.clear();
    }

    fn rouse(&self, mut inbox: MutexGuard<'_, Inbox>) {
        if mem::take(&mut inbox.is_asleep) {
            drop(inbox);
            (self.wake)();
        }
    }

    /// Returns `false` if inputs or probes have come since the tick began.
    pub(super) fn fall_asleep(&self) -> bool {
        let mut inbox = self.inbox.lock();
        inbox.is_asleep = !inbox.is_called && inbox.probes.is_empty();
        inbox.is_asleep
    }

    /// Changes each time the zone takes its inputs, which gives every sender its credit back.
    pub(crate) fn collections(&self) -> u32 {
        self.collections.load(Ordering::Relaxed)
    }

    pub(crate) fn recycle(&self, lane: usize, mut batch: Batch, sent_in: Duration) {
        batch.clear();
        let mut lanes = self.lanes.lock();
        let lane = &mut lanes[lane];
        lane.in_flight -= 1;
        lane.spare = Some(batch);
        lane.sending += sent_in;
        if lane.in_flight == 0 && mem::take(&mut lane.is_awaited) {
            drop(lanes);
            (self.wake)();
        }
    }

    /// Returns whether a loop is still sending. If so, the zone is woken once that one has finished.
    pub(super) fn wake_when_sent(&self) -> bool {
        let mut lanes = self.lanes.lock();
        let Some(lane) = lanes.iter_mut().find(|lane| lane.in_flight > 0) else { return false };
        lane.is_awaited = true;
        true
    }

    /// Trades an empty list for the inputs, and likewise for the probes. Returns whether a tick was asked for.
    pub(super) fn collect(&self, inputs: &mut Vec<Input>, probes: &mut VecDeque<Probe>) -> bool {
        let mut inbox = self.inbox.lock();
        mem::swap(inputs, &mut inbox.inputs);
        if probes.is_empty() {
            mem::swap(probes, &mut inbox.probes);
        }
        inbox.is_asleep = false;
        self.post_bytes.store(0, Ordering::Relaxed);
        self.collections.fetch_add(1, Ordering::Relaxed);
        mem::take(&mut inbox.is_called)
    }

    /// Readies `batches` for a tick. Returns how long the loops have spent on earlier ones since the last call.
    pub(super) fn ready(&self, batches: &mut [Batch]) -> Duration {
        let mut sending = Duration::ZERO;
        for (lane, batch) in self.lanes.lock().iter_mut().zip(batches) {
            if let Some(spare) = lane.spare.take() {
                *batch = spare;
            }
            batch.congested = lane.in_flight >= BATCHES_IN_FLIGHT;
            sending += mem::take(&mut lane.sending);
        }
        sending
    }

    pub(super) fn note_in_flight(&self, lane: usize) {
        self.lanes.lock()[lane].in_flight += 1;
    }
}
