//! Slows the guessing of passwords. It counts by the guesser's address and only ever delays, so nobody can lock
//! another out of an account.

use std::{
    collections::HashMap,
    net::IpAddr,
    time::{Duration, Instant},
};

const FREE_FOR_A_NAME: u32 = 3;
const FREE_FOR_AN_ADDRESS: u32 = 20;
const FIRST_DELAY: Duration = Duration::from_millis(125);
const MAX_DELAY: Duration = Duration::from_secs(2);
const MAX_QUEUE: Duration = Duration::from_secs(6);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(15 * 60);
const MAX_RECORDS: usize = 100_000;

struct Record {
    failures: u32,
    failed_at: Instant,
    /// Guesses at one name take turns, or many connections would make up for the delay.
    last_turn: Instant,
}

/// By address, with a name's key or for any name.
#[derive(Default)]
pub(super) struct GuessThrottle(HashMap<(IpAddr, Option<String>), Record>);

impl GuessThrottle {
    /// When an attempt may be checked; `None` if too many are waiting already.
    pub(super) fn turn(&mut self, origin: IpAddr, name_key: &str, now: Instant) -> Option<Instant> {
        let earliest =
            now + self.0.get(&(origin, None)).map_or(Duration::ZERO, |record| record.delay(FREE_FOR_AN_ADDRESS, now));
        let Some(record) = self.0.get_mut(&(origin, Some(name_key.into()))) else { return Some(earliest) };
        let turn = earliest.max(record.last_turn.max(now) + record.delay(FREE_FOR_A_NAME, now));
        if turn > now + MAX_QUEUE {
            return None;
        }
        record.last_turn = turn;
        Some(turn)
    }

    pub(super) fn fail(&mut self, origin: IpAddr, name_key: String, now: Instant) {
        if self.0.len() >= MAX_RECORDS {
            let mut times: Vec<_> = self.0.values().map(|record| record.failed_at).collect();
            let median = *times.select_nth_unstable(MAX_RECORDS / 2).1;
            self.0.retain(|_, record| record.failed_at > median);
        }
        for key in [(origin, None), (origin, Some(name_key))] {
            let record = self.0.entry(key).or_insert(Record { failures: 0, failed_at: now, last_turn: now });
            record.failures = record.failures(now).saturating_add(1);
            record.failed_at = now;
        }
    }

    pub(super) fn succeed(&mut self, origin: IpAddr, name_key: String) {
        self.0.remove(&(origin, Some(name_key)));
    }
}

impl Record {
    fn failures(&self, now: Instant) -> u32 {
        if now < self.failed_at + FORGOTTEN_AFTER { self.failures } else { 0 }
    }

    fn delay(&self, free: u32, now: Instant) -> Duration {
        self.failures(now)
            .checked_sub(free)
            .map_or(Duration::ZERO, |excess| (FIRST_DELAY * (1 << excess.min(8))).min(MAX_DELAY))
    }
}

#[cfg(test)]
#[allow(clippy::disallowed_methods)]
mod tests {
    use super::*;

    #[test]
    fn a_guesser_is_slowed_and_the_owner_elsewhere_is_not() {
        let (mut throttle, now) = (GuessThrottle::default(), Instant::now());
        let (guesser, owner) = (IpAddr::from([192, 0, 2, 1]), IpAddr::from([192, 0, 2, 2]));
        let waits = |throttle: &mut GuessThrottle, from, name, at: Instant| {
            throttle.turn(from, name, at).map(|turn| (turn - at).as_millis())
        };
        (0..2).for_each(|_| throttle.fail(guesser, "ann".into(), now));
        assert_eq!(waits(&mut throttle, guesser, "ann", now), Some(0));
        (0..19).for_each(|_| throttle.fail(guesser, "ann".into(), now));
        assert_eq!(
            [(); 4].map(|()| waits(&mut throttle, guesser, "ann", now)),
            [Some(2000), Some(4000), Some(6000), None]
        );
        assert_eq!(
            (waits(&mut throttle, guesser, "bo", now), waits(&mut throttle, owner, "ann", now)),
            (Some(250), Some(0))
        );
        assert_eq!(waits(&mut throttle, guesser, "ann", now + FORGOTTEN_AFTER), Some(0));
    }
}
