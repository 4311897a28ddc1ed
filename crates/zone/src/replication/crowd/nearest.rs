//! The near tier: finds the changes of this tick that are closest to a viewer.

use std::ops::Range;

use super::{EntitySet, SAMPLE_BYTES, Snapshots, ViewArea};
use crate::{Ground, Settings, World, ground, replication::budget::NEAR_SHARE, squared};

/// A viewer is sent the nearest changes at this rate, unless they would take over a quarter of `bandwidth`. It is enough
/// for 160 entities that move ten times a second, so the nearest 50 are among them even as all run about.
const NEAREST_PER_SECOND: u32 = 1600;

/// A tick has room for at least and at most this many, however short or long it is.
const MIN_NEAREST: usize = 80;
const MAX_NEAREST: usize = 200;

/// An overloaded zone sends only this share of those, and any within a stride beyond them: they may be nearest by the
/// time that the update arrives.
const OVERLOAD_SHARE: f32 = 0.4;
const STRIDE_METRES: f32 = 1.0;

/// The changes are cut into strips along x, each sorted by x. A circle then covers one run of each strip that it
/// crosses, and finding those takes no look at the changes between their ends. All strips hold as many, so they are
/// narrow where the crowd is dense, and the runs fit the circle closely at any density.
#[derive(Default)]
pub(super) struct Nearest {
    pub(super) snapshots: Snapshots,
    /// Each snapshot has its place and its entity here.
    places: Vec<(Ground, u32)>,
    strip_len: usize,
    /// These are each strip's lowest and highest z.
    strips: Vec<(i32, i32)>,
    /// A viewer is sent `core` changes and those within a `stride` of them, but no more than about `wanted`.
    core: f32,
    stride: f32,
    wanted: usize,
    bandwidth: u32,
    built_at_ms: u64,
}

impl Nearest {
    pub(super) fn new(settings: &Settings) -> Self {
        let stride = STRIDE_METRES * settings.info.steps_per_metre as f32;
        Self { stride, bandwidth: settings.bandwidth, ..Self::default() }
    }

    pub(super) fn rebuild(&mut self, world: &World, watched: &EntitySet, now_ms: u64, is_overloaded: bool) {
        let elapsed_ms = (now_ms - std::mem::replace(&mut self.built_at_ms, now_ms)).min(1000);
        let in_this_tick = |per_second: u32| (u64::from(per_second) * elapsed_ms / 1000) as usize;
        let affordable = if self.bandwidth == 0 {
            usize::MAX
        } else {
            in_this_tick((f64::from(self.bandwidth) * NEAR_SHARE) as u32) / SAMPLE_BYTES
        };
        self.wanted = in_this_tick(NEAREST_PER_SECOND).clamp(MIN_NEAREST, MAX_NEAREST).min(affordable.max(2));
        self.core = self.wanted as f32 * if is_overloaded { OVERLOAD_SHARE } else { 1.0 };

        let changed = world.pose_history.changed.iter().filter(|&&entity| watched.contains(entity));
        self.places.clear();
        self.places.extend(changed.map(|&entity| (ground(world.pose(entity)), entity)));
        self.places.sort_unstable_by_key(|&([_, z], _)| z);
        // In an even crowd, a circle then crosses about ten strips.
        self.strip_len = (3 * self.places.len().isqrt() / 2).max(1);
        self.strips.clear();
        for strip in self.places.chunks_mut(self.strip_len) {
            self.strips.push((strip[0].0[1], strip[strip.len() - 1].0[1]));
            strip.sort_unstable_by_key(|&([x, _], _)| x);
        }
        self.snapshots.clear();
        for &(_, entity) in &self.places {
            self.snapshots.take(world, entity, world.pose_history.previous(entity).stamp, now_ms);
        }
    }

    /// Fills `runs` with the positions of about as many of the nearest snapshots as are wanted. The search starts at
    /// `radius`, and leaves the next tick's guess there.
    ///
    /// Say that an overloaded zone has a `core` of 64, and a viewer's last radius was 7 m. Within a stride less lies
    /// (6 / 7)² of that circle, so the viewer wants 87. At 2 m that would be 256, so it gets `wanted`.
    pub(super) fn find(&self, area: &ViewArea, radius: &mut u32, runs: &mut Vec<Range<usize>>) {
        let core_share = (1.0 - self.stride / (*radius).max(1) as f32).max(0.0).powi(2);
        let wanted = self.wanted.min((self.core / core_share).ceil() as usize);
        let (fewest, most) = ((wanted * 7 / 8).min(self.places.len()), wanted * 3 / 2);
        // The count grows about as the area does, which guides a bisection.
        let (mut low, mut high) = (0, area.radius);
        let mut count;
        loop {
            *radius = (*radius).clamp(low, high);
            count = self.cover(area.centre, *radius, runs);
            let tried = *radius;
            *radius = ((tried + 1) as f32 * (wanted as f32 / count.max(1) as f32).sqrt()) as u32;
            if count < fewest && tried < high {
                low = high.min(tried + tried / 8 + 1);
            } else if count > most && tried > low {
                high = low.max(tried - tried / 8 - 1);
            } else {
                break;
            }
        }
        // A crowd that stands in one point has no nearest.
        while count > most
            && let Some(run) = runs.pop()
        {
            count -= run.len();
            if count < most {
                runs.push(run.start..run.start + most - count);
            }
        }
    }

    /// Fills `runs` so that they cover the circle, and returns their total length.
    fn cover(&self, [x, z]: Ground, radius: u32, runs: &mut Vec<Range<usize>>) -> usize {
        let (low_z, high_z) = (z.saturating_sub_unsigned(radius), z.saturating_add_unsigned(radius));
        let first = self.strips.partition_point(|&(_, highest)| highest < low_z);
        let strips = self.strips.iter().zip(self.places.chunks(self.strip_len)).enumerate().skip(first);
        runs.clear();
        for (index, (&(lowest, highest), strip)) in strips.take_while(|(_, (bounds, _))| bounds.0 <= high_z) {
            let distance = z.abs_diff(z.clamp(lowest, highest));
            let half_chord = ((squared(radius) - squared(distance)) as f64).sqrt() as u32;
            let start = strip.partition_point(|&([at, _], _)| at < x.saturating_sub_unsigned(half_chord));
            let end = strip.partition_point(|&([at, _], _)| at <= x.saturating_add_unsigned(half_chord));
            runs.push(index * self.strip_len + start..index * self.strip_len + end);
        }
        runs.iter().map(Range::len).sum()
    }
}
