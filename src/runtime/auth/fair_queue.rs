//! Shares threads among addresses: the one that has asked for the least of late goes first.
//!
//! Taking turns would not do, because a newcomer would still wait behind every address that logs in again and again.

use std::{
    collections::{BTreeMap, HashMap},
    mem,
    net::IpAddr,
    time::{Duration, Instant},
};

const JOB_COST: u64 = 16;
/// Small, so that a busy address that retries still gets its share, but one that hammers a full queue falls behind.
const REFUSAL_COST: u64 = 1;
const USAGE_HALF_LIFE: Duration = Duration::from_secs(30);
const MAX_ADDRESSES: usize = 100_000;

/// Lower goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    /// That of the job's address when the job came.
    usage: u64,
    arrival: u64,
}

pub(super) struct FairQueue<J> {
    jobs: BTreeMap<Priority, (IpAddr, J)>,
    capacity: usize,
    arrivals: u64,
    usage: HashMap<IpAddr, u64>,
    decayed_at: Instant,
}

impl<J> FairQueue<J> {
    pub(super) fn new(capacity: usize, now: Instant) -> Self {
        Self { jobs: BTreeMap::new(), capacity, arrivals: 0, usage: HashMap::new(), decayed_at: now }
    }

    /// If that is one too many, returns the job that would have gone last, which may be this one.
    pub(super) fn push(&mut self, origin: IpAddr, job: J, now: Instant) -> Option<J> {
        self.decay(now);
        self.arrivals += 1;
        let usage = self.usage.entry(origin).or_default();
        self.jobs.insert(Priority { usage: *usage, arrival: self.arrivals }, (origin, job));
        *usage += JOB_COST;
        if self.jobs.len() <= self.capacity {
            return None;
        }
        let (_, (origin, job)) = self.jobs.pop_last()?;
        let usage = self.usage.entry(origin).or_default();
        *usage = usage.saturating_sub(JOB_COST) + REFUSAL_COST;
        Some(job)
    }

    pub(super) fn pop(&mut self) -> Option<J> {
        self.jobs.pop_first().map(|(_, (_, job))| job)
    }

    fn decay(&mut self, now: Instant) {
        let half_lives = now.saturating_duration_since(self.decayed_at).as_secs() / USAGE_HALF_LIFE.as_secs();
        if half_lives == 0 && self.usage.len() < MAX_ADDRESSES {
            return;
        }
        self.decayed_at = now;
        let halvings = half_lives.clamp(1, 63);
        self.usage.retain(|_, usage| {
            *usage >>= halvings;
            *usage > 0
        });
        // Otherwise an address's later jobs would overtake those that are waiting.
        for (priority, job) in mem::take(&mut self.jobs) {
            self.jobs.insert(Priority { usage: priority.usage >> halvings, ..priority }, job);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(number: u32) -> IpAddr {
        IpAddr::from(number.to_be_bytes())
    }

    #[test]
    fn a_newcomer_goes_first_though_more_addresses_loop_than_the_queue_has_places() {
        let now = Instant::now();
        let mut queue = FairQueue::new(64, now);
        for _ in 0..3 {
            for looper in 1..=1000 {
                queue.push(address(looper), looper, now);
                if looper % 10 == 0 {
                    queue.pop();
                }
            }
        }
        queue.push(address(0), 0, now);
        assert_eq!(queue.pop(), Some(0));
    }

    #[test]
    fn a_busy_address_gets_its_share_and_its_past_is_forgotten() {
        let now = Instant::now();
        let mut queue = FairQueue::new(8, now);
        let mut served = [0; 2];
        for _ in 0..1000 {
            for asker in [0, 0, 1] {
                queue.push(address(asker), asker, now);
            }
            served[queue.pop().unwrap() as usize] += 1;
        }
        assert!(served.iter().all(|&count| count > 450), "{served:?}");
        queue.push(address(2), 2, now + USAGE_HALF_LIFE * 20);
        assert!(queue.usage.values().sum::<u64>() <= JOB_COST);
    }
}
