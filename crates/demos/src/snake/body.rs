//! A snake's life: it hatches, moves, lays down its body, and is buried.

use std::{collections::VecDeque, time::Duration};

use sightgrid::{EntityId, Pose, Vec3, Zone};

use super::{Body, Food, Head, Snakes, Steer};

pub(super) const SPEED: f32 = 6.0;
pub(super) const DASH_SPEED: f32 = 12.0;
pub(super) const TURN_DEGREES: f32 = 210.0;
pub(super) const SPACING: f32 = 0.7;
pub(super) const MIN_LENGTH: u32 = 10;
pub(super) const POINTS_PER_CIRCLE: u32 = 2;
pub(super) const MAX_LENGTH: u32 = 300;
pub(super) const THICKEST: f32 = 1.2;
const THINNEST: f32 = 0.5;
const DASH_PER_POINT: Duration = Duration::from_millis(250);
const SHIELD_LASTS: Duration = Duration::from_secs(2);
/// A hatchling wants this much room, and takes the emptiest of so many places.
const NEST_RADIUS: f32 = 10.0;
const NESTS_TRIED: usize = 8;
const RICHEST_REMAINS: u32 = 20;

#[derive(Default)]
pub(super) struct Snake {
    /// An NPC has none.
    pub(super) player: Option<EntityId>,
    pub(super) name: String,
    pub(super) hue: u32,
    pub(super) held: Steer,
    pub(super) score: u32,
    pub(super) kills: u32,
    pub(super) is_dashing: bool,
    pub(super) age: Duration,
    /// The tail is first.
    trail: VecDeque<EntityId>,
    circles_laid: u32,
    past_last_circle: f32,
    /// What is left of the dash that the last point bought, so that short taps are not free.
    dash_left: Duration,
}

impl Snake {
    pub(super) fn length(&self) -> u32 {
        (MIN_LENGTH + self.score / POINTS_PER_CIRCLE).min(MAX_LENGTH)
    }

    pub(super) fn radius(&self) -> f32 {
        let grown = (self.length() - MIN_LENGTH) as f32 / (MAX_LENGTH - MIN_LENGTH) as f32;
        THINNEST + (THICKEST - THINNEST) * grown.powf(0.75)
    }

    pub(super) fn is_shielded(&self) -> bool {
        self.age < SHIELD_LASTS
    }

    fn head(&self) -> Head {
        let (dashing, shielded, npc) = (self.is_dashing, self.is_shielded(), self.player.is_none());
        Head { hue: self.hue, radius: self.radius(), dashing, shielded, npc }
    }

    /// Returns whether it has cost a point.
    fn dash(&mut self, step: Duration) -> bool {
        let must_pay = self.dash_left < step;
        self.is_dashing = self.held.dash && (self.score > 0 || !must_pay);
        if !self.is_dashing {
            return false;
        }
        if must_pay {
            self.score -= 1;
            self.dash_left += DASH_PER_POINT;
        }
        self.dash_left -= step;
        must_pay
    }

    fn advance(&mut self, mut pose: Pose, step: Duration) -> Pose {
        let turn = f32::from(i8::from(self.held.right) - i8::from(self.held.left));
        let stride = if self.is_dashing { DASH_SPEED } else { SPEED } * step.as_secs_f32();
        pose.yaw = (pose.yaw + turn * TURN_DEGREES * step.as_secs_f32()).rem_euclid(360.0);
        pose.position += pose.forward() * stride;
        self.past_last_circle += stride;
        self.age += step;
        pose
    }
}

impl Snakes {
    pub(super) fn hatch(&mut self, zone: &mut Zone, name: &str, player: Option<EntityId>) -> EntityId {
        let nest = self.find_nest(zone);
        let id = zone.spawn_named("snake", name, Pose::facing(nest, self.disc.centre));
        let snake = Snake { player, name: name.into(), hue: zone.random_below(360) as u32, ..Snake::default() };
        zone.set(id, snake.head());
        self.snakes.insert(id, snake);
        id
    }

    fn find_nest(&self, zone: &mut Zone) -> Vec3 {
        let mut best = (usize::MAX, self.disc.centre);
        for _ in 0..NESTS_TRIED {
            let place = self.disc.random_place(zone, 0.8);
            let crowd = zone.in_circle(place, NEST_RADIUS).into_iter().filter_map(|it| self.flesh(it)).count();
            if crowd == 0 {
                return place;
            } else if crowd < best.0 {
                best = (crowd, place);
            }
        }
        best.1
    }

    /// If the entity is a head or a body circle: its snake, and its own radius.
    pub(super) fn flesh(&self, entity: EntityId) -> Option<(EntityId, f32)> {
        self.circles.get(&entity).copied().or_else(|| Some((entity, self.snakes.get(&entity)?.radius())))
    }

    pub(super) fn slither(&mut self, zone: &mut Zone, step: Duration) {
        for (&id, snake) in &mut self.snakes {
            let Some(pose) = zone.pose(id) else { continue };
            if snake.dash(step)
                && let Some(tail) = snake.trail.front().and_then(|&tail| zone.position(tail))
            {
                self.larder.spill(zone, tail, Food { points: 1, hue: snake.hue }, self.time);
            }
            let (pose, head) = (snake.advance(pose, step), snake.head());
            zone.move_to(id, pose);
            zone.set(id, head);
            while snake.past_last_circle >= SPACING {
                snake.past_last_circle -= SPACING;
                snake.circles_laid = snake.circles_laid.wrapping_add(1);
                let circle = zone.spawn("body", pose.position - pose.forward() * snake.past_last_circle);
                let Head { hue, radius, .. } = head;
                zone.set(circle, Body { snake: id.into(), number: snake.circles_laid, hue, radius });
                self.circles.insert(circle, (id, radius));
                snake.trail.push_back(circle);
            }
            let excess = snake.trail.len().saturating_sub(snake.length() as usize);
            for tail in snake.trail.drain(..excess) {
                zone.despawn(tail);
                self.circles.remove(&tail);
            }
        }
    }

    /// Every other circle turns to food, which is worth about half the score and a little more.
    pub(super) fn bury(&mut self, zone: &mut Zone, id: EntityId) {
        let Some(snake) = self.snakes.remove(&id) else { return };
        let food = Food { points: (1 + snake.score / snake.length()).min(RICHEST_REMAINS), hue: snake.hue };
        for (index, circle) in snake.trail.into_iter().enumerate() {
            if let Some(place) = zone.position(circle).filter(|_| index % 2 == 0) {
                self.larder.spill(zone, place, food, self.time);
            }
            zone.despawn(circle);
            self.circles.remove(&circle);
        }
        zone.despawn(id);
    }
}
