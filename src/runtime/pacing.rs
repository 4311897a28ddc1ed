//! Holds a crowded zone's ticks back while its sockets cannot keep up.
//!
//! A tick normally runs while the last one's updates are still being sent. If sending is the slower of the two, updates
//! then wait in line, and most ticks are wasted on viewers that cannot be sent anything. It is better to start each tick
//! when the last has gone out: there are as many updates, and each is fresh.

use std::time::{Duration, Instant};

/// A zone that sends fewer messages in a tick is not why the sockets are behind.
pub(crate) const LARGE_BATCH: usize = 512;

/// The rules must go on even if an event loop is stuck.
const MAX_WAIT: Duration = Duration::from_millis(200);

/// Pacing ends once this many ticks in a row have not had to wait.
const TICKS_TO_RELAX: u32 = 20;

#[derive(Default)]
pub(super) struct Pacing {
    /// Ticks wait for the sockets while this is above zero.
    paced_ticks: u32,
    last_messages: usize,
    /// The next tick waits until this time at the latest.
    deadline: Option<Instant>,
}

impl Pacing {
    /// Notes how many messages a tick has sent, and whether it found the sockets two ticks behind.
    pub(super) fn note_tick(&mut self, messages: usize, was_congested: bool) {
        let has_waited = self.deadline.take().is_some();
        // A congested tick sends next to nothing, so the one before it shows the zone's size.
        let is_large = messages.max(std::mem::replace(&mut self.last_messages, messages)) >= LARGE_BATCH;
        if is_large && (has_waited || was_congested) {
            self.paced_ticks = TICKS_TO_RELAX;
        } else {
            self.paced_ticks = self.paced_ticks.saturating_sub(1);
        }
    }

    /// Returns until when a tick that is due should wait. `is_sending` is only asked if that matters.
    pub(super) fn wait(&mut self, now: Instant, is_sending: impl FnOnce() -> bool) -> Option<Instant> {
        if self.paced_ticks == 0 || self.deadline.is_some_and(|deadline| deadline <= now) || !is_sending() {
            return None;
        }
        Some(*self.deadline.get_or_insert(now + MAX_WAIT))
    }

    pub(super) fn has_waited(&self) -> bool {
        self.deadline.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_zone_that_has_been_congested_waits_and_not_for_ever() {
        let (mut pacing, now) = (Pacing::default(), Instant::now());
        for (messages, was_congested) in [(20, true), (5000, false)] {
            pacing.note_tick(messages, was_congested);
            assert_eq!(pacing.wait(now, || true), None);
        }
        pacing.note_tick(0, true);
        assert_eq!(pacing.wait(now, || true), Some(now + MAX_WAIT));
        assert_eq!(pacing.wait(now + MAX_WAIT / 2, || true), Some(now + MAX_WAIT));
        assert_eq!(pacing.wait(now + MAX_WAIT / 2, || false), None);
        assert_eq!(pacing.wait(now + MAX_WAIT, || true), None);
    }

    #[test]
    fn pacing_lasts_while_ticks_wait_and_then_ends() {
        let (mut pacing, now) = (Pacing::default(), Instant::now());
        pacing.note_tick(5000, true);
        for _ in 0..3 * TICKS_TO_RELAX {
            assert!(pacing.wait(now, || true).is_some());
            pacing.note_tick(5000, false);
        }
        (0..TICKS_TO_RELAX).for_each(|_| pacing.note_tick(5000, false));
        assert_eq!(pacing.wait(now, || true), None);
    }
}
