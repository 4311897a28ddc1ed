//! How many ticks apart a viewer is sent an entity's moves: by distance, and under strain by how crowded the view is.

use std::array;

use super::trails::KEPT;
use crate::Settings;

/// Squared distances fall in bands a sixteenth of an octave wide, and the last begins at the view radius.
const BANDS: usize = 256;

/// The most that a zone can be asked to shed.
pub const MAX_OVERLOAD: u8 = 7;

/// From the second degree of strain, a viewer gets about this many moves in a tick, halved with each further degree.
const FIRST_QUOTA: usize = 512;

/// Looking over this many entities costs as much as sending one move, so a smaller quota would save next to nothing.
const HELD_PER_MOVE: usize = 8;

/// However crowded the view, nothing is put off for longer.
const MAX_WAIT_SECONDS: u32 = 2;

pub(super) type Periods = [u8; BANDS];

/// `share` is a squared distance over the squared radius. A positive float's leading bits are its logarithm.
#[inline]
pub(super) fn band(share: f32) -> u8 {
    ((share.to_bits() >> 19) as i32 - (127 << 4) + 255).clamp(0, 255) as u8
}

/// The middle of a band, where the edge of sight is 1.
fn distance(band: usize) -> f32 {
    f32::from_bits(((band as u32 + (127 << 4) - 255) << 19) | (1 << 18)).sqrt()
}

#[derive(Clone)]
pub(crate) struct Pace {
    pub(super) periods: Periods,
    /// Whether any period is longer than a tick.
    pub(super) puts_off: bool,
    quota: Option<usize>,
    longest: u8,
}

impl Pace {
    /// The rate falls from every tick at half the radius to `far_rate` at the edge, to the nearest whole tick.
    pub(crate) fn new(settings: &Settings, strain: u8) -> Self {
        let far_share = (settings.far_rate / f64::from(settings.info.tick_rate)).min(1.0) as f32;
        let longest = (settings.info.tick_rate * MAX_WAIT_SECONDS).min(u8::MAX.into()) as u8;
        let periods = array::from_fn(|band| {
            let remoteness = (2.0 * distance(band) - 1.0).clamp(0.0, 1.0);
            let period = (1.0 / (1.0 - remoteness * (1.0 - far_share))).round() as u8;
            if strain > 0 && remoteness > 0.0 { period.saturating_mul(2).min(longest).max(period) } else { period }
        });
        let quota = strain.checked_sub(2).map(|degree| FIRST_QUOTA >> degree);
        Self { puts_off: strain > 0 || periods != [1; BANDS], periods, quota, longest }
    }

    pub(super) fn is_crowd(&self, held: usize) -> bool {
        self.quota.is_some_and(|quota| held > quota)
    }

    /// Half of the quota goes to the nearest, who stay prompt. The others share the rest.
    pub(super) fn in_crowd(&self, bands: impl Iterator<Item = u8>) -> Periods {
        let mut counts = [0; BANDS];
        bands.for_each(|band| counts[usize::from(band)] += 1);
        let half = self.quota.unwrap_or(usize::MAX).max(counts.iter().sum::<usize>() / HELD_PER_MOVE) / 2;
        let (mut near, mut periods) = (0, self.periods);
        let first_far = counts.iter().position(|count| {
            near += count;
            near > half
        });
        let first_far = first_far.unwrap_or(BANDS);
        // Waiting past the end of the trails would make every viewer keep a copy of the crowd.
        let longest = self.longest.min(KEPT - 1);
        let slowed = counts[first_far..].iter().sum::<usize>().div_ceil(half).min(longest.into()) as u8;
        periods[first_far..].iter_mut().for_each(|period| *period = slowed.max(*period));
        periods
    }
}
