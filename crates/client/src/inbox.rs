//! The notifications that a blocking client holds until it is polled.

use std::collections::VecDeque;

use sightgrid_protocol::Reservation;

use crate::Notification;

const CAPACITY: usize = 1 << 16;

/// A bounded queue that drops the oldest, and says so.
#[derive(Debug, Default)]
pub(crate) struct Inbox {
    queue: VecDeque<Notification>,
    missed: u64,
}

impl Inbox {
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn push(&mut self, notification: Notification) {
        if self.queue.len() == CAPACITY {
            self.queue.pop_front();
            self.missed += 1;
        }
        self.queue.push_back(notification);
    }

    /// Takes out every `Matched`, and returns the latest: a player has one reservation at a time.
    pub fn take_match(&mut self) -> Option<Reservation> {
        let mut latest = None;
        self.queue.retain_mut(|notification| {
            let Notification::Matched(seat) = notification else { return true };
            latest = Some(std::mem::take(&mut **seat));
            false
        });
        latest
    }

    /// Takes out the latest `Transferred`, which the client has acted on itself.
    pub fn withdraw_transfer(&mut self) {
        if let Some(index) = self.queue.iter().rposition(|it| matches!(it, Notification::Transferred(_))) {
            self.queue.remove(index);
        }
    }

    pub fn pop(&mut self) -> Option<Notification> {
        match std::mem::take(&mut self.missed) {
            0 => self.queue.pop_front(),
            missed => Some(Notification::Missed(missed)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overflow_drops_the_oldest_and_says_how_many() {
        let mut inbox = Inbox::default();
        (0..3).for_each(|_| inbox.push(Notification::Joined));
        (0..CAPACITY).for_each(|_| inbox.push(Notification::RoomChanged));
        assert_eq!(inbox.pop(), Some(Notification::Missed(3)));
        assert_eq!(std::iter::from_fn(|| inbox.pop()).collect::<Vec<_>>(), vec![Notification::RoomChanged; CAPACITY]);
    }
}
