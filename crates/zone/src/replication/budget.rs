//! How one viewer's bandwidth is divided in a tick.
//!
//! The parts of an update draw on the [`Allowance`] in this order. The figures are for a tick of 50 ms at the default
//! 64,000 bytes a second, which adds 3,200 to the allowance.
//!
//! | part | takes | bytes |
//! |---|---|---|
//! | leaves, and what a reply depends on | whatever it needs | |
//! | a crowd's far samples | [`FAR_SHARE`] of the bandwidth, or twice that | 800 to 1,600 |
//! | its near samples | [`NEAR_SHARE`] at most | 500 |
//! | the entities that the client is owed | what is left, or half if tracked entities wait too | |
//! | the near changes of components | half of what is left, unless entities are still owed | |
//! | tracked entities, by urgency | the rest | |
//! | cosmetic events | up to half of the allowance on top, which the next tick then lacks | |
//!
//! The samples leave at least a quarter. While something waits because it is too large, the parts that can be left out
//! are, so the allowance builds up for it and nothing starves.

use crate::Settings;

pub(super) const FAR_SHARE: f64 = 0.25;
pub(super) const NEAR_SHARE: f64 = 0.25;

/// While the client catches up with a crowd, or the server's sockets are behind, cosmetic events get only this much.
pub(super) const FEW_COSMETIC_BYTES: usize = 256;

/// The allowance builds up for a quarter of a second, or for one tick if that is longer.
pub(super) fn burst_seconds(settings: &Settings) -> f64 {
    f64::from(settings.info.tick_rate).recip().max(0.25)
}

/// This is what one update may hold.
#[derive(Clone, Copy, Default)]
pub(crate) struct Allowance {
    pub(super) bytes: usize,
    /// Waiting would bring no more.
    pub(super) is_largest: bool,
}
