//! The part of a running zone that other threads may touch.

use std::{
    mem,
    sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::zone::{Batch, Input, Post};

/// A loop that has yet to write this many of a zone's batches is sent only what cannot wait.
const BATCHES_IN_FLIGHT: usize = 2;

/// What may wait for a zone of other zones' posts, each counted with a little for its envelope.
const POST_BYTES: usize = 16 << 20;
const ENVELOPE_BYTES: usize = 128;

/// The batches that travel between a zone and one event loop.
#[derive(Default)]
struct Lane {
    in_flight: usize,
    spare: Option<Batch>,
}

/// Makes sure of a tick that starts after the call.
pub(super) type Waker = Box<dyn Fn() + Send + Sync>;

struct Inbox {
    inputs: Vec<Input>,
    /// A zone that is awake finds its inputs at its next tick, so adding to them wakes no thread.
    is_asleep: bool,
}

pub(crate) struct ZonePort {
    born: Instant,
    inbox: Mutex<Inbox>,
    wake: Waker,
    collections: AtomicU32,
    post_bytes: AtomicUsize,
    retired: AtomicBool,
    lanes: Mutex<Vec<Lane>>,
}

impl ZonePort {
    pub(super) fn new(lanes: usize, wake: Waker) -> Self {
        Self {
            born: Instant::now(),
            inbox: Mutex::new(Inbox { inputs: Vec::new(), is_asleep: true }),
            wake,
            collections: AtomicU32::new(0),
            post_bytes: AtomicUsize::new(0),
            retired: AtomicBool::new(false),
            lanes: Mutex::new((0..lanes).map(|_| Lane::default()).collect()),
        }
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
    }

    /// Returns whether there was room.
    pub(super) fn submit_post(&self, post: &Post) -> bool {
        let has_room =
            self.post_bytes.fetch_add(post.message.payload.len() + ENVELOPE_BYTES, Ordering::Relaxed) < POST_BYTES;
        self.submit(has_room.then(|| Input::Post(Box::new(post.clone()))));
        has_room
    }

    pub(crate) fn submit(&self, inputs: impl IntoIterator<Item = Input>) {
        let mut inbox = self.inbox.lock();
        inbox.inputs.extend(inputs);
        if mem::take(&mut inbox.is_asleep) {
            drop(inbox);
            (self.wake)();
        }
    }

    /// Returns `false` if inputs have come since the tick began.
    pub(super) fn fall_asleep(&self) -> bool {
        let mut inbox = self.inbox.lock();
        inbox.is_asleep = inbox.inputs.is_empty();
        inbox.is_asleep
    }

    /// Changes each time the zone takes its inputs, which gives every sender its credit back.
    pub(crate) fn collections(&self) -> u32 {
        self.collections.load(Ordering::Relaxed)
    }

    pub(crate) fn recycle(&self, lane: usize, mut batch: Batch) {
        batch.clear();
        let lane = &mut self.lanes.lock()[lane];
        lane.in_flight -= 1;
        lane.spare = Some(batch);
    }

    /// Trades an empty list for the inputs, and readies `batches` for a tick.
    pub(super) fn collect(&self, inputs: &mut Vec<Input>, batches: &mut [Batch]) {
        *inputs = mem::replace(&mut *self.inbox.lock(), Inbox { inputs: mem::take(inputs), is_asleep: false }).inputs;
        self.post_bytes.store(0, Ordering::Relaxed);
        self.collections.fetch_add(1, Ordering::Relaxed);
        for (lane, batch) in self.lanes.lock().iter_mut().zip(batches) {
            if let Some(spare) = lane.spare.take() {
                *batch = spare;
            }
            batch.congested = lane.in_flight >= BATCHES_IN_FLIGHT;
        }
    }

    pub(super) fn note_in_flight(&self, lane: usize) {
        self.lanes.lock()[lane].in_flight += 1;
    }
}
