//! A service's hold on one connection, and on all of a loop's.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use sightgrid_support::clock;
use slab::Slab;

use super::{
    Limits, LinkId, Transport,
    connection::{Connection, Phase},
    websocket,
};

/// The clock holds the time at which the loop last woke.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    born: Instant,
    pub(crate) now: Instant,
    pub(crate) now_ms: u64,
}

impl Clock {
    pub(crate) fn advance(&mut self) {
        self.now = clock::now();
        self.now_ms = (self.now - self.born).as_millis() as u64;
    }
}

/// A `Link` lends one connection to a service for the length of a call. All that is sent during the call leaves in one write.
pub struct Link<'a> {
    pub(crate) id: LinkId,
    pub(crate) connection: &'a mut Connection,
    pub(crate) staged: &'a mut Vec<u8>,
    pub(crate) clock: &'a Clock,
}

impl Link<'_> {
    /// The id finds this connection again in [`Links::with`].
    pub fn id(&self) -> LinkId {
        self.id
    }

    /// Returns the client's address. Behind a trusted proxy it is the forwarded one, whose port may be 0.
    pub fn peer(&self) -> SocketAddr {
        self.connection.peer
    }

    pub fn transport(&self) -> Transport {
        self.connection.framer.transport()
    }

    /// Returns the kernel's estimate of the round trip to whatever holds the other end, on Linux.
    pub fn round_trip(&self) -> Option<Duration> {
        self.connection.stream.round_trip()
    }

    /// Returns when the loop last woke, which is near enough to now and saves asking the clock for each message.
    pub fn now(&self) -> Instant {
        self.clock.now
    }

    /// Sends one message. After [`close`](Self::close) it does nothing.
    pub fn send(&mut self, message: &[u8]) {
        if !self.connection.is_closing() {
            let backlog = self.connection.unsent.len();
            self.connection.backlog_limit.note_message(message.len(), backlog, self.clock.now_ms);
            self.connection.framer.put(self.staged, message);
        }
    }

    /// Returns whether earlier messages still wait for the client to read.
    pub fn is_congested(&self) -> bool {
        self.connection.congested
    }

    /// Delivers no more messages until [`resume`](Self::resume). The wait counts neither toward
    /// [`expire_in`](Self::expire_in) nor against the client's rates.
    pub fn pause(&mut self) {
        if self.connection.phase == Phase::Open {
            self.connection.phase = Phase::Paused { since_ms: self.clock.now_ms };
        }
    }

    /// Undoes [`pause`](Self::pause).
    pub fn resume(&mut self) {
        self.connection.resume(self.clock.now_ms);
    }

    /// Ends the connection with [`Fault::TimedOut`](super::Fault::TimedOut) after `time`, unless called again.
    pub fn expire_in(&mut self, time: Duration) {
        let from_ms = match self.connection.phase {
            Phase::Open => self.clock.now_ms,
            Phase::Paused { since_ms } => since_ms,
            Phase::Closing | Phase::Lingering => return,
        };
        self.connection.deadline_ms = from_ms.saturating_add(time.as_millis().try_into().unwrap_or(u64::MAX));
    }

    /// Closes the connection once what was sent has left.
    pub fn close(&mut self) {
        if self.transport() == Transport::WebSocket && !self.connection.is_closing() {
            websocket::put_close(self.staged);
        }
        self.connection.close(self.clock.now_ms);
    }

    pub(crate) fn write_staged(&mut self) {
        if !self.staged.is_empty() {
            self.connection.send(self.staged);
            self.staged.clear();
        }
    }
}

pub(crate) struct Entry<S> {
    pub(crate) id: LinkId,
    pub(crate) connection: Connection,
    /// There is no session before an upgrade, or once the service has been told of the disconnection.
    pub(crate) session: Option<S>,
    /// The entry is in `Links::unfinished`.
    listed: bool,
}

/// `Links` holds all of one loop's connections, with their sessions.
pub struct Links<S> {
    pub(crate) entries: Slab<Entry<S>>,
    pub(crate) limits: Limits,
    pub(crate) clock: Clock,
    pub(crate) staged: Vec<u8>,
    /// These entries have work left that no socket event will announce.
    unfinished: Vec<usize>,
    /// The service has asked for another round.
    is_hurried: bool,
    lane: u16,
    generation: u32,
}

impl<S> Links<S> {
    pub(crate) fn new(lane: u16, limits: Limits) -> Self {
        let now = clock::now();
        let clock = Clock { born: now, now, now_ms: 0 };
        Self {
            entries: Slab::new(),
            limits,
            clock,
            staged: Vec::new(),
            unfinished: Vec::new(),
            is_hurried: false,
            lane,
            generation: 0,
        }
    }

    /// Has the next round begin at once, even if no socket is ready.
    pub fn hurry(&mut self) {
        self.is_hurried = true;
    }

    /// Calls `action` on a connection, unless it has ended.
    pub fn with<T>(&mut self, id: LinkId, action: impl FnOnce(&mut S, &mut Link<'_>) -> T) -> Option<T> {
        let index = id.index as usize;
        let entry = self.entries.get_mut(index).filter(|entry| entry.id == id && !entry.connection.is_closing())?;
        let phase = entry.connection.phase;
        let mut link = Link { id, connection: &mut entry.connection, staged: &mut self.staged, clock: &self.clock };
        let result = action(entry.session.as_mut()?, &mut link);
        link.write_staged();
        let connection = &entry.connection;
        if connection.phase != phase || connection.readable || !connection.is_flushed() {
            self.revisit(index);
        }
        Some(result)
    }

    pub(crate) fn insert(&mut self, connection: Connection) -> usize {
        self.generation = self.generation.wrapping_add(1);
        let id = LinkId { lane: self.lane, index: self.entries.vacant_key() as u32, generation: self.generation };
        self.entries.insert(Entry { id, connection, session: None, listed: false })
    }

    pub(crate) fn revisit(&mut self, index: usize) {
        if !std::mem::replace(&mut self.entries[index].listed, true) {
            self.unfinished.push(index);
        }
    }

    pub(crate) fn has_unfinished(&self) -> bool {
        self.is_hurried || !self.unfinished.is_empty()
    }

    pub(crate) fn take_unfinished(&mut self, into: &mut Vec<usize>) {
        self.is_hurried = false;
        for index in self.unfinished.drain(..) {
            if self.entries.get_mut(index).is_some_and(|entry| std::mem::take(&mut entry.listed)) {
                into.push(index);
            }
        }
    }
}
