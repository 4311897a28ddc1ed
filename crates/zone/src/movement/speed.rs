//! The speed check. It runs on the server's clock alone, so a client's clock buys nothing.

use sightgrid_support::{Bucket, Rate};

use crate::{Axes, Ground, Settings, distance_squared, ground};

/// The protocol promises that nobody covers more than `max_speed x (1.1 x elapsed + lag_allowance + 1)`.
/// These stay just inside both terms.
const TOLERANCE: f64 = 1.09;
const GRACE_SECONDS: f64 = 0.9;

/// Rounding to steps makes a staircase of a straight walk, up to 41% longer when the moves are tiny.
/// So distance is charged in strides of at least this many steps.
const STRIDE: f64 = 4.0;

/// Without `max_climb_speed`, even the slowest walker may rise this fast, which leaves room for jumps and lifts.
const MIN_CLIMB_METRES_PER_SECOND: f64 = 10.0;

/// A speed guard limits how fast a player moves along the ground, and how fast it rises. Falling is free.
#[derive(Clone)]
pub(crate) struct SpeedGuard {
    walk: Allowance,
    climb: Allowance,
    /// This is the zone's `max_climb_speed`. Speeds are in steps a second.
    max_climb_speed: Option<f64>,
    min_climb_speed: f64,
    charged_to: Ground,
    height: i32,
}

impl SpeedGuard {
    pub(crate) fn new(settings: &Settings, at: Axes, now_ms: u64) -> Self {
        let allowance = Allowance::new(settings.lag_allowance_seconds, now_ms);
        let mut guard = Self {
            walk: allowance,
            climb: allowance,
            max_climb_speed: settings.max_climb_speed,
            min_climb_speed: MIN_CLIMB_METRES_PER_SECOND * f64::from(settings.info.steps_per_metre),
            charged_to: ground(at),
            height: at[1],
        };
        guard.set_max_speed(settings.max_speed, now_ms);
        guard
    }

    /// Returns the limit in steps a second. Zero allows anything.
    pub(crate) fn max_speed(&self) -> f64 {
        self.walk.speed
    }

    pub(crate) fn set_max_speed(&mut self, speed: f64, now_ms: u64) {
        let climb_speed = self.max_climb_speed.unwrap_or(speed.max(self.min_climb_speed));
        self.walk.set_speed(speed, now_ms);
        self.climb.set_speed(if speed == 0.0 { 0.0 } else { climb_speed }, now_ms);
    }

    /// The player's join is complete, so the limits that it has now are its usual ones.
    pub(crate) fn settle(&mut self) {
        self.walk.settle();
        self.climb.settle();
    }

    /// Carries over what a player had spent, when it has only just left and is back.
    pub(crate) fn inherit(&mut self, earlier: &Self) {
        self.walk.seconds = earlier.walk.seconds;
        self.climb.seconds = earlier.climb.seconds;
    }

    /// Returns by when the allowances will be full.
    pub(crate) fn refilled_at_ms(&mut self, now_ms: u64) -> u64 {
        self.walk.refilled_at_ms(now_ms).max(self.climb.refilled_at_ms(now_ms))
    }

    /// The server has put the player here, at no cost.
    pub(crate) fn displace(&mut self, to: Axes) {
        self.charged_to = ground(to);
        self.height = to[1];
    }

    pub(crate) fn allows(&mut self, to: Axes, at_ms: u64) -> bool {
        self.walk.allows(self.distance(to), at_ms) && (to[1] <= self.height || self.climb.allows(self.rise(to), at_ms))
    }

    pub(crate) fn charge(&mut self, to: Axes) {
        let distance = self.distance(to);
        if distance >= STRIDE {
            self.walk.charge(distance);
            self.charged_to = ground(to);
        }
        if to[1] > self.height {
            self.climb.charge(self.rise(to));
        }
        self.height = to[1];
    }

    fn distance(&self, to: Axes) -> f64 {
        (distance_squared(self.charged_to, ground(to)) as f64).sqrt()
    }

    fn rise(&self, to: Axes) -> f64 {
        f64::from(to[1]) - f64::from(self.height)
    }
}

