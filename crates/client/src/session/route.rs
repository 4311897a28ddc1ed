//! The addresses that a session knows, and which to try next.

use std::time::Duration;

const FIRST_BACK_OFF: Duration = Duration::from_millis(100);
const MAX_BACK_OFF: Duration = Duration::from_secs(2);
/// A silent node costs seconds each time, so it sits out this many rounds.
const SHUNNED_ROUNDS: usize = 6;
/// Transfers make the list no longer than this.
const MAX_ADDRESSES: usize = 64;

#[derive(Default)]
pub(super) struct Route {
    addresses: Vec<String>,
    current: usize,
    /// How many connections have failed since the session was last live.
    failures: usize,
    /// The address that last failed by not answering.
    silent: Option<usize>,
    /// How many more addresses the first login may try.
    pub untried: usize,
    /// How long to wait before the next connection.
    pub wait: Duration,
}

impl Route {
    pub fn new(addresses: impl Iterator<Item = String>) -> Self {
        let mut route = Self::default();
        for address in addresses {
            if route.find(&address).is_none() {
                route.addresses.push(address);
            }
        }
        Self { untried: route.others(), ..route }
    }

    pub fn address(&self) -> Option<&str> {
        self.addresses.get(self.current).map(String::as_str)
    }

    pub fn others(&self) -> usize {
        self.addresses.len().saturating_sub(1)
    }

    pub fn go_to(&mut self, address: &str) {
        self.wait = Duration::ZERO;
        self.current = self.find(address).unwrap_or_else(|| {
            if self.addresses.len() >= MAX_ADDRESSES {
                self.addresses.pop();
            }
            self.addresses.push(address.into());
            self.others()
        });
    }

    pub fn step(&mut self) {
        self.current = (self.current + 1) % (self.others() + 1);
    }

    pub fn fail(&mut self, was_silent: bool, move_on: bool) {
        let round = self.failures / (self.others() + 1);
        self.failures += 1;
        if was_silent {
            self.silent = Some(self.current);
        }
        if was_silent || move_on {
            self.step();
            if self.silent == Some(self.current) && round < SHUNNED_ROUNDS {
                self.step();
            }
        }
        self.wait = MAX_BACK_OFF.min(FIRST_BACK_OFF * (1 << round.min(8)));
    }

    pub fn arrive(&mut self) {
        self.failures = 0;
        self.silent = None;
    }

    fn find(&self, address: &str) -> Option<usize> {
        let bare = address.trim_start_matches("tcp://");
        self.addresses.iter().position(|known| known.trim_start_matches("tcp://") == bare)
    }
}
