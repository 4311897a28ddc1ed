//! The near tier: finds the changes of this tick that are closest to a viewer.

use super::{EntitySet, SAMPLE_BYTES, Snapshots, ViewArea};
use crate::{Ground, Settings, World, distance_squared, ground, squared};

/// A viewer is sent this many of a tick's changes at once, or fewer if they would take over a quarter of `bandwidth`.
const MAX_NEAREST: usize = 64;

/// A search that has found this many is too wide, and stops. So one spot that holds a whole crowd is cheap too.
const MAX_FOUND: usize = 16 * MAX_NEAREST;

#[derive(Clone, Copy)]
struct Place {
    at: Ground,
    snapshot: u32,
}

/// The places of the changes are cut into strips along x, each sorted by x. All strips hold as many, so they are narrow
/// where the crowd is dense, and a search reads little more than it finds at any density.
#[derive(Default)]
pub(super) struct Nearest {
    pub(super) snapshots: Snapshots,
    places: Vec<Place>,
    strip_len: usize,
    /// These are each strip's lowest and highest z.
    strips: Vec<(i32, i32)>,
    wanted: usize,
}

/// A find is a snapshot's position in the low half, and its distance in the high half, so that finds sort by distance.
pub(super) type Find = u64;

impl Nearest {
    pub(super) fn new(settings: &Settings) -> Self {
        let affordable = (settings.bandwidth / settings.info.tick_rate / 4) as usize / SAMPLE_BYTES;
        let wanted = if settings.bandwidth == 0 { MAX_NEAREST } else { affordable.clamp(1, MAX_NEAREST) };
        // One more makes up for the viewer's own entity.
        Self { wanted: wanted + 1, ..Self::default() }
    }

    pub(super) fn rebuild(&mut self, world: &World, watched: &EntitySet, now_ms: u64) {
        self.snapshots.clear();
        self.places.clear();
        for &entity in world.pose_history.changed.iter().filter(|&&entity| watched.contains(entity)) {
            self.places.push(Place { at: ground(world.pose(entity)), snapshot: self.snapshots.all.len() as u32 });
            self.snapshots.take(world, entity, world.pose_history.previous(entity).stamp, now_ms);
        }
        self.places.sort_unstable_by_key(|place| place.at[1]);
        // In an even crowd, a search then crosses about four strips.
        self.strip_len = 4 * self.places.len().isqrt().max(1);
        self.strips.clear();
        for strip in self.places.chunks_mut(self.strip_len) {
            self.strips.push((strip[0].at[1], strip[strip.len() - 1].at[1]));
            strip.sort_unstable_by_key(|place| place.at[0]);
        }
    }

    /// Fills `found` with the nearest changes within the view radius, in no order. The search starts at `radius`, and
    /// leaves the next tick's guess there.
    pub(super) fn find(&self, area: &ViewArea, radius: &mut u32, found: &mut Vec<Find>) {
        *radius = area.radius.min(*radius);
        self.gather(area.centre, *radius, found);
        while found.len() >= MAX_FOUND && *radius > 0 {
            *radius /= 2;
            self.gather(area.centre, *radius, found);
        }
        while found.len() < self.wanted.min(self.places.len()) && *radius < area.radius {
            *radius = area.radius.min(radius.saturating_add(*radius / 3 + 1));
            self.gather(area.centre, *radius, found);
        }
        if found.len() > self.wanted {
            let first_left_out = *found.select_nth_unstable(self.wanted).1;
            *radius = (1.15 * f32::from_bits((first_left_out >> 32) as u32).sqrt()) as u32;
            found.truncate(self.wanted);
        }
    }

    fn gather(&self, centre: Ground, radius: u32, found: &mut Vec<Find>) {
        let [low_x, low_z] = centre.map(|coordinate| coordinate.saturating_sub_unsigned(radius));
        let [high_x, high_z] = centre.map(|coordinate| coordinate.saturating_add_unsigned(radius));
        let first = self.strips.partition_point(|&(_, highest)| highest < low_z);
        let count = self.strips[first..].partition_point(|&(lowest, _)| lowest <= high_z);
        found.clear();
        for strip in self.places.chunks(self.strip_len).skip(first).take(count) {
            let strip = &strip[strip.partition_point(|place| place.at[0] < low_x)..];
            let strip = &strip[..strip.partition_point(|place| place.at[0] <= high_x)];
            // Whether a place is in the circle is a toss-up, so each is written, and only the length depends on that.
            let mut len = found.len();
            found.resize(len + strip.len(), 0);
            for place in strip {
                let distance = distance_squared(centre, place.at);
                found[len] = u64::from((distance as f32).to_bits()) << 32 | u64::from(place.snapshot);
                len += usize::from(distance <= squared(radius));
            }
            found.truncate(len);
            if len >= MAX_FOUND {
                return;
            }
        }
    }
}
