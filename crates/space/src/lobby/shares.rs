//! Divides the limit `rooms` among addresses and the rules.
//!
//! With `rooms = 10000`, clients leave 1,000 for bookings. Any address may open more while over 2,500 of the others are
//! free. After that it may hold one for each 32 that are free, and always one, so the last go to those that have none.

use std::collections::HashMap;

/// One room in this many is kept for the rules' bookings.
const BOOKINGS_DIVISOR: usize = 10;

/// Rooms are scarce when no more than one in this many is free.
const SCARCITY_DIVISOR: usize = 4;

/// While rooms are scarce, an address may hold one for each this many that are free.
const FREE_ROOMS_PER_HELD: usize = 32;

/// Whose share a room counts against.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Sponsor {
    #[default]
    Rules,
    /// Any client among `exempt_addresses`.
    Exempt,
    Address(String),
}

impl Sponsor {
    /// `origin` is absent for an address that is exempt.
    pub(crate) fn client(origin: Option<String>) -> Self {
        origin.map_or(Self::Exempt, Self::Address)
    }
}

#[derive(Default)]
pub(crate) struct Shares {
    held: HashMap<Sponsor, usize>,
    open: usize,
}

impl Shares {
    pub(super) fn add(&mut self, sponsor: &Sponsor) {
        *self.held.entry(sponsor.clone()).or_default() += 1;
        self.open += 1;
    }

    pub(super) fn remove(&mut self, sponsor: &Sponsor) {
        let held = self.held.get_mut(sponsor).expect("a room is added before it is removed");
        *held -= 1;
        if *held == 0 {
            self.held.remove(sponsor);
        }
        self.open -= 1;
    }

    pub(crate) fn held_by(&self, sponsor: &Sponsor) -> usize {
        self.held.get(sponsor).copied().unwrap_or(0)
    }

    /// How many rooms are free for the sponsor and others of its kind.
    pub(crate) fn free_for(&self, sponsor: &Sponsor, limit: usize) -> usize {
        let free = limit.saturating_sub(self.open);
        if !matches!(sponsor, Sponsor::Address(_)) {
            return free;
        }
        let kept_for_bookings = (limit / BOOKINGS_DIVISOR).saturating_sub(self.held_by(&Sponsor::Rules));
        free.saturating_sub(kept_for_bookings)
    }

    pub(crate) fn allows(&self, sponsor: &Sponsor, limit: usize) -> bool {
        let free = self.free_for(sponsor, limit);
        if matches!(sponsor, Sponsor::Address(_)) && free <= limit / SCARCITY_DIVISOR {
            return self.held_by(sponsor) < free.div_ceil(FREE_ROOMS_PER_HELD);
        }
        free > 0
    }

    /// Whether `taker` has the better claim to a room of `owner`'s.
    pub(crate) fn outranks(&self, taker: &Sponsor, owner: &Sponsor) -> bool {
        match (taker, owner) {
            (Sponsor::Rules, Sponsor::Exempt | Sponsor::Address(_)) => true,
            (Sponsor::Address(_), Sponsor::Address(_)) => self.held_by(owner) > self.held_by(taker) + 1,
            _ => false,
        }
    }
}
