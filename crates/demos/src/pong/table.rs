//! The table's measures, from the zone's bounds and settings, and the geometry of a ball on it.

use std::num::NonZeroU32;

use serde::Deserialize;
use sightgrid::Vec3;

use super::{Course, Side, Table};

#[derive(Deserialize)]
pub(crate) struct Settings {
    ball_speed: Option<Speed>,
    racket_speed: Option<Speed>,
    points_to_win: Option<NonZeroU32>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Speed(f64);

impl TryFrom<f64> for Speed {
    type Error = &'static str;

    fn try_from(speed: f64) -> Result<Self, Self::Error> {
        (0.1..=10_000.0).contains(&speed).then_some(Self(speed)).ok_or("must be from 0.1 to 10000 metres a second")
    }
}

impl Table {
    /// What the settings leave out is in proportion to the bounds, so that a table of any size plays alike.
    pub(super) fn new((low, high): (Vec3, Vec3), settings: &Settings) -> Self {
        let [min_x, min_z, max_x, max_z] = [low.x, low.z, high.x, high.z].map(f64::from);
        let (length, width) = (max_x - min_x, max_z - min_z);
        // A client must be able to send its racket's x back exactly. At any steps_per_metre, that holds for whole
        // metres and for the bounds.
        let inset = ((min_x + length / 16.0).ceil(), (max_x - length / 16.0).floor());
        let (left_x, right_x) = if inset.1 - inset.0 >= length / 2.0 { inset } else { (min_x, max_x) };
        Self {
            left_x,
            right_x,
            min_z,
            max_z,
            racket_reach: width / 9.0,
            racket_speed: settings.racket_speed.map_or(width * 3.0, |speed| speed.0),
            ball_speed: settings.ball_speed.map_or(length * 0.625, |speed| speed.0),
            steepest_angle: 50.0,
            points_to_win: settings.points_to_win.map_or(11, NonZeroU32::get),
        }
    }

    /// X and z.
    pub(super) fn middle(&self) -> [f64; 2] {
        [self.left_x.midpoint(self.right_x), self.min_z.midpoint(self.max_z)]
    }

    pub(super) fn racket_x(&self, side: Side) -> f64 {
        if side == Side::Left { self.left_x } else { self.right_x }
    }

    /// Where a side's racket starts.
    pub(super) fn home(&self, side: Side) -> Vec3 {
        on_floor([self.racket_x(side), self.middle()[1]])
    }

    /// Positive `degrees` turn the ball toward +z.
    pub(super) fn launch(&self, [x, z]: [f64; 2], toward: Side, degrees: f64, start_ms: f64) -> Course {
        let (across, along) = degrees.to_radians().sin_cos();
        let along = if toward == Side::Left { -along } else { along };
        Course { x, z, velocity_x: along * self.ball_speed, velocity_z: across * self.ball_speed, start_ms }
    }

    /// The ball's x and z. Folding its straight line between the walls is exact for any number of bounces.
    pub(super) fn locate(&self, course: &Course, time_ms: f64) -> [f64; 2] {
        let (seconds, width) = ((time_ms - course.start_ms).max(0.0) / 1000.0, self.max_z - self.min_z);
        let unfolded = (course.z + course.velocity_z * seconds - self.min_z).rem_euclid(2.0 * width);
        [course.x + course.velocity_x * seconds, self.max_z - (unfolded - width).abs()]
    }
}

impl Course {
    pub(super) fn toward(&self) -> Side {
        if self.velocity_x < 0.0 { Side::Left } else { Side::Right }
    }

    pub(super) fn arrival_ms(&self, x: f64) -> f64 {
        self.start_ms + (x - self.x) / self.velocity_x * 1000.0
    }
}

pub(super) fn on_floor([x, z]: [f64; 2]) -> Vec3 {
    Vec3::new(x as f32, 0.0, z as f32)
}
