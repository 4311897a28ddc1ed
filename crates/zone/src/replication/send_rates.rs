//! How many ticks apart a viewer is sent an entity's moves: by distance, and under overload by how crowded the view is.

use std::array;

use super::{Viewer, known::NO_ENTITY, pose_history::KEPT_VERSIONS};
use crate::Settings;

/// Squared distances fall in bands a sixteenth of an octave wide, and the last begins at the view radius.
const BANDS: usize = 256;

/// This is the highest overload level.
pub const MAX_OVERLOAD: u8 = 7;

/// From overload level 2, a viewer gets about this many moves in a tick, halved with each further level.
const FIRST_QUOTA: usize = 512;

/// Looking over this many entities costs as much as sending one move, so a smaller quota would save next to nothing.
const KNOWN_PER_MOVE: usize = 8;

/// However crowded the view, nothing is deferred for longer.
const MAX_WAIT_SECONDS: u32 = 2;

type Periods = [u8; BANDS];

/// Returns a distance's band. `share` is a squared distance over the squared radius. A positive float's leading bits
/// are its logarithm.
#[inline]
pub(super) fn band(share: f32) -> u8 {
    ((share.to_bits() >> 19) as i32 - (127 << 4) + 255).clamp(0, 255) as u8
}

/// Returns the middle of a band, where the edge of sight is 1.
fn distance(band: usize) -> f32 {
    f32::from_bits(((band as u32 + (127 << 4) - 255) << 19) | (1 << 18)).sqrt()
}

/// Send rates give each entity in sight a *period*: the fewest ticks between two of its moves. Distances are sorted
/// into bands, so that a period is one look-up in a table.
pub(crate) struct SendRates {
    /// Each band of distance has its period, in ticks.
    periods: Periods,
    /// Some period is longer than one tick.
    pub(super) skips_ticks: bool,
    quota: Option<usize>,
    max_period: u8,
}

impl SendRates {
    /// The rate falls from every tick at half the radius to `far_rate` at the edge, to the nearest whole tick.
    pub(crate) fn new(settings: &Settings, overload_level: u8) -> Self {
        let far_share = (settings.far_rate / f64::from(settings.info.tick_rate)).min(1.0) as f32;
        let max_period = (settings.info.tick_rate * MAX_WAIT_SECONDS).min(u8::MAX.into()) as u8;
        let periods = array::from_fn(|band| {
            let remoteness = (2.0 * distance(band) - 1.0).clamp(0.0, 1.0);
            let period = (1.0 / (1.0 - remoteness * (1.0 - far_share))).round() as u8;
            if overload_level > 0 && remoteness > 0.0 {
                period.saturating_mul(2).min(max_period).max(period)
            } else {
                period
            }
        });
        let quota = overload_level.checked_sub(2).map(|degree| FIRST_QUOTA >> degree);
        Self { skips_ticks: overload_level > 0 || periods != [1; BANDS], periods, quota, max_period }
    }

    /// Returns the period for a band of distance, where few entities move.
    pub(super) fn period(&self, band: u8) -> u8 {
        self.periods[usize::from(band)]
    }

    /// Gives each entity in the viewer's sight its period, after a judgement. `bands` is by slot.
    pub(super) fn assign_periods(&self, viewer: &mut Viewer, bands: &[u8]) {
        if !self.skips_ticks {
            return viewer.pending.iter_mut().for_each(|pending| pending.period = 1);
        }
        let slots = &mut viewer.known.slots;
        let in_use = slots.iter().zip(bands).filter(|(known, _)| known.entity != NO_ENTITY).map(|(_, &band)| band);
        let in_crowd = self.quota.filter(|&quota| slots.len() > quota).map(|quota| self.in_crowd(quota, in_use));
        let periods = in_crowd.as_ref().unwrap_or(&self.periods);
        slots.iter_mut().zip(bands).for_each(|(known, &band)| known.period = periods[usize::from(band)]);
        viewer.pending.iter_mut().for_each(|pending| pending.period = periods[usize::from(pending.band)]);
    }

    /// Half of the quota goes to the nearest, who stay prompt. The others share the rest.
    fn in_crowd(&self, quota: usize, bands: impl Iterator<Item = u8>) -> Periods {
        let mut counts = [0; BANDS];
        bands.for_each(|band| counts[usize::from(band)] += 1);
        let half = quota.max(counts.iter().sum::<usize>() / KNOWN_PER_MOVE) / 2;
        let (mut first_far, mut near, mut periods) = (0, 0, self.periods);
        while first_far < BANDS && near + counts[first_far] <= half {
            near += counts[first_far];
            first_far += 1;
        }
        // Waiting past the end of the pose history would make every viewer copy the whole crowd's baselines.
        let max_period = self.max_period.min(KEPT_VERSIONS - 1);
        let slowed = counts[first_far..].iter().sum::<usize>().div_ceil(half).min(max_period.into()) as u8;
        periods[first_far..].iter_mut().for_each(|period| *period = slowed.max(*period));
        periods
    }
}