/// An allowance is a bucket of distance: it fills at the speed limit, and holds what a spell of lag may deliver at
/// once.
///
/// A new limit changes how fast it fills, and never adds to what it holds. At 10 m/s it holds 39 m. A dash at 30 m/s
/// for 0.15 s adds 3 m to that, for as long as the dash's moves may still be on their way.
#[derive(Clone, Copy)]
struct Allowance {
    /// The limit is in steps a second. Zero allows anything.
    speed: f64,
    speed_set_at_ms: u64,
    /// The player joined with this speed. There is none while the rules are still setting it up.
    usual_speed: Option<f64>,
    /// The bucket counts in seconds at `speed`.
    seconds: Bucket,
    capacity_seconds: f64,
    /// The latest dash adds this much to the capacity, until the time that follows.
    dash_steps: f64,
    dash_until_ms: u64,
}

impl Allowance {
    fn new(lag_allowance_seconds: f64, now_ms: u64) -> Self {
        let capacity_seconds = lag_allowance_seconds + GRACE_SECONDS;
        Self {
            speed: 0.0,
            speed_set_at_ms: now_ms,
            usual_speed: None,
            seconds: Bucket::full(rate(capacity_seconds), now_ms),
            capacity_seconds,
            dash_steps: 0.0,
            dash_until_ms: 0,
        }
    }

    fn settle(&mut self) {
        self.usual_speed = Some(self.speed);
    }

    fn set_speed(&mut self, speed: f64, now_ms: u64) {
        if speed == self.speed {
            return;
        }
        if let Some(usual_speed) = self.usual_speed
            && self.speed > 0.0
            && speed > 0.0
        {
            let held = self.fill(now_ms);
            self.seconds.charge(held - held * self.speed / speed);
            let excess_speed = self.speed - speed.max(usual_speed);
            if excess_speed > 0.0 {
                let lasted_seconds = (now_ms - self.speed_set_at_ms) as f64 / 1000.0;
                self.dash_steps = excess_speed * lasted_seconds.min(self.capacity_seconds);
                self.dash_until_ms = now_ms + (self.capacity_seconds * 1000.0) as u64;
            }
        }
        self.speed = speed;
        self.speed_set_at_ms = now_ms;
    }

    fn refilled_at_ms(&mut self, now_ms: u64) -> u64 {
        let spent = rate(self.capacity_seconds).burst() - self.fill(now_ms);
        now_ms + (spent / TOLERANCE * 1000.0).ceil() as u64
    }

    fn allows(&mut self, steps: f64, at_ms: u64) -> bool {
        self.speed == 0.0 || self.fill(at_ms) * self.speed >= steps
    }

    fn charge(&mut self, steps: f64) {
        if self.speed > 0.0 {
            self.seconds.charge(steps / self.speed);
        }
    }

    fn fill(&mut self, now_ms: u64) -> f64 {
        let has_dashed = now_ms < self.dash_until_ms && self.speed > 0.0;
        let dash_seconds = if has_dashed { self.dash_steps / self.speed } else { 0.0 };
        self.seconds.fill(rate(self.capacity_seconds + dash_seconds), now_ms)
    }
}

fn rate(capacity_seconds: f64) -> Rate {
    Rate::new(TOLERANCE, capacity_seconds / TOLERANCE)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guard(max_speed: f64, lag_allowance_seconds: f64) -> SpeedGuard {
        let climb = Allowance::new(lag_allowance_seconds, 0);
        let walk = Allowance { speed: max_speed, ..climb };
        SpeedGuard { walk, climb, max_climb_speed: None, min_climb_speed: 0.0, charged_to: [0, 0], height: 0 }
    }

    fn at(x: i32, z: i32) -> Axes {
        [x, 0, z, 0, 0, 0]
    }

    #[test]
    fn a_slow_diagonal_walk_at_the_limit_passes_on_a_coarse_grid() {
        let mut guard = guard(5.0, 1.0);
        for step in 1..10_000 {
            let along = f64::from(step) * 0.1 / 2_f64.sqrt();
            let to = at(along.round() as i32, (along + 0.4).round() as i32);
            assert!(guard.allows(to, step as u64 * 20), "step {step}");
            guard.charge(to);
        }
    }

    #[test]
    fn nobody_outruns_the_promise() {
        let (mut guard, mut x) = (guard(500.0, 3.0), 0);
        for ms in (0..60_000).step_by(10) {
            while guard.allows(at(x + 1, 0), ms) {
                x += 1;
                guard.charge(at(x, 0));
            }
            let seconds = ms as f64 / 1000.0;
            assert!(f64::from(x) <= 500.0 * (1.1 * seconds + 4.0) && f64::from(x) >= 500.0 * (seconds + 3.0));
        }
    }
}
