use std::{sync::Arc, time::Duration};

use glam::Vec3;
use rustc_hash::FxHashSet;

use super::{
    Atlas, Declared, Entry, MOST_SEATS, Pose, WalkMap,
    geometry::{self, Axes, Ground, HIGHEST_METRES, LARGEST_COORDINATE},
};
use crate::protocol::{self, ZoneInfo};

const BOTTOM_METRES: i32 = 500;

/// One zone's settings, already checked. Lengths are in steps.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) info: ZoneInfo,
    /// Steps a second; zero turns the check off.
    pub(crate) max_speed: f64,
    /// The same upwards. Without one it follows from each player's speed.
    pub(crate) max_climb_speed: Option<f64>,
    pub(crate) lag_allowance_seconds: f64,
    pub(crate) max_players: usize,
    pub(crate) spawn_points: Vec<[i32; 3]>,
    pub(crate) spawn_height: i32,
    pub(crate) free_spawn: bool,
    pub(crate) far_rate: f64,
    /// Bytes a second; zero for no cap.
    pub(crate) bandwidth: u32,
    pub(crate) map: WalkMap,
    pub(crate) seed: Option<u64>,
    pub(crate) limits: Limits,
    pub(crate) save_interval_ms: u64,
    /// The message types that belong to any zone's rules.
    pub(crate) owned_types: Arc<FxHashSet<u32>>,
    pub(crate) declared_anywhere: Arc<Declared>,
    pub(crate) atlas: Arc<Atlas>,
    pub(crate) hosting: Hosting,
}

/// The keys that say when a zone exists, and for whom.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hosting {
    pub(crate) lasting: bool,
    pub(crate) rooms: bool,
    pub(crate) entry: Entry,
    pub(crate) join_during_play: bool,
    pub(crate) linger: Duration,
    pub(crate) reservation_timeout: Duration,
}

/// The keys of `[limits]` that concern a zone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) relay_bytes_per_second: u32,
    pub(crate) zone_relay_bytes_per_second: u32,
    pub(crate) components: u32,
    pub(crate) component_bytes: u32,
    pub(crate) unsent_bytes: u32,
}

impl Limits {
    /// A few updates can be under way before a stall is noticed, and together they must not overflow the
    /// connection's queue, however crowded the view.
    pub(super) fn largest_update(&self) -> usize {
        self.unsent_bytes as usize / 8
    }

    /// A resume sends them all at once.
    pub(super) fn kept_event_bytes(&self) -> usize {
        self.unsent_bytes as usize / 2
    }
}

impl Settings {
    pub(crate) fn is_instance(&self) -> bool {
        self.info.is_instance()
    }

    /// Whether only the server puts players here. An instance has a door of its own instead.
    pub(crate) fn is_guarded(&self) -> bool {
        self.hosting.entry == Entry::Server && !self.is_instance()
    }

    pub(crate) fn most_seats(&self) -> u32 {
        self.max_players.min(MOST_SEATS) as u32
    }

    pub(super) fn axes(&self, pose: protocol::Pose) -> Axes {
        let turn = self.info.steps_per_turn;
        let wrap = |angle: u32| if angle < turn { angle } else { angle % turn } as i32;
        [pose.x, pose.y, pose.z, wrap(pose.yaw), wrap(pose.pitch), wrap(pose.roll)]
    }

    pub(super) fn metres(&self, pose: Axes) -> Pose {
        self.info.to_metres(geometry::to_wire(pose))
    }

    /// The nearest pose within the bounds, in steps and as exactly as it was given.
    pub(super) fn confine(&self, pose: Pose) -> Option<(Axes, Pose)> {
        let mut axes = self.axes(self.info.to_steps(pose));
        if self.contains(axes) {
            return pose.is_finite().then_some((axes, pose));
        }
        for (axis, (low, high)) in self.corners().0.into_iter().zip(self.corners().1).enumerate() {
            axes[axis] = axes[axis].clamp(low, high);
        }
        pose.is_finite().then(|| (axes, Pose { position: self.metres(axes).position, ..pose }))
    }

    /// Any point, even far out of bounds, as one whose distances can be worked out.
    pub(super) fn ground(&self, position: Vec3) -> Ground {
        [position.x, position.z].map(|metres| self.info.steps(metres).clamp(-LARGEST_COORDINATE, LARGEST_COORDINATE))
    }

    pub(super) fn length(&self, metres: f32) -> u32 {
        self.info.steps(metres).max(0) as u32
    }

    pub(super) fn contains(&self, pose: Axes) -> bool {
        let (low, high) = self.corners();
        (0..3).all(|axis| (low[axis]..=high[axis]).contains(&pose[axis]))
    }

    /// Whether a player here has fallen out of the level. Its last lawful move may be well short of the very bottom.
    pub(super) fn is_at_bottom(&self, pose: Axes) -> bool {
        let margin = BOTTOM_METRES * self.info.steps_per_metre as i32;
        let lowest_spawn = self.spawn_points.iter().map(|point| point[1]).min().unwrap_or(self.spawn_height);
        pose[1] < (self.corners().0[1] + margin).min(lowest_spawn - margin)
    }

    pub(super) fn explain_bounds(&self) -> String {
        let (low, high) = self.corners();
        format!("the pose is out of bounds: in steps, [x, y, z] may be {low:?} to {high:?}")
    }

    /// The lowest and the highest corner, in metres.
    pub(super) fn bounds(&self) -> (Vec3, Vec3) {
        let (low, high) = self.corners();
        [low, high].map(|[x, y, z]| self.metres([x, y, z, 0, 0, 0]).position).into()
    }

    pub(super) fn corners(&self) -> ([i32; 3], [i32; 3]) {
        let (info, highest) = (&self.info, HIGHEST_METRES * self.info.steps_per_metre as i32);
        ([info.min_x, -highest, info.min_z], [info.max_x, highest, info.max_z])
    }
}
