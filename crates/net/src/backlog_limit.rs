//! How much may wait for one client.
//!
//! A message can be larger than `unsent_bytes`, as a zone's map can, and a client that reads it is not slow. So each
//! large message raises the limit by its own size until the backlog is gone. With a limit of 1 MiB and a map of 4 MiB,
//! 5 MiB may wait: a client that reads faster than it is sent more never reaches that, however slow its link.

use std::time::Duration;

/// A message is large if fewer than this many of it would fit in `unsent_bytes`. The limit rises by this many times
/// the largest at most, which covers the updates that are under way before a zone hears of a backlog.
const MAX_LARGE_MESSAGES: usize = 8;

pub(crate) struct BacklogLimit {
    unsent_bytes: usize,
    stall_timeout_ms: u64,
    /// This is the sum of the large messages since the backlog was last empty.
    large_bytes: usize,
    largest_message: usize,
    /// At this time the client last read, or had no more than `unsent_bytes` waiting.
    kept_up_at_ms: u64,
}

impl BacklogLimit {
    pub(crate) fn new(unsent_bytes: u32, stall_timeout: Duration, now_ms: u64) -> Self {
        Self {
            unsent_bytes: unsent_bytes as usize,
            stall_timeout_ms: stall_timeout.as_millis() as u64,
            large_bytes: 0,
            largest_message: 0,
            kept_up_at_ms: now_ms,
        }
    }

    /// A message of `size` is about to be added to `backlog`.
    pub(crate) fn note_message(&mut self, size: usize, backlog: usize, now_ms: u64) {
        if backlog <= self.unsent_bytes {
            self.kept_up_at_ms = now_ms;
        }
        if size > self.unsent_bytes / MAX_LARGE_MESSAGES {
            self.largest_message = self.largest_message.max(size);
            self.large_bytes = (self.large_bytes + size).min(MAX_LARGE_MESSAGES * self.largest_message);
        }
    }

    pub(crate) fn note_read(&mut self, now_ms: u64) {
        self.kept_up_at_ms = now_ms;
    }

    /// The backlog is gone.
    pub(crate) fn reset(&mut self) {
        self.large_bytes = 0;
        self.largest_message = 0;
    }

    /// Returns whether several large messages wait, so that the client should not be able to ask for more.
    pub(crate) fn holds_input(&self, backlog: usize) -> bool {
        self.largest_message > self.unsent_bytes && backlog > self.unsent_bytes + self.largest_message
    }

    /// Returns whether too much waits, or a client for which the limit was raised has stopped reading.
    pub(crate) fn is_exceeded(&self, backlog: usize, now_ms: u64) -> bool {
        let has_stalled = now_ms >= self.kept_up_at_ms + self.stall_timeout_ms;
        let limit = if has_stalled { self.unsent_bytes } else { self.unsent_bytes + self.large_bytes };
        backlog > limit
    }
}
