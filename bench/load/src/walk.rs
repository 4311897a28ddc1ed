//! Where a player goes.

use std::{collections::VecDeque, f64::consts::TAU, rc::Rc, time::Instant};

use clap::ValueEnum;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::pb;

/// Lengths are centimetres, which are also the steps on the wire.
const SPEED: f64 = 500.0;
const REACH: f64 = 5000.0;

#[derive(Clone, Copy, ValueEnum)]
pub enum Walk {
    /// Waypoints anywhere in the square, which gathers players toward the middle.
    Anywhere,
    /// The peers' paths: waypoints within 50 m, mirrored at the edges. It ignores --seed.
    Peers,
}

enum Dice {
    Anywhere(Box<StdRng>),
    Peers(u32),
}

impl Dice {
    fn draw(&mut self) -> f64 {
        match self {
            Self::Anywhere(rng) => rng.random(),
            Self::Peers(seed) => {
                *seed = seed.wrapping_add(0x9e37_79b9);
                let h = (*seed ^ (*seed >> 16)).wrapping_mul(0x85eb_ca6b);
                let h = (h ^ (h >> 13)).wrapping_mul(0xc2b2_ae35);
                f64::from(h ^ (h >> 16)) / 2f64.powi(32)
            }
        }
    }

    fn waypoint(&mut self, from: f64, side: f64) -> f64 {
        let draw = self.draw();
        match self {
            Self::Anywhere(_) => draw * side,
            Self::Peers(_) => side - (side - (from + (2.0 * draw - 1.0) * REACH.min(side)).abs()).abs(),
        }
    }
}

pub struct Waypoints {
    dice: Dice,
    side: f64,
    at: [f64; 2],
    goal: [f64; 2],
}

impl Waypoints {
    pub fn new(walk: Walk, seed: u32, index: u32, side_metres: f64) -> Self {
        let mut dice = match walk {
            Walk::Anywhere => Dice::Anywhere(Box::new(StdRng::seed_from_u64(u64::from(seed) << 32 | u64::from(index)))),
            Walk::Peers => Dice::Peers((index + 1).wrapping_mul(0x632b_e5ab)),
        };
        let side = (side_metres * 100.0).round();
        let at = [(); 2].map(|()| dice.draw() * side);
        Self { dice, side, at, goal: at }
    }

    /// Whether a square has room for steps at this rate. In one too small, no waypoint would be a stride away.
    pub fn fit(side_metres: f64, move_rate: u32) -> bool {
        side_metres * 100.0 >= 2.0 * SPEED / f64::from(move_rate)
    }

    fn step(&mut self, move_rate: u32) -> pb::Pose {
        let stride = SPEED / f64::from(move_rate);
        let (dx, dz) = loop {
            let (dx, dz) = (self.goal[0] - self.at[0], self.goal[1] - self.at[1]);
            if dx.hypot(dz) >= stride {
                break (dx, dz);
            }
            self.goal = self.at.map(|from| self.dice.waypoint(from, self.side));
        };
        let share = stride / dx.hypot(dz);
        self.at = [self.at[0] + dx * share, self.at[1] + dz * share];
        self.pose(dx.atan2(dz))
    }

    fn pose(&self, radians: f64) -> pb::Pose {
        let [x, z] = self.at.map(|centimetres| centimetres.round() as i32);
        pb::Pose { x, z, yaw: (radians.rem_euclid(TAU) / TAU * 1024.0) as u32 % 1024, ..Default::default() }
    }
}

pub enum Route {
    Waypoints(Waypoints),
    /// At either end of its track, a player retraces it.
    Track {
        poses: Rc<[pb::Pose]>,
        steps: usize,
    },
}

pub struct Walker {
    route: Route,
    /// The latest poses sent, newest first. There is always one.
    trail: VecDeque<(pb::Pose, Instant)>,
}

impl Walker {
    pub fn new(route: Route) -> Self {
        let start = match &route {
            Route::Waypoints(waypoints) => waypoints.pose(0.0),
            Route::Track { poses, .. } => poses[0],
        };
        Self { route, trail: [(start, Instant::now())].into() }
    }

    pub fn step(&mut self, move_rate: u32) -> pb::Pose {
        let pose = match &mut self.route {
            Route::Waypoints(waypoints) => waypoints.step(move_rate),
            Route::Track { poses, steps } => {
                let last = poses.len() - 1;
                *steps = (*steps + 1) % (2 * last);
                poses[last - last.abs_diff(*steps)]
            }
        };
        self.trail.truncate(63);
        self.trail.push_front((pose, Instant::now()));
        pose
    }

    pub fn pose(&self) -> pb::Pose {
        self.trail[0].0
    }

    pub fn sent_at(&self, pose: pb::Pose) -> Option<Instant> {
        self.trail.iter().find(|(sent, _)| *sent == pose).map(|(_, when)| *when)
    }
}
